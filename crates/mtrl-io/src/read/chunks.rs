//! The rows of a table, a chunk at a time.

use std::collections::VecDeque;

use mtrl_data::{Column, ColumnKind, Labels, Places, Table};

use super::column::Builder;
use super::header::{Header, count_numbers};
use super::number::Notation;
use super::options::shown;
use super::record::{Cell, Record, Stored, Want};
use super::source::Input;
use super::totals;
use super::{ReadError, Reader};

/// About how much memory a chunk holds.
const CHUNK_BYTES: u64 = 2 << 20;

/// Some consecutive rows.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Chunk {
    /// The selected columns.
    pub table: Table,
    /// The columns that [`Reader::select_and_keep`] was asked to copy.
    pub kept: Vec<Labels>,
}

/// How far reading has come.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// The rows read.
    pub rows: u64,
    /// The share of the source that has been read, if its size is known.
    pub fraction: Option<f64>,
}

/// The rows below a header. Cells, notices and errors are the same wherever chunks break.
pub struct Chunks<'a> {
    input: Input<'a>,
    header: Header,
    notation: Notation,
    /// The table's columns, then the kept ones.
    builders: Vec<Builder>,
    n_selected: usize,
    skipped: Vec<String>,
    wants: Vec<Want>,
    /// Records taken from the source and not yet used.
    waiting: VecDeque<Record>,
    notices: Vec<String>,
    /// The places of the rows in the builders, their number and the bytes that they hold.
    places: Places,
    held_rows: usize,
    held_bytes: u64,
    rows: u64,
    chunk_rows: usize,
    max_memory: Option<u64>,
    decimal_was_given: bool,
    keeps_totals: bool,
    done: bool,
}

impl<'a> Chunks<'a> {
    pub(super) fn new(reader: Reader<'a>, kinds: &[ColumnKind], keep: &[usize]) -> Self {
        let Reader { input, header, sample, options, mut notices } = reader;
        let selected =
            || (0..kinds.len()).map(|j| (j, kinds[j])).filter(|c| c.1 != ColumnKind::Skip);
        let declared = |position: usize| input.declared.get(position).cloned().unwrap_or_default();
        let numeric: Vec<usize> = selected()
            .filter(|(_, kind)| {
                !matches!(kind, ColumnKind::Text | ColumnKind::Time | ColumnKind::Id)
            })
            .map(|(j, _)| header.positions[j])
            .filter(|position| declared(*position).stored != Stored::Number)
            .collect();
        let written = sample.iter().flat_map(|row| {
            numeric.iter().filter(|&&j| matches!(row.cell(j), Cell::Text(..))).map(|&j| row.text(j))
        });
        let semicolons = input.separator == Some(b';');
        let notation = Notation::detect(written, options.decimal, semicolons, &options.missing);
        let mut builders: Vec<Builder> = selected()
            .chain(keep.iter().map(|&j| (j, ColumnKind::Id)))
            .map(|(j, kind)| {
                let position = header.positions[j];
                Builder::new(
                    &header.names[j],
                    position,
                    kind,
                    declared(position),
                    &sample,
                    &notation,
                )
            })
            .collect();
        builders.iter_mut().rev().take(keep.len()).for_each(|builder| builder.is_copy = true);
        for (builder, (_, kind)) in builders.iter().zip(selected()) {
            if builder.hides_labels() {
                notices.push(format!("{}: column `{}` is read as numbers, since only some of its values have labels; --categorical or --missing can name those", input.origin.source(), builder.name));
            }
            let is_code =
                |text: &str| text.len() > 2 && text.starts_with('0') && text.parse::<u64>().is_ok();
            if kind == ColumnKind::Infer
                && builder.holds_numbers()
                && let Some(code) =
                    sample.iter().map(|row| row.text(builder.position)).find(|t| is_code(t))
            {
                notices.push(format!(
                    "{}: column `{}` is read as numbers, but `{code}` looks like a code; name it \
                     with --categorical if so",
                    input.origin.source(),
                    builder.name
                ));
            }
        }
        let skipped = header.names.iter().zip(kinds).filter(|(_, kind)| **kind == ColumnKind::Skip);
        Self {
            input,
            skipped: skipped.map(|(name, _)| name.clone()).collect(),
            wants: vec![Want::Spelling; header.width],
            header,
            notation,
            n_selected: builders.len() - keep.len(),
            builders,
            waiting: sample.into(),
            notices,
            places: Places::default(),
            held_rows: 0,
            held_bytes: 0,
            rows: 0,
            chunk_rows: usize::MAX,
            max_memory: options.max_memory,
            decimal_was_given: options.decimal.is_some(),
            keeps_totals: false,
            done: false,
        }
    }

