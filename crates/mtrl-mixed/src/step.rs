//! One step on all that is learned: the likelihood's own parameters, the variances and the atoms.

use mtrl_linalg::{Cholesky, Matrix, axpy, dot, scale};

use crate::Error;
use crate::accelerate::Accelerator;
use crate::atoms::{self, AtomUpdate};
use crate::expansion::Expansion;
use crate::likelihood::Tally;
use crate::noise::{self, LEAST_NOISE};
use crate::prior::{Hyperprior, Pool};
use crate::state::{Assessment, State};
use crate::variances::{self, Unknown};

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
pub(crate) struct Step {
    /// The likelihood's parameters, then those of [`Prior::pack`](crate::prior::Prior::pack).
    point: Vec<f64>,
    change: Vec<f64>,
    /// The square root of the curvature along each.
    weights: Vec<f64>,
    expansion: Expansion,
    /// The change of the likelihood's parameters that goes with a log stretch of one.
    companions: Vec<f64>,
    /// The variances, and the logarithm of the factor by which each should change.
    pub variances: Vec<(Unknown, f64)>,
    pub atoms: Option<AtomUpdate>,
}

/// The part of a step that concerns the likelihood.
struct OwnStep {
    change: Vec<f64>,
    weights: Vec<f64>,
    expansion: Expansion,
    companions: Vec<f64>,
}

impl Step {
    /// The step of Fisher scoring, as if the three kinds of parameter did not interact.
    pub fn propose(state: &mut State<'_>, assessment: &Assessment) -> Result<Self, Error> {
        let variances = variance_steps(state);
        let OwnStep { mut change, mut weights, expansion, companions } = match &assessment.tally {
            Some(tally) => likelihood_step(state, tally.clone()),
            None => noise_step(state, variances.iter().map(|own| own.0.freedom_spent()).sum()),
        };
        change.extend(variances.iter().map(|(_, step)| step));
        weights.extend(variances.iter().map(|(unknown, _)| unknown.weight()));

        let has_atoms = state.prior.dictionary.rank() > 0;
        let atoms = has_atoms.then(|| atoms::update(&state.prior, &state.index, &state.posteriors));
        let atoms = atoms.transpose()?;
        if let Some(update) = &atoms {
            let entries = update.dictionary.entries().zip(state.prior.dictionary.entries());
            change.extend(entries.map(|(new, old)| new - old));
            weights.extend(&update.weights);
            state.prior.dictionary.uncertainty.clone_from(&update.dictionary.uncertainty);
        }
        let point = [state.likelihood.distribution().parameters(), state.prior.pack()].concat();
        Ok(Self { point, change, weights, expansion, companions, variances, atoms })
    }

    /// The gain in log likelihood that the step promises.
    pub fn gain(&self) -> f64 {
        0.5 * self.change.iter().zip(&self.weights).map(|(x, w)| (x * w).powi(2)).sum::<f64>()
    }

    /// Takes the step at the state's pace, accelerated by those before it.
    pub fn take(&self, state: &mut State<'_>, accelerator: &mut Accelerator) {
        let n_own = state.likelihood.distribution().parameters().len();
        let n_logs = n_own + self.variances.len();
        let plain: Vec<f64> = self.change.iter().map(|x| x * state.pace).collect();
        let mut next = accelerator.improve(&self.point, &plain, &self.weights);
        for ((own, plain), weight) in next[..n_logs].iter_mut().zip(&plain).zip(&self.weights) {
            let reach = if *weight > 0.0 { LONGEST_EXTRAPOLATION } else { 0.0 };
            *own = own.clamp(plain - reach, plain + reach);
        }
        if plain[..n_logs].iter().any(|step| step.abs() > LONGEST_REMEMBERED) {
            accelerator.forget();
        }
        axpy(1.0, &self.point, &mut next);

        let expansion = self.expansion.times(state.pace.powi(2));
        if expansion.log_stretch != 0.0 {
            let stretch = self.stretch(expansion.log_stretch);
            axpy(1.0, &stretch, &mut next);
            accelerator.carry(&stretch);
            state.sites.iter_mut().for_each(|sites| expansion.apply(sites, state.prior.centre));
        }
        state.likelihood.distribution_mut().set_parameters(&next[..n_own]);
        state.prior.unpack(&next[n_own..]);
    }

