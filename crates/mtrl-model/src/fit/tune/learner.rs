//! From settings to the solver's own types.

use std::sync::Arc;

use mtrl_opt as opt;
use mtrl_opt::{Learner, Loss, Observer, Options};

use crate::error::SettingError;
use crate::names::{Activation, Constraint, Family, Solver};
use crate::settings::values::Settings;

/// What every fit of one search has in common.
pub(super) struct Context {
    pub loss: Loss,
    pub observer: Option<Arc<dyn Observer>>,
}

impl Context {
    pub fn options(&self, settings: &Settings) -> Options {
        let mut options = Options::new(self.loss).seed(settings.seed);
        if settings.intercept {
            // The models that leave this unset do not use its value.
            options = options.intercept_penalty(settings.intercept_penalty.unwrap_or(1.0));
        }
        if let Some(tolerance) = settings.tolerance {
            options = options.tolerance(tolerance);
        }
        if let Some(limit) = settings.max_iterations {
            options = options.max_iterations(limit);
        }
        match &self.observer {
            Some(observer) => options.observer(Arc::clone(observer)),
            None => options,
        }
    }
}

/// The learner for settings that have nothing left open. A value that is missing all the same
/// becomes one that the learner refuses.
pub(super) fn of(settings: &Settings) -> Result<Box<dyn Learner + Send + Sync>, SettingError> {
    let rank = settings.rank.unwrap_or(0);
    let [penalty, shared_penalty, head_norm] =
        [settings.penalty, settings.shared_penalty, settings.head_norm]
            .map(|value| value.unwrap_or(f64::NAN));
    Ok(match settings.model {
        Family::Independent if settings.head_norm.is_some() => {
            Box::new(opt::Independent::ball(head_norm))
        }
        Family::Independent => Box::new(opt::Independent::ridge(penalty)),
        Family::Pooled => Box::new(opt::Pooled::new(penalty)),
        Family::SharedOffset => Box::new(opt::SharedOffset::new(penalty, shared_penalty)),
        Family::Trace => Box::new(opt::Trace::new(penalty)),
        Family::GroupLasso => Box::new(opt::GroupLasso::new(penalty)),
        Family::Dictionary => Box::new(dictionary(settings)),
        Family::SparseCoding => Box::new(opt::SparseCoding::new(rank, head_norm)),
        Family::Kernel => Box::new(kernel(settings)),
        Family::Network => Box::new(opt::Network::new(
            settings.layers.as_deref().unwrap_or_default(),
            rank,
            penalty,
        )),
        Family::Hierarchical | Family::Auto => {
            return Err(SettingError::Conflict("a mixed model has no penalties to tune"));
        }
    })
}

pub(super) fn dictionary(settings: &Settings) -> opt::Dictionary {
    let dictionary =
        opt::Dictionary::new(settings.rank.unwrap_or(0), settings.head_norm.unwrap_or(f64::NAN))
            .constraint(match settings.constraint {
                Some(Constraint::Orthonormal) => opt::Constraint::Orthonormal,
                Some(Constraint::Ball) | None => opt::Constraint::Ball,
            })
            .activation(match settings.activation {
                Some(Activation::Relu) => opt::Activation::Relu,
                Some(Activation::Tanh) => opt::Activation::Tanh,
                Some(Activation::Identity) | None => opt::Activation::Identity,
            });
    match settings.solver {
        Some(Solver::Alternating) => dictionary.solver(opt::Solver::Alternating),
        Some(Solver::Projected) => dictionary.solver(opt::Solver::Projected),
        None => dictionary,
    }
}

pub(super) fn kernel(settings: &Settings) -> opt::Kernel {
    let [head_norm, bandwidth] =
        [settings.head_norm, settings.bandwidth].map(|value| value.unwrap_or(f64::NAN));
    opt::Kernel::new(settings.rank.unwrap_or(0), head_norm, bandwidth)
        .landmarks(settings.landmarks.unwrap_or(0))
}
