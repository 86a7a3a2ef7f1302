//! Writes the blocks of a design matrix in the quickest way.

use mtrl_linalg::Matrix;
use pulp::{Arch, Simd, WithSimd};

use super::placed::Placed;
use crate::block::Block;

/// Fewer lines than this are quicker to write a column at a time.
const SHORTEST_RUN: usize = 4;

#[derive(Debug, Clone, Default)]
pub(super) struct Writer {
    runs: Vec<Run>,
    others: Vec<Scaled>,
}

/// A block, its first column, and the factor that it is written with.
#[derive(Debug, Clone)]
struct Scaled {
    block: Block,
    column: usize,
    factor: f64,
}

/// Lines of consecutive inputs, in consecutive columns. Most of a wide table is such runs.
#[derive(Debug, Clone, Default)]
struct Run {
    first_input: usize,
    first_column: usize,
    centres: Vec<f64>,
    slopes: Vec<f64>,
}

impl Writer {
    /// Writes each of `blocks` times the `factor` for its variance.
    pub fn new(blocks: &[Placed<Block>], factor: impl Fn(f64) -> f64) -> Self {
        let scaled = |placed: &Placed<Block>| Scaled {
            block: placed.block.clone(),
            column: placed.columns.start,
            factor: factor(placed.variance.value),
        };
        let blocks: Vec<Scaled> = blocks.iter().map(scaled).collect();
        let mut writer = Self::default();
        for group in blocks.chunk_by(Scaled::runs_into) {
            if group.len() >= SHORTEST_RUN {
                writer.runs.push(Run::new(group));
            } else {
                writer.others.extend_from_slice(group);
            }
        }
        writer
    }

    /// Writes the blocks to each row of `out`, which must have one. The rows' cells come end to end, as
    /// they were `given` and with their blanks `filled`.
    pub fn write(&self, given: &[f64], filled: &[f64], out: &mut Matrix) {
        for Scaled { block, column, factor } in &self.others {
            let cells = if matches!(block, Block::Blank { .. }) { given } else { filled };
            block.write(cells, *factor, out, *column);
        }
        for run in &self.runs {
            Arch::new().dispatch(WriteRun { run, cells: filled, out });
        }
    }
}

impl Scaled {
    fn runs_into(&self, next: &Self) -> bool {
        match (&self.block, &next.block) {
            (Block::Line { input, .. }, Block::Line { input: next, .. }) => input + 1 == *next,
            _ => false,
        }
    }
}

impl Run {
    fn new(lines: &[Scaled]) -> Self {
        let first_input = lines[0].block.input().unwrap_or_default();
        let mut run = Self { first_input, first_column: lines[0].column, ..Self::default() };
        for Scaled { block, factor, .. } in lines {
            if let Block::Line { centre, slope, .. } = block {
                run.centres.push(*centre);
                run.slopes.push(slope * factor);
            }
        }
        run
    }
}

struct WriteRun<'a> {
    run: &'a Run,
    cells: &'a [f64],
    out: &'a mut Matrix,
}

impl WithSimd for WriteRun<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Run { first_input, first_column, centres, slopes } = self.run;
        let n_cells = self.cells.len() / self.out.n_rows();
        for (i, row) in self.cells.chunks_exact(n_cells).enumerate() {
            let cells = &row[*first_input..][..centres.len()];
            let out = &mut self.out.row_mut(i)[*first_column..][..centres.len()];
            write_lines(cells, centres, slopes, out);
        }
    }
}

#[inline(always)]
fn write_lines(cells: &[f64], centres: &[f64], slopes: &[f64], out: &mut [f64]) {
    for (((out, x), centre), slope) in out.iter_mut().zip(cells).zip(centres).zip(slopes) {
        *out = Block::line(*x, *centre, *slope);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{BLANK, TermId, Variance};

    #[test]
    fn lines_are_the_same_in_a_run_and_out_of_one() {
        // Input 9 is left out, so the first nine lines make a run and the last two do not.
        let inputs: Vec<usize> = (0..12).filter(|input| *input != 9).collect();
        let term = |(j, block)| Placed {
            term: TermId::Fixed(j),
            block,
            variance: Variance::fixed(4.0),
            columns: j..j + 1,
        };
        let line =
            |input: &usize| Block::Line { input: *input, centre: *input as f64, slope: 0.25 };
        let blocks = std::iter::once(Block::Constant).chain(inputs.iter().map(line));
        let writer = Writer::new(&blocks.enumerate().map(term).collect::<Vec<_>>(), f64::sqrt);
        assert_eq!((writer.runs.len(), writer.others.len()), (1, 3));

        let cells = Matrix::from_fn(12, 12, |i, j| if i == j { BLANK } else { (i * j) as f64 });
        let mut out = Matrix::zeros(12, 12);
        writer.write(cells.values(), cells.values(), &mut out);
        let expected = Matrix::from_fn(12, 12, |i, column| match column.checked_sub(1) {
            None => 2.0,
            Some(k) if inputs[k] == i => 0.0,
            Some(k) => 0.5 * (i as f64 - 1.0) * inputs[k] as f64,
        });
        assert_eq!(out, expected);
    }
}
