//! One step on all that is learned: the likelihood's own parameters, the variances and the atoms.

use std::collections::BTreeMap;

use mtrl_family::ParameterScore;
use mtrl_linalg::{Cholesky, Matrix, axpy, dot, scale};
use mtrl_spec::{Hyperprior, NoiseRole, Pool, Spec, TermId, Variance};

use super::objective::{FamilyEvidence, Objective};
use super::state::Fitter;
use crate::error::Error;
use crate::learn::atoms::{self, AtomMerit, AtomUpdate};
use crate::learn::variances::{self, Unknown};
use crate::posterior::evidence::Evidence;
use crate::posterior::expansion::Expansion;
use crate::posterior::residuals::LEAST_NOISE;
use mtrl_linalg::Accelerator;

/// No parameter of a likelihood moves further in a sweep. Nor does a log variance while sites stand
/// in for the rows, since they hold only near the variances that they were made for.
const LONGEST_STEP: f64 = 1.0;
/// Acceleration moves no log variance or parameter further than this from its plain step,
const LONGEST_EXTRAPOLATION: f64 = 1.0;
/// and starts anew after a step this long, which leaves the range where sweeps are nearly linear.
const LONGEST_REMEMBERED: f64 = 2.0;
/// The share of Newton's stretch that is taken, since the other steps do part of its work, and the
/// longest.
const STRETCH_SHARE: f64 = 0.5;
const LONGEST_STRETCH: f64 = 0.2;

/// The step that one sweep proposes.
pub struct Step {
    /// The parameters, as [`pack`] gives them.
    point: Vec<f64>,
    change: Vec<f64>,
    /// The square root of the curvature along each.
    weights: Vec<f64>,
    expansion: Expansion,
    /// The change of the likelihood's parameters that goes with a log stretch of one.
    companions: Vec<f64>,
    pub(crate) variances: BTreeMap<TermId, VarianceStep>,
    pub(crate) atoms: Option<AtomUpdate>,
}

/// The part of a step that concerns one variance.
#[derive(Debug, Clone, Copy)]
pub struct VarianceStep {
    pub(crate) unknown: Unknown,
    /// The logarithm of the factor by which it should change.
    pub log_ratio: f64,
}

impl VarianceStep {
    /// What the rows say about the variance.
    pub fn evidence(&self) -> Evidence {
        self.unknown.evidence
    }
}

/// All that is learned, as one vector: the likelihood's parameters, the log variances, then the atoms.
pub(crate) fn pack(spec: &Spec) -> Vec<f64> {
    let mut packed = spec.response.likelihood.parameters();
    packed.extend(spec.variances().map(|(_, variance)| variance.value.ln()));
    packed.extend(spec.dictionary().iter().flat_map(|(_, factor)| factor.atoms.values()));
    packed
}

/// The reverse of [`pack`].
pub(crate) fn unpack(spec: &mut Spec, packed: &[f64]) {
    let (of_family, rest) = packed.split_at(spec.response.likelihood.parameters().len());
    let (logs, entries) = rest.split_at(spec.variances().count());
    spec.response.likelihood.set_parameters(of_family);
    for (variance, log) in spec.variances_mut().zip(logs) {
        variance.value = log.exp().max(variance.prior.floor);
    }
    if let Some(factor) = spec.factor_mut() {
        factor.atoms.values_mut().copy_from_slice(entries);
    }
}

/// The part of a step that concerns the likelihood.
struct FamilyStep {
    change: Vec<f64>,
    weights: Vec<f64>,
    expansion: Expansion,
    companions: Vec<f64>,
}

impl Step {
    /// What the step does to the variance of `term`, if that has one.
    pub fn on_variance(&self, term: TermId) -> Option<VarianceStep> {
        self.variances.get(&term).copied()
    }

    /// What each atom is worth, once they are turned so that their codes are uncorrelated.
    pub fn atom_merits(&self) -> &[AtomMerit] {
        self.atoms.as_ref().map_or(&[], |update| &update.merits)
    }

