//! Counts whose variance is their mean, which is the exposure times the score's exponential.

use mtrl_data::Team;
use serde::{Deserialize, Serialize};

use crate::counts::{self, log_gamma_deviation};
use crate::distribution::{Distribution, Expansion, Fall, Observation, Origin, Support};
use crate::normal::Normal;
use crate::site::Site;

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

    fn start(&mut self, rows: &mut dyn Iterator<Item = Observation>, team: &Team) -> Origin {
        counts::origin(rows, team)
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
        Expansion {
            value: count * excess - (mean - row.weight * reference),
            slope: count - mean,
            curvature: mean,
            skew: mean,
        }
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

    fn log_zero(&self, score: f64, size: f64) -> f64 {
        -size * score.min(600.0).exp()
    }

    fn cdf(&self, count: f64, score: f64, size: f64) -> f64 {
        counts::gamma_exceeds(count + 1.0, score + size.ln())
    }

    fn fall(&self, count: f64, size: f64) -> Fall {
        Fall { centre: ((count + 1.0) / size).ln(), width: log_gamma_deviation(count + 1.0) }
    }
}
