//! The losses, and the differentiable stand-ins that the solvers minimise.

use serde::{Deserialize, Serialize};

/// The cost of giving the score s to a row with target y. Classifiers need y = ±1.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Loss {
    /// ½(s − y)².
    Squared,
    /// ln(1 + exp(−ys)).
    Logistic,
    /// max(0, 1 − ys / margin).
    Hinge {
        /// The value of ys from which a row costs nothing.
        margin: f64,
    },
    /// The hinge, capped at 1: the loss of the paper's theorems. It is not convex.
    TruncatedHinge {
        /// The value of ys from which a row costs nothing.
        margin: f64,
    },
}

impl Loss {
    /// The loss of one row.
    #[inline]
    pub fn value(self, score: f64, target: f64) -> f64 {
        match self {
            Self::Squared | Self::Logistic => self.smoothed(0.0).at(score, target).value,
            Self::Hinge { margin } => (1.0 - target * score / margin).max(0.0),
            Self::TruncatedHinge { margin } => (1.0 - target * score / margin).clamp(0.0, 1.0),
        }
    }

    /// The loss's name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Squared => "squared",
            Self::Logistic => "logistic",
            Self::Hinge { .. } => "hinge",
            Self::TruncatedHinge { .. } => "truncated-hinge",
        }
    }

    pub(crate) fn margin(self) -> Option<f64> {
        match self {
            Self::Squared | Self::Logistic => None,
            Self::Hinge { margin } | Self::TruncatedHinge { margin } => Some(margin),
        }
    }

    /// The loss itself if it is smooth; otherwise the hinge with its corner rounded over `width`.
    #[inline]
    pub(crate) fn smoothed(self, width: f64) -> Smooth {
        match self {
            Self::Squared => Smooth::Squared,
            Self::Logistic => Smooth::Logistic,
            Self::Hinge { margin } | Self::TruncatedHinge { margin } => {
                Smooth::Hinge(RoundedHinge {
                    steepness: 1.0 / margin,
                    width,
                    sharpness: 1.0 / width,
                })
            }
        }
    }
}

/// A loss and its first two derivatives in the score.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Local {
    pub value: f64,
    pub slope: f64,
    pub curvature: f64,
}

/// A convex loss with a continuous slope.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Smooth {
    Squared,
    Logistic,
    Hinge(RoundedHinge),
}

impl Smooth {
    #[inline(always)]
    pub fn at(self, score: f64, target: f64) -> Local {
        match self {
            Self::Squared => Local {
                value: 0.5 * (score - target).powi(2),
                slope: score - target,
                curvature: 1.0,
            },
            Self::Logistic => {
                let agreement = target * score;
                let small = (-agreement.abs()).exp();
                let large = 1.0 / (1.0 + small);
                let wrong = if agreement > 0.0 { small * large } else { large };
                let value = (-agreement).max(0.0) + (1.0 + small).ln();
                Local { value, slope: -target * wrong, curvature: small * large * large }
            }
            Self::Hinge(hinge) => hinge.at(score, target),
        }
    }

    /// The curvature averaged over typical rows, for scaling steps.
    pub fn typical_curvature(self) -> f64 {
        match self {
            Self::Squared => 1.0,
            Self::Logistic => 0.2,
            Self::Hinge(hinge) => 0.25 * hinge.steepness * hinge.steepness,
        }
    }
}

/// max(0, u) for u = 1 − ys / margin, with a parabola in place of |u| ≤ width / 2. Centring the
/// parabola on the corner moves the minimiser far less than putting it on one side.
#[derive(Debug, Clone, Copy)]
pub(crate) struct RoundedHinge {
    steepness: f64,
    width: f64,
    sharpness: f64,
}

impl RoundedHinge {
    /// The shortfall u, and the dual variable in [0, 1] that it implies.
    #[inline(always)]
    fn shortfall(self, score: f64, target: f64) -> (f64, f64) {
        let shortfall = 1.0 - target * self.steepness * score;
        (shortfall, (shortfall * self.sharpness + 0.5).clamp(0.0, 1.0))
    }

    #[inline(always)]
    pub fn at(self, score: f64, target: f64) -> Local {
        let (shortfall, dual) = self.shortfall(score, target);
        let rounded = dual > 0.0 && dual < 1.0;
        Local {
            value: dual * (shortfall + 0.5 * self.width * (1.0 - dual)),
            slope: -target * self.steepness * dual,
            curvature: if rounded { self.steepness * self.steepness * self.sharpness } else { 0.0 },
        }
    }

    /// This row's part of the duality gap of the true hinge, at a minimiser of the rounded one.
    #[inline(always)]
    pub fn gap(self, score: f64, target: f64) -> f64 {
        let (shortfall, dual) = self.shortfall(score, target);
        shortfall.max(0.0) - dual * shortfall
    }
}

/// The logistic function.
pub(crate) fn sigmoid(score: f64) -> f64 {
    1.0 / (1.0 + (-score).exp())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn derivatives_match_finite_differences() {
        for loss in [Loss::Squared, Loss::Logistic, Loss::Hinge { margin: 0.7 }] {
            for (score, target) in
                (-40..40).flat_map(|k| [-1.0, 1.0].map(|y| (0.0731 * f64::from(k), y)))
            {
                let at = |score| loss.smoothed(0.5).at(score, target);
                let (here, up, down) = (at(score), at(score + 1e-6), at(score - 1e-6));
                assert!((here.slope - (up.value - down.value) / 2e-6).abs() < 1e-7);
                assert!((here.curvature - (up.slope - down.slope) / 2e-6).abs() < 1e-7);
                assert!((here.value - loss.value(score, target)).abs() <= 0.5 / 8.0);
            }
        }
    }

    #[test]
    fn values_have_their_closed_forms() {
        assert_eq!(Loss::Logistic.value(-1e4, 1.0), 1e4);
        assert!((Loss::Logistic.value(1.0, -1.0) - (1.0 + 1f64.exp()).ln()).abs() < 1e-15);
        let truncated =
            [-2.0, 0.0, 0.25, 1.0, 3.0].map(|t| Loss::TruncatedHinge { margin: 1.0 }.value(t, 1.0));
        assert_eq!(truncated, [1.0, 1.0, 0.75, 0.0, 0.0]);
        assert_eq!(Loss::Hinge { margin: 2.0 }.value(2.0, -1.0), 2.0);
    }
}
