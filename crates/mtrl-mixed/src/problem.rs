//! The Gaussian mixed model that one score's sites define, and a batch of it ready for the algebra.

use crate::features::{Features, scale_rows};
use crate::index::Index;
use crate::likelihood::Site;
use crate::prior::Prior;
use crate::sample::{Batch, Sample};

#[derive(Clone, Copy)]
pub(crate) struct Problem<'a> {
    pub sample: &'a Sample<'a>,
    pub prior: &'a Prior,
    pub index: &'a Index,
    pub sites: &'a [Site],
}

/// A batch with each row multiplied by the square root of its site's precision.
#[derive(Default)]
pub(crate) struct Whitened {
    /// The last dense column is the response: the site's target, less the centre and the indexed
    /// blocks' score.
    pub features: Features,
    /// The square root of each row's precision.
    pub roots: Vec<f64>,
}

impl Whitened {
    /// Lays the columns out for `prior`, with one more for the response.
    pub fn prepare(&mut self, prior: &Prior) {
        self.features.prepare(prior, 1);
    }

    /// Loads `batch`, given the coefficients of the `indexed` blocks.
    pub fn load(&mut self, problem: Problem<'_>, batch: &Batch, indexed: &[f64]) {
        let Problem { sample, prior, index, sites } = problem;
        let (features, sites) = (&mut self.features, &sites[batch.rows.clone()]);
        features.load_batch(prior, sample, batch);
        features.average(sample.tasks_in(batch).map(|(_, rows)| rows));
        let response = features.dense.n_columns() - 1;
        for (i, site) in sites.iter().enumerate() {
            features.dense[(i, response)] = site.target - prior.centre;
        }
        index.entries(sample, batch.rows.clone(), |i, j, value| {
            features.dense[(i, response)] -= value * indexed[j];
        });
        self.roots.clear();
        self.roots.extend(sites.iter().map(|site| site.precision.sqrt()));
        scale_rows(&mut features.dense, &self.roots);
        scale_rows(&mut features.heads, &self.roots);
    }
}
