//! What a task's rows say of its head.

use mtrl_linalg::{Matrix, axpy, dot, eigen};

use crate::error::Error;

/// A direction that is measured with less precision than this, or than this share of the best, is not measured.
const FAINT: f64 = 1e-6;
const ROUNDING: f64 = 1e-11;

/// The likelihood of a head u, as measurements z = Ru + e with standard normal noise. The rows of R are orthogonal.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Factor {
    /// R.
    pub rows: Matrix,
    /// The squared length of each of its rows.
    pub precisions: Vec<f64>,
    /// z.
    pub targets: Vec<f64>,
    /// How many more rows the task has, which speak only of the noise.
    pub spare: f64,
}

impl Factor {
    /// From the posterior under N(0, I) of a task with this many rows. For each score it has the precision I + RᵀR, with R among
    /// `roots`, and a part of the mean `heads`.
    pub fn new(roots: &[Matrix], heads: &[f64], n_rows: usize) -> Result<Self, Error> {
        let (mut values, mut factor) = (Vec::new(), Self::default());
        for (score, root) in roots.iter().enumerate().filter(|(_, root)| !root.values().is_empty())
        {
            let (spectrum, columns) = (
                eigen(&root.times(root.t()))?,
                score * root.n_columns()..(score + 1) * root.n_columns(),
            );
            let (turned, least) =
                (spectrum.vectors.times(root.view()), FAINT.max(ROUNDING * spectrum.values[0]));
            for (row, precision) in
                turned.rows().iter().zip(spectrum.values).filter(|own| own.1 > least)
            {
                let start = values.len();
                values.resize(start + heads.len(), 0.0);
                values[start..][columns.clone()].copy_from_slice(row);
                factor.targets.push((1.0 + precision.recip()) * dot(row, &heads[columns.clone()]));
                factor.precisions.push(precision);
            }
        }
        let count = factor.targets.len();
        Ok(Self {
            rows: Matrix::new(count, heads.len(), values)?,
            spare: n_rows.saturating_sub(count) as f64,
            ..factor
        })
    }

    pub(crate) fn width(&self) -> usize {
        self.rows.n_columns()
    }

    /// Each measurement's row of R, its precision and its target.
    pub fn measurements(&self) -> impl Iterator<Item = (&[f64], f64, f64)> {
        (0..self.targets.len()).map(|j| (self.rows.row(j), self.precisions[j], self.targets[j]))
    }

    /// The posterior mean under the prior N(`centre`, `variance` · I).
    pub fn mean(&self, centre: &[f64], variance: f64) -> Vec<f64> {
        let mut mean = centre.to_vec();
        for (row, precision, target) in self.measurements() {
            axpy(
                variance * (target - dot(row, centre)) / (1.0 + variance * precision),
                row,
                &mut mean,
            );
        }
        mean
    }

    /// The squared errors of a `head`.
    pub(crate) fn squares(&self, head: &[f64]) -> f64 {
        self.measurements().map(|(row, _, target)| (target - dot(row, head)).powi(2)).sum()
    }
}
