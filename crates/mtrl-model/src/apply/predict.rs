//! Predictions and learned features, for a whole table or chunk by chunk.

use std::borrow::Cow;
use std::ops::Range;

use mtrl_data::{Labels, Matrix, Table};
use mtrl_frame::{CellProblem, Notice, Strangers, Tally, cells, check_size, check_weight};

use super::answer::{Answerer, Head, Question};
use crate::error::{Error, SettingError, Unsuited};
use crate::model::Model;
use crate::names::UnknownTask;

/// What to predict.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct PredictOptions {
    /// The coverage of prediction intervals, such as 0.9. Only mixed models of numbers and
    /// counts have them.
    pub interval: Option<f64>,
    /// The probabilities of the quantiles to predict, such as 0.5 for the median. The same models have them.
    pub quantiles: Vec<f64>,
    /// What to do with a task that the model does not have, or with a missing one.
    pub unknown_task: UnknownTask,
}

impl PredictOptions {
    /// No intervals, and the population's prediction for unknown tasks.
    pub fn new() -> Self {
        Self::default()
    }

    /// The names of what they add to a prediction: an interval's ends, and then the quantiles.
    pub fn columns(&self) -> Vec<String> {
        let ends = self.interval.iter().flat_map(|_| ["lower".to_owned(), "upper".to_owned()]);
        ends.chain(self.quantiles.iter().map(|probability| format!("quantile_{probability}")))
            .collect()
    }

    fn has_spread(&self) -> bool {
        self.interval.is_some() || !self.quantiles.is_empty()
    }

    /// Sets [`interval`](#structfield.interval).
    pub fn interval(mut self, coverage: f64) -> Self {
        self.interval = Some(coverage);
        self
    }

    /// Sets [`quantiles`](#structfield.quantiles).
    pub fn quantiles(mut self, probabilities: impl IntoIterator<Item = f64>) -> Self {
        self.quantiles = probabilities.into_iter().collect();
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
    /// Numbers in the file's units, expected counts, or a classifier's scores: see
    /// [`Model::class_of`]. With ordered or many classes, a score is the likeliest one's index.
    pub scores: Vec<f64>,
    /// For each prediction, its [`Model::n_probabilities`].
    pub probabilities: Vec<f64>,
    /// If asked for, each interval's lower and upper end.
    pub intervals: Option<Vec<[f64; 2]>>,
    /// For each prediction, the quantiles that were asked for.
    pub quantiles: Vec<f64>,
}

impl Predictions {
    /// Room for `count` predictions of `model`, with what `options` ask for.
    pub(super) fn blank(model: &Model, options: &PredictOptions, count: usize) -> Self {
        Self {
            width: model.encoding.columns.targets.len().max(1),
            scores: vec![0.0; count],
            probabilities: vec![0.0; count * model.n_probabilities()],
            intervals: options.interval.map(|_| vec![[0.0; 2]; count]),
            quantiles: vec![0.0; count * options.quantiles.len()],
        }
    }

    pub(super) fn append(&mut self, more: Self) {
        self.scores.extend(more.scores);
        self.probabilities.extend(more.probabilities);
        self.quantiles.extend(more.quantiles);
        self.intervals.iter_mut().zip(more.intervals).for_each(|(all, more)| all.extend(more));
    }
}

/// Applies a model to the chunks of one table, and counts notices over all of them.
#[derive(Debug)]
pub struct Predictor<'a> {
    model: &'a Model,
    options: PredictOptions,
    tallies: Vec<Tally>,
    unknown: Strangers,
    lacks_exposure: bool,
    /// The place of the first vague count, and how many there are.
    vague: Option<(String, usize)>,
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

    /// Each row's task, which a formula may compute.
    pub fn tasks_of(&self, table: &Table) -> Result<Labels, Error> {
        let table = self.encoding.with_inputs(table)?;
        Ok(cells::labels(table.column(&self.encoding.columns.task)?).into_owned())
    }

    /// Starts on a table that comes in chunks. Options that this model cannot meet are refused here.
    pub fn predictor(&self, options: &PredictOptions) -> Result<Predictor<'_>, Error> {
        let asked = options
            .interval
            .iter()
            .map(|own| ("interval", own))
            .chain(options.quantiles.iter().map(|own| ("quantiles", own)));
        for (flag, probability) in asked {
            if !(*probability > 0.0 && *probability < 1.0) {
                let allowed = "between 0 and 1, such as 0.9".into();
                return Err(
                    SettingError::Range { flag, value: probability.to_string(), allowed }.into()
                );
            } else if self.encoding.target.has_classes() {
                return Err(SettingError::Classifies(flag).into());
            } else if !self.has_intervals() {
                self.check_dense("intervals")?;
                return Err(SettingError::NoIntervals(flag, self.settings.model).into());
            }
        }
        let (tallies, unknown) = (self.encoding.tallies(), Strangers::default());
        Ok(Predictor {
            model: self,
            options: options.clone(),
            tallies,
            unknown,
            lacks_exposure: false,
            vague: None,
        })
    }
}

