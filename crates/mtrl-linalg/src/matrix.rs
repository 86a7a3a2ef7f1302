//! A row-major matrix, and borrowed views of one for products.

use std::ops::{Index, IndexMut, Range};

use faer::MatRef;
use serde::{Deserialize, Serialize};

use crate::product::multiply;
use crate::{Error, Rows, scale};

/// A dense matrix stored row by row.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Matrix {
    rows: usize,
    columns: usize,
    values: Vec<f64>,
}

impl Clone for Matrix {
    fn clone(&self) -> Self {
        Self { values: self.values.clone(), ..*self }
    }

    fn clone_from(&mut self, source: &Self) {
        (self.rows, self.columns) = (source.rows, source.columns);
        self.values.clone_from(&source.values);
    }
}

#[derive(Deserialize)]
struct Unchecked {
    rows: usize,
    columns: usize,
    values: Vec<f64>,
}

impl TryFrom<Unchecked> for Matrix {
    type Error = Error;
    fn try_from(parts: Unchecked) -> Result<Self, Error> {
        Self::new(parts.rows, parts.columns, parts.values)
    }
}

impl Matrix {
    /// Wraps `values`, given row by row.
    pub fn new(rows: usize, columns: usize, values: Vec<f64>) -> Result<Self, Error> {
        if rows.checked_mul(columns) != Some(values.len()) {
            let count = values.len();
            return Err(Error::Shape(format!(
                "{count} values do not fill a {rows} × {columns} matrix"
            )));
        }
        Ok(Self { rows, columns, values })
    }

    /// A matrix of zeros.
    pub fn zeros(rows: usize, columns: usize) -> Self {
        Self { rows, columns, values: vec![0.0; rows * columns] }
    }

    /// The matrix whose entry (i, j) is `entry(i, j)`, filled row by row.
    pub fn from_fn(
        rows: usize,
        columns: usize,
        mut entry: impl FnMut(usize, usize) -> f64,
    ) -> Self {
        let mut values = Vec::with_capacity(rows * columns);
        for i in 0..rows {
            values.extend((0..columns).map(|j| entry(i, j)));
        }
        Self { rows, columns, values }
    }

    /// A matrix of one column.
    pub fn of_column(values: Vec<f64>) -> Self {
        Self { rows: values.len(), columns: 1, values }
    }

    /// The identity matrix.
    pub fn identity(size: usize) -> Self {
        Self::from_fn(size, size, |i, j| f64::from(i == j))
    }

    /// Turns this into a matrix of zeros of another shape, keeping its allocation.
    pub fn reset(&mut self, rows: usize, columns: usize) {
        self.values.clear();
        self.resize(rows, columns);
    }

    /// Changes the shape, keeping the allocation, for a caller who will overwrite every entry.
    pub fn resize(&mut self, rows: usize, columns: usize) {
        (self.rows, self.columns) = (rows, columns);
        self.values.resize(rows * columns, 0.0);
    }

    /// The number of rows.
    #[inline]
    pub fn n_rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    #[inline]
    pub fn n_columns(&self) -> usize {
        self.columns
    }

    /// Row `i`.
    #[inline]
    pub fn row(&self, i: usize) -> &[f64] {
        &self.values[i * self.columns..][..self.columns]
    }

    /// Row `i`, to change.
    #[inline]
    pub fn row_mut(&mut self, i: usize) -> &mut [f64] {
        &mut self.values[i * self.columns..][..self.columns]
    }

