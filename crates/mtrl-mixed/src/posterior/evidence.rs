//! What the rows say about a variance, and about the atoms.

use std::iter::Sum;
use std::ops::AddAssign;

use mtrl_linalg::{Matrix, axpy};
use mtrl_spec::Design;

use super::problem::{Problem, Whitened};
use crate::rows::sample::Batch;

/// The log marginal likelihood near one variance, summed over that variance's coefficients. In the
/// log variance, its slope is half of `observed` − `expected`.
#[derive(Debug, Clone, Copy, Default)]
pub struct Evidence {
    /// The squared posterior means, over the prior variance.
    pub observed: f64,
    /// One minus the posterior variance over the prior variance: the effective number of
    /// coefficients, and what `observed` should be if the variance is right.
    pub expected: f64,
    /// Twice the Fisher information of the log variance, plus its overlaps with the variances that
    /// move at the same time. With those counted, they do not overshoot together.
    pub curvature: f64,
    /// The same without the overlaps.
    pub own_curvature: f64,
    /// What the coefficients' own scatter shows the curvature to be. Under rare events it is far more
    /// than Gaussian sites imply.
    pub scatter: f64,
}

impl AddAssign for Evidence {
    fn add_assign(&mut self, other: Self) {
        self.observed += other.observed;
        self.expected += other.expected;
        self.curvature += other.curvature;
        self.own_curvature += other.own_curvature;
        self.scatter += other.scatter;
    }
}

impl Sum for Evidence {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let mut total = Self::default();
        parts.for_each(|part| total += part);
        total
    }
}

impl Evidence {
    pub(crate) fn numbers(&mut self) -> [&mut f64; 5] {
        let Self { observed, expected, curvature, own_curvature, scatter } = self;
        [observed, expected, curvature, own_curvature, scatter]
    }

    /// The share of a typical coefficient's prior variance that the rows remove.
    pub fn reliability(&self) -> f64 {
        if self.expected > 0.0 { (self.curvature / self.expected).min(1.0) } else { 0.0 }
    }

    /// The number of equally well measured coefficients that would say as much.
    pub fn freedom(&self) -> f64 {
        if self.own_curvature > 0.0 { self.expected.powi(2) / self.own_curvature } else { 0.0 }
    }

    /// The slope and the Fisher information of the log likelihood, at this logarithm of a new
    /// variance over the present one. They are exact if the coefficients are independent and equally
    /// reliable. With full reliability, the maximum is MacKay's (1992) update.
    pub(crate) fn at(&self, log_ratio: f64) -> (f64, f64) {
        let (ratio, reliability) = (log_ratio.exp(), self.reliability());
        let spread = 1.0 - reliability + reliability * ratio;
        let slope = 0.5 * ratio / spread * (self.observed / spread - self.expected);
        (slope, 0.5 * self.curvature * (ratio / spread).powi(2))
    }
}

/// Sums over tasks, from which the atoms are learned.
#[derive(Debug, Clone, Default)]
pub(crate) struct AtomSums {
    /// The log likelihood's gradient, with a row for each dense column and one for the response.
    pub dense_gradient: Matrix,
    /// The same for each embedding.
    pub embedded_gradients: Vec<Matrix>,
    /// The share of the codes' prior covariance that a task's rows remove, times the task's part of
    /// `information`.
    pub reliability: Matrix,
    /// The trace of V⁻¹, before whitening.
    pub information: f64,
}

impl AtomSums {
    pub fn new(design: &Design) -> Self {
        let (rank, embeddings) = (design.rank(), design.dictionary.embeddings.iter());
        Self {
            dense_gradient: Matrix::zeros(design.dense_width() + 1, rank),
            embedded_gradients: embeddings
                .map(|own| Matrix::zeros(own.entries.len(), rank))
                .collect(),
            reliability: Matrix::zeros(rank, rank),
            information: 0.0,
        }
    }

    /// Adds one task's `reliability`, ZᵀV⁻¹Z on the atoms' features, and its `information`.
    pub fn add_task(&mut self, reliability: &Matrix, information: f64) {
        axpy(information, reliability.values(), self.reliability.values_mut());
        self.information += information;
    }

    /// Adds Φᵀ times `weights`, which has a row for each of the batch's.
    pub fn add_batch(
        &mut self,
        problem: Problem<'_>,
        batch: &Batch,
        rows: &Whitened,
        weights: &Matrix,
    ) {
        rows.features.dense.t().add_product(1.0, weights.view(), self.dense_gradient.values_mut());
        let embeddings = problem.design.dictionary.embeddings.iter();
        for (embedding, gradient) in embeddings.zip(&mut self.embedded_gradients) {
            let block = &problem.design.sparse[embedding.block].block;
            for (i, row) in problem.sample.inputs(batch.rows.clone()).iter().enumerate() {
                block.entries(row, |j, x| {
                    axpy(x * rows.roots[i], weights.row(i), gradient.row_mut(j))
                });
            }
        }
    }

    /// The gradient, laid out as the atoms are.
    pub fn gradient(&self, design: &Design) -> Matrix {
        let dictionary = &design.dictionary;
        let mut gradient = Matrix::zeros(design.rank(), dictionary.factor.atoms.n_columns());
        for k in 0..design.rank() {
            for (entry, column) in dictionary.entries.iter().zip(&dictionary.columns) {
                gradient[(k, *entry)] = self.dense_gradient[(*column, k)];
            }
            for (embedding, own) in dictionary.embeddings.iter().zip(&self.embedded_gradients) {
                embedding
                    .entries
                    .clone()
                    .enumerate()
                    .for_each(|(j, entry)| gradient[(k, entry)] = own[(j, k)]);
            }
        }
        gradient
    }

    pub fn numbers(&mut self) -> impl Iterator<Item = &mut f64> {
        let matrices = [&mut self.dense_gradient, &mut self.reliability]
            .into_iter()
            .chain(&mut self.embedded_gradients);
        matrices.flat_map(Matrix::values_mut).chain([&mut self.information])
    }

    pub fn add(&mut self, other: &Self) {
        let add = |own: &mut Matrix, other: &Matrix| axpy(1.0, other.values(), own.values_mut());
        add(&mut self.dense_gradient, &other.dense_gradient);
        self.embedded_gradients
            .iter_mut()
            .zip(&other.embedded_gradients)
            .for_each(|(a, b)| add(a, b));
        add(&mut self.reliability, &other.reliability);
        self.information += other.information;
    }
}
