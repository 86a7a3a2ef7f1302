//! Fills in the settings that were left open, by cross-validation on the training rows, and fits.

mod axes;
mod learner;
mod search;
mod validate;

use std::sync::Arc;

use mtrl_data::Tasks;
use mtrl_opt::{Fit, Loss, Observer};
use validate::Validator;

use crate::{Error, Family, Notice, Settings};

/// How examples depend on one another, with one entry for each example.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Order<'a> {
    Exchangeable,
    Time(&'a [f64]),
    Groups(&'a [u32]),
}

/// Fits `tasks`, and returns the settings with the chosen values filled in.
pub(crate) fn learn(
    tasks: &Tasks,
    settings: &Settings,
    loss: Loss,
    order: Order<'_>,
    observer: Option<Arc<dyn Observer>>,
    notices: &mut Vec<Notice>,
) -> Result<(Fit, Settings), Error> {
    let context = learner::Context { loss, observer };
    let (mut chosen, axes) = axes::open(tasks, settings, &context)?;
    let mut start = None;
    if !axes.is_empty() {
        let mut validator = Validator::new(tasks, order, &chosen, &context, notices)?;
        if chosen.model == Family::Hierarchical {
            chosen = search::grow(&mut validator, chosen, &axes[0])?.settings;
        } else {
            // Starting from a fold's fit keeps a dictionary in the basin that was validated.
            let best = search::descend(&mut validator, chosen, &axes)?;
            (chosen, start) = (best.settings, best.fits.into_iter().next());
        }
    }
    let fit = learner::of(&chosen).fit_from(tasks, &context.options(&chosen), start.as_ref())?;
    Ok((fit, chosen))
}
