//! The parameters of a model whose noise is not normal, as one list: θ, the family's own, and the fixed effects.

use std::ops::Range;

use mtrl_family::{Likelihood, Observation, Support};

use crate::design::layout::Layout;
use crate::design::loadings::Entry;
use crate::newton::Point;

#[derive(Debug, Clone)]
pub(crate) struct Parameters {
    pub theta: Range<usize>,
    pub family: Range<usize>,
    pub fixed: Range<usize>,
    likelihood: Likelihood,
    /// The weight of a penalty on the square of the sum of the family's parameters. It holds cut points where
    /// they are, since moving them all is the intercept's work, and it vanishes at the minimum.
    anchoring: f64,
}

impl Parameters {
    pub fn new(layout: &Layout, likelihood: &Likelihood, n_rows: f64) -> Self {
        let (n_theta, n_family) = (Entry::list(layout).len(), likelihood.parameters().len());
        Self {
            theta: 0..n_theta,
            family: n_theta..n_theta + n_family,
            fixed: n_theta + n_family..n_theta + n_family + layout.n_fixed(),
            likelihood: likelihood.clone(),
            anchoring: if likelihood.support() == Support::OrderedClasses {
                1e3 * n_rows
            } else {
                0.0
            },
        }
    }

    /// Where a fit starts. The fixed effects are zero.
    pub fn start(&self, layout: &Layout) -> Vec<f64> {
        let mut family = self.likelihood.parameters();
        let mean = if self.anchoring > 0.0 {
            family.iter().sum::<f64>() / family.len() as f64
        } else {
            0.0
        };
        family.iter_mut().for_each(|own| *own -= mean);
        Entry::list(layout)
            .iter()
            .map(Entry::start)
            .chain(family)
            .chain(self.fixed.clone().map(|_| 0.0))
            .collect()
    }

    pub fn likelihood(&self, parameters: &[f64]) -> Likelihood {
        let mut likelihood = self.likelihood.clone();
        likelihood.set_parameters(&parameters[self.family.clone()]);
        likelihood
    }

    /// The likelihoods around that at `parameters`.
    pub fn neighbours(&self, parameters: &[f64]) -> Neighbours {
        /// Small enough for the curvature, and large enough for the rounding of log gamma functions.
        const STEP: f64 = 2e-3;
        let gaps = parameters[self.family.clone()].windows(2).map(|pair| pair[1] - pair[0]);
        let step = gaps
            .filter(|_| self.anchoring > 0.0)
            .fold(STEP, |step, gap| step.min(0.01 * gap.max(1e-3)));
        let moved = |j: usize, by: f64| {
            let mut parameters = parameters[..self.family.end].to_vec();
            parameters[j] += by;
            self.likelihood(&parameters)
        };
        Neighbours {
            pairs: self.family.clone().map(|j| [moved(j, -step), moved(j, step)]).collect(),
            step,
        }
    }

    pub fn add_anchoring(&self, point: &mut Point) {
        let sum: f64 = point.parameters[self.family.clone()].iter().sum();
        point.value += self.anchoring * sum * sum;
        for j in self.family.clone() {
            point.gradient[j] += 2.0 * self.anchoring * sum;
            self.family.clone().for_each(|k| point.hessian[(j, k)] += 2.0 * self.anchoring);
        }
    }
}

/// For derivatives in a family's own parameters, by central differences.
pub(crate) struct Neighbours {
    /// For each parameter, the likelihoods a step below and above it.
    pub pairs: Vec<[Likelihood; 2]>,
    pub step: f64,
}

impl Neighbours {
    /// The parameters that a `row` depends on.
    pub fn involved(&self, row: Observation) -> Range<usize> {
        self.pairs.first().map_or(0..0, |pair| pair[0].involved(row, self.pairs.len()))
    }

    pub fn slope(&self, [below, above]: [f64; 2]) -> f64 {
        (above - below) / (2.0 * self.step)
    }

    /// The second derivative, negated.
    pub fn curvature(&self, [below, above]: [f64; 2], here: f64) -> f64 {
        (2.0 * here - below - above) / self.step.powi(2)
    }
}
