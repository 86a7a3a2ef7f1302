//! The hierarchical model: a shared mean, a shared low-rank representation, and a variance for
//! each feature, all learned from the marginal likelihood.
//!
//! The fit goes in rounds. Each measures the Fisher information, updates the ridge priors on θ and
//! D from it, and runs L-BFGS preconditioned by it. It ends with a round that converges after the
//! priors have stopped moving.

mod curvature;
mod evidence;
mod objective;

use curvature::Curvature;
use evidence::Evidence;
use mtrl_data::Tasks;
use mtrl_linalg::{Matrix, Random, axpy};
use objective::Marginal;

use super::spectrum::{MOST_FEATURES, mean_squares};
use super::{Learner, usable};
use crate::error::require;
use crate::learned::{Representation, Rule};
use crate::posterior;
use crate::solve::{Budget, Ending, lbfgs};
use crate::{Error, Fit, Learned, Loss, Options, Stop};

/// Iterations in the first round; each later one has twice as many.
const FIRST_ROUND: usize = 4;
/// After this many rounds the ridge priors are left as they are.
const MOST_UPDATES: usize = 6;
const REHEARSAL_STRIDE: usize = 7;
const FEWEST_REHEARSED: usize = 1000;

/// Task t's weights and intercept are drawn from N(θ, DDᵀ + diag ψ), and its head is their
/// posterior mean. θ, D, ψ and the noise variance maximise the marginal likelihood, by Laplace's
/// approximation for the logistic loss, times weak priors: a ridge on θ and one on D, whose
/// strengths are learned too, and one that draws each ln ψⱼ towards their mean.
///
/// Rows weigh equally, not tasks, and a row's weight scales its precision. The reported objective is
/// the negative log marginal likelihood, and the tolerance is scaled by the number of rows to match.
#[derive(Debug, Clone, PartialEq)]
pub struct Hierarchical {
    rank: usize,
    uncertainty: bool,
}

impl Hierarchical {
    /// The model with `rank` atoms in D. With none, it is a mixed model with uncorrelated slopes.
    pub fn new(rank: usize) -> Self {
        Self { rank, uncertainty: true }
    }

    /// Whether to keep a summary of each task's posterior, as by default. Without one, a fit is
    /// quicker and smaller, but it has no intervals and its probabilities take the head as known.
    pub fn uncertainty(self, uncertainty: bool) -> Self {
        Self { uncertainty, ..self }
    }

    /// With very many tasks, a fit to some of them, from which the whole fit has little way to go.
    fn rehearse(&self, tasks: &Tasks, options: &Options) -> Result<Option<Learned>, Error> {
        if tasks.n_tasks() < REHEARSAL_STRIDE * FEWEST_REHEARSED {
            return Ok(None);
        }
        let some = tasks.subset((0..tasks.n_tasks()).step_by(REHEARSAL_STRIDE), |_, _| true);
        match self.clone().uncertainty(false).fit(&some, options) {
            // Those tasks may happen to have no rows.
            Err(Error::Data(_)) => Ok(None),
            fit => Ok(Some(fit?.learned)),
        }
    }
}

