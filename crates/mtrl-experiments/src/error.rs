//! Why an experiment gave no result.

use std::path::PathBuf;

/// Why an experiment gave no result.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is outside its allowed range.
    #[error("{name} is {value}, but must be {allowed}")]
    Setting {
        /// The setting.
        name: &'static str,
        /// What it was.
        value: String,
        /// What it may be.
        allowed: String,
    },
    /// Drawing data or fitting a model failed.
    #[error(transparent)]
    Fit(mtrl_opt::Error),
    /// The resume file cannot be read, written or locked.
    #[error("cannot keep progress in {}: {cause}", path.display())]
    ResumeFile {
        /// The file.
        path: PathBuf,
        /// What went wrong.
        cause: std::io::Error,
    },
    /// The resume file holds something other than this run's progress. It was left as it was.
    #[error("cannot resume from {}: {reason}", path.display())]
    CannotResume {
        /// The file.
        path: PathBuf,
        /// What differs.
        reason: String,
    },
    /// The caller asked to stop.
    #[error("the run was cancelled")]
    Cancelled,
}

impl From<mtrl_opt::Error> for Error {
    fn from(error: mtrl_opt::Error) -> Self {
        match error {
            mtrl_opt::Error::Setting { name, value, allowed } => {
                Self::Setting { name, value, allowed }
            }
            mtrl_opt::Error::Cancelled => Self::Cancelled,
            other => Self::Fit(other),
        }
    }
}

impl From<mtrl_data::Error> for Error {
    fn from(error: mtrl_data::Error) -> Self {
        match error {
            mtrl_data::Error::Setting { name, value, allowed } => {
                Self::Setting { name, value, allowed }
            }
            other => Self::Fit(other.into()),
        }
    }
}

impl From<mtrl_linalg::Error> for Error {
    fn from(error: mtrl_linalg::Error) -> Self {
        Self::Fit(error.into())
    }
}

/// Refuses a count outside `allowed`.
pub(crate) fn require_count(
    name: &'static str,
    value: usize,
    allowed: std::ops::RangeInclusive<usize>,
) -> Result<(), Error> {
    if allowed.contains(&value) {
        return Ok(());
    }
    let allowed = format!("from {} to {}", allowed.start(), allowed.end());
    Err(Error::Setting { name, value: value.to_string(), allowed })
}
