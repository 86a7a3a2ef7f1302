//! The Gaussian mixed model that one score's sites define, and a batch of it ready for the algebra.

use std::ops::Range;

use mtrl_family::Site;
use mtrl_linalg::Matrix;
use mtrl_spec::{Design, Features};

use crate::rows::index::Index;
use crate::rows::sample::{Batch, Sample};
use mtrl_linalg::Precision;

#[derive(Clone, Copy)]
pub(crate) struct Problem<'a> {
    pub sample: &'a Sample<'a>,
    pub design: &'a Design,
    pub index: &'a Index,
    pub sites: &'a [Site],
    /// The entries of a head whose variance is too small to change the rows' covariance.
    pub negligible: &'a Range<usize>,
}

/// A batch with each row multiplied by the square root of its site's precision.
#[derive(Default)]
pub(crate) struct Whitened {
    /// The last dense column is the response: the site's target, less the centre and the sparse
    /// blocks' score.
    pub features: Features,
    /// The square root of each row's precision.
    pub roots: Vec<f64>,
}

impl Whitened {
    /// Loads `batch`, given the coefficients of the `sparse` blocks.
    pub fn load(&mut self, problem: Problem<'_>, batch: &Batch, sparse: &[f64]) {
        let Problem { sample, design, index, sites, .. } = problem;
        let (features, sites) = (&mut self.features, &sites[batch.rows.clone()]);
        features.load_tasks(design, sample.task_rows(batch));
        let response = features.dense.n_columns() - 1;
        for (i, site) in sites.iter().enumerate() {
            features.dense[(i, response)] = site.target - design.centre;
        }
        index.entries(sample, batch.rows.clone(), |i, j, value| {
            features.dense[(i, response)] -= value * sparse[j];
        });
        self.roots.clear();
        self.roots.extend(sites.iter().map(|site| site.precision.sqrt()));
        features.dense.scale_rows(&self.roots);
        features.heads.scale_rows(&self.roots);
    }
}

/// What both passes of a sweep need for a batch.
#[derive(Default)]
pub(crate) struct BatchBuffers {
    pub rows: Whitened,
    /// A product of the dense columns, with their shape.
    pub product: Matrix,
    /// Of the task in hand.
    pub precision: Precision,
}

impl BatchBuffers {
    /// Must come before the first batch of this `problem`.
    pub fn prepare(&mut self, problem: Problem<'_>) {
        // The response takes one more column.
        self.rows.features.prepare(problem.design, 1);
        self.precision.negligible = problem.negligible.clone();
    }
}
