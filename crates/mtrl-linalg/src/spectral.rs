//! Singular value and symmetric eigenvalue decompositions.
//!
//! Above dimension 128 faer switches to divide and conquer, which loses up to ten digits on
//! repeated or badly scaled values. These wrappers keep it on the QR algorithm at every size.

use faer::diag::Diag;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd::{self, ComputeEigenvectors, SelfAdjointEvdParams};
use faer::linalg::svd::{self as faer_svd, ComputeSvdVectors, SvdParams};
use faer::{Auto, Mat, Par};

use crate::{Error, Matrix};

const NEVER_RECURSE: usize = 1 << 20;

/// A thin singular value decomposition: the matrix is Σₖ `values[k]` · `left.row(k)`ᵀ · `right.row(k)`.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Svd {
    /// The singular values, descending.
    pub values: Vec<f64>,
    /// The left singular vectors, one a row.
    pub left: Matrix,
    /// The right singular vectors, one a row.
    pub right: Matrix,
}

/// The eigendecomposition of a symmetric matrix.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Eigen {
    /// The eigenvalues, descending.
    pub values: Vec<f64>,
    /// The eigenvectors, one a row.
    pub vectors: Matrix,
}

impl Eigen {
    /// The matrix with the same eigenvectors and each eigenvalue passed through `f`.
    pub fn map(&self, f: impl Fn(f64) -> f64) -> Matrix {
        let mut scaled = self.vectors.clone();
        self.values
            .iter()
            .enumerate()
            .for_each(|(k, value)| crate::scale(f(*value), scaled.row_mut(k)));
        self.vectors.t().times(scaled.view())
    }
}

/// The matrix divided by its largest entry, which keeps squares from overflowing, and that entry.
fn normalised(matrix: &Matrix) -> Result<(Mat<f64>, f64), Error> {
    if !matrix.is_finite() {
        return Err(Error::NotFinite);
    }
    let largest =
        matrix.values().iter().fold(f64::MIN_POSITIVE, |most, value| most.max(value.abs()));
    Ok((
        Mat::from_fn(matrix.n_rows(), matrix.n_columns(), |i, j| matrix[(i, j)] / largest),
        largest,
    ))
}

fn decompose(matrix: &Matrix, vectors: bool) -> Result<Svd, Error> {
    let (a, largest) = normalised(matrix)?;
    let (rows, columns) = a.shape();
    let size = rows.min(columns);
    let kept = if vectors { size } else { 0 };
    let (mut s, mut u, mut v) =
        (Diag::zeros(size), Mat::zeros(rows, kept), Mat::zeros(columns, kept));
    if size > 0 {
        let params = SvdParams { recursion_threshold: NEVER_RECURSE, ..Auto::<f64>::auto() };
        let wanted = if vectors { ComputeSvdVectors::Thin } else { ComputeSvdVectors::No };
        let scratch =
            faer_svd::svd_scratch::<f64>(rows, columns, wanted, wanted, Par::Seq, params.into());
        let (u, v) = (vectors.then(|| u.as_mut()), vectors.then(|| v.as_mut()));
        let mut buffer = MemBuffer::new(scratch);
        faer_svd::svd(
            a.as_ref(),
            s.as_mut(),
            u,
            v,
            Par::Seq,
            MemStack::new(&mut buffer),
            params.into(),
        )
        .map_err(|_| Error::NoConvergence)?;
    }
    Ok(Svd {
        values: (0..size).map(|k| s[k] * largest).collect(),
        left: Matrix::from_fn(kept, rows, |k, i| u[(i, k)]),
        right: Matrix::from_fn(kept, columns, |k, j| v[(j, k)]),
    })
}

fn diagonalise(matrix: &Matrix, vectors: bool) -> Result<Eigen, Error> {
    let size = matrix.n_rows();
    if size != matrix.n_columns() {
        return Err(Error::Shape("only a square matrix has eigenvalues".into()));
    }
    let (a, largest) = normalised(matrix)?;
    let kept = if vectors { size } else { 0 };
    let (mut s, mut u) = (Diag::zeros(size), Mat::zeros(size, kept));
    if size > 0 {
        let params =
            SelfAdjointEvdParams { recursion_threshold: NEVER_RECURSE, ..Auto::<f64>::auto() };
        let wanted = if vectors { ComputeEigenvectors::Yes } else { ComputeEigenvectors::No };
        let mut buffer = MemBuffer::new(evd::self_adjoint_evd_scratch::<f64>(
            size,
            wanted,
            Par::Seq,
            params.into(),
        ));
        let u = vectors.then(|| u.as_mut());
        evd::self_adjoint_evd(
            a.as_ref(),
            s.as_mut(),
            u,
            Par::Seq,
            MemStack::new(&mut buffer),
            params.into(),
        )
        .map_err(|_| Error::NoConvergence)?;
    }
    Ok(Eigen {
        values: (0..size).rev().map(|k| s[k] * largest).collect(),
        vectors: Matrix::from_fn(kept, size, |k, i| u[(i, size - 1 - k)]),
    })
}

/// The thin singular value decomposition.
pub fn svd(matrix: &Matrix) -> Result<Svd, Error> {
    decompose(matrix, true)
}

/// The singular values, descending.
pub fn singular_values(matrix: &Matrix) -> Result<Vec<f64>, Error> {
    Ok(decompose(matrix, false)?.values)
}

/// The eigendecomposition of a symmetric matrix, of which only the lower triangle is read.
pub fn eigen(matrix: &Matrix) -> Result<Eigen, Error> {
    diagonalise(matrix, true)
}

/// The eigenvalues of a symmetric matrix, descending.
pub fn eigenvalues(matrix: &Matrix) -> Result<Vec<f64>, Error> {
    Ok(diagonalise(matrix, false)?.values)
}

/// The sum of the singular values.
pub fn trace_norm(matrix: &Matrix) -> Result<f64, Error> {
    Ok(singular_values(matrix)?.iter().sum())
}

/// The largest singular value.
pub fn operator_norm(matrix: &Matrix) -> Result<f64, Error> {
    Ok(singular_values(matrix)?.first().copied().unwrap_or(0.0))
}
