//! Any likelihood as weighted Gaussian rows. A sweep moves every row's site at once, by expectation
//! propagation, and sums what the rows say about the likelihood's own parameters.

use mtrl_family::{Likelihood, Normal, Observation, ParameterScore, Propagator, Site};
use mtrl_linalg::axpy;
use mtrl_spec::Response;

use super::expansion::Expansion;
use super::heads::Posterior;
use crate::error::Error;
use crate::rows::sample::{Chunk, Sample};

/// The change of a likelihood's parameter by which its slope is measured.
const DIFFERENCE: f64 = 1e-5;

/// For each score, a site for each row, made from its target alone.
pub(crate) fn first(sample: &Sample<'_>, response: &Response) -> Vec<Vec<Site>> {
    let Response { likelihood, origin, .. } = response;
    let of_score = |k: usize| {
        let mut sites = Vec::with_capacity(sample.n_rows());
        sample
            .all_observations()
            .for_each(|row| sites.push(likelihood.first_site(row, *origin, k)));
        sites
    };
    (0..likelihood.scores()).map(of_score).collect()
}

/// What the cavities show about the likelihood.
#[derive(Debug, Clone)]
pub(crate) struct Refinement {
    /// On the likelihood's own parameters, and then on the two of an [`Expansion`].
    pub score: ParameterScore,
    /// The sum over rows of the log density of the target given the other rows, less that of the sites'
    /// targets before they moved. It turns the sites' log marginal likelihood into the rows'.
    pub correction: f64,
    /// How far the sites are from their goals, in log likelihood.
    pub distance: f64,
}

/// Moves each score's `sites` towards their goals, by this `share` of the usual step.
pub(crate) fn refine(
    sample: &Sample<'_>,
    likelihood: &Likelihood,
    centre: f64,
    share: f64,
    posteriors: &[Posterior],
    sites: &mut [Vec<Site>],
) -> Result<Refinement, Error> {
    let perturbed = perturbed(likelihood);
    let mut parts: Vec<Vec<&mut [Site]>> = sample.chunks.iter().map(|_| Vec::new()).collect();
    for of_score in sites {
        parts.iter_mut().zip(sample.split_rows(of_score, 1)).for_each(|(part, own)| part.push(own));
    }
    let zero = || Refinement {
        score: ParameterScore::new(perturbed.len() + 2),
        correction: 0.0,
        distance: 0.0,
    };
    let refine_chunk = |chunk: &Chunk, mut sites: Vec<&mut [Site]>| {
        let propagator = Propagator::new(&**likelihood, share);
        let mut refiner = Refiner {
            likelihood,
            perturbed: &perturbed,
            propagator,
            centre,
            slopes: Vec::new(),
            sums: zero(),
        };
        for batch in &chunk.batches {
            sample.poll()?;
            let rows = batch.tasks.clone().flat_map(|t| sample.observations(t));
            for (i, row) in batch.rows.clone().zip(rows) {
                let cavities = posteriors.iter().map(|posterior| posterior.cavities[i]);
                refiner.refine(row, cavities, &mut sites, i - chunk.rows.start);
            }
        }
        Ok(refiner.sums)
    };
    let mut total = zero();
    sample.fold_with(parts, refine_chunk, |sums| {
        total.score.add(&sums.score);
        total.correction += sums.correction;
        total.distance += sums.distance;
    })?;
    let Refinement { score, correction, distance } = &mut total;
    sample.team().add_up(
        score
            .gradient
            .iter_mut()
            .chain(score.information.values_mut())
            .chain([correction, distance]),
    );
    Ok(total)
}

/// A copy of `likelihood` for each of its parameters, with that one a little larger.
fn perturbed(likelihood: &Likelihood) -> Vec<Likelihood> {
    let parameters = likelihood.parameters();
    let perturb = |j: usize| {
        let (mut copy, mut parameters) = (likelihood.clone(), parameters.clone());
        parameters[j] += DIFFERENCE;
        copy.set_parameters(&parameters);
        copy
    };
    (0..parameters.len()).map(perturb).collect()
}

struct Refiner<'a> {
    likelihood: &'a Likelihood,
    perturbed: &'a [Likelihood],
    propagator: Propagator<'a>,
    centre: f64,
    /// The last row's slopes, each with its parameter.
    slopes: Vec<(usize, f64)>,
    sums: Refinement,
}

impl Refiner<'_> {
    /// Moves the sites at `i`, one for each score.
    fn refine(
        &mut self,
        row: Observation,
        cavities: impl Iterator<Item = Normal>,
        sites: &mut [&mut [Site]],
        i: usize,
    ) {
        let update = self.propagator.update(row, sites.iter().map(|own| own[i]).zip(cavities));
        let constant = self.likelihood.log_constant(row);
        self.sums.correction += constant + update.log_integral - update.site_log_density;
        self.sums.distance += update.distance;

        let (first, mut expansion) = (self.perturbed.len(), [0.0; 2]);
        for (k, own) in sites.iter_mut().enumerate() {
            let (cavity, tilted) = (self.propagator.cavities[k], self.propagator.tilted[k]);
            let slopes = |belief| Expansion::slopes(cavity, belief, self.centre);
            let reachable = Normal { variance: tilted.variance.min(cavity.variance), ..tilted };
            axpy(1.0, &slopes(reachable), &mut expansion);
            axpy(-1.0, &slopes(own[i].times(cavity)), &mut self.sums.score.gradient[first..]);
            own[i] = self.propagator.sites[k];
        }
        self.slopes.clear();
        self.slopes.extend((first..).zip(expansion));

        // By Fisher's identity, the slope of the log integral is the tilted mean of the log density's.
        for j in self.likelihood.involved(row, first) {
            let other = &*self.perturbed[j];
            let change =
                self.propagator.mean_change(row, other) + other.log_constant(row) - constant;
            self.slopes.push((j, change / DIFFERENCE));
        }
        self.sums.score.add_row(&self.slopes, self.likelihood.copies(row));
    }
}
