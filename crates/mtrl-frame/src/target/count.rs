//! Counts, and successes out of trials.

use mtrl_data::Table;

use crate::columns::cells;
use crate::columns::examples::Examples;
use crate::columns::roles::Roles;
use crate::error::{Error, TargetProblem};

/// Beyond this, a double no longer holds every whole number.
const LARGEST: f64 = 9e15;

/// Whether the targets are shares of their trials: none is above one, and some are not whole.
pub(super) fn are_shares(examples: &Examples) -> bool {
    examples.texts.is_none()
        && examples.are_all(|y| y <= 1.0)
        && !examples.are_all(|y| y.fract() == 0.0)
}

/// Whether each row is one trial, and its outcome has a name.
pub(super) fn are_answers(examples: &Examples, roles: &Roles) -> bool {
    let has_words = examples.texts.iter().flatten().any(|text| cells::number(text).is_none());
    examples.sizes.is_none() && (has_words || roles.positive.is_some())
}

fn whole(count: f64) -> Result<f64, TargetProblem> {
    match count {
        ..0.0 => Err(TargetProblem::Negative),
        _ if count > LARGEST => Err(TargetProblem::TooLarge(LARGEST)),
        // A count that was worked out, as from a rate, may be off in its last digits.
        _ if (count - count.round()).abs() > 1e-9 * count.max(1.0) => Err(TargetProblem::NotWhole),
        _ => Ok(count.round()),
    }
}

pub(super) fn read_counts(table: &Table, examples: &mut Examples) -> Result<(), Error> {
    examples.parse(table)?;
    examples.convert(table, |count, _| whole(count))
}

/// A `share` becomes a number of successes, which need not be whole since shares are rounded.
pub(super) fn read_successes(
    table: &Table,
    examples: &mut Examples,
    share: bool,
) -> Result<(), Error> {
    examples.parse(table)?;
    examples.convert(table, |value, trials| match (share, trials) {
        (true, _) if (0.0..=1.0).contains(&value) => Ok(value * trials.unwrap_or(1.0)),
        (true, _) => Err(TargetProblem::NotAShare),
        (false, None) if value > 1.0 => Err(TargetProblem::NoTrials),
        (false, Some(trials)) if value > trials => Err(TargetProblem::AboveTrials(trials)),
        (false, _) => whole(value),
    })
}
