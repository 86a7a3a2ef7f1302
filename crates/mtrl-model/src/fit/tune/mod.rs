//! Fills in the settings that were left open, by cross-validation on the training rows, and fits.

mod axes;

mod learner;
mod search;
mod validate;

use std::sync::Arc;

use mtrl_data::Tasks;
use mtrl_opt::{Fit, Observer};
use validate::Validator;

use crate::error::{Error, SettingError};
use crate::settings::values::Settings;
use mtrl_data::Order;
use mtrl_family::LossKind;
use mtrl_frame::Notice;

/// Fits `tasks` by `mtrl-opt`, and fills the chosen values in.
pub(crate) fn learn(
    tasks: &Tasks,
    settings: &mut Settings,
    order: Order<'_>,
    observer: Option<Arc<dyn Observer>>,
    notices: &mut Vec<Notice>,
) -> Result<Fit, Error> {
    let kind = settings.loss.unwrap_or(LossKind::Squared);
    let unsuited = SettingError::Conflict("the loss needs a mixed model");
    let context = learner::Context { loss: settings.solver_loss(kind).ok_or(unsuited)?, observer };
    let (mut chosen, axes) = axes::open(tasks, settings, &context)?;
    let mut start = None;
    if !axes.is_empty() {
        let mut validator = Validator::new(tasks, order, &chosen, &context, notices)?;
        // Starting from a fold's fit keeps a dictionary in the basin that was validated.
        let best = search::descend(&mut validator, chosen, &axes)?;
        (chosen, start) = (best.settings, best.fits.into_iter().next());
    }
    let fit = learner::of(&chosen)?.fit_from(tasks, &context.options(&chosen), start.as_ref())?;
    *settings = chosen;
    Ok(fit)
}
