//! From a problem to all that is reported of it.

use mtrl_linalg::{Matrix, norm};
use mtrl_mixed::Model;
use mtrl_spec::Spec;

use crate::design::basis::Basis;
use crate::design::layout::{FixedColumn, Layout};
use crate::design::rows;
use crate::error::Error;
use crate::optimum::Optimum;
use crate::problem::{Method, Problem};
use crate::results::components::{Component, noise_interval};
use crate::results::ending::Ending;
use crate::results::inference::Inference;
use crate::results::levels::{Latent, LevelEffects};
use crate::results::model;
use crate::results::residuals::{self, Residuals, VarianceParts};
use crate::system::equations::Equations;

/// A fitted model, and what a paper would report of it.
#[derive(Debug, Clone)]
pub struct Fit {
    /// The model that predicts.
    pub model: Model,
    /// The steps that were taken.
    pub iterations: usize,
    /// Whether they reached the maximum.
    pub converged: bool,
    /// The log likelihood, which is the restricted one under REML.
    pub log_likelihood: f64,
    /// If that is by quadrature, the same by Laplace's method, which models with more terms are fitted by.
    pub laplace_log_likelihood: Option<f64>,
    /// The number of parameters that were estimated.
    pub n_parameters: usize,
    /// What each fixed coefficient is that of.
    pub columns: Vec<FixedColumn>,
    /// The coefficients.
    pub inference: Inference,
    /// The columns whose coefficients would grow without end, since they separate the targets.
    pub separated: Vec<usize>,
    /// A row for each of [`Problem::spanned`], with the combination of `columns` that gives it.
    pub combinations: Matrix,
    /// One for each random term.
    pub components: Vec<Component>,
    /// A 95% interval for the standard deviation of normal noise, at the unit weight.
    pub noise_interval: Option<[f64; 2]>,
    /// For each random term and score.
    pub levels: Vec<LevelEffects>,
    /// How the variance divides, if rows have one score.
    pub variances: Option<VarianceParts>,
    /// Their residuals.
    pub residuals: Residuals,
    /// If the model has extra zeros, their part of it. All the above is then about the other part, but for the likelihood
    /// and the number of parameters, which are those of the whole.
    pub zeros: Option<Box<Fit>>,
}

/// Fits a model exactly as it is stated.
pub fn fit(problem: &Problem<'_>) -> Result<Fit, Error> {
    let Problem { tasks, spec, .. } = *problem;
    let is_normal = spec.response.likelihood.gaussian_variance().is_some();
    check(problem, is_normal)?;

    // 1. The design, in orthonormal columns.
    let mut layout = Layout::new(spec, tasks)?;
    let mut shards = rows::read(problem, &layout)?;
    let unit = if is_normal { 1.0 } else { spec.response.origin.unit.sqrt() };
    let basis = Basis::apply(&mut shards, spec, &mut layout, unit)?;

    // 2. The maximum of the likelihood.
    let mut equations = Equations::new(layout, shards)?;
    let optimum = Optimum::find(problem, &mut equations, &basis)?;

    // 3. The results.
    let ending = Ending::new(spec, &equations, &basis, &optimum);
    let (inference, terms) = (Inference::new(&ending), ending.terms());
    let latents: Vec<Latent> =
        (0..=equations.layout.rest.len()).map(|g| Latent::new(&ending, g)).collect();
    let (variances, residuals) = residuals::measure(&ending).unzip();
    let first_spanned = basis.fixed.n_rows();
    let spanned = basis
        .combinations
        .block(first_spanned..first_spanned + problem.spanned.len(), 0..basis.kept.len());
    let of_family = optimum.likelihood.parameters().len()
        - usize::from(optimum.likelihood.support() == mtrl_family::Support::OrderedClasses);
    let build = |spec, scores| model::build(problem, &ending, (&inference, &latents), spec, scores);
    let learned = model::learned_spec(&ending);
    let (model, of_zeros) = match learned.parts() {
        Some([of_size, of_zeros]) => (build(of_size, 0..1)?, Some(build(of_zeros, 1..2)?)),
        None => (build(learned, 0..equations.layout.n_scores)?, None),
    };
    let whole = Fit {
        model,
        zeros: None,
        iterations: optimum.iterations,
        converged: optimum.converged,
        log_likelihood: -0.5 * (optimum.deviance + restriction(problem, &basis)),
        laplace_log_likelihood: optimum.laplace_deviance.map(|deviance| -0.5 * deviance),
        n_parameters: basis.kept.len() + optimum.theta.len() + of_family,
        columns: equations.layout.fixed.clone(),
        separated: optimum
            .separation
            .as_ref()
            .map(|direction| separated(&basis, direction))
            .unwrap_or_default(),
        combinations: spanned.times(basis.fixed.t()),
        components: terms
            .chunk_by(|a, b| a.placed.term == b.placed.term)
            .map(|own| Component::new(&ending, own))
            .collect(),
        noise_interval: noise_interval(&ending),
        levels: terms
            .iter()
            .map(|term| LevelEffects::new(&ending, *term, &latents[term.g]))
            .collect(),
        variances,
        residuals: residuals.unwrap_or_default(),
        inference,
    };
    let Some(of_zeros) = of_zeros else { return Ok(whole) };
    let zeros = Some(Fit { model: of_zeros, ..whole.part(spec, 1) }.into());
    Ok(Fit { zeros, ..whole.part(spec, 0) })
}

