//! A source whose decoder gives many rows at a time.

use mtrl_data::Place;

use super::{Input, Source};
use crate::read::ReadError;
use crate::read::record::{Declared, Record, Want};

/// About how many cells a batch holds.
const BATCH_CELLS: usize = 1 << 16;

/// How many rows of this `width` a batch should hold.
pub(super) fn rows(width: usize) -> usize {
    BATCH_CELLS / width.max(1) + 1
}

/// `refill` gives the next rows, and none at the end.
pub(super) struct Batches<F> {
    refill: F,
    batch: std::vec::IntoIter<Record>,
    /// How many rows there are, if that is known, and the number of the next one if they come without.
    total: Option<u64>,
    next_number: Option<u64>,
}

impl<F: FnMut(&[Want]) -> Result<Vec<Record>, ReadError>> Batches<F> {
    pub fn new(refill: F) -> Self {
        Self { refill, batch: Vec::new().into_iter(), total: None, next_number: None }
    }

    /// The rows of a file that declares its `columns`.
    pub fn under<'a>(
        self,
        columns: Vec<(String, Declared)>,
        name: &str,
        total: Option<u64>,
    ) -> Input<'a>
    where
        F: 'a,
    {
        let mut header = Record::default();
        columns.iter().for_each(|(name, _)| header.push_text(name));
        let source = Self { batch: vec![header].into_iter(), total, next_number: Some(0), ..self };
        let declared = columns.into_iter().map(|own| own.1).collect();
        Input { has_schema: true, declared, ..Input::new(source, Place::row(name, 0)) }
    }
}

impl<F: FnMut(&[Want]) -> Result<Vec<Record>, ReadError>> Source for Batches<F> {
    fn next(&mut self, record: &mut Record, wants: &[Want]) -> Result<bool, ReadError> {
        if self.batch.len() == 0 {
            self.batch = (self.refill)(wants)?.into_iter();
        }
        let Some(next) = self.batch.next() else { return Ok(false) };
        *record = next;
        if let Some(number) = &mut self.next_number {
            record.number = std::mem::replace(number, *number + 1);
        }
        Ok(true)
    }

    fn fraction(&self) -> Option<f64> {
        Some(self.next_number? as f64 / (self.total? as f64 + 1.0))
    }
}