    /// The step of Fisher scoring, as if the three kinds of parameter did not interact.
    pub(crate) fn propose(fitter: &mut Fitter<'_>, objective: Objective) -> Result<Self, Error> {
        let variances = variance_steps(fitter, &objective.variances);
        let FamilyStep { mut change, mut weights, expansion, companions } = match objective.family {
            FamilyEvidence::Parameters(score) => likelihood_step(fitter, score),
            FamilyEvidence::Noise(evidence) => {
                let spent = variances.values().map(|step| step.unknown.freedom_spent()).sum();
                noise_step(fitter, evidence, spent)
            }
        };
        change.extend(variances.values().map(|step| step.log_ratio));
        weights.extend(variances.values().map(|step| step.unknown.weight()));

        let has_atoms = fitter.design.rank() > 0;
        let atoms = has_atoms
            .then(|| {
                atoms::update(
                    &fitter.design,
                    &fitter.posteriors,
                    objective.atoms,
                    fitter.sample.team(),
                )
            })
            .transpose()?;
        if let Some((update, factor)) = atoms.as_ref().zip(fitter.spec.factor_mut()) {
            let entries = update.factor.atoms.values().iter().zip(factor.atoms.values());
            change.extend(entries.map(|(new, old)| new - old));
            weights.extend(&update.weights);
            factor.uncertainty.clone_from(&update.factor.uncertainty);
        }
        Ok(Self {
            point: pack(&fitter.spec),
            change,
            weights,
            expansion,
            companions,
            variances,
            atoms,
        })
    }

    /// The gain in log likelihood that the step promises.
    pub(crate) fn gain(&self) -> f64 {
        0.5 * self.change.iter().zip(&self.weights).map(|(x, w)| (x * w).powi(2)).sum::<f64>()
    }

    /// Takes the step times the fitter's step size, accelerated by those before it.
    pub(crate) fn take(&self, fitter: &mut Fitter<'_>, accelerator: &mut Accelerator) {
        let n_family = fitter.spec.response.likelihood.parameters().len();
        let n_logs = n_family + self.variances.len();
        let plain: Vec<f64> = self.change.iter().map(|x| x * fitter.step_size).collect();
        let mut next = accelerator.improve(&self.point, &plain, &self.weights);
        for ((own, plain), weight) in next[..n_logs].iter_mut().zip(&plain).zip(&self.weights) {
            let reach = if *weight > 0.0 { LONGEST_EXTRAPOLATION } else { 0.0 };
            *own = own.clamp(plain - reach, plain + reach);
        }
        if plain[..n_logs].iter().any(|step| step.abs() > LONGEST_REMEMBERED) {
            accelerator.forget();
        }
        axpy(1.0, &self.point, &mut next);

        let expansion = self.expansion.times(fitter.step_size.powi(2));
        if expansion.log_stretch != 0.0 {
            let stretch = self.stretch(expansion.log_stretch);
            axpy(1.0, &stretch, &mut next);
            accelerator.carry(&stretch);
            fitter.sites.iter_mut().for_each(|sites| expansion.apply(sites, fitter.design.centre));
        }
        unpack(&mut fitter.spec, &next);
    }

    /// The change of the point that stretches the prior's scores, to first order.
    fn stretch(&self, log_stretch: f64) -> Vec<f64> {
        let is_free = |step: &VarianceStep| f64::from(step.unknown.weight() > 0.0);
        let mut change = self.companions.clone();
        change.extend(self.variances.values().map(|step| 2.0 * is_free(step)));
        change.extend(&self.point[change.len()..]);
        scale(log_stretch, &mut change);
        change
    }
}

/// Whether a term with this `variance` still has the flat prior that it started from.
fn is_flat(spec: &Spec, variance: f64) -> bool {
    variance > 0.01 * Variance::FLAT * spec.response.origin.unit
}

fn variance_steps(
    fitter: &Fitter<'_>,
    evidence: &BTreeMap<TermId, Evidence>,
) -> BTreeMap<TermId, VarianceStep> {
    let (spec, has_sites) =
        (&fitter.spec, fitter.spec.response.likelihood.gaussian_variance().is_none());
    let unknown = |(term, variance): (TermId, &Variance)| {
        let mut evidence = evidence.get(&term).copied().unwrap_or_default();
        if has_sites {
            evidence.curvature = evidence.curvature.max(evidence.scatter.min(evidence.expected));
        }
        Unknown { variance: variance.value, hyperprior: variance.prior, evidence }
    };
    let limited = |(unknown, step): (Unknown, f64)| {
        let log_ratio = match is_flat(spec, unknown.variance) {
            // The noise is learned first: a fit that began by shrinking could miss what flatness is for.
            true if fitter.sweeps == 1 => 0.0,
            false if has_sites => step.clamp(-LONGEST_STEP, LONGEST_STEP),
            _ => step,
        };
        VarianceStep { unknown, log_ratio }
    };
    let unknowns: Vec<Unknown> = spec.variances().map(unknown).collect();
    let steps = variances::steps(&unknowns);
    spec.variances()
        .map(|(term, _)| term)
        .zip(unknowns.into_iter().zip(steps).map(limited))
        .collect()
}

