//! Predictions and learned features, for a whole table or chunk by chunk.

use mtrl_data::{Matrix, Place, Table};

use crate::encode::{self, Tally};
use crate::notice::Strangers;
use crate::{Error, Family, LossKind, Model, Notice, UnknownTask};

/// What to predict.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub struct PredictOptions {
    /// The coverage of prediction intervals, such as 0.9. Only `hierarchical` regressions have them.
    pub interval: Option<f64>,
    /// What to do with a task that the model does not have, or with a missing one.
    pub unknown_task: UnknownTask,
}

impl PredictOptions {
    /// No intervals, and the population's prediction for unknown tasks.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets [`interval`](#structfield.interval).
    pub fn interval(mut self, coverage: f64) -> Self {
        self.interval = Some(coverage);
        self
    }

    /// Sets [`unknown_task`](#structfield.unknown_task).
    pub fn unknown_task(mut self, unknown_task: UnknownTask) -> Self {
        self.unknown_task = unknown_task;
        self
    }
}

/// Finite predictions, row by row: one for each row or, from a wide model, one for each of its
/// [`Roles::targets`](crate::Roles::targets).
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Predictions {
    /// How many predictions each row has.
    pub width: usize,
    /// Numbers in the file's units, or a classifier's scores: see [`Model::class_of`].
    pub scores: Vec<f64>,
    /// With the logistic loss, the probabilities of the positive class.
    pub probabilities: Option<Vec<f64>>,
    /// If asked for, each interval's lower and upper end.
    pub intervals: Option<Vec<[f64; 2]>>,
}

pub(crate) struct Answer {
    pub score: f64,
    pub probability: Option<f64>,
    pub interval: Option<[f64; 2]>,
}

/// Applies a model to the chunks of one table, and counts notices over all of them.
#[derive(Debug)]
pub struct Predictor<'a> {
    model: &'a Model,
    options: PredictOptions,
    tallies: Vec<Tally>,
    unknown: Strangers,
}

impl Model {
    /// Predicts every row of `table`.
    pub fn predict(
        &self,
        table: &Table,
        options: &PredictOptions,
    ) -> Result<(Predictions, Vec<Notice>), Error> {
        let mut predictor = self.predictor(options)?;
        Ok((predictor.predict(table)?, predictor.notices()))
    }

    /// The learned features h(x), one row for each row of `table`.
    pub fn transform(&self, table: &Table) -> Result<(Matrix, Vec<Notice>), Error> {
        let mut predictor = self.predictor(&PredictOptions::new())?;
        Ok((predictor.transform(table)?, predictor.notices()))
    }

    /// Starts on a table that comes in chunks. Options that this model cannot meet are refused here.
    pub fn predictor(&self, options: &PredictOptions) -> Result<Predictor<'_>, Error> {
        if let Some(coverage) = options.interval {
            let refuse = |why: String| Err(Error::Setting(format!("--interval {why}")));
            let family = self.settings.model;
            if !(coverage > 0.0 && coverage < 1.0) {
                return refuse(format!("is {coverage}, but must be between 0 and 1, such as 0.9"));
            } else if self.classes().is_some() {
                return refuse("is for regressions, and this model classifies".into());
            } else if family != Family::Hierarchical {
                return refuse(format!("needs a hierarchical model, and this one is {family}"));
            }
        }
        let (tallies, unknown) = (self.encoding.tallies(), Strangers::default());
        Ok(Predictor { model: self, options: *options, tallies, unknown })
    }

    /// Whether predictions come with probabilities.
    pub fn has_probabilities(&self) -> bool {
        self.loss() == LossKind::Logistic
    }

    /// How many learned features [`Model::transform`] gives. It is an error if the family learns
    /// nothing in common.
    pub fn transform_width(&self) -> Result<usize, Error> {
        Ok(self.features_of(&vec![0.0; self.encoding.width()])?.len())
    }

    fn features_of(&self, x: &[f64]) -> Result<Vec<f64>, Error> {
        self.learned.transform(x).ok_or_else(|| {
            Error::Data(format!(
                "--model {} learns no shared features, so there is nothing to transform to",
                self.settings.model
            ))
        })
    }

    /// The prediction of one head, or of the population, at an input in standard units.
    pub(crate) fn answer(
        &self,
        task: Option<usize>,
        x: &[f64],
        coverage: Option<f64>,
        place: impl Fn() -> Place,
    ) -> Result<Answer, Error> {
        let (learned, scale) = (&self.learned, self.encoding.target.scale());
        let score = scale.invert(learned.score(task, x));
        let probability = learned.probability(task, x);
        let interval = coverage.map(|coverage| {
            let ends = learned.interval(task, x, coverage);
            ends.map_or([f64::NAN; 2], |(lower, upper)| [lower, upper].map(|y| scale.invert(y)))
        });
        let mut all = interval.into_iter().flatten().chain(probability).chain([score]);
        if all.any(f64::is_nan) {
            return Err(overflow(place()));
        }
        Ok(Answer { score, probability, interval })
    }
}

