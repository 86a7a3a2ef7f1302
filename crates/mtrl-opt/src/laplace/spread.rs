//! A posterior covariance, kept as low rank plus diagonal so that a model holds no rows and no
//! d × d matrix for any task.

use mtrl_linalg::Matrix;
use serde::{Deserialize, Serialize};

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
    pub fn new(factor: &Matrix, variances: &[f64], reliance: f64) -> Self {
        let deviations =
            variances.iter().map(|variance| single(variance.max(0.0).sqrt())).collect();
        Self {
            factor: factor.values().iter().map(|entry| single(*entry)).collect(),
            deviations,
            reliance: single(reliance),
        }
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
