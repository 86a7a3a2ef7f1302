//! Anderson's (1965) acceleration of a fixed-point iteration.
//!
//! Each sweep proposes a step that treats the parameters as if they did not interact. From how the
//! steps changed over the last few sweeps, this finds the combination of those points whose own step
//! would be shortest.

use std::collections::VecDeque;

use crate::{Cholesky, Matrix, axpy, dot};

const MEMORY: usize = 4;
/// The accelerated step is at most this many times as long as the plain one.
const LONGEST: f64 = 6.0;
/// The history is forgotten when the plain step grows by more than this factor.
const SETBACK: f64 = 1.5;
const RIDGE: f64 = 1e-3;

/// A point, and the plain step from it.
struct Iterate {
    point: Vec<f64>,
    step: Vec<f64>,
}

/// The last few steps of an iteration, from which it improves the next.
#[derive(Default)]
pub struct Accelerator {
    /// The newest first.
    history: VecDeque<Iterate>,
}

impl Accelerator {
    /// Starts anew, as when the parameters have changed their meaning.
    pub fn forget(&mut self) {
        self.history.clear();
    }

    /// Moves the earlier points by `change`, which is not one of the steps.
    pub fn carry(&mut self, change: &[f64]) {
        self.history.iter_mut().for_each(|old| axpy(1.0, change, &mut old.point));
    }

    /// The step to take from `point`, given the plain `step` and how much each entry matters.
    pub fn improve(&mut self, point: &[f64], step: &[f64], weights: &[f64]) -> Vec<f64> {
        let weighted = |vector: &[f64]| -> Vec<f64> {
            vector.iter().zip(weights).map(|(x, w)| x * w).collect()
        };
        let plain = weighted(step);
        let length = crate::norm(&plain);
        if self
            .history
            .front()
            .is_some_and(|last| length > SETBACK * crate::norm(&weighted(&last.step)))
        {
            self.forget();
        }
        let mut improved = step.to_vec();
        let changes: Vec<Vec<f64>> =
            self.history.iter().map(|old| weighted(&difference(&old.step, step))).collect();
        for (old, share) in self.history.iter().zip(least_squares(&changes, &plain)) {
            axpy(share, &difference(&old.point, point), &mut improved);
            axpy(share, &difference(&old.step, step), &mut improved);
        }
        self.history.truncate(MEMORY - 1);
        self.history.push_front(Iterate { point: point.to_vec(), step: step.to_vec() });

        // A step against the plain one would lead to a saddle.
        let taken = weighted(&improved);
        if dot(&taken, &plain) <= 0.0 {
            self.history.truncate(1);
            return step.to_vec();
        }
        crate::scale((LONGEST * length / crate::norm(&taken)).min(1.0), &mut improved);
        improved
    }
}

fn difference(left: &[f64], right: &[f64]) -> Vec<f64> {
    left.iter().zip(right).map(|(left, right)| left - right).collect()
}

/// The shares of `changes` that bring `residual` closest to zero, or none if they are degenerate.
fn least_squares(changes: &[Vec<f64>], residual: &[f64]) -> Vec<f64> {
    let gram = Matrix::from_fn(changes.len(), changes.len(), |j, k| dot(&changes[j], &changes[k]));
    let mut shares: Vec<f64> = changes.iter().map(|change| -dot(change, residual)).collect();
    let mut factor = Cholesky::default();
    if changes.is_empty() || factor.factorise(&gram, |j| RIDGE * gram[(j, j)]).is_err() {
        return Vec::new();
    }
    factor.solve(&mut shares);
    shares
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_linear_iteration_converges_in_a_few_steps() {
        let (goal, rates) = ([1.0, -2.0, 3.0], [0.9, 0.3, 0.1]);
        let (mut accelerator, mut point) = (Accelerator::default(), vec![0.0; 3]);
        for _ in 0..12 {
            let step: Vec<f64> = (0..3).map(|j| rates[j] * (goal[j] - point[j])).collect();
            axpy(1.0, &accelerator.improve(&point.clone(), &step, &[1.0; 3]), &mut point);
        }
        // Unaccelerated, the last entry would still be 0.85 short.
        assert!(crate::norm(&difference(&point, &goal)) < 0.01, "{point:?}");
    }
}
