//! Predictions beside their targets, and the measures of accuracy that they add up to.

use std::collections::BTreeMap;

use mtrl_family::{Support, poisson_deviance};
use mtrl_frame::{Notice, Running, finite};
use serde::Serialize;

/// The prediction of one target.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Outcome {
    /// The table's row.
    pub row: usize,
    /// An index into [`Outcomes::tasks`].
    pub task: usize,
    /// The target in the file's units, a number of successes, ±1 for one of two classes, or the index
    /// of one of many.
    pub target: f64,
    /// As in [`Predictions::scores`](crate::Predictions::scores).
    pub score: f64,
    /// The probability of the positive class, of a success or, among many classes, of the right one.
    pub probability: Option<f64>,
    /// The squared error in the file's units, the Poisson deviance, the log loss (for each trial), or
    /// the hinge loss.
    pub loss: f64,
    /// The row's weight.
    pub weight: f64,
    /// The values that the target can take.
    pub kind: Support,
    /// The exposure or the trials, and one for a row with neither.
    pub size: f64,
    /// The ends of its interval, if one was asked for.
    pub interval: Option<[f64; 2]>,
}

impl Outcome {
    /// The weight of `loss` in a mean.
    pub fn loss_weight(&self) -> f64 {
        if self.kind == Support::Successes { self.weight * self.size } else { self.weight }
    }

    /// For a classifier, whether it predicted the wrong class.
    pub fn is_error(&self) -> bool {
        match self.kind {
            Support::OrderedClasses | Support::Classes => self.score != self.target,
            _ => (self.score > 0.0) != (self.target > 0.0),
        }
    }
}

/// The predictions of a table's targets, by ascending row.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Outcomes {
    /// The table's tasks, including any that the model does not have.
    pub tasks: Vec<String>,
    /// One for each target with a weight above zero.
    pub outcomes: Vec<Outcome>,
    /// Whether the targets are classes.
    pub classes: bool,
    /// What was filled in or left out.
    pub notices: Vec<Notice>,
}

/// Measures of accuracy, weighted by the rows' weights. One that does not apply is `None`.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Scores {
    /// How many targets were scored.
    pub rows: usize,
    /// How many tasks they belong to.
    pub tasks: usize,
    /// The mean squared error over all rows, divided by the variance of their targets.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nmse: Option<f64>,
    /// The root mean squared error.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rmse: Option<f64>,
    /// The mean absolute error.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mae: Option<f64>,
    /// One minus the nMSE.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub r2: Option<f64>,
    /// The share of rows whose class was wrong.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_rate: Option<f64>,
    /// The mean negative log probability of the right class, or of each trial's outcome.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log_loss: Option<f64>,
    /// The area under each task's ROC curve, averaged over the tasks that hold both classes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auc: Option<f64>,
    /// How many tasks hold both classes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auc_tasks: Option<usize>,
    /// Each task's own nMSE, averaged over the tasks with ten rows or more whose targets vary.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mean_task_nmse: Option<f64>,
    /// The mean Poisson deviance of counts or amounts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deviance: Option<f64>,
    /// The share of the targets that lie in their 90% intervals.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub coverage: Option<f64>,
}

impl Outcomes {
    /// The measures over all these outcomes.
    pub fn scores(&self) -> Scores {
        Scores { tasks: self.tasks.len(), ..Scores::of(&self.outcomes) }
    }
}

impl Scores {
    /// The measures over `outcomes`, but for the number of tasks.
    #[doc(hidden)]
    pub fn of(outcomes: &[Outcome]) -> Self {
        let mut totals = Totals::default();
        outcomes.iter().for_each(|outcome| totals.add(outcome));
        totals.scores()
    }
}

/// Running sums over outcomes. Only two classes need anything kept of each, for the AUC.
#[derive(Debug, Default)]
pub(crate) struct Totals {
    kind: Option<Support>,
    rows: usize,
    all: Errors,
    by_task: BTreeMap<usize, Errors>,
    losses: Running,
    deviances: Running,
    has_negative_target: bool,
    has_probabilities: bool,
    /// The weight of all the outcomes, and of those whose class was wrong.
    weight: f64,
    wrong: f64,
    /// The same for those with an interval, and those inside it.
    interval_weight: f64,
    covered: f64,
    ranked: Vec<Ranked>,
}

/// The absolute errors of some predictions, and their targets.
#[derive(Debug, Clone, Copy, Default)]
struct Errors {
    errors: Running,
    targets: Running,
    rows: usize,
}

