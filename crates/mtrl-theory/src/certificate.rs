//! Bounds on the risk from held-out losses. They hold for any learner and any loss in [0, 1].

use serde::Serialize;

use crate::error::{Result, at_least, check_delta, unit_interval};
use crate::numeric::{bisect, deviation, mean_and_variance};
use crate::{Bound, Error, Quantity};

const HELD_OUT: &str = "the loss lies in [0, 1], and the held-out data guided no choice";
const FRESH_TASKS: &str =
    "the held-out tasks are i.i.d., and the task to come is drawn and trained as they were";
const FRESH_ROWS: &str =
    "the held-out rows that are counted are independent draws from their tasks";

/// The inequality behind a certificate. Choose it before seeing the losses.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Inequality {
    /// [`kl_upper`]: the tighter with few tasks.
    Kl,
    /// [`bernstein_upper`]: the tighter with many tasks whose losses vary little.
    Bernstein,
    /// The smaller of the two, each at δ/2.
    #[default]
    Best,
}

/// The binary-KL (Chernoff) bound on the expectation behind the `mean` of `count` independent
/// losses: the largest q with kl(mean ‖ q) ≤ ln(1/δ)/count.
pub fn kl_upper(mean: f64, count: f64, delta: f64) -> Result<Bound> {
    let mean = unit_interval("mean", mean)?;
    let budget = -check_delta(delta)?.ln() / at_least("count", count, 1.0)?;
    let upper = kl_inverse(mean, budget);
    let terms = [("held_out_loss", mean), ("confidence", upper - mean)];
    let mut bound = Bound::new("Binary KL", Quantity::Risk, Some(delta), &terms)?;
    bound.value = upper;
    Ok(bound.with_range(1.0).assuming(&[HELD_OUT]))
}

/// The largest q with kl(`mean` ‖ q) ≤ `budget`.
pub(crate) fn kl_inverse(mean: f64, budget: f64) -> f64 {
    // Written in q − mean, so that a tiny budget is not lost to rounding.
    let part = |share: f64, step: f64| match share {
        0.0 => 0.0,
        _ if (step / share).is_finite() => -share * (step / share).ln_1p(),
        _ => 0.0,
    };
    bisect(mean, 1.0, |q| part(mean, q - mean) + part(1.0 - mean, mean - q) > budget)
}

/// The empirical Bernstein bound of Maurer and Pontil from the `mean` and unbiased `variance` of
/// `count` ≥ 2 i.i.d. losses: mean + √(2V·ln(2/δ)/count) + 7·ln(2/δ)/(3(count − 1)).
pub fn bernstein_upper(mean: f64, variance: f64, count: f64, delta: f64) -> Result<Bound> {
    let (count, delta) = (at_least("count", count, 2.0)?, check_delta(delta)?);
    let terms = [
        ("held_out_loss", unit_interval("mean", mean)?),
        ("variance", deviation(2.0 * at_least("variance", variance, 0.0)?, 2.0, delta, count)),
        ("range", 7.0 * (2f64.ln() - delta.ln()) / (3.0 * (count - 1.0))),
    ];
    Ok(Bound::new("Empirical Bernstein", Quantity::Risk, Some(delta), &terms)?
        .assuming(&[HELD_OUT]))
}

/// The mean and variance of one loss per task.
fn summarise(losses: &[f64]) -> Result<(f64, f64)> {
    if losses.is_empty() {
        return Err(Error::Data("a certificate needs the loss of at least one task".into()));
    }
    match losses.iter().position(|loss| !(0.0..=1.0).contains(loss)) {
        Some(i) => Err(Error::Data(format!(
            "loss number {} is {}, but must be between 0 and 1",
            i + 1,
            losses[i]
        ))),
        None => Ok(mean_and_variance(losses)),
    }
}

/// Bounds the risk on a new task. Freeze the learner; on each of some fresh tasks, train a head
/// and average its loss over other rows; pass those averages.
pub fn certify_new_tasks(losses: &[f64], inequality: Inequality, delta: f64) -> Result<Bound> {
    let ((mean, variance), count) = (summarise(losses)?, losses.len() as f64);
    let mut bound = match inequality {
        Inequality::Bernstein => bernstein_upper(mean, variance, count, delta)?,
        Inequality::Best if losses.len() > 1 => {
            let half = check_delta(delta)? / 2.0;
            let (kl, other) =
                (kl_upper(mean, count, half)?, bernstein_upper(mean, variance, count, half)?);
            if other.value < kl.value { other } else { kl }
        }
        Inequality::Kl | Inequality::Best => kl_upper(mean, count, delta)?,
    };
    (bound.quantity, bound.delta) = (Quantity::TransferRisk, Some(delta));
    Ok(bound.assuming(&[FRESH_TASKS]))
}

/// Bounds the risk averaged over the training tasks, from each task's mean loss on at least
/// `least_rows` held-out rows.
pub fn certify_same_tasks(losses: &[f64], least_rows: usize, delta: f64) -> Result<Bound> {
    let rows = losses.len() as f64 * at_least("least_rows", least_rows as f64, 1.0)?;
    Ok(kl_upper(summarise(losses)?.0, rows, delta)?.assuming(&[FRESH_ROWS]))
}

/// Bounds the risk on a new task minus a baseline's, from both learners' losses on the same fresh
/// tasks. A value below zero certifies that the learner wins; any other counts as vacuous.
pub fn certify_improvement(
    losses: &[f64],
    baseline: &[f64],
    inequality: Inequality,
    delta: f64,
) -> Result<Bound> {
    if losses.len() != baseline.len() {
        let (own, other) = (losses.len(), baseline.len());
        return Err(Error::Data(format!("there are {own} losses but {other} of the baseline")));
    }
    summarise(losses)?;
    summarise(baseline)?;
    let shifted: Vec<_> = losses.iter().zip(baseline).map(|(a, b)| (a - b + 1.0) / 2.0).collect();
    let mut bound = certify_new_tasks(&shifted, inequality, delta)?;
    bound.terms.iter_mut().for_each(|term| term.value *= 2.0);
    bound.terms[0].name = "held_out_difference";
    bound.terms[0].value -= 1.0;
    (bound.quantity, bound.value) = (Quantity::RiskDifference, 2.0 * bound.value - 1.0);
    Ok(bound.with_range(0.0))
}
