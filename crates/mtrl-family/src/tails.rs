//! The tail probabilities of test statistics. Degrees of freedom may be infinite.

use statrs::function::beta::checked_beta_reg;
use statrs::function::gamma::checked_gamma_ur;

use crate::normal::Normal;

const STANDARD: Normal = Normal { mean: 0.0, variance: 1.0 };

/// The probability that a chi-square variable with this many degrees of `freedom` exceeds `statistic`.
pub fn chi_square_tail(statistic: f64, freedom: f64) -> f64 {
    checked_gamma_ur(0.5 * freedom, 0.5 * statistic).unwrap_or(f64::from(statistic <= 0.0))
}

/// The same for F, with `freedom` degrees of freedom above the line and `error_freedom` below it. With one
/// above, that is the two-sided probability of a t whose square is `statistic`.
pub fn f_tail(statistic: f64, freedom: f64, error_freedom: f64) -> f64 {
    /// From here on the beta function's continued fraction is slow, and Bartlett's transformation is exact to
    /// five digits.
    const MANY: f64 = 2000.0;
    let ratio = freedom * statistic / error_freedom;
    match error_freedom {
        f64::INFINITY => chi_square_tail(freedom * statistic, freedom),
        MANY.. => chi_square_tail((error_freedom + 0.5 * freedom - 1.0) * ratio.ln_1p(), freedom),
        _ => {
            checked_beta_reg(0.5 * error_freedom, 0.5 * freedom, 1.0 / (1.0 + ratio)).unwrap_or(1.0)
        }
    }
}

/// The probability that the largest t among all the differences of `count` means exceeds `statistic`: Tukey's
/// adjustment. It is the mean of the normal range's tail over the estimated standard deviation.
pub fn tukey_tail(statistic: f64, count: usize, freedom: f64) -> f64 {
    if count <= 2 {
        return f_tail(statistic * statistic, 1.0, freedom);
    }
    let range = std::f64::consts::SQRT_2 * statistic.abs();
    if freedom > 1e7 {
        return range_tail(range, count);
    }
    // The trapezoid rule in the logarithm of the deviation, whose density has a long tail to the left.
    let (spread, mut sum, mut total) = ((2.0 * freedom).sqrt().recip(), 0.0, 0.0);
    let (step, least) = ((0.6 * spread).min(0.12), -(9.0 * spread + 25.0 / freedom));
    for log in (0..).map(|k| least + f64::from(k) * step).take_while(|log| *log < 8.0 * spread) {
        let density = (freedom * (log - 0.5 * (2.0 * log).exp_m1())).exp();
        (sum, total) = (sum + density * range_tail(range * log.exp(), count), total + density);
    }
    (sum / total).min(1.0)
}

/// The probability that `count` standard normal values have more than this `range`: the mean, over their
/// largest, of the chance that another lies so far below it.
fn range_tail(range: f64, count: usize) -> f64 {
    const STEP: f64 = 0.25;
    let others = count as f64 - 1.0;
    let given = |largest: f64| {
        let below = STANDARD.cdf(largest);
        let density = count as f64 * STANDARD.log_density(largest).exp() * below.powf(others);
        -density * (others * (-STANDARD.cdf(largest - range) / below).ln_1p()).exp_m1()
    };
    let centre = (0.5 * range).min(40.0);
    (-28..=32).map(|k| STEP * given(centre + STEP * f64::from(k))).sum::<f64>().min(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tails_are_those_that_r_gives() {
        let root = std::f64::consts::SQRT_2;
        for (found, expected) in [
            (chi_square_tail(7.3, 3.0), 0.0629262),
            (f_tail(4.2, 3.0, 11.5), 0.0314529),
            (f_tail(30.0, 1.0, 2500.0), 4.75185e-08),
            (f_tail(2.0, 12.0, 70000.0), 0.0203563),
            (tukey_tail(3.5 / root, 3, 10.0), 0.0771033),
            (tukey_tail(5.0 / root, 20, 4.0), 0.316422),
            (tukey_tail(6.0 / root, 100, 300.0), 0.0742761),
            (tukey_tail(1.0 / root, 6, f64::INFINITY), 0.98116),
        ] {
            assert!((found / expected - 1.0).abs() < 1e-4, "{found} and {expected}");
        }
        assert_eq!((chi_square_tail(0.0, 2.0), f_tail(f64::INFINITY, 1.0, 5.0)), (1.0, 0.0));
    }
}