impl Errors {
    fn add(&mut self, outcome: &Outcome) {
        self.errors.add(finite((outcome.score - outcome.target).abs()), outcome.weight);
        self.targets.add(outcome.target, outcome.weight);
        self.rows += 1;
    }

    fn nmse(&self) -> Option<f64> {
        let spread = self.targets.deviation;
        (spread > 0.0).then(|| finite((self.errors.size() / spread).powi(2)))
    }
}

/// The variance of fewer targets is so often near zero that a mean of ratios to it says nothing.
const ROWS_FOR_OWN_NMSE: usize = 10;

/// What the AUC needs of an outcome.
#[derive(Debug, Clone, Copy)]
struct Ranked {
    task: usize,
    score: f64,
    /// The weight, with the sign of the class.
    weight: f64,
}

impl Totals {
    pub fn add(&mut self, outcome: &Outcome) {
        let Outcome { task, score, target, weight, kind, .. } = *outcome;
        (self.kind, self.rows) = (Some(kind), self.rows + 1);
        self.losses.add(outcome.loss, outcome.loss_weight());
        self.has_probabilities = outcome.probability.is_some();
        self.weight += weight;
        self.wrong += weight * f64::from(outcome.is_error());
        if let Some([lower, upper]) = outcome.interval {
            self.interval_weight += weight;
            self.covered += weight * f64::from((lower..=upper).contains(&target));
        }
        if kind.has_log_link() {
            self.has_negative_target |= target < 0.0;
            self.deviances.add(finite(poisson_deviance(target, score)), weight);
        }
        match kind {
            Support::Number | Support::Amount | Support::Share => {
                self.all.add(outcome);
                self.by_task.entry(task).or_default().add(outcome);
            }
            Support::Count | Support::Successes => self.all.add(outcome),
            Support::TwoClasses => {
                self.ranked.push(Ranked { task, score, weight: weight * target })
            }
            Support::OrderedClasses | Support::Classes => {}
        }
    }

    /// The measures, but for the number of tasks.
    pub fn scores(mut self) -> Scores {
        let mut scores = Scores { rows: self.rows, ..Scores::default() };
        let Some(kind) = self.kind else { return scores };
        let mean = |values: Vec<f64>| {
            (!values.is_empty())
                .then(|| values.iter().map(|own| own / values.len() as f64).sum::<f64>())
        };
        if self.all.targets.weight > 0.0 {
            (scores.rmse, scores.mae) = (Some(self.all.errors.size()), Some(self.all.errors.mean));
            scores.nmse = self.all.nmse();
            scores.r2 = scores.nmse.map(|nmse| 1.0 - nmse);
            let ample = self.by_task.values().filter(|own| own.rows >= ROWS_FOR_OWN_NMSE);
            scores.mean_task_nmse = mean(ample.filter_map(Errors::nmse).collect());
            scores.coverage =
                (self.interval_weight > 0.0).then(|| self.covered / self.interval_weight);
        } else {
            scores.error_rate = Some(self.wrong / self.weight);
        }
        scores.deviance =
            (kind.has_log_link() && !self.has_negative_target).then_some(self.deviances.mean);
        scores.log_loss = self.has_probabilities.then_some(self.losses.mean);
        if kind == Support::TwoClasses {
            self.ranked.sort_by(|a, b| a.task.cmp(&b.task).then(a.score.total_cmp(&b.score)));
            let areas: Vec<f64> =
                self.ranked.chunk_by(|a, b| a.task == b.task).filter_map(auc).collect();
            scores.auc_tasks = Some(areas.len());
            scores.auc =
                (!areas.is_empty()).then(|| areas.iter().sum::<f64>() / areas.len() as f64);
        }
        scores
    }
}

/// The chance that a positive row outscores a negative one, ties counting half.
fn auc(ascending: &[Ranked]) -> Option<f64> {
    let (mut positives, mut negatives, mut wins) = (0.0, 0.0, 0.0);
    for tied in ascending.chunk_by(|a, b| a.score == b.score) {
        let weigh = |sign: f64| tied.iter().map(|own| (sign * own.weight).max(0.0)).sum();
        let (positive, negative): (f64, f64) = (weigh(1.0), weigh(-1.0));
        wins += positive * (negatives + 0.5 * negative);
        positives += positive;
        negatives += negative;
    }
    (positives > 0.0 && negatives > 0.0).then(|| wins / (positives * negatives))
}
