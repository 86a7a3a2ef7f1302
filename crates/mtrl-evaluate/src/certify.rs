//! Certificates on the 0-1 loss. They take the first round alone: its held-out losses are
//! independent given its fit, which the losses of several folds are not.

use std::collections::BTreeMap;

use mtrl_theory::{Bound, Inequality, certify_improvement, certify_new_tasks, certify_same_tasks};

use crate::compare::Board;
use crate::error::Error;
use crate::result::INDEPENDENT;
use crate::sample::Problem;

pub(crate) const DELTA: f64 = 0.05;

/// The certificates whose assumptions the roles leave standing. A note explains each other one.
pub(crate) fn all(
    known: Option<&Board<'_>>,
    new: Option<&Board<'_>>,
    problem: &Problem,
    notes: &mut Vec<String>,
) -> Result<Vec<Bound>, Error> {
    let (roles, subject) = (&problem.roles, problem.subject());
    if roles.positive.is_none() && roles.order.is_empty() {
        return Ok(Vec::new());
    }
    if !roles.targets.is_empty() || roles.group.is_some() {
        let why = match roles.group {
            Some(_) => "rows in groups are not independent",
            None => "the tasks of a wide table share their rows",
        };
        notes.push(format!("There is no certificate, because {why}."));
        return Ok(Vec::new());
    }
    let mut bounds = Vec::new();
    if let Some(board) = known {
        let timed = roles.time.as_ref().map(|_| "rows in time are not independent");
        if let Some(why) = timed.or(roles.weight.as_ref().map(|_| "the rows weigh unequally")) {
            notes.push(format!("There is no certificate for known tasks, because {why}."));
        } else {
            let (rates, fewest) = error_rates(board, subject);
            bounds.push(certify_same_tasks(&rates, fewest, DELTA));
        }
    }
    if let Some(board) = new {
        let [own, alone] = [subject, INDEPENDENT].map(|model| error_rates(board, model).0);
        bounds.push(certify_new_tasks(&own, Inequality::Best, DELTA));
        bounds.push(certify_improvement(&own, &alone, Inequality::Best, DELTA));
    }
    Ok(bounds.into_iter().collect::<Result<_, _>>()?)
}

/// Each task's error rate in the first round, and the fewest rows behind any of them.
fn error_rates(board: &Board<'_>, model: usize) -> (Vec<f64>, usize) {
    let mut tasks: BTreeMap<usize, (f64, f64, usize)> = BTreeMap::new();
    for outcome in &board.trials[model][0].outcomes[board.last()] {
        let (wrong, total, rows) = tasks.entry(outcome.task).or_default();
        *wrong += outcome.weight * f64::from(outcome.is_error());
        *total += outcome.weight;
        *rows += 1;
    }
    let rates = tasks.values().map(|(wrong, total, _)| wrong / total).collect();
    (rates, tasks.values().map(|task| task.2).min().unwrap_or(0))
}
