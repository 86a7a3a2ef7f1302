//! Why a model cannot be stated.

/// Why a model cannot be stated, or does not suit its rows.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its variant")]
pub enum Error {
    #[error("there are no rows to learn from")]
    NoRows,
    #[error("the tasks have {found} inputs, but the model has {expected}")]
    InputCount { found: usize, expected: usize },
    #[error("the likelihood does not admit row {row}'s target, {target}")]
    Target { row: usize, target: f64 },
    #[error("input {input} has {levels} levels, but holds {cell}")]
    Level { input: usize, levels: usize, cell: f64 },
    #[error("the model is inconsistent: {0}")]
    Inconsistent(&'static str),
}

/// Refuses a model with `fault` unless the condition `holds`.
pub fn require(holds: bool, fault: &'static str) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::Inconsistent(fault)) }
}
