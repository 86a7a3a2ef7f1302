//! The tilted distribution of one score: its cavity times one row's likelihood, by adaptive
//! Gauss–Hermite quadrature.

use crate::normal::{Normal, nodes};

/// Each move at least doubles or halves the nodes' spread, so this many cross any range of scores.
const MOST_MOVES: usize = 80;
/// The nodes fit if the mean is within this many of their standard deviations,
const NEAR: f64 = 1.0;
/// and the variance is within this factor of theirs.
const ALIKE: f64 = 2.5;

/// A score, with its share of the tilted distribution and the row's log density there.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Point {
    pub score: f64,
    pub share: f64,
    pub log_density: f64,
}

/// The points of the last distribution that was tilted.
#[derive(Debug, Default)]
pub struct Quadrature {
    pub(crate) points: Vec<Point>,
}

impl Quadrature {
    /// Moves `belief` from a guess to the moments of `cavity` times exp(`log_density`), and returns
    /// the logarithm of that product's integral. The density bends over about `bend` of the score.
    #[inline]
    pub(crate) fn tilt(
        &mut self,
        cavity: Normal,
        belief: &mut Normal,
        bend: f64,
        log_density: impl Fn(f64) -> f64,
    ) -> f64 {
        let mut log_integral = 0.0;
        for _ in 0..MOST_MOVES {
            let guess = *belief;
            log_integral = self.weigh(cavity, guess, bend, &log_density);
            *belief = self.moments(guess.mean);
            let distance = (belief.mean - guess.mean).abs() / guess.variance.sqrt();
            let ratio = belief.variance / guess.variance;
            if distance <= NEAR && (1.0 / ALIKE..=ALIKE).contains(&ratio) {
                break;
            }
            // With all the mass on an outer node, the variance says nothing: look further out.
            let outermost = (self.points[0].score - guess.mean).abs() / guess.variance.sqrt();
            let factor = if distance > 0.85 * outermost { 4.0 } else { ratio.max(0.1) };
            belief.variance = factor * guess.variance;
        }
        log_integral
    }

    /// Places the points under `guess` and gives each its share. Returns the log integral.
    #[inline]
    fn weigh(
        &mut self,
        cavity: Normal,
        guess: Normal,
        bend: f64,
        log_density: impl Fn(f64) -> f64,
    ) -> f64 {
        let (deviation, precision) = (guess.variance.sqrt(), cavity.variance.recip());
        let rule = nodes(deviation / bend);
        self.points.clear();
        self.points.extend(rule.iter().map(|node| {
            let score = guess.mean + deviation * node.point;
            let log_density = log_density(score);
            let log_cavity = -0.5 * precision * (score - cavity.mean).powi(2);
            Point { score, share: log_density + log_cavity + 0.5 * node.point.powi(2), log_density }
        }));
        let largest = self.points.iter().fold(f64::MIN, |most, point| most.max(point.share));
        let mut total = 0.0;
        for (point, node) in self.points.iter_mut().zip(rule) {
            point.share = node.weight * (point.share - largest).exp();
            total += point.share;
        }
        self.points.iter_mut().for_each(|point| point.share /= total);
        largest + (total * deviation * precision.sqrt()).ln()
    }

    /// The points' mean and variance. Sums are taken around `near`, so that no digits are lost.
    fn moments(&self, near: f64) -> Normal {
        let (mut first, mut second) = (0.0, 0.0);
        for point in &self.points {
            first += point.share * (point.score - near);
            second += point.share * (point.score - near).powi(2);
        }
        Normal { mean: near + first, variance: (second - first * first).max(0.0) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_normal_likelihood_gives_the_closed_form_from_any_guess() {
        let (cavity, row) =
            (Normal { mean: 1.0, variance: 4.0 }, Normal { mean: 9.0, variance: 1e-4 });
        let variance = 1.0 / (1.0 / cavity.variance + 1.0 / row.variance);
        let mean = variance * (cavity.mean / cavity.variance + row.mean / row.variance);
        let evidence = Normal { variance: cavity.variance + row.variance, ..cavity };
        for (start, spread) in [(1.0, 4.0), (-300.0, 1e-8), (9.0, 1e-12), (50.0, 1e4)] {
            let mut belief = Normal { mean: start, variance: spread };
            let mut tilt =
                || Quadrature::default().tilt(cavity, &mut belief, 1.0, |s| row.log_density(s));
            // Each call refines the last, as the sweeps of a fit do.
            let log_integral = [tilt(), tilt(), tilt()][2];
            assert!((log_integral - evidence.log_density(row.mean)).abs() < 1e-6, "{start}");
            assert!((belief.mean - mean).abs() < 1e-6, "{start}");
            assert!((belief.variance / variance - 1.0).abs() < 1e-4, "{start}");
        }
    }
}
