//! Reduces every loss to a short sequence of smooth problems, each started from the last.
//!
//! The hinge is rounded over a width that shrinks until the rounding costs less than half the
//! tolerance. The truncated hinge starts from the hinge's solution, then drops the rows whose loss
//! is capped and refits, until that gains nothing: the concave-convex procedure.

use mtrl_data::Tasks;

use super::{Budget, Ending};
use crate::loss::Smooth;
use crate::{Error, Loss, Report, Stop};

const FIRST_WIDTH: f64 = 1.0;
const SHRINK: f64 = 0.3;
const LAST_WIDTH: f64 = 1e-9;
/// Under a weak penalty a duality gap is far above the true excess, so a fit that has met its own
/// stopping rule goes on to these shares of the tolerance, until the gap is met too.
const REFINEMENTS: [f64; 3] = [1e-3, 1e-6, 1e-9];

/// A model part-way through its fit.
pub(crate) trait Staged {
    /// Minimises the objective with `loss` in place of the real one.
    fn improve(
        &mut self,
        tasks: &Tasks,
        loss: Smooth,
        tolerance: f64,
        budget: &mut Budget<'_>,
    ) -> Result<Ending, Error>;

    /// Every example's score.
    fn fitted(&self, tasks: &Tasks) -> Vec<f64>;

    /// The objective less the risk.
    fn penalty(&self) -> f64;

    /// A duality gap of the last smooth problem, if it is convex.
    fn gap(&self, _tasks: &Tasks, _loss: Smooth) -> Option<f64> {
        None
    }
}

/// The mean over tasks of each task's weighted mean of `cost(score, target)`.
pub(crate) fn average(tasks: &Tasks, scores: &[f64], cost: impl Fn(f64, f64) -> f64) -> f64 {
    let rows = scores.iter().zip(tasks.targets()).zip(tasks.shares());
    rows.map(|((score, target), share)| share * cost(*score, *target)).sum::<f64>()
        / tasks.n_tasks() as f64
}

pub(crate) fn minimise(
    model: &mut dyn Staged,
    tasks: &Tasks,
    loss: Loss,
    budget: &mut Budget<'_>,
) -> Result<Report, Error> {
    let objective = |model: &dyn Staged, scores: &[f64]| {
        average(tasks, scores, |s, y| loss.value(s, y)) + model.penalty()
    };
    let (mut ending, mut scores, gap) = convex(model, tasks, loss, FIRST_WIDTH, budget)?;
    let mut value = objective(model, &scores);
    if !matches!(loss, Loss::TruncatedHinge { .. }) {
        return budget.report(ending, value, gap);
    }
    while ending.stop != Stop::IterationLimit {
        if !budget.spend()? {
            ending.stop = Stop::IterationLimit;
            break;
        }
        let kept = tasks.muted(|example| scores[example] * tasks.targets()[example] < 0.0);
        (ending, scores, _) = convex(model, &kept, loss, FIRST_WIDTH * SHRINK * SHRINK, budget)?;
        let before = std::mem::replace(&mut value, objective(model, &scores));
        if before - value <= budget.tolerance {
            break;
        }
    }
    budget.report(ending, value, None)
}

/// Minimises a convex loss. Returns how that ended, the scores, and the duality gap.
fn convex(
    model: &mut dyn Staged,
    tasks: &Tasks,
    loss: Loss,
    mut width: f64,
    budget: &mut Budget<'_>,
) -> Result<(Ending, Vec<f64>, Option<f64>), Error> {
    let tolerance = budget.tolerance;
    loop {
        let smooth = loss.smoothed(width);
        let Smooth::Hinge(hinge) = smooth else {
            let ending = model.improve(tasks, smooth, tolerance, budget)?;
            let (ending, gap) = certify(model, tasks, smooth, ending, tolerance, budget)?;
            return Ok((ending, model.fitted(tasks), gap));
        };
        // Rounding over this width costs about a hundredth of its square, so aim no finer.
        let coarse = 0.01 * width * width;
        let mut ending = model.improve(tasks, smooth, coarse.max(0.25 * tolerance), budget)?;
        if coarse <= 0.25 * tolerance || ending.stop == Stop::IterationLimit {
            let gap;
            (ending, gap) = certify(model, tasks, smooth, ending, 0.5 * tolerance, budget)?;
            let scores = model.fitted(tasks);
            let rounding = average(tasks, &scores, |s, y| hinge.gap(s, y));
            if rounding <= 0.5 * tolerance
                || ending.stop == Stop::IterationLimit
                || width < LAST_WIDTH
            {
                ending.optimality += rounding;
                if ending.optimality > tolerance {
                    ending.stop = ending.stop.max(Stop::Stalled);
                }
                return Ok((ending, scores, gap.map(|gap| gap + rounding)));
            }
        }
        width *= SHRINK;
    }
}

/// Goes on from a fit with this `ending` until its duality gap, if it has one, is within `tolerance`
/// or no finer fit can be had. Returns how that ended, and the gap.
fn certify(
    model: &mut dyn Staged,
    tasks: &Tasks,
    loss: Smooth,
    mut ending: Ending,
    tolerance: f64,
    budget: &mut Budget<'_>,
) -> Result<(Ending, Option<f64>), Error> {
    let mut gap = model.gap(tasks, loss);
    for share in REFINEMENTS {
        if ending.stop != Stop::Converged || gap.is_none_or(|gap| gap <= tolerance) {
            break;
        }
        let finer = model.improve(tasks, loss, share * tolerance, budget)?;
        gap = model.gap(tasks, loss);
        // The first tolerance stays met where rounding keeps the fit from the finer one.
        if finer.stop == Stop::IterationLimit {
            ending.stop = Stop::IterationLimit;
        }
    }
    Ok((ending, gap))
}
