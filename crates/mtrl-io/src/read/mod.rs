//! Reading a table: a source gives records, the header names their cells, and builders turn the
//! cells into columns.

mod chunks;
mod column;
mod header;
mod number;
mod options;
mod record;
mod source;
mod totals;

use std::io::Read;
use std::path::Path;

pub use chunks::{Chunk, Chunks, Progress};
use header::Header;
use mtrl_data::ColumnKind;
pub use options::{Decimal, ReadError, ReadOptions, limits};
use record::Record;
use source::Input;

/// The header, the decimal mark and the columns' types are decided from this many rows, or from as
/// many as fill `SAMPLE_BYTES`.
const SAMPLE_ROWS: usize = 1000;
const SAMPLE_BYTES: usize = 8 << 20;

/// A table whose header has been read. Choose what to read with [`Reader::select`].
pub struct Reader<'a> {
    input: Input<'a>,
    header: Header,
    /// The first rows below the header.
    sample: Vec<Record>,
    options: ReadOptions,
    notices: Vec<String>,
}

impl<'a> Reader<'a> {
    /// Opens a file of any supported format, whatever its name. A folder of Parquet files is one table, and the path `-` is
    /// standard input.
    pub fn open(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Self, ReadError> {
        match path.as_ref() {
            path if path == Path::new("-") => {
                Self::new(std::io::stdin(), "standard input", options)
            }
            path => Self::start(source::open_file(path, options)?, options),
        }
    }

    /// Reads from a stream, which messages call `name`. Anything but text must be
    /// read out of order, and is first copied to a temporary file.
    pub fn new(
        stream: impl Read + 'a,
        name: &str,
        options: &ReadOptions,
    ) -> Result<Self, ReadError> {
        Self::start(source::open_stream(Box::new(stream), name, options)?, options)
    }

    fn start(mut input: Input<'a>, options: &ReadOptions) -> Result<Self, ReadError> {
        let (mut sample, mut bytes) = (Vec::new(), 0);
        let mut record = Record::default();
        while sample.len() < SAMPLE_ROWS
            && (bytes < SAMPLE_BYTES || sample.len() < 3)
            && input.next_filled(&mut record, &[])?
        {
            bytes += record.size();
            sample.push(record.clone());
        }
        let origin = &input.origin;
        if sample.is_empty() {
            return Err(ReadError::file(
                origin.source(),
                match options.header_row {
                    Some(row) if row > 1 => {
                        format!("there is nothing from row {row} on; check --header-row")
                    }
                    _ => "it is empty; a table needs a row of column names, then its data".into(),
                },
            ));
        }
        let is_known = input.has_schema || options.header_row.is_some();
        let index = if is_known { 0 } else { header::find(&sample, &options.expected) };
        let mut header =
            Header::new(&sample[index], &sample[index + 1..], input.separator, origin)?;
        header::uncomment(&mut header.names, &options.expected);
        let mut notices = Vec::new();
        if index > 0 {
            notices.push(format!(
                "{}: took this row as the header and left out what stands above it (--header-row \
                 chooses another)",
                origin.at(sample[index].number)
            ));
        }
        sample.drain(..=index);
        Ok(Self { input, header, sample, options: options.clone(), notices })
    }

    /// What messages call the source.
    pub fn name(&self) -> &str {
        self.input.origin.source()
    }

    /// The columns' names. Unnamed columns, such as the index of R or pandas, are left out.
    pub fn names(&self) -> &[String] {
        &self.header.names
    }

    /// The names that the file declares to be a data frame's index, as Parquet from pandas does.
    /// Such a column labels the rows, and should be a feature only for a user who asks.
    pub fn index_names(&self) -> &[String] {
        &self.input.index
    }

    /// Starts reading rows, with one kind for each of [`Reader::names`].
    pub fn select(self, kinds: &[ColumnKind]) -> Result<Chunks<'a>, ReadError> {
        self.select_and_keep(kinds, &[])
    }

    /// As [`Reader::select`], and also copies the columns with the indices `keep`, as they are
    /// written, into [`Chunk::kept`].
    pub fn select_and_keep(
        self,
        kinds: &[ColumnKind],
        keep: &[usize],
    ) -> Result<Chunks<'a>, ReadError> {
        let count = self.names().len();
        if kinds.len() != count || keep.iter().any(|&index| index >= count) {
            let cause = format!("the columns asked for are not the {count} that the table has");
            return Err(ReadError::file(self.name(), cause));
        }
        Ok(Chunks::new(self, kinds, keep))
    }
}
