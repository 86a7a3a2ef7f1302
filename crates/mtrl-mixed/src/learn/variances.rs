//! Learns the terms' variances from the marginal likelihood, by Fisher scoring.
//!
//! Two weak priors act on the log variances. Those of one pool lie around their common mean, so that
//! many weak columns learn one variance together. And that mean lies around an anchor, which only
//! keeps it finite when the rows say nothing.

use std::collections::BTreeMap;

use mtrl_linalg::dot;
use mtrl_spec::{Design, Hyperprior, Pool, Sparse, TermId};

use crate::posterior::evidence::Evidence;
use crate::posterior::heads::Posterior;

/// The prior standard deviation of a log variance around its pool's mean,
const WITHIN_POOL: f64 = 1.0;
/// and of that mean around its anchor.
pub(crate) const AROUND_ANCHOR: f64 = 5.0;
/// A variance grows by at most this logarithm in a sweep.
const LONGEST_RISE: f64 = 3.0;
/// It falls by at most this, or as far as it likes while its coefficients stay well measured.
const LONGEST_FALL: f64 = 2.5;
const NEWTON_STEPS: usize = 40;

/// The evidence on each term's variance, summed over the scores.
pub(crate) fn gather(design: &Design, posteriors: &[Posterior]) -> BTreeMap<TermId, Evidence> {
    let mut total: BTreeMap<TermId, Evidence> = BTreeMap::new();
    for posterior in posteriors {
        let heads = design.heads.iter().map(|placed| {
            (placed.term, posterior.head_evidence[placed.columns.clone()].iter().copied().sum())
        });
        let shared =
            dense_evidence(design, posterior).into_iter().chain(sparse_evidence(design, posterior));
        for (term, evidence) in shared.chain(heads) {
            *total.entry(term).or_default() += evidence;
        }
    }
    total
}

fn dense_evidence(design: &Design, posterior: &Posterior) -> Vec<(TermId, Evidence)> {
    let (mean, deviations) = (&posterior.mean, &posterior.mean.deviations);
    // I − (posterior covariance over prior variance), on all the dense coefficients.
    let mut removed = mean.root.times(mean.root.t());
    for (j, own) in deviations.iter().enumerate() {
        removed.row_mut(j).iter_mut().zip(deviations).for_each(|(x, other)| *x /= -own * other);
    }
    removed.add_diagonal(1.0);
    let of_term = |columns: std::ops::Range<usize>| {
        let of_column = |j: usize| Evidence {
            observed: (mean.dense[j] / deviations[j]).powi(2),
            expected: removed[(j, j)].max(0.0),
            curvature: dot(removed.row(j), removed.row(j)),
            own_curvature: dot(&removed.row(j)[columns.clone()], &removed.row(j)[columns.clone()]),
            scatter: 0.0,
        };
        columns.clone().map(of_column).sum()
    };
    design.dense.iter().map(|placed| (placed.term, of_term(placed.columns.clone()))).collect()
}

fn sparse_evidence(
    design: &Design,
    posterior: &Posterior,
) -> impl Iterator<Item = (TermId, Evidence)> {
    design.sparse.iter().map(|placed| {
        let (variance, is_category) =
            (placed.variance.value, matches!(placed.block, Sparse::Levels { .. }));
        let of_coefficient = |j: usize| {
            let expected = 1.0 - 1.0 / (1.0 + variance * posterior.messages.totals[j]);
            // Numbers all overlap with each other, where a category's levels hardly do.
            let curvature = if is_category { expected * expected } else { expected };
            let observed = posterior.mean.sparse[j].powi(2) / variance;
            Evidence {
                observed,
                expected,
                curvature,
                own_curvature: expected * expected,
                scatter: 0.5 * (observed - expected).powi(2),
            }
        };
        (placed.term, placed.columns.clone().map(of_coefficient).sum())
    })
}

/// One variance that is being learned.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Unknown {
    pub variance: f64,
    pub hyperprior: Hyperprior,
    pub evidence: Evidence,
}

impl Unknown {
    /// The range of the logarithm of the new variance over the present one.
    fn range(&self) -> (f64, f64) {
        let Hyperprior { floor, .. } = self.hyperprior;
        let noise = (1.0 - self.evidence.reliability()).max(1e-12);
        let fall =
            LONGEST_FALL.max(-(noise + self.evidence.observed / self.evidence.expected).ln());
        ((-fall).max((floor / self.variance).ln()).min(0.0), LONGEST_RISE)
    }

