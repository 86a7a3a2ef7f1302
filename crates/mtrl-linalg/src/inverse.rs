//! Inverses of positive definite matrices.

use std::cell::RefCell;

use faer::linalg::solvers::{DenseSolveCore, Llt};
use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::{MatMut, Par, Side};
use pulp::{Arch, Simd, WithSimd};

use crate::lanes::{WIDEST, lanes};
use crate::{Error, Matrix};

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
        return PADDED
            .with_borrow_mut(|padded| Arch::new().dispatch(Sweep::<true> { matrix, padded }));
    }
    let (factor, log_determinant) = factorise(matrix)?;
    let inverse = factor.inverse();
    *matrix = Matrix::from_fn(size, size, |i, j| inverse[(j, i)]);
    Ok(log_determinant)
}

/// Replaces a symmetric positive definite matrix by the upper triangular W for which WWᵀ is its
/// inverse, and returns the logarithm of the original's determinant. On an error the matrix is
/// unchanged.
pub fn inverse_root(matrix: &mut Matrix) -> Result<f64, Error> {
    let size = matrix.n_rows();
    if size != matrix.n_columns() {
        return Err(Error::Shape("only a square matrix has an inverse".into()));
    }
    if size <= SMALL {
        return PADDED
            .with_borrow_mut(|padded| Arch::new().dispatch(Sweep::<false> { matrix, padded }));
    }
    let (factor, log_determinant) = factorise(matrix)?;
    matrix.reset(size, size);
    // L⁻¹ column by column is its transpose row by row.
    let inverse = MatMut::from_column_major_slice_mut(matrix.values_mut(), size, size);
    invert_lower_triangular(inverse, factor.L(), Par::Seq);
    Ok(log_determinant)
}

/// The Cholesky factor, and the logarithm of the determinant.
fn factorise(matrix: &Matrix) -> Result<(Llt<f64>, f64), Error> {
    if !matrix.is_finite() {
        return Err(Error::NotPositive);
    }
    let factor = matrix.t().as_faer().llt(Side::Lower).map_err(|_| Error::NotPositive)?;
    let log_determinant = (0..matrix.n_rows()).map(|i| 2.0 * factor.L()[(i, i)].ln()).sum();
    Ok((factor, log_determinant))
}

/// Goodnight's sweep operator on every pivot in turn, which leaves minus the inverse. Each step
/// is a rank-one update of whole rows, so it vectorises at sizes where a Cholesky does not.
///
/// Unless `WHOLE`, a step updates only the rows below its pivot. That is Gaussian elimination, and
/// leaves the inverse of the unit triangular factor below the diagonal and the pivots on it.
struct Sweep<'a, const WHOLE: bool> {
    matrix: &'a mut Matrix,
    padded: &'a mut Vec<f64>,
}

impl<const WHOLE: bool> WithSimd for Sweep<'_, WHOLE> {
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
                let row =
                    if WHOLE { simd.sub_f64s(others, *unit) } else { simd.add_f64s(others, *unit) };
                *swept = simd.mul_f64s(row, reciprocal);
            }
            let changed = if WHOLE { &mut rows[..] } else { &mut rows[(k + 1) * stride..] };
            match swept.len() {
                1 => eliminate::<S>(simd, changed, k, &held::<_, 1>(swept), &held::<_, 1>(unit)),
                2 => eliminate::<S>(simd, changed, k, &held::<_, 2>(swept), &held::<_, 2>(unit)),
                3 => eliminate::<S>(simd, changed, k, &held::<_, 3>(swept), &held::<_, 3>(unit)),
                4 => eliminate::<S>(simd, changed, k, &held::<_, 4>(swept), &held::<_, 4>(unit)),
                6 => eliminate::<S>(simd, changed, k, &held::<_, 6>(swept), &held::<_, 6>(unit)),
                _ => eliminate::<S>(simd, changed, k, swept, unit),
            }
            if WHOLE {
                S::as_mut_simd_f64s(&mut rows[k * stride..][..stride]).0.copy_from_slice(swept);
            }
        }
        for (i, row) in rows.chunks_exact(stride).enumerate() {
            if WHOLE {
                self.matrix.row_mut(i).iter_mut().zip(row).for_each(|(out, entry)| *out = -entry);
            } else {
                let scale = row[i].sqrt().recip();
                self.matrix.row_mut(i)[..i].fill(0.0);
                (0..i).for_each(|j| self.matrix[(j, i)] = scale * row[j]);
                self.matrix[(i, i)] = scale;
            }
        }
        Ok(log_determinant + product.ln())
    }
}

/// A copy of known length, which the compiler keeps in registers.
#[inline(always)]
fn held<T: Copy, const COUNT: usize>(registers: &[T]) -> [T; COUNT] {
    std::array::from_fn(|j| registers[j])
}

/// Clears each row's entry `k`, and takes away that many times `swept`.
#[inline(always)]
fn eliminate<S: Simd>(simd: S, rows: &mut [f64], k: usize, swept: &[S::f64s], unit: &[S::f64s]) {
    for row in rows.chunks_exact_mut(swept.len() * lanes::<S>()) {
        let factor = simd.splat_f64s(-row[k]);
        for ((entry, swept), unit) in S::as_mut_simd_f64s(row).0.iter_mut().zip(swept).zip(unit) {
            let others = simd.mul_add_e_f64s(factor, *unit, *entry);
            *entry = simd.mul_add_e_f64s(factor, *swept, others);
        }
    }
}
