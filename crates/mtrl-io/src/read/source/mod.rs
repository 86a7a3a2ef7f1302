//! Recognising a format from its first bytes, and opening it as a source of records.

mod ahead;
#[cfg(any(feature = "parquet", feature = "xlsx"))]
mod date;
mod dialect;
#[cfg(feature = "xlsx")]
mod merges;
#[cfg(feature = "parquet")]
mod parquet;
mod text;
mod tokens;
#[cfg(feature = "xlsx")]
mod xlsx;

use std::fs::File;
use std::io::{self, Cursor, Read, Seek};
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use mtrl_data::Place;

use super::record::{Record, Stored, Want};
use super::{ReadError, ReadOptions};

type Stream<'a> = Box<dyn Read + 'a>;

pub(super) trait Source {
    /// Fills `record` with the next row, or returns false at the end. `wants` may be short; once
    /// it asks nothing of a column, it never asks again.
    fn next(&mut self, record: &mut Record, wants: &[Want]) -> Result<bool, ReadError>;

    /// The share read, if the source knows it.
    fn fraction(&self) -> Option<f64> {
        None
    }

    /// Something that the source assumed.
    fn notice(&self) -> Option<String> {
        None
    }
}

pub(super) struct Input<'a> {
    pub source: Box<dyn Source + 'a>,
    /// The source's name, and whether it counts lines or rows.
    pub origin: Place,
    /// The separator of a text file.
    pub separator: Option<u8>,
    /// Whether the first record is certainly the header and every other is data, even if blank.
    pub has_schema: bool,
    /// What a file with a schema declares each column to hold.
    pub stored: Vec<Stored>,
    /// For each of those, its levels in the order that the file gives them, if it does.
    pub orders: Vec<Option<Arc<[String]>>>,
    /// The columns that the file declares to be a data frame's index.
    pub index: Vec<String>,
    /// A file on disk and its size, whose position tells how much has been read.
    meter: Option<(Rc<File>, u64)>,
}

impl<'a> Input<'a> {
    fn new(source: impl Source + 'a, origin: Place) -> Self {
        Self {
            source: Box::new(source),
            origin,
            separator: None,
            has_schema: false,
            stored: Vec::new(),
            orders: Vec::new(),
            index: Vec::new(),
            meter: None,
        }
    }

    /// The next record that is not a blank row.
    pub fn next_filled(&mut self, record: &mut Record, wants: &[Want]) -> Result<bool, ReadError> {
        while self.source.next(record, wants)? {
            if self.has_schema || !record.is_blank() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn fraction(&self) -> Option<f64> {
        let by_position = || {
            let (file, size) = self.meter.as_ref().filter(|_| self.separator.is_some())?;
            Some((&**file).stream_position().ok()? as f64 / *size as f64)
        };
        self.source.fraction().or_else(by_position).map(|fraction| fraction.min(1.0))
    }
}

struct Shared(Rc<File>);

impl Read for Shared {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (&*self.0).read(buffer)
    }
}

pub(super) fn open_file<'a>(path: &Path, options: &ReadOptions) -> Result<Input<'a>, ReadError> {
    let name = path.display().to_string();
    let failed = |cause| ReadError::io(&name, cause);
    if path.is_dir() {
        return Err(ReadError::file(&name, "it is a folder; name one file"));
    }
    let file = Rc::new(File::open(path).map_err(failed)?);
    let metadata = file.metadata().map_err(failed)?;
    let seekable = metadata.is_file().then_some(&*file);
    let mut input = open(Box::new(Shared(file.clone())), seekable, &name, options, 0)?;
    input.meter = (metadata.is_file() && metadata.len() > 0).then_some((file, metadata.len()));
    Ok(input)
}

pub(super) fn open_stream<'a>(
    stream: Stream<'a>,
    name: &str,
    options: &ReadOptions,
) -> Result<Input<'a>, ReadError> {
    open(stream, None, name, options, 0)
}

