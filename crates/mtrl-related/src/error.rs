//! Why a prior was not learned.

/// It is asked now and then whether to go on.
pub type Observer<'a> = &'a (dyn Fn() -> bool + Sync);

/// Why a prior was not learned.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// A number overflowed.
    #[error("the tasks' heads are out of range")]
    Numerical,
    /// The observer said to stop.
    #[error("cancelled")]
    Cancelled,
}

impl From<mtrl_linalg::Error> for Error {
    fn from(_: mtrl_linalg::Error) -> Self {
        Self::Numerical
    }
}

pub(crate) fn poll(observer: Observer<'_>) -> Result<(), Error> {
    observer().then_some(()).ok_or(Error::Cancelled)
}
