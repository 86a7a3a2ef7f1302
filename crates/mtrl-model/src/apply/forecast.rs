//! The next steps of every task.

use mtrl_data::{Column, Table};
use mtrl_time::Timeline;
use rayon::prelude::*;

use super::answer::{Answerer, Question};
use super::predict::{PredictOptions, Predictions};
use crate::error::{Error, SettingError, Unsuited};
use crate::limits::MAX_FORECASTS;
use crate::model::Model;

/// Forecasts, task by task and then step by step.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Forecasts {
    /// The name of the column of times.
    pub time_column: String,
    /// Whether the times are days since 1970 began. Otherwise they are numbers as that column wrote them.
    pub are_dates: bool,
    /// Each one's place in [`Model::tasks`].
    pub tasks: Vec<usize>,
    /// Its time.
    pub times: Vec<f64>,
    /// Its prediction.
    pub predictions: Predictions,
}

impl Forecasts {
    /// A `time` as text.
    pub fn spell(&self, time: f64) -> String {
        if self.are_dates { mtrl_frame::spell_date(time) } else { time.to_string() }
    }
}

impl Model {
    /// What forecasts, if the model was fitted on series.
    #[doc(hidden)]
    pub fn timeline(&self) -> Option<&Timeline> {
        self.timeline.as_ref()
    }

    /// Predicts the `horizon` steps after each task's last row. The time must be the model's only feature; with others, give
    /// [`Model::predict`] a table of their future values.
    pub fn forecast(&self, horizon: usize, options: &PredictOptions) -> Result<Forecasts, Error> {
        let timeline = self.timeline.as_ref().ok_or(Unsuited::NoSeries)?;
        let time = &self.encoding.features[timeline.clock.input];
        let columns = self
            .feature_columns()
            .into_iter()
            .map(|own| own.0)
            .chain(self.encoding.columns.size().map(|own| own.0.clone()));
        let others = Vec::from_iter(columns.filter(|name| *name != time.name));
        if !others.is_empty() {
            return Err(Unsuited::NeedsFuture(others).into());
        }
        let most = MAX_FORECASTS / self.tasks().len();
        if !(1..=most).contains(&horizon) {
            return Err(SettingError::Range {
                flag: "horizon",
                value: horizon.to_string(),
                allowed: format!("from 1 to {most}"),
            }
            .into());
        }
        self.predictor(options)?;

        let steps = timeline.last.iter().enumerate().flat_map(|(t, last)| {
            timeline.grid.after(*last).take(horizon).map(move |time| (t, time))
        });
        let (tasks, times): (Vec<usize>, Vec<f64>) = steps.unzip();
        let table = Table::new([(&time.name, Column::Numbers(times.clone()))])?;
        let predict = |first: usize| {
            let rows = first..(first + BLOCK).min(tasks.len());
            let (mut block, mut answerer) =
                (Predictions::blank(self, options, 0), Answerer::new(self, &table));
            for row in rows {
                let (head, inputs) =
                    (self.head(&self.tasks()[tasks[row]]), &[time.scales[0].apply(times[row])]);
                let question = Question {
                    head,
                    inputs,
                    coverage: options.interval,
                    quantiles: &options.quantiles,
                    weight: None,
                };
                let answer = answerer.answer(question, || table.place(row))?;
                block.scores.push(answer.score);
                block.quantiles.extend(&answerer.quantiles);
                block.intervals.iter_mut().for_each(|all| all.extend(answer.interval));
            }
            Ok::<_, Error>(block)
        };
        let blocks: Vec<_> = (0..tasks.len()).into_par_iter().step_by(BLOCK).map(predict).collect();
        let mut predictions = Predictions { width: 1, ..Predictions::blank(self, options, 0) };
        blocks.into_iter().try_for_each(|block| block.map(|own| predictions.append(own)))?;
        Ok(Forecasts {
            time_column: time.name.clone(),
            are_dates: time.date.is_some(),
            tasks,
            times,
            predictions,
        })
    }

    /// Each task's rows of `table`, as their steps after the task's last time and their targets, in the order of time.
    pub fn history(&self, table: &Table) -> Result<Vec<Vec<(f64, f64)>>, Error> {
        let timeline = self.timeline.as_ref().ok_or(Unsuited::NoSeries)?;
        let found = self.outcomes_with(table, &[], None)?;
        let rows = Vec::from_iter(found.outcomes.iter().map(|own| own.row));
        let times = mtrl_frame::cells::times(
            table,
            table.require(&self.encoding.features[timeline.clock.input].name)?,
            &rows,
        )?;
        let (places, mut history) = (
            Vec::from_iter(found.tasks.iter().map(|name| self.task_index(name))),
            vec![Vec::new(); self.tasks().len()],
        );
        for (outcome, time) in found.outcomes.iter().zip(times) {
            let Some(t) = places[outcome.task] else { continue };
            history[t].extend(timeline.steps_ahead(t, time).map(|steps| (steps, outcome.target)));
        }
        history.iter_mut().for_each(|rows| rows.sort_by(|a, b| a.0.total_cmp(&b.0)));
        Ok(history)
    }
}

/// The rows that one thread takes at a time.
const BLOCK: usize = 256;
