//! A prior on heads that is a weighted sum of normal ones.

use mtrl_linalg::Matrix;

/// Σ weight · N(centre, scale · D), with one diagonal D. A mixture has several centres. Student's prior has one, and scales on a grid.
#[derive(Debug, Clone, PartialEq)]
pub struct Prior {
    /// Its terms.
    pub components: Vec<Component>,
    /// One a row.
    pub centres: Matrix,
    /// The squared standard error of each of their entries.
    pub doubts: Matrix,
    /// The diagonal of D.
    pub variances: Vec<f64>,
    /// The factor on the precision of the noise. A normal prior takes for noise some of what a better one explains.
    pub precision: f64,
    /// Student's degrees of freedom.
    pub freedom: Option<f64>,
}

/// One term of a [`Prior`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Component {
    /// Its probability.
    pub weight: f64,
    /// Its row of the centres.
    pub centre: usize,
    /// Its factor on the variances.
    pub scale: f64,
}

/// Student's scales are these powers of three.
const POWERS: std::ops::RangeInclusive<i32> = -2..=8;

impl Prior {
    /// Equal weights on these `centres`, around each of which every entry has this `variance`.
    pub(crate) fn around(centres: Matrix, variance: f64) -> Self {
        let (count, width) = (centres.n_rows(), centres.n_columns());
        Self {
            components: (0..count)
                .map(|centre| Component { weight: 1.0 / count as f64, centre, scale: 1.0 })
                .collect(),
            centres,
            doubts: Matrix::zeros(count, width),
            variances: vec![variance; width],
            precision: 1.0,
            freedom: None,
        }
    }

    /// The terms of Student's prior: its scale has an inverse gamma distribution.
    pub(crate) fn scales(freedom: f64) -> Vec<Component> {
        let density =
            |scale: f64| (-0.5 * freedom * (scale.ln() + scale.recip() - 1.0)).exp().max(1e-300);
        let total: f64 = POWERS.map(|power| density(3f64.powi(power))).sum();
        POWERS
            .map(|power| 3f64.powi(power))
            .map(|scale| Component { weight: density(scale) / total, centre: 0, scale })
            .collect()
    }

    /// A mixture with only the `kept` ones of its centres, in that order.
    pub(crate) fn select(&self, kept: &[usize]) -> Self {
        let rows =
            |all: &Matrix| Matrix::from_fn(kept.len(), all.n_columns(), |k, j| all[(kept[k], j)]);
        let total: f64 = kept.iter().map(|k| self.components[*k].weight).sum();
        let component = |(centre, k): (usize, &usize)| Component {
            weight: self.components[*k].weight / total,
            centre,
            scale: 1.0,
        };
        Self {
            components: kept.iter().enumerate().map(component).collect(),
            centres: rows(&self.centres),
            doubts: rows(&self.doubts),
            ..self.clone()
        }
    }

    /// Whether one that was read from a file is in range, for heads of this `width`.
    pub(crate) fn is_sound(&self, width: usize) -> bool {
        let is_positive = |own: f64| own > 0.0 && own.is_finite();
        [self.centres.n_columns(), self.doubts.n_columns(), self.variances.len()] == [width; 3]
            && self.doubts.n_rows() == self.centres.n_rows()
            && self.centres.is_finite()
            && self.doubts.values().iter().all(|own| (0.0..f64::MAX).contains(own))
            && self
                .variances
                .iter()
                .chain([&self.precision])
                .chain(&self.freedom)
                .all(|own| is_positive(*own))
            && !self.components.is_empty()
            && self.components.iter().all(|own| {
                own.centre < self.centres.n_rows()
                    && is_positive(own.weight)
                    && is_positive(own.scale)
            })
    }
}
