//! The target of a model, and its distribution around the score.

use std::borrow::Cow;

use mtrl_data::{Task, Tasks};
use mtrl_family::{Likelihood, Observation, Origin};

use crate::cell::BLANK;
use crate::error::Error;
use crate::product::Part;

/// How a target is distributed around its score.
#[derive(Debug, Clone, PartialEq)]
pub struct Response {
    /// The family, with its own parameters.
    pub likelihood: Likelihood,
    /// The input that holds exposures or trials.
    pub size_input: Option<usize>,
    /// What is added to the score as it is.
    pub offsets: Vec<Part>,
    /// The weight that counts as one.
    pub unit_weight: f64,
    /// Where scores lie before anything is learned.
    pub origin: Origin,
    /// If each task has a variance of its own for Gaussian noise, their distribution.
    pub task_noise: Option<TaskNoise>,
}

/// A scaled inverse chi-square distribution of the tasks' noise variances.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct TaskNoise {
    /// It is as if each task had already shown residuals with this mean square,
    pub scale: f64,
    /// and with this many degrees of freedom.
    pub freedom: f64,
    /// What a task's variance is used for.
    pub role: NoiseRole,
    /// A task with a larger variance has its rows weighed as if it had this one, and its intervals widened to match.
    pub ceiling: Option<f64>,
}

/// What a task's own variance stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NoiseRole {
    /// Its noise, which weighs its rows.
    Noise,
    /// The variance of its predictions' errors, as a multiple of what the common noise gives.
    Intervals,
}

impl Response {
    /// The response of `tasks`, with starting values from their targets and weights relative to their
    /// mean. Only the kind of `likelihood` and its number of classes count.
    pub fn new(
        likelihood: Likelihood,
        size_input: Option<usize>,
        tasks: &Tasks,
    ) -> Result<Self, Error> {
        let origin = Origin { centre: 0.0, unit: 1.0 };
        let mut response = Self {
            likelihood,
            size_input,
            offsets: Vec::new(),
            unit_weight: 1.0,
            origin,
            task_noise: None,
        };
        let tasks = response.checked(tasks)?;
        let total_weight: f64 = tasks.iter().map(|task| task.total_weight).sum();
        let [total_weight, n_rows] = tasks.team().sums([total_weight, tasks.n_rows() as f64]);
        response.unit_weight = total_weight / n_rows;
        let mut likelihood = response.likelihood.clone();
        let origin = likelihood
            .start(&mut tasks.iter().flat_map(|task| response.observations(task)), tasks.team());
        Ok(Self { likelihood, origin, ..response })
    }

    /// `tasks` without their rows of no weight, if the likelihood admits the others.
    pub fn checked<'a>(&self, tasks: &'a Tasks) -> Result<Cow<'a, Tasks>, Error> {
        if let Some(input) = self.size_input.filter(|input| *input >= tasks.dim()) {
            return Err(Error::InputCount { found: tasks.dim(), expected: input + 1 });
        }
        let shares = tasks.shares();
        for (row, (cells, &target)) in tasks.rows().iter().zip(tasks.targets()).enumerate() {
            let observation = Observation { target, weight: 1.0, size: self.size(cells) };
            if shares[row] > 0.0 && !self.likelihood.admits(observation) {
                return Err(Error::Target { row, target });
            }
        }
        match shares.iter().filter(|share| **share > 0.0).count() {
            count if tasks.team().count(count) == 0 => Err(Error::NoRows),
            count if count == shares.len() => Ok(Cow::Borrowed(tasks)),
            _ => Ok(Cow::Owned(tasks.subset(0..tasks.n_tasks(), |_, i| shares[i] > 0.0))),
        }
    }

    /// The targets of `task`, with their weights and sizes.
    #[inline]
    pub fn observations<'a>(&self, task: Task<'a>) -> impl Iterator<Item = Observation> + use<'a> {
        let (total, size_input) = (task.total_weight / self.unit_weight, self.size_input);
        (0..task.len()).map(move |i| Observation {
            target: task.targets[i],
            weight: task.shares[i] * total,
            size: size(task.inputs.row(i), size_input),
        })
    }

    /// A row's exposure or trials, which is one if it has none.
    #[inline]
    pub fn size(&self, row: &[f64]) -> f64 {
        size(row, self.size_input)
    }

    /// The sum of a row's offsets.
    #[inline]
    pub fn offset(&self, row: &[f64]) -> f64 {
        self.offsets.iter().map(|part| part.value(row)).sum()
    }

    /// The tasks' noise variances, if they have this `role`.
    pub fn task_noise_for(&self, role: NoiseRole) -> Option<TaskNoise> {
        self.task_noise.filter(|noise| noise.role == role)
    }
}

#[inline]
fn size(row: &[f64], size_input: Option<usize>) -> f64 {
    size_input.map(|input| row[input]).filter(|size| *size != BLANK).unwrap_or(1.0)
}
