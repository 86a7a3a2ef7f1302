//! The trace norm, by L-BFGS on two factors of W (Poon and Peyré, 2021).
//!
//! ‖W‖_* is the least ½(‖C‖² + ‖D‖²) over W = CD, which is smooth and needs no SVD. Between runs of
//! L-BFGS, one proximal gradient step adds the directions that are missing and drops the dead ones.

use mtrl_data::Tasks;
use mtrl_linalg::{Matrix, View, axpy, dot, eigenvalues, scale, svd};

use super::{Norm, Problem, weights};
use crate::learned::Representation;
use crate::models::Learner;
use crate::models::spectrum::Spectrum;
use crate::risk::{FactoredRisk, Intercepts, bordered};
use crate::solve::lbfgs::{self, Objective};
use crate::solve::{Budget, Ending};
use crate::{Activation, Error, Fit, Learned, Options, Stop};

const MOST_ROUNDS: usize = 60;

/// Minimises risk + λ/√T · ‖W‖_*, so that the tasks' weights span few directions. The atoms are
/// W's singular directions, each scaled by the root of its singular value, and a new task is fitted
/// by ridge on those. It stops on the duality gap.
#[derive(Debug, Clone, PartialEq)]
pub struct Trace {
    penalty: f64,
}

impl Trace {
    /// The model with λ = `penalty`.
    pub fn new(penalty: f64) -> Self {
        Self { penalty }
    }

    /// One fit for each penalty, each started from the one before. Descending order is fastest.
    pub fn path(tasks: &Tasks, penalties: &[f64], options: &Options) -> Result<Vec<Fit>, Error> {
        super::path::<Self>(tasks, penalties, options, None)
    }

    /// The smallest penalty that keeps no direction.
    pub fn largest_penalty(tasks: &Tasks, options: &Options) -> Result<f64, Error> {
        super::largest_penalty::<Self>(tasks, options)
    }
}

impl Learner for Trace {
    fn fit_from(
        &self,
        tasks: &Tasks,
        options: &Options,
        start: Option<&Learned>,
    ) -> Result<Fit, Error> {
        super::fit_one::<Self>(tasks, self.penalty, options, start)
    }
}

/// Atoms and codes of equal norm whose product is `weights` with `threshold` taken off each singular
/// value, and the singular values that are left.
fn balanced(weights: &Matrix, threshold: f64) -> Result<(Matrix, Matrix, Vec<f64>), Error> {
    let parts = svd(weights)?;
    let least = 1e-10 * parts.values.first().unwrap_or(&0.0);
    let values: Vec<f64> = parts
        .values
        .iter()
        .map(|value| value - threshold)
        .take_while(|value| *value > least)
        .collect();
    let atoms = Matrix::from_fn(values.len(), weights.n_columns(), |k, j| {
        values[k].sqrt() * parts.right[(k, j)]
    });
    let codes = Matrix::from_fn(weights.n_rows(), values.len(), |t, k| {
        values[k].sqrt() * parts.left[(k, t)]
    });
    Ok((atoms, codes, values))
}

impl Norm for Trace {
    fn dual(gradient: &Matrix) -> Result<f64, Error> {
        let slopes = weights(gradient);
        let gram = if slopes.n_rows() < slopes.n_columns() {
            slopes.times(slopes.t())
        } else {
            slopes.t().times(slopes.view())
        };
        Ok(eigenvalues(&gram)?.first().map_or(0.0, |value| value.max(0.0).sqrt()))
    }

