//! The model file: versioned JSON or its compact form, checked before it is trusted.

mod checksum;
mod common;
mod compact;
mod contents;
mod json;

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

pub use contents::FORMAT;

use crate::limits::MAX_MODEL_BYTES;

use crate::error::{Error, FileFault};
use crate::model::Model;

impl Model {
    /// Writes the model to `path`, which is replaced whole or left as it was. A name that ends in
    /// `.mtrl` gets the compact form, and any other JSON unless it promises another format. A model that [`Model::load`] would refuse for
    /// its size is refused here.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        Self::check_name(path.as_ref())?;
        let is_compact =
            path.as_ref().extension().is_some_and(|own| own.eq_ignore_ascii_case("mtrl"));
        Ok(mtrl_io::write_atomically(path, |file| {
            let mut file = Limited { file, room: MAX_MODEL_BYTES };
            if is_compact { file.write_all(&compact::encode(self)?) } else { self.write_json(file) }
        })?)
    }

    /// Refuses a name that [`Model::save`] would.
    pub fn check_name(path: &Path) -> Result<(), Error> {
        Ok(mtrl_io::check_ending(path, &["json", "mtrl"])?)
    }

    /// The model in its compact form, which [`Model::from_json`] reads too.
    pub fn to_bytes(&self) -> io::Result<Vec<u8>> {
        compact::encode(self)
    }

    /// Writes the model to `out` as JSON.
    pub fn write_json(&self, out: impl Write) -> io::Result<()> {
        json::encode(self, out)
    }

    /// Reads a model file, whose content says which form it has. One that is damaged, edited, too
    /// large or of a newer format is an [`Error::File`].
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let load = || {
            let found = std::fs::metadata(path)?;
            check_length(found.len())?;
            let (mut file, mut bytes) = (File::open(path)?.take(8), Vec::new());
            file.read_to_end(&mut bytes)?;
            // JSON is streamed, unless it comes from a pipe, which can be read only once.
            if found.is_file() && !compact::is_compact(&bytes) {
                return json::decode(|| File::open(path));
            }
            bytes.try_reserve_exact(found.len() as usize).map_err(io::Error::from)?;
            file.set_limit(MAX_MODEL_BYTES);
            file.read_to_end(&mut bytes)?;
            decode(&bytes)
        };
        load().map_err(|fault| Error::File { name: path.display().to_string(), fault })
    }

    /// As [`Model::load`], from the bytes of a file of either form.
    pub fn from_json(bytes: &[u8]) -> Result<Self, Error> {
        decode(bytes).map_err(|fault| Error::File { name: "the model file".into(), fault })
    }
}

fn decode(bytes: &[u8]) -> Result<Model, FileFault> {
    check_length(bytes.len() as u64)?;
    if compact::is_compact(bytes) { compact::decode(bytes) } else { json::decode(|| Ok(bytes)) }
}

fn check_length(bytes: u64) -> Result<(), FileFault> {
    if bytes > MAX_MODEL_BYTES { Err(FileFault::TooLarge) } else { Ok(()) }
}

/// A file that takes only so many more bytes.
struct Limited<W> {
    file: W,
    room: u64,
}

impl<W: Write> Write for Limited<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if bytes.len() as u64 > self.room {
            return Err(io::Error::other(format!(
                "the model is larger than {} GiB, the limit for a model; a name that ends in .mtrl \
                 gives a smaller file",
                MAX_MODEL_BYTES >> 30
            )));
        }
        let written = self.file.write(bytes)?;
        self.room -= written as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_refused_at_the_byte_that_passes_the_limit() {
        let mut file = Limited { file: Vec::new(), room: 5 };
        file.write_all(b"12345").unwrap();
        assert!(file.write_all(b"6").unwrap_err().to_string().contains("the limit for a model"));
    }
}
