//! Trees are boosted on what is left, in each of several folds at once, and kept if held-out rows gain. A
//! training row gets the value of the trees that did not see it, so the model learns how good they are on
//! new rows.

use mtrl_data::{Folds, Team};
use mtrl_linalg::{Matrix, Random};
use mtrl_mixed::{Error, Fitter, FrozenMean, Step};
use mtrl_spec::{Block, FixedTerm, Forest, Grouping, Pool, RandomTerm, Spec, Variance};
use mtrl_trees::{Binned, Bins, Grower, Shape, Tree};
use rayon::ScopeFifo;
use rayon::prelude::*;

use super::slopes;
use crate::options::Options;

/// The share of Newton's step that each tree takes.
const RATE: f32 = 0.1;
const MOST_TREES: usize = 1000;
const FEWEST_LEAVES: usize = 6;
const MOST_LEAVES: usize = 40;
/// A leaf needs this many rows, and is shrunk as if by as many more with no residual.
const LEAF_ROWS: f32 = 10.0;
/// The share of the columns that a split chooses from.
const COLUMN_SHARE: f64 = 0.5;
/// The held-out rows are looked at after this many trees, or a fifth as many as there are.
const FEWEST_AT_ONCE: usize = 6;
/// Growing goes on while it gains this much log likelihood on a held-out row for each tree.
const WORTHWHILE: f64 = 1e-5;
/// The trees are kept if they gain this much in all, and so much on each row.
const LEAST_GAIN: f64 = 4.0;
const LEAST_GAIN_A_ROW: f64 = 3e-4;
/// The folds hold 24 bytes for each head feature of each row. Beyond this many, about 100 MB, they do
/// without the slopes that are too faint to matter.
const MOST_HEAD_CELLS: usize = 4_000_000;

/// The variance that the tasks' factors on the trees start from.
const FIRST_FACTOR_VARIANCE: f64 = 0.03;
/// A row's value from the trees shows that its own target was left out, so an extreme factor can fit a
/// task's outlier. The factors' variance is learned with each clipped at this many standard errors.
const FACTOR_CLIP: f64 = 2.0;

/// The trees' column is made from this many forests, each of which has not seen one fold of the rows. A
/// small table can ill spare a quarter of its rows, and its trees are quickly grown.
pub fn boosting_folds(n_rows: usize) -> usize {
    if n_rows <= 10_000 { 8 } else { 4 }
}

/// Gives the model trees, if held-out rows gain by them. Of a table in parts, the lead grows them on its own rows.
pub(crate) fn add_trees(
    fitter: &mut Fitter<'_>,
    options: &Options,
    last_step: &Step,
    folds: &Folds,
) -> Result<(), Error> {
    let team = fitter.tasks().team().clone();
    let (grown, values) =
        if team.leads() { boost(fitter, options, last_step, folds)? } else { None }.unzip();
    let Some((bins, trees)) = team.first(grown.map(|own| (own.bins, own.trees))) else {
        return Ok(());
    };
    let forest = Forest { bins, trees };
    let values = values.unwrap_or_else(|| {
        let rows = fitter.tasks().rows();
        let mut values = Matrix::zeros(rows.len(), forest.width());
        rows.iter().enumerate().for_each(|(i, row)| forest.write(row, values.row_mut(i)));
        values
    });
    add_terms(&mut fitter.spec, options, &values, &team);
    fitter.add_forest(forest, &values);
    Ok(())
}

/// An effect for each column of the trees' `values`, which may differ between tasks.
fn add_terms(spec: &mut Spec, options: &Options, values: &Matrix, team: &Team) {
    let (first, count) = (spec.inputs.n_cells(), team.sum(values.n_rows() as f64));
    for k in 0..values.n_columns() {
        let centre = team.sum(values.rows().iter().map(|row| row[k]).sum()) / count;
        let squares = values.rows().iter().map(|row| (row[k] - centre).powi(2));
        let variance = (team.sum(squares.sum()) / count).max(1e-12 * spec.response.origin.unit);
        let block = Block::Line { input: first + k, centre, slope: variance.sqrt().recip() };
        spec.fixed.push(FixedTerm::new(block.clone(), Variance::learned(variance, Pool::Alone)));
        if options.slopes.is_none() {
            let mut of_factors = Variance::learned(FIRST_FACTOR_VARIANCE * variance, Pool::Alone);
            of_factors.prior.clip = Some(FACTOR_CLIP);
            spec.random.push(RandomTerm::scalar(Grouping::Task, block, of_factors));
        }
    }
}