    /// All rows, for a pass over them.
    #[inline]
    pub fn rows(&self) -> Rows<'_> {
        Rows::range(self, 0..self.rows)
    }

    /// Every entry, row by row.
    #[inline]
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// Every entry, row by row, to change.
    #[inline]
    pub fn values_mut(&mut self) -> &mut [f64] {
        &mut self.values
    }

    /// Gives up the entries, row by row.
    pub fn into_values(self) -> Vec<f64> {
        self.values
    }

    /// The entries of some `rows`, end to end.
    #[inline]
    pub fn band(&self, rows: Range<usize>) -> &[f64] {
        &self.values[rows.start * self.columns..rows.end * self.columns]
    }

    /// As [`Matrix::band`], to change.
    #[inline]
    pub fn band_mut(&mut self, rows: Range<usize>) -> &mut [f64] {
        &mut self.values[rows.start * self.columns..rows.end * self.columns]
    }

    /// Multiplies each row by its entry of `factors`. It is quickest if neighbours share theirs.
    pub fn scale_rows(&mut self, factors: &[f64]) {
        let mut first = 0;
        for run in factors.chunk_by(|a, b| a == b) {
            scale(run[0], self.band_mut(first..first + run.len()));
            first += run.len();
        }
    }

    /// Whether no entry is NaN or infinite.
    pub fn is_finite(&self) -> bool {
        self.values.iter().all(|value| value.is_finite())
    }

    /// A copy of the first `count` rows, or of all if there are fewer.
    pub fn top(&self, count: usize) -> Self {
        let rows = count.min(self.rows);
        Self { rows, columns: self.columns, values: self.values[..rows * self.columns].to_vec() }
    }

    /// Adds `factor` times a matrix of the same shape.
    pub fn add(&mut self, factor: f64, other: &Self) {
        crate::axpy(factor, &other.values, &mut self.values);
    }

    /// This matrix times `factor`.
    pub fn scaled(mut self, factor: f64) -> Self {
        scale(factor, &mut self.values);
        self
    }

    /// A copy of the entries in some `rows` and `columns`.
    pub fn block(&self, rows: Range<usize>, columns: Range<usize>) -> Self {
        Self::from_fn(rows.len(), columns.len(), |i, j| self[(rows.start + i, columns.start + j)])
    }

    /// Overwrites the entries from `row` and `column` on with those of `block`.
    pub fn set_block(&mut self, row: usize, column: usize, block: &Self) {
        for (i, own) in block.rows().iter().enumerate() {
            self.row_mut(row + i)[column..][..own.len()].copy_from_slice(own);
        }
    }

    /// A copy of column `j`.
    pub fn column(&self, j: usize) -> Vec<f64> {
        self.rows().iter().map(|row| row[j]).collect()
    }

    /// The product with the column `vector`.
    pub fn apply(&self, vector: &[f64]) -> Vec<f64> {
        self.rows().iter().map(|row| crate::dot(row, vector)).collect()
    }

    /// Adds `value` to each diagonal entry.
    pub fn add_diagonal(&mut self, value: f64) {
        (0..self.rows.min(self.columns)).for_each(|i| self[(i, i)] += value);
    }

    /// A view for products.
    #[inline]
    pub fn view(&self) -> View<'_> {
        View::new(&self.values, self.rows, self.columns)
    }

    /// A view of the transpose.
    #[inline]
    pub fn t(&self) -> View<'_> {
        self.view().t()
    }

    /// The product with `right`.
    pub fn times(&self, right: View<'_>) -> Matrix {
        self.view().times(right)
    }

    /// Overwrites this matrix with `left · right`, keeping its allocation.
    pub fn set_product(&mut self, left: View<'_>, right: View<'_>) {
        self.resize(left.rows, right.columns);
        left.write_product(right, &mut self.values);
    }
}

impl Index<(usize, usize)> for Matrix {
    type Output = f64;
    #[inline]
    fn index(&self, (i, j): (usize, usize)) -> &f64 {
        &self.values[i * self.columns + j]
    }
}

impl IndexMut<(usize, usize)> for Matrix {
    #[inline]
    fn index_mut(&mut self, (i, j): (usize, usize)) -> &mut f64 {
        &mut self.values[i * self.columns + j]
    }
}

/// A borrowed matrix, perhaps transposed.
#[derive(Debug, Clone, Copy)]
pub struct View<'a> {
    pub(crate) values: &'a [f64],
    pub(crate) rows: usize,
    pub(crate) columns: usize,
    /// Whether `values` holds it column by column.
    pub(crate) transposed: bool,
}

impl<'a> View<'a> {
    /// Reads the first `rows · columns` of `values` as a matrix, row by row.
    #[inline]
    pub fn new(values: &'a [f64], rows: usize, columns: usize) -> Self {
        Self { values: &values[..rows * columns], rows, columns, transposed: false }
    }

    /// The transpose.
    #[inline]
    pub fn t(self) -> Self {
        Self { rows: self.columns, columns: self.rows, transposed: !self.transposed, ..self }
    }

    /// The same entries as a faer view. This and the re-exported [`faer`] tie a caller to the version of
    /// faer that this crate uses, so they are the two items that an upgrade of faer can break.
    pub fn as_faer(self) -> MatRef<'a, f64> {
        if self.transposed {
            MatRef::from_column_major_slice(self.values, self.rows, self.columns)
        } else {
            MatRef::from_row_major_slice(self.values, self.rows, self.columns)
        }
    }

    /// A copy.
    pub fn to_matrix(self) -> Matrix {
        Matrix::from_fn(self.rows, self.columns, |i, j| self.as_faer()[(i, j)])
    }

    /// The product with `right`.
    pub fn times(self, right: View<'_>) -> Matrix {
        let mut product = Matrix::default();
        product.set_product(self, right);
        product
    }

    /// Writes the product with `right` to the start of `out`, row by row.
    pub fn write_product(self, right: View<'_>, out: &mut [f64]) {
        multiply(self, right, None, out);
    }

    /// Adds `factor` times the product with `right` to the start of `out`, row by row.
    pub fn add_product(self, factor: f64, right: View<'_>, out: &mut [f64]) {
        multiply(self, right, Some(factor), out);
    }
}
