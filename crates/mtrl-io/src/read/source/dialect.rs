//! Working out a file's format from its first bytes, and the separator of delimited text.

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};

use super::tokens::{Step, Tokenizer};
use crate::read::header::{count_numbers, mode};
use crate::read::record::Record;

/// A format that is not plain text.
#[derive(Debug, Clone, Copy)]
pub(super) enum Format {
    Gzip,
    Zstd,
    Zip,
    Parquet,
    Stata,
    Spss,
    /// One that is not read, by its name.
    Other(&'static str),
}

/// Where a format has its mark, and that mark. The first that matches counts.
const MARKS: &[(usize, &[u8], Format)] = &[
    (0, b"\x1f\x8b", Format::Gzip),
    (0, b"\x28\xb5\x2f\xfd", Format::Zstd),
    (0, b"PK\x03\x04", Format::Zip),
    (0, b"<stata_dta>", Format::Stata),
    (0, b"$FL2", Format::Spss),
    (0, b"$FL3", Format::Spss),
    (257, b"ustar\0", Format::Other("a tar archive")),
    (257, b"ustar  \0", Format::Other("a tar archive")),
    (0, b"\xd0\xcf\x11\xe0", Format::Other("an old .xls workbook, or one with a password")),
    (0, b"\xfd7zXZ", Format::Other("compressed by xz, and must be unpacked")),
    (4, b"1AY&SY", Format::Other("compressed by bzip2, and must be unpacked")),
    (0, b"\x04\x22\x4d\x18", Format::Other("compressed by LZ4, and must be unpacked")),
    (0, b"7z\xbc\xaf", Format::Other("a 7z archive")),
    (0, b"Rar!\x1a", Format::Other("a RAR archive")),
    (0, b"%PDF", Format::Other("a PDF document")),
    (0, b"ARROW1\0", Format::Other("an Arrow or Feather file")),
    (0, b"\xff\xff\xff\xff", Format::Other("an Arrow stream")),
    (12, b"\xc2\xea\x81\x60", Format::Other("a SAS data set")),
    (0, b"HEADER RECORD***", Format::Other("a SAS transport file")),
    (0, b"X\n\0\0", Format::Other("an R data file")),
    (0, b"RDX3\n", Format::Other("an R data file")),
    (0, b"RDX2\n", Format::Other("an R data file")),
    (0, b"SQLite format 3", Format::Other("an SQLite database")),
    (0, b"\x89HDF", Format::Other("an HDF5 file")),
    (0, b"MATLAB 5.0", Format::Other("a MATLAB file")),
    (0, b"\x93NUMPY", Format::Other("a NumPy array")),
    (0, b"Obj\x01", Format::Other("an Avro file")),
];

pub(super) fn format(head: &[u8]) -> Option<Format> {
    match head {
        // A control character follows the mark, as it would not after a column named PAR1.
        [b'P', b'A', b'R', b'1', 0x15..0x20, ..] => Some(Format::Parquet),
        // Before Stata 13, a file starts with its version and its byte order.
        [102..=115, 0..=2, 1, ..] => Some(Format::Stata),
        [0x80, 2..=5, ..] => Some(Format::Other("a Python pickle")),
        _ => MARKS
            .iter()
            .find(|(at, mark, _)| head.get(*at..).is_some_and(|rest| rest.starts_with(mark)))
            .map(|own| own.2),
    }
}

/// The encoding that the web or Python calls `label`.
pub(super) fn encoding(label: &str) -> Option<&'static Encoding> {
    let label = label.trim().to_lowercase().replace('_', "-");
    let label = match label.as_str() {
        "cp932" => "shift_jis",
        "cp936" => "gbk",
        "cp949" => "euc-kr",
        "cp950" => "big5",
        "cp874" => "tis-620",
        "mac-roman" | "macroman" => "mac",
        "utf-16-le" => "utf-16le",
        "utf-16-be" => "utf-16be",
        other => other.trim_end_matches("-sig"),
    };
    [label, &label.replace('-', "")]
        .iter()
        .find_map(|own| Encoding::for_label_no_replacement(own.as_bytes()))
}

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
