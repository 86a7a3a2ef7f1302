//! A mixed model's effects and variance components, as a reader is given them.

use std::collections::BTreeMap;

use mtrl_mixed::Estimate;
use mtrl_stated::{RandomEffects, Statistics};
use serde::Serialize;

/// The probability of an effect's interval.
pub(super) const LEVEL: f64 = 0.95;
/// With more effects than this, their covariance is not given.
pub(super) const MOST_COVARIANCES: usize = 500;

/// What an analyst reads off a mixed model. Values are in the table's units, or on the link's scale.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Estimates {
    /// The intercept, and then each number's slope and each level of a small category against its
    /// first. A multiclass model has these for each class against its first.
    pub effects: Vec<Effect>,
    /// Their covariance, as rows in their order, unless there are over 500 or some are shrunk.
    pub covariance: Option<Vec<Vec<f64>>>,
    /// The effects that tell some rows' targets perfectly, so that their estimates are arbitrary.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub separated: Vec<String>,
    /// The effects on the log odds of an extra zero, if those have a model.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub zero_effects: Vec<Effect>,
    /// The random effects of that model, if it is stated.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub zero_random: Vec<RandomEffects>,
    /// A stated ordinal model's cut points, each named by the classes on its two sides.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cut_points: Vec<Effect>,
    /// The effect of a blank cell, against the column's mean.
    pub blanks: Vec<Effect>,
    /// The spread of each category's levels.
    pub categories: Vec<Category>,
    /// The standard deviation of a number's noise at the mean weight, or the scale of Student's. In a stated
    /// model it is at a weight of one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub noise_sd: Option<f64>,
    /// Its 95% interval, in a stated model with normal noise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub noise_sd_interval: Option<[f64; 2]>,
    /// The likelihood's other parameters, such as `dispersion` or `cut_points`.
    pub parameters: BTreeMap<&'static str, Vec<f64>>,
    /// What the exponential of an effect is, where the link is a logarithm: `odds ratio`, `rate ratio` or `mean ratio`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ratio: Option<&'static str>,
    /// A stated model's tests, its variances, and its fit as a whole.
    #[serde(flatten)]
    pub statistics: Option<Statistics>,
    /// What a reader should know of them, a sentence each.
    pub notes: Vec<String>,
}

/// One effect in the population of tasks.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Effect {
    /// `intercept`, or one of [`Model::feature_names`].
    pub feature: String,
    /// In a multiclass model, the class whose log odds against the first this is an effect on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub class: Option<String>,
    /// The estimate.
    pub estimate: f64,
    /// Its standard error.
    pub standard_error: f64,
    /// The ends of its 95% interval, by Student's t.
    pub lower: f64,
    /// See `lower`.
    pub upper: f64,
    /// The degrees of freedom of that t. There are none where the test is normal.
    pub df: Option<f64>,
    /// The estimate in standard errors.
    pub statistic: f64,
    /// The two-sided probability of so large a statistic, if the effect is zero.
    pub p_value: f64,
    /// The standard deviation of the tasks' own effects around it.
    pub task_sd: f64,
}

/// The own effect of one task, or of one level of another grouping.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TaskEffect {
    /// The estimate, which is shrunk towards the population's.
    pub estimate: f64,
    /// Its standard error.
    pub standard_error: f64,
    /// The ends of its 95% interval.
    pub lower: f64,
    /// See `lower`.
    pub upper: f64,
    /// In a stated model: how far it lies from the fixed effect, and that distance's conditional standard deviation.
    pub deviation: Option<[f64; 2]>,
}

/// A categorical feature as a random effect.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Category {
    /// The column.
    pub column: String,
    /// How many levels it has.
    pub levels: usize,
    /// The standard deviation of their effects.
    pub sd: f64,
}

/// One effect of every level of a grouping.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct GroupEffects<'a> {
    /// The grouping.
    pub group: String,
    /// As [`Effect::feature`].
    pub feature: String,
    /// As [`Effect::class`].
    pub class: Option<String>,
    /// The names of its levels.
    pub levels: &'a [String],
    /// The effect of each.
    pub effects: Vec<TaskEffect>,
}

impl Effect {
    /// With no spread between tasks.
    pub(super) fn new(feature: String, class: Option<String>, found: Estimate) -> Self {
        let TaskEffect { estimate, standard_error, lower, upper, .. } = TaskEffect::new(found);
        let df = Some(found.freedom).filter(|own| own.is_finite());
        Self {
            feature,
            class,
            estimate,
            standard_error,
            lower,
            upper,
            df,
            statistic: found.statistic(),
            p_value: found.p_value(),
            task_sd: 0.0,
        }
    }
}

impl TaskEffect {
    pub(super) fn new(found: Estimate) -> Self {
        let [lower, upper] = found.interval(LEVEL).map(mtrl_frame::finite);
        Self {
            estimate: found.value,
            standard_error: found.standard_error,
            lower,
            upper,
            deviation: None,
        }
    }
}
