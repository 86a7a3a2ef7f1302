//! The resume file: a line of JSON with the version, the solvers and the settings, then a line for
//! each finished trial of a cell, with a checksum that ties it to the first line. The file only
//! grows, so an interruption can at worst cut its last line short.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use serde_json::Value;

use super::Protocol;
use super::column::{self, Outcome, Place};
use crate::Error;

/// The header's key for what [`solvers`] gives.
const SOLVERS: &str = "solvers";

#[derive(Debug)]
pub struct ResumeFile {
    path: PathBuf,
    file: Mutex<File>,
    first_line: String,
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
        header[SOLVERS] = solvers()?.into();
        let first_line = format!("{header}\n");
        let mut outcomes = BTreeMap::new();
        if let Some(missing) = first_line.as_bytes().strip_prefix(&bytes[..]) {
            file.write_all(missing).map_err(failed)?;
        } else {
            let whole = bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
            let mut lines = bytes[..whole].split_inclusive(|byte| *byte == b'\n');
            compare(lines.next().unwrap_or_default(), &header).map_err(refused)?;
            for (number, line) in (2..).zip(lines) {
                let read = serde_json::from_slice::<(Place, Outcome, u32)>(line).ok();
                let (place, outcome, _) = read
                    .filter(|(place, outcome, sum)| checksum(&first_line, place, outcome) == *sum)
                    .ok_or_else(|| refused(format!("line {number} is damaged or was altered")))?;
                outcomes.insert(place, outcome);
            }
            file.set_len(whole as u64).map_err(failed)?;
        }
        Ok((Self { path: path.into(), file: Mutex::new(file), first_line }, outcomes))
    }

    pub fn record(&self, outcomes: &[(Place, Outcome)]) -> Result<(), Error> {
        let line = |(place, outcome): &(Place, Outcome)| {
            let sum = checksum(&self.first_line, place, outcome);
            format!("{}\n", serde_json::json!((place, outcome, sum)))
        };
        let lines: String = outcomes.iter().map(line).collect();
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        let written = file.write_all(lines.as_bytes());
        written.map_err(|cause| Error::ResumeFile { path: self.path.clone(), cause })
    }
}

fn checksum(first_line: &str, place: &Place, outcome: &Outcome) -> u32 {
    crc32fast::hash(format!("{first_line}{}", serde_json::json!((place, outcome))).as_bytes())
}

/// A fingerprint of the solvers: the checksum of what they make of one tiny trial. It changes with
/// any change to them that shows in a result, whether or not the version does.
fn solvers() -> Result<u32, Error> {
    let (as_printed, test_points) = (false, None);
    let tiny =
        Protocol { dim: 5, true_rank: 2, rank: 2, noise: 0.1, as_printed, test_points, seed: 0 };
    let outcomes = column::run(&tiny, &[6], 8, 0, &|_| Ok(()))?;
    Ok(crc32fast::hash(serde_json::json!(outcomes).to_string().as_bytes()))
}

/// Says how the header in `line` differs from `wanted`.
fn compare(line: &[u8], wanted: &Value) -> Result<(), String> {
    let found: Value = serde_json::from_slice(line).unwrap_or_default();
    if found.get("version").is_none() {
        return Err("it is not a sweep's resume file".into());
    }
    match wanted.as_object().into_iter().flatten().find(|(key, value)| found[key] != **value) {
        Some((key, _)) if key == SOLVERS => {
            Err("it was written by other solvers or on another kind of processor".into())
        }
        Some((key, value)) => {
            Err(format!("its {key} is {}, and this run's is {value}", found[key]))
        }
        None => Ok(()),
    }
}
