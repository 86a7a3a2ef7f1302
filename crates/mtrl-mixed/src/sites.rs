//! Any likelihood as weighted Gaussian rows, by expectation propagation (Minka, 2001).
//!
//! Each row has a site: a Gaussian row that stands in for it. A sweep moves every site at once, part
//! of the way to the one that gives the row's score the mean and the variance that it has under the
//! row's true likelihood and its cavity. Unlike Laplace's approximation, this stays accurate when a
//! task's rows say little, as with rare events.

use mtrl_linalg::axpy;

use crate::Error;
use crate::expansion::Expansion;
use crate::likelihood::{Distribution, Likelihood, Observation, Origin, Site, Tally};
use crate::normal::Normal;
use crate::posterior::Posterior;
use crate::quadrature::Quadrature;
use crate::sample::{Chunk, Sample};

/// A site's precision is at least this share of its cavity's. It would be negative where the log
/// density is not concave.
const LEAST_PRECISION: f64 = 1e-10;
/// Rows that share a head move it together. Their distance from their goals allows for this many.
const ROWS_IN_STEP: f64 = 20.0;
/// The change of a likelihood's parameter by which its slope is measured.
const NUDGE: f64 = 1e-5;

/// The share of the way that a site moves in a sweep. All move at once, so a whole step can overshoot,
/// and the more so if a row has several `scores` that make up for each other.
pub(crate) fn damping(scores: usize) -> f64 {
    if scores == 1 { 0.8 } else { 0.6 }
}

/// For each score, a site for each row, made from its target alone.
pub(crate) fn first(
    sample: &Sample<'_>,
    likelihood: &Likelihood,
    origin: Origin,
) -> Vec<Vec<Site>> {
    let distribution = likelihood.distribution();
    let of_score = |k: usize| {
        let mut sites = Vec::with_capacity(sample.n_rows());
        let rows = (0..sample.n_tasks()).flat_map(|t| sample.observations(t));
        rows.for_each(|row| sites.push(distribution.first_site(row, origin, k)));
        sites
    };
    (0..distribution.scores()).map(of_score).collect()
}

impl Site {
    /// The posterior of the row's score.
    #[inline]
    pub fn times(self, cavity: Normal) -> Normal {
        let variance = cavity.variance / (1.0 + self.precision * cavity.variance);
        Normal {
            mean: cavity.mean + variance * self.precision * (self.target - cavity.mean),
            variance,
        }
    }

    /// The slope of the site's log density at the posterior mean of the row's score.
    #[inline]
    pub fn slope(self, cavity: Normal) -> f64 {
        (self.target - cavity.mean) / (cavity.variance + 1.0 / self.precision)
    }

    /// The log density of the site's target, given the other rows.
    pub fn log_predictive(self, cavity: Normal) -> f64 {
        Normal { variance: cavity.variance + 1.0 / self.precision, ..cavity }
            .log_density(self.target)
    }

    /// Moves this `share` of the way, in the natural parameters, to the site that turns `cavity` into
    /// `tilted`. Returns how far away that was, in log likelihood.
    #[inline]
    pub fn approach(&mut self, cavity: Normal, tilted: Normal, share: f64) -> f64 {
        let gain = (cavity.variance / tilted.variance - 1.0).max(LEAST_PRECISION);
        let goal = tilted.mean + (tilted.mean - cavity.mean) / gain;
        let (old, new) = ((1.0 - share) * self.precision, share * gain / cavity.variance);
        let (before, target) = (self.times(cavity), (old * self.target + new * goal) / (old + new));
        if !target.is_finite() {
            return 0.0;
        }
        let slope_change = (tilted.mean - before.mean) / before.variance;
        let curvature = self.precision + 1.0 / (ROWS_IN_STEP * before.variance);
        *self = Self { target, precision: old + new };
        0.5 * slope_change.powi(2) / curvature
    }
}

/// What the cavities show about the likelihood.
#[derive(Debug, Clone)]
pub(crate) struct Refinement {
    /// On the likelihood's own parameters, and then on the two of an [`Expansion`].
    pub tally: Tally,
    /// The sum over rows of the log density of the target given the other rows.
    pub predictive: f64,
    /// The same for the sites' targets, before they moved.
    pub site_predictive: f64,
    /// How far the sites are from their goals, in log likelihood.
    pub distance: f64,
}

