//! What a model has learned, from either engine. It works in standard units and knows no names.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use mtrl_data::Tasks;
use mtrl_linalg::Rows;
use mtrl_mixed::Diagnostics;
use mtrl_opt::{Learned, Observer, Options};
use serde::{Deserialize, Serialize};

use crate::Error;

#[derive(Debug, Clone)]
pub(crate) enum Body {
    /// A representation, and a head for each task.
    Heads(Box<Learned>),
    /// A mixed model, and its view as such heads once someone has asked for one.
    Mixed(Box<mtrl_mixed::Model>, OnceLock<Box<Learned>>),
}

/// How a solver ended.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct FitReport {
    /// The objective that the family minimises, in standard units.
    pub objective: f64,
    /// The iterations that were taken.
    pub iterations: usize,
    /// Whether the solver met its tolerance.
    pub converged: bool,
    /// How far at most the objective is above its minimum, where the solver can tell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub duality_gap: Option<f64>,
}

impl From<&mtrl_opt::Report> for FitReport {
    fn from(report: &mtrl_opt::Report) -> Self {
        Self {
            objective: report.objective,
            iterations: report.iterations,
            converged: report.converged(),
            duality_gap: report.duality_gap.filter(|gap| gap.is_finite()),
        }
    }
}

/// The result of one run of a solver.
pub(crate) struct Solved {
    pub body: Body,
    pub report: FitReport,
    /// What the residuals show, if it was the mixed-model engine.
    pub diagnostics: Option<Diagnostics>,
}

impl From<mtrl_opt::Fit> for Solved {
    fn from(fit: mtrl_opt::Fit) -> Self {
        Self {
            report: (&fit.report).into(),
            body: Body::Heads(fit.learned.into()),
            diagnostics: None,
        }
    }
}

impl From<mtrl_mixed::Fit> for Solved {
    fn from(fit: mtrl_mixed::Fit) -> Self {
        let mtrl_mixed::Report { objective, sweeps, converged, .. } = fit.report;
        let report = FitReport { objective, iterations: sweeps, converged, duality_gap: None };
        Self { body: Body::mixed(fit.model), report, diagnostics: Some(fit.diagnostics) }
    }
}

/// Runs `job` with an observer for the mixed-model engine that reports to `observer`.
pub(crate) fn watched<T>(
    observer: Option<&Arc<dyn Observer>>,
    job: impl FnOnce(mtrl_mixed::Observer<'_>) -> T,
) -> T {
    let steps = AtomicUsize::new(0);
    job(&|| observer.is_none_or(|own| own.proceed(steps.fetch_add(1, Ordering::Relaxed))))
}

impl Body {
    pub fn mixed(model: mtrl_mixed::Model) -> Self {
        Self::Mixed(model.into(), OnceLock::new())
    }

    pub fn as_mixed(&self) -> Option<&mtrl_mixed::Model> {
        match self {
            Self::Heads(_) => None,
            Self::Mixed(model, _) => Some(model),
        }
    }

    pub fn n_tasks(&self) -> usize {
        match self {
            Self::Heads(learned) => learned.n_tasks(),
            Self::Mixed(model, _) => model.n_tasks(),
        }
    }

    pub fn n_inputs(&self) -> usize {
        match self {
            Self::Heads(learned) => learned.dim(),
            Self::Mixed(model, _) => model.n_inputs(),
        }
    }

    /// The first score of each of `rows` under task `t`.
    pub fn scores(&self, t: usize, rows: Rows<'_>) -> Vec<f64> {
        match self {
            Self::Heads(learned) => rows.iter().map(|row| learned.score(Some(t), row)).collect(),
            Self::Mixed(model, _) => {
                let mut predictor = model.predictor();
                rows.iter().map(|row| predictor.locate(Some(t), row)[0].mean).collect()
            }
        }
    }

    /// The same shared part with `tasks` alone. In a mixed model, task t carries on from this body's
    /// task `earlier[t]`, if there is one.
    pub fn adapt(
        &self,
        tasks: &Tasks,
        earlier: &[Option<usize>],
        (tolerance, seed): (Option<f64>, u64),
        observer: Option<Arc<dyn Observer>>,
    ) -> Result<Solved, Error> {
        let learned = match self {
            Self::Heads(learned) => learned,
            Self::Mixed(model, _) => {
                return Ok(
                    watched(observer.as_ref(), |own| model.update(tasks, earlier, own))?.into()
                );
            }
        };
        let mut options = Options::new(learned.loss()).seed(seed);
        if let Some(tolerance) = tolerance {
            options = options.tolerance(tolerance);
        }
        if let Some(observer) = observer {
            options = options.observer(observer);
        }
        Ok(learned.adapt(tasks, &options)?.into())
    }

    /// This body with each task t of `adapted` in place of task `slots[t]`, or else after the last.
    pub fn with_tasks(&self, adapted: &Self, slots: &[Option<usize>]) -> Result<Self, Error> {
        let moves: Vec<(usize, Option<usize>)> = slots.iter().copied().enumerate().collect();
        match (self, adapted) {
            (Self::Heads(learned), Self::Heads(source)) => {
                let mut learned = learned.clone();
                moves.iter().try_for_each(|(from, to)| learned.take_task(*to, source, *from))?;
                Ok(Self::Heads(learned))
            }
            (Self::Mixed(model, _), Self::Mixed(source, _)) => {
                let mut model = model.clone();
                model.take_tasks(source, &moves)?;
                Ok(Self::Mixed(model, OnceLock::new()))
            }
            _ => Err(Error::Data("the tasks belong to another model".into())),
        }
    }
}
