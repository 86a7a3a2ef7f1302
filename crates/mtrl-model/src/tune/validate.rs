//! Scores settings on held-out rows.

use mtrl_data::{Folds, Tasks};
use mtrl_opt::{Hierarchical, Learned, Learner};
use rayon::prelude::*;

use super::Order;
use super::learner::{self, Context};
use crate::{Error, Family, Notice, Settings};

/// Beyond this many rows, settings are compared on a sample of the tasks.
const MOST_ROWS: usize = 150_000;
const FEWEST_TASKS: usize = 1000;
/// Telling settings apart takes less accuracy than the last fit has.
const TOLERANCE: f64 = 1e-4;
const MOST_ITERATIONS: usize = 1000;

/// One choice of settings, tried on every fold.
pub(super) struct Trial {
    pub settings: Settings,
    /// Each held-out row's loss, times its part of the total weight. Empty if a fit broke down.
    losses: Vec<f64>,
    pub mean: f64,
    pub fits: Vec<Learned>,
}

impl Trial {
    /// The standard error of the difference between this mean and `other`'s.
    pub fn standard_error(&self, other: &Self) -> f64 {
        let each = (self.mean - other.mean) / self.losses.len().max(1) as f64;
        self.losses
            .iter()
            .zip(&other.losses)
            .map(|(own, other)| (own - other - each).powi(2))
            .sum::<f64>()
            .sqrt()
    }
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
        let stride = (all.n_rows() / MOST_ROWS).min(all.n_tasks() / FEWEST_TASKS).max(1);
        let sampled = || (0..all.n_tasks()).step_by(stride);
        let examples = || sampled().flat_map(|t| all.range(t));
        let tasks = all.subset(sampled(), |_, _| true);
        let slow =
            matches!(settings.model, Family::Hierarchical | Family::Kernel | Family::Network);
        let count = if slow { 3 } else { 5 };
        let mut folds = match order {
            Order::Exchangeable => Folds::random(&tasks, count, settings.seed),
            Order::Time(times) => {
                Folds::by_time(&tasks, &examples().map(|i| times[i]).collect::<Vec<_>>(), 3)?
            }
            Order::Groups(groups) => Folds::by_group(
                &tasks,
                &examples().map(|i| groups[i]).collect::<Vec<_>>(),
                count,
                settings.seed,
            )?,
        };
        let mut splits = split(&tasks, &folds);
        // A held-out row says nothing about its task's head unless that task has training rows too.
        let divided = |(train, test): &(Tasks, Tasks)| {
            train.iter().zip(test.iter()).any(|(train, test)| !train.is_empty() && !test.is_empty())
        };
        if !matches!(order, Order::Exchangeable) && !splits.iter().any(divided) {
            notices.push(Notice::RandomFolds);
            folds = Folds::random(&tasks, count, settings.seed);
            splits = split(&tasks, &folds);
        }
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
                split(&learner::kernel(settings).lift(&self.tasks, &options)?, &self.folds);
            self.bandwidth = settings.bandwidth;
        }
        let learner: Box<dyn Learner + Send + Sync> = match settings.model {
            Family::Kernel => Box::new(learner::dictionary(settings)),
            Family::Hierarchical => {
                Box::new(Hierarchical::new(settings.rank.unwrap_or(0)).uncertainty(false))
            }
            _ => learner::of(settings),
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
        let mut trial = Trial {
            settings: settings.clone(),
            losses: Vec::new(),
            mean: f64::INFINITY,
            fits: Vec::new(),
        };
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
        trial.losses = losses.into_iter().flatten().map(|loss| loss / total).collect();
        (trial.mean, trial.fits) = (trial.losses.iter().sum(), fits);
        Ok(trial)
    }
}

fn split(tasks: &Tasks, folds: &Folds) -> Vec<(Tasks, Tasks)> {
    let has_rows = |tasks: &Tasks| tasks.iter().any(|task| task.total_weight > 0.0);
    (0..folds.count())
        .map(|fold| folds.split(tasks, fold))
        .filter(|(train, test)| has_rows(train) && has_rows(test))
        .collect()
}
