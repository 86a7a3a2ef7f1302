//! Parameter expansion (Liu, Rubin and Wu, 1998): a shift and a stretch of all the scores at once.
//!
//! A likelihood with no noise level of its own, as for classes, has a very slow direction. For its
//! noise to shrink, every effect and every variance must grow together, and the sites hold each of
//! them back. The rows' leave-one-out predictions show the way directly.
//!
//! The gradient is that of the true likelihood less that of the sites. It vanishes once the sites
//! are right, so the expansion changes how quickly a fit ends, and not where.

use mtrl_family::{Normal, Site};

/// Scores go from s to centre + shift + (s − centre) · exp(log_stretch).
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Expansion {
    pub shift: f64,
    pub log_stretch: f64,
}

impl Expansion {
    /// The slopes of a row's log predictive density in the shift and in the log stretch, if the row
    /// turns its `cavity` into `belief`.
    #[inline]
    pub fn slopes(cavity: Normal, belief: Normal, centre: f64) -> [f64; 2] {
        let of_shift = (belief.mean - cavity.mean) / cavity.variance;
        [of_shift, of_shift * (belief.mean - centre) + belief.variance / cavity.variance - 1.0]
    }

    pub fn times(self, share: f64) -> Self {
        Self { shift: share * self.shift, log_stretch: share * self.log_stretch }
    }

    /// Moves the sites, so that the posterior follows a prior that is stretched alike.
    pub fn apply(self, sites: &mut [Site], centre: f64) {
        let factor = self.log_stretch.exp();
        for site in sites {
            site.target = centre + self.shift + factor * (site.target - centre);
            site.precision /= factor * factor;
        }
    }
}
