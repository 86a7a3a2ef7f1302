//! What is kept of a stated model's fit, beside the model that predicts.

use mtrl_exact::{Component, Inference, LevelEffects, Method, Residuals, VarianceParts};
use mtrl_frame::Encoding;
use mtrl_linalg::Matrix;
use mtrl_mixed::Model;
use mtrl_spec::{Grouping, Spec};
use serde::Serialize;

use crate::grid::Variable;

/// What a paper reports of a stated model. Taking in more rows changes only the tasks' own effects.
#[derive(Debug, Clone, PartialEq)]
pub struct Study {
    /// The criterion.
    pub method: Method,
    /// The fixed coefficients, which come first in `inference`.
    pub coefficients: Vec<Coefficient>,
    /// Their estimates and their uncertainty.
    pub inference: Inference,
    /// The places of those that separate the targets.
    pub separated: Vec<usize>,
    /// The Type III test of each term.
    pub terms: Vec<TermTest>,
    /// One for each of the model's random terms.
    pub random: Vec<RandomPart>,
    /// The levels' own effects, for each of those and each score.
    pub levels: Vec<LevelEffects>,
    /// There are none if the fit is approximate.
    pub likelihoods: Option<Likelihoods>,
    /// A 95% interval for the standard deviation of normal noise, at the mean weight.
    pub noise_interval: Option<[f64; 2]>,
    /// How the variance divides.
    pub variances: Option<VarianceParts>,
    /// The Pearson residuals.
    pub residuals: Residuals,
    /// The table's columns that the fixed effects read.
    pub variables: Vec<Variable>,
    /// The rows, counting their frequencies.
    pub rows: f64,
    /// The sums of the targets, of their squares, of the weights and of the trials, by which two fits are known to
    /// be of the same rows.
    pub totals: Vec<f64>,
}

/// A stated model's parts.
#[derive(Debug, Clone, Copy)]
pub struct Stated<'a> {
    /// What is reported.
    pub study: &'a Study,
    /// The same for any extra zeros.
    pub zeros: Option<&'a Study>,
    /// The model, with its learned parameters.
    pub spec: &'a Spec,
    /// How a table becomes its inputs.
    pub encoding: &'a Encoding,
}

/// A fixed coefficient.
#[derive(Debug, Clone, PartialEq)]
pub struct Coefficient {
    /// Such as `intercept` or `Time:Diet=2`.
    pub name: String,
    /// Its column's place in [`Spec::fixed`].
    pub column: usize,
    /// The score that it is part of.
    pub score: usize,
}

/// The Type III test of a term.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct TermTest {
    /// The term, such as `Time:Diet`.
    pub term: String,
    /// The table's columns that it reads.
    pub columns: Vec<String>,
    /// Its degrees of freedom.
    pub df: usize,
    /// Satterthwaite's degrees of freedom for F's denominator. There are none for Wald's chi-square.
    pub df_error: Option<f64>,
    /// F, or Wald's chi-square.
    pub statistic: f64,
    /// The probability of so large a statistic.
    pub p_value: f64,
}

/// One random term.
#[derive(Debug, Clone, PartialEq)]
pub struct RandomPart {
    /// Its grouping, as lme4 names it.
    pub group: String,
    /// How many levels that had in the fit.
    pub levels: usize,
    /// The names of its columns.
    pub effects: Vec<String>,
    /// Their covariance.
    pub component: Component,
    /// If it is an `ar1` term, whose effects are those of its times.
    pub process: Option<Process>,
}

/// An autoregressive process.
#[derive(Debug, Clone, PartialEq)]
pub struct Process {
    /// Its column of times.
    pub time: String,
    /// Its correlation with itself one step later.
    pub phi: f64,
}

/// The greatest log likelihood, and what it took.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Likelihoods {
    /// It is the restricted one under REML.
    pub log_likelihood: f64,
    /// If that is by quadrature, the same by Laplace's method.
    pub by_laplace: Option<f64>,
    /// The number of parameters.
    pub parameters: usize,
}

