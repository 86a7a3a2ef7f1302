//! A dictionary by accelerated projected gradient. The point is the atoms, then the heads.

use mtrl_data::Tasks;
use mtrl_linalg::{Matrix, View, axpy, norm, project_ball, project_l1_ball};

use super::{AtomSet, Fitting, Plan, add_atom_gradient, start};
use crate::learned::Solved;
use crate::loss::Smooth;
use crate::risk::{FactoredRisk, Intercepts};
use crate::solve::proximal::{self, Composite};
use crate::solve::{Budget, Ending};
use crate::{Activation, Error, parallel};

pub(super) fn improve(
    model: &mut Fitting<'_>,
    tasks: &Tasks,
    loss: Smooth,
    tolerance: f64,
    budget: &mut Budget<'_>,
) -> Result<Ending, Error> {
    let mut problem = Joint::new(model.plan, tasks, loss, model.learned.intercept_penalty);
    let mut point = [&model.atoms(), model.learned.heads.values()].concat();
    let ending = proximal::minimise(&mut problem, &mut point, tolerance, budget)?;
    let (atoms, heads) = point.split_at(problem.split);
    model.learned.representation = model.plan.representation(atoms, tasks.dim());
    model.learned.heads.values_mut().copy_from_slice(heads);
    model.learned.population[model.plan.rank] = problem.intercepts.mean(heads);
    Ok(ending)
}

struct Joint<'a> {
    plan: Plan,
    tasks: &'a Tasks,
    loss: Smooth,
    intercepts: Intercepts,
    /// Where the heads begin.
    split: usize,
    /// Linear atoms fold into one weight vector a task, so a pass does not depend on their number.
    linear: Option<FactoredRisk<'a>>,
}

impl<'a> Joint<'a> {
    fn new(plan: Plan, tasks: &'a Tasks, loss: Smooth, intercept_penalty: Option<f64>) -> Self {
        let linear = (plan.activation == Activation::Identity)
            .then(|| FactoredRisk::new(tasks, loss, plan.rank));
        let intercepts = Intercepts { penalty: intercept_penalty, width: plan.rank + 1 };
        Self { plan, tasks, loss, intercepts, split: plan.rank * tasks.dim(), linear }
    }

    fn evaluate_activated(&self, point: &[f64], gradient: &mut [f64]) -> f64 {
        let (tasks, rank) = (self.tasks, self.plan.rank);
        let representation = self.plan.representation(point, tasks.dim());
        gradient.fill(0.0);
        let (by_atom, by_head) = gradient.split_at_mut(self.split);
        let parts = parallel::map(
            &parallel::chunks(tasks, self.split),
            by_head,
            rank + 1,
            |chunk, by_head| {
                let (mut value, mut by_atom, mut buffer, mut slopes) =
                    (0.0, vec![0.0; self.split], Matrix::default(), Vec::new());
                for (t, by_head) in chunk.zip(by_head.chunks_exact_mut(rank + 1)) {
                    let (task, head) =
                        (tasks.task(t), &point[self.split + t * (rank + 1)..][..rank + 1]);
                    let features = representation.features(task.inputs, &mut buffer);
                    slopes.clear();
                    features.fused_pass(head, by_head, |i, score| {
                        let (local, weight) = (
                            self.loss.at(score + head[rank], task.targets[i]),
                            task.shares[i] / tasks.n_tasks() as f64,
                        );
                        value += weight * local.value;
                        slopes.push(weight * local.slope);
                        weight * local.slope
                    });
                    by_head[rank] = slopes.iter().sum();
                    add_atom_gradient(
                        &Solved { task, features, head, slopes: &slopes, multiplier: 0.0 },
                        self.plan.activation,
                        &mut by_atom,
                    );
                }
                (value, by_atom)
            },
        );
        parts.iter().for_each(|(_, part)| axpy(1.0, part, by_atom));
        parts.iter().map(|(value, _)| value).sum()
    }
}

/// The top eigenvalue of the leading `size` rows and columns of a Gram matrix, from above.
fn top_eigenvalue(gram: &Matrix, size: usize) -> f64 {
    let block = Matrix::from_fn(size, size, |j, k| gram[(j, k)]);
    let square = block.times(block.view());
    norm(square.times(square.view()).values()).powf(0.25)
}

impl Composite for Joint<'_> {
    fn evaluate(&mut self, point: &[f64], gradient: &mut [f64]) -> f64 {
        let value = match &mut self.linear {
            Some(risk) => risk.evaluate(point, gradient),
            None => self.evaluate_activated(point, gradient),
        };
        self.intercepts.hold(&mut gradient[self.split..]);
        value
    }

    fn metric(&self, point: &[f64]) -> Vec<f64> {
        let (rank, count) = (self.plan.rank, self.tasks.n_tasks());
        let (atoms, heads) = (
            View::new(point, rank, self.tasks.dim()),
            View::new(&point[self.split..], count, rank + 1),
        );
        let per_task = self.loss.typical_curvature() / count as f64;
        let power = per_task * start::mean_square(self.tasks);
        let least = 1e-3 * count as f64 * self.plan.head_norm.min(1.0).powi(2) / rank as f64;
        let mut metric =
            vec![power * top_eigenvalue(&heads.t().times(heads), rank).max(least); self.split];
        metric.resize(point.len(), power * top_eigenvalue(&atoms.times(atoms.t()), rank).max(1e-3));
        self.intercepts.of_mut(&mut metric[self.split..]).for_each(|entry| *entry = per_task);
        metric
    }

    fn shrink(&self, point: &mut [f64], metric: &[f64], stiffness: f64) -> Result<f64, Error> {
        let (rank, (atoms, heads)) = (self.plan.rank, point.split_at_mut(self.split));
        self.plan.set.project(atoms, rank)?;
        for head in heads.chunks_exact_mut(rank + 1) {
            match self.plan.set {
                AtomSet::Unit => project_l1_ball(&mut head[..rank], self.plan.head_norm),
                _ => project_ball(&mut head[..rank], self.plan.head_norm),
            }
        }
        self.intercepts.shrink(heads, 1.0 / (stiffness * metric[self.split + rank]));
        Ok(self.intercepts.cost(heads))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Solver;
    use crate::testing::{assert_gradient, each_smooth_loss, gaussian};

    #[test]
    fn the_joint_gradient_matches_finite_differences() {
        for activation in [Activation::Identity, Activation::Relu, Activation::Tanh] {
            each_smooth_loss(|tasks, options, loss| {
                let plan = Plan {
                    rank: 2,
                    head_norm: 1.0,
                    set: AtomSet::Unit,
                    activation,
                    solver: Solver::Projected,
                };
                let mut problem = Joint::new(plan, tasks, loss, options.intercept);
                assert_gradient(&gaussian(2 * tasks.dim() + 3 * tasks.n_tasks()), |x, g| {
                    problem.evaluate(x, g)
                });
            });
        }
    }
}
