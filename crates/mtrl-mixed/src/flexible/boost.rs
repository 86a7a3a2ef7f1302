//! Boosts trees on the marginal likelihood, in each of several folds at once.

use mtrl_data::Folds;
use mtrl_linalg::{Matrix, Random};
use mtrl_trees::{Bins, Grower, Shape};
use rayon::ScopeFifo;
use rayon::prelude::*;

use super::fold::{Fold, Setting};
use crate::Error;
use crate::design::Forest;
use crate::select::drop_slopes;
use crate::state::State;
use crate::step::Step;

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

/// The folds' forests as one, and for each row and score the value of the forest that did not see
/// it. There are none if held-out rows gain nothing.
pub(super) fn boost(
    state: &State<'_>,
    last_step: &Step,
    folds: &Folds,
) -> Result<Option<(Forest, Matrix)>, Error> {
    let (rows, n_rows) = (state.sample.tasks.rows(), state.sample.n_rows());
    let bins = Bins::learn(rows, &Forest::columns(&state.settings.inputs));
    let mut prior = state.prior.clone();
    if n_rows * prior.head_width() > MOST_HEAD_CELLS {
        drop_slopes(&mut prior, last_step, n_rows);
    }
    let (table, setting) = (bins.apply(rows), Setting::of(state, &prior)?);
    let start = |k: usize| {
        let grower =
            Grower::new(&table, shape(n_rows), Random::new(state.settings.seed, &[2, k as u64]));
        Fold::new(&setting, &table, grower, |i| folds.holds_out(k, i))
    };
    let mut folds: Vec<Fold<'_>> = (0..folds.count()).into_par_iter().map(start).collect();

    let gain = grow_while_gaining(&mut folds, n_rows as f64)?;
    if gain <= LEAST_GAIN.max(LEAST_GAIN_A_ROW * n_rows as f64) {
        return Ok(None);
    }
    let mut values = Matrix::zeros(n_rows, state.sites.len());
    let (mut trees, share) = (vec![Vec::new(); state.sites.len()], 1.0 / folds.len() as f32);
    for fold in folds {
        for (all, mut own) in trees.iter_mut().zip(fold.finish(&mut values)) {
            own.iter_mut().for_each(|tree| tree.scale(share));
            all.append(&mut own);
        }
    }
    Ok(Some((Forest { bins, trees }, values)))
}

/// Larger tables can afford deeper interactions: the leaves grow as the root of the rows.
fn shape(n_rows: usize) -> Shape {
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
    match (0..count).try_for_each(|_| fold.grow(RATE)) {
        Err(error) => *loss = Err(error),
        Ok(()) if left == 0 => *loss = fold.assess(),
        Ok(()) => scope.spawn_fifo(move |scope| take_turn(scope, fold, left - count, loss)),
    }
}
