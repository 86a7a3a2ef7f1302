//! Why there is no evaluation.

/// Why there is no evaluation.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its variant")]
pub enum Error {
    #[error(transparent)]
    Model(mtrl_model::Error),
    #[error("--test: {0}")]
    Test(Box<Error>),
    #[error(
        "there is only one task, `{0}`, so there is nothing to share; check --task or --targets, or measure \
         one model with fit and score"
    )]
    OneTask(String),
    /// The table does not meet what a PAC-Bayes bound assumes.
    #[error("a PAC-Bayes bound needs {0}")]
    NoPacBayes(&'static str),
    #[error("nothing can be held out. {}", .0.join(" "))]
    NothingHeldOut(Vec<String>),
    #[error("the held-out targets do not vary, so models cannot be compared on them")]
    ConstantTargets,
    #[error("--test has new tasks, whose rows cannot be split without the column `{0}`")]
    NoOrder(String),
    #[error("the table is too small to plan from: {0}")]
    TooSmall(String),
}

impl Error {
    /// Whether the settings are at fault, and not the data or the run.
    pub fn is_usage(&self) -> bool {
        matches!(self, Self::Model(error) if error.is_usage())
    }
}

impl<E: Into<mtrl_model::Error>> From<E> for Error {
    fn from(error: E) -> Self {
        Self::Model(error.into())
    }
}
