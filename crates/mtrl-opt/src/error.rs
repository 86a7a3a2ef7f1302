//! Why a fit gave no model.

use std::fmt::Display;

/// Why a fit gave no model. A fit that merely did not converge is not an error: see
/// [`Report`](crate::Report).
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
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
    /// The tasks do not suit the learner.
    #[error("{0}")]
    Data(String),
    /// The parts of a deserialised model do not fit together.
    #[error("the model is inconsistent: {0}")]
    Inconsistent(&'static str),
    /// The arithmetic overflowed or lost all precision.
    #[error("the fit broke down numerically; standardise the data or use a stronger penalty")]
    Numerical,
    /// The observer asked to stop.
    #[error("the fit was cancelled")]
    Cancelled,
}

impl From<mtrl_linalg::Error> for Error {
    fn from(error: mtrl_linalg::Error) -> Self {
        match error {
            mtrl_linalg::Error::Shape(message) => Self::Data(message),
            _ => Self::Numerical,
        }
    }
}

impl From<mtrl_data::Error> for Error {
    fn from(error: mtrl_data::Error) -> Self {
        Self::Data(error.to_string())
    }
}

pub(crate) fn require(
    holds: bool,
    name: &'static str,
    value: impl Display,
    allowed: impl Display,
) -> Result<(), Error> {
    if holds {
        Ok(())
    } else {
        Err(Error::Setting { name, value: value.to_string(), allowed: allowed.to_string() })
    }
}

pub(crate) fn require_positive(name: &'static str, value: f64) -> Result<(), Error> {
    require(value > 0.0 && value.is_finite(), name, value, "positive and finite")
}
