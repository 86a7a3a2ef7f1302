//! The columns of `ar1(t | g)`: one for each time.

use mtrl_data::Tasks;
use mtrl_frame::{Feature, spell_date};
use mtrl_spec::{Block, Knot, Part, Steps};

use crate::error::Error;

/// The work grows with the cube of the times.
const MOST_TIMES: usize = 250;
/// So many steps after the last time have knots too, for the rows of later updates.
const STEPS_AHEAD: u32 = 8;
const DAYS_A_MONTH: f64 = 365.25 / 12.0;

/// The knots of the times in `input`, and last the column for what lies beyond them, each with its name.
pub(crate) fn columns(
    tasks: &Tasks,
    input: usize,
    feature: &Feature,
) -> Result<Vec<(String, Block)>, Error> {
    let mut times = Vec::from_iter(tasks.rows().iter().map(|row| row[input]));
    times.sort_unstable_by(f64::total_cmp);
    times.dedup();
    let most = tasks.team().range([times.len() as f64])[1] as usize;
    times = tasks.team().concat(times.into_iter().take(MOST_TIMES + 1).collect());
    times.sort_unstable_by(f64::total_cmp);
    times.dedup();
    if feature.is_category() {
        return Err(Error::CategoryAsTime(feature.name.clone()));
    } else if !(2..=MOST_TIMES).contains(&times.len()) {
        return Err(Error::Times {
            column: feature.name.clone(),
            count: times.len().max(most),
            limit: MOST_TIMES,
        });
    }
    let (steps, last) = (steps(&times, feature.date.is_some()), times[times.len() - 1]);
    times.extend((1..=STEPS_AHEAD).map(|k| last + f64::from(k) * steps.length));

    let column = |name: String, before, at, after| {
        let knot = Knot { input, before, at, after, steps, phi: 0.5 };
        (format!("{}={name}", feature.name), Block::product(vec![Part::Knot(knot)]))
    };
    let knot = |(k, at): (usize, &f64)| {
        let name = if feature.date.is_some() { spell_date(*at) } else { at.to_string() };
        column(name, k.checked_sub(1).map(|k| times[k]), Some(*at), times.get(k + 1).copied())
    };
    let beyond = column("later".into(), Some(times[0]), None, times.last().copied());
    Ok(times.iter().enumerate().map(knot).chain([beyond]).collect())
}

/// The least gap if all are multiples of it, or else months, or else one, or else the median gap.
fn steps(times: &[f64], are_days: bool) -> Steps {
    let mut gaps = Vec::from_iter(times.windows(2).map(|pair| pair[1] - pair[0]));
    gaps.sort_unstable_by(f64::total_cmp);
    let divides = |(length, slack): &(f64, f64)| {
        gaps[0] > 0.5 * length
            && times
                .iter()
                .map(|time| (time - times[0]) / length)
                .all(|own| (own - own.round()).abs() < *slack)
    };
    let months = are_days.then(|| (DAYS_A_MONTH * (gaps[0] / DAYS_A_MONTH).round(), 0.15));
    let whole =
        [Some((gaps[0], 1e-6)), months, Some((1.0, 1e-6))].into_iter().flatten().find(divides);
    Steps { length: whole.map_or(gaps[gaps.len() / 2], |own| own.0), are_whole: whole.is_some() }
}
