//! Dictionaries, one atom a row: drawing them and comparing them.

use crate::{Error, Matrix, Random, Rows, norm, project_orthonormal, scale, svd, trace_norm};

/// `count` rows of a Haar-distributed orthogonal matrix of size `dim`.
pub fn haar_atoms(count: usize, dim: usize, random: &mut Random) -> Result<Matrix, Error> {
    // The polar factor of a Gaussian matrix inherits its invariance under rotation.
    project_orthonormal(&Matrix::from_fn(count, dim, |_, _| random.normal()))
}

/// An orthonormal basis of the rows' span, without the directions whose singular value is below
/// 1e-10 of the largest.
pub fn row_basis(atoms: &Matrix) -> Result<Matrix, Error> {
    let parts = svd(atoms)?;
    let cutoff = 1e-10 * parts.values.first().unwrap_or(&0.0);
    Ok(parts.right.top(parts.values.iter().filter(|value| **value > cutoff).count()))
}

/// Equation (12) of Maurer, Pontil and Romera-Paredes on the atoms as they are: the trace norm of
/// the atoms' inner products, divided by the number of true atoms.
pub fn similarity(truth: &Matrix, learned: &Matrix) -> Result<f64, Error> {
    if truth.n_columns() != learned.n_columns() || truth.n_rows() == 0 {
        let (count, dim, other) = (truth.n_rows(), truth.n_columns(), learned.n_columns());
        return Err(Error::Shape(format!(
            "cannot compare {count} true atoms of dimension {dim} with atoms of dimension {other}"
        )));
    }
    Ok(trace_norm(&truth.times(learned.t()))? / truth.n_rows() as f64)
}

/// [`similarity`] to the [`row_basis`] of the learned atoms. For an orthonormal truth it lies in
/// [0, 1]; too few learned atoms cap it, and surplus ones cost nothing.
pub fn span_similarity(truth: &Matrix, learned: &Matrix) -> Result<f64, Error> {
    similarity(truth, &row_basis(learned)?)
}

/// An orthonormal basis of the span of `rows`, by Gram-Schmidt in their order. It is cheaper than
/// [`row_basis`], and skips each row that the earlier ones explain to ten digits.
pub fn gram_schmidt(rows: Rows<'_>) -> Matrix {
    let mut basis = Matrix::zeros(rows.len().min(rows.dim()), rows.dim());
    let (mut rank, mut rest, mut parts) = (0, vec![0.0; rows.dim()], vec![0.0; basis.n_rows()]);
    for row in rows.iter() {
        rest.copy_from_slice(row);
        // A second round removes what rounding left after the first.
        for _ in 0..2 {
            Rows::range(&basis, 0..rank).scores(&rest, &mut parts);
            scale(-1.0, &mut parts);
            Rows::range(&basis, 0..rank).accumulate(&parts, &mut rest);
        }
        let length = norm(&rest);
        if rank < basis.n_rows() && length > 1e-10 * norm(row) {
            scale(1.0 / length, &mut rest);
            basis.row_mut(rank).copy_from_slice(&rest);
            rank += 1;
        }
    }
    basis.top(rank)
}
