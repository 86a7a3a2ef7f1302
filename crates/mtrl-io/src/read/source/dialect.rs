//! Working out whether bytes are delimited text, and its separator.

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};

use super::tokens::{Step, Tokenizer};
use crate::read::header::{count_numbers, mode};
use crate::read::record::Record;

/// Refuses first bytes that no supported encoding explains.
pub(super) fn check_is_text(head: &[u8]) -> Result<(), &'static str> {
    if head.starts_with(&[0xff, 0xfe, 0, 0]) || head.starts_with(&[0, 0, 0xfe, 0xff]) {
        return Err("it is UTF-32 text; save it as UTF-8");
    }
    let controls = head.iter().filter(|b| matches!(b, 1..=8 | 14..=25 | 28..=29)).count();
    let is_binary = controls > 2 + head.len() / 32 || head.first() == Some(&0);
    if is_binary && Encoding::for_bom(head).is_none() && unmarked_utf16(head).is_none() {
        return Err("it is not text; save the table as CSV, xlsx or Parquet");
    }
    Ok(())
}

/// UTF-16 without a byte order mark shows in that every other byte of a digit or a Latin letter is zero.
pub(super) fn unmarked_utf16(head: &[u8]) -> Option<&'static Encoding> {
    let zeros = |parity| head.iter().skip(parity).step_by(2).filter(|&&b| b == 0).count();
    let is_high = |parity| zeros(parity) > head.len() / 4 && zeros(1 - parity) <= zeros(parity) / 8;
    is_high(1).then_some(UTF_16LE).or(is_high(0).then_some(UTF_16BE))
}

/// Names the format of text that would otherwise be read as a table of nonsense.
pub(super) fn other_format(text: &[u8]) -> Option<&'static str> {
    let start: Vec<u8> = text
        .iter()
        .take(256)
        .filter(|b| !b.is_ascii_whitespace())
        .map(u8::to_ascii_lowercase)
        .collect();
    let starts = |marks: &[&str]| marks.iter().any(|mark| start.starts_with(mark.as_bytes()));
    if starts(&["{\"", "[{"]) {
        Some("JSON")
    } else {
        starts(&["<!doctype", "<html", "<?xml", "<table"]).then_some("HTML or XML")
    }
}

/// The separator that gives the most of the first rows one width. Ties go to the one that comes
/// first below: commas occur in numbers and in prose, and tabs hardly ever.
pub(super) fn separator(text: &[u8]) -> u8 {
    let mut best = (0, b',');
    for separator in [b'\t', b';', b',', b'|', b' '] {
        let rows = first_rows(text, separator);
        let sound = || rows.iter().filter(|row| row.fault.is_none());
        let (width, count) = mode(sound().map(|row| row.cells.len()).filter(|&width| width > 1));
        // A header has the rows' width, or one cell less, and is not all numbers.
        let has_header = sound().any(|row| {
            row.cells.len() > 1
                && row.cells.len() + 1 >= width
                && count_numbers(row) < row.cells.len()
        });
        let is_plausible = match separator {
            b' ' => {
                2 * best.0 < count
                    && has_header
                    && sound().filter(|row| count_numbers(row) > 0).count() * 2 >= count
            }
            _ => has_header,
        };
        if is_plausible && count > best.0 {
            best = (count, separator);
        }
    }
    best.1
}

fn first_rows(mut text: &[u8], separator: u8) -> Vec<Record> {
    let mut tokenizer = Tokenizer::new(separator);
    let mut rows = Vec::new();
    while rows.len() < 200 {
        let mut record = Record::default();
        let Step::Row { bytes, .. } = tokenizer.row(text, &[], &mut record) else { break };
        text = &text[bytes..];
        rows.extend((!record.is_blank()).then_some(record));
    }
    rows
}
