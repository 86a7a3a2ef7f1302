//! A family that has zeros of its own, beside a model of extra ones.
//!
//! Behind a hurdle it has only the other rows, and is truncated. Under inflation it has every row, and a target −ρ stands for
//! a zero that the other model would have made with the chance ρ.

use mtrl_data::Team;
use serde::{Deserialize, Serialize};

use super::Likelihood;
use crate::distribution::{
    Distribution, Expansion, Fall, Observation, Origin, ParameterScore, Support,
};
use crate::normal::{Normal, nodes};
use crate::site::Site;

/// How a model of extra zeros shares the rows with that of the target's size.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Zeros {
    /// Either may have made a zero.
    Inflation,
    /// It makes all the zeros.
    Hurdle,
}

/// A family for the rows that a model of extra zeros leaves to it. [`Likelihood::beside`] makes one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BesideZeros {
    /// The family.
    pub base: Box<Likelihood>,
    /// How it shares the zeros.
    pub zeros: Zeros,
}

impl BesideZeros {
    /// The probability that the family makes no zero.
    fn some(&self, score: f64, size: f64) -> f64 {
        (-self.base.log_zero(score, size).exp_m1()).max(1e-300)
    }

    /// The expansion of the logarithm of `constant` + `factor` · P(0), which has this `value`.
    fn expand_zero(&self, score: f64, row: Observation, factor: f64, value: f64) -> Expansion {
        let zero = self.base.expand(score, Observation { target: 0.0, weight: 1.0, ..row });
        let share = factor * self.base.log_zero(score, row.size).exp() / value;
        let (spread, slope) = (share * (1.0 - share), if share == 0.0 { 0.0 } else { zero.slope });
        Expansion {
            value: value.ln(),
            slope: share * slope,
            curvature: share * zero.curvature - spread * slope * slope,
            skew: share * zero.skew
                + spread * slope * (3.0 * zero.curvature - (1.0 - 2.0 * share) * slope * slope),
        }
    }
}

fn counted(row: Observation) -> Observation {
    Observation { target: row.target.max(0.0), ..row }
}

impl Distribution for BesideZeros {
    fn support(&self) -> Support {
        self.base.support()
    }

    fn parameters(&self) -> Vec<f64> {
        self.base.parameters()
    }

    fn set_parameters(&mut self, parameters: &[f64]) {
        self.base.set_parameters(parameters)
    }

    fn add_prior(&self, score: &mut ParameterScore) {
        self.base.add_prior(score)
    }

    fn describe(&self) -> Vec<(&'static str, Vec<f64>)> {
        self.base.describe()
    }

    fn latent_variance(&self, score: f64) -> f64 {
        self.base.latent_variance(score)
    }

    fn log_zero(&self, score: f64, size: f64) -> f64 {
        self.base.log_zero(score, size)
    }

    fn fall(&self, target: f64, size: f64) -> Fall {
        self.base.fall(target, size)
    }

    fn admits(&self, row: Observation) -> bool {
        self.base.admits(counted(row))
            && if self.zeros == Zeros::Hurdle { row.target > 0.0 } else { row.target > -1.0 }
    }

    fn start(&mut self, rows: &mut dyn Iterator<Item = Observation>, team: &Team) -> Origin {
        self.base.start(
            &mut rows.map(|row| Observation {
                weight: row.weight * (1.0 + row.target.min(0.0)),
                ..counted(row)
            }),
            team,
        )
    }

    fn first_site(&self, row: Observation, origin: Origin, k: usize) -> Site {
        self.base.first_site(self.as_counted(origin.centre.min(0.0), row), origin, k)
    }

    fn log_density(&self, score: f64, row: Observation) -> f64 {
        match (self.zeros, -row.target) {
            (Zeros::Hurdle, _) => {
                self.base.log_density(score, row) - row.weight * self.some(score, row.size).ln()
            }
            (_, rival) if rival > 0.0 => {
                row.weight
                    * (rival + (1.0 - rival) * self.base.log_zero(score, row.size).exp()).ln()
            }
            _ => self.base.log_density(score, row),
        }
    }

    fn log_constant(&self, row: Observation) -> f64 {
        if row.target < 0.0 { 0.0 } else { self.base.log_constant(row) }
    }

    fn expand(&self, score: f64, row: Observation) -> Expansion {
        match (self.zeros, -row.target) {
            (Zeros::Hurdle, _) => {
                self.base.expand(score, row)
                    + self.expand_zero(score, row, -1.0, self.some(score, row.size)) * -row.weight
            }
            (_, rival) if rival > 0.0 => {
                let chance = rival + (1.0 - rival) * self.base.log_zero(score, row.size).exp();
                self.expand_zero(score, row, 1.0 - rival, chance) * row.weight
            }
            _ => self.base.expand(score, row),
        }
    }

    /// A zero counts as far as it is the family's own.
    fn as_counted(&self, score: f64, row: Observation) -> Observation {
        let own = (1.0 + row.target) * self.base.log_zero(score, row.size).exp();
        let share = if row.target < 0.0 { (own / (own - row.target)).max(1e-9) } else { 1.0 };
        Observation { weight: share * row.weight, ..counted(row) }
    }

    fn is_sound(&self) -> bool {
        self.base.support().has_log_link()
            && !matches!(*self.base, Likelihood::BesideZeros(_))
            && self.base.is_sound()
    }

    /// A truncated mean is the family's own over the chance of no zero. Weighing by the first shifts a normal score by its variance.
    fn expectations(&self, scores: &[Normal], size: f64, out: &mut Vec<f64>) {
        self.base.expectations(scores, size, out);
        if let (Zeros::Hurdle, Some(mean)) = (self.zeros, out.last_mut()) {
            let (centre, deviation) =
                (scores[0].mean + scores[0].variance, scores[0].variance.sqrt());
            let factor: f64 = nodes(2.0 * deviation)
                .iter()
                .map(|node| node.weight / self.some(centre + deviation * node.point, size))
                .sum();
            *mean = (*mean * factor).min(f64::MAX);
        }
    }

    fn loss(&self, expectations: &[f64], row: Observation) -> f64 {
        (1.0 + row.target.min(0.0)) * self.base.loss(expectations, counted(row))
    }

    fn cdf(&self, target: f64, score: f64, size: f64) -> f64 {
        match self.zeros {
            Zeros::Inflation => self.base.cdf(target, score, size),
            Zeros::Hurdle if target == 0.0 => 0.0,
            Zeros::Hurdle => {
                // Below this mean, the two chances would lose their digits, and their ratio hardly changes.
                let score = score.max(-15.0 - size.ln());
                (1.0 - (1.0 - self.base.cdf(target, score, size)) / self.some(score, size))
                    .clamp(0.0, 1.0)
            }
        }
    }
}
