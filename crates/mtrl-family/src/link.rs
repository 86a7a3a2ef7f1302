//! The logistic function, and its mean under a normal distribution.

use crate::distribution::Expansion;
use crate::normal::{Normal, nodes};
use crate::site::Site;

/// ln(1 + x) for x from 0 to 1, in a third of the library's time. The second term restores what rounding took from the sum.
#[inline]
fn log_one_plus(x: f64) -> f64 {
    let sum = 1.0 + x;
    sum.ln() + (x - (sum - 1.0)) / sum
}

/// ln(1 + eˣ).
#[inline]
pub(crate) fn softplus(x: f64) -> f64 {
    x.max(0.0) + log_one_plus((-x.abs()).exp())
}

#[inline]
pub(crate) fn logistic(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

/// The negative logarithm of a probability, kept finite.
pub(crate) fn surprise(probability: f64) -> f64 {
    -probability.max(1e-15).ln()
}

pub(crate) fn logit(probability: f64) -> f64 {
    (probability / (1.0 - probability)).ln()
}

/// The working response and weight of iteratively reweighted least squares, at the row's own share
/// of successes drawn towards the log odds `centre` by two trials.
pub(crate) fn first_binomial_site(successes: f64, trials: f64, weight: f64, centre: f64) -> Site {
    let share = (successes + 2.0 * logistic(centre)) / (trials + 2.0);
    let information = (trials * share * (1.0 - share)).max(1e-12);
    let target =
        logit(share.clamp(1e-15, 1.0 - 1e-15)) + (successes - trials * share) / information;
    Site { target, precision: weight * information }
}

/// The mean of the logistic function of `score`.
pub(crate) fn mean_logistic(score: Normal) -> f64 {
    /// The logistic density is below 1e-10 beyond this.
    const REACH: i32 = 24;
    let deviation = score.variance.sqrt();
    if deviation <= 2.0 {
        let value = |point: f64| logistic(score.mean + deviation * point);
        return nodes(2.0 * deviation).iter().map(|node| node.weight * value(node.point)).sum();
    }
    // To so wide a score the function is a step, so integrate over logistic noise instead: the
    // result is the chance that the score exceeds it. The trapezoid rule is exact to eight digits.
    let negated = Normal { mean: -score.mean, ..score };
    let (mut sum, mut total) = (0.0, 0.0);
    for noise in (-REACH..=REACH).map(f64::from) {
        let density = logistic(noise) * logistic(-noise);
        sum += density * negated.cdf(noise);
        total += density;
    }
    sum / total
}

/// The expansion of the log likelihood of so many `successes` and `failures` in their `log_odds`.
#[inline]
pub(crate) fn expand_binomial(log_odds: f64, successes: f64, failures: f64) -> Expansion {
    let (odds, trials) = ((-log_odds.abs()).exp(), successes + failures);
    let likelier = 1.0 / (1.0 + odds);
    let (success, failure) =
        if log_odds > 0.0 { (likelier, odds * likelier) } else { (odds * likelier, likelier) };
    let against = if log_odds > 0.0 { failures } else { successes };
    let curvature = trials * success * failure;
    Expansion {
        value: -trials * log_one_plus(odds) - against * log_odds.abs(),
        slope: successes * failure - failures * success,
        curvature,
        skew: curvature * (failure - success),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mean_logistic_matches_a_fine_sum() {
        for (mean, deviation) in [(0.3, 0.1), (-6.0, 1.0), (2.0, 1.99), (-9.0, 2.01), (5.0, 30.0)] {
            let score = Normal { mean, variance: deviation * deviation };
            let step = 1e-3 * deviation;
            let points = (-10_000..=10_000).map(|k| mean + f64::from(k) * step);
            let sum: f64 = points.map(|s| step * score.log_density(s).exp() * logistic(s)).sum();
            assert!((mean_logistic(score) / sum - 1.0).abs() < 1e-5, "{mean}, {deviation}");
        }
    }
}
