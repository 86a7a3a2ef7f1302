//! The marginal likelihood times the hyperpriors, as a function for L-BFGS.
//!
//! The point is θ, then D row by row, then ln ψ, then the logarithm of the noise variance.

use mtrl_linalg::{Matrix, axpy, dot};

use super::curvature::Curvature;
use super::evidence::{Evidence, Sums};
use crate::Error;
use crate::posterior::{Prior, Spread};
use crate::solve::lbfgs::Objective;

/// The prior precision of each feature's ln ψ around their mean: a standard deviation of 1.5.
pub(super) const COHESION: f64 = 1.0 / (1.5 * 1.5);
/// The prior precision, around their starting values, of that mean, of the intercept's ln ψ and of
/// the noise's logarithm. It only keeps them finite when the data says nothing.
pub(super) const ANCHOR: f64 = 1.0 / (5.0 * 5.0);
/// The intercept's prior standard deviation in θ and D, as a multiple of a feature's.
pub(super) const INTERCEPT_SCALE: f64 = 1000.0;
/// The noise variance stays above this part of its starting value.
const LEAST_NOISE: f64 = 1e-8;

pub(super) struct Marginal<'a> {
    pub evidence: Evidence<'a>,
    pub size: usize,
    /// Where the features' ln ψ, the intercept's ln ψ and the noise's logarithm are anchored.
    pub anchors: [f64; 3],
    pub logistic: bool,
    /// The precisions of the ridge priors on θ and on D.
    pub ridges: [f64; 2],
    pub curvature: Option<Curvature>,
}

impl Marginal<'_> {
    pub fn rank(&self, point: &[f64]) -> usize {
        (point.len() - 1) / self.size - 2
    }

    fn least_noise(&self) -> f64 {
        LEAST_NOISE * self.anchors[2].exp()
    }

    pub fn prior(&self, point: &[f64]) -> Prior {
        let (rank, size) = (self.rank(point), self.size);
        Prior {
            atoms: Matrix::from_fn(rank, size, |k, j| point[(k + 1) * size + j]),
            variances: point[(rank + 1) * size..][..size].iter().map(|log| log.exp()).collect(),
            noise: if self.logistic {
                1.0
            } else {
                point[point.len() - 1].exp() + self.least_noise()
            },
            mean_spread: Spread::new(&Matrix::default(), &[]),
            ridges: self.ridges,
        }
    }

    /// Adds the hyperpriors to the likelihood's sums.
    fn assemble(&self, point: &[f64], prior: &Prior, sums: &Sums, gradient: &mut [f64]) -> f64 {
        let (size, dim, mut value) = (self.size, self.size - 1, sums.value);
        let (linear, logs) = point.split_at(point.len() - size - 1);
        let (by_linear, by_log) = gradient.split_at_mut(linear.len());
        by_linear[..size].copy_from_slice(&sums.by_mean);
        by_linear[size..].copy_from_slice(sums.by_atoms.values());
        for (k, (row, by_row)) in
            linear.chunks_exact(size).zip(by_linear.chunks_exact_mut(size)).enumerate()
        {
            let (ridge, intercept) = (self.ridges[k.min(1)], row[dim] / INTERCEPT_SCALE);
            value += 0.5 * ridge * (dot(&row[..dim], row) + intercept * intercept);
            axpy(ridge, &row[..dim], by_row);
            by_row[dim] += ridge * intercept / INTERCEPT_SCALE;
        }

        (0..size).for_each(|j| by_log[j] = sums.by_variances[j] * prior.variances[j]);
        by_log[size] = if self.logistic {
            0.0
        } else {
            sums.by_noise * (1.0 - self.least_noise() / prior.noise)
        };
        let mean =
            if dim > 0 { logs[..dim].iter().sum::<f64>() / dim as f64 } else { self.anchors[0] };
        let strays =
            [mean - self.anchors[0], logs[dim] - self.anchors[1], logs[size] - self.anchors[2]];
        for j in 0..dim {
            value += 0.5 * COHESION * (logs[j] - mean).powi(2);
            by_log[j] += COHESION * (logs[j] - mean) + ANCHOR * strays[0] / dim as f64;
        }
        axpy(ANCHOR, &strays[1..], &mut by_log[dim..]);
        value + 0.5 * ANCHOR * dot(&strays, &strays)
    }
}

impl Objective for Marginal<'_> {
    fn evaluate(&mut self, point: &[f64], gradient: &mut [f64]) -> Result<f64, Error> {
        let prior = self.prior(point);
        match self.evidence.pass(&point[..self.size], &prior, 0) {
            Ok(sums) if sums.value.is_finite() => Ok(self.assemble(point, &prior, &sums, gradient)),
            Ok(_) | Err(Error::Numerical) => {
                // A wild step must not poison the next one's starting modes.
                self.evidence.state.values_mut().fill(0.0);
                Ok(f64::INFINITY)
            }
            Err(error) => Err(error),
        }
    }

    fn precondition(&self, vector: &mut [f64]) {
        if let Some(curvature) = &self.curvature {
            curvature.solve(self.ridges, vector);
        }
    }

    /// No variance changes by more than a factor of e³ at once.
    fn longest_step(&self, direction: &[f64]) -> f64 {
        3.0 / direction[direction.len() - self.size - 1..]
            .iter()
            .fold(0.0f64, |most, step| most.max(step.abs()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Loss;
    use crate::testing::{assert_gradient, each_smooth_loss, gaussian};

    #[test]
    fn the_marginal_gradient_matches_finite_differences() {
        each_smooth_loss(|tasks, options, _| {
            for rank in [0, 2].into_iter().filter(|_| options.loss.margin().is_none()) {
                let (evidence, size, logistic) = (
                    Evidence::new(tasks, options, 1e-10),
                    tasks.dim() + 1,
                    options.loss == Loss::Logistic,
                );
                let mut marginal = Marginal {
                    evidence,
                    size,
                    anchors: [-1.0, 0.5, 0.2],
                    logistic,
                    ridges: [0.7, 0.3],
                    curvature: None,
                };
                assert_gradient(&gaussian((rank + 2) * size + 1), |x, g| {
                    marginal.evaluate(x, g).unwrap()
                });
            }
        });
    }
}