/// The folds' forests as one, and for each row and score the value of the forest that did not see it.
fn boost(
    fitter: &Fitter<'_>,
    options: &Options,
    last_step: &Step,
    folds: &Folds,
) -> Result<Option<(Forest, Matrix)>, Error> {
    let (rows, mut spec) = (fitter.tasks().rows(), fitter.spec.clone());
    let (n_rows, n_scores) = (rows.len(), spec.response.likelihood.scores());
    let head_width = spec.blocks_by(Grouping::Task).map(Block::width).sum::<usize>() + spec.rank();
    if n_rows * head_width > MOST_HEAD_CELLS {
        slopes::drop_faint(&mut spec, last_step, options, n_rows);
    }
    let bins = Bins::learn(rows, &options.tree_columns());
    let (table, frozen) = (bins.apply(rows), FrozenMean::new(fitter, &spec)?);
    let start = |k: usize| {
        let (held_out, training): (Vec<u32>, _) =
            (0..n_rows as u32).partition(|i| folds.holds_out(k, *i as usize));
        Fold {
            scores: frozen.fold((0..n_rows).map(|i| folds.holds_out(k, i)).collect()),
            table: &table,
            grower: Grower::new(&table, shape(n_rows), Random::new(options.seed, &[2, k as u64])),
            trees: vec![Vec::new(); n_scores],
            held_out_sums: Matrix::zeros(held_out.len(), n_scores),
            training,
            held_out,
        }
    };
    let mut folds: Vec<Fold<'_>> = (0..folds.count()).into_par_iter().map(start).collect();
    if grow_while_gaining(&mut folds, n_rows as f64)?
        <= LEAST_GAIN.max(LEAST_GAIN_A_ROW * n_rows as f64)
    {
        return Ok(None);
    }

    let (mut trees, share) = (vec![Vec::new(); n_scores], 1.0 / folds.len() as f32);
    let mut values = Matrix::zeros(n_rows, n_scores);
    for fold in folds {
        for (i, sums) in fold.held_out.iter().zip(fold.held_out_sums.rows().iter()) {
            values.row_mut(*i as usize).copy_from_slice(sums);
        }
        for (all, mut own) in trees.iter_mut().zip(fold.trees) {
            own.iter_mut().for_each(|tree| tree.scale(share));
            all.append(&mut own);
        }
    }
    Ok(Some((Forest { bins, trees }, values)))
}

/// One fold's boosting.
struct Fold<'a> {
    scores: mtrl_mixed::Fold<'a>,
    table: &'a Binned,
    grower: Grower<'a>,
    training: Vec<u32>,
    held_out: Vec<u32>,
    /// The trees of each score.
    trees: Vec<Vec<Tree>>,
    /// Their sums, with a row for each of `held_out`.
    held_out_sums: Matrix,
}

impl Fold<'_> {
    /// Grows one more tree for each score.
    fn grow(&mut self) -> Result<(), Error> {
        for (k, trees) in self.trees.iter_mut().enumerate() {
            let mut tree = self.grower.grow(&self.training, self.scores.gradients(k)?);
            tree.scale(RATE);
            let scores = self.scores.scores_mut(k);
            self.grower.add_values(&tree, scores);
            for (at, i) in self.held_out.iter().map(|i| *i as usize).enumerate() {
                let value = f64::from(tree.value(self.table.row(i)));
                scores[i] += value;
                self.held_out_sums[(at, k)] += value;
            }
            trees.push(tree);
        }
        Ok(())
    }
}

/// Larger tables can afford deeper interactions: the leaves grow as the root of the rows.
pub(crate) fn shape(n_rows: usize) -> Shape {
    let leaves = (n_rows / 25).isqrt().clamp(FEWEST_LEAVES, MOST_LEAVES);
    let mut shape = Shape::new(leaves);
    (shape.leaf_rows, shape.ridge_rows, shape.column_share) = (LEAF_ROWS, LEAF_ROWS, COLUMN_SHARE);
    shape
}

/// Grows the folds in step until their held-out rows stop gaining. Returns the best gain in log
/// likelihood on the way.
///
/// The trees beyond the best are kept. The shared mean has seen the held-out rows, so they ask for too
/// few; and the last fit can shrink a forest, but not add to it.
fn grow_while_gaining(folds: &mut [Fold<'_>], n_rows: f64) -> Result<f64, Error> {
    // The sites first settle to the folds' own rows.
    grow(folds, 0)?;
    let start = grow(folds, 0)?;
    let (mut count, mut best_gain) = (0, 0.0);
    let (mut worthwhile_count, mut worthwhile_loss) = (0, start);
    while count < MOST_TREES
        && count < worthwhile_count + (worthwhile_count / 3).max(3 * FEWEST_AT_ONCE)
    {
        let more = (count / 5).max(FEWEST_AT_ONCE);
        let loss = grow(folds, more)?;
        count += more;
        best_gain = f64::max(best_gain, start - loss);
        if worthwhile_loss - loss > WORTHWHILE * n_rows * (count - worthwhile_count) as f64 {
            (worthwhile_count, worthwhile_loss) = (count, loss);
        }
    }
    Ok(best_gain)
}

/// Gives each fold `more` trees, and returns the negative log likelihood of all the held-out rows.
fn grow(folds: &mut [Fold<'_>], more: usize) -> Result<f64, Error> {
    let mut losses = Vec::from_iter(folds.iter().map(|_| Ok(0.0)));
    rayon::scope_fifo(|scope| {
        for (fold, loss) in folds.iter_mut().zip(&mut losses) {
            scope.spawn_fifo(move |scope| take_turn(scope, fold, more, loss));
        }
    });
    losses.into_iter().sum()
}

/// Grows half of the trees that are `left`, and goes to the back of the queue. Folds that take turns
/// end together, however many threads there are and however fast each is.
fn take_turn<'scope>(
    scope: &ScopeFifo<'scope>,
    fold: &'scope mut Fold<'_>,
    left: usize,
    loss: &'scope mut Result<f64, Error>,
) {
    let count = left.div_ceil(2);
    match (0..count).try_for_each(|_| fold.grow()) {
        Err(error) => *loss = Err(error),
        Ok(()) if left == 0 => *loss = fold.scores.assess(),
        Ok(()) => scope.spawn_fifo(move |scope| take_turn(scope, fold, left - count, loss)),
    }
}