impl Fit {
    /// The results of one `score` of `spec`, as if it were the only one.
    fn part(&self, spec: &Spec, score: usize) -> Self {
        let [first, end] =
            [score, score + 1].map(|limit| self.columns.partition_point(|own| own.score < limit));
        let components =
            self.components.iter().zip(&spec.random).filter(|own| own.1.score == Some(score));
        let levels = self.levels.iter().filter(|own| own.score == score).enumerate();
        Self {
            columns: (0..end - first).map(|term| FixedColumn { term, score: 0 }).collect(),
            inference: self.inference.select(first..end),
            separated: self
                .separated
                .iter()
                .filter(|j| (first..end).contains(j))
                .map(|j| j - first)
                .collect(),
            combinations: self.combinations.block(0..self.combinations.n_rows(), first..end),
            components: components.map(|own| own.0.clone()).collect(),
            levels: levels
                .map(|(term, own)| LevelEffects { term, score: 0, ..own.clone() })
                .collect(),
            ..self.clone()
        }
    }
}

fn check(
    Problem { tasks, spec, method, frequencies, .. }: &Problem<'_>,
    is_normal: bool,
) -> Result<(), Error> {
    spec.check()?;
    let are_counts = |all: &[f64]| {
        all.len() == tasks.n_rows() && all.iter().all(|own| (1.0..=1e15).contains(own))
    };
    mtrl_spec::require(
        frequencies.is_none_or(are_counts),
        "the frequencies are not those of its rows",
    )?;
    match (tasks.n_rows(), tasks.dim()) {
        (0, _) => Err(mtrl_spec::Error::NoRows.into()),
        (_, found) if found != spec.inputs.count => {
            Err(mtrl_spec::Error::InputCount { found, expected: spec.inputs.count }.into())
        }
        _ if *method == Method::Reml && !is_normal => Err(Error::Reml),
        _ => Ok(()),
    }
}

/// What the restricted deviance gains when its flat prior is on the stated columns' coefficients. The transform
/// is triangular.
fn restriction(problem: &Problem<'_>, basis: &Basis) -> f64 {
    let diagonal =
        basis.kept.iter().enumerate().map(|(j, stated)| basis.fixed[(*stated, j)].abs().ln());
    if problem.method == Method::Reml { -2.0 * diagonal.sum::<f64>() } else { 0.0 }
}

/// The columns that take part in a `direction` of the fixed effects.
fn separated(basis: &Basis, direction: &[f64]) -> Vec<usize> {
    let changes = basis.fixed.apply(direction);
    let sizes: Vec<f64> = changes
        .iter()
        .enumerate()
        .map(|(j, change)| change.abs() * norm(basis.combinations.row(j)))
        .collect();
    (0..sizes.len()).filter(|j| sizes[*j] > 0.02 * norm(direction)).collect()
}
