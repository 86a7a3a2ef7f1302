//! Shares with the beta distribution: one with mean μ has the variance μ(1 − μ)/(1 + φ).
//!
//! With exact zeros or ones it is Kubinec's (2023) ordered beta. The score plus logistic noise then falls below a first cut
//! point for a zero, and above a second for a one.

use libm::lgamma;
use mtrl_data::Team;
use serde::{Deserialize, Serialize};

use crate::counts::beta_cdf;
use crate::distribution::{Distribution, Fall, Observation, Origin, ParameterScore, Support};
use crate::link::{first_binomial_site, logistic, logit, softplus};
use crate::normal::{Normal, nodes};
use crate::site::Site;

/// The range of φ.
const PRECISIONS: [f64; 2] = [1e-2, 1e7];
/// A weak prior on ln φ, and another on each parameter of the cut points.
const PRIOR: Normal = Normal { mean: 2.0, variance: 25.0 };
const CUT_PRIOR: Normal = Normal { mean: 0.0, variance: 100.0 };
/// Where a cut point lies if no training row was beyond it. A later row that is still moves its task's score.
const FAR: f64 = 40.0;

/// Shares from zero to one. The score is the log odds of the mean of those that lie between.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Beta {
    /// φ.
    pub precision: f64,
    /// The cut point of zeros, if there are any.
    pub zero_cut: Option<f64>,
    /// That of ones.
    pub one_cut: Option<f64>,
}

impl Beta {
    fn cuts(&self) -> [f64; 2] {
        [self.zero_cut.unwrap_or(-FAR), self.one_cut.unwrap_or(FAR)]
    }

    /// The probabilities of a zero and of a one.
    fn ends(&self, score: f64) -> [f64; 2] {
        [
            self.zero_cut.map_or(0.0, |cut| logistic(cut - score)),
            self.one_cut.map_or(0.0, |cut| logistic(score - cut)),
        ]
    }

    fn shapes(&self, score: f64) -> [f64; 2] {
        [score, -score].map(|own| (self.precision * logistic(own)).max(1e-300))
    }
}

impl Distribution for Beta {
    fn support(&self) -> Support {
        Support::Share
    }

    fn admits(&self, row: Observation) -> bool {
        (0.0..=1.0).contains(&row.target)
    }

    fn start(&mut self, rows: &mut dyn Iterator<Item = Observation>, team: &Team) -> Origin {
        let (mut ends, mut sums) = ([0.0; 2], [0.0; 3]);
        for Observation { target, weight, .. } in rows {
            match target {
                0.0 | 1.0 => ends[target as usize] += weight,
                _ => mtrl_linalg::axpy(weight, &[1.0, target, target * target], &mut sums),
            }
        }
        team.add_up(ends.iter_mut().chain(&mut sums));
        // One row of a half is counted in advance.
        mtrl_linalg::axpy(1.0, &[1.0, 0.5, 0.25], &mut sums);
        let (mean, total) = (sums[1] / sums[0], sums[0] + ends[0] + ends[1]);
        let variance = sums[2] / sums[0] - mean * mean;
        let cut =
            |end: f64, side: f64| (end > 0.0).then(|| logit(mean) + side * logit(end / total));
        let precision = (2.0 * mean * (1.0 - mean) / variance.max(1e-12)).clamp(1.0, 1e4);
        *self = Self { precision, zero_cut: cut(ends[0], 1.0), one_cut: cut(ends[1], -1.0) };
        Origin { centre: logit(mean), unit: 1.0 }
    }

    /// A share says as much as φ trials would, and one at an end as much as a single trial.
    fn first_site(&self, row: Observation, origin: Origin, _k: usize) -> Site {
        let trials = if row.target.fract() == 0.0 { 1.0 } else { self.precision };
        first_binomial_site(row.target * trials, trials, row.weight, origin.centre)
    }

    fn log_density(&self, score: f64, row: Observation) -> f64 {
        let ([zero_cut, one_cut], [first, second]) = (self.cuts(), self.shapes(score));
        let beside =
            |cut: Option<f64>, side: f64| cut.map_or(0.0, |cut| softplus(side * (score - cut)));
        row.weight
            * match row.target {
                0.0 => -softplus(score - zero_cut),
                1.0 => -softplus(one_cut - score),
                share => {
                    first * share.ln() + second * (-share).ln_1p() + lgamma(self.precision)
                        - lgamma(first)
                        - lgamma(second)
                        - beside(self.zero_cut, -1.0)
                        - beside(self.one_cut, 1.0)
                }
            }
    }

