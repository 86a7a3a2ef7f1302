//! Trees beside the lines. Each fold grows its own without its tasks, and the newcomer has the mean of them all.
//!
//! Lines that are fitted to a few dozen tasks can be far off for the next, in ways that held-out tasks need not show. So the
//! trees do not start from them but from half of them, and the two kinds of model check each other.

use mtrl_family::Normal;
use mtrl_linalg::{Matrix, Random};
use mtrl_mixed::{Error, Observer};
use mtrl_spec::Forest;
use mtrl_trees::{Binned, Bins, Column, Gradient, Grower, Tree};
use rayon::prelude::*;

use super::examples::{Examples, Expansions};
use super::lines::Lines;
use crate::options::Options;
use crate::rules::trees::shape;

/// The share of Newton's step that each tree takes.
const RATE: f32 = 0.1;
const MOST_TREES: usize = 400;
/// The held-out tasks are looked at after this many trees, or a fifth as many as there are.
const FEWEST_AT_ONCE: usize = 5;
/// Growing ends once this many looks in a row have not lowered their loss by this share.
const PATIENCE: usize = 3;
const WORTHWHILE: f64 = 1e-3;
/// A leaf needs as many rows as a task has, or as this many would have.
const FEWEST_PARTS: usize = 50;
/// No row asks for a longer step than this. A count far above its mean would ask for a huge one.
const LONGEST_STEP: f64 = 4.0;

/// One fold's boosting.
struct Fold<'a> {
    examples: &'a Examples,
    table: &'a Binned,
    grower: Grower<'a>,
    training: Vec<u32>,
    held_out: Vec<usize>,
    scores: Matrix,
    /// The trees of each score.
    trees: Vec<Vec<Tree>>,
}

/// The trees, if held-out tasks gain by any. The `lines` then become those that go with them.
pub(super) fn grow(
    examples: &Examples,
    lines: &mut Lines,
    options: &Options,
    observer: Observer<'_>,
) -> Result<Option<Forest>, Error> {
    if examples.n_folds < 2 {
        return Ok(None);
    }
    let mut kinds = options.tree_columns();
    kinds.resize(examples.cells.n_columns(), Column::Number);
    let bins = Bins::learn(examples.cells.rows(), &kinds);
    let (table, columns) = (bins.apply(examples.cells.rows()), examples.columns());
    // A leaf within one task would learn that task, and nothing about the next.
    let (mut shape, tasks) =
        (shape(examples.rows.len()), examples.rows.chunk_by(|a, b| a.task == b.task).count());
    shape.leaf_rows =
        shape.leaf_rows.max(examples.rows.len() as f32 / tasks.max(FEWEST_PARTS) as f32);
    let halved: Vec<Matrix> =
        lines.of_folds.iter().map(|weights| halve(weights, &columns)).collect();
    let start = |(k, weights): (usize, &Matrix)| {
        let (held_out, training): (Vec<usize>, Vec<usize>) =
            (0..examples.rows.len()).partition(|i| examples.rows[*i].fold == k);
        Fold {
            examples,
            table: &table,
            grower: Grower::new(&table, shape, Random::new(options.seed, &[4, k as u64])),
            training: training.into_iter().map(|i| i as u32).collect(),
            held_out,
            scores: columns.times(weights.t()),
            trees: vec![Vec::new(); examples.n_scores()],
        }
    };
    let mut folds: Vec<Fold<'_>> = halved.iter().enumerate().map(start).collect();
    let (best, boosted) = grow_while_gaining(examples, &mut folds, observer)?;
    let Some((part, blend)) = blend(examples, &lines.held_out, &boosted) else { return Ok(None) };
    lines.held_out = blend;
    let (mut trees, share) = (vec![Vec::new(); examples.n_scores()], part / folds.len() as f64);
    lines.weights = lines.weights.clone().scaled(1.0 - part);
    for (fold, weights) in folds.into_iter().zip(&halved) {
        lines.weights.add(share, weights);
        for (all, mut own) in trees.iter_mut().zip(fold.trees) {
            own.iter_mut().for_each(|tree| tree.scale(share as f32));
            all.extend(own.into_iter().take(best));
        }
    }
    Ok(Some(Forest { bins, trees }))
}

/// The `weights` whose scores lie half as far from their mean.
fn halve(weights: &Matrix, columns: &Matrix) -> Matrix {
    let (scores, mut halved) = (columns.times(weights.t()), weights.clone().scaled(0.5));
    (0..weights.n_rows()).for_each(|k| {
        halved[(k, 0)] += 0.5 * scores.column(k).iter().sum::<f64>() / scores.n_rows() as f64
    });
    halved
}

/// The part of the `boosted` scores in their blend with those of the `lines`, and that blend. It is a half unless held-out tasks
/// clearly call for all or none.
fn blend(examples: &Examples, lines: &Matrix, boosted: &Matrix) -> Option<(f64, Matrix)> {
    let mut even = lines.clone().scaled(0.5);
    even.add(0.5, boosted);
    let is_clear = |gain: Normal| gain.mean > gain.variance.sqrt();
    match [lines, boosted].map(|own| is_clear(examples.gain(own, &even))) {
        [true, _] => None,
        [_, true] => Some((1.0, boosted.clone())),
        _ => Some((0.5, even)),
    }
}

/// Returns the best number of trees, and the held-out rows' scores by so many.
fn grow_while_gaining(
    examples: &Examples,
    folds: &mut [Fold<'_>],
    observer: Observer<'_>,
) -> Result<(usize, Matrix), Error> {
    let gather = |folds: &[Fold<'_>]| {
        Matrix::from_fn(examples.rows.len(), examples.n_scores(), |i, k| {
            folds[examples.rows[i].fold].scores[(i, k)]
        })
    };
    let mut best = (0, gather(folds));
    let (mut count, mut least, mut idle) = (0, examples.loss(&best.1), 0);
    while count < MOST_TREES && idle < PATIENCE {
        let more = (count / 5).max(FEWEST_AT_ONCE);
        folds.par_iter_mut().try_for_each(|fold| {
            (0..more).try_for_each(|_| observer().then(|| fold.grow()).ok_or(Error::Cancelled))
        })?;
        count += more;
        let scores = gather(folds);
        let loss = examples.loss(&scores);
        idle = if loss < (1.0 - WORTHWHILE) * least { 0 } else { idle + 1 };
        if loss < least {
            (best, least) = ((count, scores), loss);
        }
    }
    Ok(best)
}

impl Fold<'_> {
    /// Grows one more tree for each score.
    fn grow(&mut self) {
        let Expansions { slopes, curvatures } = self.examples.expand(&self.scores);
        for (k, trees) in self.trees.iter_mut().enumerate() {
            let gradient = |i: usize| Gradient {
                slope: slopes[(i, k)] as f32,
                curvature: curvatures[(i, k)].max(slopes[(i, k)].abs() / LONGEST_STEP) as f32,
            };
            let mut tree = self
                .grower
                .grow(&self.training, &Vec::from_iter((0..slopes.n_rows()).map(gradient)));
            tree.scale(RATE);
            let mut values = vec![0.0; slopes.n_rows()];
            self.grower.add_values(&tree, &mut values);
            self.held_out.iter().for_each(|i| values[*i] = tree.value(self.table.row(*i)).into());
            values.iter().enumerate().for_each(|(i, value)| self.scores[(i, k)] += value);
            trees.push(tree);
        }
    }
}
