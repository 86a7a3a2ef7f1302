//! Counts that vary more than Poisson's: a count with mean μ has the variance μ + μ²/θ.

use mtrl_data::Team;
use serde::{Deserialize, Serialize};

use crate::counts::{self, beta_cdf, log_gamma_deviation};
use crate::distribution::{
    Distribution, Expansion, Fall, Observation, Origin, ParameterScore, Support,
};
use crate::link::{expand_binomial, softplus};
use crate::normal::Normal;
use crate::site::Site;

/// The range of θ. At its top, no count that a double holds well is told from a Poisson one.
const DISPERSIONS: [f64; 2] = [1e-3, 1e7];
/// Up to here, a binomial coefficient is multiplied out.
const SMALL_COUNT: f64 = 30.0;
/// A weak prior on ln θ, which keeps it finite for counts that are Poisson.
const PRIOR: Normal = Normal { mean: 2.0, variance: 25.0 };

/// Counts that vary more than Poisson's. The mean μ is the exposure times the score's exponential.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NegativeBinomial {
    /// θ, for which the variance is μ + μ²/θ.
    pub dispersion: f64,
}

impl Distribution for NegativeBinomial {
    fn support(&self) -> Support {
        Support::Count
    }

    fn admits(&self, row: Observation) -> bool {
        counts::is_count(row)
    }

    fn start(&mut self, rows: &mut dyn Iterator<Item = Observation>, team: &Team) -> Origin {
        self.dispersion = 2.0;
        counts::origin(rows, team)
    }

    fn first_site(&self, row: Observation, origin: Origin, _k: usize) -> Site {
        counts::first_site(row, origin, 1.0 / self.dispersion)
    }

    fn log_density(&self, score: f64, row: Observation) -> f64 {
        let log_odds = score + (row.size / self.dispersion).ln();
        let common = softplus(-log_odds.abs());
        let (failures, events) = (log_odds.max(0.0) + common, (-log_odds).max(0.0) + common);
        -row.weight * (self.dispersion * failures + row.target * events)
    }

    fn log_constant(&self, row: Observation) -> f64 {
        let (count, dispersion) = (row.target, self.dispersion);
        if count <= SMALL_COUNT && count.fract() == 0.0 {
            // A product keeps the digits that a slope in θ is measured from.
            let factors = (1..=count as u8).map(f64::from).map(|k| (dispersion + k - 1.0) / k);
            return row.weight * factors.product::<f64>().ln();
        }
        let (larger, smaller) = (count.max(dispersion - 1.0), count.min(dispersion - 1.0));
        // ln C(larger + smaller, smaller). A difference of two huge log gammas would lose its digits.
        let rising = match larger > 1e5 * (1.0 + smaller.abs()) {
            true => smaller * (larger + 0.5 * (smaller + 1.0)).ln(),
            false => libm::lgamma(larger + smaller + 1.0) - libm::lgamma(larger + 1.0),
        };
        row.weight * (rising - libm::lgamma(smaller + 1.0))
    }

    fn parameters(&self) -> Vec<f64> {
        vec![self.dispersion.ln()]
    }

    fn set_parameters(&mut self, parameters: &[f64]) {
        self.dispersion = parameters[0].exp().clamp(DISPERSIONS[0], DISPERSIONS[1]);
    }

    fn add_prior(&self, score: &mut ParameterScore) {
        score.add_normal_prior(0, self.dispersion.ln(), PRIOR);
    }

    fn is_sound(&self) -> bool {
        (DISPERSIONS[0]..=DISPERSIONS[1]).contains(&self.dispersion)
    }

    fn describe(&self) -> Vec<(&'static str, Vec<f64>)> {
        vec![("dispersion", vec![self.dispersion])]
    }

    fn expand(&self, score: f64, row: Observation) -> Expansion {
        let log_odds = score + (row.size / self.dispersion).ln();
        expand_binomial(log_odds, row.weight * row.target, row.weight * self.dispersion)
    }

    fn latent_variance(&self, score: f64) -> f64 {
        ((-score).exp() + 1.0 / self.dispersion).ln_1p()
    }

    fn pearson_residual(&self, score: f64, row: Observation) -> f64 {
        let mean = row.size * score.exp();
        (row.target - mean) * (row.weight / (mean + mean * mean / self.dispersion)).sqrt()
    }

    fn loss(&self, expectations: &[f64], row: Observation) -> f64 {
        counts::deviance(row.target, expectations[0])
    }

    fn expectations(&self, scores: &[Normal], size: f64, out: &mut Vec<f64>) {
        out.push(counts::mean(scores[0], size));
    }

    fn log_zero(&self, score: f64, size: f64) -> f64 {
        -self.dispersion * softplus(score + (size / self.dispersion).ln())
    }

    fn cdf(&self, count: f64, score: f64, size: f64) -> f64 {
        beta_cdf(self.dispersion, count + 1.0, (self.dispersion / size).ln() - score)
    }

    fn fall(&self, count: f64, size: f64) -> Fall {
        let width = log_gamma_deviation(count + 1.0).hypot(log_gamma_deviation(self.dispersion));
        Fall { centre: ((count + 1.0) / size).ln(), width }
    }
}
