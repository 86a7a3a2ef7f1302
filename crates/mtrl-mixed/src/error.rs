//! Why a call gave no result.

/// Why a call gave no result. A fit that merely did not converge is not an error: see
/// [`Report`](crate::Report).
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The rows do not suit the columns, the likelihood or the model.
    #[error("{0}")]
    Data(String),
    /// The parts of a deserialised model do not fit together.
    #[error("the model is inconsistent: {0}")]
    Inconsistent(&'static str),
    /// The arithmetic overflowed or lost all precision.
    #[error("the fit broke down numerically")]
    Numerical,
    /// The observer asked to stop.
    #[error("the fit was cancelled")]
    Cancelled,
}

impl From<mtrl_linalg::Error> for Error {
    fn from(_: mtrl_linalg::Error) -> Self {
        Self::Numerical
    }
}

impl From<mtrl_data::Error> for Error {
    fn from(error: mtrl_data::Error) -> Self {
        Self::Data(error.to_string())
    }
}

/// Refuses a deserialised model with `fault` unless the condition `holds`.
pub(crate) fn require(holds: bool, fault: &'static str) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::Inconsistent(fault)) }
}
