//! The indexed blocks of the training rows, laid out for products with them. Their coefficients lie
//! in one vector, block after block.

use std::ops::Range;

use crate::Error;
use crate::design::Indexed;
use crate::prior::Prior;
use crate::sample::Sample;

/// The level of a row that has none.
const NO_LEVEL: u32 = u32::MAX;

pub(crate) struct Index {
    pub blocks: Vec<IndexedBlock>,
}

pub(crate) struct IndexedBlock {
    pub block: Indexed,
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

impl Cells {
    fn new(sample: &Sample<'_>, block: &Indexed) -> Result<Self, Error> {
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
    pub fn new(sample: &Sample<'_>, prior: &Prior) -> Result<Self, Error> {
        let (mut blocks, mut end) = (Vec::new(), 0);
        for term in &prior.indexed {
            let (block, start) = (term.block.clone(), end);
            end += block.width();
            let is_category = matches!(block, Indexed::Levels { .. });
            let cells = is_category.then(|| Cells::new(sample, &block)).transpose()?;
            blocks.push(IndexedBlock { block, coefficients: start..end, cells });
        }
        Ok(Self { blocks })
    }

    /// The number of coefficients.
    pub fn width(&self) -> usize {
        self.blocks.last().map_or(0, |own| own.coefficients.end)
    }

    /// The prior variance of each coefficient.
    pub fn variances(&self, prior: &Prior) -> Vec<f64> {
        let blocks = self.blocks.iter().zip(&prior.indexed);
        blocks.flat_map(|(own, term)| own.coefficients.clone().map(|_| term.variance)).collect()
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
        for IndexedBlock { block, coefficients, cells } in &self.blocks {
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
