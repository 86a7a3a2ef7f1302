//! The sparse blocks of the training rows, laid out for products with them. Their coefficients lie
//! in one vector, block after block.

use std::ops::Range;

use mtrl_spec::{Design, Sparse};

use super::sample::Sample;
use crate::error::Error;

/// The level of a row that has none.
const NO_LEVEL: u32 = u32::MAX;

pub(crate) struct Index {
    pub blocks: Vec<SparseBlock>,
}

pub(crate) struct SparseBlock {
    pub block: Sparse,
    /// Its coefficients' places in the vector of all.
    pub coefficients: Range<usize>,
    /// For a category.
    pub cells: Option<Cells>,
}

/// A category's rows by cell, a cell being the rows of one task that have one level.
pub(crate) struct Cells {
    /// Each row's level.
    levels: Vec<u32>,
    /// Task by task, the numbers of the rows within their task, by level.
    order: Vec<u32>,
}

pub(crate) struct Cell<'a> {
    pub level: usize,
    /// The cell's rows, numbered within their task.
    pub rows: &'a [u32],
}

impl Cell<'_> {
    /// Most cells of a crossed category have one row, and then need no linear algebra.
    #[inline]
    pub fn only_row(&self) -> Option<usize> {
        if let [i] = *self.rows { Some(i as usize) } else { None }
    }
}

impl Cells {
    fn new(sample: &Sample<'_>, block: &Sparse) -> Result<Self, Error> {
        let (mut levels, mut order) = (vec![NO_LEVEL; sample.n_rows()], vec![0; sample.n_rows()]);
        let parts =
            sample.split_rows(&mut levels, 1).into_iter().zip(sample.split_rows(&mut order, 1));
        sample.map_with(parts, |chunk, (levels, order)| {
            sample.poll()?;
            for (level, row) in levels.iter_mut().zip(sample.inputs(chunk.rows.clone()).iter()) {
                block.entries(row, |own, _| *level = own as u32);
            }
            for (_, rows) in sample.tasks_in(&chunk.whole()) {
                let (levels, order) = (&levels[rows.clone()], &mut order[rows]);
                (0..).zip(&mut *order).for_each(|(i, slot)| *slot = i);
                order.sort_unstable_by_key(|i| (levels[*i as usize], *i));
            }
            Ok(())
        })?;
        Ok(Self { levels, order })
    }

    /// The cells of the task that has these `rows` of the sample.
    #[inline]
    pub fn of_task(&self, rows: Range<usize>) -> impl Iterator<Item = Cell<'_>> {
        let levels = &self.levels[rows.clone()];
        let runs = self.order[rows].chunk_by(|a, b| levels[*a as usize] == levels[*b as usize]);
        let cells = runs.map(|rows| Cell { level: levels[rows[0] as usize] as usize, rows });
        cells.filter(|cell| cell.level != NO_LEVEL as usize)
    }
}

impl Index {
    pub fn new(sample: &Sample<'_>, design: &Design) -> Result<Self, Error> {
        let mut blocks = Vec::new();
        for placed in &design.sparse {
            let is_category = matches!(placed.block, Sparse::Levels { .. });
            let cells = is_category.then(|| Cells::new(sample, &placed.block)).transpose()?;
            blocks.push(SparseBlock {
                block: placed.block.clone(),
                coefficients: placed.columns.clone(),
                cells,
            });
        }
        Ok(Self { blocks })
    }

    /// Whether it was made for the sparse blocks that `design` has.
    pub fn suits(&self, design: &Design) -> bool {
        self.blocks
            .iter()
            .map(|own| &own.block)
            .eq(design.sparse.iter().map(|placed| &placed.block))
    }

    /// The number of coefficients.
    pub fn width(&self) -> usize {
        self.blocks.last().map_or(0, |own| own.coefficients.end)
    }

    /// Calls `visit` with the row's place in `rows`, the coefficient's place and the value of each
    /// entry that is not zero.
    #[inline]
    pub fn entries(
        &self,
        sample: &Sample<'_>,
        rows: Range<usize>,
        mut visit: impl FnMut(usize, usize, f64),
    ) {
        for SparseBlock { block, coefficients, cells } in &self.blocks {
            let first = coefficients.start;
            match cells {
                Some(cells) => {
                    let levels = cells.levels[rows.clone()].iter().enumerate();
                    let known = levels.filter(|(_, level)| **level != NO_LEVEL);
                    known.for_each(|(i, level)| visit(i, first + *level as usize, 1.0));
                }
                None => {
                    for (i, row) in sample.inputs(rows.clone()).iter().enumerate() {
                        block.entries(row, |j, value| visit(i, first + j, value));
                    }
                }
            }
        }
    }
}
