//! Whether the atoms reach over the kernel's features, as held-out rows show.
//!
//! If tasks share a few curved directions, that finds them. If they share only straight ones, so many
//! more columns let the atoms fit noise, and the evidence cannot tell the two apart.

use mtrl_data::{Folds, Tasks};

use super::stages::fit_provisionally;
use crate::design::Dense;
use crate::finish::into_model;
use crate::prior::{Prior, Term, placed};
use crate::sample::Sample;
use crate::select::Selection;
use crate::state::State;
use crate::{Error, Model};

/// The share of the held-out loss that must be left at most. The fits start from atoms that have seen
/// those rows, and a wrong choice costs far more this way than the other.
const CLEARLY_BETTER: f64 = 0.95;

/// Widens the atoms to the state's kernel, if it has one and the first of `folds` is then clearly
/// better predicted. Says whether it did.
pub(super) fn offer_kernel_to_atoms(state: &mut State<'_>, folds: &Folds) -> Result<bool, Error> {
    let is_kernel = |own: &(&Term<Dense>, _)| matches!(own.0.block, Dense::Span { .. });
    let Some((_, columns)) = placed(&state.prior.mean).find(is_kernel) else { return Ok(false) };
    let mut wide = state.prior.clone();
    wide.dictionary.widen(columns);

    let (training, held_out) = folds.split(state.sample.tasks, 0);
    if training.n_rows() == 0 {
        return Ok(false);
    }
    let with = refit(state, wide.clone(), &training)?;
    // Part of the rows may be too few to show atoms that all of them do.
    let is_untested = with.rank() == 0 && state.prior.dictionary.rank() == 0;
    let narrow_loss =
        || Ok::<_, Error>(refit(state, state.prior.clone(), &training)?.loss(&held_out));
    let is_taken = is_untested || with.loss(&held_out) < CLEARLY_BETTER * narrow_loss()?;
    if is_taken {
        state.prior = wide;
    }
    Ok(is_taken)
}

/// A rough fit to some of the state's rows, which starts from `prior`.
fn refit(state: &State<'_>, prior: Prior, rows: &Tasks) -> Result<Model, Error> {
    let mut sample = Sample::new(rows, state.settings.size_input(), None, state.sample.observer);
    if let Some(kernel) = &prior.kernel {
        sample.derive(&kernel.features(rows.rows()));
    }
    let mut own = state.moved_to(sample, prior)?;
    let last_step = fit_provisionally(&mut own, Selection::provisional)?;
    into_model(own, &last_step)
}
