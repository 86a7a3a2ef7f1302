//! What a model asks of an encoding.

use mtrl_family::LossKind;

/// How to encode a training table.
#[derive(Debug, Clone, Copy)]
pub struct Options {
    /// The loss, unless it is to be told from the roles and the target.
    pub loss: Option<LossKind>,
    /// Whether zeros have a model of their own.
    pub has_zeros: bool,
    /// Whether text with more than two values may be taken as classes.
    pub takes_many_classes: bool,
    /// Whether a category is its level's index, whatever the loss.
    pub indexed: bool,
    /// Whether the column of times is also a feature.
    pub time_is_feature: bool,
    /// Whether features and numeric targets are standardised.
    pub standardize: bool,
    /// Whether there is an intercept, so that they may be centred.
    pub intercept: bool,
}
