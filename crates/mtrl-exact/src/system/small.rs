//! Matrices of the size of one level's effects, as slices row by row. They are too small for a library call.

use mtrl_linalg::{axpy, dot};

/// Adds `factor` times the product of the square `left` of this `size` and `right` to `out`.
#[inline(always)]
pub(crate) fn add_product(factor: f64, left: &[f64], right: &[f64], size: usize, out: &mut [f64]) {
    match size {
        1 => axpy(factor * left[0], right, out),
        2 => add_product_of::<2>(factor, left, right, out),
        3 => add_product_of::<3>(factor, left, right, out),
        _ => {
            let width = right.len() / size.max(1);
            for (i, j) in (0..size).flat_map(|i| (0..size).map(move |j| (i, j))) {
                axpy(
                    factor * left[i * size + j],
                    &right[j * width..][..width],
                    &mut out[i * width..][..width],
                );
            }
        }
    }
}

/// With the size known, the compiler unrolls all but the loop over columns.
#[inline(always)]
fn add_product_of<const SIZE: usize>(factor: f64, left: &[f64], right: &[f64], out: &mut [f64]) {
    let (left, width) = (&left[..SIZE * SIZE], right.len() / SIZE);
    for k in 0..width {
        let column: [f64; SIZE] = std::array::from_fn(|j| factor * right[j * width + k]);
        for i in 0..SIZE {
            out[i * width + k] += (0..SIZE).map(|j| left[i * SIZE + j] * column[j]).sum::<f64>();
        }
    }
}

/// Sets `out` to that product.
#[inline(always)]
pub(crate) fn set_product(left: &[f64], right: &[f64], size: usize, out: &mut [f64]) {
    out.fill(0.0);
    add_product(1.0, left, right, size, out);
}

/// Adds `factor` times `left` times the transpose of `right` to the square `out`. All have `size` rows.
#[inline(always)]
pub(crate) fn add_outer(factor: f64, left: &[f64], right: &[f64], size: usize, out: &mut [f64]) {
    match size {
        1 => out[0] += factor * dot(left, right),
        2 => add_outer_of::<2>(factor, left, right, out),
        3 => add_outer_of::<3>(factor, left, right, out),
        _ => {
            let width = right.len() / size.max(1);
            for (i, j) in (0..size).flat_map(|i| (0..size).map(move |j| (i, j))) {
                out[i * size + j] +=
                    factor * dot(&left[i * width..][..width], &right[j * width..][..width]);
            }
        }
    }
}

#[inline(always)]
fn add_outer_of<const SIZE: usize>(factor: f64, left: &[f64], right: &[f64], out: &mut [f64]) {
    let (width, mut sums) = (right.len() / SIZE, [[0.0; SIZE]; SIZE]);
    for k in 0..width {
        let column: [f64; SIZE] = std::array::from_fn(|j| right[j * width + k]);
        for (i, sums) in sums.iter_mut().enumerate() {
            axpy(left[i * width + k], &column, sums);
        }
    }
    axpy(factor, sums.as_flattened(), &mut out[..SIZE * SIZE]);
}

/// Adds `factor` times `outer` · `inner` · `outer`ᵀ to `out`. All are square.
#[inline(always)]
pub(crate) fn add_sandwich(
    factor: f64,
    outer: &[f64],
    inner: &[f64],
    size: usize,
    scratch: &mut [f64],
    out: &mut [f64],
) {
    if size == 1 {
        return out[0] += factor * outer[0] * inner[0] * outer[0];
    }
    set_product(outer, inner, size, scratch);
    add_outer(factor, scratch, outer, size, out);
}

#[inline(always)]
pub(crate) fn set_identity(matrix: &mut [f64], size: usize) {
    matrix.fill(0.0);
    (0..size).for_each(|j| matrix[j * size + j] = 1.0);
}

/// Inverts a positive definite `matrix` by Gauss and Jordan's method, and returns its determinant's
/// logarithm. That is not finite if the matrix is not positive definite.
#[inline(always)]
pub(crate) fn invert(matrix: &mut [f64], size: usize) -> f64 {
    let mut log_determinant = 0.0;
    for k in 0..size {
        let pivot = std::mem::replace(&mut matrix[k * size + k], 1.0);
        log_determinant += pivot.ln();
        matrix[k * size..][..size].iter_mut().for_each(|entry| *entry /= pivot);
        for i in (0..size).filter(|i| *i != k) {
            let factor = std::mem::take(&mut matrix[i * size + k]);
            (0..size).for_each(|j| matrix[i * size + j] -= factor * matrix[k * size + j]);
        }
    }
    log_determinant
}
