//! Successes that vary more than a binomial's: each row's probability is drawn from a beta distribution.

use libm::lgamma;
use mtrl_data::Team;
use serde::{Deserialize, Serialize};

use super::binomial::{Binomial, Inflated};
use crate::distribution::{Distribution, Fall, Observation, Origin, ParameterScore, Support};
use crate::link::logistic;
use crate::normal::Normal;
use crate::site::Site;

/// The range of θ.
const DISPERSIONS: [f64; 2] = [1e-2, 1e6];
/// A weak prior on ln θ, which keeps it finite for successes that are binomial.
const PRIOR: Normal = Normal { mean: 4.0, variance: 25.0 };
/// More trials say no more beside the beta's own spread, and would cost the log gammas their digits.
const MOST_TRIALS: f64 = 1e8;

/// Successes that vary more than a binomial's. The score is the log odds of their mean share.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BetaBinomial {
    /// θ, for which n trials have 1 + (n − 1)/(θ + 1) times a binomial's variance.
    pub dispersion: f64,
}

impl BetaBinomial {
    fn inflation(&self, trials: f64) -> f64 {
        1.0 + (trials - 1.0).max(0.0) / (self.dispersion + 1.0)
    }
}

/// A row's successes and failures.
fn outcomes(row: Observation) -> [f64; 2] {
    [row.target, row.size - row.target].map(|count| count * (MOST_TRIALS / row.size).min(1.0))
}

impl Distribution for BetaBinomial {
    fn support(&self) -> Support {
        Support::Successes
    }

    fn admits(&self, row: Observation) -> bool {
        Binomial {}.admits(row)
    }

    fn start(&mut self, rows: &mut dyn Iterator<Item = Observation>, team: &Team) -> Origin {
        self.dispersion = 20.0;
        Binomial {}.start(rows, team)
    }

    fn first_site(&self, row: Observation, origin: Origin, k: usize) -> Site {
        let weight = row.weight / self.inflation(row.size);
        Binomial {}.first_site(Observation { weight, ..row }, origin, k)
    }

    fn log_density(&self, score: f64, row: Observation) -> f64 {
        let log_rising = |count: f64, score: f64| {
            let shape = (self.dispersion * logistic(score)).max(1e-300);
            lgamma(count + shape) - lgamma(shape)
        };
        let [successes, failures] = outcomes(row);
        row.weight * (log_rising(successes, score) + log_rising(failures, -score))
    }

    fn log_constant(&self, row: Observation) -> f64 {
        let [successes, failures] = outcomes(row);
        let trials = successes + failures;
        let ways = lgamma(trials + 1.0) - lgamma(successes + 1.0) - lgamma(failures + 1.0);
        row.weight * (ways + lgamma(self.dispersion) - lgamma(trials + self.dispersion))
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

    fn pearson_residual(&self, score: f64, row: Observation) -> f64 {
        Binomial {}.pearson_residual(score, row) / self.inflation(row.size).sqrt()
    }

    fn loss(&self, expectations: &[f64], row: Observation) -> f64 {
        Binomial {}.loss(expectations, row)
    }

    fn expectations(&self, scores: &[Normal], size: f64, out: &mut Vec<f64>) {
        Binomial {}.expectations(scores, size, out);
    }

    fn cdf(&self, count: f64, score: f64, trials: f64) -> f64 {
        Inflated(self.inflation(trials)).cdf(count, score, trials)
    }

    fn fall(&self, count: f64, trials: f64) -> Fall {
        Inflated(self.inflation(trials)).fall(count, trials)
    }
}
