//! A family and its extra zeros together. The first score is the family's, and the second the log odds of an extra zero.

use super::Likelihood;
use super::beside_zeros::Zeros;
use crate::distribution::{Distribution, Expansion, Observation, Origin, ParameterScore, Support};
use crate::link::{expand_binomial, first_binomial_site, logistic, logit, mean_logistic, softplus};
use crate::normal::Normal;
use crate::site::Site;
use mtrl_data::Team;

/// The joint likelihood of a model with extra zeros.
#[derive(Debug, Clone, PartialEq)]
pub struct WithZeros {
    /// The family of the other rows, as [`Likelihood::beside`] gives it.
    pub others: Box<Likelihood>,
    /// The log odds of an extra zero, before anything is learned.
    centre: f64,
}

impl WithZeros {
    /// For the family of the `others`.
    pub fn new(others: Likelihood) -> Self {
        Self { others: others.into(), centre: 0.0 }
    }

    /// The chance that a row is an extra zero, before anything is learned.
    fn first_chance(&self, row: Observation) -> f64 {
        f64::from(row.target == 0.0) * if self.others.zeros() == Zeros::Hurdle { 1.0 } else { 0.5 }
    }
}

impl Distribution for WithZeros {
    fn support(&self) -> Support {
        self.others.support()
    }

    fn parameters(&self) -> Vec<f64> {
        self.others.parameters()
    }

    fn set_parameters(&mut self, parameters: &[f64]) {
        self.others.set_parameters(parameters)
    }

    fn add_prior(&self, score: &mut ParameterScore) {
        self.others.add_prior(score)
    }

    fn describe(&self) -> Vec<(&'static str, Vec<f64>)> {
        self.others.describe()
    }

    fn loss(&self, expectations: &[f64], row: Observation) -> f64 {
        self.others.loss(expectations, row)
    }

    fn scores(&self) -> usize {
        2
    }

    fn admits(&self, row: Observation) -> bool {
        (row.target == 0.0 && row.size > 0.0) || (row.target > 0.0 && self.others.admits(row))
    }

    fn start(&mut self, rows: &mut dyn Iterator<Item = Observation>, team: &Team) -> Origin {
        let (mut zeros, mut total, mut others) = (0.0, 0.0, Vec::new());
        for row in rows {
            let chance = self.first_chance(row);
            (zeros, total) = (zeros + chance * row.weight, total + row.weight);
            others.extend(
                (chance < 1.0)
                    .then_some(Observation { weight: (1.0 - chance) * row.weight, ..row }),
            );
        }
        let [zeros, total] = team.sums([zeros, total]);
        self.centre = logit((zeros + 0.5) / (total + 1.0));
        self.others.start(&mut others.into_iter(), team)
    }

    fn first_site(&self, row: Observation, origin: Origin, k: usize) -> Site {
        match (k, self.first_chance(row)) {
            (1, chance) => first_binomial_site(chance, 1.0, row.weight, self.centre),
            (_, 1.0) => Site { target: origin.centre, precision: 1e-6 * row.weight },
            (_, chance) => self.others.first_site(
                Observation { weight: (1.0 - chance) * row.weight, ..row },
                origin,
                0,
            ),
        }
    }

    /// One score says nothing without the other.
    fn log_density(&self, _score: f64, _row: Observation) -> f64 {
        0.0
    }

    fn log_constant(&self, row: Observation) -> f64 {
        if row.target > 0.0 { self.others.log_constant(row) } else { 0.0 }
    }

    fn expand_jointly(
        &self,
        scores: &[f64],
        row: Observation,
        slopes: &mut [f64],
        curvatures: &mut [f64],
    ) -> f64 {
        let (score, log_odds, weight) = (scores[0], scores[1], row.weight);
        if row.target > 0.0 || self.others.zeros() == Zeros::Hurdle {
            let zeros = weight * f64::from(row.target == 0.0);
            let of_zeros = expand_binomial(log_odds, zeros, weight - zeros);
            let of_size = if row.target > 0.0 {
                self.others.expand(score, row)
            } else {
                Expansion::default()
            };
            slopes.copy_from_slice(&[of_size.slope, of_zeros.slope]);
            curvatures.copy_from_slice(&[of_size.curvature, 0.0, 0.0, of_zeros.curvature]);
            return of_size.value + of_zeros.value;
        }
        let (own, log_zero) = (
            self.others.expand(score, Observation { weight: 1.0, ..row }),
            self.others.log_zero(score, row.size),
        );
        // The chances that this zero is an extra one and that it is not, and that any row is one.
        let (extra, plain, chance) =
            (logistic(log_odds - log_zero), logistic(log_zero - log_odds), logistic(log_odds));
        let between = extra * plain * own.slope;
        slopes.copy_from_slice(&[plain * own.slope, extra - chance].map(|own| weight * own));
        let of_zeros = chance * (1.0 - chance) - extra * plain;
        curvatures.copy_from_slice(
            &[plain * own.curvature - between * own.slope, between, between, of_zeros]
                .map(|own| weight * own),
        );
        weight * (softplus(log_zero - log_odds) - softplus(-log_odds))
    }

    fn is_sound(&self) -> bool {
        self.others.is_sound()
    }

    fn expectations(&self, scores: &[Normal], size: f64, out: &mut Vec<f64>) {
        self.others.expectations(&scores[..1], size, out);
        out.last_mut().into_iter().for_each(|mean| *mean *= 1.0 - mean_logistic(scores[1]));
    }
}
