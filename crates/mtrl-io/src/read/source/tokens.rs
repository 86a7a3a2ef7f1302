//! Splitting the bytes of one row into cells, with the parser of the `csv` crate.
//!
//! That parser accepts anything and counts lines by `\n` alone. So each row's own bytes are looked
//! at too, for its lines and for quotes that are out of place.

use std::borrow::Cow;

use csv_core::{ReadFieldResult, ReadRecordResult};
use memchr::{memchr_iter, memchr2, memchr2_iter, memchr3_iter, memmem};

use crate::read::limits;
use crate::read::record::{Cell, Record, Want};

const STRAY_QUOTE: &str = "a double quote opens a cell but does not close it; close it, and write \
                           a quote inside a cell as two (\"\")";

pub(super) enum Step {
    /// A row of so many bytes and lines, its line end included.
    Row {
        bytes: usize,
        lines: u64,
    },
    /// The bytes ended before the row did.
    Unfinished {
        in_quotes: bool,
    },
    TooManyCells,
}

pub(super) struct Tokenizer {
    separator: u8,
    /// The first line with a cell that was not UTF-8.
    pub legacy_line: Option<u64>,
    parser: csv_core::Reader,
    /// The parser's output: cells end to end, and where each ends.
    cells: Vec<u8>,
    ends: Vec<usize>,
}

impl Tokenizer {
    pub fn new(separator: u8) -> Self {
        let parser = csv_core::ReaderBuilder::new().delimiter(separator).build();
        Self { separator, legacy_line: None, parser, cells: Vec::new(), ends: Vec::new() }
    }

    pub fn separator(&self) -> u8 {
        self.separator
    }

    /// Reads the row at the start of `bytes` into the cleared `record`.
    pub fn row(&mut self, bytes: &[u8], wants: &[Want], record: &mut Record) -> Step {
        let Some(line_end) = memchr2(b'\n', b'\r', bytes) else {
            return Step::Unfinished { in_quotes: memchr_iter(b'"', bytes).count() % 2 == 1 };
        };
        // No cell is longer than the bytes that it comes from.
        self.cells.resize(self.cells.len().max(bytes.len()), 0);
        let line = &bytes[..=line_end];
        let length = match self.standard_row(line, wants, record) {
            Some(length) => Ok(length),
            None => {
                let mut rows = [line, through_quotes(bytes)].into_iter();
                let respelled = rows.find_map(|row| self.respelled(row));
                self.loose_row(respelled.as_deref().unwrap_or(bytes), wants, record)
            }
        };
        let length = match length.map(|length| (length, &bytes[length - 1..])) {
            Ok((_, b"\r")) => return Step::Unfinished { in_quotes: false },
            Ok((length, rest)) => length + usize::from(rest.starts_with(b"\r\n")),
            Err(step) => return step,
        };
        Step::Row { bytes: length, lines: count_lines(&bytes[line_end..length]) }
    }

    /// Reads `line` in one go, if it is a whole row as RFC 4180 has it, and returns its length.
    fn standard_row(&mut self, line: &[u8], wants: &[Want], record: &mut Record) -> Option<usize> {
        if self.separator == b' ' || !self.has_standard_quotes(line) {
            return None;
        }
        self.ends.resize(self.ends.len().max(line.len().min(limits::COLUMNS)), 0);
        self.parser.reset();
        let (result, _, _, count) = self.parser.read_record(line, &mut self.cells, &mut self.ends);
        if result != ReadRecordResult::Record {
            return None;
        }
        record.starts_quoted = line[0] == b'"';
        let mut start = 0;
        for &end in &self.ends[..count] {
            push(record, &self.cells[start..end], wants, &mut self.legacy_line);
            start = end;
        }
        Some(line.len())
    }

