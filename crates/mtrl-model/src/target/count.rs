//! Counts, and successes out of trials.

use mtrl_data::Table;

use crate::Error;
use crate::examples::Examples;

/// Beyond this, a double no longer holds every whole number.
const LARGEST: f64 = 9e15;

/// Whether the targets are shares of their trials: none is above one, and some are not whole.
pub(super) fn are_shares(examples: &Examples) -> bool {
    let values = || examples.examples.iter().map(|example| example.value);
    examples.texts.is_none() && values().all(|y| y <= 1.0) && values().any(|y| y.fract() != 0.0)
}

fn whole(count: f64) -> Result<f64, String> {
    match count {
        ..0.0 => Err("negative, so it is not a count".into()),
        _ if count > LARGEST => Err(format!("above {LARGEST:e}, the largest count")),
        // A count that was worked out, as from a rate, may be off in its last digits.
        _ if (count - count.round()).abs() > 1e-9 * count.max(1.0) => {
            Err("not a whole number, so it is not a count".into())
        }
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
        (true, _) => Err("not a share from 0 to 1, as the model's other targets are".into()),
        (false, None) if value > 1.0 => {
            Err("more than one success; give the trials with --trials".into())
        }
        (false, Some(trials)) if value > trials => {
            Err(format!("more successes than its {trials} trials"))
        }
        (false, _) => whole(value),
    })
}
