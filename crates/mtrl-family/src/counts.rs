//! What the likelihoods of counts have in common: their start, their mean and their distribution functions.

use mtrl_data::Team;
use statrs::function::beta::checked_beta_reg;
use statrs::function::gamma::checked_gamma_ur;

use crate::distribution::{LARGEST_COUNT, Observation, Origin};
use crate::link::logistic;
use crate::normal::Normal;
use crate::site::Site;

/// Whether a row is a count with an exposure.
pub(crate) fn is_count(row: Observation) -> bool {
    (0.0..=LARGEST_COUNT).contains(&row.target) && row.size > 0.0
}

/// The logarithm of the overall rate.
pub(crate) fn origin(rows: &mut dyn Iterator<Item = Observation>, team: &Team) -> Origin {
    let (mut count, mut exposure) = (0.0, 0.0);
    for row in rows {
        count += row.weight * row.target;
        exposure += row.weight * row.size;
    }
    let [count, exposure] = team.sums([count, exposure]);
    Origin { centre: ((count + 0.5) / exposure).ln(), unit: 1.0 }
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
    2.0 * (mean - count
        + if count > 0.0 { count * (count.ln() - mean.max(f64::MIN_POSITIVE).ln()) } else { 0.0 })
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

/// The probability that a gamma variable with this `shape` and a scale of one exceeds exp(`log_value`).
pub(crate) fn gamma_exceeds(shape: f64, log_value: f64) -> f64 {
    /// From here on, Wilson and Hilferty's cube root is normal to five digits.
    const LARGE: f64 = 2000.0;
    if shape > LARGE {
        let root = Normal { mean: 1.0 - 1.0 / (9.0 * shape), variance: 1.0 / (9.0 * shape) };
        return 1.0 - root.cdf(((log_value - shape.ln()) / 3.0).exp());
    }
    checked_gamma_ur(shape, log_value.clamp(-600.0, 600.0).exp()).unwrap_or(0.0)
}
