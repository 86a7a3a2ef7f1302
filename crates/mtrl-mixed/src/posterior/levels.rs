//! The posterior variances of the sparse coefficients, and what their uncertainty does to a task.
//!
//! The exact covariance of thousands of levels is out of reach, so tasks pass messages: each task
//! tells each of its levels how much it learned about it, given what the other tasks told that level
//! in the last sweep. This is belief propagation. It is exact for a category that is nested in the
//! tasks or that they are nested in, and close for a crossed one. Each block is taken by itself,
//! with the others known.

use std::ops::Range;

use mtrl_linalg::{Matrix, axpy, dot};

use super::problem::Problem;
use crate::error::Error;
use crate::rows::index::{Cell, Cells, SparseBlock};
use mtrl_linalg::{Precision, column_dots};

/// What the tasks have told the sparse coefficients.
#[derive(Debug, Clone, Default)]
pub(crate) struct Messages {
    /// For each coefficient, the sum of the precisions that it was sent.
    pub totals: Vec<f64>,
    /// For each task, block and row, the precision that the row's cell sent, kept with the
    /// cell's first row.
    pub sent: Vec<f32>,
}

/// One task's part of a sweep, which each block's uncertainty changes in turn.
pub(crate) struct TaskLeverages<'a> {
    /// The task's rows in the sample.
    pub rows: Range<usize>,
    /// The square roots of their precisions, and their whitened features Z.
    pub roots: &'a [f64],
    pub features: &'a [f64],
    /// The diagonals of V⁻¹ and of ZᵀV⁻¹Z, with every sparse coefficient known.
    pub own_rows: &'a [f64],
    pub own_features: &'a [f64],
    /// The factors by which the blocks' uncertainty shrinks those two.
    pub row_factors: &'a mut [f64],
    pub feature_factors: &'a mut [f64],
    /// The task's part of [`Messages::sent`].
    pub sent: &'a mut [f32],
    /// The sums that its messages are added to, as in [`Messages::totals`].
    pub totals: &'a mut [f64],
}

/// Buffers that one thread reuses from task to task.
#[derive(Default)]
pub(crate) struct BeliefPropagation {
    pub precision: Precision,
    /// Z with the levels' share taken out, and V⁻¹ times it.
    absorbed: Matrix,
    solved: Matrix,
    /// The diagonal of their product.
    left: Vec<f64>,
    /// One for each cell.
    absorptions: Vec<Absorption>,
    cell_values: Vec<f64>,
    cell_solved: Vec<f64>,
    cell_sum: Vec<f64>,
}

/// One cell, whose level has the `prior_precision` that the other tasks leave it.
#[derive(Clone, Copy)]
struct Absorption {
    prior_precision: f64,
    /// The sum of the cell's precisions.
    precision: f64,
    /// The share of the cell's weighted mean that whitening by the level takes from each row.
    share: f64,
}

impl Absorption {
    fn new(prior_precision: f64, precision: f64) -> Self {
        Self {
            prior_precision,
            precision,
            share: 1.0 - (prior_precision / (prior_precision + precision)).sqrt(),
        }
    }
}

impl BeliefPropagation {
    /// Sends the task's messages to every block, given the `last` sweep's totals. Returns the sum
    /// over its rows of their precision times the variance of their sparse score.
    pub fn pass(
        &mut self,
        problem: Problem<'_>,
        last: &[f64],
        task: &mut TaskLeverages<'_>,
    ) -> Result<f64, Error> {
        let mut uncertainty = 0.0;
        for (b, block) in problem.index.blocks.iter().enumerate() {
            let precision = problem.design.sparse[b].variance.value.recip().min(1e100);
            let sender = Sender { block, b, precision, last: &last[block.coefficients.clone()] };
            uncertainty += match &block.cells {
                Some(cells) => self.pass_to_levels(&sender, cells, task)?,
                None => pass_to_numbers(&sender, problem, task),
            };
        }
        Ok(uncertainty)
    }

    /// With N the covariance that the noise and the levels give the rows, the whole is N + ZZᵀ. Its
    /// inverse is that of I + Z′Z′ᵀ between two factors N^(−½), for Z′ = N^(−½)Z.
    fn pass_to_levels(
        &mut self,
        sender: &Sender<'_>,
        cells: &Cells,
        task: &mut TaskLeverages<'_>,
    ) -> Result<f64, Error> {
        let (n_rows, width) = (task.rows.len(), task.own_features.len());
        self.absorb(sender, cells, task);
        self.precision.factorise(self.absorbed.values(), n_rows, width)?;
        self.precision.solve_features(self.absorbed.values(), &mut self.solved);
        column_dots(self.absorbed.values(), self.solved.values(), width, &mut self.left);
        for (j, factor) in task.feature_factors.iter_mut().enumerate() {
            *factor *= ratio(self.left[j], task.own_features[j]);
        }

        let mut uncertainty = 0.0;
        for (c, cell) in cells.of_task(task.rows.clone()).enumerate() {
            let (absorption, slot) = (self.absorptions[c], sender.slot(&cell, task));
            let overlap = self.shrink_rows(&cell, absorption, task);
            let Absorption { prior_precision, precision, .. } = absorption;
            let message = precision * overlap * prior_precision
                / (prior_precision + precision * (1.0 - overlap));
            task.sent[slot] = message.min(1e38) as f32;
            task.totals[sender.block.coefficients.start + cell.level] += f64::from(task.sent[slot]);
            uncertainty += precision / (prior_precision + message);
        }
        Ok(uncertainty)
    }

