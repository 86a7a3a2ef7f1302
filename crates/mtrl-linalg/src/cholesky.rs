//! Factors of positive definite matrices, whole and of low rank.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::{MatMut, Par};

use crate::{Error, Matrix, axpy, dot};

/// A symmetric positive definite matrix as UᵀU, for solving a few systems. Factorising again reuses
/// the memory.
#[derive(Debug, Clone, Default)]
pub struct Cholesky {
    /// U is its upper triangle.
    factor: Matrix,
}

impl Cholesky {
    /// Factorises `matrix` with `shift(j)` added to its j-th diagonal entry.
    pub fn factorise(
        &mut self,
        matrix: &Matrix,
        shift: impl Fn(usize) -> f64,
    ) -> Result<(), Error> {
        let size = matrix.n_rows();
        if size != matrix.n_columns() {
            return Err(Error::Shape("only a square matrix has a Cholesky factor".into()));
        }
        self.factor.resize(size, size);
        self.factor.values_mut().copy_from_slice(matrix.values());
        (0..size).for_each(|j| self.factor[(j, j)] += shift(j));
        let scratch = cholesky_in_place_scratch::<f64>(size, Par::Seq, Default::default());
        let outcome = cholesky_in_place(
            MatMut::from_column_major_slice_mut(self.factor.values_mut(), size, size),
            Default::default(),
            Par::Seq,
            MemStack::new(&mut MemBuffer::new(scratch)),
            Default::default(),
        );
        let is_finite = (0..size).all(|j| self.factor[(j, j)].is_finite());
        if outcome.is_ok() && is_finite { Ok(()) } else { Err(Error::NotPositive) }
    }

    /// Replaces `vector` by the matrix's inverse times it.
    pub fn solve(&self, vector: &mut [f64]) {
        let size = self.factor.n_rows();
        for (j, row) in self.factor.rows().iter().enumerate() {
            vector[j] /= row[j];
            axpy(-vector[j], &row[j + 1..], &mut vector[j + 1..size]);
        }
        for j in (0..size).rev() {
            let row = self.factor.row(j);
            vector[j] = (vector[j] - dot(&row[j + 1..], &vector[j + 1..size])) / row[j];
        }
    }
}

/// Replaces X by the upper trapezoidal R of its QR decomposition, so that RᵀR = XᵀX and R has no
/// more rows than columns. The diagonal of R is not negative.
pub fn triangulate(matrix: &mut Matrix) {
    let (rows, columns) = (matrix.n_rows(), matrix.n_columns());
    let mut overlaps = vec![0.0; columns];
    for k in 0..rows.min(columns) {
        // Householder's reflection in v = x − pivot · e, where x is column k from the diagonal down.
        overlaps.fill(0.0);
        (k..rows).for_each(|i| axpy(matrix[(i, k)], &matrix.row(i)[k..], &mut overlaps[k..]));
        let pivot = -overlaps[k].sqrt().copysign(matrix[(k, k)]);
        if pivot == 0.0 {
            continue;
        }
        axpy(-pivot, &matrix.row(k)[k..], &mut overlaps[k..]);
        let half_square = overlaps[k];
        for i in k..rows {
            let entry = matrix[(i, k)] - if i == k { pivot } else { 0.0 };
            axpy(-entry / half_square, &overlaps[k..], &mut matrix.row_mut(i)[k..]);
        }
        (k + 1..rows).for_each(|i| matrix[(i, k)] = 0.0);
        crate::scale(pivot.signum(), &mut matrix.row_mut(k)[k..]);
    }
    matrix.resize(rows.min(columns), columns);
}
