//! Settings, limits and errors of reading.

use mtrl_data::Place;

/// The largest input that is read. Each is refused at once with a message.
pub mod limits {
    /// Bytes in one row of a text file.
    pub const LINE_BYTES: usize = 16 << 20;
    /// Columns in a table.
    pub const COLUMNS: usize = 100_000;
}

/// The mark between a number's whole part and its fraction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Decimal {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

/// How to read a file. Whatever is unset is worked out from the file.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct ReadOptions {
    /// The ASCII character between cells. A space stands for any run of spaces and tabs.
    pub separator: Option<u8>,
    /// The decimal mark.
    pub decimal: Option<Decimal>,
    /// A text encoding's label, such as `shift_jis` or `windows-1251`.
    pub encoding: Option<String>,
    /// The line, or spreadsheet row, that holds the column names, counted from one.
    pub header_row: Option<u64>,
    /// A workbook's sheet, by name or by position from one.
    pub sheet: Option<String>,
    /// More spellings of a missing cell, such as `-999`.
    pub missing: Vec<String>,
    /// Column names that the caller expects. They help to find the sheet and the header row.
    pub expected: Vec<String>,
    /// The most bytes of cells that [`Chunks::read_all`](crate::Chunks::read_all) may hold.
    pub max_memory: Option<u64>,
    /// Whether text may be split into cells on the current rayon pool. The result is the same.
    pub parallel: bool,
}

/// Why a table could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    /// The bytes could not be had.
    #[error("cannot read {name}: {cause}")]
    #[non_exhaustive]
    Io {
        /// The source.
        name: String,
        /// What went wrong.
        cause: std::io::Error,
    },
    /// The source as a whole is empty, damaged, too large or not a table.
    #[error("{name}: {cause}")]
    #[non_exhaustive]
    File {
        /// The source.
        name: String,
        /// What is wrong, and what to change.
        cause: String,
    },
    /// A row is malformed.
    #[error("{place}: {cause}")]
    #[non_exhaustive]
    Row {
        /// The row.
        place: Place,
        /// What is wrong, and what to change.
        cause: String,
    },
    /// A cell does not hold what its column should.
    #[error("{place}, column `{column}`: {cause}")]
    #[non_exhaustive]
    Cell {
        /// The cell's row.
        place: Place,
        /// The cell's column.
        column: String,
        /// What is wrong, and what to change.
        cause: String,
    },
}

impl ReadError {
    pub(super) fn io(name: &str, cause: std::io::Error) -> Self {
        Self::Io { name: name.to_owned(), cause }
    }

    pub(super) fn file(name: &str, cause: impl ToString) -> Self {
        Self::File { name: name.to_owned(), cause: cause.to_string() }
    }

    pub(super) fn row(place: Place, cause: impl ToString) -> Self {
        Self::Row { place, cause: cause.to_string() }
    }
}

/// A cell's text as a message shows it: short, and with no control characters for the terminal.
pub(super) fn shown(text: &str) -> String {
    let mut short = String::new();
    for (count, c) in text.chars().enumerate() {
        match c {
            _ if count == 60 => return format!("`{short}…`"),
            c if c.is_control() => short.extend(c.escape_default()),
            c => short.push(c),
        }
    }
    format!("`{short}`")
}
