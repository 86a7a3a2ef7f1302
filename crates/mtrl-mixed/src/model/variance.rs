//! The variances that a head and the shared mean give to a row's score.

use mtrl_linalg::{Matrix, axpy, dot, inverse_root};
use mtrl_spec::{Design, Placed, Sparse, is_unseen};

use super::fitted::{Model, SharedMean};
use super::trapezoid;

/// A head's posterior covariance, as I − GᵀG.
#[derive(Debug, Clone, Default)]
pub(crate) struct Reduction {
    g: Matrix,
    root: Matrix,
    inverse: Matrix,
    /// The covariance itself, where another prior may have made it larger than I.
    pub whole: Option<Matrix>,
    /// Whether no variance may pass the normal prior's even so. Under a link, the far tail of a heavy one would rule the mean.
    pub is_capped: bool,
}

impl Reduction {
    /// From the packed R for which the precision is I + RᵀR.
    pub fn set(&mut self, packed: &[f32], width: usize) {
        self.whole = None;
        trapezoid::unpack(packed, width, &mut self.root);
        self.inverse.set_product(self.root.view(), self.root.t());
        (0..self.root.n_rows())
            .for_each(|j| self.inverse[(j, j)] = 1.0 + (1.0 + 1e-14) * self.inverse[(j, j)]);
        match inverse_root(&mut self.inverse) {
            Ok(_) => self.g.set_product(self.inverse.t(), self.root.view()),
            // The prior's covariance errs on the safe side.
            Err(_) => self.g.reset(0, width),
        }
    }

    /// The variance of the head's inner product with `z`.
    pub fn variance(&self, z: &[f64]) -> f64 {
        if let Some(covariance) = &self.whole {
            return dot(&covariance.apply(z), z).max(0.0).min(if self.is_capped {
                dot(z, z)
            } else {
                f64::MAX
            });
        }
        (dot(z, z) - self.g.rows().iter().map(|row| dot(row, z).powi(2)).sum::<f64>()).max(0.0)
    }
}

/// Works out the variance of the shared mean's score.
#[derive(Debug)]
pub(crate) struct MeanVariance {
    deviations: Vec<f64>,
    sum: Vec<f64>,
    /// For each score and sparse block, its coefficients' mean posterior variance, once needed.
    typical: Vec<Vec<f64>>,
}

impl MeanVariance {
    pub fn new(model: &Model) -> Self {
        let of_mean = |mean: &SharedMean| {
            let blocks = mean.sparse_variances.iter().zip(&model.design.sparse);
            // An even sample of the levels is enough.
            let typical = |(shares, term): (&Vec<f32>, &Placed<Sparse>)| {
                let sample = shares.iter().step_by(shares.len().div_ceil(256).max(1));
                term.variance.value * sample.clone().map(|share| f64::from(*share)).sum::<f64>()
                    / sample.count().max(1) as f64
            };
            blocks.map(typical).collect()
        };
        Self {
            deviations: model.design.dense_deviations(),
            sum: Vec::new(),
            typical: model.shared.means.iter().map(of_mean).collect(),
        }
    }

    /// Rᵀ times the `dense` columns, whose squared length is the variance of their score.
    pub fn whiten(&mut self, mean: &SharedMean, dense: &[f64]) -> &[f64] {
        self.sum.clear();
        self.sum.resize(self.deviations.len(), 0.0);
        for (j, row) in trapezoid::rows(&mean.root, self.deviations.len()).enumerate() {
            let factor = dense[j] * self.deviations[j];
            axpy(factor, row, &mut self.sum[j..]);
        }
        &self.sum
    }

    pub fn of(&mut self, mean: &SharedMean, dense: &[f64]) -> f64 {
        let whitened = self.whiten(mean, dense);
        dot(whitened, whitened)
    }

    /// The typical posterior variance of the sparse categories in which `row` has a new level.
    pub fn typical_levels(&self, k: usize, design: &Design, row: &[f64]) -> f64 {
        let is_new = |(input, _): &(usize, f64)| is_unseen(row[*input]);
        let of_block = |(term, typical): (&Placed<Sparse>, &f64)| {
            term.block.category(row).filter(is_new).map(|(_, value)| value * value * typical)
        };
        design.sparse.iter().zip(&self.typical[k]).filter_map(of_block).sum()
    }
}
