//! The model file: versioned JSON, streamed in and out, and checked before it is trusted.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::path::Path;

use mtrl_opt::Learned;
use serde::{Deserialize, Serialize};

use crate::encode::Encoding;
use crate::limits::MAX_MODEL_BYTES;
use crate::{Error, FitReport, Model, Settings};

/// The model-file format that this version writes, and the newest that it reads.
pub const FORMAT: u64 = 1;

const BUFFER: usize = 1 << 16;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Contents<'a> {
    format: u64,
    settings: Cow<'a, Settings>,
    fit: Cow<'a, FitReport>,
    encoding: Cow<'a, Encoding>,
    tasks: Cow<'a, [String]>,
    rows: Cow<'a, [usize]>,
    learned: Cow<'a, Learned>,
    #[serde(default, skip_serializing)]
    checksum: Option<String>,
}

impl Model {
    /// Writes the model to `path`, which is replaced whole or left as it was.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        Ok(mtrl_io::write_atomically(path, |file| self.write_json(file))?)
    }

    /// Writes what [`Model::save`] would to `out`.
    pub fn write_json(&self, mut out: impl Write) -> io::Result<()> {
        let contents = Contents {
            format: FORMAT,
            settings: Cow::Borrowed(&self.settings),
            fit: Cow::Borrowed(&self.report),
            encoding: Cow::Borrowed(&self.encoding),
            tasks: Cow::Borrowed(&self.tasks),
            rows: Cow::Borrowed(&self.rows),
            learned: Cow::Borrowed(&self.learned),
            checksum: None,
        };
        let mut buffered = BufWriter::with_capacity(BUFFER, Summed::new(&mut out, "}".len()));
        serde_json::to_writer(&mut buffered, &contents)?;
        let sum = buffered.into_inner().map_err(io::IntoInnerError::into_error)?.sum();
        writeln!(out, "{}", trailer(&sum))
    }

    /// Reads a model file. One that is damaged, edited, too large or of a newer format is an
    /// [`Error::File`].
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let load = || {
            let found = std::fs::metadata(path).map_err(unreadable)?;
            check_length(found.len())?;
            if found.is_file() {
                return decode(|| File::open(path));
            }
            // A pipe can be read only once.
            let mut bytes = Vec::new();
            let read = |pipe: File| pipe.take(MAX_MODEL_BYTES + 1).read_to_end(&mut bytes);
            check_length(File::open(path).and_then(read).map_err(unreadable)? as u64)?;
            decode(|| Ok(&bytes[..]))
        };
        load().map_err(|why| Error::File(format!("{} {why}", path.display())))
    }

    /// As [`Model::load`], from a file's bytes.
    pub fn from_json(bytes: &[u8]) -> Result<Self, Error> {
        let model = check_length(bytes.len() as u64).and_then(|()| decode(|| Ok(bytes)));
        model.map_err(|why| Error::File(format!("the model file {why}")))
    }
}

fn unreadable(error: impl std::fmt::Display) -> String {
    format!("cannot be read: {error}")
}

fn check_length(bytes: u64) -> Result<(), String> {
    if bytes > MAX_MODEL_BYTES {
        return Err(format!("is larger than {} GiB, the limit for a model", MAX_MODEL_BYTES >> 30));
    }
    Ok(())
}

/// The model, or the end of a sentence that says what is wrong with its file.
fn decode<R: Read>(open: impl Fn() -> io::Result<R>) -> Result<Model, String> {
    let mut summed = Summed::new(open().map_err(unreadable)?, trailer("01234567").len());
    let contents: Contents = serde_json::from_reader(BufReader::with_capacity(BUFFER, &mut summed))
        .map_err(|error| open().map_or_else(unreadable, |again| diagnose(again, &error)))?;
    check_format(contents.format)?;
    if contents.checksum.is_some_and(|written| written != summed.sum()) {
        return Err("has been changed since it was saved: its checksum does not match".into());
    }
    let Contents { settings, fit, encoding, tasks, rows, learned, .. } = contents;
    Model::assemble(
        settings.into_owned(),
        fit.into_owned(),
        encoding.into_owned(),
        tasks.into_owned(),
        rows.into_owned(),
        learned.into_owned(),
    )
    .map_err(|why| format!("is damaged: {why}"))
}

fn check_format(format: u64) -> Result<(), String> {
    match format {
        FORMAT => Ok(()),
        0 => Err("is damaged: there is no format 0".into()),
        _ => Err(format!(
            "has format {format}, but this version reads format {FORMAT}; upgrade mtrl"
        )),
    }
}

/// Tells a newer or foreign file from a damaged one, by reading it again for its format alone.
fn diagnose(file: impl Read, error: &serde_json::Error) -> String {
    #[derive(Deserialize)]
    struct Versioned {
        format: Option<u64>,
    }
    let mut file = BufReader::with_capacity(BUFFER, file);
    let start = io::BufRead::fill_buf(&mut file).unwrap_or_default().trim_ascii_start();
    match start.first() {
        _ if error.is_io() => return unreadable(error),
        None => return "is empty".into(),
        Some(b'{') => {}
        Some(_) => return "is not an mtrl model, which is a JSON object".into(),
    }
    match serde_json::from_reader(file) {
        Ok(Versioned { format: None }) => "is not an mtrl model: it has no `format`".into(),
        Ok(Versioned { format: Some(format) }) if format != FORMAT => {
            check_format(format).err().unwrap_or_default()
        }
        _ if error.is_eof() => "is damaged: it has been cut short".into(),
        _ => format!("is damaged: {error}"),
    }
}

/// What ends a file, in place of its object's closing brace.
fn trailer(sum: &str) -> String {
    format!(r#","checksum":"{sum}"}}"#)
}

/// A stream with the CRC-32 of its bytes, apart from white space and the last `spared` others.
/// A writer holds those last bytes back.
struct Summed<S> {
    stream: S,
    hasher: crc32fast::Hasher,
    spared: usize,
    pending: Vec<u8>,
    held: Vec<u8>,
}

impl<S> Summed<S> {
    fn new(stream: S, spared: usize) -> Self {
        let hasher = crc32fast::Hasher::new();
        Self { stream, hasher, spared, pending: Vec::new(), held: Vec::new() }
    }

    fn add(&mut self, bytes: &[u8]) {
        // Few files have any white space, and looking for it without stopping vectorises.
        if bytes.iter().fold(false, |found, byte| found | (*byte <= b' ')) {
            self.pending.extend(bytes.iter().filter(|byte| !byte.is_ascii_whitespace()));
        } else {
            self.pending.extend_from_slice(bytes);
        }
        let ready = self.pending.len().saturating_sub(self.spared);
        self.hasher.update(&self.pending[..ready]);
        self.pending.drain(..ready);
    }

    fn sum(self) -> String {
        format!("{:08x}", self.hasher.finalize())
    }
}

impl<R: Read> Read for Summed<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.stream.read(buffer)?;
        self.add(&buffer[..count]);
        Ok(count)
    }
}

impl<W: Write> Write for Summed<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.add(bytes);
        self.held.extend_from_slice(bytes);
        let ready = self.held.len().saturating_sub(self.spared);
        self.stream.write_all(&self.held[..ready])?;
        self.held.drain(..ready);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush()
    }
}
