//! What the engine asks of a likelihood. Most methods have defaults, which work from the log
//! density alone.

pub(crate) mod quantiles;

use std::ops::Range;

use mtrl_data::Team;
use mtrl_linalg::Matrix;

use crate::normal::Normal;
use crate::predictive::Predictive;
use crate::quadrature::Quadrature;
use crate::site::Site;

/// Beyond this, a double no longer holds every whole number.
pub(crate) const LARGEST_COUNT: f64 = 9e15;

/// One target.
#[derive(Debug, Clone, Copy)]
pub struct Observation {
    /// The value.
    pub target: f64,
    /// Relative to the mean training weight.
    pub weight: f64,
    /// The exposure or the trials, and one for a row with neither.
    pub size: f64,
}

/// Where scores lie before anything is learned.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Origin {
    /// The score that suits all the rows together.
    pub centre: f64,
    /// The variance of scores that would explain much of the targets.
    pub unit: f64,
}

/// The slope of the log likelihood in a distribution's own parameters, and their information.
#[derive(Debug, Clone)]
pub struct ParameterScore {
    /// The slope in each parameter.
    pub gradient: Vec<f64>,
    /// An estimate of the Fisher information.
    pub information: Matrix,
    /// A combination of the parameters that must not change.
    pub held: Option<Vec<f64>>,
}

impl ParameterScore {
    /// Zeros, for `count` parameters.
    pub fn new(count: usize) -> Self {
        Self { gradient: vec![0.0; count], information: Matrix::zeros(count, count), held: None }
    }

    /// Adds one row's `slopes`, each with its parameter. The information is the sum of the slopes'
    /// products (Berndt, Hall, Hall and Hausman, 1974).
    pub fn add_row(&mut self, slopes: &[(usize, f64)], copies: f64) {
        for (j, slope) in slopes {
            self.gradient[*j] += slope;
            for (k, other) in slopes {
                self.information[(*j, *k)] += slope * other / copies;
            }
        }
    }

    /// Adds a normal `prior` on parameter `j`, which is now at `value`.
    pub fn add_normal_prior(&mut self, j: usize, value: f64, prior: Normal) {
        self.gradient[j] += (prior.mean - value) / prior.variance;
        self.information[(j, j)] += 1.0 / prior.variance;
    }

    /// Adds the sums over other rows.
    pub fn add(&mut self, other: &Self) {
        mtrl_linalg::axpy(1.0, &other.gradient, &mut self.gradient);
        mtrl_linalg::axpy(1.0, other.information.values(), self.information.values_mut());
    }
}

/// A row's log density around one score.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Expansion {
    /// As [`Distribution::log_density`].
    pub value: f64,
    /// Its derivative.
    pub slope: f64,
    /// Its second derivative, negated: the row's weight in Newton's method.
    pub curvature: f64,
    /// The derivative of the curvature.
    pub skew: f64,
}

impl Expansion {
    /// That of `log_density`, by differences over five points that lie `step` apart.
    pub(crate) fn by_differences(log_density: impl Fn(f64) -> f64, score: f64, step: f64) -> Self {
        let [far_below, below, value, above, far_above] =
            [-2.0, -1.0, 0.0, 1.0, 2.0].map(|k| log_density(score + k * step));
        let (near_rise, far_rise) = (above - below, far_above - far_below);
        let (near_sag, far_sag) =
            (2.0 * value - above - below, 2.0 * value - far_above - far_below);
        Self {
            value,
            slope: (8.0 * near_rise - far_rise) / (12.0 * step),
            curvature: (16.0 * near_sag - far_sag) / (12.0 * step * step),
            skew: (2.0 * near_rise - far_rise) / (2.0 * step.powi(3)),
        }
    }
}

impl std::ops::Add for Expansion {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self {
            value: self.value + other.value,
            slope: self.slope + other.slope,
            curvature: self.curvature + other.curvature,
            skew: self.skew + other.skew,
        }
    }
}