/// The change of the log variance of Gaussian noise. The variances have `spent` some of the residuals'
/// degrees of freedom.
fn noise_step(fitter: &Fitter<'_>, mut evidence: Evidence, spent: f64) -> FamilyStep {
    let (variance, unit) = (
        fitter.spec.response.likelihood.gaussian_variance().unwrap_or(1.0),
        fitter.spec.response.origin.unit,
    );
    let hyperprior = Hyperprior {
        pool: Pool::Alone,
        anchor: 0.5 * unit,
        floor: LEAST_NOISE * unit,
        ..Hyperprior::default()
    };

    evidence.expected -= spent.min(0.5 * evidence.expected);
    let unknown = Unknown { variance, hyperprior, evidence };
    // Where tasks have their own noise, the shared variance only describes them.
    let by_task = fitter.spec.response.task_noise_for(NoiseRole::Noise);
    let weight = if by_task.is_some() { 0.0 } else { unknown.weight() };
    let change = vec![variances::step_alone(&unknown)];
    FamilyStep {
        change,
        weights: vec![weight],
        expansion: Expansion::default(),
        companions: vec![0.0],
    }
}

/// Newton's step on the likelihood's own parameters, and then a stretch of the scores with the shift
/// and the parameters that go with it.
fn likelihood_step(fitter: &Fitter<'_>, mut score: ParameterScore) -> FamilyStep {
    fitter.spec.response.likelihood.add_prior(&mut score);
    let ParameterScore { gradient, mut information, held } = score;
    let n_family = gradient.len() - 2;
    let weights: Vec<f64> = (0..n_family).map(|j| information[(j, j)].sqrt()).collect();
    if let Some(held) = held {
        let stiffness = 1e5 * dot(&weights, &weights);
        (0..n_family).for_each(|j| {
            axpy(stiffness * held[j], &held, &mut information.row_mut(j)[..n_family])
        });
    }
    let mut change = solve_leading(&information, gradient[..n_family].to_vec(), n_family);
    let longest = change.iter().fold(LONGEST_STEP, |most, step| most.max(step.abs()));
    scale(LONGEST_STEP / longest, &mut change);

    // The last column of the inverse information is the stretch with its companions.
    let mut companions =
        solve_leading(&information, [vec![0.0; n_family + 1], vec![1.0]].concat(), n_family);
    let is_flat = fitter.spec.fixed.iter().any(|term| is_flat(&fitter.spec, term.variance.value));
    let newton = if is_flat { 0.0 } else { dot(&companions, &gradient) };
    let log_stretch = (STRETCH_SHARE * newton).clamp(-LONGEST_STRETCH, LONGEST_STRETCH);
    scale(1.0 / companions[n_family + 1].max(1e-300), &mut companions);
    let shift = log_stretch * companions[n_family];
    companions.truncate(n_family);
    FamilyStep { change, weights, expansion: Expansion { shift, log_stretch }, companions }
}

/// Solves with the leading block of `information` that fits `right_side`, or gives zeros. The
/// parameters after the first `n_family` may repeat those, and get a larger ridge.
fn solve_leading(information: &Matrix, mut right_side: Vec<f64>, n_family: usize) -> Vec<f64> {
    let block = Matrix::from_fn(right_side.len(), right_side.len(), |j, k| information[(j, k)]);
    let ridge = |j: usize| match j < n_family {
        true => 1e-6 + 1e-13 * block[(j, j)],
        false => 1.0 + 1e-3 * block[(j, j)],
    };
    let mut factor = Cholesky::default();
    match factor.factorise(&block, ridge) {
        Ok(()) => factor.solve(&mut right_side),
        Err(_) => right_side.fill(0.0),
    }
    right_side
}
