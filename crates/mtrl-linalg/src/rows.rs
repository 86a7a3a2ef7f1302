//! A set of rows, with its scores, weighted sums, both fused, and second moments.

use std::ops::Range;

use crate::lanes::dispatch;
use crate::pass::{LossPass, Pass};
use crate::{Matrix, View};

/// Rows gathered at a time for a matrix product.
const BLOCK: usize = 256;

/// Some rows of a matrix: a contiguous run, or a list of row numbers.
#[derive(Debug, Clone, Copy)]
pub struct Rows<'a> {
    values: &'a [f64],
    index: Option<&'a [u32]>,
    len: usize,
    dim: usize,
}

impl<'a> Rows<'a> {
    /// The first `len` rows of `values`, each of `dim` entries.
    #[inline]
    pub fn new(values: &'a [f64], len: usize, dim: usize) -> Self {
        Self { values: &values[..len * dim], index: None, len, dim }
    }

    /// The rows of `matrix` in `range`.
    #[inline]
    pub fn range(matrix: &'a Matrix, range: Range<usize>) -> Self {
        let dim = matrix.n_columns();
        Self::new(&matrix.values()[range.start * dim..], range.len(), dim)
    }

    /// The rows of `matrix` that `index` lists.
    #[inline]
    pub fn indexed(matrix: &'a Matrix, index: &'a [u32]) -> Self {
        Self {
            values: matrix.values(),
            index: Some(index),
            len: index.len(),
            dim: matrix.n_columns(),
        }
    }

    /// The number of rows.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The length of a row.
    #[inline]
    pub fn dim(&self) -> usize {
        self.dim
    }

    /// Row `i`.
    #[inline(always)]
    pub fn row(&self, i: usize) -> &'a [f64] {
        let at = self.index.map_or(i, |index| index[i] as usize);
        &self.values[at * self.dim..][..self.dim]
    }

    /// Each row in turn.
    pub fn iter(self) -> impl ExactSizeIterator<Item = &'a [f64]> {
        (0..self.len).map(move |i| self.row(i))
    }

    /// The rows in `range`.
    pub fn slice(self, range: Range<usize>) -> Self {
        match self.index {
            Some(index) => Self { len: range.len(), index: Some(&index[range]), ..self },
            None => Self::new(&self.values[range.start * self.dim..], range.len(), self.dim),
        }
    }

    /// A view for products. Listed rows are first gathered into `scratch`.
    pub fn view<'s>(self, scratch: &'s mut Vec<f64>) -> View<'s>
    where
        'a: 's,
    {
        View::new(self.end_to_end(scratch), self.len, self.dim)
    }

    /// The entries, row by row. Listed rows are first gathered into `scratch`.
    #[doc(hidden)]
    pub fn end_to_end<'s>(self, scratch: &'s mut Vec<f64>) -> &'s [f64]
    where
        'a: 's,
    {
        if self.index.is_none() {
            return self.values;
        }
        scratch.clear();
        self.iter().for_each(|row| scratch.extend_from_slice(row));
        scratch
    }

    /// A copy of the rows.
    pub fn to_matrix(self) -> Matrix {
        let mut matrix = Matrix::zeros(self.len, self.dim);
        self.iter().enumerate().for_each(|(i, row)| matrix.row_mut(i).copy_from_slice(row));
        matrix
    }

    /// Writes ⟨`w`, xᵢ⟩ to `out[i]`.
    pub fn scores(self, w: &[f64], out: &mut [f64]) {
        let slope = |i: usize, score| {
            out[i] = score;
            0.0
        };
        dispatch(self.dim, Pass::<_, true, false> { rows: self, w, sum: &mut [], slope });
    }

    /// Adds Σᵢ `factors[i]` · xᵢ to `sum`.
    pub fn accumulate(self, factors: &[f64], sum: &mut [f64]) {
        let slope = |i: usize, _| factors[i];
        dispatch(self.dim, Pass::<_, false, true> { rows: self, w: &[], sum, slope });
    }

    /// Adds Σᵢ `slope(i, ⟨w, xᵢ⟩)` · xᵢ to `gradient`, reading each row from memory once.
    /// `slope` is called in row order and is inlined into the SIMD loop.
    #[inline]
    pub fn fused_pass(self, w: &[f64], gradient: &mut [f64], slope: impl FnMut(usize, f64) -> f64) {
        dispatch(self.dim, Pass::<_, true, true> { rows: self, w, sum: gradient, slope });
    }

    /// [`Rows::fused_pass`] for a weighted loss, which is evaluated on several rows at once in SIMD.
    /// `loss(score, target)` gives a row's cost and its slope. Adds Σᵢ weightᵢ · slopeᵢ · xᵢ to
    /// `gradient`, and returns the weighted sums of the costs and of the slopes.
    #[inline]
    pub fn loss_pass(
        self,
        w: &[f64],
        (targets, weights): (&[f64], &[f64]),
        gradient: &mut [f64],
        loss: impl Fn(f64, f64) -> (f64, f64),
    ) -> (f64, f64) {
        dispatch(self.dim, LossPass { rows: self, w, targets, weights, gradient, loss })
    }

    /// Adds Σᵢ `weight(i)` · xᵢxᵢᵀ to the square matrix `sum`.
    pub fn add_second_moment(self, weight: impl Fn(usize) -> f64, sum: &mut Matrix) {
        let size = self.len.min(BLOCK) * self.dim;
        let (mut plain, mut weighted) = (Vec::with_capacity(size), Vec::with_capacity(size));
        for start in (0..self.len).step_by(BLOCK) {
            plain.clear();
            weighted.clear();
            let mut count = 0;
            for i in start..self.len.min(start + BLOCK) {
                let weight = weight(i);
                if weight != 0.0 {
                    plain.extend_from_slice(self.row(i));
                    weighted.extend(self.row(i).iter().map(|x| weight * x));
                    count += 1;
                }
            }
            let (plain, weighted) =
                (View::new(&plain, count, self.dim), View::new(&weighted, count, self.dim));
            weighted.t().add_product(1.0, plain, sum.values_mut());
        }
    }

    /// The uncentred covariance Σᵢ xᵢxᵢᵀ / n; zero when there are no rows.
    pub fn covariance(self) -> Matrix {
        let mut sum = Matrix::zeros(self.dim, self.dim);
        self.add_second_moment(|_| 1.0 / self.len as f64, &mut sum);
        sum
    }
}
