//! A posterior covariance, kept as low rank plus diagonal so that a model holds no rows and no
//! d × d matrix for any task.

use mtrl_linalg::{Matrix, axpy, dot, pivoted_cholesky};
use serde::{Deserialize, Serialize};

use super::{Posterior, Prior, Sample};

/// The covariance FᵀF + diag(deviations²). Single precision is ample for the width of an interval.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Spread {
    /// F, row by row.
    factor: Vec<f32>,
    deviations: Vec<f32>,
    /// The part of θ's variance that reaches this task: 1 with no rows, and near 0 with many.
    reliance: f32,
}

fn single(value: f64) -> f32 {
    value.clamp(-1e38, 1e38) as f32
}

impl Spread {
    /// The covariance with this factor, and these variances besides.
    pub fn new(factor: &Matrix, variances: &[f64]) -> Self {
        let deviations =
            variances.iter().map(|variance| single(variance.max(0.0).sqrt())).collect();
        Self {
            factor: factor.values().iter().map(|entry| single(*entry)).collect(),
            deviations,
            reliance: 1.0,
        }
    }

    /// A task's posterior covariance, exact along `pivots` columns.
    ///
    /// Among correlated features a diagonal overstates the rest, so it is scaled down until the
    /// task's own rows have, on average, no more than their exact leave-one-out variance.
    pub fn of_task(posterior: &Posterior, prior: &Prior, sample: &Sample, pivots: usize) -> Self {
        let (x, size) = (&sample.inputs, sample.inputs.n_columns());
        let mut rest: Vec<f64>;
        let factor = if posterior.by_rows {
            let (covaried, explained) =
                (&posterior.covaried, posterior.inverse.times(posterior.covaried.view()));
            rest = prior.variances.clone();
            prior
                .atoms
                .rows()
                .iter()
                .for_each(|atom| rest.iter_mut().zip(atom).for_each(|(sum, d)| *sum += d * d));
            for (left, right) in covaried.rows().iter().zip(explained.rows().iter()) {
                rest.iter_mut()
                    .zip(left)
                    .zip(right)
                    .for_each(|((sum, left), right)| *sum -= left * right);
            }
            pivoted_cholesky(&mut rest, pivots, 0.0, |j, out| {
                out.fill(0.0);
                out[j] = prior.variances[j];
                prior.atoms.rows().iter().for_each(|atom| axpy(atom[j], atom, out));
                covaried
                    .rows()
                    .iter()
                    .enumerate()
                    .for_each(|(i, row)| axpy(-explained[(i, j)], row, out));
            })
        } else {
            rest = (0..size).map(|j| posterior.inverse[(j, j)]).collect();
            pivoted_cholesky(&mut rest, pivots, 0.0, |j, out| {
                out.copy_from_slice(posterior.inverse.row(j))
            })
        };

        let along = x.times(factor.t());
        let (mut before, mut left_out, mut exact, mut diagonal) = (0.0, 0.0, 0.0, 0.0);
        for (i, row) in x.rows().iter().enumerate().filter(|(i, _)| posterior.curvatures[*i] > 0.0)
        {
            let (leverage, prior_variance) = (posterior.leverages[i], prior.variance(row));
            before += prior_variance;
            left_out += (leverage / (posterior.curvatures[i] * (1.0 - leverage).max(1e-12)))
                .min(prior_variance);
            exact += dot(along.row(i), along.row(i));
            diagonal += rest.iter().zip(row).map(|(variance, x)| variance * x * x).sum::<f64>();
        }
        if diagonal > 0.0 {
            mtrl_linalg::scale(((left_out - exact) / diagonal).clamp(0.0, 1.0), &mut rest);
        }
        let reliance = if before > 0.0 { (left_out / before).powi(2) } else { 1.0 };
        Self { reliance: single(reliance), ..Self::new(&factor, &rest) }
    }

    pub fn is_sound(&self, size: usize) -> bool {
        let finite = self.factor.iter().chain(&self.deviations).all(|entry| entry.is_finite());
        finite
            && self.deviations.len() == size
            && self.factor.len().is_multiple_of(size)
            && (0.0..=1.0).contains(&self.reliance)
    }

    pub fn reliance(&self) -> f64 {
        self.reliance.into()
    }

    /// The variance of ⟨w, x⟩.
    pub fn variance(&self, x: &[f64]) -> f64 {
        let overlap = |row: &[f32]| {
            row.iter().zip(x).map(|(entry, x)| f64::from(*entry) * x).sum::<f64>().powi(2)
        };
        let diagonal =
            self.deviations.iter().zip(x).map(|(deviation, x)| (f64::from(*deviation) * x).powi(2));
        self.factor.chunks_exact(self.deviations.len()).map(overlap).chain(diagonal).sum()
    }
}