impl Predictor<'_> {
    /// Predicts every row of `chunk`.
    pub fn predict(&mut self, chunk: &Table) -> Result<Predictions, Error> {
        let (model, options) = (self.model, &self.options.clone());
        let (coverage, quantiles) = (options.interval, &options.quantiles[..]);
        let chunk = &*model.encoding.with_inputs(chunk)?;
        let (heads, weights) = (self.heads(chunk)?, self.weights(chunk)?);
        self.check_sizes(chunk)?;
        let mut whole = Predictions::blank(model, options, 0);
        let (width, n_inputs) = (whole.width, model.encoding.n_inputs());
        let predict_block = |rows: Range<usize>, inputs: &[f64]| {
            let (mut block, mut answerer) = (
                Predictions::blank(model, options, rows.len() * width),
                Answerer::new(model, chunk),
            );
            let mut vague = Vec::new();
            // Task by task, so that each one's posterior is worked out once.
            for column in 0..width {
                for (i, (row, inputs)) in
                    rows.clone().zip(inputs.chunks_exact(n_inputs)).enumerate()
                {
                    let head = heads[if model.is_wide() { column } else { row }];
                    let weight =
                        weights.as_ref().map(|all| all[row]).filter(|weight| *weight > 0.0);
                    let answer = answerer
                        .answer(Question { head, inputs, coverage, quantiles, weight }, || {
                            chunk.place(row)
                        })?;
                    let (at, probabilities) = (i * width + column, &answerer.probabilities);
                    block.scores[at] = answer.score;
                    block.quantiles[at * quantiles.len()..][..quantiles.len()]
                        .copy_from_slice(&answerer.quantiles);
                    vague.extend(answer.is_vague.then_some(row));
                    block.probabilities[at * probabilities.len()..][..probabilities.len()]
                        .copy_from_slice(probabilities);
                    block
                        .intervals
                        .iter_mut()
                        .zip(answer.interval)
                        .for_each(|(all, own)| all[at] = own);
                }
            }
            Ok::<_, Error>((block, vague))
        };
        let rows: Vec<usize> = (0..chunk.n_rows()).collect();
        for block in model.encoding.map_blocks(chunk, &rows, &mut self.tallies, predict_block)? {
            let (block, vague) = block?;
            whole.append(block);
            if let Some(first) = vague.first() {
                self.vague.get_or_insert_with(|| (chunk.place(*first).to_string(), 0)).1 +=
                    vague.len();
            }
        }
        Ok(whole)
    }

    /// Each row's head or, for a wide model, each output column's.
    fn heads(&mut self, chunk: &Table) -> Result<Vec<Head>, Error> {
        let (model, columns) = (self.model, &self.model.encoding.columns);
        if model.is_wide() {
            return Ok(columns.targets.iter().map(|name| model.head(name)).collect());
        }
        let ids = cells::labels(chunk.column(&columns.task)?);
        let known: Vec<Head> = ids.levels().iter().map(|name| model.head(name)).collect();
        let nameless = Head {
            index: None,
            scale: model.encoding.target.scale(),
            bounds: model.encoding.bounds,
        };
        let heads: Vec<Head> = ids
            .codes()
            .iter()
            .map(|code| *known.get(*code as usize).unwrap_or(&nameless))
            .collect();
        for row in (0..heads.len()).filter(|row| heads[*row].index.is_none()) {
            let name = ids.get(row).unwrap_or_default();
            if self.options.unknown_task == UnknownTask::Error {
                let problem = CellProblem::UnknownTask(name.into());
                return Err(
                    mtrl_frame::Error::cell(chunk.place(row), &columns.task, problem).into()
                );
            }
            self.unknown.add(name);
        }
        Ok(heads)
    }

    /// The rows' weights, if intervals depend on them. A blank or a zero stands for the mean weight.
    fn weights<'t>(&self, chunk: &'t Table) -> Result<Option<Cow<'t, [f64]>>, Error> {
        let matter = self.options.has_spread() && self.model.weighs_noise();
        let Some(j) = self.model.encoding.weight_column(chunk.names())?.filter(|_| matter) else {
            return Ok(None);
        };
        let weights = cells::numbers_in(chunk, j)?;
        for (row, weight) in
            weights.iter().enumerate().filter(|(_, own)| !own.is_nan() && **own != 0.0)
        {
            check_weight(*weight)
                .map_err(|why| mtrl_frame::Error::cell(chunk.place(row), &chunk.names()[j], why))?;
        }
        Ok(Some(weights))
    }

    /// Checks the rows' exposures or trials, if the model has such.
    fn check_sizes(&mut self, chunk: &Table) -> Result<(), Error> {
        let encoding = &self.model.encoding;
        let Some((name, flag)) = encoding.columns.size() else { return Ok(()) };
        let Some(j) = encoding.size_column(chunk.names())? else {
            self.lacks_exposure = encoding.columns.exposure.is_some();
            if self.options.has_spread() && !self.lacks_exposure {
                return Err(Unsuited::NoTrials(name.clone()).into());
            }
            return Ok(());
        };
        let check = |(row, size): (usize, &f64)| {
            check_size(*size, flag)
                .map_err(|why| mtrl_frame::Error::cell(chunk.place(row), name, why))
        };
        Ok(cells::numbers_in(chunk, j)?.iter().enumerate().try_for_each(check)?)
    }

    /// The learned features of every row of `chunk`.
    pub fn transform(&mut self, chunk: &Table) -> Result<Matrix, Error> {
        self.model.transform_chunk(&*self.model.encoding.without_codes(chunk)?, &mut self.tallies)
    }

    /// What was filled in or unknown in the chunks so far.
    pub fn notices(&self) -> Vec<Notice> {
        let encoding = &self.model.encoding;
        let exposure = encoding.columns.exposure.clone().filter(|_| self.lacks_exposure);
        let mut notices = encoding.notices(&self.tallies);
        notices.extend(
            self.unknown
                .as_tasks()
                .into_iter()
                .chain(exposure.map(|column| Notice::NoExposure { column })),
        );
        notices
            .extend(self.vague.clone().map(|(place, count)| Notice::VagueCounts { count, place }));
        notices
    }
}
