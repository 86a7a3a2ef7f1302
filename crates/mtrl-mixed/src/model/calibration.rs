//! A correction of what a model predicts, as rows that it had not seen call for.
//!
//! The mean of a count is exp(m + v/2) if its score is normal with mean m and variance v. Where the tasks' rates are far
//! from log-normal, as when most customers buy nothing, that formula's far tail can be most of the predicted total.

use mtrl_family::Normal;

/// How a model's expectations and intervals are corrected.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Calibration {
    /// A score moves by this, once its distance from the centre has been multiplied by `slope`,
    pub shift: f64,
    /// See `shift`.
    pub slope: f64,
    /// and its variance counts with this share.
    pub variance_share: f64,
    /// An interval reaches this many times as far from the mean.
    pub spread: f64,
}

impl Calibration {
    /// The calibration that changes nothing.
    pub const NONE: Self = Self { shift: 0.0, slope: 1.0, variance_share: 1.0, spread: 1.0 };

    /// The belief that takes the place of a `score`, in a model with this `centre`.
    pub fn score(&self, score: Normal, centre: f64) -> Normal {
        Normal {
            mean: centre + self.shift + self.slope * (score.mean - centre),
            variance: self.variance_share * score.variance,
        }
    }

    /// The whole number that takes the place of a `quantile` around this `mean`, for a count of at `most` so many.
    pub(crate) fn count(&self, quantile: f64, mean: f64, most: f64) -> f64 {
        (mean + self.spread * (quantile - mean)).round().clamp(0.0, most)
    }

    pub(crate) fn is_sound(&self) -> bool {
        [self.shift, self.slope].iter().all(|own| own.is_finite())
            && (0.0..=1.0).contains(&self.variance_share)
            && (0.0..f64::INFINITY).contains(&self.spread)
    }
}
