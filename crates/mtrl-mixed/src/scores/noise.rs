//! How much the tasks differ in their Gaussian noise. A scaled inverse chi-square distribution is fitted
//! to the mean and the spread of their log variances, as in Smyth (2004).

use mtrl_data::Team;
use mtrl_family::Normal;
use mtrl_spec::{NoiseRole, TaskNoise};
use statrs::function::gamma::digamma;

use crate::fitter::state::Fitter;
use crate::posterior::residuals::{LEAST_NOISE, Residuals};

/// A task says something about its own noise once its residuals have this many degrees of freedom.
const LEAST_FREEDOM: f64 = 2.0;
/// A task whose residuals vanish, as when its targets are all equal, counts as having this share of
/// the typical variance.
const LEAST_SHARE: f64 = 0.01;

/// What the residuals show of the tasks' noise variances.
#[derive(Debug, Clone, Copy)]
pub struct NoiseSpread {
    /// Their distribution.
    pub distribution: TaskNoise,
    /// The variance of their logarithms.
    pub log_variance: f64,
    /// The standard error of that, if they are all alike.
    pub standard_error: f64,
}

impl Fitter<'_> {
    /// How the tasks' variances would be spread in this `role`. It takes Gaussian noise, and two tasks
    /// with a few residuals each.
    pub fn noise_spread(&self, role: NoiseRole) -> Option<NoiseSpread> {
        self.spec.response.likelihood.gaussian_variance()?;
        NoiseSpread::fit(
            &self.measure_residuals(role),
            LEAST_NOISE * self.spec.response.origin.unit,
            role,
            self.sample.team(),
        )
    }
}

impl NoiseSpread {
    fn fit(residuals: &[Residuals], least: f64, role: NoiseRole, team: &Team) -> Option<Self> {
        let usable: Vec<&Residuals> =
            residuals.iter().filter(|own| own.freedom >= LEAST_FREEDOM).collect();
        if team.count(usable.len()) < 2 {
            return None;
        }
        let mut variances: Vec<f64> = usable.iter().map(|own| own.squares / own.freedom).collect();
        let quartile = team.quantile(&mut variances, 0.25)?;
        // Each task's log variance without its bias, and with its sampling variance.
        let estimate = |own: &&Residuals| {
            let (half, variance) = (0.5 * own.freedom, own.squares / own.freedom);
            let log = variance.max(LEAST_SHARE * quartile).max(least).ln();
            Normal { mean: log - digamma(half) + half.ln(), variance: trigamma(half) }
        };
        let estimates: Vec<Normal> = usable.iter().map(estimate).collect();
        let mut logs = Normal::default();
        let chance = 2.0 / team.sum(estimates.iter().map(|own| own.variance.powi(-2)).sum());
        (0..4).for_each(|_| logs = between_tasks(&estimates, logs.variance, team));
        let half = inverse_trigamma(logs.variance.max(1e-4));
        let distribution = TaskNoise {
            scale: (logs.mean + digamma(half) - half.ln()).exp(),
            freedom: 2.0 * half,
            role,
            ceiling: None,
        };
        Some(Self { distribution, log_variance: logs.variance, standard_error: chance.sqrt() })
    }
}

/// One step of scoring for the mean and the variance of what noisy `estimates` measure.
fn between_tasks(estimates: &[Normal], variance: f64, team: &Team) -> Normal {
    let weighted_mean = |power: i32, value: &dyn Fn(&Normal) -> f64| {
        let weight = |own: &Normal| (own.variance + variance).powi(-power);
        let sum: f64 = estimates.iter().map(|own| weight(own) * value(own)).sum();
        let [sum, total] = team.sums([sum, estimates.iter().map(weight).sum()]);
        sum / total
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