    fn minimise(
        problem: &mut Problem<'_>,
        point: &mut Matrix,
        budget: &mut Budget<'_>,
    ) -> Result<Ending, Error> {
        let (tasks, loss) = (problem.tasks, problem.options.loss.smoothed(0.0));
        let (count, dim, spectrum) = (tasks.n_tasks(), tasks.dim(), Spectrum::new(tasks)?);
        let per_task = loss.typical_curvature() / count as f64;
        let step = 0.5
            / (per_task * spectrum.values.iter().fold(1e-100f64, |most, value| most.max(*value)));
        let (mut accuracy, mut optimality) = (budget.tolerance, f64::INFINITY);
        for round in 0..MOST_ROUNDS {
            problem.centre(point);
            let mut stepped = weights(point);
            axpy(-step, weights(&problem.gradient).values(), stepped.values_mut());
            let (atoms, codes, values) = balanced(&stepped, step * problem.strength)?;
            let rank = values.len();
            let heads = Matrix::from_fn(count, rank + 1, |t, k| {
                if k < rank { codes[(t, k)] } else { point[(t, dim)] }
            });
            let mut factors = [atoms.values(), heads.values()].concat();
            let multiply = |factors: &[f64]| {
                View::new(&factors[rank * dim..], count, rank + 1)
                    .times(bordered(factors, rank, dim).view())
            };
            *point = multiply(&factors);
            optimality = problem.certify::<Self>(point, values.iter().sum())?.1;
            if optimality <= budget.tolerance {
                return Ok(Ending { stop: Stop::Converged, optimality });
            }
            if !budget.spend()? {
                return Ok(Ending { stop: Stop::IterationLimit, optimality });
            }
            if round > 0 {
                // The gap goes as the square root of the error in the objective.
                accuracy *= (0.3 * (budget.tolerance / optimality).powi(2)).clamp(1e-3, 0.1);
            }

            let intercepts = Intercepts { width: rank + 1, ..problem.intercepts };
            let powers = atom_powers(&atoms, &spectrum);
            let risk = FactoredRisk::new(tasks, loss, rank);
            let mut objective = Factors {
                risk,
                split: rank * dim,
                strength: problem.strength,
                intercepts,
                spectrum: &spectrum,
                values,
                powers,
                per_task,
            };
            lbfgs::minimise(&mut objective, &mut factors, accuracy, budget)?;
            *point = multiply(&factors);
        }
        Ok(Ending { stop: Stop::Stalled, optimality })
    }

    fn factor(point: &Matrix) -> Result<(Representation, Matrix), Error> {
        let (atoms, codes, _) = balanced(&weights(point), 0.0)?;
        Ok((Representation::Dictionary { atoms, activation: Activation::Identity }, codes))
    }
}

/// The mean square of each atom's feature.
fn atom_powers(atoms: &Matrix, spectrum: &Spectrum) -> Vec<f64> {
    let mut weighted = atoms.clone();
    spectrum.filter(weighted.values_mut(), |_, power| power);
    (0..atoms.n_rows()).map(|k| dot(atoms.row(k), weighted.row(k))).collect()
}

/// The objective in the atoms and then the heads.
struct Factors<'a> {
    risk: FactoredRisk<'a>,
    /// Where the heads begin.
    split: usize,
    strength: f64,
    intercepts: Intercepts,
    /// These four describe the curvature at the start: the inputs' spectrum, W's singular values,
    /// the features' mean squares, and the loss's curvature over T.
    spectrum: &'a Spectrum,
    values: Vec<f64>,
    powers: Vec<f64>,
    per_task: f64,
}

impl Objective for Factors<'_> {
    fn evaluate(&mut self, point: &[f64], gradient: &mut [f64]) -> Result<f64, Error> {
        let risk = self.risk.evaluate(point, gradient);
        axpy(self.strength, point, gradient);
        let (heads, by_head) = (&point[self.split..], &mut gradient[self.split..]);
        self.intercepts
            .of_mut(by_head)
            .zip(self.intercepts.of(heads))
            .for_each(|(slope, b)| *slope -= self.strength * b);
        self.intercepts.add_gradient(heads, by_head);
        let squares = dot(point, point) - self.intercepts.of(heads).map(|b| b * b).sum::<f64>();
        Ok(risk + 0.5 * self.strength * squares + self.intercepts.cost(heads))
    }

    fn precondition(&self, vector: &mut [f64]) {
        let (atoms, heads) = vector.split_at_mut(self.split);
        self.spectrum.filter(atoms, |k, power| {
            1.0 / (self.per_task * self.values[k] * power + self.strength)
        });
        let gains: Vec<f64> =
            self.powers.iter().map(|power| 1.0 / (self.per_task * power + self.strength)).collect();
        for head in heads.chunks_exact_mut(self.intercepts.width) {
            head.iter_mut().zip(&gains).for_each(|(entry, gain)| *entry *= gain);
            scale(1.0 / self.per_task, &mut head[gains.len()..]);
        }
        self.intercepts.shrink(heads, 1.0 / self.per_task);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_gradient, each_smooth_loss, gaussian};

    #[test]
    fn the_factored_gradient_matches_finite_differences() {
        each_smooth_loss(|tasks, options, loss| {
            let (spectrum, split) = (&Spectrum::new(tasks).unwrap(), 2 * tasks.dim());
            let (risk, intercepts) = (
                FactoredRisk::new(tasks, loss, 2),
                Intercepts { penalty: options.intercept, width: 3 },
            );
            let mut objective = Factors {
                risk,
                split,
                strength: 0.2,
                intercepts,
                spectrum,
                values: vec![],
                powers: vec![],
                per_task: 1.0,
            };
            assert_gradient(&gaussian(split + 3 * tasks.n_tasks()), |x, g| {
                objective.evaluate(x, g).unwrap()
            });
        });
    }
}
