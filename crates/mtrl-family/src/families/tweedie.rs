//! Amounts with exact zeros: the sum of a Poisson number of gamma amounts. One with mean μ has the variance φμᵖ, where p lies
//! between 1 and 2. The density is Dunn and Smyth's (2005) series.

use mtrl_data::Team;
use serde::{Deserialize, Serialize};

use crate::amounts::{self, Start};
use crate::counts::{self, gamma_exceeds};
use crate::distribution::{
    Distribution, Expansion, Fall, Observation, Origin, ParameterScore, Support,
};
use crate::link::{logistic, logit};
use crate::normal::Normal;
use crate::site::Site;

/// The ranges of φ, and of the log odds of p − 1.
const DISPERSIONS: [f64; 2] = [1e-6, 1e6];
const POWER_REACH: f64 = 4.6;
/// Weak priors on ln φ and on those log odds.
const PRIORS: [Normal; 2] =
    [Normal { mean: 0.0, variance: 25.0 }, Normal { mean: 0.0, variance: 2.0 }];
/// The series leaves out terms whose logarithm is this far below that of the largest.
const NEGLIGIBLE: f64 = 30.0;
/// With more claims than this to expect, their sum is as good as a shifted gamma variable.
const FEW_CLAIMS: f64 = 3.0;

/// Amounts with exact zeros. Their mean is the exposure times the score's exponential.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tweedie {
    /// φ, for amounts that are measured in `unit`s. It then hardly changes with the power.
    pub dispersion: f64,
    /// p.
    pub power: f64,
    /// The mean training amount.
    pub unit: f64,
}

impl Tweedie {
    /// The logarithm of a row's mean, in units.
    fn log_mean(&self, score: f64, size: f64) -> f64 {
        (score + (size / self.unit).ln()).clamp(-600.0, 600.0)
    }

    /// The expected number of claims behind a mean with this logarithm.
    fn claims(&self, log_mean: f64) -> f64 {
        ((2.0 - self.power) * log_mean).exp() / (self.dispersion * (2.0 - self.power))
    }

    /// The shape of one claim's gamma distribution.
    fn claim_shape(&self) -> f64 {
        (2.0 - self.power) / (self.power - 1.0)
    }

    /// The logarithm of an amount times its density, when it is its own mean and has this many `claims` to expect.
    fn log_series(&self, claims: f64) -> f64 {
        let shape = self.claim_shape();
        let (slope, constant) =
            (claims.ln() + shape * (claims * shape).ln(), claims * (1.0 + shape));
        let term = |n: f64| n * slope - constant - libm::lgamma(n + 1.0) - libm::lgamma(n * shape);
        // Where the terms change slowly, the trapezoid rule needs only a few of them.
        let deviation = (claims / (1.0 + shape)).sqrt();
        let stride = if claims > 14.0 * deviation { (0.7 * deviation).max(1.0) } else { 1.0 };
        let middle = claims.round().max(1.0);
        let mut terms = vec![term(middle)];
        for step in [-stride, stride] {
            let counts = (1..).map(|k| middle + f64::from(k) * step).take_while(|n| *n >= 1.0);
            let least = terms[0] - NEGLIGIBLE;
            terms.extend(counts.take(1000).map(term).take_while(|own| *own > least));
        }
        let largest = terms.iter().copied().fold(f64::MIN, f64::max);
        largest + (stride * terms.iter().map(|own| (own - largest).exp()).sum::<f64>()).ln()
    }
}

impl Distribution for Tweedie {
    fn support(&self) -> Support {
        Support::Amount
    }

    fn admits(&self, row: Observation) -> bool {
        amounts::is_positive(row) || (row.target == 0.0 && row.size > 0.0)
    }

    fn start(&mut self, rows: &mut dyn Iterator<Item = Observation>, team: &Team) -> Origin {
        let (mut zeros, mut weight) = (0.0, 0.0);
        let mut rows = rows.inspect(|row| {
            (zeros, weight) =
                (zeros + row.weight * f64::from(row.target == 0.0), weight + row.weight)
        });
        let Start { origin, mean, log_variance } = Start::new(&mut rows, team);
        let [zeros, weight] = team.sums([zeros, weight]);
        let by_zeros = -2.0 / (zeros / (weight + 1.0)).ln();
        *self = Self { dispersion: by_zeros.max(log_variance), power: 1.5, unit: mean };
        origin
    }

    /// The working response and weight of iteratively reweighted least squares, half way from the amount to the overall rate.
    fn first_site(&self, row: Observation, origin: Origin, _k: usize) -> Site {
        let overall = row.size * origin.centre.exp();
        let mean =
            (row.target + self.dispersion.min(1.0) * overall) / (1.0 + self.dispersion.min(1.0));
        let precision = row.weight * (mean / self.unit).powf(2.0 - self.power) / self.dispersion;
        Site { target: (mean / row.size).ln() + row.target / mean - 1.0, precision }
    }

    fn log_density(&self, score: f64, row: Observation) -> f64 {
        self.expand(score, row).value
    }

