//! Positive amounts whose logarithm is normal. The score is the logarithm of their mean, so their logarithms lie σ²/2 below it.

use std::f64::consts::TAU;

use mtrl_data::Team;
use serde::{Deserialize, Serialize};

use crate::amounts::{self, Start};
use crate::counts;
use crate::distribution::{Distribution, Expansion, Observation, Origin, ParameterScore, Support};
use crate::normal::{Normal, t_quantile};
use crate::predictive::Predictive;
use crate::site::Site;

/// The range of σ².
const VARIANCES: [f64; 2] = [1e-8, 100.0];
/// A weak prior on ln σ², which keeps it finite for amounts that the columns explain exactly.
const PRIOR: Normal = Normal { mean: -1.0, variance: 25.0 };

/// Positive amounts whose logarithm is normal. Their mean is the exposure times the score's exponential.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LogNormal {
    /// σ², the variance of the logarithm.
    pub variance: f64,
}

impl LogNormal {
    /// The score under which a row is likeliest.
    fn best_score(&self, row: Observation) -> f64 {
        (row.target / row.size).ln() + 0.5 * self.variance
    }
}

impl Distribution for LogNormal {
    fn support(&self) -> Support {
        Support::Amount
    }

    fn admits(&self, row: Observation) -> bool {
        amounts::is_positive(row)
    }

    fn start(&mut self, rows: &mut dyn Iterator<Item = Observation>, team: &Team) -> Origin {
        let Start { origin, log_variance, .. } = Start::new(rows, team);
        self.variance = log_variance;
        origin
    }

    fn first_site(&self, row: Observation, _origin: Origin, _k: usize) -> Site {
        Site { target: self.best_score(row), precision: row.weight / self.variance }
    }

    fn log_density(&self, score: f64, row: Observation) -> f64 {
        -0.5 * row.weight * (self.best_score(row) - score).powi(2) / self.variance
    }

    fn log_constant(&self, row: Observation) -> f64 {
        -row.weight * (0.5 * (TAU * self.variance).ln() + row.target.ln())
    }

    fn expand(&self, score: f64, row: Observation) -> Expansion {
        let (distance, curvature) = (self.best_score(row) - score, row.weight / self.variance);
        Expansion {
            value: -0.5 * curvature * distance * distance,
            slope: curvature * distance,
            curvature,
            skew: 0.0,
        }
    }

    fn latent_variance(&self, _score: f64) -> f64 {
        self.variance
    }

    fn parameters(&self) -> Vec<f64> {
        vec![self.variance.ln()]
    }

    fn set_parameters(&mut self, parameters: &[f64]) {
        self.variance = parameters[0].exp().clamp(VARIANCES[0], VARIANCES[1]);
    }

    fn add_prior(&self, score: &mut ParameterScore) {
        score.add_normal_prior(0, self.variance.ln(), PRIOR);
    }

    fn is_sound(&self) -> bool {
        (VARIANCES[0]..=VARIANCES[1]).contains(&self.variance)
    }

    fn describe(&self) -> Vec<(&'static str, Vec<f64>)> {
        vec![("sd_of_logarithm", vec![self.variance.sqrt()])]
    }

    fn expectations(&self, scores: &[Normal], size: f64, out: &mut Vec<f64>) {
        out.push(counts::mean(scores[0], size));
    }

    fn loss(&self, expectations: &[f64], row: Observation) -> f64 {
        counts::deviance(row.target, expectations[0])
    }

    fn quantile(&self, predictive: &Predictive, probability: f64) -> Option<f64> {
        let deviation = (predictive.score.variance + self.variance).sqrt();
        let reach = deviation * t_quantile(probability, predictive.freedom(self.variance));
        Some(
            (predictive.size.ln() + predictive.score.mean - 0.5 * self.variance + reach)
                .exp()
                .min(f64::MAX),
        )
    }

    fn interval(&self, predictive: &Predictive, level: f64) -> Option<[f64; 2]> {
        Some([
            self.quantile(predictive, 0.5 - 0.5 * level)?,
            self.quantile(predictive, 0.5 + 0.5 * level)?,
        ])
    }
}
