//! The tasks as points in a plane.

use mtrl_linalg::{Matrix, svd};
use serde::Serialize;

use crate::Model;
use crate::body::Body;

/// Differences between heads below this share of their size are rounding.
const ROUNDING: f64 = 1e-9;
const MOST_LEVELS: usize = 100;

/// The first two principal components of the tasks' heads, intercepts included, in standard units.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TaskMap {
    /// One for each of [`Model::tasks`].
    pub points: Vec<[f64; 2]>,
    /// The share of the heads' variance along each axis.
    pub explained: [f64; 2],
}

impl Model {
    /// A map in which tasks with similar heads lie close together. There is none if all tasks have
    /// the same head.
    pub fn task_map(&self) -> Option<TaskMap> {
        let (heads, count) = (self.heads_to_map(), self.tasks().len());
        let (size, entry) = (heads.first()?.len(), |t: usize, j: usize| heads[t][j]);
        let mean = |j| (0..count).map(|t| entry(t, j)).sum::<f64>() / count as f64;
        let means: Vec<f64> = (0..size).map(mean).collect();
        let parts = svd(&Matrix::from_fn(count, size, |t, j| entry(t, j) - means[j])).ok()?;
        let top = *parts.values.first()?;
        if top <= ROUNDING * mtrl_linalg::norm(&means) {
            return None;
        }
        let total: f64 = parts.values.iter().map(|value| (value / top).powi(2)).sum();
        let mut map = TaskMap { points: vec![[0.0; 2]; count], explained: [0.0; 2] };
        for (k, value) in parts.values.iter().take(2).enumerate() {
            // The sign is free. An axis points the way that its largest entry grows.
            let largest = parts.right.row(k).iter().max_by(|a, b| a.abs().total_cmp(&b.abs()))?;
            for (point, along) in map.points.iter_mut().zip(parts.left.row(k)) {
                point[k] = largest.signum() * value * along;
            }
            map.explained[k] = (value / top).powi(2) / total;
        }
        Some(map)
    }

    /// Each task's head with its intercept. A mixed model's leaves out the levels of large categories.
    fn heads_to_map(&self) -> Vec<Vec<f64>> {
        let head = |t: usize| match &self.body {
            Body::Heads(learned) => [learned.code(Some(t)), &[learned.intercept(Some(t))]].concat(),
            Body::Mixed(model, _) => {
                let mut head = Vec::new();
                for linear in (0..self.n_scores()).map(|k| model.linear(Some(t), k)) {
                    let features = self.encoding.features.iter().zip(&linear.weights);
                    let mut intercept = linear.intercept;
                    for (feature, weights) in features.filter(|(_, own)| own.len() <= MOST_LEVELS) {
                        for (scale, weight) in feature.scales.iter().zip(weights) {
                            head.push(if feature.is_category() {
                                weight * scale.scale
                            } else {
                                *weight
                            });
                            intercept +=
                                if feature.is_category() { weight * scale.center } else { 0.0 };
                        }
                    }
                    head.push(intercept);
                }
                head
            }
        };
        (0..self.tasks().len()).map(head).collect()
    }
}
