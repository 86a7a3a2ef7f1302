//! Splitting the bytes of one row into cells.
//!
//! This is not left to the `csv` crate because that reads an unclosed quote as one long cell and
//! miscounts lines, and because reading a number while looking for its end saves a pass.

use memchr::{memchr, memchr3};

use super::digits::leading_number;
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
    pub separator: u8,
    /// The first line with a cell that was not UTF-8.
    pub legacy_line: Option<u64>,
    unquoted: Vec<u8>,
}

impl Tokenizer {
    pub fn new(separator: u8) -> Self {
        Self { separator, legacy_line: None, unquoted: Vec::new() }
    }

    /// Reads the row at the start of `bytes` into the cleared `record`.
    pub fn row(&mut self, bytes: &[u8], wants: &[Want], record: &mut Record) -> Step {
        let separator = self.separator;
        let spaced = separator == b' ';
        let ends_cell =
            |b: u8| b == separator || b == b'\n' || b == b'\r' || (spaced && b == b'\t');
        let is_padding = |b: u8| b == b' ' || (b == b'\t' && separator != b'\t');
        let (mut at, mut lines) = (0, 1);
        loop {
            while bytes.get(at).is_some_and(|&b| is_padding(b)) {
                at += 1;
            }
            let rest = &bytes[at..];
            if wants.get(record.cells.len()).is_some_and(|&want| want != Want::Spelling)
                && let Some((value, length)) = leading_number(rest)
                && rest.get(length).is_some_and(|&b| ends_cell(b))
            {
                record.cells.push(Cell::Number(value));
                at += length;
                if rest[length] == separator {
                    at += 1;
                    continue;
                }
            } else {
                let quoted = match rest.first() {
                    Some(b'"') => match self.unquote(rest) {
                        Some(length) => length,
                        None => return Step::Unfinished { in_quotes: true },
                    },
                    _ => 0,
                };
                let tail = &rest[quoted..];
                let length = match spaced {
                    true => tail.iter().position(|&b| ends_cell(b)),
                    false => memchr3(separator, b'\n', b'\r', tail),
                };
                let Some(length) = length else { return Step::Unfinished { in_quotes: false } };
                if quoted > 0 {
                    record.starts_quoted |= record.cells.is_empty();
                    lines += count_lines(&self.unquoted);
                    if !tail[..length].iter().all(|&b| is_padding(b)) {
                        record.fault = Some(STRAY_QUOTE);
                    }
                    push(record, &self.unquoted, &mut self.legacy_line);
                } else if length > 0 || !spaced {
                    push(record, &tail[..length], &mut self.legacy_line);
                }
                at += quoted + length;
                if record.cells.len() > limits::COLUMNS {
                    return Step::TooManyCells;
                }
            }
            match (bytes[at], bytes.get(at + 1)) {
                (b'\r', None) => return Step::Unfinished { in_quotes: false },
                (b'\r', Some(b'\n')) => return Step::Row { bytes: at + 2, lines },
                (b'\r' | b'\n', _) => return Step::Row { bytes: at + 1, lines },
                _ => at += 1,
            }
        }
    }

    /// Copies out the quoted text that starts `bytes`, and returns its length with the quotes.
    fn unquote(&mut self, bytes: &[u8]) -> Option<usize> {
        self.unquoted.clear();
        let mut at = 1;
        loop {
            let quote = at + memchr(b'"', &bytes[at..])?;
            self.unquoted.extend_from_slice(&bytes[at..quote]);
            if *bytes.get(quote + 1)? != b'"' {
                return Some(quote + 1);
            }
            self.unquoted.push(b'"');
            at = quote + 2;
        }
    }
}

/// Each cell is decoded alone, so a legacy byte far down a stream needs no second pass.
fn push(record: &mut Record, bytes: &[u8], legacy_line: &mut Option<u64>) {
    match std::str::from_utf8(bytes) {
        Ok(text) => record.push_text(text),
        Err(_) => {
            legacy_line.get_or_insert(record.number);
            record.push_text(&encoding_rs::WINDOWS_1252.decode_without_bom_handling(bytes).0);
        }
    }
}

fn count_lines(bytes: &[u8]) -> u64 {
    let is_end = |&at: &usize| bytes[at] == b'\n' || bytes.get(at + 1) != Some(&b'\n');
    memchr::memchr2_iter(b'\n', b'\r', bytes).filter(is_end).count() as u64
}
