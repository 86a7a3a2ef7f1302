//! The distribution of a new target, with its score integrated out.

use crate::normal::{Normal, t_quantile};

/// What is known of a new row.
#[derive(Debug, Clone, Copy)]
pub struct Predictive {
    /// The belief about its score.
    pub score: Normal,
    /// The row's weight, over its task's share of the noise.
    pub weight: f64,
    /// The exposure or the trials.
    pub size: f64,
    /// The degrees of freedom behind the variance of the score.
    pub score_freedom: f64,
    /// The same for the noise.
    pub noise_freedom: f64,
}

impl Predictive {
    /// A normal score that has the same central interval of probability `level` as Student's t.
    pub fn widened(&self, level: f64) -> Normal {
        let [t, z] =
            [self.score_freedom, f64::INFINITY].map(|own| t_quantile(0.5 + 0.5 * level, own));
        let factor = if z > 0.0 { t / z } else { 1.0 };
        Normal { variance: self.score.variance * factor * factor, ..self.score }
    }

    /// The degrees of freedom of the score's variance plus this variance of the `noise`, by
    /// Satterthwaite's (1946) approximation.
    pub fn freedom(&self, noise: f64) -> f64 {
        let share = noise / (noise + self.score.variance);
        1.0 / (share.powi(2) / self.noise_freedom + (1.0 - share).powi(2) / self.score_freedom)
    }
}
