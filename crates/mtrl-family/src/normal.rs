//! The normal distribution, quadrature under it, and the quantiles of Student's t.

use std::f64::consts::{SQRT_2, TAU};
use std::sync::LazyLock;

use statrs::distribution::{ContinuousCDF, StudentsT};

/// A normal distribution, such as the belief about one score.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Normal {
    /// The mean.
    pub mean: f64,
    /// The variance.
    pub variance: f64,
}

impl Normal {
    /// Whether its mean and its variance are.
    pub fn is_finite(&self) -> bool {
        self.mean.is_finite() && self.variance.is_finite()
    }

    /// The logarithm of the density at `x`.
    pub fn log_density(self, x: f64) -> f64 {
        -0.5 * ((x - self.mean).powi(2) / self.variance + (TAU * self.variance).ln())
    }

    /// The same distribution, moved `by` so much.
    pub fn shifted(self, by: f64) -> Self {
        Self { mean: self.mean + by, ..self }
    }

    /// The mean of a smooth `step` between 0 and 1, which is about `bend` wide around `centre`.
    pub(crate) fn mean_of_step(self, centre: f64, bend: f64, step: impl Fn(f64) -> f64) -> f64 {
        const CELLS: u8 = 32;
        let deviation = self.variance.sqrt();
        if deviation <= bend {
            let value = |node: &Node| node.weight * step(self.mean + deviation * node.point);
            return nodes(2.0 * deviation / bend).iter().map(value).sum();
        }
        // Only where both the step and the density change need it be cut into cells.
        let low = (centre - 8.0 * bend).max(self.mean - 5.0 * deviation);
        let high = (centre + 8.0 * bend).min(self.mean + 5.0 * deviation);
        if low >= high || (high - low).is_nan() {
            return step(self.mean);
        }
        let edge = |cell: u8| low + (high - low) * f64::from(cell) / f64::from(CELLS);
        let mut below = self.cdf(low);
        let mut sum = below * step(low.min(self.mean - deviation));
        for cell in 1..=CELLS {
            let through = self.cdf(edge(cell));
            sum += (through - below) * step(0.5 * (edge(cell - 1) + edge(cell)));
            below = through;
        }
        sum + (1.0 - below) * step(high.max(self.mean + deviation))
    }

    /// The probability of a value below `x`.
    pub fn cdf(self, x: f64) -> f64 {
        0.5 * libm::erfc((self.mean - x) / (SQRT_2 * self.variance.sqrt().max(1e-300)))
    }
}

/// A point of a quadrature rule under the standard normal distribution.
#[derive(Debug, Clone, Copy)]
pub struct Node {
    /// Where it is.
    pub point: f64,
    /// Its share of the mean.
    pub weight: f64,
}

/// A rule that suits a function which bends over one unit, under a normal distribution with this
/// standard `deviation`. Its points have unit variance.
pub fn nodes(deviation: f64) -> &'static [Node] {
    static RULES: LazyLock<Vec<Vec<Node>>> = LazyLock::new(|| {
        [5, 9, 19, 41].map(gauss_hermite).into_iter().chain([40, 120].map(even)).collect()
    });
    &RULES[[0.4, 1.0, 2.2, 4.0, 12.0].iter().filter(|limit| deviation > **limit).count()]
}

/// The trapezoid rule with this many points on each side. Under a wide distribution, it spends far
/// fewer points on the tails than Gauss and Hermite's does.
fn even(half: i32) -> Vec<Node> {
    const REACH: f64 = 8.0;
    let (step, unit) = (REACH / f64::from(half), Normal { mean: 0.0, variance: 1.0 });
    let node = |point: f64| Node { point, weight: step * unit.log_density(point).exp() };
    (-half..=half).map(|k| node(step * f64::from(k))).collect()
}

/// Gauss and Hermite's rule with an odd `count` of points, which are the roots of a Hermite polynomial.
fn gauss_hermite(count: usize) -> Vec<Node> {
    // The orthonormal polynomials of degrees count − 1 and count.
    let hermite = |x: f64| {
        (0..count).fold((0.0, 1.0), |(before, last), degree| {
            (last, (x * last - (degree as f64).sqrt() * before) / (degree as f64 + 1.0).sqrt())
        })
    };
    let root_near = |start: f64| {
        (0..6).fold(start, |x, _| x - hermite(x).1 / ((count as f64).sqrt() * hermite(x).0))
    };
    const STEP: f64 = 0.125;
    let cells = (1..).map(|k| f64::from(k) * STEP);
    let crossings = cells.filter(|x| hermite(*x).1 * hermite(x + STEP).1 <= 0.0);
    let positive: Vec<f64> = crossings.take(count / 2).map(|x| root_near(x + 0.5 * STEP)).collect();
    let points = positive.iter().rev().map(|x| -x).chain([0.0]).chain(positive.iter().copied());
    points
        .map(|point| Node { point, weight: 1.0 / (count as f64 * hermite(point).0.powi(2)) })
        .collect()
}

/// The value below which Student's t with `freedom` degrees of freedom has this `probability`.
pub fn t_quantile(probability: f64, freedom: f64) -> f64 {
    /// From here on, Fisher's expansion around the normal quantile is good to five digits.
    const MANY: f64 = 100.0;
    match StudentsT::new(0.0, 1.0, freedom.max(1.0)) {
        Ok(t) if freedom < MANY => t.inverse_cdf(probability),
        _ => {
            let z = -SQRT_2 * statrs::function::erf::erfc_inv(2.0 * probability);
            let first = (z.powi(3) + z) / 4.0;
            let second = (5.0 * z.powi(5) + 16.0 * z.powi(3) + 3.0 * z) / 96.0;
            z + (first + second / freedom) / freedom
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_rule_has_the_normal_moments() {
        for deviation in [0.1, 0.5, 2.0, 3.0, 9.0, 30.0] {
            for (power, moment) in [(0, 1.0), (1, 0.0), (2, 1.0), (4, 3.0), (8, 105.0)] {
                let terms = nodes(deviation).iter().map(|n| n.weight * n.point.powi(power));
                assert!((terms.sum::<f64>() - moment).abs() < 1e-7, "{deviation}, {power}");
            }
        }
    }

    #[test]
    fn quantiles_match_the_tables() {
        for (probability, freedom, quantile) in [
            (0.95, 3.0, 2.353363),
            (0.975, 9.0, 2.262157),
            (0.975, 120.0, 1.979930),
            (0.05, f64::INFINITY, -1.644854),
        ] {
            assert!((t_quantile(probability, freedom) - quantile).abs() < 1e-5, "{freedom}");
        }
    }
}
