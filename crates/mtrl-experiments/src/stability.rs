//! Measured replace-one stability of the shared-offset model with the squared loss.
//!
//! One training row is replaced by a held-out row of its task, the model is fitted again, and the
//! largest change in the loss over that task's rows is recorded. That can refute a bound on
//! uniform stability, never confirm one.

use mtrl_data::{Task, Tasks};
use mtrl_linalg::{Matrix, Random, dot, norm};
use mtrl_opt::{Learned, Learner, Loss, Options, SharedOffset};
use mtrl_theory::{Reconstruction, Stability};
use rayon::prelude::*;
use serde::Serialize;

use crate::Error;
use crate::error::require_count;

/// Tight enough that what a fit leaves undone is far below the changes that are measured.
const TOLERANCE: f64 = 1e-11;

/// One row in this many is held out, and at least one from each task that has two.
const HELD_OUT: usize = 5;

/// Measures the stability of two fits: the full shared-offset model, which no bound covers, and
/// the fit of θ alone within a ball, with every wₜ frozen at the full model's value, which
/// Theorem 3 of [`Stability`] covers. Neither has intercepts.
///
/// ```
/// use mtrl_data::{Environment, EnvironmentKind};
/// use mtrl_experiments::ReplaceOne;
///
/// let tasks = Environment::new(EnvironmentKind::Offset, 5, 0, 0.5, 0)?.sample(0..20, 25, 0)?;
/// let measured = ReplaceOne::new(1.0, 0.01).replacements(10).run(&tasks, |_share_done| true)?;
/// assert!(measured.frozen < measured.bound && measured.frozen < measured.full);
/// # Ok::<(), mtrl_experiments::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct ReplaceOne {
    penalty: f64,
    shared_penalty: f64,
    radius: Option<f64>,
    replacements: usize,
    seed: u64,
}

/// What replacing one row did.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Replacement {
    /// The number of the row's task.
    pub task: usize,
    /// The largest change in the loss with the wₜ frozen.
    pub frozen: f64,
    /// Theorem 3's bound on `frozen`, from the three figures below.
    pub bound: f64,
    /// The largest change in the full model's loss. No bound covers it.
    pub full: f64,
    /// L: the largest residual that any θ in the ball leaves on the task's rows.
    pub lipschitz: f64,
    /// r, over the task's rows.
    pub reconstruction_norm: f64,
    /// ε, over the task's rows.
    pub reconstruction_error: f64,
}

/// The result of [`ReplaceOne`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct MeasuredStability {
    /// The largest [`Replacement::frozen`].
    pub frozen: f64,
    /// The largest [`Replacement::bound`].
    pub bound: f64,
    /// The largest [`Replacement::full`]. No bound covers it.
    pub full: f64,
    /// The radius of the ball that held θ.
    pub radius: f64,
    /// Whether every fit met its tolerance.
    pub converged: bool,
    /// Each replacement.
    pub replacements: Vec<Replacement>,
}

impl ReplaceOne {
    /// For the model with λ = `penalty` and λ₀ = `shared_penalty`.
    pub fn new(penalty: f64, shared_penalty: f64) -> Self {
        Self { penalty, shared_penalty, radius: None, replacements: 50, seed: 0 }
    }

    /// The largest norm of θ in the frozen fit. The default is twice the full model's, and at
    /// least 1.
    #[must_use]
    pub fn radius(self, radius: impl Into<Option<f64>>) -> Self {
        Self { radius: radius.into(), ..self }
    }

    /// How many replacements to try, going round the tasks in a random order. The default is 50.
    #[must_use]
    pub fn replacements(self, replacements: usize) -> Self {
        Self { replacements, ..self }
    }

    /// The seed that picks the rows. The default is 0.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Holds out a random fifth of each task's rows, and measures on the rest. `progress` is told
    /// the share done, and cancels by returning false.
    pub fn run(
        &self,
        tasks: &Tasks,
        progress: impl Fn(f64) -> bool + Sync,
    ) -> Result<MeasuredStability, Error> {
        let mut held = vec![false; tasks.n_rows()];
        for t in 0..tasks.n_tasks() {
            let own = &mut held[tasks.range(t)];
            let count = if own.len() < 2 { 0 } else { (own.len() / HELD_OUT).max(1) };
            own[..count].fill(true);
            Random::new(self.seed, &[0, t as u64]).shuffle(own);
        }
        self.measure(tasks, &held, progress)
    }

