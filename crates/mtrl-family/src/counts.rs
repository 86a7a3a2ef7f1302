//! What the likelihoods of counts have in common: their start, their mean and their intervals.

use statrs::function::beta::checked_beta_reg;

use crate::distribution::{Observation, Origin};
use crate::link::logistic;
use crate::normal::{Normal, t_quantile};
use crate::site::Site;

/// Beyond this, a double no longer holds every whole number.
const LARGEST_COUNT: f64 = 9e15;

/// Whether a row is a count with an exposure.
pub(crate) fn is_count(row: Observation) -> bool {
    (0.0..=LARGEST_COUNT).contains(&row.target) && row.size > 0.0
}

/// The logarithm of the overall rate.
pub(crate) fn origin(rows: &mut dyn Iterator<Item = Observation>) -> Origin {
    let (mut count, mut exposure) = (0.5, 0.0);
    for row in rows {
        count += row.weight * row.target;
        exposure += row.weight * row.size;
    }
    Origin { centre: (count / exposure).ln(), unit: 1.0 }
}

/// The working response and weight of iteratively reweighted least squares, at the row's own count
/// drawn towards the overall rate by at most one event. The count's variance is its mean plus
/// `excess` times its squared mean.
pub(crate) fn first_site(row: Observation, origin: Origin, excess: f64) -> Site {
    let overall = (row.size * origin.centre.exp()).max(1e-12);
    let mean = (row.target + 1.0) * overall / (1.0 + overall);
    let target = (mean / row.size).ln() + row.target / mean - 1.0;
    Site { target, precision: row.weight * mean / (1.0 + excess * mean) }
}

/// The mean of a count whose log rate is `score`.
pub(crate) fn mean(score: Normal, exposure: f64) -> f64 {
    (exposure.ln() + score.mean + 0.5 * score.variance).exp().min(f64::MAX)
}

/// The Poisson deviance of a `count` from its predicted `mean`.
pub fn deviance(count: f64, mean: f64) -> f64 {
    2.0 * (mean - count + if count > 0.0 { count * (count / mean.max(1e-300)).ln() } else { 0.0 })
}

/// About the standard deviation of the logarithm of a gamma variable with this `shape`.
pub(crate) fn log_gamma_deviation(shape: f64) -> f64 {
    (1.0 / shape + 1.0 / (shape * shape)).sqrt()
}

/// The probability that a beta variable with these shapes has log odds below `log_odds`.
pub(crate) fn beta_cdf(first: f64, second: f64, log_odds: f64) -> f64 {
    /// With both shapes above this, the log odds are as good as normal, and the exact method is slow.
    const LARGE: f64 = 2000.0;
    if first.min(second) > LARGE {
        let variance = 1.0 / first + 1.0 / second;
        return Normal { mean: ((first - 0.5) / (second - 0.5)).ln(), variance }.cdf(log_odds);
    }
    // Near one, the complement keeps its digits.
    match log_odds > 0.0 {
        true => 1.0 - checked_beta_reg(second, first, logistic(-log_odds)).unwrap_or(0.0),
        false => checked_beta_reg(first, second, logistic(log_odds)).unwrap_or(0.0),
    }
}

/// The whole numbers between the quantiles that leave (1 − `level`)/2 on each side, less an end
/// whose probability is not needed to reach `level`. `cdf` is the probability of at most a count,
/// which is no more than `most`, and `guess` a count near a given standard normal quantile.
pub(crate) fn interval(
    level: f64,
    most: f64,
    cdf: impl Fn(f64) -> f64,
    guess: impl Fn(f64) -> f64,
) -> [f64; 2] {
    let most = most.min(LARGEST_COUNT);
    let cdf = |count: f64| {
        if count < 0.0 {
            0.0
        } else if count >= most {
            1.0
        } else {
            cdf(count)
        }
    };
    let quantile = |probability: f64| {
        let start = guess(t_quantile(probability, f64::INFINITY));
        quantile(probability, if start >= 0.0 { start.min(most).floor() } else { 0.0 }, cdf)
    };
    let (lower, upper) = (quantile(0.5 - 0.5 * level), quantile(0.5 + 0.5 * level));
    let (without_lower, without_upper) =
        (upper.through - lower.through, upper.before - lower.before);
    match (without_lower >= level, without_upper >= level) {
        (true, other) if !other || without_lower < without_upper => {
            [lower.count + 1.0, upper.count]
        }
        (_, true) => [lower.count, upper.count - 1.0],
        _ => [lower.count, upper.count],
    }
}

/// A count, with the probabilities of less and of at most as much.
struct Quantile {
    count: f64,
    before: f64,
    through: f64,
}

/// The least count at which `cdf` reaches `probability`, by ever longer steps from `start` and then
/// by halving.
fn quantile(probability: f64, start: f64, cdf: impl Fn(f64) -> f64) -> Quantile {
    let at = |count: f64| (count, cdf(count));
    let mut step = (0.05 * start).ceil().max(1.0);
    let mut low = at(start);
    let mut high = low;
    while low.1 >= probability {
        (high, low, step) = (low, at((low.0 - step).max(-1.0)), 2.0 * step);
    }
    while high.1 < probability {
        (low, high, step) = (high, at((high.0 + step).min(LARGEST_COUNT)), 2.0 * step);
    }
    while high.0 - low.0 > 1.0 {
        let middle = at(low.0 + (0.5 * (high.0 - low.0)).floor());
        if middle.1 < probability { low = middle } else { high = middle }
    }
    Quantile { count: high.0, before: low.1, through: high.1 }
}
