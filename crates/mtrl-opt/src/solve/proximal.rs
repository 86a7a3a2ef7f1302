//! Accelerated proximal gradient (Beck and Teboulle, 2009) for a smooth function plus a penalty or
//! constraint, with gradient restarts (O'Donoghue and Candès, 2015).
//!
//! An iteration costs one gradient: instead of backtracking, the step follows the curvature seen
//! between successive gradients. It stops on the problem's duality gap if there is one, and
//! otherwise when the last few iterations together gained at most the tolerance.

use super::{Budget, Ending};
use crate::{Error, Stop};

/// Iterations between measurements of a duality gap.
const GAP_EVERY: usize = 8;
/// The fewest iterations over which gains are added up.
const WINDOW: usize = 4;

pub(crate) trait Composite {
    /// The smooth part's value. Its gradient overwrites `gradient`.
    fn evaluate(&mut self, point: &[f64], gradient: &mut [f64]) -> f64;

    /// Each coordinate's curvature, roughly. Coordinates that `shrink` couples have the same.
    fn metric(&self, point: &[f64]) -> Vec<f64>;

    /// The proximal step, of length 1 / (`stiffness` · `metric[j]`) in coordinate j. Returns the
    /// penalty at the new point.
    fn shrink(&self, point: &mut [f64], metric: &[f64], stiffness: f64) -> Result<f64, Error>;

    /// A duality gap at `point`, which it may improve.
    fn gap(&mut self, _point: &mut [f64]) -> Result<Option<f64>, Error> {
        Ok(None)
    }
}

/// Minimises from `point`, and leaves a feasible point there.
pub(crate) fn minimise(
    problem: &mut dyn Composite,
    point: &mut [f64],
    tolerance: f64,
    budget: &mut Budget<'_>,
) -> Result<Ending, Error> {
    let metric = problem.metric(point);
    let reciprocal: Vec<f64> = metric.iter().map(|m| m.recip()).collect();
    let (mut ahead, mut gradient, mut next) =
        (point.to_vec(), vec![0.0; point.len()], point.to_vec());
    let (mut last_ahead, mut last_gradient) = (ahead.clone(), gradient.clone());
    let (mut stiffness, mut run, mut optimality) = (1.0f64, 0.0, f64::INFINITY);
    // Estimates of the objective at each iterate, from the quadratic model that made it.
    let mut values: Vec<f64> = Vec::new();
    let mut certified = true;
    loop {
        if certified && values.len().is_multiple_of(GAP_EVERY) {
            let gap = problem.gap(point)?;
            certified = gap.is_some();
            optimality = gap.unwrap_or(optimality);
        }
        if optimality <= tolerance {
            return Ok(Ending { stop: Stop::Converged, optimality });
        }
        if !budget.spend()? {
            return Ok(Ending {
                stop: Stop::IterationLimit,
                optimality: problem.gap(point)?.unwrap_or(optimality),
            });
        }

        let smooth = problem.evaluate(&ahead, &mut gradient);
        if !smooth.is_finite() {
            return Err(Error::Numerical);
        }
        if !values.is_empty() {
            let moved = product(&metric, (&ahead, &last_ahead), (&ahead, &last_ahead));
            let turned =
                product(&reciprocal, (&gradient, &last_gradient), (&gradient, &last_gradient));
            if moved > 0.0 {
                stiffness = (0.9 * stiffness).max(1.3 * (turned / moved).sqrt()).max(1e-12);
            }
        }

        let step = stiffness.recip();
        for (next, ((ahead, slope), reciprocal)) in
            next.iter_mut().zip(ahead.iter().zip(&gradient).zip(&reciprocal))
        {
            *next = ahead - step * reciprocal * slope;
        }
        let penalty = problem.shrink(&mut next, &metric, stiffness)?;
        let linear = mtrl_linalg::dot(&gradient, &next) - mtrl_linalg::dot(&gradient, &ahead);
        values.push(
            smooth
                + penalty
                + linear
                + 0.5 * stiffness * product(&metric, (&next, &ahead), (&next, &ahead)),
        );
        if !certified {
            optimality = recent_change(&values);
        }

        let uphill = product(&metric, (&ahead, &next), (&next, point)) > 0.0;
        run = if uphill { 0.0 } else { run + 1.0 };
        let momentum = run / (run + 3.0);
        std::mem::swap(&mut ahead, &mut last_ahead);
        std::mem::swap(&mut gradient, &mut last_gradient);
        for ((ahead, point), next) in ahead.iter_mut().zip(point.iter_mut()).zip(&next) {
            *ahead = next + momentum * (next - *point);
            *point = *next;
        }
    }
}

/// The range of the values over a window that grows with the run, as slow runs need a longer view.
fn recent_change(values: &[f64]) -> f64 {
    let window = WINDOW.max(values.len() / 4).min(200);
    let Some(start) = values.len().checked_sub(window + 1) else { return f64::INFINITY };
    let (low, high) = values[start..]
        .iter()
        .fold((f64::MAX, f64::MIN), |(low, high), v| (low.min(*v), high.max(*v)));
    high - low
}

/// Σⱼ weightⱼ (a.0 − a.1)ⱼ (b.0 − b.1)ⱼ, in several running sums so that it vectorises.
fn product(weights: &[f64], a: (&[f64], &[f64]), b: (&[f64], &[f64])) -> f64 {
    let [(w, w_end), (p, p_end), (q, q_end), (r, r_end), (s, s_end)] =
        [weights, a.0, a.1, b.0, b.1].map(|v| v.as_chunks::<8>());
    let mut sums = [0.0; 8];
    for ((w, (p, q)), (r, s)) in w.iter().zip(p.iter().zip(q)).zip(r.iter().zip(s)) {
        (0..8).for_each(|k| sums[k] += w[k] * (p[k] - q[k]) * (r[k] - s[k]));
    }
    (0..w_end.len())
        .for_each(|k| sums[k] += w_end[k] * (p_end[k] - q_end[k]) * (r_end[k] - s_end[k]));
    sums.iter().sum()
}
