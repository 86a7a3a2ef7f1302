//! The cells of one column.

use std::collections::HashMap;
use std::sync::Arc;

use super::time::Time;
use crate::Error;

/// How a reader should read a column.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ColumnKind {
    /// Leave the column out of the table.
    Skip,
    /// [`Column::Numbers`]. A cell that is neither a finite number nor missing is an error.
    Number,
    /// [`Column::Text`] holding categories. Blank cells and markers such as `NA` are missing.
    Text,
    /// [`Column::Text`] as written, for task ids, groups and copied columns. Only a blank cell is
    /// missing, so `NA` can be Namibia.
    Id,
    /// [`Column::Times`] if the source has a type for them, and otherwise `Text`.
    Time,
    /// `Number`, `Time` or `Text`, whichever the cells are. Stray text among numbers is an error.
    Infer,
    /// As `Infer`, and [`Table::spelling`](crate::Table::spelling) keeps how the first few distinct
    /// numbers were written, in case they are class labels.
    Target,
}

/// A column's cells. Booleans are numbers or text.
#[derive(Debug, Clone, PartialEq)]
pub enum Column {
    /// Numbers, with NaN for a missing cell.
    Numbers(Vec<f64>),
    /// Text, whose levels may have an [order](Labels::order).
    Text(Labels),
    /// Dates, times of day or durations.
    Times(Vec<Option<Time>>),
}

impl Column {
    /// The number of cells.
    pub fn len(&self) -> usize {
        match self {
            Self::Numbers(values) => values.len(),
            Self::Text(labels) => labels.len(),
            Self::Times(times) => times.len(),
        }
    }

    /// Whether there are no cells.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether the cell in `row` is missing.
    ///
    /// # Panics
    /// If `row` is out of range.
    pub fn is_missing(&self, row: usize) -> bool {
        match self {
            Self::Numbers(values) => values[row].is_nan(),
            Self::Times(times) => times[row].is_none(),
            Self::Text(labels) => labels.codes[row] == Labels::MISSING,
        }
    }

    /// Whether every cell is missing. Such a column says nothing about its type.
    pub fn is_blank(&self) -> bool {
        (0..self.len()).all(|row| self.is_missing(row))
    }

    /// The given rows, in the given order.
    ///
    /// # Panics
    /// If a row is out of range.
    pub fn select(&self, rows: &[usize]) -> Self {
        match self {
            Self::Numbers(values) => Self::Numbers(rows.iter().map(|&row| values[row]).collect()),
            Self::Times(times) => Self::Times(rows.iter().map(|&row| times[row]).collect()),
            Self::Text(labels) => {
                let mut selected = Labels { order: labels.order.clone(), ..Labels::new() };
                selected.extend_coded(&labels.levels, rows.iter().map(|&row| labels.codes[row]));
                Self::Text(selected)
            }
        }
    }

    pub(super) fn joins(&self, other: &Self) -> bool {
        matches!(self, Self::Numbers(_)) == matches!(other, Self::Numbers(_))
            || other.is_blank()
            || self.is_blank()
    }

    /// Appends a column for which `joins` holds.
    pub(super) fn append(&mut self, other: Self) {
        match (&mut *self, other) {
            (Self::Numbers(values), Self::Numbers(more)) => values.extend(more),
            (Self::Text(labels), Self::Text(more)) => {
                labels.order = labels.order.take().or(more.order);
                labels.extend_coded(&more.levels, more.codes);
            }
            (Self::Times(times), Self::Times(more)) => times.extend(more),
            (_, other) if other.is_blank() => self.pad(other.len()),
            (Self::Text(_), Self::Times(more)) => self.append(Self::Text(Labels::of_times(&more))),
            (Self::Times(times), other @ Self::Text(_)) => {
                *self = Self::Text(Labels::of_times(times));
                self.append(other);
            }
            (_, other) => {
                let blanks = self.len();
                *self = other.select(&[]);
                self.pad(blanks);
                self.append(other);
            }
        }
    }