impl std::ops::Mul<f64> for Expansion {
    type Output = Self;

    #[inline]
    fn mul(self, factor: f64) -> Self {
        Self {
            value: factor * self.value,
            slope: factor * self.slope,
            curvature: factor * self.curvature,
            skew: factor * self.skew,
        }
    }
}

/// The values that a target can take.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Support {
    /// Any number.
    Number,
    /// −1 and 1.
    TwoClasses,
    /// Whole numbers from zero, over an exposure.
    Count,
    /// Positive numbers, and in some families zero. They may have an exposure too.
    Amount,
    /// Numbers from zero to one.
    Share,
    /// Whole numbers from zero to the trials.
    Successes,
    /// The indices of classes that have an order.
    OrderedClasses,
    /// The indices of classes that have none.
    Classes,
}

impl Support {
    /// Whether the score is the logarithm of the target's mean.
    pub fn has_log_link(self) -> bool {
        matches!(self, Self::Count | Self::Amount)
    }

    /// Whether a prediction is the mean of a plain number.
    pub fn is_numeric(self) -> bool {
        matches!(self, Self::Number | Self::Count | Self::Amount | Self::Share)
    }
}

/// Where the probability of at most some target falls from one to zero, as the score rises.
#[derive(Debug, Clone, Copy)]
pub struct Fall {
    /// The score around which it does,
    pub centre: f64,
    /// and about how wide that stretch is.
    pub width: f64,
}

/// The distribution of a target, given its score.
pub trait Distribution: Sync {
    /// The values that a target can take.
    fn support(&self) -> Support;

    /// Sets the number of classes, if targets are such.
    fn set_classes(&mut self, _classes: usize) {}

    /// Whether a row can have come from this distribution.
    fn admits(&self, row: Observation) -> bool;

    /// Sets the distribution's own parameters to starting values. Any sum over the `rows` must go through their `team`.
    fn start(&mut self, rows: &mut dyn Iterator<Item = Observation>, team: &Team) -> Origin;

    /// The working response and weight of iteratively reweighted least squares for the row's score with
    /// index `k`, made from its target and the origin alone.
    fn first_site(&self, row: Observation, origin: Origin, k: usize) -> Site;

    /// The weighted log density of a row, less [`Distribution::log_constant`].
    fn log_density(&self, score: f64, row: Observation) -> f64;

    /// The part of the log density that does not depend on the score.
    fn log_constant(&self, _row: Observation) -> f64 {
        0.0
    }

    /// The log probability of a zero. Only counts and amounts need it.
    fn log_zero(&self, _score: f64, _size: f64) -> f64 {
        f64::NEG_INFINITY
    }

    /// The row as evidence on a mean that is the exponential of its `score`. Only a zero that may be an extra one changes.
    fn as_counted(&self, _score: f64, row: Observation) -> Observation {
        row
    }

    /// The change of score over which a row's log density stops being a parabola.
    fn bend(&self, _row: Observation) -> f64 {
        1.0
    }

    /// The log density's derivatives in the score. They come from differences, unless a family knows them.
    fn expand(&self, score: f64, row: Observation) -> Expansion {
        Expansion::by_differences(
            |score| self.log_density(score, row),
            score,
            0.01 * self.bend(row),
        )
    }

    /// Appends [`Distribution::expand`] at each of several `scores`. No family needs to override it: each gets a copy with its own
    /// `expand` inlined.
    fn expand_each(&self, scores: &[f64], row: Observation, out: &mut Vec<Expansion>) {
        out.extend(scores.iter().map(|score| self.expand(*score, row)));
    }

    /// For a row with several `scores`: writes its log density's `slopes` and its square matrix of
    /// `curvatures`, and returns the log density.
    fn expand_jointly(
        &self,
        scores: &[f64],
        row: Observation,
        slopes: &mut [f64],
        curvatures: &mut [f64],
    ) -> f64 {
        let own = self.expand(scores[0], row);
        (slopes[0], curvatures[0]) = (own.slope, own.curvature);
        own.value
    }

