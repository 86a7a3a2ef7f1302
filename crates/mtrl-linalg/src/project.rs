//! Euclidean projections onto the constraint sets of the models.

use crate::{Error, Matrix, norm, scale, svd};

/// Moves `x` to the nearest point with ‖x‖₂ ≤ `radius`.
#[inline]
pub fn project_ball(x: &mut [f64], radius: f64) {
    let length = norm(x);
    if length > radius {
        scale(radius.max(0.0) / length, x);
    }
}

/// Moves `x` to the nearest point with ‖x‖₁ ≤ `radius`, by Michelot's (1986) algorithm.
pub fn project_l1_ball(x: &mut [f64], radius: f64) {
    let (mut threshold, mut kept) = (0.0, usize::MAX);
    loop {
        let above = x.iter().map(|x| x.abs()).filter(|size| *size > threshold);
        let (count, sum) = above.fold((0, 0.0), |(count, sum), size| (count + 1, sum + size));
        if count >= kept || count == 0 || sum <= radius {
            break;
        }
        (threshold, kept) = ((sum - radius.max(0.0)) / count as f64, count);
    }
    x.iter_mut().for_each(|x| *x = (x.abs() - threshold).max(0.0).copysign(*x));
}

/// The nearest matrix with orthonormal rows: the polar factor.
pub fn project_orthonormal(atoms: &Matrix) -> Result<Matrix, Error> {
    let (count, dim) = (atoms.n_rows(), atoms.n_columns());
    if count > dim {
        return Err(Error::Shape(format!(
            "{count} atoms cannot be orthonormal in {dim} dimensions"
        )));
    }
    let parts = svd(atoms)?;
    Ok(parts.left.t().times(parts.right.view()))
}