    /// The slope of the log likelihood at `log_ratio`, and a curvature that is safe to step by.
    fn newton(&self, log_ratio: f64) -> (f64, f64) {
        let (slope, information) = self.evidence.at(log_ratio);
        let pull =
            0.5 * self.hyperprior.exponential_rate * (self.variance * log_ratio.exp()).sqrt();
        (slope - pull, information + 0.5 * pull + (slope - pull).abs())
    }

    /// The degrees of freedom that a column's own variance takes from the rows. Each is small, but with
    /// as many columns as rows they add up, and the noise would seem less than it is.
    pub fn freedom_spent(&self) -> f64 {
        let information = 0.5 * self.evidence.own_curvature;
        let is_weak = self.hyperprior.pool == Pool::Slopes;
        if is_weak { information / (information + WITHIN_POOL.powi(-2)) } else { 0.0 }
    }

    /// How much a change of the log variance matters, as the root of a curvature.
    pub fn weight(&self) -> f64 {
        let (slope, curvature) = self.newton(0.0);
        let is_held = self.variance <= self.hyperprior.floor * (1.0 + 1e-9) && slope < 0.0;
        let is_fixed = is_held || self.hyperprior.pool == Pool::Fixed;
        if is_fixed { 0.0 } else { (curvature + AROUND_ANCHOR.powi(-2)).sqrt() }
    }
}

/// For each of `unknowns`, the logarithm of its best variance over its present one.
pub(crate) fn steps(unknowns: &[Unknown]) -> Vec<f64> {
    let mut steps = vec![0.0; unknowns.len()];
    let mut pools: BTreeMap<Pool, Vec<usize>> = BTreeMap::new();
    for (j, unknown) in unknowns.iter().enumerate() {
        match unknown.hyperprior.pool {
            Pool::Fixed => {}
            Pool::Alone => steps[j] = step_alone(unknown),
            pool => pools.entry(pool).or_default().push(j),
        }
    }
    for (pool, members) in pools {
        let own: Vec<Unknown> = members.iter().map(|j| unknowns[*j]).collect();
        let own_steps = if pool == Pool::Ridge {
            let evidence = own.iter().map(|unknown| unknown.evidence).sum();
            vec![step_alone(&Unknown { evidence, ..own[0] }); own.len()]
        } else {
            steps_together(&own)
        };
        members.iter().zip(own_steps).for_each(|(j, step)| steps[*j] = step);
    }
    steps
}

/// The step of a variance that is in no pool.
pub(crate) fn step_alone(unknown: &Unknown) -> f64 {
    let (distance, (lowest, highest)) =
        ((unknown.variance / unknown.hyperprior.anchor).ln(), unknown.range());
    (0..NEWTON_STEPS).fold(0.0, |step, _| {
        let (slope, curvature) = unknown.newton(step);
        let precision = AROUND_ANCHOR.powi(-2);
        let change = (slope - precision * (distance + step)) / (curvature + precision);
        (step + change.clamp(-2.0, 2.0)).clamp(lowest, highest)
    })
}

/// Newton's method on a pool's log variances and their mean at once.
fn steps_together(pool: &[Unknown]) -> Vec<f64> {
    let (cohesion, anchoring) = (WITHIN_POOL.powi(-2), AROUND_ANCHOR.powi(-2));
    let distances: Vec<f64> =
        pool.iter().map(|own| (own.variance / own.hyperprior.anchor).ln()).collect();
    let mut steps = vec![0.0; pool.len()];
    let mut centre = distances.iter().sum::<f64>() / pool.len() as f64;
    for _ in 0..NEWTON_STEPS {
        // Each member's slope and curvature, with the pool's prior.
        let members = pool.iter().zip(&distances).zip(&steps).map(|((own, distance), step)| {
            let (slope, curvature) = own.newton(*step);
            (slope - cohesion * (distance + step - centre), curvature + cohesion)
        });
        let members: Vec<(f64, f64)> = members.collect();
        let (mut slope, mut curvature) = (-anchoring * centre, anchoring);
        for ((own_slope, own_curvature), (distance, step)) in
            members.iter().zip(distances.iter().zip(&steps))
        {
            slope += cohesion * (distance + step - centre + own_slope / own_curvature);
            curvature += cohesion * (1.0 - cohesion / own_curvature);
        }
        let shift = (slope / curvature).clamp(-1.0, 1.0);
        centre += shift;
        for ((step, (slope, curvature)), own) in steps.iter_mut().zip(members).zip(pool) {
            let (lowest, highest) = own.range();
            *step = (*step + ((slope + cohesion * shift) / curvature).clamp(-2.0, 2.0))
                .clamp(lowest, highest);
        }
    }
    steps
}