    /// Multiplies the factors of a cell's rows. Returns uᵀ(I + Z′Z′ᵀ)⁻¹u for the level's column u of unit length.
    #[inline]
    fn shrink_rows(
        &mut self,
        cell: &Cell<'_>,
        absorption: Absorption,
        task: &mut TaskLeverages<'_>,
    ) -> f64 {
        if let Some(i) = cell.only_row() {
            let overlap = self.precision.diagonal(i).min(1.0);
            task.row_factors[i] *=
                ratio(overlap * (1.0 - absorption.share).powi(2), task.own_rows[i]);
            return overlap;
        }
        let unit = absorption.precision.sqrt().recip();
        self.cell_values.clear();
        self.cell_values.extend(cell.rows.iter().map(|i| unit * task.roots[*i as usize]));
        self.precision.solve_within(cell.rows, &self.cell_values, &mut self.cell_solved);
        let overlap = dot(&self.cell_values, &self.cell_solved).clamp(0.0, 1.0);
        for ((i, value), solved) in cell.rows.iter().zip(&self.cell_values).zip(&self.cell_solved) {
            let (i, taken) = (*i as usize, absorption.share * value);
            let left = self.precision.diagonal(i) - 2.0 * taken * solved + taken * taken * overlap;
            task.row_factors[i] *= ratio(left, task.own_rows[i]);
        }
        overlap
    }

    /// Sets Z′, and each cell's absorption.
    fn absorb(&mut self, sender: &Sender<'_>, cells: &Cells, task: &TaskLeverages<'_>) {
        let width = task.own_features.len();
        self.absorbed.resize(task.rows.len(), width);
        self.absorbed.values_mut().copy_from_slice(task.features);
        self.absorptions.clear();
        for cell in cells.of_task(task.rows.clone()) {
            let absorption = sender.absorption(&cell, task);
            self.absorptions.push(absorption);
            if let Some(i) = cell.only_row() {
                axpy(
                    -absorption.share,
                    &task.features[i * width..][..width],
                    self.absorbed.row_mut(i),
                );
                continue;
            }
            let rows = || cell.rows.iter().map(|i| (*i as usize, task.roots[*i as usize]));
            self.cell_sum.clear();
            self.cell_sum.resize(width, 0.0);
            rows().for_each(|(i, root)| axpy(root, self.absorbed.row(i), &mut self.cell_sum));
            let factor = -absorption.share / absorption.precision;
            rows().for_each(|(i, root)| {
                axpy(factor * root, &self.cell_sum, self.absorbed.row_mut(i))
            });
        }
    }
}

/// Each of very many numbers hears little from any one row, so the rows share one cavity, and
/// the block's uncertainty is independent noise on each of them.
fn pass_to_numbers(sender: &Sender<'_>, problem: Problem<'_>, task: &mut TaskLeverages<'_>) -> f64 {
    let (block, totals) =
        (&sender.block.block, &mut task.totals[sender.block.coefficients.clone()]);
    let (mut uncertainty, mut factors) = (0.0, 0.0);
    for (i, row) in problem.sample.inputs(task.rows.clone()).iter().enumerate() {
        let (precision, mut variance) = (task.roots[i].powi(2), 0.0);
        block.entries(row, |j, x| variance += x * x / (sender.precision + sender.last[j]));
        let factor = 1.0 / (1.0 + task.own_rows[i] * precision * variance);
        block.entries(row, |j, x| totals[j] += x * x * precision * task.own_rows[i] * factor);
        task.row_factors[i] *= factor;
        uncertainty += precision * variance;
        factors += factor;
    }
    mtrl_linalg::scale(factors / task.rows.len() as f64, task.feature_factors);
    uncertainty
}

/// The block that messages go to.
struct Sender<'a> {
    block: &'a SparseBlock,
    /// Its place among the blocks.
    b: usize,
    /// That of its prior.
    precision: f64,
    last: &'a [f64],
}

impl Sender<'_> {
    /// The place of a cell's message in `task.sent`.
    #[inline]
    fn slot(&self, cell: &Cell<'_>, task: &TaskLeverages<'_>) -> usize {
        self.b * task.rows.len() + cell.rows[0] as usize
    }

    #[inline]
    fn absorption(&self, cell: &Cell<'_>, task: &TaskLeverages<'_>) -> Absorption {
        let precision = cell.rows.iter().map(|i| task.roots[*i as usize].powi(2)).sum();
        let from_other_tasks = self.last[cell.level] - f64::from(task.sent[self.slot(cell, task)]);
        Absorption::new(self.precision + from_other_tasks.max(0.0), precision)
    }
}

/// `part` over `whole`, which rounding must not push out of (0, 1].
#[inline]
fn ratio(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { (part / whole).clamp(1e-12, 1.0) } else { 1.0 }
}