    /// The curvature's mean over the targets, if the log density is so far from concave that Laplace's
    /// method must use that.
    fn expected_curvature(&self, _row: Observation) -> Option<f64> {
        None
    }

    /// How many standard deviations a row lies from what its `score` expects.
    fn pearson_residual(&self, score: f64, row: Observation) -> f64 {
        let own = self.expand(score, row);
        own.slope / own.curvature.abs().max(1e-300).sqrt()
    }

    /// The variance on the scale of the score that the rows have by themselves, around a typical `score`
    /// (Nakagawa, Johnson and Schielzeth, 2017). The default is that of the logit link.
    fn latent_variance(&self, _score: f64) -> f64 {
        std::f64::consts::PI.powi(2) / 3.0
    }

    /// How many rows this one counts as. That is its weight, unless the weight is a precision.
    fn copies(&self, row: Observation) -> f64 {
        row.weight
    }

    /// How many scores a row has.
    fn scores(&self) -> usize {
        1
    }

    /// Moves `beliefs` from a guess to the moments of the `cavities` times the row's likelihood, and
    /// returns the logarithm of that product's integral.
    fn tilt(
        &self,
        row: Observation,
        cavities: &[Normal],
        beliefs: &mut [Normal],
        quadrature: &mut Quadrature,
    ) -> f64 {
        let log_density = |score| self.log_density(score, row);
        quadrature.tilt(cavities[0], &mut beliefs[0], self.bend(row), log_density)
    }

    /// The distribution's own parameters, on a scale where a change of one is large.
    fn parameters(&self) -> Vec<f64> {
        Vec::new()
    }

    /// Sets the parameters, or the nearest that are allowed.
    fn set_parameters(&mut self, _parameters: &[f64]) {}

    /// The parameters that a row's density depends on, of the `count` that there are.
    fn involved(&self, _row: Observation, count: usize) -> Range<usize> {
        0..count
    }

    /// Adds a weak prior that keeps the parameters finite.
    fn add_prior(&self, _tally: &mut ParameterScore) {}

    /// Whether deserialised parameters are in range.
    fn is_sound(&self) -> bool {
        self.parameters().iter().all(|parameter| parameter.is_finite())
    }

    /// The variance of the noise, if it is Gaussian. The first sites are then exact.
    fn gaussian_variance(&self) -> Option<f64> {
        None
    }

    /// The standard deviation, or the scale, of the noise of a number with the mean weight.
    fn noise_deviation(&self) -> Option<f64> {
        None
    }

    /// The other parameters, by name and as a reader would want them.
    fn describe(&self) -> Vec<(&'static str, Vec<f64>)> {
        Vec::new()
    }

    /// The number of classes, if each has a probability of its own among the expectations.
    fn classes(&self) -> Option<usize> {
        None
    }

    /// The mean of a new target, or the probability of each class.
    fn expectations(&self, scores: &[Normal], size: f64, out: &mut Vec<f64>);

    /// How badly these `expectations` predict a row. Models are compared by it on held-out rows.
    fn loss(&self, expectations: &[f64], row: Observation) -> f64;

    /// The probability of at most `target`. Counts, amounts and shares need it for their quantiles.
    fn cdf(&self, _target: f64, _score: f64, _size: f64) -> f64 {
        f64::NAN
    }

    /// Where that falls.
    fn fall(&self, target: f64, size: f64) -> Fall {
        Fall { centre: (target / size).ln(), width: 1.0 }
    }

    /// The least value that a new target stays at or below with this `probability`, unless targets are classes.
    fn quantile(&self, predictive: &Predictive, probability: f64) -> Option<f64> {
        quantiles::quantile(self, predictive, probability)
    }

    /// An interval that holds a new target with probability `level`, unless targets are classes.
    fn interval(&self, predictive: &Predictive, level: f64) -> Option<[f64; 2]> {
        quantiles::interval(self, predictive, level)
    }
}