    fn pad(&mut self, count: usize) {
        match self {
            Self::Numbers(values) => values.resize(values.len() + count, f64::NAN),
            Self::Times(times) => times.resize(times.len() + count, None),
            Self::Text(labels) => labels.codes.resize(labels.len() + count, Labels::MISSING),
        }
    }
}

/// Text cells, as a code for each row into a list of levels.
///
/// The levels are distinct, all in use, and in order of first appearance. Sort them before
/// letting them decide anything that must not depend on row order.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Labels {
    levels: Vec<String>,
    codes: Vec<u32>,
    index: HashMap<Box<str>, u32>,
    order: Option<Arc<[String]>>,
}

impl Labels {
    /// The code of a missing cell.
    pub const MISSING: u32 = u32::MAX;

    /// No cells.
    pub fn new() -> Self {
        Self::default()
    }

    /// Cells given as indices into `levels`, or [`Labels::MISSING`]. Repeated levels are merged,
    /// unused ones dropped and the rest renumbered.
    pub fn from_codes(levels: &[String], codes: &[u32]) -> Result<Self, Error> {
        let count = levels.len();
        if let Some(code) = codes.iter().find(|&&c| c != Self::MISSING && c as usize >= count) {
            return Err(Error::Value(format!("the code is {code}, but there are {count} levels")));
        }
        let mut labels = Self::new();
        labels.extend_coded(levels, codes.iter().copied());
        Ok(labels)
    }

    /// Times as names.
    pub fn of_times(times: &[Option<Time>]) -> Self {
        times.iter().map(|time| time.map(|own| own.to_string())).collect()
    }

    /// The same cells, whose levels have this `order`, as those of a typed column do.
    pub fn with_order(self, order: impl Into<Arc<[String]>>) -> Self {
        Self { order: Some(order.into()), ..self }
    }

    /// The order that a typed column gave its levels. It may list some that no cell has.
    pub fn order(&self) -> Option<&[String]> {
        self.order.as_deref()
    }

    /// Adds a cell; `None` is a missing one.
    pub fn push(&mut self, cell: Option<&str>) {
        let code = match (cell, self.codes.last()) {
            (None, _) => Self::MISSING,
            // Rows of one task usually come together, which saves hashing.
            (Some(text), Some(&last)) if self.level(last) == Some(text) => last,
            (Some(text), _) => self.intern(text),
        };
        self.codes.push(code);
    }

    /// The number of cells.
    pub fn len(&self) -> usize {
        self.codes.len()
    }

    /// Whether there are no cells.
    pub fn is_empty(&self) -> bool {
        self.codes.is_empty()
    }

    /// The distinct values.
    pub fn levels(&self) -> &[String] {
        &self.levels
    }

    /// For each row, an index into [`Labels::levels`] or [`Labels::MISSING`].
    pub fn codes(&self) -> &[u32] {
        &self.codes
    }

    /// The cell in `row`, or `None` if it is missing or out of range.
    pub fn get(&self, row: usize) -> Option<&str> {
        self.level(*self.codes.get(row)?)
    }

    /// Every cell in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Option<&str>> {
        self.codes.iter().map(|&code| self.level(code))
    }

    fn level(&self, code: u32) -> Option<&str> {
        self.levels.get(code as usize).map(String::as_str)
    }

    fn intern(&mut self, text: &str) -> u32 {
        if let Some(&code) = self.index.get(text) {
            return code;
        }
        let code = self.levels.len() as u32;
        self.levels.push(text.to_owned());
        self.index.insert(text.into(), code);
        code
    }

    fn extend_coded(&mut self, levels: &[String], codes: impl IntoIterator<Item = u32>) {
        let mut renumbered = vec![None; levels.len()];
        for code in codes {
            let code = match renumbered.get_mut(code as usize) {
                Some(slot) => *slot.get_or_insert_with(|| self.intern(&levels[code as usize])),
                None => Self::MISSING,
            };
            self.codes.push(code);
        }
    }
}

impl<S: AsRef<str>> FromIterator<Option<S>> for Labels {
    fn from_iter<I: IntoIterator<Item = Option<S>>>(cells: I) -> Self {
        let mut labels = Self::new();
        for cell in cells {
            labels.push(cell.as_ref().map(AsRef::as_ref));
        }
        labels
    }
}
