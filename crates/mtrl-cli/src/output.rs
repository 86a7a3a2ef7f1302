//! Everything that reaches the terminal: results on stdout, notes and warnings on stderr.

use std::fmt::Display;
use std::io::{self, Write};

use crate::progress;

/// Writes `text` and a newline to stdout.
pub fn line(text: impl Display) -> anyhow::Result<()> {
    Ok(progress::suspend(|| writeln!(io::stdout().lock(), "{text}"))?)
}

/// Writes `value` to stdout as JSON.
pub fn json(value: &impl serde::Serialize) -> anyhow::Result<()> {
    line(serde_json::to_string_pretty(value)?)
}

/// Writes `text` and a newline to stderr. A closed stderr must not stop a run.
pub fn note(text: impl Display) {
    let _ = progress::suspend(|| writeln!(io::stderr().lock(), "{text}"));
}

/// Writes a warning to stderr.
pub fn warn(text: impl Display) {
    note(format_args!("warning: {text}"));
}