    /// The change of the point that stretches the prior's scores, to first order.
    fn stretch(&self, log_stretch: f64) -> Vec<f64> {
        let is_free = |(unknown, _): &(Unknown, f64)| f64::from(unknown.weight() > 0.0);
        let mut change = self.companions.clone();
        change.extend(self.variances.iter().map(|own| 2.0 * is_free(own)));
        change.extend(&self.point[change.len()..]);
        scale(log_stretch, &mut change);
        change
    }
}

/// Each variance, with the change of its logarithm.
fn variance_steps(state: &mut State<'_>) -> Vec<(Unknown, f64)> {
    let has_sites = state.likelihood.noise().is_none();
    let evidence = variances::gather(&state.prior, &state.index, &state.posteriors);
    let mut unknowns = Vec::new();
    for ((variance, hyperprior), mut evidence) in state.prior.variances().zip(evidence) {
        if has_sites {
            evidence.curvature = evidence.curvature.max(evidence.scatter.min(evidence.expected));
        }
        unknowns.push(Unknown { variance: *variance, hyperprior, evidence });
    }
    let limited = |(unknown, step): (Unknown, f64)| match state.is_flat(unknown.variance) {
        // The noise is learned first: a fit that began by shrinking could miss what flatness is for.
        true => (unknown, if state.sweeps == 1 { 0.0 } else { step }),
        false if has_sites => (unknown, step.clamp(-LONGEST_STEP, LONGEST_STEP)),
        false => (unknown, step),
    };
    let steps = variances::steps(&unknowns);
    unknowns.into_iter().zip(steps).map(limited).collect()
}

/// The change of the log variance of Gaussian noise. The variances have `spent` some of the residuals'
/// degrees of freedom.
fn noise_step(state: &State<'_>, spent: f64) -> OwnStep {
    let (variance, unit) = (state.likelihood.noise().unwrap_or(1.0), state.origin.unit);
    let hyperprior = Hyperprior {
        pool: Pool::Alone,
        anchor: 0.5 * unit,
        floor: LEAST_NOISE * unit,
        ..Hyperprior::default()
    };
    let mut evidence = noise::evidence(&state.residuals, variance);
    evidence.expected -= spent.min(0.5 * evidence.expected);
    let unknown = Unknown { variance, hyperprior, evidence };
    // Where tasks have their own noise, the shared variance only describes them.
    let weight = if state.noise_prior.is_some() { 0.0 } else { unknown.weight() };
    let change = vec![variances::step_alone(&unknown)];
    OwnStep {
        change,
        weights: vec![weight],
        expansion: Expansion::default(),
        companions: vec![0.0],
    }
}

/// Newton's step on the likelihood's own parameters, and then a stretch of the scores with the shift
/// and the parameters that go with it.
fn likelihood_step(state: &State<'_>, mut tally: Tally) -> OwnStep {
    state.likelihood.distribution().add_prior(&mut tally);
    let Tally { gradient, mut information, held } = tally;
    let n_own = gradient.len() - 2;
    let weights: Vec<f64> = (0..n_own).map(|j| information[(j, j)].sqrt()).collect();
    if let Some(held) = held {
        let stiffness = 1e5 * dot(&weights, &weights);
        (0..n_own)
            .for_each(|j| axpy(stiffness * held[j], &held, &mut information.row_mut(j)[..n_own]));
    }
    let mut change = solve_leading(&information, gradient[..n_own].to_vec(), n_own);
    let longest = change.iter().fold(LONGEST_STEP, |most, step| most.max(step.abs()));
    scale(LONGEST_STEP / longest, &mut change);

    // The last column of the inverse information is the stretch with its companions.
    let mut companions =
        solve_leading(&information, [vec![0.0; n_own + 1], vec![1.0]].concat(), n_own);
    let is_flat = state.prior.mean.iter().any(|term| state.is_flat(term.variance));
    let newton = if is_flat { 0.0 } else { dot(&companions, &gradient) };
    let log_stretch = (STRETCH_SHARE * newton).clamp(-LONGEST_STRETCH, LONGEST_STRETCH);
    scale(1.0 / companions[n_own + 1].max(1e-300), &mut companions);
    let shift = log_stretch * companions[n_own];
    companions.truncate(n_own);
    OwnStep { change, weights, expansion: Expansion { shift, log_stretch }, companions }
}

/// Solves with the leading block of `information` that fits `right_side`, or gives zeros. The
/// parameters after the first `n_own` may repeat those, and get a larger ridge.
fn solve_leading(information: &Matrix, mut right_side: Vec<f64>, n_own: usize) -> Vec<f64> {
    let block = Matrix::from_fn(right_side.len(), right_side.len(), |j, k| information[(j, k)]);
    let ridge = |j: usize| match j < n_own {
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
