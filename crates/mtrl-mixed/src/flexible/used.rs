//! What a model uses beyond straight lines.

use crate::design::Dense;
use crate::prior::Term;
use crate::{Model, Trend};

/// The parts of a model that are not linear in its inputs.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Used {
    /// The inputs with a curve that all tasks share.
    pub shared_curves: Vec<usize>,
    /// The inputs with a curve for each task.
    pub task_curves: Vec<usize>,
    /// How many trees there are, over all folds and scores.
    pub trees: usize,
    /// How many kernel features there are.
    pub kernel_features: usize,
    /// What becomes of trends after the last time, if time is an input.
    pub trend: Option<Trend>,
}

impl Model {
    /// What the model uses beyond straight lines.
    pub fn used(&self) -> Used {
        let prior = &self.shared.prior;
        let curves = |terms: &[Term<Dense>]| {
            let input = |term: &Term<Dense>| match term.block {
                Dense::Curve { input, .. } => Some(input),
                _ => None,
            };
            terms.iter().filter_map(input).collect()
        };
        Used {
            shared_curves: curves(&prior.mean),
            task_curves: curves(&prior.heads),
            trees: prior.forest.iter().flat_map(|own| &own.trees).map(Vec::len).sum(),
            kernel_features: prior.kernel.as_ref().map_or(0, |own| own.width()),
            trend: self.shared.trend,
        }
    }
}
