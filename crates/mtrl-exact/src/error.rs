//! Why a model was not fitted.

/// Why a model was not fitted. A fit that merely did not converge is not an error. A `term` is a place in
/// [`Spec::random`](mtrl_spec::Spec::random).
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its variant")]
pub enum Error {
    #[error(transparent)]
    Spec(#[from] mtrl_spec::Error),
    #[error("REML is for normal noise")]
    Reml,
    #[error("the columns of a random term are zero, or sums of each other")]
    AliasedRandom { term: usize },
    #[error("the fixed effects fit the target exactly, so there is no noise to measure")]
    ExactFit,
    #[error("a column is too large to compute with")]
    Overflow,
    #[error("the groupings cross in too many levels for an exact fit")]
    TooLarge,
    #[error("the fit broke down numerically")]
    Numerical,
    #[error("the fit was cancelled")]
    Cancelled,
}

impl From<mtrl_linalg::Error> for Error {
    fn from(_: mtrl_linalg::Error) -> Self {
        Self::Numerical
    }
}
