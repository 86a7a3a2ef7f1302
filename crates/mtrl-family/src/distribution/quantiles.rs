//! The quantiles and intervals of a new target, by a search on its distribution function.

use statrs::function::logistic::logistic;

use super::{Distribution, Fall, LARGEST_COUNT, Support};
use crate::normal::{Normal, t_quantile};
use crate::predictive::Predictive;

/// A quantile of an amount or a share is sought to this accuracy, on the scale of the standard normal's.
const ACCURACY: f64 = 1e-4;
/// The search stays within these limits of the logarithm or the log odds.
const REACH: f64 = 600.0;
const MOST_STEPS: usize = 60;

/// A new target's distribution, with its score integrated out.
struct Marginal<'a, D: ?Sized> {
    distribution: &'a D,
    score: Normal,
    size: f64,
}

/// A count, with the probabilities of less and of at most as much.
struct Count {
    value: f64,
    before: f64,
    through: f64,
}

pub(crate) fn quantile<D: Distribution + ?Sized>(
    distribution: &D,
    predictive: &Predictive,
    probability: f64,
) -> Option<f64> {
    let level = (2.0 * probability - 1.0).abs();
    let marginal =
        Marginal { distribution, score: predictive.widened(level), size: predictive.size };
    match distribution.support() {
        Support::Number => {
            Some(distribution.interval(predictive, level)?[usize::from(probability > 0.5)])
        }
        Support::Count | Support::Successes => Some(marginal.count(probability).value),
        Support::Amount | Support::Share => Some(marginal.continuous(probability)),
        Support::TwoClasses | Support::OrderedClasses | Support::Classes => None,
    }
}

/// Numbers have intervals in closed form, which their families give.
pub(crate) fn interval<D: Distribution + ?Sized>(
    distribution: &D,
    predictive: &Predictive,
    level: f64,
) -> Option<[f64; 2]> {
    let marginal =
        Marginal { distribution, score: predictive.widened(level), size: predictive.size };
    let of_continuous =
        |ceiling| interval_of(level, ceiling, |probability| Some(marginal.continuous(probability)));
    match distribution.support() {
        Support::Count | Support::Successes => Some(marginal.counts(level)),
        Support::Amount => of_continuous(f64::INFINITY),
        Support::Share => of_continuous(1.0),
        Support::Number | Support::TwoClasses | Support::OrderedClasses | Support::Classes => None,
    }
}

/// The interval of a target from zero to `ceiling` that has this `quantile` function. It is the central one, unless that
/// ends on a limit. Nothing lies beyond the limit, so the other tail then takes all that is left of `level`.
pub fn interval_of(
    level: f64,
    ceiling: f64,
    quantile: impl Fn(f64) -> Option<f64>,
) -> Option<[f64; 2]> {
    let lower = quantile(0.5 - 0.5 * level)?;
    let upper = quantile(if lower == 0.0 { level } else { 0.5 + 0.5 * level })?;
    Some([if upper == ceiling && lower > 0.0 { quantile(1.0 - level)? } else { lower }, upper])
}

impl<D: Distribution + ?Sized> Marginal<'_, D> {
    fn cdf(&self, target: f64) -> f64 {
        let Fall { centre, width } = self.distribution.fall(target, self.size);
        self.score
            .mean_of_step(centre, width, |score| self.distribution.cdf(target, score, self.size))
    }

    /// The typical target on the link's scale, and about its standard deviation there.
    fn rough(&self) -> (f64, f64) {
        let (centre, own) = match self.distribution.support() {
            Support::Successes => (self.score.mean, 4.0 / self.size),
            _ => (
                self.score.mean + self.size.ln(),
                self.distribution.latent_variance(self.score.mean + self.size.ln()),
            ),
        };
        (centre, (self.score.variance + own.min(4.0)).sqrt())
    }

    /// The whole numbers between the quantiles that leave (1 − `level`)/2 on each side, less an end whose probability is
    /// not needed to reach `level`.
    fn counts(&self, level: f64) -> [f64; 2] {
        let (lower, upper) = (self.count(0.5 - 0.5 * level), self.count(0.5 + 0.5 * level));
        let (without_lower, without_upper) =
            (upper.through - lower.through, upper.before - lower.before);
        match (without_lower >= level, without_upper >= level) {
            (true, other) if !other || without_lower < without_upper => {
                [lower.value + 1.0, upper.value]
            }
            (_, true) => [lower.value, upper.value - 1.0],
            _ => [lower.value, upper.value],
        }
    }

    /// The least count that reaches `probability`, by ever longer steps from a guess and then by halving.
    fn count(&self, probability: f64) -> Count {
        let (centre, deviation) = self.rough();
        let guess = centre + deviation * t_quantile(probability, f64::INFINITY);
        let (guess, most) = match self.distribution.support() {
            Support::Successes => {
                (self.size * logistic(guess), self.size.round().min(LARGEST_COUNT))
            }
            _ => (guess.exp(), LARGEST_COUNT),
        };
        let at = |count: f64| match count {
            ..0.0 => (count, 0.0),
            _ if count >= most => (count, 1.0),
            _ => (count, self.cdf(count)),
        };
        let start = if guess >= 0.0 { guess.min(most).floor() } else { 0.0 };
        let (mut step, mut low) = ((0.05 * start).ceil().max(1.0), at(start));
        let mut high = low;
        while low.1 >= probability && low.0 >= 0.0 {
            (high, low, step) = (low, at((low.0 - step).max(-1.0)), 2.0 * step);
        }
        while high.1 < probability && high.0 < most {
            (low, high, step) = (high, at((high.0 + step).min(most)), 2.0 * step);
        }
        while high.0 - low.0 > 1.0 {
            let middle = at(low.0 + (0.5 * (high.0 - low.0)).floor());
            if middle.1 < probability { low = middle } else { high = middle }
        }
        Count { value: high.0, before: low.1, through: high.1 }
    }

    /// A quantile of an amount or a share. On the link's scale the probit of the distribution function is nearly a line, so
    /// secants find it in a few steps.
    fn continuous(&self, probability: f64) -> f64 {
        let is_share = self.distribution.support() == Support::Share;
        if self.cdf(0.0) >= probability {
            return 0.0;
        } else if is_share && self.cdf(1.0 - f64::EPSILON) < probability {
            return 1.0;
        }
        let target = |link: f64| if is_share { logistic(link) } else { link.exp() };
        let probit =
            |probability: f64| t_quantile(probability.clamp(1e-15, 1.0 - 1e-15), f64::INFINITY);
        let ((centre, deviation), wanted) = (self.rough(), probit(probability));
        let (mut range, mut link) =
            ([-REACH, REACH], (centre + deviation * wanted).clamp(-REACH, REACH));
        let (mut slope, mut last) = (deviation.recip(), None);
        for _ in 0..MOST_STEPS {
            let excess = probit(self.cdf(target(link))) - wanted;
            if excess.abs() < ACCURACY || range[1] - range[0] < ACCURACY * deviation {
                break;
            }
            range[usize::from(excess > 0.0)] = link;
            if let Some((before, earlier)) = last.replace((link, excess)) {
                slope = f64::max((excess - earlier) / (link - before), 0.25 * slope);
            }
            let next = link - excess / slope;
            link =
                if next > range[0] && next < range[1] { next } else { range[0].midpoint(range[1]) };
        }
        target(link)
    }
}
