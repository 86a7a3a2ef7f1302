//! How well a model predicts a labelled table.

use mtrl_data::Table;
use serde::Serialize;

use crate::encode::{Moments, finite};
use crate::notice::Strangers;
use crate::{Error, LossKind, Model, Notice};

/// Probabilities are kept this far from 0 and 1 in the log loss, so that it is finite.
const SUREST: f64 = 1e-15;

/// The prediction of one target.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Outcome {
    /// The table's row.
    pub row: usize,
    /// An index into [`Outcomes::tasks`].
    pub task: usize,
    /// The target in the file's units, or ±1 for a class.
    pub target: f64,
    /// The predicted number in the file's units, or a classifier's score.
    pub score: f64,
    /// The probability of the positive class, with the logistic loss.
    pub probability: Option<f64>,
    /// The squared error in the file's units, the log loss of `probability`, or the hinge loss.
    pub loss: f64,
    /// The row's weight.
    pub weight: f64,
}

impl Outcome {
    /// For a classifier, whether it predicted the wrong class.
    pub fn is_error(&self) -> bool {
        (self.score > 0.0) != (self.target > 0.0)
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
    /// The mean negative log probability of the right class.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log_loss: Option<f64>,
    /// The area under each task's ROC curve, averaged over the tasks that hold both classes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auc: Option<f64>,
    /// How many tasks hold both classes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auc_tasks: Option<usize>,
}

impl Model {
    /// The model's accuracy on a table laid out as its training table was. Unknown tasks get the
    /// population's prediction.
    pub fn score(&self, table: &Table) -> Result<(Scores, Vec<Notice>), Error> {
        let outcomes = self.outcomes(table, &[])?;
        Ok((outcomes.scores(), outcomes.notices))
    }

    /// The prediction and loss behind [`Model::score`], target by target. If `targets` is not
    /// empty the table is wide and those columns are its tasks.
    pub fn outcomes(&self, table: &Table, targets: &[String]) -> Result<Outcomes, Error> {
        let mut notices = Vec::new();
        let examples = self.encoding.examples(table, targets, &mut notices)?;
        let heads: Vec<_> = examples.tasks.iter().map(|name| self.task_index(name)).collect();
        let (mut tallies, width) = (self.encoding.tallies(), self.encoding.width());
        let blocks =
            self.encoding.map_blocks(table, &examples.rows, &mut tallies, |range, inputs| {
                let mut outcomes = Vec::new();
                for (i, x) in range.zip(inputs.chunks_exact(width)) {
                    let (row, weight) = (examples.rows[i], examples.weight(i));
                    for example in examples.on(i) {
                        let (task, target) = (example.task as usize, example.value);
                        let answer = self.answer(heads[task], x, None, || table.place(row))?;
                        let (score, probability) = (answer.score, answer.probability);
                        let loss = self.loss_of(target, score, probability);
                        outcomes.push(Outcome {
                            row,
                            task,
                            target,
                            score,
                            probability,
                            loss,
                            weight,
                        });
                    }
                }
                Ok::<_, Error>(outcomes)
            })?;
        let mut outcomes = Vec::with_capacity(examples.examples.len());
        for block in blocks {
            outcomes.extend(block?);
        }
        let mut unknown = Strangers::default();
        let strangers = outcomes.iter().filter(|outcome| heads[outcome.task].is_none());
        strangers.for_each(|outcome| unknown.add(&examples.tasks[outcome.task]));
        notices.extend(self.encoding.notices(&tallies).into_iter().chain(unknown.as_tasks()));
        Ok(Outcomes { tasks: examples.tasks, outcomes, classes: self.classes().is_some(), notices })
    }

    fn loss_of(&self, target: f64, score: f64, probability: Option<f64>) -> f64 {
        let hinge = (1.0 - target * score / self.settings.margin.unwrap_or(1.0)).max(0.0);
        finite(match (probability, self.loss()) {
            (Some(p), _) => -if target > 0.0 { p } else { 1.0 - p }.max(SUREST).ln(),
            (_, LossKind::Hinge) => hinge,
            (_, LossKind::TruncatedHinge) => hinge.min(1.0),
            _ => (score - target).powi(2),
        })
    }
}

impl Outcomes {
    /// The measures over all these outcomes.
    pub fn scores(&self) -> Scores {
        let all = &self.outcomes;
        let mut scores = Scores { rows: all.len(), tasks: self.tasks.len(), ..Scores::default() };
        if all.is_empty() {
            return scores;
        }
        let moments = |value: fn(&Outcome) -> f64| {
            let values: Vec<f64> = all.iter().map(|outcome| finite(value(outcome))).collect();
            Moments::of_columns(&values, 1, |i| all[i].weight)[0]
        };
        if self.classes {
            let total: f64 = all.iter().map(|outcome| outcome.weight).sum();
            let wrong = all.iter().filter(|outcome| outcome.is_error());
            scores.error_rate = Some(wrong.fold(0.0, |sum, outcome| sum + outcome.weight) / total);
            scores.log_loss = all[0].probability.map(|_| moments(|outcome| outcome.loss).mean);
            let mut sorted: Vec<&Outcome> = all.iter().collect();
            sorted.sort_by(|a, b| a.task.cmp(&b.task).then(a.score.total_cmp(&b.score)));
            let areas: Vec<f64> =
                sorted.chunk_by(|a, b| a.task == b.task).filter_map(auc).collect();
            scores.auc =
                (!areas.is_empty()).then(|| areas.iter().sum::<f64>() / areas.len() as f64);
            scores.auc_tasks = Some(areas.len());
        } else {
            let errors = moments(|outcome| (outcome.score - outcome.target).abs());
            let rmse = finite(errors.mean.hypot(errors.deviation));
            let spread = moments(|outcome| outcome.target).deviation;
            (scores.rmse, scores.mae) = (Some(rmse), Some(errors.mean));
            scores.nmse = (spread > 0.0).then(|| finite((rmse / spread).powi(2)));
            scores.r2 = scores.nmse.map(|nmse| 1.0 - nmse);
        }
        scores
    }
}

/// The chance that a positive row outscores a negative one, ties counting half.
fn auc(ascending: &[&Outcome]) -> Option<f64> {
    let (mut positives, mut negatives, mut wins) = (0.0, 0.0, 0.0);
    for tied in ascending.chunk_by(|a, b| a.score == b.score) {
        let weigh = |sign: f64| tied.iter().filter(|o| o.target == sign).map(|o| o.weight).sum();
        let (positive, negative): (f64, f64) = (weigh(1.0), weigh(-1.0));
        wins += positive * (negatives + 0.5 * negative);
        positives += positive;
        negatives += negative;
    }
    (positives > 0.0 && negatives > 0.0).then(|| wins / (positives * negatives))
}
