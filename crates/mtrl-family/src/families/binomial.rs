//! Successes out of a number of trials, whose log odds are the score.

use serde::{Deserialize, Serialize};

use crate::counts::{beta_cdf, log_gamma_deviation, self};
use crate::distribution::{Distribution, Expansion, Observation, Origin, Support};
use crate::link::{expand_binomial, first_binomial_site, logistic, logit, mean_logistic, softplus, surprise};
use crate::predictive::{Predictive};
use crate::normal::{Normal};
use crate::site::{Site};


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

    fn start(&mut self, rows: &mut dyn Iterator<Item = Observation>) -> Origin {
        let (mut successes, mut trials) = (0.5, 1.0);
        for row in rows {
            successes += row.weight * row.target;
            trials += row.weight * row.size;
        }
        Origin { centre: logit(successes / trials), unit: 1.0 }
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

    fn interval(&self, predictive: &Predictive, level: f64) -> Option<[f64; 2]> {
        Some(interval(predictive, level, 1.0))
    }
}

/// The interval of successes with `inflation` times a binomial's variance, as if so many trials at a
/// time had one outcome.
pub(super) fn interval(predictive: &Predictive, level: f64, inflation: f64) -> [f64; 2] {
    let (score, trials) = (predictive.widened(level), predictive.size.round());
    let cdf = |count: f64| {
        let [successes, failures] =
            [count + 0.5, trials - count - 0.5].map(|own| own / inflation + 0.5);
        let bend = log_gamma_deviation(successes).hypot(log_gamma_deviation(failures));
        let given = |score: f64| beta_cdf(failures, successes, -score);
        score.mean_of_step((successes / failures).ln(), bend, given)
    };
    let own = 1.0 / (1.0 + trials / inflation * logistic(score.mean) * logistic(-score.mean));
    let guess = |z: f64| trials * logistic(score.mean + z * (score.variance + own).sqrt());
    counts::interval(level, trials, cdf, guess)
}
