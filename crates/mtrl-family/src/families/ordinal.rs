//! Ordered classes, by cumulative logits: the class is the interval between cut points in which the
//! score plus logistic noise falls.

use std::ops::Range;

use mtrl_data::Team;
use serde::{Deserialize, Serialize};

use crate::distribution::{Distribution, Expansion, Observation, Origin, ParameterScore, Support};
use crate::link::{expand_binomial, logistic, logit, mean_logistic, softplus, surprise};
use crate::normal::Normal;
use crate::site::Site;

/// Cut points stay this far apart.
const LEAST_GAP: f64 = 1e-4;
/// Each class has this many rows in advance, so that an empty one keeps a little room.
const PRIOR_ROWS: f64 = 0.5;

/// Ordered classes, numbered from zero.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ordinal {
    /// Ascending. The log odds of a class above k are the score less cut point k.
    pub cuts: Vec<f64>,
}

impl Ordinal {
    /// The cut points below and above a row's class, which may be infinite.
    fn bounds(&self, class: usize) -> (f64, f64) {
        let lower = class.checked_sub(1).map_or(f64::NEG_INFINITY, |k| self.cuts[k]);
        (lower, self.cuts.get(class).copied().unwrap_or(f64::INFINITY))
    }
}

impl Distribution for Ordinal {
    fn support(&self) -> Support {
        Support::OrderedClasses
    }

    fn set_classes(&mut self, classes: usize) {
        self.cuts = (1..classes.max(2)).map(|k| k as f64).collect();
    }

    fn admits(&self, row: Observation) -> bool {
        row.target.fract() == 0.0 && (0.0..=self.cuts.len() as f64).contains(&row.target)
    }

    fn start(&mut self, rows: &mut dyn Iterator<Item = Observation>, team: &Team) -> Origin {
        let mut counts = vec![0.0; self.cuts.len() + 1];
        rows.for_each(|row| counts[row.target as usize] += row.weight);
        team.add_up(&mut counts);
        counts.iter_mut().for_each(|own| *own += PRIOR_ROWS);
        let (total, mut below) = (counts.iter().sum::<f64>(), 0.0);
        let cut = |count: &f64| {
            below += count;
            logit(below / total)
        };
        let cuts: Vec<f64> = counts[..self.cuts.len()].iter().map(cut).collect();
        self.set_parameters(&cuts);
        Origin { centre: 0.0, unit: 1.0 }
    }

    /// A step of Fisher scoring from a score of zero.
    fn first_site(&self, row: Observation, _origin: Origin, _k: usize) -> Site {
        let shares = |class: usize| {
            let (lower, upper) = self.bounds(class);
            (logistic(lower), logistic(upper))
        };
        let slope = |(below, through): (f64, f64)| below + through - 1.0;
        let each =
            (0..=self.cuts.len()).map(shares).map(|own| (own.1 - own.0) * slope(own).powi(2));
        let information = each.sum::<f64>().max(0.05);
        Site {
            target: slope(shares(row.target as usize)) / information,
            precision: row.weight * information,
        }
    }

    /// σ(b − s) − σ(a − s) = σ(b − s) · σ(s − a) · (1 − e^(a − b)), which loses no digits.
    fn log_density(&self, score: f64, row: Observation) -> f64 {
        let (lower, upper) = self.bounds(row.target as usize);
        let (above, below) = (score - upper, lower - score);
        if above.max(below) > 300.0 {
            return -row.weight * (softplus(above) + softplus(below));
        }
        -row.weight * ((1.0 + above.exp()) * (1.0 + below.exp())).ln()
    }

    fn log_constant(&self, row: Observation) -> f64 {
        let (lower, upper) = self.bounds(row.target as usize);
        row.weight * (-(lower - upper).exp_m1()).ln()
    }

    fn parameters(&self) -> Vec<f64> {
        self.cuts.clone()
    }

    fn set_parameters(&mut self, parameters: &[f64]) {
        let mut least = f64::MIN;
        for (cut, wanted) in self.cuts.iter_mut().zip(parameters) {
            *cut = wanted.max(least);
            least = *cut + LEAST_GAP;
        }
    }

    fn involved(&self, row: Observation, count: usize) -> Range<usize> {
        let class = row.target as usize;
        class.saturating_sub(1)..(class + 1).min(count)
    }

    /// The middle classes' rows in advance. The cut points' sum is held where it is, since moving them
    /// all is the intercept's work.
    fn add_prior(&self, score: &mut ParameterScore) {
        for (k, pair) in self.cuts.windows(2).enumerate() {
            let slope = PRIOR_ROWS / (pair[1] - pair[0]).exp_m1();
            score.add_row(&[(k, -slope), (k + 1, slope)], 0.5 * PRIOR_ROWS);
        }
        for (k, cut) in self.cuts.iter().enumerate() {
            score.add_normal_prior(k, *cut, Normal { mean: 0.0, variance: 400.0 });
        }
        score.held = Some(vec![1.0; self.cuts.len()]);
    }

    fn is_sound(&self) -> bool {
        !self.cuts.is_empty()
            && self.cuts.iter().all(|cut| cut.is_finite())
            && self.cuts.is_sorted_by(|a, b| a < b)
    }

    fn describe(&self) -> Vec<(&'static str, Vec<f64>)> {
        vec![("cut_points", self.cuts.clone())]
    }

    fn expand(&self, score: f64, row: Observation) -> Expansion {
        let (lower, upper) = self.bounds(row.target as usize);
        let side = |cut: f64, successes: f64, failures: f64| match cut.is_finite() {
            true => expand_binomial(score - cut, successes, failures),
            false => Expansion::default(),
        };
        side(lower, row.weight, 0.0) + side(upper, 0.0, row.weight)
    }

    fn loss(&self, expectations: &[f64], row: Observation) -> f64 {
        surprise(expectations[row.target as usize])
    }

    fn expectations(&self, scores: &[Normal], _size: f64, out: &mut Vec<f64>) {
        let mut at_least = 1.0;
        for cut in &self.cuts {
            let above = mean_logistic(scores[0].shifted(-cut)).min(at_least);
            out.push(at_least - above);
            at_least = above;
        }
        out.push(at_least);
    }

    fn classes(&self) -> Option<usize> {
        Some(self.cuts.len() + 1)
    }
}
