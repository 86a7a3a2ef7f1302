//! What the likelihoods of amounts have in common: their range and their start.

use mtrl_data::Team;

use crate::distribution::{Observation, Origin};

/// Amounts other than zero lie between these, so that their powers stay finite.
const RANGE: std::ops::RangeInclusive<f64> = 1e-100..=1e100;

/// Whether a row is a positive amount with an exposure.
pub(crate) fn is_positive(row: Observation) -> bool {
    RANGE.contains(&row.target) && row.size > 0.0
}

/// What the rows show before any column is looked at.
pub(crate) struct Start {
    pub origin: Origin,
    /// The mean amount.
    pub mean: f64,
    /// Half of the variance of the positive amounts' logarithms, as a guess at what no column will explain.
    pub log_variance: f64,
}

impl Start {
    pub fn new(rows: &mut dyn Iterator<Item = Observation>, team: &Team) -> Self {
        let (mut weight, mut amount, mut exposure, mut logs) = (0.0, 0.0, 0.0, [0.0; 3]);
        for row in rows {
            weight += row.weight;
            amount += row.weight * row.target;
            exposure += row.weight * row.size;
            if row.target > 0.0 {
                let log = (row.target / row.size).ln();
                mtrl_linalg::axpy(row.weight, &[1.0, log, log * log], &mut logs);
            }
        }
        team.add_up([&mut weight, &mut amount, &mut exposure].into_iter().chain(&mut logs));
        let amount = if amount > 0.0 { amount } else { 0.5 };
        let variance = logs[2] / logs[0] - (logs[1] / logs[0]).powi(2);
        Self {
            origin: Origin { centre: (amount / exposure).ln(), unit: 1.0 },
            mean: amount / weight,
            log_variance: if variance > 1e-5 { (0.5 * variance).min(4.0) } else { 1e-5 },
        }
    }
}
