//! Inverses and low-rank factors of positive definite matrices.

use std::cell::RefCell;

use faer::Side;
use faer::linalg::solvers::DenseSolveCore;
use pulp::{Arch, Simd, WithSimd};

use crate::lanes::WIDEST;
use crate::{Error, Matrix, axpy};

/// The largest size at which sweeping beats faer's blocked Cholesky.
const SMALL: usize = 96;

thread_local! {
    static PADDED: RefCell<Vec<f64>> = const { RefCell::new(Vec::new()) };
}

/// Replaces a symmetric positive definite matrix by its inverse, and returns the logarithm of
/// the original's determinant. On an error the matrix is unchanged.
pub fn invert_positive(matrix: &mut Matrix) -> Result<f64, Error> {
    let size = matrix.n_rows();
    if size != matrix.n_columns() {
        return Err(Error::Shape("only a square matrix has an inverse".into()));
    }
    if size <= SMALL {
        return PADDED.with_borrow_mut(|padded| Arch::new().dispatch(Sweep { matrix, padded }));
    }
    if !matrix.is_finite() {
        return Err(Error::NotPositive);
    }
    let factor = matrix.t().as_faer().llt(Side::Lower).map_err(|_| Error::NotPositive)?;
    let log_determinant = (0..size).map(|i| 2.0 * factor.L()[(i, i)].ln()).sum();
    let inverse = factor.inverse();
    *matrix = Matrix::from_fn(size, size, |i, j| inverse[(j, i)]);
    Ok(log_determinant)
}

/// Goodnight's sweep operator on every pivot in turn, which leaves minus the inverse. Each step
/// is a rank-one update of whole rows, so it vectorises at sizes where a Cholesky does not.
struct Sweep<'a> {
    matrix: &'a mut Matrix,
    padded: &'a mut Vec<f64>,
}

impl WithSimd for Sweep<'_> {
    type Output = Result<f64, Error>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let size = self.matrix.n_rows();
        let stride = size.next_multiple_of(WIDEST).max(WIDEST);
        self.padded.clear();
        self.padded.resize((size + 3) * stride + WIDEST, 0.0);
        let aligned = self.padded.as_ptr().align_offset(WIDEST * 8).min(WIDEST);
        let (units, rest) = self.padded[aligned..].split_at_mut(2 * stride);
        let (column, rows) = rest.split_at_mut(stride);
        let rows = &mut rows[..size * stride];
        // A window on `units` is any unit vector.
        units[stride] = 1.0;
        for (i, row) in rows.chunks_exact_mut(stride).enumerate() {
            row[..size].copy_from_slice(self.matrix.row(i));
        }
        let (mut log_determinant, mut product) = (0.0, 1.0);
        for k in 0..size {
            let pivot = rows[k * stride + k];
            if !(pivot > 0.0 && pivot.is_finite()) {
                return Err(Error::NotPositive);
            }
            product *= pivot;
            if !(1e-100..1e100).contains(&product) {
                log_determinant += f64::ln(product);
                product = 1.0;
            }
            let (one, reciprocal) = (simd.splat_f64s(1.0), simd.splat_f64s(1.0 / pivot));
            let unit = S::as_simd_f64s(&units[stride - k..][..stride]).0;
            let swept = S::as_mut_simd_f64s(column).0;
            let pivot_row = S::as_simd_f64s(&rows[k * stride..][..stride]).0;
            for ((swept, entry), unit) in swept.iter_mut().zip(pivot_row).zip(unit) {
                let others = simd.mul_f64s(*entry, simd.sub_f64s(one, *unit));
                *swept = simd.mul_f64s(simd.sub_f64s(others, *unit), reciprocal);
            }
            for row in rows.chunks_exact_mut(stride) {
                let factor = simd.splat_f64s(-row[k]);
                for ((entry, swept), unit) in
                    S::as_mut_simd_f64s(row).0.iter_mut().zip(&*swept).zip(unit)
                {
                    let others = simd.mul_add_e_f64s(factor, *unit, *entry);
                    *entry = simd.mul_add_e_f64s(factor, *swept, others);
                }
            }
            S::as_mut_simd_f64s(&mut rows[k * stride..][..stride]).0.copy_from_slice(swept);
        }
        for (i, row) in rows.chunks_exact(stride).enumerate() {
            self.matrix.row_mut(i).iter_mut().zip(row).for_each(|(out, entry)| *out = -entry);
        }
        Ok(log_determinant + product.ln())
    }
}

/// A greedy low-rank factor F of a positive semidefinite matrix A, with FᵀF ≈ A.
///
/// A is given by its `diagonal` and by `column(j, out)`, which writes column j. Each step takes
/// the largest remaining diagonal entry, until F has `max_rank` rows or that entry is at most
/// `cutoff`. `diagonal` is left holding the diagonal of A − FᵀF.
pub fn pivoted_cholesky(
    diagonal: &mut [f64],
    max_rank: usize,
    cutoff: f64,
    mut column: impl FnMut(usize, &mut [f64]),
) -> Matrix {
    let size = diagonal.len();
    let mut factor = Matrix::zeros(max_rank.min(size), size);
    let mut next = vec![0.0; size];
    for rank in 0..factor.n_rows() {
        let pivot =
            (0..size).fold(0, |best, j| if diagonal[j] > diagonal[best] { j } else { best });
        if diagonal[pivot] <= cutoff.max(0.0) || diagonal[pivot].is_nan() {
            return factor.top(rank);
        }
        column(pivot, &mut next);
        (0..rank).for_each(|k| axpy(-factor[(k, pivot)], factor.row(k), &mut next));
        let root = diagonal[pivot].sqrt();
        for ((out, entry), left) in
            factor.row_mut(rank).iter_mut().zip(&next).zip(diagonal.iter_mut())
        {
            *out = entry / root;
            *left = (*left - *out * *out).max(0.0);
        }
        diagonal[pivot] = 0.0;
    }
    factor
}
