//! The precision of some rows whose regression coefficients, the head, are integrated out.
//!
//! Every row is first multiplied by the square root of its precision, so that the noise has unit
//! variance. With Z the head's features, the rows then have the covariance V = I + ZZᵀ, and all
//! else follows from V⁻¹. That takes one small inverse, in the smaller dimension: of V itself ("by
//! rows"), or of the head's posterior precision I + ZᵀZ ("by features").

use std::ops::Range;

use crate::{Matrix, View, axpy, dot, inverse_root, invert_positive};
use pulp::{Arch, Simd, WithSimd};

use crate::Error;

/// V⁻¹ for one task. One thread reuses it from task to task.
#[derive(Debug, Default)]
pub struct Precision {
    /// Whether it is held by rows, and not by features.
    pub by_rows: bool,
    /// By rows, V⁻¹. By features, the U for which V⁻¹ = I − UUᵀ.
    pub factor: Matrix,
    /// ln det V.
    pub log_determinant: f64,
    /// The features that are too faint to change V, and are left out of it.
    pub negligible: Range<usize>,
    /// By features, the W for which U = ZW. WWᵀ is the head's posterior covariance.
    root: Matrix,
    scratch: Matrix,
}

impl Precision {
    /// Factorises V for the features Z, which are `n_rows` rows of `n_features` entries.
    pub fn factorise(&mut self, z: &[f64], n_rows: usize, n_features: usize) -> Result<(), Error> {
        let n_others = n_features - self.negligible.len();
        if !self.negligible.is_empty() {
            self.scratch.resize(n_rows, n_others);
            for (i, row) in z.chunks_exact(n_features).enumerate() {
                let (before, after) = self.scratch.row_mut(i).split_at_mut(self.negligible.start);
                before.copy_from_slice(&row[..self.negligible.start]);
                after.copy_from_slice(&row[self.negligible.end..]);
            }
        }
        let others = if self.negligible.is_empty() { z } else { self.scratch.values() };
        let z = View::new(others, n_rows, n_others);
        self.by_rows = n_rows <= n_others;
        if self.by_rows {
            self.factor.set_product(z, z.t());
            self.factor.add_diagonal(1.0);
            self.log_determinant = invert_positive(&mut self.factor)?;
        } else {
            self.root.set_product(z.t(), z);
            self.root.add_diagonal(1.0);
            self.log_determinant = inverse_root(&mut self.root)?;
            self.factor.set_product(z, self.root.view());
        }
        Ok(())
    }

    /// Writes V⁻¹ times `columns`, which has `width` entries a row, to `out`.
    pub fn solve(&mut self, columns: &[f64], width: usize, out: &mut [f64]) {
        let view = View::new(columns, self.factor.n_rows(), width);
        if self.by_rows {
            self.factor.view().write_product(view, out);
        } else {
            out.copy_from_slice(columns);
            self.scratch.set_product(self.factor.t(), view);
            self.factor.view().add_product(-1.0, self.scratch.view(), out);
        }
    }

    /// Sets `out` to V⁻¹Z, for the `z` that was factorised. By features that is Z(I + ZᵀZ)⁻¹ = UWᵀ,
    /// unless some were left out.
    pub fn solve_features(&mut self, z: &[f64], out: &mut Matrix) {
        let n_rows = self.factor.n_rows();
        if self.by_rows || !self.negligible.is_empty() {
            out.resize(n_rows, z.len() / n_rows);
            self.solve(z, out.n_columns(), out.values_mut());
        } else {
            out.set_product(self.factor.view(), self.root.t());
        }
    }

    /// Entry i of the diagonal of V⁻¹, which is one minus the row's leverage.
    #[inline(always)]
    pub fn diagonal(&self, i: usize) -> f64 {
        let row = self.factor.row(i);
        if self.by_rows { row[i] } else { (1.0 - dot(row, row)).max(f64::EPSILON) }
    }