/// `file`, if given, holds the same bytes as `stream`. `depth` counts the layers of gzip removed.
#[allow(unused_variables, reason = "which are used depends on the features")]
fn open<'a>(
    mut stream: Stream<'a>,
    file: Option<&File>,
    name: &str,
    options: &ReadOptions,
    depth: usize,
) -> Result<Input<'a>, ReadError> {
    let mut head = Vec::new();
    stream.by_ref().take(512).read_to_end(&mut head).map_err(|cause| ReadError::io(name, cause))?;
    let stream: Stream<'a> = Box::new(Cursor::new(head.clone()).chain(stream));
    let refuse = |what: &str| {
        let cause = format!("it is {what}; save the table as CSV, xlsx or Parquet");
        Err(ReadError::file(name, cause))
    };
    let lacks =
        |feature: &str| ReadError::file(name, format!("this build lacks the `{feature}` feature"));
    match head[..] {
        [0x1f, 0x8b, ..] if depth == 2 => refuse("compressed several times over"),
        #[cfg(feature = "gzip")]
        [0x1f, 0x8b, ..] => {
            let inflated = Gzip(flate2::read::MultiGzDecoder::new(stream));
            open(Box::new(inflated), None, name, options, depth + 1)
        }
        #[cfg(not(feature = "gzip"))]
        [0x1f, 0x8b, ..] => Err(lacks("gzip")),
        #[cfg(feature = "xlsx")]
        [b'P', b'K', 3, 4, ..] => xlsx::open(on_disk(stream, file, name)?, name, options),
        #[cfg(not(feature = "xlsx"))]
        [b'P', b'K', 3, 4, ..] => Err(lacks("xlsx")),
        // A control character follows the mark, as it would not after a column named PAR1.
        #[cfg(feature = "parquet")]
        [b'P', b'A', b'R', b'1', 0x15..0x20, ..] => {
            parquet::open(on_disk(stream, file, name)?, name)
        }
        #[cfg(not(feature = "parquet"))]
        [b'P', b'A', b'R', b'1', 0x15..0x20, ..] => Err(lacks("parquet")),
        [0xd0, 0xcf, 0x11, 0xe0, ..] => refuse("an old .xls workbook, or one with a password"),
        [0x28, 0xb5, 0x2f, 0xfd, ..]
        | [0xfd, b'7', b'z', b'X', b'Z', ..]
        | [b'B', b'Z', b'h', _, b'1', b'A', ..] => {
            Err(ReadError::file(name, "only gzip compression is read; unpack the file first"))
        }
        [b'%', b'P', b'D', b'F', ..] => refuse("a PDF document"),
        _ => text::open(stream, &head, name, options),
    }
}

#[cfg(feature = "gzip")]
struct Gzip<R>(R);

#[cfg(feature = "gzip")]
impl<R: Read> Read for Gzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| match error.raw_os_error() {
            Some(_) => error,
            None => io::Error::other(format!("its gzip data is damaged or cut short ({error})")),
        })
    }
}

/// The bytes of `stream` as a file that can be read out of order.
#[cfg(any(feature = "parquet", feature = "xlsx"))]
fn on_disk(mut stream: Stream<'_>, file: Option<&File>, name: &str) -> Result<File, ReadError> {
    let mut copy = || {
        let mut copy = match file {
            Some(file) => file.try_clone()?,
            None => {
                let mut copy = tempfile::tempfile()?;
                io::copy(&mut stream, &mut copy)?;
                copy
            }
        };
        copy.rewind()?;
        Ok(copy)
    };
    copy().map_err(|cause| ReadError::io(name, cause))
}

/// Runs another crate's decoder, which may panic on a damaged file.
#[cfg(any(feature = "parquet", feature = "xlsx"))]
fn contained<T, E: ToString>(decode: impl FnOnce() -> Result<T, E>) -> Result<T, String> {
    match std::panic::catch_unwind(std::panic::AssertUnwindSafe(decode)) {
        Ok(result) => result.map_err(|error| error.to_string()),
        Err(_) => Err("its contents contradict themselves".into()),
    }
}
