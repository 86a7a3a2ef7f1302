//! Fits each model in each round, and predicts what the round holds out.

use std::sync::Arc;

use mtrl_data::Table;
use mtrl_model::{AdaptOptions, Family, LossKind, Model, Notice, Observer, Outcome, Settings};

use crate::error::Error;
use crate::plan::{Plan, Round};
use crate::sample::{Problem, Sample};

/// The factor on the penalties of `independent` for tasks with no rows, which leaves it only the mean.
const WITHOUT_ROWS: f64 = 1e6;

/// One model in one round.
pub(crate) struct Trial {
    /// For each of [`Plan::sizes`], or just once for known tasks: an outcome for each of
    /// [`Round::scored`], with the task and the row numbered as in the whole sample.
    pub outcomes: Vec<Vec<Outcome>>,
    pub rank: Option<usize>,
    pub converged: bool,
    /// What scoring filled in.
    pub notices: Vec<Notice>,
}

/// For each model, a trial for each round.
pub(crate) fn run(
    data: &Sample<'_>,
    plan: &Plan<'_>,
    problem: &Problem,
    observer: &Option<Arc<dyn Observer>>,
) -> Result<Vec<Vec<Trial>>, Error> {
    let rounds = |settings| plan.rounds.iter().map(move |round| (settings, round));
    let jobs: Vec<(&Settings, &Round)> = problem.models.iter().flat_map(rounds).collect();
    let play = |&(settings, round): &(&Settings, &Round)| {
        let trial =
            |settings: &Settings| Trial::new(data, plan, round, problem, settings, observer);
        match trial(settings) {
            // A held-out task may have a value that the likelihood which `auto` chose without it cannot learn from.
            Err(_) if settings.loss.is_none() => trial(&settings.clone().loss(LossKind::Squared)),
            found => found,
        }
    };
    let mut trials = data.run_fits(&jobs, play)?.into_iter();
    Ok(problem.models.iter().map(|_| trials.by_ref().take(plan.rounds.len()).collect()).collect())
}

impl Trial {
    fn new(
        data: &Sample<'_>,
        plan: &Plan<'_>,
        round: &Round,
        problem: &Problem,
        settings: &Settings,
        observer: &Option<Arc<dyn Observer>>,
    ) -> Result<Self, Error> {
        let fit = |settings: &Settings| {
            let table = data.select(&round.train)?;
            Ok::<_, Error>(Model::fit_by(
                table,
                problem.roles_for(settings),
                settings,
                problem.forces(settings),
                observer.clone(),
            )?)
        };
        let fitted = fit(settings)?;
        let (model, sample) = (fitted.model, plan.sample);
        let (held_out, mut notices) = (sample.select(&round.scored)?, Vec::new());
        let mut predict = |model: &Model| {
            let outcomes;
            (outcomes, notices) = score(model, sample, &held_out, &round.scored)?;
            Ok::<_, Error>(outcomes)
        };
        let (mut outcomes, mut converged) = (Vec::new(), fitted.report.converged);
        if plan.sizes.is_empty() {
            outcomes.push(predict(&model)?);
        }
        let options = AdaptOptions::new().targets(&sample.targets);
        for size in &plan.sizes {
            let cells: Vec<usize> =
                round.pools.iter().flat_map(|pool| pool.iter().take(*size)).copied().collect();
            let ratio = (round.train.len() as f64 / model.tasks().len() as f64)
                / (cells.len() as f64 / round.pools.len() as f64);
            let refitted = resized(settings, model.settings(), ratio.min(WITHOUT_ROWS))
                .as_ref()
                .map(fit)
                .transpose()?;
            let base = refitted.as_ref().map_or(&model, |fitted| &fitted.model);
            if cells.is_empty() {
                outcomes.push(predict(base)?);
                continue;
            }
            let adapted = base.adapt(sample.select(&cells)?, &options, observer.clone())?;
            converged &= adapted.report.converged;
            outcomes.push(predict(&adapted.model)?);
        }
        notices.retain(|n| matches!(n, Notice::Imputed { .. } | Notice::UnseenCategories { .. }));
        Ok(Self { outcomes, rank: model.rank(), converged, notices })
    }
}

/// An outcome for each of the `cells` of `sample`, which `table` holds, with the task and the row
/// numbered as in the whole sample; and what scoring filled in.
pub(crate) fn score(
    model: &Model,
    sample: &Sample<'_>,
    table: &Table,
    cells: &[usize],
) -> Result<(Vec<Outcome>, Vec<Notice>), Error> {
    let mut found = model.outcomes_with(table, &sample.targets, None)?;
    found.outcomes.sort_by_key(|outcome| (outcome.row, outcome.task));
    for (outcome, cell) in found.outcomes.iter_mut().zip(cells) {
        let cell = sample.cells[*cell];
        (outcome.task, outcome.row) = (cell.task, sample.rows[cell.rank]);
    }
    Ok((found.outcomes, found.notices))
}

/// The penalties that suit `independent` on tasks with `ratio` times fewer rows than it was tuned
/// on. A penalty stands against a task's mean loss, so the same prior on the weights is a penalty
/// that grows as the rows get fewer. Left as tuned, it would overfit and flatter every other model.
fn resized(given: &Settings, tuned: &Settings, ratio: f64) -> Option<Settings> {
    let is_tuned = given.penalty.or(given.head_norm).is_none() && tuned.penalty.is_some();
    if given.model != Family::Independent || !is_tuned {
        return None;
    }
    let mut own = tuned.clone();
    own.penalty = tuned.penalty.map(|penalty| penalty * ratio);
    own.intercept_penalty = given.intercept_penalty.or(tuned.intercept_penalty.map(|p| p * ratio));
    Some(own)
}
