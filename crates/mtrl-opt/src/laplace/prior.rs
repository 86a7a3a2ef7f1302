//! The heads' prior.

use mtrl_linalg::{Matrix, dot, invert_positive};
use serde::{Deserialize, Serialize};

use super::spread::Spread;
use crate::Error;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Prior {
    /// D, one atom a row.
    pub atoms: Matrix,
    /// ψ.
    pub variances: Vec<f64>,
    /// The variance of a target around its score, or 1 for the logistic loss.
    pub noise: f64,
    /// The uncertainty about θ.
    pub mean_spread: Spread,
    /// The precisions of the ridge priors on θ and on D. They are only carried along.
    pub ridges: [f64; 2],
}

impl Prior {
    pub fn is_sound(&self, size: usize) -> bool {
        let shaped = self.atoms.n_columns() == size
            && self.variances.len() == size
            && self.mean_spread.is_sound(size);
        let mut scales = self.variances.iter().chain([&self.noise]).chain(&self.ridges);
        shaped && self.atoms.is_finite() && scales.all(|value| *value > 0.0 && value.is_finite())
    }

    /// xᵀΣx.
    pub fn variance(&self, x: &[f64]) -> f64 {
        let shared: f64 = self.atoms.rows().iter().map(|atom| dot(atom, x).powi(2)).sum();
        shared + self.variances.iter().zip(x).map(|(variance, x)| variance * x * x).sum::<f64>()
    }

    /// Writes Σx to `out`.
    pub fn apply(&self, x: &[f64], out: &mut [f64]) {
        out.iter_mut()
            .zip(x)
            .zip(&self.variances)
            .for_each(|((out, x), variance)| *out = variance * x);
        self.atoms.rows().fused_pass(x, out, |_, overlap| overlap);
    }

    /// Σ⁻¹ and ln det Σ.
    pub fn precision(&self) -> Result<(Matrix, f64), Error> {
        let mut matrix = self.atoms.t().times(self.atoms.view());
        self.variances.iter().enumerate().for_each(|(j, variance)| matrix[(j, j)] += variance);
        let log_determinant = invert_positive(&mut matrix)?;
        Ok((matrix, log_determinant))
    }

    /// The variance of the score of `x`, for a task with this spread or for an unseen one.
    pub fn score_variance(&self, spread: Option<&Spread>, x: &[f64]) -> f64 {
        let (own, reliance) = spread.map_or_else(
            || (self.variance(x), 1.0),
            |spread| (spread.variance(x), spread.reliance()),
        );
        own + reliance * self.mean_spread.variance(x)
    }
}
