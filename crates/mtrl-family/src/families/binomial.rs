//! Successes out of a number of trials, whose log odds are the score.

use mtrl_data::Team;
use serde::{Deserialize, Serialize};

use crate::counts::{self, beta_cdf, log_gamma_deviation};
use crate::distribution::{Distribution, Expansion, Fall, Observation, Origin, Support};
use crate::link::{expand_binomial, first_binomial_site, logit, mean_logistic, softplus, surprise};
use crate::normal::Normal;
use crate::site::Site;

/// Successes out of a number of trials, whose log odds are the score. The expectation is the
/// probability of a success.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Binomial {}

impl Distribution for Binomial {
    fn support(&self) -> Support {
        Support::Successes
    }

    fn admits(&self, row: Observation) -> bool {
        counts::is_count(row) && row.target <= row.size
    }

    fn start(&mut self, rows: &mut dyn Iterator<Item = Observation>, team: &Team) -> Origin {
        let (mut successes, mut trials) = (0.0, 0.0);
        for row in rows {
            successes += row.weight * row.target;
            trials += row.weight * row.size;
        }
        let [successes, trials] = team.sums([successes, trials]);
        Origin { centre: logit((successes + 0.5) / (trials + 1.0)), unit: 1.0 }
    }

    fn first_site(&self, row: Observation, origin: Origin, _k: usize) -> Site {
        first_binomial_site(row.target, row.size, row.weight, origin.centre)
    }

    fn log_density(&self, score: f64, row: Observation) -> f64 {
        let against = if score > 0.0 { row.size - row.target } else { row.target };
        -row.weight * (row.size * softplus(-score.abs()) + against * score.abs())
    }

    fn log_constant(&self, row: Observation) -> f64 {
        let [trials, successes, failures] =
            [row.size, row.target, row.size - row.target].map(|count| libm::lgamma(count + 1.0));
        row.weight * (trials - successes - failures)
    }

    fn expand(&self, score: f64, row: Observation) -> Expansion {
        expand_binomial(score, row.weight * row.target, row.weight * (row.size - row.target))
    }

    fn loss(&self, expectations: &[f64], row: Observation) -> f64 {
        row.target * surprise(expectations[0])
            + (row.size - row.target) * surprise(1.0 - expectations[0])
    }

    fn expectations(&self, scores: &[Normal], _size: f64, out: &mut Vec<f64>) {
        out.push(mean_logistic(scores[0]));
    }

    fn cdf(&self, count: f64, score: f64, trials: f64) -> f64 {
        Inflated(1.0).cdf(count, score, trials)
    }

    fn fall(&self, count: f64, trials: f64) -> Fall {
        Inflated(1.0).fall(count, trials)
    }
}

/// Successes with so many times a binomial's variance, as if that many trials at a time had one outcome.
pub(super) struct Inflated(pub f64);

impl Inflated {
    fn shapes(&self, count: f64, trials: f64) -> [f64; 2] {
        [count + 0.5, trials.round() - count - 0.5].map(|own| own / self.0 + 0.5)
    }

    pub fn cdf(&self, count: f64, score: f64, trials: f64) -> f64 {
        let [successes, failures] = self.shapes(count, trials);
        beta_cdf(failures, successes, -score)
    }

    pub fn fall(&self, count: f64, trials: f64) -> Fall {
        let [successes, failures] = self.shapes(count, trials);
        Fall {
            centre: (successes / failures).ln(),
            width: log_gamma_deviation(successes).hypot(log_gamma_deviation(failures)),
        }
    }
}