/// Moves each score's `sites` towards their goals, less far if the `pace` is below one.
pub(crate) fn refine(
    sample: &Sample<'_>,
    likelihood: &Likelihood,
    centre: f64,
    pace: f64,
    posteriors: &[Posterior],
    sites: &mut [Vec<Site>],
) -> Result<Refinement, Error> {
    let nudged = nudged(likelihood);
    let mut parts: Vec<Vec<&mut [Site]>> = sample.chunks.iter().map(|_| Vec::new()).collect();
    for of_score in sites {
        parts.iter_mut().zip(sample.split_rows(of_score, 1)).for_each(|(part, own)| part.push(own));
    }
    let refine_chunk = |chunk: &Chunk, mut sites: Vec<&mut [Site]>| {
        let mut refiner = Refiner::new(likelihood.distribution(), &nudged, centre, pace);

        for batch in &chunk.batches {
            sample.poll()?;
            let rows = batch.tasks.clone().flat_map(|t| sample.observations(t));
            for (i, row) in batch.rows.clone().zip(rows) {
                refiner.cavities.clear();
                refiner.cavities.extend(posteriors.iter().map(|posterior| posterior.cavities[i]));
                refiner.refine(row, &mut sites, i - chunk.rows.start);
            }
        }
        Ok(refiner.sums)
    };
    let mut total = Refiner::new(likelihood.distribution(), &nudged, centre, pace).sums;
    sample.fold_with(parts, refine_chunk, |sums| {
        total.tally.add(&sums.tally);
        total.predictive += sums.predictive;
        total.site_predictive += sums.site_predictive;
        total.distance += sums.distance;
    })?;
    Ok(total)
}

/// A copy of `likelihood` for each of its parameters, with that one a little larger.
fn nudged(likelihood: &Likelihood) -> Vec<Likelihood> {
    let parameters = likelihood.distribution().parameters();
    let nudge = |j: usize| {
        let (mut copy, mut parameters) = (likelihood.clone(), parameters.clone());
        parameters[j] += NUDGE;
        copy.distribution_mut().set_parameters(&parameters);
        copy
    };
    (0..parameters.len()).map(nudge).collect()
}

struct Refiner<'a> {
    distribution: &'a dyn Distribution,
    nudged: &'a [Likelihood],
    sums: Refinement,
    quadrature: Quadrature,
    cavities: Vec<Normal>,
    tilted: Vec<Normal>,
    slopes: Vec<(usize, f64)>,
    centre: f64,
    damping: f64,
}

impl<'a> Refiner<'a> {
    fn new(
        distribution: &'a dyn Distribution,
        nudged: &'a [Likelihood],
        centre: f64,
        pace: f64,
    ) -> Self {
        let tally = Tally::new(nudged.len() + 2);
        Self {
            distribution,
            nudged,
            sums: Refinement { tally, predictive: 0.0, site_predictive: 0.0, distance: 0.0 },
            quadrature: Quadrature::default(),
            cavities: Vec::new(),
            tilted: Vec::new(),
            slopes: Vec::new(),
            centre,
            damping: damping(distribution.scores()) * pace.sqrt(),
        }
    }

    /// Moves the sites at `i`, one for each score.
    fn refine(&mut self, row: Observation, sites: &mut [&mut [Site]], i: usize) {
        self.tilted.clear();
        self.tilted
            .extend(sites.iter().zip(&self.cavities).map(|(own, cavity)| own[i].times(*cavity)));
        let constant = self.distribution.log_constant(row);
        let log_integral =
            self.distribution.tilt(row, &self.cavities, &mut self.tilted, &mut self.quadrature);
        self.sums.predictive += constant + log_integral;
        let (first, mut expansion) = (self.nudged.len(), [0.0; 2]);
        for ((own, cavity), tilted) in sites.iter_mut().zip(&self.cavities).zip(&self.tilted) {
            let slopes = |belief| Expansion::slopes(*cavity, belief, self.centre);
            let reachable = Normal { variance: tilted.variance.min(cavity.variance), ..*tilted };
            axpy(1.0, &slopes(reachable), &mut expansion);
            axpy(-1.0, &slopes(own[i].times(*cavity)), &mut self.sums.tally.gradient[first..]);
            self.sums.site_predictive += own[i].log_predictive(*cavity);
            self.sums.distance += own[i].approach(*cavity, *tilted, self.damping);
        }
        self.slopes.clear();
        self.slopes.extend((first..).zip(expansion));
        self.tally(row, constant);
    }

    /// By Fisher's identity, the slope of the log integral is the tilted mean of the log density's.
    fn tally(&mut self, row: Observation, constant: f64) {
        for j in self.distribution.involved(row) {
            let (nudged, points) = (self.nudged[j].distribution(), self.quadrature.points.iter());
            let rises = points
                .map(|own| own.share * (nudged.log_density(own.score, row) - own.log_density));
            self.slopes
                .push((j, (rises.sum::<f64>() + nudged.log_constant(row) - constant) / NUDGE));
        }
        self.sums.tally.add_row(&self.slopes, self.distribution.copies(row));
    }
}
