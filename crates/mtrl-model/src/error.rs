//! Why a call gave no result.

use mtrl_data::{Place, spell_bytes};
use mtrl_family::LossKind;
use mtrl_frame::quoted;

use crate::limits::{MAX_LAYERS, MAX_MODEL_BYTES};
use crate::names::Family;

/// Why a call gave no result.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its variant")]
pub enum Error {
    #[error(transparent)]
    Setting(#[from] SettingError),
    #[error(transparent)]
    Table(#[from] mtrl_frame::Error),
    #[error(transparent)]
    Unsuited(#[from] Unsuited),
    #[error(transparent)]
    Neighbours(#[from] NeighbourError),
    #[error("{place}: the values are too large for this model to give a result")]
    Overflow { place: Place },
    #[error("{work} needs about {} of memory, and there are {}; {advice}", spell_bytes(*.needed), spell_bytes(*.present))]
    Memory { work: String, needed: f64, present: f64, advice: &'static str },
    #[error("{name} {fault}")]
    File { name: String, fault: FileFault },
    #[error(transparent)]
    Write(#[from] mtrl_io::WriteError),
    #[error("the fit gave no sound model: {0}")]
    Unsound(&'static str),
    #[error(transparent)]
    Solver(mtrl_opt::Error),
    #[error(transparent)]
    Mixed(mtrl_mixed::Error),
    #[error(transparent)]
    Sparse(mtrl_sparse::Error),
    #[error(transparent)]
    Stated(mtrl_stated::Error),
    #[error(transparent)]
    Means(#[from] mtrl_stated::MeansError),
    #[error(transparent)]
    Incomparable(#[from] mtrl_stated::Incomparable),
    #[error(transparent)]
    Bound(#[from] mtrl_theory::Error),
    #[error("cancelled")]
    Cancelled,
}

impl Error {
    /// Whether the settings are at fault, and not the data or the run.
    pub fn is_usage(&self) -> bool {
        matches!(
            self,
            Self::Setting(_)
                | Self::Table(
                    mtrl_frame::Error::Roles(_)
                        | mtrl_frame::Error::Formula(_)
                        | mtrl_frame::Error::Table(mtrl_data::Error::Setting { .. })
                )
                | Self::Stated(mtrl_stated::Error::Unsupported(..))
                | Self::Means(_)
                | Self::Solver(mtrl_opt::Error::Setting { .. })
                | Self::Bound(mtrl_theory::Error::Domain { .. })
        )
    }
}

/// A setting that is out of range, or does not go with the model or with another setting.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its variant")]
pub enum SettingError {
    #[error(transparent)]
    Name(#[from] mtrl_data::UnknownName),
    #[error("--{flag} is {value}, but must be {allowed}")]
    Range { flag: &'static str, value: String, allowed: String },
    #[error("--layers lists {0} widths, but must list from 1 to {MAX_LAYERS}")]
    Layers(usize),
    #[error("--model {model} does not support --loss {loss}; models that do: {}", .others.join(", "))]
    Loss { model: Family, loss: LossKind, others: Vec<&'static str> },
    #[error("--model {model} does not use --{flag}; models that do: {}", .others.join(", "))]
    Unused { model: Family, flag: &'static str, others: Vec<&'static str> },
    #[error(
        "--model {model} does not use --{flag} with --loss {loss}, since it learns its penalties"
    )]
    Learned { model: Family, flag: &'static str, loss: LossKind },
    #[error("{0}")]
    Conflict(&'static str),
    #[error("--slopes names `{name}`, which is not a feature; the features are {}", quoted(.features))]
    Slopes { name: String, features: Vec<String> },
    #[error("--{0} is for regressions, and this model classifies")]
    Classifies(&'static str),
    #[error("--{0} needs a hierarchical model, and this one is {1}")]
    NoIntervals(&'static str, Family),
    #[error("there is no {what} {index} among {count}")]
    Index { what: &'static str, index: usize, count: usize },
}

/// A request that this model, or this table, cannot meet.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its variant")]
pub enum Unsuited {
    #[error(
        "cannot update: a {0} model keeps too little of each task; fit --model hierarchical, or give all of \
         a task's rows to adapt --replace"
    )]
    Update(Family),
    #[error(
        "the model already has the task{} {}; give --replace to fit anew from these rows alone",
        if .0.len() == 1 { "" } else { "s" },
        quoted(.0)
    )]
    KnownTasks(Vec<String>),
    #[error(
        "a fit across machines does not take {0}; fit a sample of the tasks in one process, and adapt to the rest"
    )]
    InParts(&'static str),
    #[error("task `{0}` has rows in two parts of the table, but each task must lie in one")]
    SplitTask(String),
    #[error("an interval or a quantile needs the trials, and there is no column `{0}`")]
    NoTrials(String),
    /// The model has no process in time.
    #[error(
        "this model has no series to carry on; fit --model auto --time COLUMN, on numbers that change from one time to the next"
    )]
    NoSeries,
    /// A forecast needs more than the times.
    #[error("a forecast needs the future values of {}; put them in a table with the tasks and the times, and use predict", quoted(.0))]
    NeedsFuture(Vec<String>),
    #[error(
        "an auto model has no few features to transform to; fit --model hierarchical or kernel"
    )]
    TransformAuto,
    #[error("--model {0} learns no shared features, so there is nothing to transform to")]
    Transform(Family),
    #[error("a model with a formula has no learned features to transform to")]
    TransformStated,
    #[error(
        "{0} needs a model that was fitted with --formula; a chosen model's terms were picked on its own rows"
    )]
    NotStated(&'static str),
    #[error(
        "this model has slopes by `{0}`, so it has no one set of coefficients for a task; --effects lists them"
    )]
    SlopesByGroup(String),
    #[error("a model of sparse rows has no {0}")]
    Sparse(&'static str),
    #[error("a multiclass model has coefficients for each class")]
    CoefficientsByClass,
    #[error("this {0} model is not linear in its features, so it has no coefficients")]
    NotLinear(Family),
    #[error("the coefficients are too large to represent")]
    HugeCoefficients,
    #[error("a {0} model has no standard errors; fit --model hierarchical")]
    NoStandardErrors(Family),
    #[error(
        "With curves and trees, no one number is a column's effect. For effects with standard errors, fit \
         --model hierarchical."
    )]
    NoEffects,
    #[error("the bounds are for numbers and two classes, and this model's loss is {0}")]
    NoBounds(LossKind),
    #[error("the model has no task `{0}`; for new tasks, give --new-task-samples")]
    UnknownTask(String),
    #[error("a wide table's tasks share their rows, so they are not independent")]
    DependentTasks,
    #[error("task `{0}` is not new: the model has it")]
    NotNew(String),
    #[error("task `{task}` has {rows} rows, which leaves none to test on after {samples}")]
    TooFewRows { task: String, rows: usize, samples: usize },
}

/// What is wrong with a model file. It ends a sentence that starts with the file's name.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its variant")]
pub enum FileFault {
    #[error("cannot be read: {0}")]
    Unreadable(#[from] std::io::Error),
    #[error("is empty")]
    Empty,
    #[error("is not an mtrl model{0}")]
    Foreign(&'static str),
    #[error("is larger than {} GiB, the limit for a model", MAX_MODEL_BYTES >> 30)]
    TooLarge,
    #[error("has {what} {found}, but this version reads {what} {newest}; upgrade mtrl")]
    TooNew { what: &'static str, found: u64, newest: u64 },
    #[error("has been changed since it was saved: its checksum does not match")]
    Changed,
    #[error("is damaged: {0}")]
    Damaged(Box<dyn std::error::Error + Send + Sync>),
}

impl FileFault {
    pub(crate) fn damaged(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Damaged(cause.into())
    }
}

impl From<mtrl_data::Error> for Error {
    fn from(error: mtrl_data::Error) -> Self {
        Self::Table(error.into())
    }
}

impl From<mtrl_data::UnknownName> for Error {
    fn from(error: mtrl_data::UnknownName) -> Self {
        Self::Setting(error.into())
    }
}

impl From<mtrl_opt::Error> for Error {
    fn from(error: mtrl_opt::Error) -> Self {
        if error == mtrl_opt::Error::Cancelled { Self::Cancelled } else { Self::Solver(error) }
    }
}

impl From<mtrl_mixed::Error> for Error {
    fn from(error: mtrl_mixed::Error) -> Self {
        if error == mtrl_mixed::Error::Cancelled { Self::Cancelled } else { Self::Mixed(error) }
    }
}

impl From<mtrl_sparse::Error> for Error {
    fn from(error: mtrl_sparse::Error) -> Self {
        if matches!(error, mtrl_sparse::Error::Cancelled) {
            Self::Cancelled
        } else {
            Self::Sparse(error)
        }
    }
}

impl From<mtrl_stated::Error> for Error {
    fn from(error: mtrl_stated::Error) -> Self {
        match error {
            mtrl_stated::Error::Fit(mtrl_exact::Error::Cancelled) => Self::Cancelled,
            mtrl_stated::Error::Table(error) => Self::Table(error),
            error => Self::Stated(error),
        }
    }
}

/// What is wrong with a table of neighbours.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its variant")]
pub enum NeighbourError {
    #[error(
        "a table of neighbours has two columns of tasks and perhaps one of weights, but this has {0}"
    )]
    Columns(usize),
    #[error("{0}: the weight of two neighbours must be a number, 0 or more")]
    Weight(Place),
    #[error("no edge of --neighbours names a task of the table, such as {}", quoted(.0))]
    NoTasks(Vec<String>),
}