    /// Puts at most `rows` rows in a chunk. In any case a chunk holds only a few megabytes.
    pub fn chunk_rows(mut self, rows: usize) -> Self {
        self.chunk_rows = rows.max(1);
        self
    }

    /// Keeps a last row that looks like the total of the others, for a caller that owes an answer to
    /// every row. One whose label stands among numbers cannot be data, and is still left out.
    pub fn keep_totals(mut self) -> Self {
        self.keeps_totals = true;
        self
    }

    /// The next rows, or `None` after the last or after an error. A table with no rows gives one
    /// empty chunk. An inferred column is [`Column::Numbers`] for as long as it is all missing.
    pub fn next_chunk(&mut self) -> Result<Option<Chunk>, ReadError> {
        if self.done {
            return Ok(None);
        }
        self.advance().inspect_err(|_| self.done = true)?;
        if self.held_rows == 0 && self.rows > 0 {
            return Ok(None);
        }
        self.take().map(Some)
    }

    /// All the remaining rows as one table, calling `progress` every few megabytes.
    pub fn read_all(&mut self, mut progress: impl FnMut(Progress)) -> Result<Table, ReadError> {
        while !self.done {
            let before = self.held_rows;
            self.advance().inspect_err(|_| self.done = true)?;
            // A column grows by doubling, which can fail well before the limit.
            let rows = if self.done { 0 } else { 2 * (self.held_rows - before) };
            let has_room = self.builders.iter_mut().all(|builder| builder.try_reserve(rows));
            let limit = if has_room { self.max_memory } else { Some(self.held_bytes - 1) };
            if let Some(limit) = limit.filter(|&limit| self.held_bytes > limit) {
                self.done = true;
                let cause = format!(
                    "its first {} rows already need more than {} MB of memory; leave out columns \
                     with --ignore, or fit a sample of the tasks and adapt to the rest",
                    self.rows,
                    limit / 1_000_000
                );
                return Err(ReadError::file(self.input.origin.source(), cause));
            }
            progress(self.progress());
        }
        Ok(self.take()?.table)
    }

    /// How far reading has come.
    pub fn progress(&self) -> Progress {
        Progress { rows: self.rows, fraction: self.input.fraction() }
    }

    /// What was left out or assumed since the last call, for the user to see.
    pub fn take_notices(&mut self) -> Vec<String> {
        std::mem::take(&mut self.notices)
    }

    /// Adds one chunk's worth of rows to the builders.
    fn advance(&mut self) -> Result<(), ReadError> {
        self.wants.fill(Want::Nothing);
        for builder in &self.builders {
            let want = &mut self.wants[builder.position];
            *want = builder.want(&self.notation).max(*want);
        }
        let (rows, bytes) = (self.held_rows, self.held_bytes);
        let (mut record, mut expected) = (Record::default(), None);
        while self.held_rows - rows < self.chunk_rows && self.held_bytes - bytes < CHUNK_BYTES {
            if !self.next_record(&mut record)? || self.is_closing_total(&record)? {
                return self.finish();
            }
            if record.cells.len() == 1 && record.text(0) == "```" {
                continue;
            }
            self.check_shape(&record)?;
            record.spread_merged(self.header.width);
            self.push(&record)?;
            if expected != Some(record.number) {
                self.places.mark(self.held_rows, self.input.origin.at(record.number));
            }
            expected = Some(record.number + 1);
            self.held_rows += 1;
            self.rows += 1;
        }
        Ok(())
    }

    fn next_record(&mut self, record: &mut Record) -> Result<bool, ReadError> {
        match self.waiting.pop_front() {
            Some(next) => *record = next,
            None => return self.input.next_filled(record, &self.wants),
        }
        Ok(true)
    }

