//! Counts whose variance is their mean, which is the exposure times the score's exponential.

use serde::{Deserialize, Serialize};
use statrs::function::gamma::{checked_gamma_ur};

use crate::counts::{log_gamma_deviation, self};
use crate::distribution::{Distribution, Expansion, Observation, Origin, Support};
use crate::predictive::{Predictive};
use crate::normal::{Normal};
use crate::site::{Site};


/// Counts whose variance is their mean, which is the exposure times the score's exponential.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Poisson {}

impl Distribution for Poisson {
fn support(&self) -> Support {
Support::Count
}

    fn admits(&self, row: Observation) -> bool {
        counts::is_count(row)
    }

    fn start(&mut self, rows: &mut dyn Iterator<Item = Observation>) -> Origin {
        counts::origin(rows)
    }

    fn first_site(&self, row: Observation, origin: Origin, _k: usize) -> Site {
        counts::first_site(row, origin, 0.0)
    }

    /// Measured from the score that fits the count exactly, so that huge counts lose no digits.
    fn log_density(&self, score: f64, row: Observation) -> f64 {
        let reference = row.target.max(1.0);
        let excess = (score + (row.size / reference).ln()).min(600.0);
        row.weight * (row.target * excess - reference * excess.exp_m1())
    }

    fn log_constant(&self, row: Observation) -> f64 {
        let reference = row.target.max(1.0);
        row.weight * (row.target * reference.ln() - reference - libm::lgamma(row.target + 1.0))
    }

    fn expand(&self, score: f64, row: Observation) -> Expansion {
let reference = row.target.max(1.0);
let excess = (score + (row.size / reference).ln()).min(600.0);
let (count, mean) = (row.weight * row.target, row.weight * reference * excess.exp());
Expansion { value: count * excess - (mean - row.weight * reference), slope: count - mean, curvature: mean, skew: mean }
}

fn latent_variance(&self, score: f64) -> f64 {
(-score).exp().ln_1p()
}

fn loss(&self, expectations: &[f64], row: Observation) -> f64 {
        counts::deviance(row.target, expectations[0])
    }

    fn expectations(&self, scores: &[Normal], size: f64, out: &mut Vec<f64>) {
        out.push(counts::mean(scores[0], size));
    }

    fn interval(&self, predictive: &Predictive, level: f64) -> Option<[f64; 2]> {
        let log_mean = predictive.widened(level).shifted(predictive.size.ln());
        let cdf = |count: f64| {
            let (shape, bend) = (count + 1.0, log_gamma_deviation(count + 1.0));
            log_mean.mean_of_step(shape.ln(), bend, |log_mean| gamma_exceeds(shape, log_mean))
        };
        let deviation = (log_mean.variance + 1.0 / (1.0 + log_mean.mean.exp())).sqrt();
        Some(counts::interval(level, f64::MAX, cdf, |z| (log_mean.mean + z * deviation).exp()))
    }
}

/// The probability that a gamma variable exceeds exp(`log_mean`), which is that of a Poisson count
/// below `shape`.
fn gamma_exceeds(shape: f64, log_mean: f64) -> f64 {
    /// From here on, Wilson and Hilferty's cube root is normal to five digits.
    const LARGE: f64 = 2000.0;
    if shape > LARGE {
        let root = Normal { mean: 1.0 - 1.0 / (9.0 * shape), variance: 1.0 / (9.0 * shape) };
        return 1.0 - root.cdf(((log_mean - shape.ln()) / 3.0).exp());
    }
    checked_gamma_ur(shape, log_mean.clamp(-600.0, 600.0).exp()).unwrap_or(0.0)
}
