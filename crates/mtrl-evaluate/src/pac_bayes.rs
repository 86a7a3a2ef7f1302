//! A bound on the error of further rows that holds no row out. Each half of the tasks gives the prior of the other.

use std::borrow::Cow;
use std::sync::Arc;

use mtrl_data::Table;
use mtrl_model::{LossKind, Model, Notice, Observer, Roles, Settings};
use mtrl_theory::{Bound, DataBounds, Posterior, Report, pac_bayes};
use serde::Serialize;

use crate::error::Error;
use crate::options::EvaluateOptions;
use crate::sample::{Problem, Sample};

/// Theorem 4 is worked out on a column for each level, if there are no more than this.
const WIDEST: usize = 2000;

/// The result of [`PacBayes::run`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct PacBayes {
    /// The most that the error rate on further rows of these tasks can be, for heads that are drawn from their posteriors.
    pub bound: f64,
    /// Their error rate on the rows that they learned from.
    pub training_error: f64,
    /// The divergence of the posteriors from their priors, over all tasks.
    pub kl: f64,
    /// The probability that the bound fails.
    pub delta: f64,
    /// The number of rows.
    pub rows: usize,
    /// The same as a table, with its assumptions.
    #[serde(flatten)]
    pub report: Report,
}

/// What can be said of a classifier from its training rows alone.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TrainingBounds {
    /// The bound for the default model.
    pub pac_bayes: PacBayes,
    /// The paper's Theorem 4, for a dictionary of rank `rank` with heads of norm one.
    pub paper: Option<Bound>,
    /// See `paper`.
    pub rank: usize,
}

impl PacBayes {
    /// Bounds the error of the default model on a `table` of two classes, with probability 1 − `delta`.
    pub fn run(
        table: &Table,
        roles: &Roles,
        delta: f64,
        seed: u64,
        observer: Option<Arc<dyn Observer>>,
    ) -> Result<(Self, Vec<Notice>), Error> {
        pac_bayes(&[Posterior { rows: 8.0, training_error: 0.0, kl: 0.0 }], delta)?;
        if roles.formula.is_some() {
            return Err(Error::NoPacBayes("the default model, and so takes no formula"));
        }
        let mut notices = Vec::new();
        let spelled = roles.spell_out(Cow::Borrowed(table), &mut notices)?;
        let options = EvaluateOptions::new().settings(Settings::default().seed(seed));
        let problem = Problem::new(&spelled.table, &spelled.roles, &options, &mut notices)?;
        let data = Sample::read(&spelled.table, &problem, &mut Vec::new())?;
        Ok((Self::of(&data, &problem, delta, seed, &observer)?, notices))
    }

    fn of(
        data: &Sample<'_>,
        problem: &Problem,
        delta: f64,
        seed: u64,
        observer: &Option<Arc<dyn Observer>>,
    ) -> Result<Self, Error> {
        let roles = &problem.roles;
        // Tasks are dealt by their names, on which no target has a bearing.
        let halves = [0, 1].map(|half| {
            Vec::from_iter((0..data.cells.len()).filter(|cell| data.cells[*cell].task % 2 == half))
        });
        let obstacles = [
            (roles.positive.is_none(), "a target with two classes"),
            (data.is_wide(), "independent tasks, and those of a wide table share their rows"),
            (
                roles.time.is_some() || roles.group.is_some(),
                "independent rows, and those in time or in groups are not",
            ),
            (roles.weight.is_some() || roles.frequency.is_some(), "rows that weigh equally"),
            (
                halves.iter().any(|half| half.len() < 8),
                "two halves of the tasks with eight rows each",
            ),
        ];
        if let Some((_, need)) = obstacles.into_iter().find(|own| own.0) {
            return Err(Error::NoPacBayes(need));
        }
        let settings = Settings::default().loss(LossKind::Logistic).seed(seed);
        let posterior = |half: &usize| {
            let prior =
                Model::fit(data.select(&halves[1 - half])?, roles, &settings, observer.clone())?
                    .model;
            Ok(prior.gibbs_posterior(data.select(&halves[*half])?, 0.5 * delta)?)
        };
        let parts = data.run_fits(&[0, 1], posterior)?;
        let (bound, kl, rows) =
            (pac_bayes(&parts, delta)?, parts[0].kl + parts[1].kl, data.cells.len());
        let (value, training_error) = (bound.value, bound.terms[0].value);
        let mut report = Report::new(format!(
            "Error on further rows of {} tasks, from their {rows} training rows",
            data.tasks.len()
        ));
        report.bounds.push(bound);
        report.add_figure("kl", kl)?;
        report.notes.push("Each half of the tasks, taken in turns by name, learns the prior and the scaling for the other.".into());
        Ok(Self { bound: value, training_error, kl, delta, rows, report })
    }
}

impl TrainingBounds {
    /// There are none if the table does not suit, or a half of it cannot be fitted.
    pub(crate) fn of(
        data: &Sample<'_>,
        problem: &Problem,
        rank: usize,
        delta: f64,
        observer: &Option<Arc<dyn Observer>>,
    ) -> Result<Option<Self>, Error> {
        let pac_bayes = match PacBayes::of(data, problem, delta, problem.models[0].seed, observer) {
            Err(Error::Model(mtrl_model::Error::Cancelled)) => {
                return Err(mtrl_model::Error::Cancelled.into());
            }
            Err(_) => return Ok(None),
            Ok(found) => found,
        };
        let paper = || {
            let (tasks, ..) = problem
                .roles
                .encode(data.select(&Vec::from_iter(0..data.cells.len())).ok()?, true)
                .ok()?;
            DataBounds::new(rank, 1.0, delta)
                .subspace(&Vec::from_iter(tasks.iter().map(|task| task.inputs)))
                .ok()?
                .gap()
                .ok()
        };
        Ok(Some(Self { pac_bayes, paper: (problem.width() <= WIDEST).then(paper).flatten(), rank }))
    }
}
