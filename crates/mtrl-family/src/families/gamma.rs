//! Positive amounts with the gamma distribution: one with mean μ has the variance μ²/k.

use mtrl_data::Team;
use serde::{Deserialize, Serialize};

use crate::amounts::{self, Start};
use crate::counts::{self, gamma_exceeds, log_gamma_deviation};
use crate::distribution::{
    Distribution, Expansion, Fall, Observation, Origin, ParameterScore, Support,
};
use crate::normal::Normal;
use crate::site::Site;

/// The range of k.
const SHAPES: [f64; 2] = [1e-3, 1e7];
/// A weak prior on ln k, which keeps it finite for amounts that the columns explain exactly.
const PRIOR: Normal = Normal { mean: 1.0, variance: 25.0 };

/// Positive amounts whose spread grows with their mean, which is the exposure times the score's exponential.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Gamma {
    /// k, for which the variance is μ²/k.
    pub shape: f64,
}

impl Distribution for Gamma {
    fn support(&self) -> Support {
        Support::Amount
    }

    fn admits(&self, row: Observation) -> bool {
        amounts::is_positive(row)
    }

    fn start(&mut self, rows: &mut dyn Iterator<Item = Observation>, team: &Team) -> Origin {
        let Start { origin, log_variance, .. } = Start::new(rows, team);
        self.shape = (0.5 + (0.25 + log_variance).sqrt()) / log_variance;
        origin
    }

    /// The logarithm of an amount lies below that of its mean by about 1/2k.
    fn first_site(&self, row: Observation, _origin: Origin, _k: usize) -> Site {
        let target = (row.target / row.size).ln() + 0.5 / self.shape.max(0.5);
        Site { target, precision: row.weight / log_gamma_deviation(self.shape).powi(2) }
    }

    fn log_density(&self, score: f64, row: Observation) -> f64 {
        let excess = ((row.target / row.size).ln() - score).min(600.0);
        row.weight * self.shape * (excess - excess.exp_m1())
    }

    fn log_constant(&self, row: Observation) -> f64 {
        row.weight
            * (self.shape * (self.shape.ln() - 1.0) - libm::lgamma(self.shape) - row.target.ln())
    }

    fn expand(&self, score: f64, row: Observation) -> Expansion {
        let (excess, weight) =
            (((row.target / row.size).ln() - score).min(600.0), row.weight * self.shape);
        let (slope, curvature) = (weight * excess.exp_m1(), weight * excess.exp());
        Expansion { value: weight * excess - slope, slope, curvature, skew: -curvature }
    }

    fn pearson_residual(&self, score: f64, row: Observation) -> f64 {
        ((row.target / row.size).ln() - score).exp_m1() * (row.weight * self.shape).sqrt()
    }

    fn latent_variance(&self, _score: f64) -> f64 {
        self.shape.recip().ln_1p()
    }

    fn parameters(&self) -> Vec<f64> {
        vec![self.shape.ln()]
    }

    fn set_parameters(&mut self, parameters: &[f64]) {
        self.shape = parameters[0].exp().clamp(SHAPES[0], SHAPES[1]);
    }

    fn add_prior(&self, score: &mut ParameterScore) {
        score.add_normal_prior(0, self.shape.ln(), PRIOR);
    }

    fn is_sound(&self) -> bool {
        (SHAPES[0]..=SHAPES[1]).contains(&self.shape)
    }

    fn describe(&self) -> Vec<(&'static str, Vec<f64>)> {
        vec![("shape", vec![self.shape])]
    }

    fn expectations(&self, scores: &[Normal], size: f64, out: &mut Vec<f64>) {
        out.push(counts::mean(scores[0], size));
    }

    fn loss(&self, expectations: &[f64], row: Observation) -> f64 {
        counts::deviance(row.target, expectations[0])
    }

    fn cdf(&self, amount: f64, score: f64, size: f64) -> f64 {
        if amount > 0.0 {
            1.0 - gamma_exceeds(self.shape, (self.shape * amount / size).ln() - score)
        } else {
            0.0
        }
    }

    fn fall(&self, amount: f64, size: f64) -> Fall {
        Fall { centre: (amount / size).ln(), width: log_gamma_deviation(self.shape) }
    }
}