impl Learner for Hierarchical {
    fn fit_from(
        &self,
        tasks: &Tasks,
        options: &Options,
        start: Option<&Learned>,
    ) -> Result<Fit, Error> {
        options.require_smooth()?;
        let (dim, size) = (tasks.dim(), tasks.dim() + 1);
        require(
            self.rank <= size,
            "the rank",
            self.rank,
            format!("at most {size}, the number of features plus one"),
        )?;
        let mut budget = Budget::new(tasks, options)?;
        let (mut marginal, mut point, unit) = begin(tasks, options);
        budget.tolerance = options.tolerance.unwrap_or(1e-5) * 0.5 * tasks.n_rows() as f64;
        let rehearsal =
            if usable(start, tasks).is_none() { self.rehearse(tasks, options)? } else { None };
        let start = rehearsal.as_ref().or(usable(start, tasks));
        let warm = start.is_some_and(|start| resume(&mut marginal, &mut point, start, self.rank));

        let (mut limit, mut updates) = (if warm { 2 * FIRST_ROUND } else { FIRST_ROUND }, 0);
        let mut ending = Ending { stop: Stop::IterationLimit, optimality: f64::INFINITY };
        loop {
            let prior = marginal.prior(&point);
            let sums = marginal.evidence.pass(
                &point[..size],
                &prior,
                if dim <= MOST_FEATURES { size } else { 1 },
            )?;
            let damping = if marginal.evidence.is_sampled() { 1e-3 } else { 0.0 };
            let curvature = Curvature::new(&sums, &prior, tasks.n_tasks() as f64, damping)?;

            let missing = self.rank - marginal.rank(&point);
            if missing > 0 && (warm || updates > 0) {
                let pulls = Matrix::from_fn(tasks.n_tasks(), size, |t, j| {
                    marginal.evidence.state[(t, size + j)]
                });
                let atoms = curvature.propose_atoms(
                    pulls,
                    missing,
                    marginal.ridges[1],
                    &mut Random::new(options.seed, &[]),
                )?;
                let at = point.len() - size - 1;
                point.splice(at..at, atoms.into_values());
                (ending.stop, updates) = (Stop::IterationLimit, 0);
                continue;
            }
            if budget.is_spent() {
                marginal.curvature = Some(curvature);
                break;
            }
            let before = marginal.ridges;
            if updates < MOST_UPDATES {
                let mut mean = point[..size].to_vec();
                marginal.ridges[0] =
                    curvature.update_mean(&mut mean, &sums.by_mean, before[0], 1e4 / unit);
                // The quadratic model is exact for the squared loss, if the information is.
                if !marginal.logistic
                    && dim <= MOST_FEATURES
                    && damping == 0.0
                    && ending.stop != Stop::Converged
                {
                    point[..size].copy_from_slice(&mean);
                }
                if prior.atoms.n_rows() > 0 && updates > 0 {
                    marginal.ridges[1] = curvature.atom_ridge(&prior.atoms, before[1], 1e4 / unit);
                }
            }
            marginal.curvature = Some(curvature);
            if ending.stop != Stop::IterationLimit
                && (0..2).all(|k| (marginal.ridges[k] / before[k]).ln().abs() < 0.3)
            {
                marginal.ridges = before;
                break;
            }
            ending = budget.within(limit, |budget| {
                lbfgs::minimise(&mut marginal, &mut point, budget.tolerance, budget)
            })?;
            (limit, updates) = (limit.saturating_mul(2).min(256), updates + 1);
        }

        let mut prior = marginal.prior(&point);
        if let Some(curvature) = &marginal.curvature {
            prior.mean_spread =
                curvature.mean_spread(marginal.ridges[0], options.intercept.is_some());
        }
        let mut learned =
            Learned::blank(tasks, options, Representation::Identity, Rule::Population);
        learned.population.copy_from_slice(&point[..size]);
        for t in 0..tasks.n_tasks() {
            learned.heads.row_mut(t).copy_from_slice(&marginal.evidence.state.row(t)[..size]);
            axpy(1.0, &point[..size], learned.heads.row_mut(t));
        }
        drop(marginal);
        let (objective, heads) =
            posterior::fit_heads(&mut learned, &prior, tasks, self.uncertainty, &budget)?;
        learned.rule = Rule::Posterior(Box::new(prior));
        learned.finish(tasks, budget.report(ending.and(heads), objective, None)?)
    }
}

/// The objective and a starting point of rank zero, scaled to the data; also the variance of a
/// weight that would explain the targets alone.
fn begin<'a>(tasks: &'a Tasks, options: &Options) -> (Marginal<'a>, Vec<f64>, f64) {
    let (size, logistic) = (tasks.dim() + 1, options.loss == Loss::Logistic);
    let count = tasks.n_rows() as f64;
    let mean = options.intercept.map_or(0.0, |_| tasks.targets().iter().sum::<f64>() / count);
    let variance = tasks.targets().iter().map(|y| (y - mean).powi(2)).sum::<f64>() / count;
    let variance = if logistic {
        4.0
    } else if variance > 1e-100 {
        variance
    } else {
        1.0
    };
    let power = Some(mean_squares(tasks, 2000).iter().sum::<f64>())
        .filter(|power| *power > 1e-100)
        .unwrap_or(1.0);
    let weight = tasks.iter().map(|task| task.total_weight).sum::<f64>() / count;
    let anchors = [0.1 * variance / power, 0.1 * variance, 0.5 * variance * weight].map(f64::ln);
    let mut point = [vec![0.0; size], vec![anchors[0]; size - 1], anchors[1..].to_vec()].concat();
    point[size - 1] = if logistic { 2.0 * mean.clamp(-0.99, 0.99).atanh() } else { mean };
    let accuracy = options.tolerance.unwrap_or(1e-5).sqrt().min(0.03);
    let ridges = [power / variance; 2];
    (
        Marginal {
            evidence: Evidence::new(tasks, options, accuracy),
            size,
            anchors,
            logistic,
            ridges,
            curvature: None,
        },
        point,
        variance / power,
    )
}

/// Moves to `start`, if it is a hierarchical model of at most this rank.
fn resume(marginal: &mut Marginal<'_>, point: &mut Vec<f64>, start: &Learned, rank: usize) -> bool {
    let Rule::Posterior(prior) = &start.rule else { return false };
    if prior.atoms.n_rows() > rank || (start.loss == Loss::Logistic) != marginal.logistic {
        return false;
    }
    let noise = if marginal.logistic { marginal.anchors[2] } else { prior.noise.ln() };
    *point = [&start.population, prior.atoms.values()].concat();
    point.extend(prior.variances.iter().map(|variance| variance.ln()).chain([noise]));
    marginal.ridges = prior.ridges;
    let same_tasks = start.n_tasks() == marginal.evidence.state.n_rows();
    for t in (0..start.n_tasks()).filter(|_| same_tasks) {
        axpy(1.0, start.heads.row(t), marginal.evidence.state.row_mut(t));
        axpy(-1.0, &start.population, marginal.evidence.state.row_mut(t));
    }
    true
}