    /// Reads a cell at a time, which allows for padding around quotes and for runs of spaces.
    /// Returns the row's length up to the first byte of its line end.
    fn loose_row(
        &mut self,
        bytes: &[u8],
        wants: &[Want],
        record: &mut Record,
    ) -> Result<usize, Step> {
        let separator = self.separator;
        let is_padding = |b: &&u8| **b == b' ' || (**b == b'\t' && separator != b'\t');
        let mut at = 0;
        self.parser.reset();
        while record.cells.len() <= limits::COLUMNS {
            at += bytes[at..].iter().take_while(is_padding).count();
            let is_quoted = match bytes.get(at) {
                None => return Err(Step::Unfinished { in_quotes: false }),
                Some(b'\n' | b'\r') => {
                    record.cells.extend((separator != b' ').then_some(Cell::Blank));
                    return Ok(at + 1);
                }
                Some(first) => *first == b'"',
            };
            let (result, read, written) = self.parser.read_field(&bytes[at..], &mut self.cells);
            let ReadFieldResult::Field { record_end } = result else {
                return Err(Step::Unfinished { in_quotes: is_quoted });
            };
            if is_quoted {
                record.starts_quoted |= record.cells.is_empty();
                if !self.has_standard_quotes(bytes[at..at + read - 1].trim_ascii_end()) {
                    record.fault = Some(STRAY_QUOTE);
                }
            }
            push(record, &self.cells[..written], wants, &mut self.legacy_line);
            at += read;
            if record_end && record.cells.len() <= limits::COLUMNS {
                return Ok(at);
            }
        }
        Err(Step::TooManyCells)
    }

    /// Whether every quote in `bytes` opens a cell, closes one, or is doubled inside one.
    fn has_standard_quotes(&self, bytes: &[u8]) -> bool {
        let is_edge = |b: &u8| *b == self.separator || b"\"\r\n".contains(b);
        let mut is_open = false;
        let is_in_place = |at: usize| {
            is_open = !is_open;
            if is_open { bytes[..at].last() } else { bytes.get(at + 1) }.is_none_or(is_edge)
        };
        memchr_iter(b'"', bytes).all(is_in_place) && !is_open
    }

    /// `line` in a spelling of the same length that the parser knows: with `""` for the `\"` of R's
    /// `write.table`, and with spaces for tabs where both separate cells. None if it needs no change.
    fn respelled(&self, line: &[u8]) -> Option<Vec<u8>> {
        let mut line = Cow::Borrowed(line);
        if memmem::find(&line, b"\\\"").is_some() && !self.has_standard_quotes(&line) {
            let mut doubled = line.to_vec();
            memmem::find_iter(&line, b"\\\"").for_each(|at| doubled[at] = b'"');
            if self.has_standard_quotes(&doubled) {
                line = Cow::Owned(doubled);
            }
        }
        if self.separator == b' ' && line.contains(&b'\t') {
            let mut spaced = line.to_vec();
            let outside_quotes = spaced.split_mut(|b| *b == b'"').step_by(2).flatten();
            outside_quotes.filter(|b| **b == b'\t').for_each(|b| *b = b' ');
            if self.has_standard_quotes(&spaced) || !spaced.windows(2).any(|pair| pair == b" \"") {
                line = Cow::Owned(spaced);
            }
        }
        if let Cow::Owned(line) = line { Some(line) } else { None }
    }
}

/// The start of `bytes`, to the first line end that is outside quotes.
fn through_quotes(bytes: &[u8]) -> &[u8] {
    let mut is_open = false;
    let ends_row = |at: &usize| {
        is_open ^= bytes[*at] == b'"';
        !is_open && bytes[*at] != b'"'
    };
    memchr3_iter(b'"', b'\n', b'\r', bytes).find(ends_row).map_or(bytes, |end| &bytes[..=end])
}

/// Each cell is decoded alone, so a legacy byte far down a stream needs no second pass.
#[inline]
fn push(record: &mut Record, bytes: &[u8], wants: &[Want], legacy_line: &mut Option<u64>) {
    let want = wants.get(record.cells.len()).copied().unwrap_or(Want::Spelling);
    // Of a column that is left out, all that matters is whether a cell is blank or labels a total.
    if want == Want::Nothing && bytes.first().is_some_and(u8::is_ascii_digit) {
        return record.cells.push(Cell::Unreadable("this column was left out"));
    }
    if want != Want::Spelling
        && let Ok(value) = fast_float2::parse::<f64, _>(bytes)
        && value.is_finite()
    {
        return record.cells.push(Cell::Number(value));
    }
    match std::str::from_utf8(bytes) {
        Ok(text) => record.push_text(text),
        Err(_) => {
            legacy_line.get_or_insert(record.number);
            record.push_text(&encoding_rs::WINDOWS_1252.decode_without_bom_handling(bytes).0);
        }
    }
}

/// The line ends in `bytes`, of which CR LF is one.
fn count_lines(bytes: &[u8]) -> u64 {
    let is_end = |&at: &usize| bytes[at] == b'\n' || bytes.get(at + 1) != Some(&b'\n');
    memchr2_iter(b'\n', b'\r', bytes).filter(is_end).count() as u64
}
