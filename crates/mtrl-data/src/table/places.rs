//! Where each row came from.

use std::fmt;
use std::sync::Arc;

/// Where a row came from. It displays as `scores.csv, line 12`, or as `row 11` (counted from one)
/// for a table built in memory.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place {
    source: Arc<str>,
    unit: &'static str,
    number: u64,
}

impl Place {
    /// A line of a text file, counted from one.
    pub fn line(source: impl Into<Arc<str>>, number: u64) -> Self {
        Self { source: source.into(), unit: "line", number }
    }

    /// A row of anything without lines, counted from one.
    pub fn row(source: impl Into<Arc<str>>, number: u64) -> Self {
        Self { source: source.into(), unit: "row", number }
    }

    /// Another line or row of the same source.
    pub fn at(&self, number: u64) -> Self {
        Self { number, ..self.clone() }
    }

    /// The source's name, which is empty for a table built in memory.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// The line or row number.
    pub fn number(&self) -> u64 {
        self.number
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.source.is_empty() {
            write!(f, "{}, ", self.source)?;
        }
        write!(f, "{} {}", self.unit, self.number)
    }
}

/// The places of a table's rows. Consecutive lines are stored as one run, and the places outlive
/// the table's columns, so that errors can still name a row after the columns are consumed.
#[derive(Debug, Clone, Default)]
pub struct Places {
    /// The first row of each run and its place, by ascending row.
    runs: Vec<(usize, Place)>,
}

impl Places {
    /// The place of `row`.
    pub fn get(&self, row: usize) -> Place {
        match self.runs[..self.runs.partition_point(|run| run.0 <= row)].last() {
            Some((first, place)) => place.at(place.number + (row - first) as u64),
            None => Place::row("", row as u64 + 1),
        }
    }

    /// Records that `row` is at `place` and that later rows follow it line by line. Marks already
    /// made at or after `row` are dropped.
    pub fn mark(&mut self, row: usize, place: Place) {
        while self.runs.pop_if(|run| run.0 >= row).is_some() {}
        if self.get(row) != place {
            self.runs.push((row, place));
        }
    }

    pub(super) fn select(&self, rows: &[usize]) -> Self {
        let mut selected = Self::default();
        for (new, &old) in rows.iter().enumerate() {
            selected.mark(new, self.get(old));
        }
        selected
    }

    pub(super) fn append(&mut self, offset: usize, other: Self) {
        if !self.runs.is_empty() && other.runs.is_empty() {
            self.mark(offset, Place::row("", offset as u64 + 1));
        }
        for (row, place) in other.runs {
            self.mark(offset + row, place);
        }
    }
}
