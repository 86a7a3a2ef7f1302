//! Fills in the settings that were left open, by cross-validation on the training rows, and fits.

mod axes;
mod folds;
mod learner;
mod search;
mod validate;

use std::sync::Arc;

pub(crate) use folds::splits;
use mtrl_data::Tasks;
use mtrl_opt::{Fit, Observer};
use validate::Validator;

use crate::encode::Order;
use crate::{Error, LossKind, Notice, Settings};

/// Fits `tasks` by `mtrl-opt`, and returns the settings with the chosen values filled in.
pub(crate) fn learn(
    tasks: &Tasks,
    settings: &Settings,
    order: Order<'_>,
    observer: Option<Arc<dyn Observer>>,
    notices: &mut Vec<Notice>,
) -> Result<(Fit, Settings), Error> {
    let kind = settings.loss.unwrap_or(LossKind::Squared);
    let unsuited = || Error::Setting(format!("--loss {kind} needs a mixed model"));
    let context =
        learner::Context { loss: settings.solver_loss(kind).ok_or_else(unsuited)?, observer };
    let (mut chosen, axes) = axes::open(tasks, settings, &context)?;
    let mut start = None;
    if !axes.is_empty() {
        let mut validator = Validator::new(tasks, order, &chosen, &context, notices)?;
        // Starting from a fold's fit keeps a dictionary in the basin that was validated.
        let best = search::descend(&mut validator, chosen, &axes)?;
        (chosen, start) = (best.settings, best.fits.into_iter().next());
    }
    let fit = learner::of(&chosen).fit_from(tasks, &context.options(&chosen), start.as_ref())?;
    Ok((fit, chosen))
}
