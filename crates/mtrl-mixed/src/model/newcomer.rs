//! What predicts for a task that was never seen.
//!
//! The shared mean holds the effects within tasks, and leaves to the heads whatever tells one task from another. But a new
//! task's row has no head to go by, and its own cells are evidence of what kind of task it is. So this is a second model,
//! of the mean over all tasks, which takes the shared mean's score as one of its columns.

use std::sync::Arc;

use mtrl_family::Likelihood;
use mtrl_linalg::{Matrix, dot};
use mtrl_spec::{Block, Forest};

/// The model of a task that was never seen.
///
/// A row's cells are its inputs and then its cues: the shared mean's scores, and its levels' entries of `levels`.
#[derive(Debug, Clone, PartialEq)]
pub struct Newcomer {
    /// What its scores are those of.
    pub likelihood: Likelihood,
    /// The large categories.
    pub levels: Vec<LevelMeans>,
    /// The columns that are made of the cells,
    pub blocks: Vec<Block>,
    /// and for each score a row of their weights.
    pub weights: Matrix,
    /// Trees on the cells, whose sums are added.
    pub forest: Option<Arc<Forest>>,
    /// No score is higher than this.
    pub ceiling: Option<f64>,
    /// Where its intervals lie.
    pub doubt: Doubt,
    /// How it hands over to a task's head, if it has any part once the task has rows.
    pub hand_over: Option<HandOver>,
}

/// The belief behind an unseen task's interval.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Doubt {
    /// The typical task's score less the newcomer's. It is below zero for counts, whose mean is that of a few large tasks.
    pub shift: f64,
    /// The factor on the variance between tasks.
    pub variance_share: f64,
}

/// Tasks that come after the fit start from the newcomer.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct HandOver {
    /// The first of them.
    pub first_task: usize,
    /// The share of the variance between tasks that the newcomer leaves unexplained.
    pub unexplained: f64,
}

/// How far the tasks that have each level of a category lie from the shared mean.
#[derive(Debug, Clone, PartialEq)]
pub struct LevelMeans {
    /// The category.
    pub input: usize,
    /// A row for each level, with an entry for each score.
    pub values: Matrix,
}

impl LevelMeans {
    /// Appends the entries of the level that `row` has, or zeros.
    pub fn extend(&self, row: &[f64], cells: &mut Vec<f64>) {
        match (0.0..self.values.n_rows() as f64).contains(&row[self.input]) {
            true => cells.extend(self.values.row(row[self.input] as usize)),
            false => cells.resize(cells.len() + self.values.n_columns(), 0.0),
        }
    }
}

impl Newcomer {
    /// The columns that some `blocks` make of each row of `cells`.
    pub fn columns(blocks: &[Block], cells: &Matrix) -> Matrix {
        let (mut columns, mut at) =
            (Matrix::zeros(cells.n_rows(), blocks.iter().map(Block::width).sum()), 0);
        for block in blocks {
            block.write(cells.values(), 1.0, &mut columns, at);
            at += block.width();
        }
        columns
    }

    /// The scores of a `row` to which the shared mean gives these `shared` ones.
    pub(crate) fn scores(&self, row: &[f64], shared: impl Iterator<Item = f64>) -> Vec<f64> {
        let mut cells: Vec<f64> = row.iter().copied().chain(shared).collect();
        self.levels.iter().for_each(|own| own.extend(row, &mut cells));
        let mut scores = vec![0.0; self.weights.n_rows()];
        self.forest.iter().for_each(|forest| forest.write(&cells, &mut scores));
        let columns =
            Self::columns(&self.blocks, &Matrix::from_fn(1, cells.len(), |_, j| cells[j]));
        for (score, weights) in scores.iter_mut().zip(self.weights.rows().iter()) {
            *score = (*score + dot(weights, columns.values()))
                .clamp(f64::NEG_INFINITY, self.ceiling.unwrap_or(f64::INFINITY));
        }
        scores
    }

    /// Whether a loaded one suits a model with this `likelihood` and so many inputs.
    pub(crate) fn suits(&self, likelihood: &Likelihood, n_inputs: usize) -> bool {
        let scores = likelihood.scores();
        let n_cells = n_inputs + scores * (1 + self.levels.len());
        self.likelihood.is_sound()
            && (self.likelihood.support(), self.likelihood.classes())
                == (likelihood.marginal(0.0).support(), likelihood.classes())
            && self.levels.iter().all(|own| {
                own.input < n_inputs && own.values.n_columns() == scores && own.values.is_finite()
            })
            && self.blocks.iter().all(|block| block.is_sound(n_cells))
            && [self.weights.n_rows(), self.weights.n_columns()]
                == [scores, self.blocks.iter().map(Block::width).sum()]
            && self.weights.is_finite()
            && self.forest.iter().all(|forest| forest.width() == scores && forest.is_sound(n_cells))
            && self.ceiling.is_none_or(f64::is_finite)
            && (0.0..f64::INFINITY).contains(&self.doubt.variance_share)
            && self.doubt.shift.is_finite()
            && self.hand_over.is_none_or(|own| own.unexplained > 0.0 && own.unexplained <= 1.0)
    }
}
