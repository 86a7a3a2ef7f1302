//! The linear mixed model, with the slopes, the rank, the task means and the noise that the rows call for.

use mtrl_data::{Tasks, Validation};
use mtrl_mixed::Error;

use super::chosen::{Chosen, run_to_end};
use super::few_shot;
use crate::hints;
use crate::newcomer::{self, Form};
use crate::options::{Options, Problem, Sharing, TaskPrior};
use crate::rules::{related, simpler};
use crate::start::start;

/// Chooses and fits a model that is linear in its inputs.
pub fn hierarchical(problem: &Problem<'_>, options: &Options) -> Result<Chosen, Error> {
    let mut chosen =
        few_shot::or_else(problem, options, |problem| for_known_tasks(problem, options))?;
    newcomer::add(&mut chosen.fit, problem, options, Form::Lines)?;
    related::relate(&mut chosen.fit.model, problem, options, Some(TaskPrior::Normal))?;
    Ok(chosen)
}

fn for_known_tasks(problem: &Problem<'_>, options: &Options) -> Result<Chosen, Error> {
    let fit = |tasks: &Tasks, options: &Options| {
        by_evidence(&Problem { tasks, ..problem.clone() }, options)
    };
    let mut chosen = fit(problem.tasks, options)?;

    let rivals = simpler::rivals(problem, options, &chosen.fit);
    if rivals.len() > 1 {
        let Validation { tasks, folds, ignores_order } =
            Validation::new(problem.tasks, problem.order, 3, options.seed)?;
        let best = simpler::best(&rivals, &folds.splits(&tasks), |tasks, rival| {
            Ok(fit(tasks, &Options { questions: Vec::new(), ..rival.clone() })?.fit)
        })?;
        if best > 0 {
            chosen = fit(problem.tasks, &rivals[best])?;
        }
        (chosen.rejects_slopes, chosen.ignores_order) =
            (rivals[best].slopes != options.slopes, ignores_order);
    }
    Ok(chosen)
}

/// One fit, in which the marginal likelihood decides everything.
fn by_evidence(problem: &Problem<'_>, options: &Options) -> Result<Chosen, Error> {
    let mut fitter = start(problem, options)?;
    let run = run_to_end(&mut fitter, options)?;
    let curves = (options.sharing == Sharing::Partial).then(|| hints::on_lines(&fitter, options));
    let mut chosen = Chosen::new(fitter, run, options)?;
    chosen.hints.extend(curves.flatten());
    Ok(chosen)
}
