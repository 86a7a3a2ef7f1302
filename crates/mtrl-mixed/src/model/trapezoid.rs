//! Upper trapezoidal matrices, packed row by row.

use mtrl_linalg::{Matrix, triangulate};

/// The number of entries of a trapezoid with no more rows than columns.
pub fn size(rows: usize, columns: usize) -> usize {
    rows * columns - rows * rows.saturating_sub(1) / 2
}

/// The entries of `matrix` on and above its diagonal.
pub fn entries(matrix: &Matrix) -> impl Iterator<Item = f64> {
    matrix.rows().iter().enumerate().flat_map(|(i, row)| &row[i..]).copied()
}

/// The same in single precision, which is ample for the width of a task's interval.
pub fn pack(matrix: &Matrix) -> impl Iterator<Item = f32> {
    entries(matrix).map(|entry| entry.clamp(-1e38, 1e38) as f32)
}

/// The packed upper triangular R for which RRᵀ = FᵀF, where `factor` is F.
pub fn pack_root(factor: &Matrix) -> Vec<f64> {
    // With the columns reversed, QR gives the lower triangular factor of the reversed product.
    let size = factor.n_columns();
    let entry =
        |i: usize, j: usize| if i < factor.n_rows() { factor[(i, size - 1 - j)] } else { 0.0 };
    let mut reversed = Matrix::from_fn(factor.n_rows().max(size), size, entry);
    triangulate(&mut reversed);
    entries(&Matrix::from_fn(size, size, |i, j| reversed[(size - 1 - j, size - 1 - i)])).collect()
}

/// Each row, from its diagonal entry on.
pub(crate) fn rows<T>(mut packed: &[T], columns: usize) -> impl Iterator<Item = &[T]> {
    (1..=columns).rev().map_while(move |length| packed.split_off(..length))
}

/// The reverse of [`pack`].
pub fn unpack<T: Copy + Into<f64>>(packed: &[T], columns: usize, matrix: &mut Matrix) {
    matrix.reset(rows(packed, columns).count(), columns);
    for (i, row) in rows(packed, columns).enumerate() {
        matrix.row_mut(i)[i..].iter_mut().zip(row).for_each(|(out, entry)| *out = (*entry).into());
    }
}
