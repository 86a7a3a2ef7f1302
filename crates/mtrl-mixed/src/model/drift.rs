//! Whether new rows still fit the shared mean: a score test on its dense coefficients.

use mtrl_linalg::{Matrix, axpy, dot, eigen};

use super::diagnose::{Diagnostics, Moments, is_beyond_chance};
use super::fitted::Model;

/// Sums over the new rows, in coordinates in which the mean's posterior is standard normal.
#[derive(Debug)]
pub(crate) struct Drift {
    pub moments: Moments,
    /// For each score, the new rows' gradient in the mean, and their information.
    gradients: Vec<Vec<f64>>,
    informations: Vec<Matrix>,
}

impl Drift {
    pub fn new(model: &Model) -> Self {
        let (size, scores) = (model.design.dense_width(), model.shared.means.len());
        Self {
            moments: Moments::default(),
            gradients: vec![vec![0.0; size]; scores],
            informations: vec![Matrix::zeros(size, size); scores],
        }
    }

    /// Adds a task's whitened `columns`, given V⁻¹ times them and V⁻¹ times the residuals.
    pub fn add_task(&mut self, k: usize, columns: &Matrix, solved: &Matrix, residuals: &[f64]) {
        columns.rows().accumulate(residuals, &mut self.gradients[k]);
        columns.t().add_product(1.0, solved.view(), self.informations[k].values_mut());
    }

    pub fn add(&mut self, other: &Self) {
        self.moments.merge(&other.moments);
        for k in 0..self.gradients.len() {
            axpy(1.0, &other.gradients[k], &mut self.gradients[k]);
            axpy(1.0, other.informations[k].values(), self.informations[k].values_mut());
        }
    }

    /// Along a direction with information a, the gradient has the variance a from the new rows' noise
    /// and a² from the mean's own error.
    pub fn diagnostics(&self) -> Diagnostics {
        let (mut statistic, mut freedom, mut gain) = (0.0, 0.0, 0.0);
        for (gradient, information) in self.gradients.iter().zip(&self.informations) {
            let Ok(spectrum) = eigen(information) else { continue };
            let directions = spectrum.values.iter().zip(spectrum.vectors.rows().iter());
            for (value, vector) in directions.filter(|(value, _)| **value > 1e-8) {
                let square = dot(vector, gradient).powi(2) / value;
                statistic += square / (1.0 + value);
                gain += square - 1.0;
                freedom += 1.0;
            }
        }
        let diagnostics = self.moments.diagnostics();
        let is_clear =
            freedom > 0.0 && is_beyond_chance(statistic / diagnostics.dispersion.max(1.0), freedom);
        Diagnostics { drift: if is_clear { gain / self.moments.count } else { 0.0 }, ..diagnostics }
    }
}
