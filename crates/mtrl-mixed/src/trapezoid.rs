//! Upper trapezoidal matrices, packed row by row in single precision, which is ample for the width
//! of an interval.

use mtrl_linalg::Matrix;

/// The number of entries of a trapezoid with no more rows than columns.
pub(crate) fn size(rows: usize, columns: usize) -> usize {
    rows * columns - rows * rows.saturating_sub(1) / 2
}

/// The entries of `matrix` on and above its diagonal.
pub(crate) fn pack(matrix: &Matrix) -> impl Iterator<Item = f32> {
    let rows = matrix.rows().iter().enumerate().flat_map(|(i, row)| &row[i..]);
    rows.map(|entry| entry.clamp(-1e38, 1e38) as f32)
}

/// Each row, from its diagonal entry on.
pub(crate) fn rows(mut packed: &[f32], columns: usize) -> impl Iterator<Item = &[f32]> {
    (1..=columns).rev().map_while(move |length| packed.split_off(..length))
}

/// The reverse of [`pack`].
pub(crate) fn unpack(packed: &[f32], columns: usize, matrix: &mut Matrix) {
    matrix.reset(rows(packed, columns).count(), columns);
    for (i, row) in rows(packed, columns).enumerate() {
        matrix.row_mut(i)[i..]
            .iter_mut()
            .zip(row)
            .for_each(|(out, entry)| *out = f64::from(*entry));
    }
}