    /// Adds aᵀV⁻¹a to `sums` for each column a of `columns`, with its entries outside the listed `rows` taken as zero.
    pub fn add_squares_within(&mut self, rows: &[u32], columns: &Matrix, sums: &mut [f64]) {
        if let [i] = *rows {
            let (weight, row) = (self.diagonal(i as usize), columns.row(i as usize));
            return sums.iter_mut().zip(row).for_each(|(sum, a)| *sum += weight * a * a);
        }
        let (factor, rows) = (&self.factor, || rows.iter().map(|i| *i as usize));
        let add = |sums: &mut [f64], weight: f64, left: &[f64], right: &[f64]| {
            sums.iter_mut().zip(left).zip(right).for_each(|((sum, a), b)| *sum += weight * a * b);
        };
        if self.by_rows {
            for (i, j) in rows().flat_map(|i| rows().map(move |j| (i, j))) {
                add(sums, factor[(i, j)], columns.row(i), columns.row(j));
            }
            return;
        }
        self.scratch.reset(factor.n_columns(), columns.n_columns());
        for i in rows() {
            add(sums, 1.0, columns.row(i), columns.row(i));
            factor
                .row(i)
                .iter()
                .enumerate()
                .for_each(|(k, u)| axpy(*u, columns.row(i), self.scratch.row_mut(k)));
        }
        self.scratch.rows().iter().for_each(|overlaps| add(sums, -1.0, overlaps, overlaps));
    }

    /// For a vector that has `values` on the listed `rows` and is otherwise zero, writes V⁻¹ times
    /// it, on those rows alone, to `out`.
    pub fn solve_within(&mut self, rows: &[u32], values: &[f64], out: &mut Vec<f64>) {
        let factor = &self.factor;
        let entries = || rows.iter().map(|i| *i as usize).zip(values);
        out.clear();
        if self.by_rows {
            let entry = |i: usize| entries().map(|(j, value)| factor[(i, j)] * value).sum::<f64>();
            out.extend(entries().map(|(i, _)| entry(i)));
        } else {
            self.scratch.reset(1, factor.n_columns());
            let sum = self.scratch.values_mut();
            entries().for_each(|(i, value)| axpy(*value, factor.row(i), sum));
            out.extend(entries().map(|(i, value)| value - dot(factor.row(i), sum)));
        }
    }
}

/// The diagonal of AᵀB, for matrices of `width` columns.
pub fn column_dots(a: &[f64], b: &[f64], width: usize, dots: &mut Vec<f64>) {
    dots.resize(width, 0.0);
    match width {
        4.. => column_dots_by::<4>(a, b, dots),
        _ => column_dots_by::<1>(a, b, dots),
    }
}

/// Sums so many `COLUMNS` side by side. The last of them overlap those before.
fn column_dots_by<const COLUMNS: usize>(a: &[f64], b: &[f64], dots: &mut [f64]) {
    let width = dots.len();
    for first in (0..width).step_by(COLUMNS).map(|first| first.min(width - COLUMNS)) {
        let mut sums = [0.0; COLUMNS];
        for (a, b) in a.chunks_exact(width).zip(b.chunks_exact(width)) {
            let (a, b) = (&a[first..][..COLUMNS], &b[first..][..COLUMNS]);
            (0..COLUMNS).for_each(|j| sums[j] += a[j] * b[j]);
        }
        dots[first..][..COLUMNS].copy_from_slice(&sums);
    }
}

/// The V⁻¹ of many tasks, for the many products of conjugate gradients. Single precision would not do: rows that are
/// very precise, as huge counts are, leave V⁻¹ eigenvalues smaller than its rounding.
#[derive(Debug, Default)]
pub struct Precisions {
    shapes: Vec<Shape>,
    entries: Vec<f64>,
}

#[derive(Debug, Clone, Copy)]
struct Shape {
    by_rows: bool,
    n_rows: u32,
    n_columns: u32,
}

impl Precisions {
    /// More than rounding can take from an eigenvalue of V⁻¹.
    const SLACK: f64 = 1e-14;

    /// With room for so many `entries` of factors.
    pub fn with_capacity(entries: usize) -> Self {
        Self { shapes: Vec::new(), entries: Vec::with_capacity(entries) }
    }

