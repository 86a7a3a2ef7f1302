//! Recognising a format from its first bytes, and opening it as a source of records.

mod ahead;
mod batches;
mod dialect;
#[cfg(feature = "xlsx")]
mod merges;
#[cfg(feature = "parquet")]
mod parquet;
#[cfg(feature = "spss")]
mod spss;
#[cfg(feature = "stata")]
mod stata;
mod text;
mod tokens;
mod typed;
#[cfg(feature = "xlsx")]
mod xlsx;

use std::fs::File;
use std::io::{self, Cursor, Read, Seek};
use std::path::Path;
use std::rc::Rc;

use mtrl_data::Place;

use self::dialect::Format;
use super::record::{Declared, Record, Want};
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
    pub declared: Vec<Declared>,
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
            declared: Vec::new(),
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
    #[cfg(feature = "parquet")]
    if path.is_dir() {
        return parquet::open_folder(path, &name);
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

/// `file`, if given, holds the same bytes as `stream`. `depth` counts the layers of compression removed.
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
    let unpacked =
        |inner: Stream<'a>| open(Box::new(Unpacked(inner)), None, name, options, depth + 1);
    match dialect::format(&head) {
        None => text::open(stream, &head, name, options),
        #[cfg(feature = "gzip")]
        Some(Format::Gzip) if depth < 2 => {
            unpacked(Box::new(flate2::read::MultiGzDecoder::new(stream)))
        }
        #[cfg(feature = "zstd")]
        Some(Format::Zstd) if depth < 2 => unpacked(Box::new(
            zstd::Decoder::new(stream).map_err(|cause| ReadError::io(name, cause))?,
        )),
        #[cfg(feature = "xlsx")]
        Some(Format::Zip) => xlsx::open(on_disk(stream, file, name)?, name, options),
        #[cfg(feature = "parquet")]
        Some(Format::Parquet) => parquet::open(on_disk(stream, file, name)?, name),
        #[cfg(feature = "stata")]
        Some(Format::Stata) => stata::open(on_disk(stream, file, name)?, name),
        #[cfg(feature = "spss")]
        Some(Format::Spss) => spss::open(on_disk(stream, file, name)?, name),
        Some(Format::Other(what)) => Err(unread(name, what)),
        Some(_) if depth == 2 => Err(unread(name, "compressed several times over")),
        Some(format) => Err(ReadError::file(
            name,
            format!("this build lacks the feature that reads {format:?}"),
        )),
    }
}

/// The refusal of a file that is `what`.
fn unread(name: &str, what: &str) -> ReadError {
    ReadError::file(name, format!("it is {what}; save the table as CSV, xlsx or Parquet"))
}

/// A decoder whose errors say what they are about.
struct Unpacked<'a>(Stream<'a>);

impl Read for Unpacked<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| match error.raw_os_error() {
            Some(_) => error,
            None => {
                io::Error::other(format!("its compressed data is damaged or cut short ({error})"))
            }
        })
    }
}

/// The bytes of `stream` as a file that can be read out of order.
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
