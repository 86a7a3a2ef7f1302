//! The tasks as points in a plane.

use mtrl_linalg::{Matrix, svd};
use serde::Serialize;

use crate::model::Model;

/// Differences between heads below this share of their size are rounding.
const ROUNDING: f64 = 1e-9;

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
        let count = self.tasks().len();
        let heads: Vec<Vec<f64>> =
            (0..count).map(|t| self.body.standard_head(&self.encoding, t)).collect();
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
}
