//! Scores settings on held-out rows.

use mtrl_data::{Folds, Order, Tasks, Validation};
use mtrl_frame::Notice;
use mtrl_opt::{Learned, Learner};
use rayon::prelude::*;

use super::learner::{self, Context};
use crate::error::Error;
use crate::names::Family;
use crate::settings::family::Engine;
use crate::settings::values::Settings;

/// Telling settings apart takes less accuracy than the last fit has.
const TOLERANCE: f64 = 1e-4;
const MOST_ITERATIONS: usize = 1000;

/// One choice of settings, tried on every fold.
pub(super) struct Trial {
    pub settings: Settings,
    /// The mean held-out loss, which is infinite if a fit broke down.
    pub mean: f64,
    pub fits: Vec<Learned>,
}

pub(super) struct Validator<'a> {
    context: &'a Context,
    tasks: Tasks,
    folds: Folds,
    /// The training and held-out rows of each fold that has both.
    splits: Vec<(Tasks, Tasks)>,
    /// The kernel bandwidth that `splits` were lifted with.
    bandwidth: Option<f64>,
}

impl<'a> Validator<'a> {
    pub fn new(
        all: &Tasks,
        order: Order<'_>,
        settings: &Settings,
        context: &'a Context,
        notices: &mut Vec<Notice>,
    ) -> Result<Self, Error> {
        let count = match settings.model.description().engine {
            Engine::Penalised { folds } => folds,
            Engine::Mixed => 3,
        };
        let Validation { tasks, folds, ignores_order } =
            Validation::new(all, order, count, settings.seed)?;
        notices.extend(ignores_order.then_some(Notice::RandomFolds));
        let splits = folds.splits(&tasks);
        Ok(Self { context, tasks, folds, splits, bandwidth: None })
    }

    /// Fits each fold, from its fit in `start` if there is one.
    pub fn try_settings(
        &mut self,
        settings: &Settings,
        start: Option<&Trial>,
    ) -> Result<Trial, Error> {
        let mut options = self
            .context
            .options(settings)
            .max_iterations(settings.max_iterations.unwrap_or(usize::MAX).min(MOST_ITERATIONS));
        if matches!(self.context.loss, mtrl_opt::Loss::Squared | mtrl_opt::Loss::Logistic) {
            options = options.tolerance(TOLERANCE);
        } else {
            options = options.tolerance(10.0 * TOLERANCE);
        }
        if settings.bandwidth != self.bandwidth {
            self.splits =
                self.folds.splits(&learner::kernel(settings).lift(&self.tasks, &options)?);
            self.bandwidth = settings.bandwidth;
        }
        let learner: Box<dyn Learner + Send + Sync> = match settings.model {
            Family::Kernel => Box::new(learner::dictionary(settings)),
            _ => learner::of(settings)?,
        };
        let start = start.filter(|start| start.settings.bandwidth == settings.bandwidth);
        let run = |(fold, (train, test)): (usize, &(Tasks, Tasks))| {
            let learned = learner
                .fit_from(train, &options, start.and_then(|start| start.fits.get(fold)))?
                .learned;
            let mut losses = learned.scores(test)?;
            for (t, task) in test.iter().enumerate() {
                for ((entry, target), share) in
                    losses[test.range(t)].iter_mut().zip(task.targets).zip(task.shares)
                {
                    *entry = share * task.total_weight * self.context.loss.value(*entry, *target);
                }
            }
            Ok((losses, learned))
        };
        let results: Vec<Result<_, mtrl_opt::Error>> =
            self.splits.par_iter().enumerate().map(run).collect();
        let mut trial = Trial { settings: settings.clone(), mean: f64::INFINITY, fits: Vec::new() };
        let (losses, fits): (Vec<Vec<f64>>, _) = match results.into_iter().collect() {
            Err(mtrl_opt::Error::Numerical) => return Ok(trial),
            results => results?,
        };
        let total: f64 = self
            .splits
            .iter()
            .flat_map(|(_, test)| test.iter())
            .map(|task| task.total_weight)
            .sum();
        (trial.mean, trial.fits) =
            (losses.into_iter().flatten().map(|loss| loss / total).sum(), fits);
        Ok(trial)
    }
}
