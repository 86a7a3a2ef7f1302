//! Two classes, −1 and 1, whose log odds are the score.
//!
//! A target t between 0 and 1 is a row that only leans to the class 1: it is (1 + t)/(1 − t) times as likely under that class
//! as under the other. A zero that a count could have had anyway is such evidence of an extra zero.

use mtrl_data::Team;
use serde::{Deserialize, Serialize};

use crate::distribution::{Distribution, Expansion, Observation, Origin, Support};
use crate::link::{expand_binomial, first_binomial_site, logit, mean_logistic, softplus, surprise};
use crate::normal::Normal;
use crate::site::Site;

/// Two classes, −1 and 1, whose log odds are the score.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Logistic {}

impl Distribution for Logistic {
    fn support(&self) -> Support {
        Support::TwoClasses
    }

    fn admits(&self, row: Observation) -> bool {
        row.target == -1.0 || (row.target > 0.0 && row.target <= 1.0)
    }

    fn start(&mut self, rows: &mut dyn Iterator<Item = Observation>, team: &Team) -> Origin {
        let (mut positive, mut total) = (0.0, 0.0);
        for row in rows {
            positive += row.weight * f64::from(row.target > 0.0);
            total += row.weight;
        }
        let [positive, total] = team.sums([positive, total]);
        Origin { centre: logit((positive + 0.5) / (total + 1.0)), unit: 1.0 }
    }

    fn first_site(&self, row: Observation, origin: Origin, _k: usize) -> Site {
        first_binomial_site(f64::from(row.target > 0.0), 1.0, row.weight, origin.centre)
    }

    fn log_density(&self, score: f64, row: Observation) -> f64 {
        if row.target.abs() == 1.0 {
            return -row.weight * softplus(-row.target * score);
        }
        row.weight * (0.5 + 0.5 * row.target * (0.5 * score).tanh()).ln()
    }

    #[inline(always)]
    fn expand(&self, score: f64, row: Observation) -> Expansion {
        if row.target.abs() != 1.0 {
            return Expansion::by_differences(|score| self.log_density(score, row), score, 0.01);
        }
        let successes = row.weight * f64::from(row.target > 0.0);
        expand_binomial(score, successes, row.weight - successes)
    }

    fn loss(&self, expectations: &[f64], row: Observation) -> f64 {
        surprise(
            0.5 * (1.0 + row.target) * expectations[0]
                + 0.5 * (1.0 - row.target) * (1.0 - expectations[0]),
        )
    }

    fn expectations(&self, scores: &[Normal], _size: f64, out: &mut Vec<f64>) {
        out.push(mean_logistic(scores[0]));
    }
}
