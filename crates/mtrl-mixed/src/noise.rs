//! The variance of Gaussian noise: one for all tasks or, where the evidence supports it, one for each.
//!
//! The tasks' variances then follow a scaled inverse chi-square distribution, which is fitted to the
//! mean and the spread of their logarithms as in Smyth (2004).
//!
//! A task's residuals may also be large because its own effects are, as when its curve is rough. To
//! shrink it more would then be wrong. Its variance is then a factor on its intervals, and the fit
//! keeps one noise for all.

use serde::{Deserialize, Serialize};
use statrs::function::gamma::digamma;

use crate::evidence::Evidence;
use crate::likelihood::Site;
use crate::normal::Normal;
use crate::sample::Sample;

/// The noise variance stays above this share of the targets' own.
pub(crate) const LEAST_NOISE: f64 = 1e-10;
/// A task says something about its own noise once its residuals have this many degrees of freedom.
const LEAST_FREEDOM: f64 = 2.0;
/// The log variances must spread by this many standard errors more than chance would make them.
const STANDARD_ERRORS: f64 = 4.0;
/// And by this variance, since heavy tails alone spread them a little.
const LEAST_SPREAD: f64 = 0.25;
/// A task whose residuals vanish, as when its targets are all equal, counts as having this share of
/// the typical variance.
const LEAST_SHARE: f64 = 0.01;

/// What a task's own variance stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Reach {
    /// Its noise, which weighs its rows.
    Noise,
    /// The variance of its predictions' errors, as a multiple of what the common noise gives.
    Intervals,
}

/// A task's weighted sum of squared residuals, and their degrees of freedom.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Residuals {
    pub squares: f64,
    pub freedom: f64,
}

impl Residuals {
    pub fn add(&mut self, reach: Reach, weight: f64, site: Site, cavity: Normal) {
        // One minus the row's leverage.
        let left = 1.0 / (1.0 + site.precision * cavity.variance);
        let freedom = match reach {
            Reach::Noise => left,
            // Neighbours predict each other, so their leave-one-out errors are far from independent.
            Reach::Intervals => 0.5 + 0.5 * left,
        };
        self.squares += freedom * weight * left * (site.target - cavity.mean).powi(2);
        self.freedom += freedom;
    }
}

/// Each task's residuals.
pub(crate) fn residuals(
    sample: &Sample<'_>,
    sites: &[Site],
    cavities: &[Normal],
    reach: Reach,
) -> Vec<Residuals> {
    let of_task = |t: usize| {
        let mut sums = Residuals::default();
        for (i, row) in sample.tasks.range(t).zip(sample.observations(t)) {
            sums.add(reach, row.weight, sites[i], cavities[i]);
        }
        sums
    };
    (0..sample.n_tasks()).map(of_task).collect()
}

/// The evidence on one noise `variance` for all the tasks.
pub(crate) fn evidence(residuals: &[Residuals], variance: f64) -> Evidence {
    let observed = residuals.iter().map(|own| own.squares).sum::<f64>() / variance;
    let expected = residuals.iter().map(|own| own.freedom).sum();
    Evidence { observed, expected, curvature: expected, own_curvature: expected, scatter: 0.0 }
}

/// The distribution of the tasks' noise variances.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct NoisePrior {
    /// It is as if each task had already shown residuals with this mean square,
    pub scale: f64,
    /// and with this many degrees of freedom.
    pub freedom: f64,
    pub reach: Reach,
}

impl NoisePrior {
    /// The distribution, and whether the tasks clearly differ. Too few tasks give none.
    pub fn fit(residuals: &[Residuals], least: f64, reach: Reach) -> Option<(Self, bool)> {
        let usable: Vec<&Residuals> =
            residuals.iter().filter(|own| own.freedom >= LEAST_FREEDOM).collect();
        if usable.len() < 2 {
            return None;
        }
        let mut variances: Vec<f64> = usable.iter().map(|own| own.squares / own.freedom).collect();
        let quartile = *variances.select_nth_unstable_by(usable.len() / 4, f64::total_cmp).1;
        // Each task's log variance without its bias, and with its sampling variance.
        let estimate = |own: &&Residuals| {
            let (half, variance) = (0.5 * own.freedom, own.squares / own.freedom);
            let log = variance.max(LEAST_SHARE * quartile).max(least).ln();
            Normal { mean: log - digamma(half) + half.ln(), variance: trigamma(half) }
        };
        let estimates: Vec<Normal> = usable.iter().map(estimate).collect();
        let mut logs = Normal::default();
        let chance = 2.0 / estimates.iter().map(|own| own.variance.powi(-2)).sum::<f64>();
        (0..4).for_each(|_| logs = between_tasks(&estimates, logs.variance));
        let half = inverse_trigamma(logs.variance.max(1e-4));
        let prior = Self {
            scale: (logs.mean + digamma(half) - half.ln()).exp(),
            freedom: 2.0 * half,
            reach,
        };
        Some((prior, logs.variance > LEAST_SPREAD.max(STANDARD_ERRORS * chance.sqrt())))
    }

    /// A task's variance, given its residuals.
    pub fn variance(&self, own: Residuals) -> f64 {
        (self.freedom * self.scale + own.squares) / (self.freedom + own.freedom)
    }
}

/// One step of scoring for the mean and the variance of what noisy `estimates` measure.
fn between_tasks(estimates: &[Normal], variance: f64) -> Normal {
    let weighted_mean = |power: i32, value: &dyn Fn(&Normal) -> f64| {
        let weight = |own: &Normal| (own.variance + variance).powi(-power);
        let sum: f64 = estimates.iter().map(|own| weight(own) * value(own)).sum();
        sum / estimates.iter().map(weight).sum::<f64>()
    };
    let mean = weighted_mean(1, &|own| own.mean);
    Normal {
        mean,
        variance: weighted_mean(2, &|own| (own.mean - mean).powi(2) - own.variance).max(0.0),
    }
}

/// The variance of the logarithm of a gamma variable with this `shape`.
fn trigamma(shape: f64) -> f64 {
    let (near, far) = ((0..4).map(|k| (shape + f64::from(k)).powi(-2)).sum::<f64>(), shape + 4.0);
    near + 1.0 / far + 0.5 / far.powi(2) + 1.0 / (6.0 * far.powi(3)) - 1.0 / (30.0 * far.powi(5))
}

fn inverse_trigamma(variance: f64) -> f64 {
    let (mut low, mut high) = (1e-2f64, 1e5f64);
    for _ in 0..40 {
        let middle = (low * high).sqrt();
        if trigamma(middle) > variance { low = middle } else { high = middle }
    }
    low
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trigamma_has_its_closed_forms() {
        let squared_pi = std::f64::consts::PI.powi(2);
        assert!((trigamma(1.0) - squared_pi / 6.0).abs() < 1e-6);
        assert!((trigamma(0.5) - squared_pi / 2.0).abs() < 1e-6);
        assert!((inverse_trigamma(squared_pi / 6.0) - 1.0).abs() < 1e-5);
    }
}