fn overflow(place: Place) -> Error {
    Error::Data(format!("{place}: the values are too large for this model to give a result"))
}

impl Predictor<'_> {
    /// Predicts every row of `chunk`.
    pub fn predict(&mut self, chunk: &Table) -> Result<Predictions, Error> {
        let (model, coverage) = (self.model, self.options.interval);
        let (heads, width) = (self.heads(chunk)?, model.encoding.columns.targets.len().max(1));
        let rows: Vec<usize> = (0..chunk.n_rows()).collect();
        let dim = model.encoding.width();
        let empty = Predictions {
            width,
            scores: Vec::new(),
            probabilities: model.has_probabilities().then(Vec::new),
            intervals: coverage.map(|_| Vec::new()),
        };
        let blocks =
            model.encoding.map_blocks(chunk, &rows, &mut self.tallies, |rows, inputs| {
                let mut block = empty.clone();
                for (row, x) in rows.zip(inputs.chunks_exact(dim)) {
                    for task in if model.is_wide() { &heads[..] } else { &heads[row..=row] } {
                        let answer = model.answer(*task, x, coverage, || chunk.place(row))?;
                        block.scores.push(answer.score);
                        block
                            .probabilities
                            .iter_mut()
                            .for_each(|all| all.extend(answer.probability));
                        block.intervals.iter_mut().for_each(|all| all.extend(answer.interval));
                    }
                }
                Ok::<_, Error>(block)
            })?;
        blocks.into_iter().try_fold(empty, |mut whole, block| {
            let Predictions { scores, probabilities, intervals, .. } = block?;
            whole.scores.extend(scores);
            whole.probabilities.iter_mut().zip(probabilities).for_each(|(all, p)| all.extend(p));
            whole.intervals.iter_mut().zip(intervals).for_each(|(all, ends)| all.extend(ends));
            Ok(whole)
        })
    }

    /// Each row's head or, for a wide model, each output column's.
    fn heads(&mut self, chunk: &Table) -> Result<Vec<Option<usize>>, Error> {
        let (model, columns) = (self.model, &self.model.encoding.columns);
        if model.is_wide() {
            return Ok(columns.targets.iter().map(|name| model.task_index(name)).collect());
        }
        let ids = encode::labels(chunk.column(&columns.task)?);
        let known: Vec<_> = ids.levels().iter().map(|name| model.task_index(name)).collect();
        let heads: Vec<_> = ids.codes().iter().map(|code| *known.get(*code as usize)?).collect();
        for row in (0..heads.len()).filter(|row| heads[*row].is_none()) {
            let name = ids.get(row).unwrap_or_default();
            if self.options.unknown_task == UnknownTask::Error {
                let problem = format!(
                    "the model has no task `{name}`; adapt it first, or use --unknown-task shared"
                );
                return Err(Error::cell(chunk.place(row), &columns.task, problem));
            }
            self.unknown.add(name);
        }
        Ok(heads)
    }

    /// The learned features of every row of `chunk`.
    pub fn transform(&mut self, chunk: &Table) -> Result<Matrix, Error> {
        let model = self.model;
        let (dim, width) = (model.encoding.width(), model.transform_width()?);
        let rows: Vec<usize> = (0..chunk.n_rows()).collect();
        let blocks =
            model.encoding.map_blocks(chunk, &rows, &mut self.tallies, |rows, inputs| {
                let mut block = Vec::with_capacity(rows.len() * width);
                for (row, x) in rows.zip(inputs.chunks_exact(dim)) {
                    let features = model.features_of(x)?;
                    if features.iter().any(|value| !value.is_finite()) {
                        return Err(overflow(chunk.place(row)));
                    }
                    block.extend(features);
                }
                Ok(block)
            })?;
        let values = blocks.into_iter().collect::<Result<Vec<_>, _>>()?.concat();
        Ok(Matrix::new(rows.len(), width, values).map_err(mtrl_data::Error::from)?)
    }

    /// What was filled in or unknown in the chunks so far.
    pub fn notices(&self) -> Vec<Notice> {
        let features = self.model.encoding.notices(&self.tallies);
        features.into_iter().chain(self.unknown.as_tasks()).collect()
    }
}
