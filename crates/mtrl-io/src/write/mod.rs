//! Writing tables.

#[cfg(feature = "parquet")]
mod parquet;

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use crate::{AtomicFile, WriteError, check_ending};

enum Sink<'a> {
    Stream(BufWriter<Box<dyn Write + 'a>>),
    File(AtomicFile),
    #[cfg(feature = "gzip")]
    Gzip(Box<flate2::write::GzEncoder<AtomicFile>>),
    #[cfg(feature = "zstd")]
    Zstd(zstd::Encoder<'static, AtomicFile>),
    #[cfg(feature = "parquet")]
    Parquet(Box<parquet::Columns>),
}

/// Writes a table as UTF-8 CSV, a cell at a time.
///
/// Text that a spreadsheet would run as a formula gets a leading apostrophe, unless the writer is
/// [`raw`](Writer::raw). Numbers, and text that is a number, are never escaped.
///
/// ```
/// let mut bytes = Vec::new();
/// let mut writer = mtrl_io::Writer::new(&mut bytes, "memory");
/// writer.text("=1+1").text("-1").text("a,b").number(0.5).end_row()?;
/// writer.finish()?;
/// assert_eq!(bytes, b"'=1+1,-1,\"a,b\",0.5\n");
/// # Ok::<(), mtrl_io::WriteError>(())
/// ```
pub struct Writer<'a> {
    sink: Sink<'a>,
    path: PathBuf,
    separator: char,
    raw: bool,
    row: String,
}

impl<'a> Writer<'a> {
    /// Writes to a stream, which errors call `name`.
    pub fn new(stream: impl Write + 'a, name: &str) -> Self {
        let sink = Sink::Stream(BufWriter::with_capacity(1 << 16, Box::new(stream)));
        Self { sink, path: name.into(), separator: ',', raw: false, row: String::new() }
    }

    /// Writes a file that appears on [`Writer::finish`]. A name ending in `.tsv` gets tabs, and one ending in `.gz` or `.zst` is
    /// compressed. One ending in `.parquet` gets that format, with the first row for the columns' names.
    pub fn create(path: impl AsRef<Path>) -> Result<Self, WriteError> {
        let (path, failed) = (path.as_ref(), |cause| WriteError::new(path.as_ref(), cause));
        let name = PathBuf::from(path.to_string_lossy().to_lowercase());
        let file = AtomicFile::create(path)?;
        let (sink, text_name) = match name.extension().and_then(|own| own.to_str()) {
            #[cfg(feature = "gzip")]
            Some("gz") => (
                Sink::Gzip(flate2::write::GzEncoder::new(file, Default::default()).into()),
                name.with_extension(""),
            ),
            #[cfg(feature = "zstd")]
            Some("zst") => {
                (Sink::Zstd(zstd::Encoder::new(file, 0).map_err(failed)?), name.with_extension(""))
            }
            #[cfg(feature = "parquet")]
            Some("parquet") => (Sink::Parquet(parquet::Columns::new(file).into()), PathBuf::new()),
            _ => (Sink::File(file), name),
        };
        check_ending(&text_name, &["csv", "tsv"]).map_err(|error| failed(error.cause))?;
        let separator =
            if text_name.extension().is_some_and(|own| own == "tsv") { '\t' } else { ',' };
        Ok(Self { sink, path: path.to_owned(), separator, raw: false, row: String::new() })
    }

    /// Whether to leave formula-like text unescaped, so that it still joins with its source.
    pub fn raw(mut self, raw: bool) -> Self {
        self.raw = raw;
        self
    }

    /// Adds a text cell to the row.
    pub fn text(&mut self, text: &str) -> &mut Self {
        #[cfg(feature = "parquet")]
        if let Sink::Parquet(columns) = &mut self.sink {
            columns.text(text);
            return self;
        }
        let is_number = |text: &str| text.replacen(',', ".", 1).parse().is_ok_and(f64::is_finite);
        let escape = !self.raw
            && text.trim_start().starts_with(['=', '+', '-', '@'])
            && !is_number(text.trim());
        // A spreadsheet may split at semicolons or tabs whatever the separator is.
        let quote = text.contains([',', ';', '\t', '"', '\n', '\r']);
        self.row.extend(quote.then_some('"'));
        self.row.extend(escape.then_some('\''));
        if quote {
            self.row.push_str(&text.replace('"', "\"\""));
            self.row.push('"');
        } else {
            self.row.push_str(text);
        }
        self.row.push(self.separator);
        self
    }

    /// Adds a number, in the fewest digits that read back exactly. NaN is a blank cell.
    pub fn number(&mut self, value: f64) -> &mut Self {
        #[cfg(feature = "parquet")]
        if let Sink::Parquet(columns) = &mut self.sink {
            columns.number(value);
            return self;
        }
        if !value.is_nan() {
            self.row.push_str(shortest(&mut zmij::Buffer::new(), value));
        }
        self.row.push(self.separator);
        self
    }

    /// Ends the row.
    pub fn end_row(&mut self) -> Result<(), WriteError> {
        self.row.pop();
        // Most readers would skip a row of one blank cell as an empty line.
        self.row.push_str(if self.row.is_empty() { "\"\"\n" } else { "\n" });
        let bytes = self.row.as_bytes();
        let written = match &mut self.sink {
            Sink::Stream(stream) => stream.write_all(bytes),
            Sink::File(file) => file.write_all(bytes),
            #[cfg(feature = "gzip")]
            Sink::Gzip(file) => file.write_all(bytes),
            #[cfg(feature = "zstd")]
            Sink::Zstd(file) => file.write_all(bytes),
            #[cfg(feature = "parquet")]
            Sink::Parquet(columns) => columns.end_row().map_err(std::io::Error::other),
        };
        self.row.clear();
        written.map_err(|cause| WriteError::new(&self.path, cause))
    }

    /// Flushes a stream, or puts a file in place.
    pub fn finish(self) -> Result<(), WriteError> {
        let failed = |cause| WriteError::new(&self.path, cause);
        match self.sink {
            Sink::Stream(mut stream) => stream.flush().map_err(failed),
            Sink::File(file) => file.commit(),
            #[cfg(feature = "gzip")]
            Sink::Gzip(file) => file.finish().map_err(failed)?.commit(),
            #[cfg(feature = "zstd")]
            Sink::Zstd(file) => file.finish().map_err(failed)?.commit(),
            #[cfg(feature = "parquet")]
            Sink::Parquet(columns) => {
                columns.finish().map_err(|cause| failed(std::io::Error::other(cause)))?.commit()
            }
        }
    }
}

/// The shortest text that reads back as `value`, with no `.0` on a whole number.
pub(crate) fn shortest(buffer: &mut zmij::Buffer, value: f64) -> &str {
    let text = buffer.format(value + 0.0);
    text.strip_suffix(".0").unwrap_or(text)
}
