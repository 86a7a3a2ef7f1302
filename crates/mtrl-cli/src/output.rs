//! Everything that reaches the terminal: results on stdout, notes and warnings on stderr.

use std::fmt::Display;
use std::io::{self, Write};

use crate::progress;

/// `text` with the characters that a terminal would act on spelled as JSON escapes them. Lines and tabs stay.
pub fn inert(text: &str) -> String {
    let reorders = |own: char| matches!(own, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let mut shown = String::with_capacity(text.len());
    for own in text.chars() {
        match own {
            '\n' | '\t' => shown.push(own),
            _ if own.is_control() || reorders(own) => {
                shown.push_str(&format!("\\u{:04x}", u32::from(own)))
            }
            _ => shown.push(own),
        }
    }
    shown
}

/// Writes `text` and a newline to stdout.
pub fn line(text: impl Display) -> anyhow::Result<()> {
    Ok(progress::suspend(|| writeln!(io::stdout().lock(), "{}", inert(&text.to_string())))?)
}

/// Writes `value` to stdout as JSON.
pub fn json(value: &impl serde::Serialize) -> anyhow::Result<()> {
    line(serde_json::to_string_pretty(value)?)
}

/// Writes `text` and a newline to stderr. A closed stderr must not stop a run.
pub fn note(text: impl Display) {
    let _ = progress::suspend(|| writeln!(io::stderr().lock(), "{}", inert(&text.to_string())));
}

/// Writes a warning to stderr.
pub fn warn(text: impl Display) {
    note(format_args!("warning: {text}"));
}
