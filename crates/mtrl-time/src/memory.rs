//! The states of all the tasks, as they are kept between one night's rows and the next.

use std::collections::HashMap;

use mtrl_linalg::Matrix;

use crate::population::State;

/// Each task's state. Tasks whose rows had the same times and columns have the same covariance, which is kept once.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Memory {
    /// One for each task that has had a row.
    pub states: Vec<Option<Kept>>,
    /// The lower triangles of the distinct covariances, row by row.
    pub covariances: Vec<Vec<f32>>,
}

/// A [`State`], with its covariance as a place in [`Memory::covariances`].
#[derive(Debug, Clone, PartialEq)]
#[allow(missing_docs, reason = "the fields are those of a state")]
pub struct Kept {
    pub position: f64,
    pub mean: Vec<f64>,
    pub covariance: usize,
    pub squares: f64,
    pub count: f64,
    pub surprise: f64,
}

impl Memory {
    pub(crate) fn state(&self, task: usize) -> Option<State> {
        let Kept { position, mean, covariance, squares, count, surprise } =
            self.states.get(task)?.clone()?;
        let triangle = self
            .covariances
            .get(covariance)
            .filter(|own| own.len() == mean.len() * (mean.len() + 1) / 2)?;
        let entry =
            |i: usize, j: usize| f64::from(triangle[i.max(j) * (i.max(j) + 1) / 2 + i.min(j)]);
        Some(State {
            position,
            covariance: Matrix::from_fn(mean.len(), mean.len(), entry),
            mean,
            squares,
            count,
            surprise,
        })
    }

    /// Replaces the states of some tasks.
    pub(crate) fn keep(&mut self, states: impl IntoIterator<Item = (usize, State)>) {
        for (task, State { position, mean, covariance, squares, count, surprise }) in states {
            self.states.resize(self.states.len().max(task + 1), None);
            self.states[task] = Some(Kept {
                position,
                mean,
                covariance: self.covariances.len(),
                squares,
                count,
                surprise,
            });
            self.covariances.push(rounded(&covariance));
        }
        let (all, mut places) = (std::mem::take(&mut self.covariances), HashMap::new());
        for kept in self.states.iter_mut().flatten() {
            let own = &all[kept.covariance];
            kept.covariance = *places
                .entry(Vec::from_iter(own.iter().map(|entry| entry.to_bits())))
                .or_insert_with(|| {
                    self.covariances.push(own.clone());
                    self.covariances.len() - 1
                });
        }
    }

    /// Whether one that was read from a file is in range, for this many states a task.
    pub(crate) fn is_sound(&self, size: usize) -> bool {
        (0..self.states.len()).all(|task| {
            self.states[task].is_none() || self.state(task).is_some_and(|own| own.is_sound(size))
        })
    }
}

/// The lower triangle. Its diagonal is raised by as much as the rounding could take from any direction's variance.
fn rounded(covariance: &Matrix) -> Vec<f32> {
    let (size, raised) =
        (covariance.n_rows(), 1.0 + covariance.n_rows() as f64 * f64::from(f32::EPSILON));
    let places = (0..size).flat_map(|i| (0..=i).map(move |j| (i, j)));
    places.map(|(i, j)| (covariance[(i, j)] * if i == j { raised } else { 1.0 }) as f32).collect()
}
