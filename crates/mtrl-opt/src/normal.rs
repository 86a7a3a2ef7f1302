//! The standard normal distribution.

use std::f64::consts::{FRAC_2_SQRT_PI, SQRT_2};

/// The z for which a standard normal number lies in [−z, z] with probability `level`.
pub(crate) fn central_quantile(level: f64) -> Option<f64> {
    if !(level > 0.0 && level < 1.0) {
        return None;
    }
    // ln erfc is concave, so Newton's method falls to the root from this upper bound.
    let target = (1.0 - level).ln();
    let mut x = (-target).sqrt();
    for _ in 0..6 {
        let tail = libm::erfc(x);
        x += (tail.ln() - target) * tail / (FRAC_2_SQRT_PI * (-x * x).exp());
    }
    Some(SQRT_2 * x)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_match_the_tables() {
        for (level, z) in [
            (0.5, 0.674489750196),
            (0.9, 1.644853626951),
            (0.95, 1.959963984540),
            (0.999, 3.290526731492),
        ] {
            assert!((central_quantile(level).unwrap() - z).abs() < 1e-10);
        }
        assert_eq!(central_quantile(1.0), None);
    }
}
