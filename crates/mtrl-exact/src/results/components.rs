//! The covariance of each random term, with an interval for each standard deviation.
//!
//! In a balanced design, a variance v plus a known part c of the noise is estimated by a mean square with ν
//! degrees of freedom, and v's profile deviance has a closed form. Any design is given the ν and c that match
//! its own information, and the interval is where that profile lies within 3.84 of its least.

use mtrl_linalg::{Matrix, axpy, dot, eigenvalues, invert_positive};

use super::ending::{Ending, Term};
use crate::design::loadings::Role;

/// The 95% point of chi-square with one degree of freedom.
const CRITICAL: f64 = 3.841_458_8;
/// A covariance is singular if a direction has less than this share of the variance of its largest.
const SINGULAR: f64 = 1e-10;

/// What was learned of one random term.
#[derive(Debug, Clone, PartialEq)]
pub struct Component {
    /// The covariance of a level's effects.
    pub covariance: Matrix,
    /// For each effect, a 95% interval for its standard deviation, if the rows give it an upper end.
    pub intervals: Vec<Option<[f64; 2]>>,
    /// Whether the covariance has less rank than it may have: a variance is zero, or effects are perfectly
    /// correlated.
    pub is_singular: bool,
}

impl Component {
    pub(crate) fn new(ending: &Ending<'_>, copies: &[Term<'_>]) -> Self {
        let (term, unit) = (copies[0], ending.optimum.unit_variance());
        let (own, stated) =
            (term.square_of(&ending.loadings.factors[term.g]), ending.stated_loadings(term));
        let covariance = stated.times(stated.t());
        let values = eigenvalues(&own.times(own.t())).unwrap_or_default();
        let is_singular =
            values.get(term.placed.rank - 1).is_none_or(|least| *least <= SINGULAR * values[0]);
        let profiles = Profile::of_term(ending, copies, &covariance);
        let interval =
            |j: usize| Some(profiles.as_ref()?[j].interval()?.map(|end| (unit * end).sqrt()));
        Self {
            intervals: (0..own.n_rows()).map(interval).collect(),
            covariance: covariance.scaled(unit),
            is_singular,
        }
    }
}

/// A 95% interval for the standard deviation of normal noise, from the variance of its logarithm.
pub(crate) fn noise_interval(ending: &Ending<'_>) -> Option<[f64; 2]> {
    /// Beside a process whose deviation is this many times as large, the noise has run to zero, where no such interval holds.
    const VANISHED: f64 = 20.0;
    let deviations = ending
        .loadings
        .entries
        .iter()
        .zip(&ending.optimum.theta)
        .filter(|own| matches!(own.0.role, Role::Deviation(_)));
    let noise = ending
        .optimum
        .noise
        .as_ref()
        .filter(|_| deviations.clone().all(|own| own.1.abs() < VANISHED))?;
    let freedom =
        2.0 / (2.0 / noise.freedom + variance_of(&noise.slopes, &ending.optimum.theta_root));
    Some(Profile { freedom, mean_square: noise.variance, floor: 0.0 }.interval()?.map(f64::sqrt))
}

/// The variance of a function that has these `slopes` in parameters whose covariance has this `root`.
fn variance_of(slopes: &[f64], root: &Matrix) -> f64 {
    let mut whitened = vec![0.0; root.n_columns()];
    slopes.iter().zip(root.rows().iter()).for_each(|(slope, row)| axpy(*slope, row, &mut whitened));
    dot(&whitened, &whitened)
}

/// The squared standard error of the `variance` of this `combination` of a term's effects.
fn squared_error(ending: &Ending<'_>, term: Term<'_>, combination: &[f64], variance: f64) -> f64 {
    let Ending { optimum, loadings, .. } = ending;
    let slope = |k: usize| match loadings.entries[k].group == term.g {
        true => dot(combination, &term.square_of(&loadings.direction(k)).apply(combination)),
        false => 0.0,
    };
    let mut slopes: Vec<f64> = (0..loadings.entries.len()).map(slope).collect();
    optimum.noise.iter().for_each(|noise| axpy(variance, &noise.slopes, &mut slopes));
    let of_noise =
        optimum.noise.as_ref().map_or(0.0, |noise| 2.0 * variance * variance / noise.freedom);
    variance_of(&slopes, &optimum.theta_root) + of_noise
}

/// The deviance ν (m / (v + c) + ln(v + c)).
struct Profile {
    freedom: f64,
    mean_square: f64,
    floor: f64,
}

impl Profile {
    /// One for each effect, unless the rows do not tell the effects apart.
    fn of_term(ending: &Ending<'_>, copies: &[Term<'_>], covariance: &Matrix) -> Option<Vec<Self>> {
        let (optimum, term) = (ending.optimum, copies[0]);
        if term.placed.process.is_some() {
            // Its knots have one variance, which is taken to be a mean square.
            let (mean_square, transform) = (covariance[(0, 0)], ending.transform(term));
            let freedom = 2.0 * mean_square.powi(2)
                / squared_error(ending, term, transform.row(0), mean_square);
            return Some(
                (0..covariance.n_rows())
                    .map(|_| Self { freedom, mean_square, floor: 0.0 })
                    .collect(),
            );
        }
        let total = |sums: &[Matrix]| {
            crate::system::evidence::sum(copies.iter().map(|copy| copy.square_of(&sums[term.g])))
        };
        let (transform, mut inverse) = (ending.transform(term), total(&optimum.expected));
        invert_positive(&mut inverse).ok()?;
        let (gains, observed) = (transform.times(inverse.view()), total(&optimum.observed));
        let most_freedom = ((term.group.all_levels * copies.len()) as f64 - 1.0).max(1.0);

        let of_effect = |j: usize| {
            // (v + c) / ν, from the expected sum of squared pulls.
            let (variance, share) = (covariance[(j, j)], dot(gains.row(j), transform.row(j)));
            if variance == 0.0 {
                let (floor, square) =
                    (most_freedom * share, dot(gains.row(j), &observed.apply(gains.row(j))));
                return Self {
                    freedom: most_freedom,
                    mean_square: (most_freedom * square).min(floor),
                    floor,
                };
            }
            let error = squared_error(ending, term, transform.row(j), variance);
            let freedom = (0.5 * error / (share * share)).min(most_freedom + 1.0);
            let mean_square = (0.5 * freedom * error).sqrt().max(variance);
            Self {
                freedom: 2.0 * mean_square * mean_square / error,
                mean_square,
                floor: mean_square - variance,
            }
        };
        Some((0..covariance.n_rows()).map(of_effect).collect())
    }

    /// The variances at which the deviance has risen by the critical amount.
    fn interval(&self) -> Option<[f64; 2]> {
        let deviance = |log: f64| self.freedom * (self.mean_square * (-log).exp() + log);
        let best = self.mean_square.max(self.floor).ln();
        let end = |reach: f64| {
            let (mut near, mut far) = (best, best + reach);
            for _ in 0..45 {
                let middle = 0.5 * (near + far);
                if deviance(middle) - deviance(best) < CRITICAL {
                    near = middle
                } else {
                    far = middle
                }
            }
            (near.exp() - self.floor).max(0.0)
        };
        let lower = if self.mean_square > self.floor { end(-40.0) } else { 0.0 };
        Some([lower, end(40.0)])
            .filter(|ends| self.freedom > 0.1 && ends.iter().all(|end| end.is_finite()))
    }
}
