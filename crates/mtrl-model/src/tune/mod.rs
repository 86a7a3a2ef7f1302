//! Fills in the settings that were left open, and fits.

use std::sync::Arc;

use mtrl_data::Tasks;
use mtrl_opt::{
    Dictionary, Fit, GroupLasso, Independent, Kernel, Learner, Loss, Network, Observer, Options,
    Pooled, SharedOffset, SparseCoding, Trace,
};

use crate::{Error, Family, Settings};

/// How examples depend on one another, with one entry for each example.
#[derive(Debug, Clone, Copy)]
#[expect(dead_code, reason = "fixed defaults need no folds")]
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
    _order: Order<'_>,
    observer: Option<Arc<dyn Observer>>,
) -> Result<(Fit, Settings), Error> {
    let mut chosen = settings.clone();
    let mut options = Options::new(loss).seed(settings.seed);
    if settings.intercept {
        options = options.intercept(settings.intercept_penalty.unwrap_or(0.1));
    }
    if let Some(tolerance) = settings.tolerance {
        options = options.tolerance(tolerance);
    }
    if let Some(limit) = settings.max_iterations {
        options = options.max_iterations(limit);
    }
    if let Some(observer) = observer {
        options = options.observer(observer);
    }
    let (rank, norm) =
        (settings.rank.unwrap_or(tasks.dim().min(2)), settings.head_norm.unwrap_or(2.0));
    let mut penalty = || *chosen.penalty.get_or_insert(0.1);
    let learner: Box<dyn Learner> = match (settings.model, settings.head_norm) {
        (Family::Independent, Some(norm)) => Box::new(Independent::ball(norm)),
        (Family::Independent, None) => Box::new(Independent::ridge(penalty())),
        (Family::Pooled, _) => Box::new(Pooled::new(penalty())),
        (Family::SharedOffset, _) => {
            Box::new(SharedOffset::new(penalty(), *chosen.shared_penalty.get_or_insert(1e-3)))
        }
        (Family::Trace, _) => Box::new(Trace::new(penalty())),
        (Family::GroupLasso, _) => Box::new(GroupLasso::new(penalty())),
        (Family::Network, _) => {
            Box::new(Network::new(settings.layers.as_deref().unwrap_or(&[32]), rank, penalty()))
        }
        (Family::Dictionary, _) => Box::new(Dictionary::new(rank, norm)),
        (Family::SparseCoding, _) => Box::new(SparseCoding::new(rank, norm)),
        (Family::Kernel, _) => {
            let bandwidth = settings.bandwidth.unwrap_or((tasks.dim() as f64).sqrt());
            Box::new(
                Kernel::new(rank, norm, bandwidth).landmarks(settings.landmarks.unwrap_or(200)),
            )
        }
        (family, _) => return Err(Error::Setting(format!("--model {family} is not available"))),
    };
    Ok((learner.fit(tasks, &options)?, chosen))
}
