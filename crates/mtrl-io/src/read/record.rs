//! One row as a source delivers it, whatever the format.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use mtrl_data::Time;

/// What a file declares of a column.
#[derive(Debug, Clone, Default)]
pub(super) struct Declared {
    pub stored: Stored,
    /// Its levels in order, if it is a category.
    pub order: Option<Arc<[String]>>,
    /// What its codes stand for, by their text.
    pub labels: HashMap<String, String>,
}

/// What a whole column holds, which is then never guessed from its cells.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Stored {
    #[default]
    Unknown,
    /// Numbers. One with too many digits for a double comes as text, with a decimal point.
    Number,
    Text,
    Date,
    /// Durations or times of day.
    Duration,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Cell {
    Blank,
    /// A range of the record's text.
    Text(usize, usize),
    Number(f64),
    /// Kept apart from `Number` because ids may have more than 53 bits.
    Integer(i64),
    Time(Time),
    /// A cell that is an error if it is needed, and why.
    Unreadable(&'static str),
}

/// What the reader needs of a column, which lets a source save work.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Want {
    Nothing,
    /// A plain number may be delivered without its spelling.
    Value,
    Spelling,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Record {
    /// The line or row on which the record starts.
    pub number: u64,
    pub cells: Vec<Cell>,
    /// A defect that matters only if this turns out to be a row of the table and not a title.
    pub fault: Option<&'static str>,
    /// Whether the first cell was in quotes.
    pub starts_quoted: bool,
    /// Columns of a sheet that are merged into the first of them.
    pub merged: Vec<Range<usize>>,
    text: String,
}

impl Record {
    pub fn clear(&mut self, number: u64) {
        self.number = number;
        self.cells.clear();
        self.text.clear();
        self.merged.clear();
        self.fault = None;
        self.starts_quoted = false;
    }

    /// Adds a cell, trimmed, and with accents composed so that equal words are equal strings.
    pub fn push_text(&mut self, text: &str) {
        let (text, start) = (mtrl_data::tidy(text), self.text.len());
        self.text.push_str(&text);
        self.cells.push(if text.is_empty() {
            Cell::Blank
        } else {
            Cell::Text(start, self.text.len())
        });
    }

    /// Puts the cell that `other` has in the column `from` into `column`.
    pub fn copy_cell(&mut self, column: usize, other: &Self, from: usize) {
        let mut cell = other.cell(from);
        if let Cell::Text(start, end) = cell {
            cell = Cell::Text(self.text.len(), self.text.len() + end - start);
            self.text.push_str(&other.text[start..end]);
        }
        self.cells.resize(self.cells.len().max(column + 1), Cell::Blank);
        self.cells[column] = cell;
    }

    /// Gives a merged cell's value to each of its columns among the first `width`, unless it is all
    /// that the row has, as a heading is.
    pub fn spread_merged(&mut self, width: usize) {
        if self.merged.is_empty() || self.cells.iter().filter(|c| **c != Cell::Blank).count() < 2 {
            return;
        }
        self.cells.resize(self.cells.len().max(width), Cell::Blank);
        for columns in self.merged.iter().filter(|columns| columns.start < width) {
            let value = self.cells[columns.start];
            self.cells[columns.start..columns.end.min(width)].fill(value);
        }
    }

    #[inline]
    pub fn cell(&self, column: usize) -> Cell {
        self.cells.get(column).copied().unwrap_or(Cell::Blank)
    }

    /// A cell as text; past the end of the row it is blank.
    pub fn text(&self, column: usize) -> Cow<'_, str> {
        match self.cell(column) {
            Cell::Blank | Cell::Unreadable(_) => "".into(),
            Cell::Text(start, end) => self.text[start..end].into(),
            Cell::Number(value) if value.is_nan() => "".into(),
            Cell::Time(time) => time.to_string().into(),
            Cell::Number(value) => {
                crate::write::shortest(&mut zmij::Buffer::new(), value).to_owned().into()
            }
            Cell::Integer(value) => value.to_string().into(),
        }
    }

    pub fn is_filled(&self, column: usize) -> bool {
        self.cell(column) != Cell::Blank
    }

    pub fn is_blank(&self) -> bool {
        self.fault.is_none() && self.cells.iter().all(|cell| *cell == Cell::Blank)
    }

    /// Roughly the memory held.
    pub fn size(&self) -> usize {
        self.text.len() + self.cells.len() * size_of::<Cell>()
    }
}

/// Many faultless records, stored end to end.
#[derive(Debug, Default)]
pub(super) struct Records {
    cells: Vec<Cell>,
    text: String,
    /// For each record, where its cells and its text end, and whether it starts quoted.
    ends: Vec<(usize, usize, bool)>,
}

impl Records {
    pub fn push(&mut self, record: &Record) {
        self.cells.extend_from_slice(&record.cells);
        self.text.push_str(&record.text);
        self.ends.push((self.cells.len(), self.text.len(), record.starts_quoted));
    }

    /// Copies the record at `index` into the cleared `record`.
    pub fn copy(&self, index: usize, record: &mut Record) {
        let (start, end) =
            (self.ends[..index].last().copied().unwrap_or_default(), self.ends[index]);
        record.cells.extend_from_slice(&self.cells[start.0..end.0]);
        record.text.push_str(&self.text[start.1..end.1]);
        record.starts_quoted = end.2;
    }
}
