//! Each task's residuals, from which the variance of Gaussian noise is learned.

use mtrl_data::Team;
use mtrl_family::{Normal, Site};
use mtrl_spec::{NoiseRole, TaskNoise};

use super::evidence::Evidence;
use crate::rows::sample::Sample;

/// The noise variance stays above this share of the targets' own.
pub(crate) const LEAST_NOISE: f64 = 1e-10;

/// A task's weighted sum of squared residuals, and their degrees of freedom.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Residuals {
    pub squares: f64,
    pub freedom: f64,
}

impl Residuals {
    pub fn add(&mut self, role: NoiseRole, weight: f64, site: Site, cavity: Normal) {
        // One minus the row's leverage.
        let left = 1.0 / (1.0 + site.precision * cavity.variance);
        let freedom = match role {
            NoiseRole::Noise => left,
            // Neighbours predict each other, so their leave-one-out errors are far from independent.
            NoiseRole::Intervals => 0.5 + 0.5 * left,
        };
        self.squares += freedom * weight * left * (site.target - cavity.mean).powi(2);
        self.freedom += freedom;
    }

    /// The task's variance, if the tasks' variances have this distribution.
    pub fn variance(self, prior: TaskNoise) -> f64 {
        (prior.freedom * prior.scale + self.squares) / (prior.freedom + self.freedom)
    }

    /// The variance that weighs its rows.
    pub fn weighing_variance(self, prior: TaskNoise) -> f64 {
        self.variance(prior).min(prior.ceiling.unwrap_or(f64::INFINITY))
    }
}

/// Each task's residuals.
pub(crate) fn residuals(
    sample: &Sample<'_>,
    sites: &[Site],
    cavities: &[Normal],
    role: NoiseRole,
) -> Vec<Residuals> {
    let of_task = |t: usize| {
        let mut sums = Residuals::default();
        for (i, row) in sample.tasks.range(t).zip(sample.observations(t)) {
            sums.add(role, row.weight, sites[i], cavities[i]);
        }
        sums
    };
    (0..sample.n_tasks()).map(of_task).collect()
}

/// The evidence on one noise `variance` for all the tasks.
pub(crate) fn evidence(residuals: &[Residuals], variance: f64, team: &Team) -> Evidence {
    let observed = residuals.iter().map(|own| own.squares).sum::<f64>() / variance;
    let expected = residuals.iter().map(|own| own.freedom).sum();
    let [observed, expected] = team.sums([observed, expected]);
    Evidence { observed, expected, curvature: expected, own_curvature: expected, scatter: 0.0 }
}
