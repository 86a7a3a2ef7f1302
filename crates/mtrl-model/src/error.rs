//! Why a call gave no result.

use mtrl_data::Place;

/// Why a call gave no result. [`Error::Setting`] is the caller's mistake whatever the data.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is out of range, or does not go with the model or with another setting.
    #[error("{0}")]
    Setting(String),
    /// The table as a whole does not suit the request.
    #[error("{0}")]
    Data(String),
    /// One cell cannot be used.
    #[error("{place}, column `{column}`: {problem}")]
    #[non_exhaustive]
    Cell {
        /// The row.
        place: Place,
        /// The column.
        column: String,
        /// What is wrong with it.
        problem: String,
    },
    /// The problem exceeds one of the [`limits`](crate::limits).
    #[error("{0}")]
    Limit(String),
    /// A model file is unreadable, damaged or too new.
    #[error("{0}")]
    File(String),
    /// A model file could not be written.
    #[error(transparent)]
    Write(#[from] mtrl_io::WriteError),
    /// The solver failed.
    #[error(transparent)]
    Solver(mtrl_opt::Error),
    /// A bound's inputs are outside its domain.
    #[error(transparent)]
    Bound(#[from] mtrl_theory::Error),
    /// The observer asked for the work to stop.
    #[error("cancelled")]
    Cancelled,
}

impl Error {
    /// Whether the settings are at fault, and not the data or the run.
    pub fn is_usage(&self) -> bool {
        matches!(self, Self::Setting(_) | Self::Bound(mtrl_theory::Error::Domain { .. }))
    }

    pub(crate) fn cell(place: Place, column: &str, problem: impl Into<String>) -> Self {
        Self::Cell { place, column: column.to_owned(), problem: problem.into() }
    }
}

impl From<mtrl_data::Error> for Error {
    fn from(error: mtrl_data::Error) -> Self {
        match error {
            mtrl_data::Error::Setting { .. } => Self::Setting(error.to_string()),
            _ => Self::Data(error.to_string()),
        }
    }
}

impl From<mtrl_opt::Error> for Error {
    fn from(error: mtrl_opt::Error) -> Self {
        match error {
            mtrl_opt::Error::Cancelled => Self::Cancelled,
            mtrl_opt::Error::Setting { .. } => Self::Setting(error.to_string()),
            mtrl_opt::Error::Data(message) => Self::Data(message),
            _ => Self::Solver(error),
        }
    }
}

impl From<mtrl_mixed::Error> for Error {
    fn from(error: mtrl_mixed::Error) -> Self {
        mtrl_opt::Error::from(error).into()
    }
}

/// The first few of `names`, quoted, and how many more there are.
pub(crate) fn quoted(names: &[impl AsRef<str>]) -> String {
    const LISTED: usize = 10;
    let listed: Vec<_> = names.iter().take(LISTED).map(|n| format!("`{}`", n.as_ref())).collect();
    match names.len().saturating_sub(LISTED) {
        0 => listed.join(", "),
        more => format!("{} and {more} more", listed.join(", ")),
    }
}