    /// Adds the next task's, column by column.
    pub fn push(&mut self, precision: &Precision) {
        let Precision { by_rows, factor, .. } = precision;
        let (n_rows, n_columns) = (factor.n_rows(), factor.n_columns());
        self.shapes.push(Shape {
            by_rows: *by_rows,
            n_rows: n_rows as u32,
            n_columns: n_columns as u32,
        });
        for j in 0..n_columns {
            self.entries.extend((0..n_rows).map(|i| factor[(i, j)]));
        }
    }

    /// Writes V⁻¹ times `vector`, which has an entry for each row of each task, to `out`.
    pub fn solve(&self, vector: &[f64], out: &mut [f64]) {
        Arch::new().dispatch(Solve { precisions: self, vector, out });
    }
}

struct Solve<'a> {
    precisions: &'a Precisions,
    vector: &'a [f64],
    out: &'a mut [f64],
}

impl WithSimd for Solve<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self { precisions, mut vector, mut out } = self;
        let mut entries = &precisions.entries[..];
        for Shape { by_rows, n_rows, n_columns } in &precisions.shapes {
            let n_rows = *n_rows as usize;
            let own = vector.split_off(..n_rows).unwrap_or_default();
            let result = out.split_off_mut(..n_rows).unwrap_or_default();
            let columns = entries.split_off(..n_rows * *n_columns as usize).unwrap_or_default();
            let kept = Precisions::SLACK + f64::from(!by_rows);
            for (result, own) in result.iter_mut().zip(own) {
                *result = kept * own;
            }
            for (j, column) in columns.chunks_exact(n_rows).enumerate() {
                let factor = if *by_rows { own[j] } else { -overlap(column, own) };
                for (result, u) in result.iter_mut().zip(column) {
                    *result += factor * u;
                }
            }
        }
    }
}

/// The inner product, in separate sums that can be added at once.
#[inline(always)]
fn overlap(column: &[f64], vector: &[f64]) -> f64 {
    const LANES: usize = 8;
    let ((columns, column), (vectors, vector)) =
        (column.as_chunks::<LANES>(), vector.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (column, vector) in columns.iter().zip(vectors) {
        for k in 0..LANES {
            sums[k] += column[k] * vector[k];
        }
    }
    let rest: f64 = column.iter().zip(vector).map(|(u, x)| u * x).sum();
    sums.iter().sum::<f64>() + rest
}

#[cfg(test)]
mod tests {
    use crate::Random;

    use super::*;

    #[test]
    fn column_dots_are_the_diagonal_of_the_product() {
        let (random, mut dots) = (&mut Random::new(0, &[]), Vec::new());
        for width in (1..12).rev() {
            let [a, b] = [(); 2].map(|()| Matrix::from_fn(5, width, |_, _| random.normal()));
            column_dots(a.values(), b.values(), width, &mut dots);
            let product = a.t().times(b.view());
            assert_eq!(dots.len(), width);
            assert!((0..width).all(|j| (dots[j] - product[(j, j)]).abs() < 1e-12), "{width}");
        }
    }

    #[test]
    fn features_that_are_left_out_still_get_their_solution() {
        let random = &mut Random::new(0, &[]);
        // With four features that count, these are by rows and by features.
        for n_rows in [3, 6, 20] {
            let size = |j| if (2..7).contains(&j) { 1e-6 } else { 1.0 };
            let z = Matrix::from_fn(n_rows, 9, |_, j| size(j) * random.normal());
            let mut precision = Precision { negligible: 2..7, ..Precision::default() };
            let mut solved = Matrix::default();
            precision.factorise(z.values(), n_rows, 9).unwrap();
            precision.solve_features(z.values(), &mut solved);

            let mut covariance = z.times(z.t());
            covariance.add_diagonal(1.0);
            let back = covariance.times(solved.view());
            for (at, (back, z)) in back.values().iter().zip(z.values()).enumerate() {
                assert!((back - z).abs() < 1e-9 * size(at % 9), "{n_rows} rows, entry {at}");
            }
        }
    }
}
