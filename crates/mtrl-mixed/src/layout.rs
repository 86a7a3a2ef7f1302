//! Where each block of a design matrix goes, and how it is quickest to write.

use mtrl_linalg::{Matrix, Rows};
use pulp::{Arch, Simd, WithSimd};

use crate::design::Dense;
use crate::prior::{Term, placed};

/// Fewer lines than this are quicker to write a column at a time.
const SHORTEST_RUN: usize = 4;

#[derive(Debug, Default)]
pub(crate) struct Layout {
    runs: Vec<Run>,
    others: Vec<Placed>,
}

/// A block, its first column, and the factor that it is written with.
#[derive(Debug, Clone)]
struct Placed {
    block: Dense,
    column: usize,
    factor: f64,
}

/// Lines of consecutive inputs, in consecutive columns. Most of a wide table is such runs.
#[derive(Debug, Default)]
struct Run {
    first_input: usize,
    first_column: usize,
    centres: Vec<f64>,
    slopes: Vec<f64>,
}

impl Layout {
    /// The blocks of `terms` side by side, each times the `factor` for its variance.
    pub fn new<'a>(
        terms: impl IntoIterator<Item = &'a Term<Dense>>,
        factor: impl Fn(f64) -> f64,
    ) -> Self {
        let blocks: Vec<Placed> = placed(terms)
            .map(|(term, columns)| Placed {
                block: term.block.clone(),
                column: columns.start,
                factor: factor(term.variance),
            })
            .collect();
        let mut layout = Self::default();
        for group in blocks.chunk_by(Placed::runs_into) {
            if group.len() >= SHORTEST_RUN {
                layout.runs.push(Run::new(group));
            } else {
                layout.others.extend_from_slice(group);
            }
        }
        layout
    }

    /// Writes the blocks of some rows, which come as they were `given` and with their blanks `filled`.
    pub fn write(&self, given: Rows<'_>, filled: Rows<'_>, out: &mut Matrix) {
        let stride = out.n_columns();
        for Placed { block, column, factor } in &self.others {
            let rows = if matches!(block, Dense::Blank { .. }) { given } else { filled };
            block.write(rows, *factor, &mut out.values_mut()[*column..], stride);
        }
        for run in &self.runs {
            Arch::new().dispatch(WriteRun { run, rows: filled, out });
        }
    }
}

impl Placed {
    fn runs_into(&self, next: &Self) -> bool {
        match (&self.block, &next.block) {
            (Dense::Line { input, .. }, Dense::Line { input: next, .. }) => input + 1 == *next,
            _ => false,
        }
    }
}

impl Run {
    fn new(lines: &[Placed]) -> Self {
        let first_input = lines[0].block.input().unwrap_or_default();
        let mut run = Self { first_input, first_column: lines[0].column, ..Self::default() };
        for Placed { block, factor, .. } in lines {
            if let Dense::Line { centre, slope, .. } = block {
                run.centres.push(*centre);
                run.slopes.push(slope * factor);
            }
        }
        run
    }
}

struct WriteRun<'a> {
    run: &'a Run,
    rows: Rows<'a>,
    out: &'a mut Matrix,
}

impl WithSimd for WriteRun<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Run { first_input, first_column, centres, slopes } = self.run;
        for i in 0..self.rows.len() {
            let cells = &self.rows.row(i)[*first_input..][..centres.len()];
            let out = &mut self.out.row_mut(i)[*first_column..][..centres.len()];
            write_lines(cells, centres, slopes, out);
        }
    }
}

#[inline(always)]
fn write_lines(cells: &[f64], centres: &[f64], slopes: &[f64], out: &mut [f64]) {
    for (((out, x), centre), slope) in out.iter_mut().zip(cells).zip(centres).zip(slopes) {
        *out = Dense::line(*x, *centre, *slope);
    }
}
