//! One row's update in expectation propagation (Minka, 2001).
//!
//! The row's site moves part of the way to the one that gives its score the mean and the variance that
//! it has under the row's true likelihood and its cavity, the belief from all other rows. Unlike
//! Laplace's approximation, this stays accurate when a task's rows say little, as with rare events.

use crate::distribution::{Distribution, Observation};
use crate::normal::Normal;
use crate::quadrature::Quadrature;
use crate::site::Site;

/// Updates row after row. The lists describe the last row, and have an entry for each of its scores.
pub struct Propagator<'a> {
    distribution: &'a dyn Distribution,
    damping: f64,
    quadrature: Quadrature,
    /// The beliefs from all other rows.
    pub cavities: Vec<Normal>,
    /// The cavities times the row's true likelihood.
    pub tilted: Vec<Normal>,
    /// The sites, once they have moved.
    pub sites: Vec<Site>,
}

/// What one row's update found.
#[derive(Debug, Clone, Copy)]
pub struct RowUpdate {
    /// The log density of the target given the other rows, less [`Distribution::log_constant`].
    pub log_integral: f64,
    /// The log density of the sites' targets given the other rows, before they moved.
    pub site_log_density: f64,
    /// How far the sites were from their goals, in log likelihood.
    pub distance: f64,
}

impl<'a> Propagator<'a> {
    /// Sites move this `share` of their usual step. All move at once, so even that is damped, and the
    /// more so if a row has several scores that make up for each other.
    pub fn new(distribution: &'a dyn Distribution, share: f64) -> Self {
        Self {
            distribution,
            damping: share * if distribution.scores() == 1 { 0.8 } else { 0.6 },
            quadrature: Quadrature::default(),
            cavities: Vec::new(),
            tilted: Vec::new(),
            sites: Vec::new(),
        }
    }

    /// Updates a row whose `scores` have these sites and cavities.
    #[inline]
    pub fn update(
        &mut self,
        row: Observation,
        scores: impl Iterator<Item = (Site, Normal)>,
    ) -> RowUpdate {
        let Self { distribution, damping, quadrature, cavities, tilted, sites } = self;
        cavities.clear();
        tilted.clear();
        sites.clear();
        for (site, cavity) in scores {
            cavities.push(cavity);
            tilted.push(site.times(cavity));
            sites.push(site);
        }
        let log_integral = distribution.tilt(row, cavities, tilted, quadrature);
        let mut update = RowUpdate { log_integral, site_log_density: 0.0, distance: 0.0 };
        for ((site, cavity), tilted) in sites.iter_mut().zip(&*cavities).zip(&*tilted) {
            update.site_log_density += site.log_predictive(*cavity);
            update.distance += site.approach(*cavity, *tilted, *damping);
        }
        update
    }

    /// The tilted mean of the last `row`'s log density under `other`, less that under its own
    /// distribution. Neither counts its [`Distribution::log_constant`].
    pub fn mean_change(&self, row: Observation, other: &dyn Distribution) -> f64 {
        let points = self.quadrature.points.iter();
        points
            .map(|point| point.share * (other.log_density(point.score, row) - point.log_density))
            .sum()
    }
}