impl Study {
    /// Whether a study that was read from a file goes with `spec`, and with this many tasks.
    pub fn suits(&self, spec: &Spec, n_tasks: usize) -> bool {
        let (count, n_scores) = (self.coefficients.len(), spec.response.likelihood.scores());
        let fits_term = |(part, term): (&RandomPart, &mtrl_spec::RandomTerm)| {
            let Component { covariance, intervals, .. } = &part.component;
            [part.effects.len(), intervals.len(), covariance.n_rows(), covariance.n_columns()]
                == [term.blocks.len(); 4]
        };
        let fits_levels = |own: &LevelEffects| {
            spec.random.get(own.term).is_some_and(|term| {
                let levels = if let Grouping::Category { levels, .. } = term.grouping {
                    levels
                } else {
                    n_tasks
                };
                let shape = |matrix: &Matrix| {
                    [matrix.n_rows(), matrix.n_columns()] == [levels, term.blocks.len()]
                };
                own.score < n_scores
                    && [&own.deviations, &own.conditional_errors, &own.total_errors]
                        .into_iter()
                        .all(shape)
            })
        };
        self.inference.is_sound()
            && count <= self.inference.coefficients.len()
            && self
                .coefficients
                .iter()
                .all(|own| own.column < spec.fixed.len() && own.score < n_scores)
            && self.separated.iter().chain(&self.inference.aliased).all(|place| *place < count)
            && self.random.len() == spec.random.len()
            && self.random.iter().zip(&spec.random).all(fits_term)
            && self.levels.iter().all(fits_levels)
            && self.variables.iter().all(Variable::is_sound)
    }

    /// The place of the fixed coefficient with this `name` in a `score`, unless it is aliased.
    pub fn find(&self, name: &str, score: usize) -> Option<usize> {
        let place = self.coefficients.iter().position(|own| own.name == name && own.score == score);
        place.filter(|place| !self.inference.aliased.contains(place))
    }

    /// The study with the tasks of all the `parts` of one fit of `spec`, in the `order` of [`Model::joined`].
    pub fn joined(&self, spec: &Spec, parts: &[&Self], order: &[(usize, usize)]) -> Self {
        let mut whole = self.clone();
        let by_task =
            |own: &(usize, &mut LevelEffects)| spec.random[own.1.term].grouping == Grouping::Task;
        for (place, own) in whole.levels.iter_mut().enumerate().filter(by_task) {
            let width = own.deviations.n_columns();
            let join = |of: fn(&LevelEffects) -> &Matrix| {
                Matrix::from_fn(order.len(), width, |t, j| {
                    of(&parts[order[t].0].levels[place])[(order[t].1, j)]
                })
            };
            own.deviations = join(|own| &own.deviations);
            own.conditional_errors = join(|own| &own.conditional_errors);
            own.total_errors = join(|own| &own.total_errors);
        }
        whole
    }

    /// Takes the effects of some `tasks` from a `model` that has had more rows.
    pub fn take_tasks(&mut self, model: &Model, tasks: &[usize]) {
        for place in 0..self.levels.len() {
            let (term, score) = (self.levels[place].term, self.levels[place].score);
            if model.spec().random[term].grouping != Grouping::Task {
                continue;
            }
            let variance = |name: &String| {
                self.find(name, score)
                    .map_or(0.0, |j| mtrl_linalg::norm(self.inference.root.row(j)).powi(2))
            };
            let of_fixed: Vec<f64> = self.random[term].effects.iter().map(variance).collect();
            let (own, covariance) =
                (&mut self.levels[place], &self.random[term].component.covariance);
            for matrix in [&mut own.deviations, &mut own.conditional_errors, &mut own.total_errors]
            {
                matrix.resize(model.n_tasks(), of_fixed.len());
            }
            for (t, j, belief) in tasks.iter().flat_map(|t| {
                model
                    .own_effects(*t, term, score)
                    .into_iter()
                    .enumerate()
                    .map(move |(j, own)| (*t, j, own))
            }) {
                // The fixed effect's error counts as far as the task's own rows leave its effect open.
                let open = if covariance[(j, j)] > 0.0 {
                    belief.variance / covariance[(j, j)]
                } else {
                    1.0
                };
                own.deviations[(t, j)] = belief.mean;
                own.conditional_errors[(t, j)] = belief.variance.sqrt();
                own.total_errors[(t, j)] = (belief.variance + open * open * of_fixed[j]).sqrt();
            }
        }
    }
}