    /// As [`ReplaceOne::run`], holding out the rows that `held_out` marks, which are in the order
    /// of [`Tasks::targets`].
    pub fn measure(
        &self,
        tasks: &Tasks,
        held_out: &[bool],
        progress: impl Fn(f64) -> bool + Sync,
    ) -> Result<MeasuredStability, Error> {
        require_count("the number of replacements", self.replacements, 1..=1_000_000)?;
        let swaps = self.swaps(tasks, held_out)?;
        let all = 0..tasks.n_tasks();
        let training = tasks.subset(all.clone(), |_, row| !held_out[row]);
        let options = Options::new(Loss::Squared).tolerance(TOLERANCE);
        let model = SharedOffset::new(self.penalty, self.shared_penalty);
        let full = model.fit(&training, &options)?;
        let theta = full.learned.code(None);
        let offsets = Matrix::from_fn(all.len(), tasks.dim(), |t, j| {
            full.learned.code(Some(t))[j] - theta[j]
        });
        let radius = self.radius.unwrap_or((2.0 * norm(theta)).max(1.0));
        let frozen = SharedOffset::fit_frozen(&training, &offsets, radius, &options)?;

        let done = std::sync::atomic::AtomicUsize::new(0);
        let replace = |&Swap { task: t, old, new }: &Swap| {
            let changed = tasks.subset(all.clone(), |_, i| i == new || (i != old && !held_out[i]));
            let full_again = model.fit_from(&changed, &options, Some(&full.learned))?;
            let frozen_again = SharedOffset::fit_frozen(&changed, &offsets, radius, &options)?;
            let task = tasks.task(t);
            let (setting, bound) = theorem_3(&training, t, task, offsets.row(t), radius)?;
            let replacement = Replacement {
                task: t,
                frozen: largest_change(&frozen.learned, &frozen_again.learned, t, task),
                bound,
                full: largest_change(&full.learned, &full_again.learned, t, task),
                lipschitz: setting.lipschitz,
                reconstruction_norm: setting.reconstruction_norm,
                reconstruction_error: setting.reconstruction_error,
            };
            let done = 1 + done.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
            if !progress(done as f64 / swaps.len() as f64) {
                return Err(Error::Cancelled);
            }
            Ok((replacement, full_again.report.converged() && frozen_again.report.converged()))
        };
        let results = swaps.par_iter().map(replace).collect::<Result<Vec<_>, Error>>()?;
        let (replacements, converged): (Vec<_>, Vec<_>) = results.into_iter().unzip();
        let largest = |of: fn(&Replacement) -> f64| replacements.iter().map(of).fold(0.0, f64::max);
        Ok(MeasuredStability {
            frozen: largest(|r| r.frozen),
            bound: largest(|r| r.bound),
            full: largest(|r| r.full),
            radius,
            converged: full.report.converged()
                && frozen.report.converged()
                && !converged.contains(&false),
            replacements,
        })
    }

    fn swaps(&self, tasks: &Tasks, held_out: &[bool]) -> Result<Vec<Swap>, Error> {
        if held_out.len() != tasks.n_rows() {
            return Err(unsuitable("there must be one held-out mark for each row"));
        }
        let weighted = |task: Task<'_>| task.shares.iter().any(|share| *share != task.shares[0]);
        if tasks.iter().any(weighted) {
            return Err(unsuitable("the stability bounds do not cover weighted rows"));
        }
        let split = |t| tasks.range(t).partition::<Vec<_>, _>(|row| held_out[*row]);
        let parts: Vec<_> = (0..tasks.n_tasks()).map(split).collect();
        if parts.len() < 2 || parts.iter().any(|(_, kept)| kept.is_empty()) {
            return Err(unsuitable("stability needs at least two tasks, each with a training row"));
        }
        let mut order: Vec<_> = (0..parts.len()).filter(|t| !parts[*t].0.is_empty()).collect();
        if order.is_empty() {
            return Err(unsuitable("stability needs a task with a second row to swap in"));
        }
        let mut random = Random::new(self.seed, &[1]);
        random.shuffle(&mut order);
        let mut pick = |rows: &[usize]| rows[random.below(rows.len())];
        let swap =
            |&task: &usize| Swap { task, old: pick(&parts[task].1), new: pick(&parts[task].0) };
        Ok(order.iter().cycle().take(self.replacements).map(swap).collect())
    }
}

/// A training row and the held-out row that takes its place.
struct Swap {
    task: usize,
    old: usize,
    new: usize,
}

fn unsuitable(message: impl ToString) -> Error {
    Error::Fit(mtrl_opt::Error::Data(message.to_string()))
}

/// Theorem 3 for task `t`, with L, r and ε taken over all of its `rows`. Those include the two that
/// are swapped and every probe, which is all that the proof reads, so the bound must hold.
fn theorem_3(
    training: &Tasks,
    t: usize,
    rows: Task<'_>,
    offset: &[f64],
    radius: f64,
) -> Result<(Stability, f64), Error> {
    let mut others: Vec<_> = training.iter().map(|task| task.inputs).collect();
    let samples = others.remove(t).len() as f64;
    let most = others.iter().map(|rows| rows.len()).max().unwrap_or(0) as f64;
    let found = Reconstruction::measure(&others, rows.inputs, Reconstruction::CUTOFF)
        .map_err(unsuitable)?;
    let residual = |(x, y): (&[f64], &f64)| (dot(offset, x) - y).abs() + radius * norm(x);
    let lipschitz =
        rows.inputs.iter().zip(rows.targets).map(residual).fold(f64::MIN_POSITIVE, f64::max);
    let setting =
        Stability::new(lipschitz, 1.0, found.norm, samples, most, training.n_tasks() as f64)
            .reconstruction_error(found.error)
            .diameter(2.0 * radius);
    Ok((setting, setting.predictor_stability().map_err(unsuitable)?.value))
}

fn largest_change(before: &Learned, after: &Learned, t: usize, rows: Task<'_>) -> f64 {
    let change = |(x, y): (&[f64], &f64)| {
        let loss = |model: &Learned| Loss::Squared.value(model.score(Some(t), x), *y);
        (loss(after) - loss(before)).abs()
    };
    rows.inputs.iter().zip(rows.targets).map(change).fold(0.0, f64::max)
}
