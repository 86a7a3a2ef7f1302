//! What stands in for a blank number that differs between tasks: the task's own mean of it.
//!
//! The column's overall mean may lie far from all of a task's rows, as a country's population does.
//! The task's slope, which was learned over a narrow range, would then carry a blank row anywhere.

use mtrl_linalg::{Matrix, Rows};

use crate::cell::BLANK;

/// One column whose blanks are filled.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Fill {
    /// The column.
    pub input: usize,
    /// The column's mean.
    pub centre: f64,
    /// How many of a task's own cells that counts as: the variance within tasks over that between them.
    pub cells: f64,
}

/// Adds `rows` to one task's `sums`. For each of `fills`, those are the sum of its cells'
/// distances from the centre and then their number.
pub fn add_rows(fills: &[Fill], rows: Rows<'_>, sums: &mut Vec<f64>) {
    sums.resize(2 * fills.len(), 0.0);
    for (fill, own) in fills.iter().zip(sums.chunks_exact_mut(2)) {
        for cell in rows.iter().map(|row| row[fill.input]).filter(|cell| *cell != BLANK) {
            own[0] += cell - fill.centre;
            own[1] += 1.0;
        }
    }
}

/// Fills the blanks in some `rows` of `inputs`, given their task's `sums`.
pub(crate) fn apply(
    fills: &[Fill],
    sums: &[f64],
    inputs: &mut Matrix,
    rows: std::ops::Range<usize>,
) {
    for (fill, own) in fills.iter().zip(sums.chunks_exact(2)).filter(|(_, own)| own[1] > 0.0) {
        let value = fill.centre + own[0] / (own[1] + fill.cells);
        for i in rows.clone() {
            let cell = &mut inputs[(i, fill.input)];
            *cell = if *cell == BLANK { value } else { *cell };
        }
    }
}
