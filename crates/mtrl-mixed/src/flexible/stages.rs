//! The rough fits that come before the last one.

use crate::fit::iterate;
use crate::sample::Sample;
use crate::select::Selection;
use crate::state::State;
use crate::step::Step;
use crate::{Error, Likelihood, Settings};

/// The model is for prediction, which needs its variances less exactly than a table of estimates does.
const LOOSENESS: f64 = 10.0;
/// A fit that will get more terms may stop at this many times the final accuracy.
const PROVISIONAL: f64 = 10.0;

pub(super) fn fit_lines<'a>(
    sample: Sample<'a>,
    likelihood: Likelihood,
    settings: &'a Settings,
) -> Result<State<'a>, Error> {
    let mut state = State::start(sample, likelihood, settings)?;
    state.gain_tolerance *= LOOSENESS;
    fit_provisionally(&mut state, Selection::without_atoms)?;
    Ok(state)
}

pub(super) fn fit_provisionally(
    state: &mut State<'_>,
    selection: fn(&State<'_>) -> Selection,
) -> Result<Step, Error> {
    iterate(state, &mut selection(state), PROVISIONAL).map(|(_, last_step)| last_step)
}
