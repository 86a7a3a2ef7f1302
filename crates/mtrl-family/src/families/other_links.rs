//! Successes out of a number of trials, under the probit link and the complementary log-log one.

use std::f64::consts::{PI, SQRT_2, TAU};
use std::marker::PhantomData;

use mtrl_data::Team;
use serde::{Deserialize, Serialize};

use super::binomial::Binomial;
use crate::distribution::{Distribution, Fall, Observation, Origin, Support};
use crate::link::logistic;
use crate::normal::{Normal, t_quantile};
use crate::site::Site;

/// Successes whose probability is the normal distribution function of the score.
pub type Probit = Linked<NormalLink>;
/// Successes whose probability is 1 − exp(−exp(score)): that of any event, if the score is the logarithm of their rate.
pub type Cloglog = Linked<GumbelLink>;

/// A success is a score above some noise. This is that noise's distribution.
pub trait Link: Sync {
    const VARIANCE: f64;

    /// The log probabilities of a success and of a failure.
    fn log_chances(score: f64) -> [f64; 2];

    /// The score at which a success has this `probability`.
    fn score(probability: f64) -> f64;
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct NormalLink;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct GumbelLink;

impl Link for NormalLink {
    const VARIANCE: f64 = 1.0;

    fn log_chances(score: f64) -> [f64; 2] {
        [score, -score].map(|z| match z {
            ..-30.0 => -0.5 * (z * z + TAU.ln()) - (-z).ln() - z.powi(-2),
            _ => (0.5 * libm::erfc(-z / SQRT_2)).ln(),
        })
    }

    fn score(probability: f64) -> f64 {
        t_quantile(probability, f64::INFINITY)
    }
}

impl Link for GumbelLink {
    const VARIANCE: f64 = PI * PI / 6.0;

    fn log_chances(score: f64) -> [f64; 2] {
        let rate = score.min(200.0).exp();
        [if score < -30.0 { score } else { (-(-rate).exp_m1()).ln() }, -rate]
    }

    fn score(probability: f64) -> f64 {
        (-(-probability).ln_1p()).ln()
    }
}

/// A binomial under the link `L`. The expectation is the probability of a success.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, bound = "")]
pub struct Linked<L> {
    #[serde(skip)]
    link: PhantomData<L>,
}

impl<L: Link> Linked<L> {
    fn log_odds(score: f64) -> f64 {
        let [success, failure] = L::log_chances(score);
        success - failure
    }

    /// The score with these `log_odds`, and its slope in them.
    fn of_log_odds(log_odds: f64) -> (f64, f64) {
        let score = |by: f64| L::score(logistic(log_odds.clamp(-20.0, 20.0) + by));
        (score(0.0), (score(0.01) - score(-0.01)) / 0.02)
    }
}

impl<L: Link> Distribution for Linked<L> {
    fn support(&self) -> Support {
        Support::Successes
    }

    fn admits(&self, row: Observation) -> bool {
        Binomial {}.admits(row)
    }

    fn start(&mut self, rows: &mut dyn Iterator<Item = Observation>, team: &Team) -> Origin {
        Origin { centre: Self::of_log_odds(Binomial {}.start(rows, team).centre).0, unit: 1.0 }
    }

    fn first_site(&self, row: Observation, origin: Origin, k: usize) -> Site {
        let site = Binomial {}.first_site(
            row,
            Origin { centre: Self::log_odds(origin.centre), ..origin },
            k,
        );
        let (target, slope) = Self::of_log_odds(site.target);
        Site { target, precision: site.precision / (slope * slope) }
    }

    fn log_density(&self, score: f64, row: Observation) -> f64 {
        let [success, failure] = L::log_chances(score);
        row.weight * (row.target * success + (row.size - row.target) * failure)
    }

    fn log_constant(&self, row: Observation) -> f64 {
        Binomial {}.log_constant(row)
    }

    fn bend(&self, _row: Observation) -> f64 {
        0.6
    }

    fn pearson_residual(&self, score: f64, row: Observation) -> f64 {
        Binomial {}.pearson_residual(Self::log_odds(score), row)
    }

    fn latent_variance(&self, _score: f64) -> f64 {
        L::VARIANCE
    }

    fn loss(&self, expectations: &[f64], row: Observation) -> f64 {
        Binomial {}.loss(expectations, row)
    }

    fn expectations(&self, scores: &[Normal], _size: f64, out: &mut Vec<f64>) {
        let failure = scores[0].mean_of_step(L::score(0.5), L::VARIANCE.sqrt(), |score| {
            L::log_chances(score)[1].exp()
        });
        out.push((1.0 - failure).clamp(0.0, 1.0));
    }

    fn cdf(&self, count: f64, score: f64, trials: f64) -> f64 {
        Binomial {}.cdf(count, Self::log_odds(score), trials)
    }

    fn fall(&self, count: f64, trials: f64) -> Fall {
        let Fall { centre, width } = Binomial {}.fall(count, trials);
        let (centre, slope) = Self::of_log_odds(centre);
        Fall { centre, width: width * slope }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mean_probabilities_are_those_of_a_closed_form_and_of_a_fine_sum() {
        for score in
            [(0.4, 0.0), (-1.5, 0.5), (1.0, 9.0)].map(|(mean, variance)| Normal { mean, variance })
        {
            let mut found = Vec::new();
            Probit::default().expectations(&[score], 1.0, &mut found);
            Cloglog::default().expectations(&[score], 1.0, &mut found);
            let probit = Normal { mean: -score.mean, variance: 1.0 + score.variance }.cdf(0.0);
            let at = |z: f64| {
                -(-(score.mean + z * score.variance.sqrt()).exp()).exp_m1() * (-0.5 * z * z).exp()
                    / TAU.sqrt()
            };
            let cloglog: f64 = (-800..800).map(|k| at(f64::from(k) / 100.0) / 100.0).sum();
            assert!(
                (found[0] - probit).abs() < 2e-3 && (found[1] - cloglog).abs() < 2e-3,
                "{found:?} {probit} {cloglog}"
            );
        }
    }
}
