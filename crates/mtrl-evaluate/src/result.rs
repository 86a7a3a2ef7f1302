//! What an evaluation finds.

use mtrl_model::{Family, Notice, Scores, Settings};
use mtrl_theory::Bound;
use serde::Serialize;

/// Where the baselines stand in every list of models.
pub(crate) const INDEPENDENT: usize = 0;
pub(crate) const POOLED: usize = 1;

/// The result of [`Evaluation::run`]. Every list of models holds `independent`, `pooled`, and then
/// the others in the order that they were named.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// How `model` fares against `independent`: on known tasks or, failing that, on new ones.
    pub verdict: Finding,
    /// The verdict in one sentence.
    pub summary: String,
    /// The model that the verdict, `by_task` and the certificates are about. It is settled before
    /// anything is scored.
    pub model: Family,
    /// What every `error` measures.
    pub measure: Measure,
    /// The number of tasks in the training table.
    pub tasks: usize,
    /// The number of targets in the training table.
    pub rows: usize,
    /// Held-out rows of tasks that the models were fitted on: multitask learning.
    pub known_tasks: Option<Comparison>,
    /// Held-out tasks, adapted to on some rows and scored on the rest: learning to learn.
    pub new_tasks: Option<Comparison>,
    /// Forecasts from several origins beside naive ones, if the rows are series of numbers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub forecasts: Option<crate::backtest::Backtest>,
    /// The errors on new tasks by the rows adapted on, ascending. Every point scores the same
    /// rows, and the last is `new_tasks`.
    pub curve: Vec<CurvePoint>,
    /// The verdict's comparison task by task, from the largest rise in error down.
    pub by_task: Vec<TaskResult>,
    /// Bounds on a classifier's error rate, for the model of the first fold or, with a test table,
    /// of the whole table. Each holds on its own with 95% confidence.
    pub certificates: Vec<Bound>,
    /// Bounds that hold no row out, for a table of two classes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub training_bounds: Option<crate::pac_bayes::TrainingBounds>,
    /// What each model was given; the rest was tuned in each fold.
    pub settings: Vec<Settings>,
    /// How many fits stopped before they met their tolerance.
    pub unconverged: usize,
    /// What could not be done or deserves caution, a sentence each.
    pub notes: Vec<String>,
    /// What was assumed, filled in or left out in reading the tables.
    pub notices: Vec<Notice>,
}

/// The loss that models are compared by. It is a mean over rows, weighted if they are.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Measure {
    /// The squared error over the variance of the scored targets.
    Nmse,
    /// The negative log probability of the right class.
    LogLoss,
    /// The share of wrong classes, for losses that give no probabilities.
    ErrorRate,
    /// The Poisson deviance of counts.
    Deviance,
}

impl Measure {
    /// The name to show.
    pub fn label(self) -> &'static str {
        match self {
            Self::Nmse => "nMSE",
            Self::LogLoss => "log loss",
            Self::ErrorRate => "error rate",
            Self::Deviance => "deviance",
        }
    }

    /// The name in a sentence about its change.
    pub(crate) fn in_words(self) -> &'static str {
        if self == Self::Nmse { "squared error" } else { self.label() }
    }
}

/// What a difference from a baseline amounts to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Finding {
    /// The error is lower by at least 2%, and the gain's interval is above zero.
    Helps,
    /// The error is higher by as much.
    Hurts,
    /// Neither, and the gain is shown to be small: its interval ends below 5%.
    NoMaterialGain,
    /// The data cannot tell: the interval holds both no gain and a large one, or there is none.
    Undecided,
}

/// A model against a baseline on the same rows.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Gain {
    /// The fall in error as a share of the baseline's error, or of the model's if that is zero.
    pub relative: f64,
    /// The standard error of the paired difference, as the same share.
    pub standard_error: Option<f64>,
    /// The 95% interval, by Student's t on the number of tasks, and at least two standard errors wide
    /// each way.
    pub interval: Option<[f64; 2]>,
    /// What these amount to.
    pub finding: Finding,
}

/// The models on one set of held-out rows.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// How the rows were held out, in a sentence.
    pub method: String,
    /// How many tasks were scored.
    pub tasks: usize,
    /// How many targets were scored.
    pub rows: usize,
    /// One for each model.
    pub models: Vec<ModelResult>,
}

/// One model's part of a comparison. Standard errors are clustered by task, and need two tasks.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ModelResult {
    /// The family.
    pub model: Family,
    /// The [`Measure`].
    pub error: f64,
    /// The standard error of `error`. Those of the gains are the ones to compare models by.
    pub standard_error: Option<f64>,
    /// The gain over `independent`, for every other model.
    pub over_independent: Option<Gain>,
    /// The gain over `pooled`, for every model but the baselines.
    pub over_pooled: Option<Gain>,
    /// Other measures. The AUC is a mean over tasks and folds.
    pub scores: Scores,
    /// The rank in each fold, if the family has one.
    pub ranks: Vec<usize>,
}

/// The models on new tasks with a limited number of rows.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct CurvePoint {
    /// The mean number of rows that a new task was adapted on.
    pub rows_per_task: f64,
    /// One for each model.
    pub models: Vec<ModelResult>,
}

/// The verdict's model against `independent` on one task.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TaskResult {
    /// The task's name.
    pub task: String,
    /// How many of its targets were scored.
    pub rows: usize,
    /// The model's error. An nMSE is over the variance of all tasks' targets.
    pub error: f64,
    /// The error of `independent`.
    pub independent_error: f64,
    /// The gain. Its standard error is over the task's rows or groups, and needs five of them.
    pub gain: Gain,
}
