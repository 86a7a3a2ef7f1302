//! Merged cells of a sheet. Only the top left cell of a region holds its value.

use calamine::Dimensions;

use crate::read::record::{Cell, Record};

/// The merged regions, as the rows of a sheet go by.
#[derive(Default)]
pub(super) struct Merges {
    /// Those below the last row seen, with the highest last.
    waiting: Vec<Dimensions>,
    /// Those that reach the last row seen, each with its value as a record of one cell.
    open: Vec<(Dimensions, Record)>,
}

impl Merges {
    pub fn new(mut regions: Vec<Dimensions>) -> Self {
        regions.sort_unstable_by_key(|region| std::cmp::Reverse(region.start));
        Self { waiting: regions, open: Vec::new() }
    }

    /// Copies each region's value down into `record`, and notes in it how far each reaches across.
    pub fn fill(&mut self, record: &mut Record) {
        let row = record.number - 1;
        while let Some(region) = self.waiting.pop_if(|region| u64::from(region.start.0) <= row) {
            let column = region.start.1 as usize;
            if u64::from(region.start.0) == row && record.is_filled(column) {
                let mut value = Record::default();
                value.copy_cell(0, record, column);
                self.open.push((region, value));
            }
        }
        self.open.retain(|(region, _)| u64::from(region.end.0) >= row);
        for (region, value) in &self.open {
            let (first, last) = (region.start.1 as usize, region.end.1 as usize);
            if record.cell(first) == Cell::Blank {
                record.copy_cell(first, value, 0);
            }
            record.merged.extend((first < last).then_some(first..last + 1));
        }
    }
}
