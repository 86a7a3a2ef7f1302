//! The engines' models behind one type. It works in standard units and knows no names.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use mtrl_data::{SparseRows, Tasks};
use mtrl_family::LossKind;
use mtrl_frame::Encoding;
use mtrl_linalg::Rows;
use mtrl_mixed::Diagnostics;
use mtrl_opt::{Learned, Observer, Options};
use mtrl_spec::{Block, Grouping, RandomTerm, Response};
use serde::Serialize;

use crate::error::Error;
use crate::settings::values::Settings;

#[derive(Debug, Clone)]
pub(crate) enum Body {
    /// A representation, and a head for each task.
    Heads(Box<Learned>),
    /// A mixed model.
    Mixed(Box<mtrl_mixed::Model>),
    /// Shared and own weights on sparse rows. Its one input is a row's number.
    Sparse(Box<mtrl_sparse::Model>),
}

/// How a solver ended.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct FitReport {
    /// The objective that the family minimises, in standard units.
    pub objective: f64,
    /// The iterations that were taken.
    pub iterations: usize,
    /// Whether the solver met its tolerance.
    pub converged: bool,
    /// How far at most the objective is above its minimum, where the solver can tell.
    #[serde(skip_serializing_if = "Option::is_none")]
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
        Self { body: Body::Mixed(fit.model.into()), report, diagnostics: Some(fit.diagnostics) }
    }
}

impl From<mtrl_sparse::Fit> for Solved {
    fn from(fit: mtrl_sparse::Fit) -> Self {
        let mtrl_sparse::Report { objective, iterations, converged } = fit.report;
        let report = FitReport { objective, iterations, converged, duality_gap: None };
        Self { body: Body::Sparse(fit.model.into()), report, diagnostics: None }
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
    /// The mixed model, for what only such a model has: uncertainty, and a memory of each task.
    pub fn mixed(&self) -> Option<&mtrl_mixed::Model> {
        match self {
            Self::Heads(_) | Self::Sparse(_) => None,
            Self::Mixed(model) => Some(model),
        }
    }

    /// The distribution of a target, unless the model minimises a penalised risk.
    pub fn response(&self) -> Option<&Response> {
        match self {
            Self::Heads(_) => None,
            Self::Mixed(model) => Some(&model.spec().response),
            Self::Sparse(model) => Some(&model.response),
        }
    }

    /// The number of columns, if its rows are sparse.
    pub fn sparse_width(&self) -> Option<usize> {
        if let Self::Sparse(model) = self { Some(model.weights.n_rows()) } else { None }
    }

    pub fn n_tasks(&self) -> usize {
        match self {
            Self::Heads(learned) => learned.n_tasks(),
            Self::Mixed(model) => model.n_tasks(),
            Self::Sparse(model) => model.heads.len(),
        }
    }

    pub fn n_inputs(&self) -> usize {
        match self {
            Self::Heads(learned) => learned.dim(),
            Self::Mixed(model) => model.n_inputs(),
            Self::Sparse(_) => 1,
        }
    }

    /// How many atoms, learned features or kept features there are, if any are learned.
    pub fn rank(&self) -> Option<usize> {
        match self {
            Self::Heads(learned) => learned.rank(),
            Self::Mixed(model) => Some(model.rank()),
            Self::Sparse(_) => None,
        }
    }

    /// Whether every term of `model` that reads a category has only levels that `encoding` gives it.
    pub fn fits_levels_of(model: &mtrl_mixed::Model, encoding: &Encoding) -> bool {
        let spec = model.spec();
        let levels =
            |input: usize| encoding.features.get(input).map_or(0, |feature| feature.levels.len());
        let fits_grouping = |term: &RandomTerm| match term.grouping {
            Grouping::Category { input, levels: count } => count <= levels(input),
            _ => true,
        };
        spec.random.iter().all(fits_grouping)
            && spec.blocks().all(|block| match block {
                Block::Levels { input, first, shares } => first + shares.len() <= levels(*input),
                _ => true,
            })
    }

    /// Whether it can have been fitted with these `settings`, to targets with this many `classes`.
    pub fn suits(&self, settings: &Settings, loss: LossKind, classes: usize) -> bool {
        match self {
            Self::Heads(learned) => {
                learned.check().is_ok() && settings.solver_loss(loss) == Some(learned.loss())
            }
            Self::Sparse(model) => {
                let likelihood = &model.response.likelihood;
                model.is_sound()
                    && likelihood.kind() == loss
                    && likelihood.classes().is_none_or(|count| count == classes)
            }
            Self::Mixed(model) => {
                let (likelihood, is_flexible) =
                    (model.likelihood(), !settings.model.description().is_linear);
                (likelihood.kind() == loss
                    || (is_flexible && Some(likelihood.kind()) == loss.overdispersed()))
                    && likelihood.classes().is_none_or(|count| count == classes)
            }
        }
    }

    /// The first score of each of `rows` under task `t`. It is NaN for sparse rows, which are not given here.
    pub fn scores(&self, t: usize, rows: Rows<'_>) -> Vec<f64> {
        match self {
            Self::Heads(learned) => rows.iter().map(|row| learned.score(Some(t), row)).collect(),
            Self::Sparse(_) => vec![f64::NAN; rows.len()],
            Self::Mixed(model) => {
                let mut predictor = model.predictor();
                rows.iter().map(|row| predictor.locate(Some(t), row)[0].mean).collect()
            }
        }
    }

    /// The same shared part with `tasks` alone. In a mixed model, task t carries on from this body's
    /// task `earlier[t]`, if there is one.
    pub fn adapt(
        &self,
        (tasks, sparse): (&Tasks, Option<&SparseRows>),
        earlier: &[Option<usize>],
        (tolerance, seed): (Option<f64>, u64),
        observer: Option<Arc<dyn Observer>>,
    ) -> Result<Solved, Error> {
        let learned = match self {
            Self::Heads(learned) => learned,
            Self::Sparse(model) => {
                let sample =
                    mtrl_sparse::Sample { rows: sparse.ok_or(mtrl_sparse::Error::Shape)?, tasks };
                return Ok(watched(observer.as_ref(), |own| model.adapt(sample, own))?.into());
            }
            Self::Mixed(model) => {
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
            (Self::Mixed(model), Self::Mixed(source)) => {
                let mut model = model.clone();
                model.take_tasks(source, &moves)?;
                Ok(Self::Mixed(model))
            }
            (Self::Sparse(model), Self::Sparse(source)) => {
                let mut model = model.clone();
                for (head, slot) in source.heads.iter().cloned().zip(slots) {
                    match slot {
                        Some(t) => model.heads[*t] = head,
                        None => model.heads.push(head),
                    }
                }
                Ok(Self::Sparse(model))
            }
            _ => Err(mtrl_mixed::Error::ForeignTask.into()),
        }
    }
}