    fn check_shape(&mut self, record: &Record) -> Result<(), ReadError> {
        let place = || self.input.origin.at(record.number);
        if let Some(fault) = record.fault {
            return Err(ReadError::row(place(), fault));
        }
        let (length, width) = (record.cells.len(), self.header.width);
        let overflows = (width..length).any(|j| record.is_filled(j));
        if self.input.separator.is_some() && (overflows || !self.header.lengths.contains(&length)) {
            let fix = match length < width {
                true => "complete the row or remove it",
                false if self.header.may_have_row_names => {
                    "if the rows start with R's row names, write the table with `row.names = \
                     FALSE`; a cell that holds the separator must be in double quotes"
                }
                false => "a cell that holds the separator must be in double quotes",
            };
            let cells = if length == 1 { "cell" } else { "cells" };
            let cause = format!("this row has {length} {cells}, but the header has {width}; {fix}");
            return Err(ReadError::row(place(), cause));
        }
        if overflows {
            // A spreadsheet's header stops at its last name.
            self.header.unnamed.extend(width..length);
            self.header.width = length;
        }
        for j in self.header.unnamed.extract_if(.., |j| record.is_filled(*j)) {
            self.notices.push(format!(
                "{}: left out column {}, which has no name (a row index usually has none)",
                self.input.origin.source(),
                j + 1
            ));
        }
        Ok(())
    }

    fn push(&mut self, record: &Record) -> Result<(), ReadError> {
        self.held_bytes += 8 * self.builders.len().max(1) as u64;
        for builder in &mut self.builders {
            match builder.push(record, &self.notation) {
                Ok(bytes) => self.held_bytes += bytes as u64,
                Err(cause) => {
                    let (place, column) =
                        (self.input.origin.at(record.number), builder.name.clone());
                    let text = record.text(builder.position);
                    let is_words = count_numbers(record) == 0;
                    let cause = if text == column {
                        "the header appears again, as when files are joined; remove this row".into()
                    } else if self.rows == 0 && is_words && self.is_above_numbers() {
                        format!(
                            "{} is not a number; if this is a row of units, remove it",
                            shown(&text)
                        )
                    } else {
                        cause
                    };
                    return Err(ReadError::Cell { place, column, cause });
                }
            }
        }
        Ok(())
    }

    fn is_above_numbers(&self) -> bool {
        self.waiting.front().is_some_and(|next| count_numbers(next) > 1)
    }

    /// Whether `record` is the last row, is labelled as a total or a mean, and really is one.
    fn is_closing_total(&mut self, record: &Record) -> Result<bool, ReadError> {
        let Some(label) = totals::label(record).filter(|_| self.rows >= 2) else {
            return Ok(false);
        };
        if !totals::agree(record, &self.builders, self.rows, &self.notation) {
            return Ok(false);
        }
        let mut next = Record::default();
        if self.next_record(&mut next)? {
            self.waiting.push_front(next);
            return Ok(false);
        }
        let place = self.input.origin.at(record.number);
        let is_among_numbers =
            self.builders.iter().any(|b| b.position == label && b.holds_numbers());
        if self.keeps_totals && !is_among_numbers {
            self.notices.push(format!("{place}: kept this row, but it may total the rows above"));
            return Ok(false);
        }
        self.notices.push(format!("{place}: left out this row, which totals the rows above"));
        Ok(true)
    }

    fn finish(&mut self) -> Result<(), ReadError> {
        self.done = true;
        self.notices.extend(self.input.source.notice());
        for builder in &self.builders {
            let column = builder.name.clone();
            if let Some((line, cause)) = builder.verdict() {
                return Err(ReadError::Cell { place: self.input.origin.at(line), column, cause });
            }
            if let Some((line, text, value)) =
                builder.guess.as_ref().filter(|_| !self.decimal_was_given)
            {
                self.notices.push(format!(
                    "{}, column `{column}`: read `{text}` as {value}, by the decimal mark of the \
                     other numbers (--decimal sets it)",
                    self.input.origin.at(*line)
                ));
            }
        }
        Ok(())
    }

    fn take(&mut self) -> Result<Chunk, ReadError> {
        let (selected, kept) = self.builders.split_at_mut(self.n_selected);
        let mut table = match selected {
            [] => Table::without_columns(self.held_rows),
            _ => Table::new(
                selected.iter_mut().map(|builder| (builder.name.clone(), builder.take())),
            )
            .map_err(|error| ReadError::file(self.input.origin.source(), error))?,
        };
        table = table.with_skipped(self.skipped.clone());
        for (j, builder) in selected.iter().enumerate() {
            builder.spellings.iter().for_each(|(value, text)| table.set_spelling(j, *value, text));
        }
        let kept = kept.iter_mut().filter_map(|builder| match builder.take() {
            Column::Text(labels) => Some(labels),
            _ => None,
        });
        (self.held_rows, self.held_bytes) = (0, 0);
        Ok(Chunk {
            table: table.with_places(std::mem::take(&mut self.places)),
            kept: kept.collect(),
        })
    }
}
