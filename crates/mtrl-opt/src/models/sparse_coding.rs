//! A dictionary whose tasks each use few of many atoms.

use mtrl_data::Tasks;

use super::Learner;
use super::dictionary::{AtomSet, Plan};
use crate::{Activation, Error, Fit, Learned, Options, Solver};

/// Scores ⟨cₜ, Dᵀx⟩ and minimises the risk with ‖cₜ‖₁ ≤ B and each atom of norm at most 1, as in
/// section 5 of Maurer, Pontil and Romera-Paredes (2016). There may be more atoms than features.
#[derive(Debug, Clone, PartialEq)]
pub struct SparseCoding {
    rank: usize,
    head_norm: f64,
}

impl SparseCoding {
    /// K = `rank` atoms and B = `head_norm`.
    pub fn new(rank: usize, head_norm: f64) -> Self {
        Self { rank, head_norm }
    }
}

impl Learner for SparseCoding {
    fn fit_from(
        &self,
        tasks: &Tasks,
        options: &Options,
        start: Option<&Learned>,
    ) -> Result<Fit, Error> {
        let Self { rank, head_norm } = *self;
        Plan {
            rank,
            head_norm,
            set: AtomSet::Unit,
            activation: Activation::Identity,
            solver: Solver::Projected,
        }
        .fit(tasks, options, start)
    }
}