    fn log_constant(&self, row: Observation) -> f64 {
        if row.target == 0.0 {
            return 0.0;
        }
        row.weight * (self.log_series(self.claims((row.target / self.unit).ln())) - row.target.ln())
    }

    fn log_zero(&self, score: f64, size: f64) -> f64 {
        -self.claims(self.log_mean(score, size))
    }

    /// The value is measured from the score that fits the amount exactly.
    fn expand(&self, score: f64, row: Observation) -> Expansion {
        let (log_mean, falls, rises) =
            (self.log_mean(score, row.size), 1.0 - self.power, 2.0 - self.power);
        let (weight, log_amount) = (row.weight / self.dispersion, (row.target / self.unit).ln());
        let of_mean = weight * (rises * log_mean).exp();
        let (of_amount, value) = if row.target > 0.0 {
            let (of_amount, at_best) = (
                weight * (log_amount + falls * log_mean).exp(),
                weight * (rises * log_amount).exp(),
            );
            (of_amount, (of_amount - at_best) / falls - (of_mean - at_best) / rises)
        } else {
            (0.0, -of_mean / rises)
        };
        Expansion {
            value,
            slope: of_amount - of_mean,
            curvature: rises * of_mean - falls * of_amount,
            skew: rises * rises * of_mean - falls * falls * of_amount,
        }
    }

    fn pearson_residual(&self, score: f64, row: Observation) -> f64 {
        let mean = self.log_mean(score, row.size).exp();
        (row.target / self.unit - mean)
            * (row.weight / (self.dispersion * mean.powf(self.power))).sqrt()
    }

    fn latent_variance(&self, score: f64) -> f64 {
        (self.dispersion * ((self.power - 2.0) * self.log_mean(score, 1.0)).exp()).ln_1p()
    }

    fn parameters(&self) -> Vec<f64> {
        vec![self.dispersion.ln(), logit(self.power - 1.0)]
    }

    fn set_parameters(&mut self, parameters: &[f64]) {
        self.dispersion = parameters[0].exp().clamp(DISPERSIONS[0], DISPERSIONS[1]);
        self.power = 1.0 + logistic(parameters[1].clamp(-POWER_REACH, POWER_REACH));
    }

    fn add_prior(&self, score: &mut ParameterScore) {
        for (j, (value, prior)) in self.parameters().into_iter().zip(PRIORS).enumerate() {
            score.add_normal_prior(j, value, prior);
        }
    }

    fn is_sound(&self) -> bool {
        (DISPERSIONS[0]..=DISPERSIONS[1]).contains(&self.dispersion)
            && (1.009..=1.991).contains(&self.power)
            && self.unit.is_normal()
            && self.unit > 0.0
    }

    fn describe(&self) -> Vec<(&'static str, Vec<f64>)> {
        vec![
            ("dispersion", vec![self.dispersion * self.unit.powf(2.0 - self.power)]),
            ("power", vec![self.power]),
        ]
    }

    fn expectations(&self, scores: &[Normal], size: f64, out: &mut Vec<f64>) {
        out.push(counts::mean(scores[0], size));
    }

    fn loss(&self, expectations: &[f64], row: Observation) -> f64 {
        counts::deviance(row.target, expectations[0])
    }

    fn cdf(&self, amount: f64, score: f64, size: f64) -> f64 {
        let log_mean = self.log_mean(score, size);
        let (claims, shape) = (self.claims(log_mean), self.claim_shape());
        // The amount in units of one claim's scale.
        let (value, none) =
            (amount / self.unit * claims * shape * (-log_mean).exp(), (-claims).exp());
        if amount == 0.0 {
            return none;
        } else if claims > FEW_CLAIMS {
            // It has the same first three cumulants.
            let scale = 0.5 * (shape + 2.0);
            let whole_shape = claims * shape * (shape + 1.0) / (scale * scale);
            let standard = ((value - claims * shape) / scale + whole_shape).max(0.0);
            return none.max(1.0 - gamma_exceeds(whole_shape, standard.ln()));
        }
        let chances = (1..).map(f64::from).scan(none, |chance, n| {
            *chance *= claims / n;
            (n <= 1.0 || *chance > 1e-5).then_some((n, *chance))
        });
        let (mut beyond, mut weight) = (0.0, 0.0);
        for (n, chance) in chances {
            (beyond, weight) =
                (beyond + chance * gamma_exceeds(n * shape, value.ln()), weight + chance);
        }
        1.0 - (1.0 - none) * beyond / f64::max(weight, f64::MIN_POSITIVE)
    }

    /// A small amount is passed once there is any claim at all.
    fn fall(&self, amount: f64, size: f64) -> Fall {
        let of_one_claim = (self.dispersion * (2.0 - self.power)).ln() / (2.0 - self.power);
        let log_mean = (amount / self.unit).ln().max(of_one_claim);
        let width = (self.claims(log_mean) * (2.0 - self.power)).sqrt().recip();
        Fall { centre: log_mean - (size / self.unit).ln(), width }
    }
}