    fn log_constant(&self, row: Observation) -> f64 {
        let [zero_cut, one_cut] = self.cuts();
        match row.target {
            0.0 | 1.0 => 0.0,
            share => {
                row.weight * ((-(zero_cut - one_cut).exp_m1()).ln() - share.ln() - (-share).ln_1p())
            }
        }
    }

    fn pearson_residual(&self, score: f64, row: Observation) -> f64 {
        let ([zero, one], mean) = (self.ends(score), logistic(score));
        let (between, square) =
            (1.0 - zero - one, mean * (mean + logistic(-score) / (1.0 + self.precision)));
        let expected = one + between * mean;
        (row.target - expected)
            * (row.weight / (one + between * square - expected * expected).max(1e-300)).sqrt()
    }

    fn latent_variance(&self, score: f64) -> f64 {
        1.0 / ((1.0 + self.precision) * logistic(score) * logistic(-score))
    }

    /// ln φ and the cut points. Of two, the second is given by the logarithm of their distance.
    fn parameters(&self) -> Vec<f64> {
        let one = self.one_cut.map(|one| self.zero_cut.map_or(one, |zero| (one - zero).ln()));
        [Some(self.precision.ln()), self.zero_cut, one].into_iter().flatten().collect()
    }

    fn set_parameters(&mut self, parameters: &[f64]) {
        self.precision = parameters[0].exp().clamp(PRECISIONS[0], PRECISIONS[1]);
        let [first, last] = [1.min(parameters.len() - 1), parameters.len() - 1]
            .map(|j| parameters[j].clamp(1.0 - FAR, FAR - 1.0));
        self.zero_cut = self.zero_cut.map(|_| first);
        self.one_cut = self
            .one_cut
            .map(|_| self.zero_cut.map_or(last, |zero| zero + last.clamp(-15.0, 5.0).exp()));
    }

    fn add_prior(&self, score: &mut ParameterScore) {
        for (j, value) in self.parameters().into_iter().enumerate() {
            score.add_normal_prior(j, value, if j == 0 { PRIOR } else { CUT_PRIOR });
        }
    }

    fn is_sound(&self) -> bool {
        let [zero_cut, one_cut] = self.cuts();
        (PRECISIONS[0]..=PRECISIONS[1]).contains(&self.precision)
            && zero_cut < one_cut
            && (one_cut - zero_cut).is_finite()
    }

    fn describe(&self) -> Vec<(&'static str, Vec<f64>)> {
        let all = [
            ("precision", Some(self.precision)),
            ("zero_cut", self.zero_cut),
            ("one_cut", self.one_cut),
        ];
        all.into_iter().filter_map(|(name, value)| Some((name, vec![value?]))).collect()
    }

    fn expectations(&self, scores: &[Normal], _size: f64, out: &mut Vec<f64>) {
        let given = |score: f64| {
            let [zero, one] = self.ends(score);
            one + (1.0 - zero - one) * logistic(score)
        };
        let deviation = scores[0].variance.sqrt();
        let mean: f64 = nodes(2.0 * deviation)
            .iter()
            .map(|node| node.weight * given(scores[0].mean + deviation * node.point))
            .sum();
        out.push(mean.clamp(0.0, 1.0));
    }

    fn loss(&self, expectations: &[f64], row: Observation) -> f64 {
        (row.target - expectations[0]).powi(2)
    }

    fn cdf(&self, share: f64, score: f64, _size: f64) -> f64 {
        let ([zero, one], [first, second]) = (self.ends(score), self.shapes(score));
        match share {
            ..=0.0 => zero,
            1.0.. => 1.0,
            _ if share >= 1.0 - f64::EPSILON => 1.0 - one,
            _ => zero + (1.0 - zero - one) * beta_cdf(first, second, logit(share)),
        }
    }

    /// At the ends, only the cut points count.
    fn fall(&self, share: f64, _size: f64) -> Fall {
        let [zero_cut, one_cut] = self.cuts();
        let [first, second] = [share, 1.0 - share].map(|own| own * self.precision + 0.3);
        match share {
            ..=0.0 => Fall { centre: zero_cut, width: 1.0 },
            _ if share >= 1.0 - f64::EPSILON => Fall { centre: one_cut, width: 1.0 },
            _ => Fall {
                centre: (first / second).ln(),
                width: (1.0 / first + 1.0 / second).sqrt().min(1.0),
            },
        }
    }
}
