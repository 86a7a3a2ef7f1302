//! The resume file: a line of JSON with the version and settings, then a line for each finished
//! trial of a cell. It only grows, so an interruption can at worst cut its last line short.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use serde_json::Value;

use super::Protocol;
use super::column::{Outcome, Place};
use crate::Error;

#[derive(Debug)]
pub struct ResumeFile {
    path: PathBuf,
    file: Mutex<File>,
}

impl ResumeFile {
    /// Opens or creates the file, and returns the outcomes that it holds.
    pub fn open(
        path: &Path,
        protocol: &Protocol,
    ) -> Result<(Self, BTreeMap<Place, Outcome>), Error> {
        let failed = |cause| Error::ResumeFile { path: path.into(), cause };
        let refused = |reason| Error::CannotResume { path: path.into(), reason };
        let mut file =
            File::options().read(true).append(true).create(true).open(path).map_err(failed)?;
        // Some network file systems cannot lock at all, which is no reason to refuse them.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Err(failed(io::Error::other("another run is using it")));
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map_err(failed)?;

        let mut header = serde_json::json!(protocol);
        header["version"] = env!("CARGO_PKG_VERSION").into();
        let first_line = format!("{header}\n");
        let mut outcomes = BTreeMap::new();
        if let Some(missing) = first_line.as_bytes().strip_prefix(&bytes[..]) {
            file.write_all(missing).map_err(failed)?;
        } else {
            let whole = bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
            let mut lines = bytes[..whole].split_inclusive(|byte| *byte == b'\n');
            compare(lines.next().unwrap_or_default(), &header).map_err(refused)?;
            for (number, line) in (2..).zip(lines) {
                let damaged = |_| refused(format!("line {number} is damaged"));
                let (place, outcome) = serde_json::from_slice(line).map_err(damaged)?;
                outcomes.insert(place, outcome);
            }
            file.set_len(whole as u64).map_err(failed)?;
        }
        Ok((Self { path: path.into(), file: Mutex::new(file) }, outcomes))
    }

    pub fn record(&self, outcomes: &[(Place, Outcome)]) -> Result<(), Error> {
        let lines: String =
            outcomes.iter().map(|one| format!("{}\n", serde_json::json!(one))).collect();
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        let written = file.write_all(lines.as_bytes());
        written.map_err(|cause| Error::ResumeFile { path: self.path.clone(), cause })
    }
}

/// Says how the header in `line` differs from `wanted`.
fn compare(line: &[u8], wanted: &Value) -> Result<(), String> {
    let found: Value = serde_json::from_slice(line).unwrap_or_default();
    if found.get("version").is_none() {
        return Err("it is not a sweep's resume file".into());
    }
    match wanted.as_object().into_iter().flatten().find(|(key, value)| found[key] != **value) {
        Some((key, value)) => {
            Err(format!("its {key} is {}, and this run's is {value}", found[key]))
        }
        None => Ok(()),
    }
}
