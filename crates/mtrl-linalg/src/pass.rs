//! Passes over a set of rows: scores, weighted sums, both fused, and second moments.

use std::ops::Range;

use pulp::{Arch, Simd, WithSimd};

use crate::vector::{axpy_with, dot_with};
use crate::{Matrix, View};

/// Rows gathered at a time for a matrix product.
const BLOCK: usize = 256;
/// Rows scored at a time in a loss pass: few enough to stay in the fastest cache.
const STRIP: usize = 64;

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
        if self.index.is_none() {
            return View::new(self.values, self.len, self.dim);
        }
        scratch.clear();
        self.iter().for_each(|row| scratch.extend_from_slice(row));
        View::new(scratch, self.len, self.dim)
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
        Arch::new().dispatch(Pass::<_, true, false> { rows: self, w, sum: &mut [], slope });
    }

    /// Adds Σᵢ `factors[i]` · xᵢ to `sum`.
    pub fn accumulate(self, factors: &[f64], sum: &mut [f64]) {
        let slope = |i: usize, _| factors[i];
        Arch::new().dispatch(Pass::<_, false, true> { rows: self, w: &[], sum, slope });
    }

    /// Adds Σᵢ `slope(i, ⟨w, xᵢ⟩)` · xᵢ to `gradient`, reading each row from memory once.
    /// `slope` is called in row order and is inlined into the SIMD loop.
    #[inline]
    pub fn fused_pass(self, w: &[f64], gradient: &mut [f64], slope: impl FnMut(usize, f64) -> f64) {
        Arch::new().dispatch(Pass::<_, true, true> { rows: self, w, sum: gradient, slope });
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
        Arch::new().dispatch(LossPass { rows: self, w, targets, weights, gradient, loss })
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

struct Pass<'a, F, const SCORE: bool, const SUM: bool> {
    rows: Rows<'a>,
    w: &'a [f64],
    sum: &'a mut [f64],
    slope: F,
}

impl<F: FnMut(usize, f64) -> f64, const SCORE: bool, const SUM: bool> WithSimd
    for Pass<'_, F, SCORE, SUM>
{
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { rows, w, sum, mut slope } = self;
        let whole = rows.len - rows.len % 4;
        for i in (0..whole).step_by(4) {
            let four = [rows.row(i), rows.row(i + 1), rows.row(i + 2), rows.row(i + 3)];
            let s = if SCORE { dot_four(simd, four, &w[..rows.dim]) } else { [0.0; 4] };
            let slopes =
                [slope(i, s[0]), slope(i + 1, s[1]), slope(i + 2, s[2]), slope(i + 3, s[3])];
            if SUM {
                axpy_four(simd, slopes, four, &mut sum[..rows.dim]);
            }
        }
        for i in whole..rows.len {
            let factor = slope(i, if SCORE { dot_with(simd, rows.row(i), w) } else { 0.0 });
            if SUM {
                axpy_with(simd, factor, rows.row(i), sum);
            }
        }
    }
}

struct LossPass<'a, F> {
    rows: Rows<'a>,
    w: &'a [f64],
    targets: &'a [f64],
    weights: &'a [f64],
    gradient: &'a mut [f64],
    loss: F,
}

impl<F: Fn(f64, f64) -> (f64, f64)> WithSimd for LossPass<'_, F> {
    type Output = (f64, f64);

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> (f64, f64) {
        let Self { rows, w, targets, weights, gradient, loss } = self;
        let (w, gradient) = (&w[..rows.dim], &mut gradient[..rows.dim]);
        let (mut value, mut total) = (0.0, 0.0);
        let (mut scores, mut costs, mut kept) = ([0.0; STRIP], [0.0; STRIP], [0; STRIP]);
        for start in (0..rows.len).step_by(STRIP) {
            let len = STRIP.min(rows.len - start);
            let row = |k: usize| rows.row(start + k.min(len - 1));
            for k in (0..len).step_by(4) {
                scores[k..k + 4].copy_from_slice(&dot_four(
                    simd,
                    [row(k), row(k + 1), row(k + 2), row(k + 3)],
                    w,
                ));
            }
            let labels = targets[start..][..len].iter().zip(&weights[start..][..len]);
            for ((score, cost), (target, weight)) in scores.iter_mut().zip(&mut costs).zip(labels) {
                let (own, slope) = loss(*score, *target);
                (*cost, *score) = (weight * own, weight * slope);
            }
            // Rows beyond a hinge's margin have no slope, and need no second visit.
            let mut count = 0;
            for k in 0..len {
                kept[count % STRIP] = k;
                count += usize::from(scores[k] != 0.0);
            }
            value += dot_with(simd, &costs[..len], &[1.0; STRIP]);
            total += dot_with(simd, &scores[..len], &[1.0; STRIP]);
            for k in (0..count).step_by(4) {
                let at = |j: usize| kept[(k + j).min(count - 1) % STRIP] % STRIP;
                let slope = |j: usize| if k + j < count { scores[at(j)] } else { 0.0 };
                let four = [row(at(0)), row(at(1)), row(at(2)), row(at(3))];
                axpy_four(simd, [slope(0), slope(1), slope(2), slope(3)], four, gradient);
            }
        }
        (value, total)
    }
}

#[inline(always)]
fn dot_four<S: Simd>(simd: S, rows: [&[f64]; 4], w: &[f64]) -> [f64; 4] {
    let (w, w_tail) = S::as_simd_f64s(w);
    let [a, b, c, d] = rows;
    let rows = [S::as_simd_f64s(a), S::as_simd_f64s(b), S::as_simd_f64s(c), S::as_simd_f64s(d)];
    let mut sums = [simd.splat_f64s(0.0); 4];
    if !w_tail.is_empty() {
        let w = simd.partial_load_f64s(w_tail);
        for k in 0..4 {
            sums[k] = simd.mul_f64s(simd.partial_load_f64s(rows[k].1), w);
        }
    }
    for (j, w) in w.iter().enumerate() {
        for k in 0..4 {
            sums[k] = simd.mul_add_e_f64s(rows[k].0[j], *w, sums[k]);
        }
    }
    let [a, b, c, d] = sums;
    [
        simd.reduce_sum_f64s(a),
        simd.reduce_sum_f64s(b),
        simd.reduce_sum_f64s(c),
        simd.reduce_sum_f64s(d),
    ]
}

#[inline(always)]
fn axpy_four<S: Simd>(simd: S, factors: [f64; 4], rows: [&[f64]; 4], sum: &mut [f64]) {
    let (sum, sum_tail) = S::as_mut_simd_f64s(sum);
    let [a, b, c, d] = rows;
    let rows = [S::as_simd_f64s(a), S::as_simd_f64s(b), S::as_simd_f64s(c), S::as_simd_f64s(d)];
    let [a, b, c, d] = factors;
    let wide = [simd.splat_f64s(a), simd.splat_f64s(b), simd.splat_f64s(c), simd.splat_f64s(d)];
    for (j, sum) in sum.iter_mut().enumerate() {
        for k in 0..4 {
            *sum = simd.mul_add_e_f64s(wide[k], rows[k].0[j], *sum);
        }
    }
    if !sum_tail.is_empty() {
        let mut total = simd.partial_load_f64s(sum_tail);
        for k in 0..4 {
            total = simd.mul_add_e_f64s(wide[k], simd.partial_load_f64s(rows[k].1), total);
        }
        simd.partial_store_f64s(sum_tail, total);
    }
}
