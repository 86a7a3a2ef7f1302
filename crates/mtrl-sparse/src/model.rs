//! A fitted model: its predictions, and heads for more tasks.

use mtrl_data::{SparseRows, Tasks};
use mtrl_family::{Normal, Observation, Support};
use mtrl_linalg::Matrix;
use mtrl_spec::Response;

use crate::Error;
use crate::design::{Design, Sample, Variances};
use crate::solve::{Observer, Problem, Report, Stopping};

/// A fitted model. Wherever a method takes a task, `None` or a number past the last task means one that was never seen.
#[derive(Debug, Clone, PartialEq)]
pub struct Model {
    /// The likelihood.
    pub response: Response,
    /// The variances that were chosen.
    pub variances: Variances,
    /// The factor on each column, which is below one if its entries are large.
    pub scales: Vec<f64>,
    /// b, for each score.
    pub intercept: Vec<f64>,
    /// w, with a row for each column and an entry for each score.
    pub weights: Matrix,
    /// One for each task.
    pub heads: Vec<Head>,
}

/// What one task adds to the shared score.
#[derive(Debug, Clone, PartialEq)]
pub struct Head {
    /// aₜ, for each score.
    pub intercept: Vec<f64>,
    /// The columns in which vₜ is not zero, ascending.
    pub columns: Vec<u32>,
    /// For each of those, its entry for each score.
    pub weights: Vec<f32>,
}

/// A model, and how its solver ended.
#[derive(Debug, Clone)]
pub struct Fit {
    /// The model.
    pub model: Model,
    /// The report.
    pub report: Report,
}

pub(crate) fn observations(response: &Response, tasks: &Tasks) -> Vec<Observation> {
    tasks.iter().flat_map(|task| response.observations(task)).collect()
}

impl Head {
    fn weight(&self, column: usize, k: usize) -> f64 {
        self.columns
            .binary_search(&(column as u32))
            .map_or(0.0, |at| self.weights[at * self.intercept.len() + k].into())
    }
}

impl Model {
    pub(crate) fn new(
        response: Response,
        variances: Variances,
        design: &Design<'_>,
        coefficients: &[f64],
    ) -> Self {
        let (size, layout) = (design.n_scores, &design.layout);
        let mut own = coefficients[layout.own.clone()].iter().map(|weight| *weight as f32);
        let head = |(columns, intercept): (&Vec<u32>, &[f64])| {
            let columns = if variances.own > 0.0 { columns.clone() } else { Vec::new() };
            Head {
                intercept: intercept.to_vec(),
                weights: own.by_ref().take(columns.len() * size).collect(),
                columns,
            }
        };
        Self {
            response,
            variances,
            scales: design.scales.clone(),
            intercept: coefficients[layout.intercept.clone()].to_vec(),
            weights: Matrix::from_fn(layout.shared.len() / size, size, |j, k| {
                coefficients[layout.shared.start + j * size + k]
            }),
            heads: design
                .columns
                .iter()
                .zip(coefficients[layout.task_intercepts.clone()].chunks(size))
                .map(head)
                .collect(),
        }
    }

    /// Whether its parts fit together, and are finite.
    pub fn is_sound(&self) -> bool {
        let (size, Variances { task_intercepts, shared, own }) =
            (self.response.likelihood.scores(), self.variances);
        let is_intercept = |own: &[f64]| own.len() == size && own.iter().all(|x| x.is_finite());
        let is_head = |head: &Head| {
            is_intercept(&head.intercept)
                && head
                    .columns
                    .iter()
                    .map(|j| *j as usize)
                    .chain([self.weights.n_rows()])
                    .is_sorted_by(|a, b| a < b)
                && head.weights.len() == head.columns.len() * size
                && head.weights.iter().all(|x| x.is_finite())
        };
        self.response.likelihood.is_sound()
            && self.response.size_input.is_none()
            && self.response.unit_weight > 0.0
            && [task_intercepts, shared, own]
                .iter()
                .all(|variance| (0.0..f64::INFINITY).contains(variance))
            && is_intercept(&self.intercept)
            && self.weights.n_columns() == size
            && self.weights.is_finite()
            && self.scales.len() == self.weights.n_rows()
            && self.scales.iter().all(|own| (0.0..=1.0).contains(own))
            && self.heads.iter().all(is_head)
    }

    fn head(&self, task: Option<usize>) -> Option<&Head> {
        self.heads.get(task?)
    }

    /// The scores of row `i` of `rows`. For an unseen task's classes they have the variance of the head that it lacks.
    ///
    /// # Panics
    /// If there is no such row, or it has more columns than the model.
    pub fn scores(&self, task: Option<usize>, rows: &SparseRows, i: usize) -> Vec<Normal> {
        let (head, entries) = (self.head(task), rows.row(i).map(|(j, x)| (j, x * self.scales[j])));
        let variance = match (head, self.response.likelihood.support()) {
            (None, Support::TwoClasses | Support::Classes) => {
                self.variances.task_intercepts
                    + self.variances.own * entries.clone().map(|(_, x)| x * x).sum::<f64>()
            }
            _ => 0.0,
        };
        let score = |k: usize| {
            let weight = |j: usize| self.weights[(j, k)] + head.map_or(0.0, |own| own.weight(j, k));
            self.task_intercept(task, k) + entries.clone().map(|(j, x)| x * weight(j)).sum::<f64>()
        };
        (0..self.intercept.len()).map(|k| Normal { mean: score(k), variance }).collect()
    }

    /// b + aₜ for score `k`.
    pub fn task_intercept(&self, task: Option<usize>, k: usize) -> f64 {
        self.intercept[k] + self.head(task).map_or(0.0, |own| own.intercept[k])
    }

    /// w + vₜ for score `k`, in the rows' own units.
    pub fn task_weights(&self, task: Option<usize>, k: usize) -> Vec<f64> {
        let mut weights = self.weights.column(k);
        if let Some(head) = self.head(task) {
            for (j, own) in head.columns.iter().zip(head.weights.chunks(self.intercept.len())) {
                weights[*j as usize] += f64::from(own[k]);
            }
        }
        weights.iter().zip(&self.scales).map(|(weight, scale)| weight * scale).collect()
    }

    /// A model of the tasks of `sample` alone, with the shared part frozen.
    pub fn adapt(&self, sample: Sample<'_>, observer: Observer<'_>) -> Result<Fit, Error> {
        if sample.rows.n_columns() != self.weights.n_rows() {
            return Err(Error::Shape);
        }
        self.response.checked(sample.tasks)?;
        let design = Design::new(sample, self.scales.clone(), self.intercept.len())?;
        let mut coefficients = [&self.intercept, self.weights.values()].concat();
        coefficients.resize(design.n_coefficients(), 0.0);
        let problem = Problem::new(
            &design,
            &self.response.likelihood,
            observations(&self.response, sample.tasks),
            0.0,
            observer,
        );

        let report = problem.solve(
            Variances { shared: 0.0, ..self.variances },
            Stopping::EXACT,
            &mut coefficients,
        )?;
        Ok(Fit {
            model: Self::new(self.response.clone(), self.variances, &design, &coefficients),
            report,
        })
    }
}
