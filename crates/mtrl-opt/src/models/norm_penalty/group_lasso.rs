//! The group lasso, by accelerated proximal gradient on all weights at once.

use mtrl_data::Tasks;
use mtrl_linalg::Matrix;

use super::{Norm, Problem};
use crate::learned::Representation;
use crate::models::Learner;
use crate::solve::proximal::{self, Composite};
use crate::solve::{Budget, Ending};
use crate::{Error, Fit, Learned, Options};

/// Minimises risk + λ/√T · Σⱼ‖W₍·ⱼ₎‖, so that all tasks use the same few features. A new task is
/// fitted by ridge on those. It stops on the duality gap.
#[derive(Debug, Clone, PartialEq)]
pub struct GroupLasso {
    penalty: f64,
}

impl GroupLasso {
    /// The model with λ = `penalty`.
    pub fn new(penalty: f64) -> Self {
        Self { penalty }
    }

    /// One fit for each penalty, each started from the one before. Descending order is fastest.
    pub fn path(tasks: &Tasks, penalties: &[f64], options: &Options) -> Result<Vec<Fit>, Error> {
        super::path::<Self>(tasks, penalties, options, None)
    }

    /// The smallest penalty that keeps no feature.
    pub fn largest_penalty(tasks: &Tasks, options: &Options) -> Result<f64, Error> {
        super::largest_penalty::<Self>(tasks, options)
    }
}

impl Learner for GroupLasso {
    fn fit_from(
        &self,
        tasks: &Tasks,
        options: &Options,
        start: Option<&Learned>,
    ) -> Result<Fit, Error> {
        super::fit_one::<Self>(tasks, self.penalty, options, start)
    }
}

/// The norm of each feature's weights, given rows of `width` numbers that end in an intercept.
fn group_norms(rows: &[f64], width: usize) -> Vec<f64> {
    let mut squares = vec![0.0; width - 1];
    rows.chunks_exact(width)
        .for_each(|row| squares.iter_mut().zip(row).for_each(|(sum, w)| *sum += w * w));
    squares.into_iter().map(f64::sqrt).collect()
}

impl Norm for GroupLasso {
    fn dual(gradient: &Matrix) -> Result<f64, Error> {
        Ok(group_norms(gradient.values(), gradient.n_columns()).into_iter().fold(0.0, f64::max))
    }

    fn minimise(
        problem: &mut Problem<'_>,
        point: &mut Matrix,
        budget: &mut Budget<'_>,
    ) -> Result<Ending, Error> {
        proximal::minimise(&mut Groups(problem), point.values_mut(), budget.tolerance, budget)
    }

    fn factor(point: &Matrix) -> Result<(Representation, Matrix), Error> {
        let norms = group_norms(point.values(), point.n_columns());
        let (features, scales): (Vec<usize>, Vec<f64>) = norms
            .iter()
            .map(|norm| norm.sqrt())
            .enumerate()
            .filter(|(_, scale)| *scale > 0.0)
            .unzip();
        let codes = Matrix::from_fn(point.n_rows(), features.len(), |t, k| {
            point[(t, features[k])] / scales[k]
        });
        Ok((Representation::Selection { features, scales }, codes))
    }
}

struct Groups<'a, 'b>(&'a mut Problem<'b>);

impl Composite for Groups<'_, '_> {
    fn evaluate(&mut self, point: &[f64], gradient: &mut [f64]) -> f64 {
        let value = self.0.risk.evaluate(point, gradient);
        self.0.intercepts.hold(gradient);
        value
    }

    fn metric(&self, _point: &[f64]) -> Vec<f64> {
        let tasks = self.0.tasks;
        let per_task =
            self.0.options.loss.smoothed(0.0).typical_curvature() / tasks.n_tasks() as f64;
        let powers = crate::models::spectrum::mean_squares(tasks, 256);
        let least = 0.1 * powers.iter().sum::<f64>() / powers.len().max(1) as f64 + 1e-100;
        let row: Vec<f64> = powers
            .iter()
            .map(|power| 2.0 * per_task * power.max(least))
            .chain([2.0 * per_task])
            .collect();
        row.repeat(tasks.n_tasks())
    }

    fn shrink(&self, point: &mut [f64], metric: &[f64], stiffness: f64) -> Result<f64, Error> {
        let Problem { intercepts, strength, .. } = *self.0;
        let norms = group_norms(point, intercepts.width);
        let kept: Vec<f64> = norms
            .iter()
            .zip(metric)
            .map(|(norm, m)| (1.0 - strength / (stiffness * m * norm)).max(0.0))
            .collect();
        point
            .chunks_exact_mut(intercepts.width)
            .for_each(|row| row.iter_mut().zip(&kept).for_each(|(w, kept)| *w *= kept));
        intercepts.shrink(point, 1.0 / (stiffness * metric[intercepts.width - 1]));
        Ok(strength * mtrl_linalg::dot(&norms, &kept) + intercepts.cost(point))
    }

    fn gap(&mut self, point: &mut [f64]) -> Result<Option<f64>, Error> {
        let width = self.0.intercepts.width;
        let mut centred = Matrix::new(point.len() / width, width, point.to_vec())?;
        Ok(Some(
            self.0.certify::<GroupLasso>(&mut centred, group_norms(point, width).iter().sum())?.1,
        ))
    }
}
