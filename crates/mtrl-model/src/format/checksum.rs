//! The checksum that ends a JSON model file.

use std::io::{self, Read, Write};

/// What ends a file, in place of its object's closing brace.
pub(super) fn trailer(sum: &str) -> String {
    format!(r#","checksum":"{sum}"}}"#)
}

/// A stream with the CRC-32 of its bytes, apart from white space between values and the last `spared` others.
/// A writer holds those last bytes back.
pub(super) struct Summed<S> {
    stream: S,
    hasher: crc32fast::Hasher,
    spared: usize,
    /// Whether white space inside a string counts, as it does from format 3 on.
    sums_spaces: bool,
    place: Place,
    pending: Vec<u8>,
    held: Vec<u8>,
}

/// Where in the JSON a byte lies.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Outside,
    InString,
    Escaped,
}

impl Place {
    fn after(self, byte: u8) -> Self {
        match (self, byte) {
            (Self::Outside, b'"') | (Self::Escaped, _) => Self::InString,
            (Self::InString, b'"') => Self::Outside,
            (Self::InString, b'\\') => Self::Escaped,
            _ => self,
        }
    }
}

impl<S> Summed<S> {
    pub fn new(stream: S, spared: usize, format: u64) -> Self {
        let hasher = crc32fast::Hasher::new();
        Self {
            stream,
            hasher,
            spared,
            sums_spaces: format >= 3,
            place: Place::Outside,
            pending: Vec::new(),
            held: Vec::new(),
        }
    }

    fn add(&mut self, bytes: &[u8]) {
        // Most of a large file is numbers, and looking for anything else without stopping vectorises.
        if self.place == Place::Outside
            && !bytes.iter().fold(false, |found, byte| found | (*byte <= b'"'))
        {
            self.pending.extend_from_slice(bytes);
        } else {
            for &byte in bytes {
                self.place = self.place.after(byte);
                let counts = !byte.is_ascii_whitespace()
                    || (self.sums_spaces && self.place != Place::Outside);
                self.pending.extend(counts.then_some(byte));
            }
        }
        let ready = self.pending.len().saturating_sub(self.spared);
        self.hasher.update(&self.pending[..ready]);
        self.pending.drain(..ready);
    }

    pub fn sum(self) -> String {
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
