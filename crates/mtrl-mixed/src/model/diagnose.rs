//! Signs, in the rows' leave-one-out residuals, that another model would suit them better.

use mtrl_data::Team;
use mtrl_family::{Normal, Site};

/// What the leave-one-out residuals show. Each is taken over the standard deviation that the model
/// gives it.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub struct Diagnostics {
    /// Their mean square, which is about one if the likelihood allows for the rows' noise.
    pub dispersion: f64,
    /// Their mean fourth power over their squared mean square, which is three for normal noise.
    pub kurtosis: f64,
    /// After an update: the share of the noise variance by which the new rows' squared error would
    /// fall if the shared mean were fitted again. It is zero unless that is clearly more than chance.
    pub drift: f64,
}

/// Sums over the rows' residuals.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Moments {
    pub count: f64,
    squares: f64,
    fourths: f64,
}

impl Moments {
    pub fn add(&mut self, site: Site, cavity: Normal) {
        self.add_within(site, cavity, f64::INFINITY);
    }

    /// For a row whose noise was measured with this many degrees of `freedom`, its own residual among
    /// them. That hides a wild one, which Wallace's (1959) normal deviate brings out again.
    pub fn add_within(&mut self, site: Site, cavity: Normal, freedom: f64) {
        let mut square =
            (site.target - cavity.mean).powi(2) / (cavity.variance + 1.0 / site.precision);
        if (2.0..1e6).contains(&freedom) {
            square = -(freedom - 1.5) * (1.0 - square / freedom).max(1e-3).ln();
        }
        self.merge(&Self { count: 1.0, squares: square, fourths: square * square });
    }

    pub fn merge(&mut self, other: &Self) {
        self.count += other.count;
        self.squares += other.squares;
        self.fourths += other.fourths;
    }

    pub fn add_up(&mut self, team: &Team) {
        team.add_up([&mut self.count, &mut self.squares, &mut self.fourths]);
    }

    pub fn diagnostics(&self) -> Diagnostics {
        Diagnostics {
            dispersion: self.squares / self.count.max(1.0),
            kurtosis: self.count * self.fourths / self.squares.powi(2).max(1e-300),
            ..Diagnostics::default()
        }
    }
}

/// Whether a chi-square `statistic` with this many degrees of `freedom` is beyond chance, which is
/// taken as one time in thirty thousand (Wilson and Hilferty, 1931).
pub(crate) fn is_beyond_chance(statistic: f64, freedom: f64) -> bool {
    let variance = 2.0 / (9.0 * freedom);
    (statistic / freedom).cbrt() > 1.0 - variance + 4.0 * variance.sqrt()
}
