//! A model as JSON, streamed in and out.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};

use mtrl_opt::Learned;
use mtrl_records::v1;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::checksum::{Summed, trailer};
use super::contents::{Contents, FORMAT, IntoBody};
use crate::error::FileFault;
use crate::model::Model;

const BUFFER: usize = 1 << 16;

pub(super) fn encode(model: &Model, mut out: impl Write) -> io::Result<()> {
    let mut buffered = BufWriter::with_capacity(BUFFER, Summed::new(&mut out, "}".len(), FORMAT));
    serde_json::to_writer(&mut buffered, &Contents::of(model))?;
    let sum = buffered.into_inner().map_err(io::IntoInnerError::into_error)?.sum();
    writeln!(out, "{}", trailer(&sum))
}

pub(super) fn decode<R: Read>(open: impl Fn() -> io::Result<R>) -> Result<Model, FileFault> {
    match Outline::of(open()?)? {
        Outline { format: None, .. } => Err(FileFault::Foreign(": it has no `format`")),
        Outline { format: Some(0), .. } => Err(FileFault::damaged("there is no format 0")),
        Outline { format: Some(1), learned: Some(Rule { spreads: Some(_) }) } => {
            checked::<v1::Hierarchical>(open()?, 1)
        }
        Outline { format: Some(format @ 1..=FORMAT), .. } => checked::<Learned>(open()?, format),
        Outline { format: Some(found), .. } => {
            Err(FileFault::TooNew { what: "format", found, newest: FORMAT })
        }
    }
}

/// The file's model, if it matches any checksum that it holds.
fn checked<L: DeserializeOwned + IntoBody>(
    file: impl Read,
    format: u64,
) -> Result<Model, FileFault> {
    let mut summed = Summed::new(file, trailer("01234567").len(), format);
    let contents: Contents<'_, L> =
        serde_json::from_reader(BufReader::with_capacity(BUFFER, &mut summed)).map_err(damaged)?;
    if contents.checksum.as_ref().is_some_and(|written| *written != summed.sum()) {
        return Err(FileFault::Changed);
    }
    contents.into_model()
}

fn damaged(error: serde_json::Error) -> FileFault {
    match error {
        _ if error.is_io() => FileFault::Unreadable(error.into()),
        _ if error.is_eof() => FileFault::damaged("it has been cut short"),
        _ => FileFault::damaged(error),
    }
}

/// As much of a file as says how to read it.
#[derive(Deserialize)]
struct Outline {
    format: Option<u64>,
    learned: Option<Rule>,
}

/// Only a hierarchical model of format 1 has spreads.
#[derive(Deserialize)]
struct Rule {
    spreads: Option<serde::de::IgnoredAny>,
}

impl Outline {
    /// After format 1, a file as it was saved starts with all that matters. Any other is read to its end.
    fn of(file: impl Read) -> Result<Self, FileFault> {
        let mut file = BufReader::with_capacity(BUFFER, file);
        let start = file.fill_buf()?.trim_ascii_start();
        let opens = |format: &u64| start.starts_with(format!(r#"{{"format":{format},"#).as_bytes());
        match ((2..=FORMAT).find(opens), start.first()) {
            (Some(format), _) => Ok(Self { format: Some(format), learned: None }),
            (None, Some(b'{')) => serde_json::from_reader(file).map_err(damaged),
            (None, Some(_)) => Err(FileFault::Foreign(", which is a JSON object or a .mtrl file")),
            (None, None) => Err(FileFault::Empty),
        }
    }
}
