//! Why a call gave no result.

/// Why a call gave no result. A fit that merely did not converge is not an error: see
/// [`Report`](crate::Report).
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The model is inconsistent, or does not suit the rows.
    #[error(transparent)]
    Spec(#[from] mtrl_spec::Error),
    /// The rows cannot be split as asked.
    #[error(transparent)]
    Rows(#[from] mtrl_data::Error),
    /// A task was to be copied from a model with another shared part.
    #[error("the task does not exist, or belongs to another model")]
    ForeignTask,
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
