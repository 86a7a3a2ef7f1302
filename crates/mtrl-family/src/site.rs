//! The Gaussian row that stands in for a real one.

use crate::normal::Normal;

/// A site's precision is at least this share of its cavity's. It would be negative where the log
/// density is not concave.
const LEAST_PRECISION: f64 = 1e-10;
/// Rows that share a head move it together. Their distance from their goals allows for this many.
const ROWS_IN_STEP: f64 = 20.0;

/// The Gaussian row that stands in for a real one.
#[derive(Debug, Clone, Copy, Default)]
pub struct Site {
    /// Its target, on the scale of the score.
    pub target: f64,
    /// The inverse of its noise variance.
    pub precision: f64,
}

impl Site {
    /// The posterior of the row's score.
    #[inline]
    pub fn times(self, cavity: Normal) -> Normal {
        let variance = cavity.variance / (1.0 + self.precision * cavity.variance);
        Normal {
            mean: cavity.mean + variance * self.precision * (self.target - cavity.mean),
            variance,
        }
    }

    /// The slope of the site's log density at the posterior mean of the row's score.
    #[inline]
    pub fn slope(self, cavity: Normal) -> f64 {
        (self.target - cavity.mean) / (cavity.variance + 1.0 / self.precision)
    }

    /// The log density of the site's target, given the other rows.
    pub fn log_predictive(self, cavity: Normal) -> f64 {
        Normal { variance: cavity.variance + 1.0 / self.precision, ..cavity }
            .log_density(self.target)
    }

    /// Moves this `share` of the way, in the natural parameters, to the site that turns `cavity` into
    /// `tilted`. Returns how far away that was, in log likelihood.
    #[inline]
    pub(crate) fn approach(&mut self, cavity: Normal, tilted: Normal, share: f64) -> f64 {
        let gain = (cavity.variance / tilted.variance - 1.0).max(LEAST_PRECISION);
        let goal = tilted.mean + (tilted.mean - cavity.mean) / gain;
        let (old, new) = ((1.0 - share) * self.precision, share * gain / cavity.variance);
        let (before, target) = (self.times(cavity), (old * self.target + new * goal) / (old + new));
        if !target.is_finite() {
            return 0.0;
        }
        let slope_change = (tilted.mean - before.mean) / before.variance;
        let curvature = self.precision + 1.0 / (ROWS_IN_STEP * before.variance);
        *self = Self { target, precision: old + new };
        0.5 * slope_change.powi(2) / curvature
    }
}
