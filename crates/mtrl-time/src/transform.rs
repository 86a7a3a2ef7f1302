//! The scales on which a target's movements may add up.

use mtrl_family::Normal;

/// The logarithm is of a target plus this share of its task's level, which keeps zeros within reach.
const OFFSET: f64 = 0.1;
/// The mean of a log-normal variable counts no more variance than this, since it would then come from its far tail.
const MOST_LOG_VARIANCE: f64 = 1.0;

/// What is made of a target, given its task's level.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Transform {
    /// Nothing, so that an effect is of one size in all tasks.
    Plain,
    /// Its ratio to the level.
    Ratio,
    /// The logarithm of that.
    Logarithm,
}

impl Transform {
    pub(crate) fn apply(self, target: f64, level: f64) -> f64 {
        match self {
            Self::Plain => target,
            Self::Ratio => target / level,

            Self::Logarithm => (target.max(0.0) / level + OFFSET).ln(),
        }
    }

    pub(crate) fn invert(self, value: f64, level: f64) -> f64 {
        match self {
            Self::Plain => value,
            Self::Ratio => value * level,

            Self::Logarithm => (value.min(200.0).exp() - OFFSET) * level,
        }
    }

    /// The mean of a target whose transform has this `belief`.
    pub(crate) fn mean(self, belief: Normal, level: f64) -> f64 {
        match self {
            Self::Plain | Self::Ratio => self.invert(belief.mean, level),

            Self::Logarithm => {
                self.invert(belief.mean + 0.5 * belief.variance.min(MOST_LOG_VARIANCE), level)
            }
        }
    }
}
