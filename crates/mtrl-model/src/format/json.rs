//! A model as JSON, streamed in and out.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::checksum::{Summed, trailer};
use super::{v1, v2};
use crate::Model;
use crate::model::Parts;

/// The newest model-file format. A model is written in the oldest that can hold it.
pub const FORMAT: u64 = 2;

const BUFFER: usize = 1 << 16;

pub(super) fn encode(model: &Model, mut out: impl Write) -> io::Result<()> {
    let mut buffered = BufWriter::with_capacity(BUFFER, Summed::new(&mut out, "}".len()));
    match v1::Contents::of(model) {
        Some(contents) => serde_json::to_writer(&mut buffered, &contents)?,
        None => serde_json::to_writer(&mut buffered, &v2::Contents::of(model))?,
    }
    let sum = buffered.into_inner().map_err(io::IntoInnerError::into_error)?.sum();
    writeln!(out, "{}", trailer(&sum))
}

pub(super) fn unreadable(error: impl std::fmt::Display) -> String {
    format!("cannot be read: {error}")
}

/// The model's parts, or the end of a sentence that says what is wrong with its file.
pub(super) fn decode<R: Read>(open: impl Fn() -> io::Result<R>) -> Result<Parts, String> {
    let format = format(open().map_err(unreadable)?)?;
    let file = open().map_err(unreadable)?;
    let parts = match format {
        0 => return Err("is damaged: there is no format 0".into()),
        1 => checked(file, |own: &v1::Contents<'_>| &own.checksum)?.into_parts(),
        2 => checked(file, |own: &v2::Contents<'_>| &own.checksum)?.into_parts(),
        _ => {
            return Err(format!(
                "has format {format}, but this version reads format {FORMAT}; upgrade mtrl"
            ));
        }
    };
    parts.map_err(|why| format!("is damaged: {why}"))
}

/// The file's contents, if they match any checksum that they hold.
fn checked<T: DeserializeOwned>(
    file: impl Read,
    checksum: impl Fn(&T) -> &Option<String>,
) -> Result<T, String> {
    let mut summed = Summed::new(file, trailer("01234567").len());
    let contents: T =
        serde_json::from_reader(BufReader::with_capacity(BUFFER, &mut summed)).map_err(damaged)?;
    if checksum(&contents).as_ref().is_some_and(|written| *written != summed.sum()) {
        return Err("has been changed since it was saved: its checksum does not match".into());
    }
    Ok(contents)
}

fn damaged(error: serde_json::Error) -> String {
    match error {
        _ if error.is_io() => unreadable(error),
        _ if error.is_eof() => "is damaged: it has been cut short".into(),
        _ => format!("is damaged: {error}"),
    }
}

/// The file's format. A file as it was saved starts with it, and any other is read to its end.
fn format(file: impl Read) -> Result<u64, String> {
    #[derive(Deserialize)]
    struct Versioned {
        format: Option<u64>,
    }
    let mut file = BufReader::with_capacity(BUFFER, file);
    let start = file.fill_buf().map_err(unreadable)?.trim_ascii_start();
    if let Some(format) =
        (1..=FORMAT).find(|own| start.starts_with(format!(r#"{{"format":{own},"#).as_bytes()))
    {
        return Ok(format);
    }
    match start.first() {
        None => return Err("is empty".into()),
        Some(b'{') => {}
        Some(_) => {
            return Err("is not an mtrl model, which is a JSON object or a .mtrl file".into());
        }
    }
    let versioned: Versioned = serde_json::from_reader(file).map_err(damaged)?;
    versioned.format.ok_or_else(|| "is not an mtrl model: it has no `format`".into())
}
