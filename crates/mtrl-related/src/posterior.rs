//! One task's posterior under a [`Prior`].

use mtrl_linalg::{Matrix, axpy, dot, eigen};

use crate::error::Error;
use crate::factor::Factor;
use crate::prior::{Component, Prior};

/// A component with less of a task than this is passed over.
const NEGLIGIBLE: f64 = 1e-4;

/// A factor, turned so that its measurements are independent under every component.
pub(crate) struct Turned {
    pub rows: Matrix,
    targets: Vec<f64>,
    /// The variance that D gives each.
    spreads: Vec<f64>,
    pub spare: f64,
}

/// A task's belief about its components.
pub(crate) struct Posterior<'a> {
    pub task: &'a Turned,
    prior: &'a Prior,
    /// The measurements less what each centre gives them, a row for each centre.
    residuals: Matrix,
    /// The log density of the measurements under each component, less a constant.
    pub log_densities: Vec<f64>,
    /// The same under the whole prior.
    pub log_likelihood: f64,
    /// The probability of each component.
    pub shares: Vec<f64>,
}

/// What one component makes of a task.
pub(crate) struct Branch {
    pub share: f64,
    pub component: Component,
    /// Each measurement's precision, and its residual times that.
    pub precisions: Vec<f64>,
    pub pulls: Vec<f64>,
}

impl Turned {
    pub fn new(factor: &Factor, variances: &[f64]) -> Result<Self, Error> {
        let Factor { rows, targets, spare, .. } = factor;
        if targets.is_empty() {
            return Ok(Self {
                rows: rows.clone(),
                targets: Vec::new(),
                spreads: Vec::new(),
                spare: *spare,
            });
        }
        let weighted =
            Matrix::from_fn(rows.n_rows(), rows.n_columns(), |i, j| rows[(i, j)] * variances[j]);
        let spectrum = eigen(&weighted.times(rows.t()))?;
        Ok(Self {
            rows: spectrum.vectors.times(rows.view()),
            targets: spectrum.vectors.apply(targets),
            spreads: spectrum.values.iter().map(|own| own.max(0.0)).collect(),
            spare: *spare,
        })
    }

    /// The sum of its rows, each times its entry of `weights`.
    pub fn combine(&self, weights: &[f64]) -> Vec<f64> {
        let mut sum = vec![0.0; self.rows.n_columns()];
        weights
            .iter()
            .enumerate()
            .for_each(|(j, weight)| axpy(*weight, self.rows.row(j), &mut sum));
        sum
    }

    fn variances(&self, prior: &Prior, scale: f64) -> impl Iterator<Item = f64> {
        self.spreads.iter().map(move |spread| prior.precision.recip() + scale * spread)
    }
}

/// The logarithm of the sum of the densities of some `components`, each times its weight.
pub(crate) fn mix<'a>(components: impl Iterator<Item = (&'a Component, &'a f64)> + Clone) -> f64 {
    let most = components.clone().fold(f64::MIN, |most, (_, own)| most.max(*own));
    most + components
        .map(|(component, own)| component.weight * (own - most).exp())
        .sum::<f64>()
        .ln()
}

impl<'a> Posterior<'a> {
    pub fn new(task: &'a Turned, prior: &'a Prior) -> Self {
        let residual =
            |k: usize, j: usize| task.targets[j] - dot(task.rows.row(j), prior.centres.row(k));
        let residuals = Matrix::from_fn(prior.centres.n_rows(), task.targets.len(), residual);
        let mut log_densities = Vec::new();
        for alike in prior.components.chunk_by(|a, b| a.scale == b.scale) {
            let variances = Vec::from_iter(task.variances(prior, alike[0].scale));
            let log_determinant: f64 = variances.iter().map(|own| own.ln()).sum();
            let squares = |own: &Component| {
                residuals
                    .row(own.centre)
                    .iter()
                    .zip(&variances)
                    .map(|(residual, variance)| residual * residual / variance)
                    .sum::<f64>()
            };
            log_densities.extend(alike.iter().map(|own| -0.5 * (squares(own) + log_determinant)));
        }
        let log_likelihood = mix(prior.components.iter().zip(&log_densities));
        let shares = prior
            .components
            .iter()
            .zip(&log_densities)
            .map(|(component, own)| component.weight * (own - log_likelihood).exp())
            .collect();
        Self { task, prior, residuals, log_densities, log_likelihood, shares }
    }

    /// Those that matter.
    pub fn branches(&self) -> impl Iterator<Item = Branch> {
        self.prior.components.iter().zip(&self.shares).filter(|own| *own.1 > NEGLIGIBLE).map(
            |(component, share)| {
                let precisions = Vec::from_iter(
                    self.task.variances(self.prior, component.scale).map(f64::recip),
                );
                let pulls = self
                    .residuals
                    .row(component.centre)
                    .iter()
                    .zip(&precisions)
                    .map(|(residual, precision)| residual * precision)
                    .collect();
                Branch { share: *share, component: *component, precisions, pulls }
            },
        )
    }

    fn mean_of(&self, Branch { component, pulls, .. }: &Branch) -> Vec<f64> {
        let entries = self
            .task
            .combine(pulls)
            .into_iter()
            .zip(&self.prior.variances)
            .zip(self.prior.centres.row(component.centre));
        entries
            .map(|((pull, variance), centre)| centre + component.scale * variance * pull)
            .collect()
    }

    /// The head's mean.
    pub fn mean(&self) -> Vec<f64> {
        let (mut mean, total) = (
            vec![0.0; self.prior.variances.len()],
            self.shares.iter().filter(|own| **own > NEGLIGIBLE).sum::<f64>(),
        );
        self.branches()
            .for_each(|branch| axpy(branch.share / total, &self.mean_of(&branch), &mut mean));
        mean
    }

    /// Its covariance: that within each component, and that between them.
    pub fn covariance(&self) -> Matrix {
        let (mean, Prior { variances, doubts, .. }) = (self.mean(), self.prior);
        let mut covariance = Matrix::zeros(mean.len(), mean.len());
        for branch in self.branches() {
            let (Component { scale, centre, .. }, rows) = (branch.component, &self.task.rows);
            let learned = Matrix::from_fn(rows.n_rows(), mean.len(), |i, j| {
                branch.precisions[i].sqrt() * rows[(i, j)] * scale * variances[j]
            });
            let mut own = learned.t().times(learned.view()).scaled(-1.0);
            let mut apart = self.mean_of(&branch);
            axpy(-1.0, &mean, &mut apart);
            for j in 0..mean.len() {
                // The centre's error counts as far as the task's own rows leave the entry open.
                let open = 1.0 + own[(j, j)] / (scale * variances[j]);
                own[(j, j)] += scale * variances[j] + open * open * doubts[(centre, j)];
                axpy(apart[j], &apart, own.row_mut(j));
            }
            covariance.add(branch.share, &own);
        }
        covariance
    }
}
