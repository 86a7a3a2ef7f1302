//! A mixed model seen as linear heads on dense inputs, in which a category has an entry for each level.

use std::sync::atomic::{AtomicUsize, Ordering};

use mtrl_data::Tasks;
use mtrl_linalg::Matrix;
use mtrl_mixed::{BLANK, Linear, Model, Predictor, UNSEEN};
use serde::{Deserialize, Serialize};

use crate::{Error, Options, Report, Stop};

/// Where one of a mixed model's inputs lies among the dense ones.
#[doc(hidden)]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    /// In the next entry.
    Number,
    /// In the next entries, each of which is (indicator − centre) / scale.
    Category { centres: Vec<f64>, scales: Vec<f64> },
    /// Nowhere, so it counts as blank.
    Absent,
}

impl Source {
    fn width(&self) -> usize {
        match self {
            Self::Number => 1,
            Self::Category { scales, .. } => scales.len(),
            Self::Absent => 0,
        }
    }

    fn read(&self, entries: &[f64]) -> f64 {
        match self {
            Self::Number => entries[0],
            Self::Category { centres, scales } => {
                let is_on = |l: &usize| (entries[*l] * scales[*l] + centres[*l] - 1.0).abs() < 1e-9;
                (0..scales.len()).find(is_on).map_or(UNSEEN, |level| level as f64)
            }
            Self::Absent => BLANK,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Mixed {
    pub model: Model,
    /// One for each of the model's inputs.
    pub sources: Vec<Source>,
    /// Whether a known task's predictions count its uncertainty.
    pub uncertainty: bool,
}

impl Mixed {
    /// The length of a dense input.
    pub fn dim(&self) -> usize {
        self.sources.iter().map(Source::width).sum()
    }

    pub fn is_sound(&self, dim: usize) -> bool {
        let paired = |source: &Source| match source {
            Source::Category { centres, scales } => centres.len() == scales.len(),
            Source::Number | Source::Absent => true,
        };
        self.sources.len() == self.model.n_inputs()
            && self.dim() == dim
            && self.sources.iter().all(paired)
    }

    /// The function's weights on the dense inputs, and then its intercept.
    pub fn head(&self, linear: &Linear) -> Vec<f64> {
        let (mut head, mut intercept) = (Vec::new(), linear.intercept);
        for (source, weights) in self.sources.iter().zip(&linear.weights) {
            let weight = |level: usize| weights.get(level).copied().unwrap_or(0.0);
            match source {
                Source::Number => head.push(weight(0)),
                Source::Category { centres, scales } => {
                    for (level, (centre, scale)) in centres.iter().zip(scales).enumerate() {
                        head.push(weight(level) * scale);
                        intercept += weight(level) * centre;
                    }
                }
                Source::Absent => {}
            }
        }
        head.push(intercept);
        head
    }

    /// Every task's [`Mixed::head`], one a row.
    pub fn heads(&self) -> Matrix {
        let mut heads = Matrix::zeros(self.model.n_tasks(), self.dim() + 1);
        for t in 0..self.model.n_tasks() {
            heads.row_mut(t).copy_from_slice(&self.head(&self.model.linear(Some(t), 0)));
        }
        heads
    }

    /// The model's own row for a dense `input`.
    fn row(&self, mut input: &[f64]) -> Vec<f64> {
        let read =
            |source: &Source| source.read(input.split_off(..source.width()).unwrap_or_default());
        self.sources.iter().map(read).collect()
    }

    /// A predictor that has been moved to `input`, and the variance of its score. There is none for
    /// a known task whose uncertainty is not counted.
    pub fn forecast(&self, task: Option<usize>, input: &[f64]) -> Option<(Predictor<'_>, f64)> {
        if !self.uncertainty && task.is_some_and(|task| task < self.model.n_tasks()) {
            return None;
        }
        let mut predictor = self.model.predictor();
        let variance = predictor.forecast(task, &self.row(input))[0].variance;
        Some((predictor, variance))
    }

    /// The same shared part, with `tasks` alone.
    pub fn adapt(&self, tasks: &Tasks, options: &Options) -> Result<(Self, Report), Error> {
        let rows = tasks.inputs().rows().iter().flat_map(|input| self.row(input));
        let inputs = Matrix::new(tasks.inputs().n_rows(), self.sources.len(), rows.collect())?;
        let tasks = tasks.with_inputs(inputs)?;
        let fit = watched(options, |observer| self.model.adapt(&tasks, observer))?;
        let adapted =
            Self { model: fit.model, sources: self.sources.clone(), uncertainty: self.uncertainty };
        Ok((adapted, (&fit.report).into()))
    }
}

/// Runs `job` with an observer that reports to that of `options`.
pub(crate) fn watched<T>(
    options: &Options,
    job: impl FnOnce(mtrl_mixed::Observer<'_>) -> Result<T, mtrl_mixed::Error>,
) -> Result<T, Error> {
    let steps = AtomicUsize::new(0);
    let observer = options.observer.as_deref();
    Ok(job(&|| observer.is_none_or(|own| own.proceed(steps.fetch_add(1, Ordering::Relaxed))))?)
}

impl From<&mtrl_mixed::Report> for Report {
    fn from(report: &mtrl_mixed::Report) -> Self {
        Self {
            stop: if report.converged { Stop::Converged } else { Stop::IterationLimit },
            objective: report.objective - report.occam,
            iterations: report.sweeps,
            optimality: report.gain,
            tolerance: report.tolerance,
            duality_gap: None,
        }
    }
}
