//! How much of the score each input accounts for.

use mtrl_data::Tasks;
use mtrl_linalg::{Random, axpy, dot};
use mtrl_spec::{Block, Sparse};
use rayon::prelude::*;

use super::fitted::Model;
use super::predict::Predictor;

/// The rows that are looked at, for a model with few inputs,
const MOST_ROWS: usize = 400;
/// and the predictions that are made in all.
const MOST_PREDICTIONS: usize = 6000;
/// With more inputs than this, only the shared mean's own coefficients are looked at.
const MOST_INPUTS: usize = 120;

/// For each input, the standard deviation of its part of the score. That is measured by giving some
/// training rows another row's cell: the change has twice the part's variance.
pub(crate) fn measure(model: &Model, tasks: &Tasks) -> Vec<f64> {
    if model.n_inputs() > MOST_INPUTS && model.design.inputs.n_cells() == model.n_inputs() {
        return from_coefficients(model);
    }
    let count = (MOST_PREDICTIONS / (model.n_inputs() + 1)).clamp(4, MOST_ROWS).min(tasks.n_rows());
    let (mut random, mut t) = (Random::new(0, &[]), 0);
    let swap = |k: usize| {
        let row = k * tasks.n_rows() / count;
        while tasks.range(t).end <= row {
            t += 1;
        }
        Swap { task: t, row, donor: random.below(tasks.n_rows()) }
    };
    let swaps: Vec<Swap> = (0..count).map(swap).collect();
    let changes: Vec<Vec<f64>> = (swaps.par_iter())
        .map_init(|| model.predictor(), |predictor, swap| swap.squared_changes(predictor, tasks))
        .collect();
    let mut squares = vec![0.0; model.n_inputs()];
    changes.iter().for_each(|own| axpy(1.0, own, &mut squares));
    tasks.team().add_up(&mut squares);
    let count = tasks.team().sum(count as f64);
    squares.iter().map(|sum| (0.5 * sum / count).sqrt().min(f64::MAX)).collect()
}

/// A row of a task, and the row whose cells it is given.
struct Swap {
    task: usize,
    row: usize,
    donor: usize,
}

impl Swap {
    /// For each input, the mean squared change of the scores when that cell alone is swapped.
    fn squared_changes(&self, predictor: &mut Predictor<'_>, tasks: &Tasks) -> Vec<f64> {
        let mut row = tasks.rows().row(self.row).to_vec();
        let own = predictor.locate(Some(self.task), &row).to_vec();
        let change = |j: usize| {
            let cell = std::mem::replace(&mut row[j], tasks.rows().row(self.donor)[j]);
            let changed = predictor.locate(Some(self.task), &row).iter().zip(&own);
            let sum: f64 = changed.map(|(new, old)| (new.mean - old.mean).powi(2)).sum();
            row[j] = cell;
            sum / own.len() as f64
        };
        (0..tasks.dim()).map(change).collect()
    }
}

fn from_coefficients(model: &Model) -> Vec<f64> {
    let (design, mut variances) = (&model.design, vec![0.0; model.n_inputs()]);
    let share = 1.0 / model.shared.means.len() as f64;
    for mean in &model.shared.means {
        for term in design.row_blocks() {
            let own = &mean.dense[term.columns.clone()];
            match &term.block {
                Block::Line { input, .. } => variances[*input] += share * own[0] * own[0],
                Block::Levels { input, shares, .. } => {
                    let square: f64 =
                        shares.iter().zip(own).map(|(share, own)| share * own * own).sum();
                    variances[*input] += share * (square - dot(shares, own).powi(2)).max(0.0);
                }
                Block::Mixture { inputs, weights, .. } => inputs
                    .iter()
                    .zip(weights.apply(own))
                    .for_each(|(j, slope)| variances[*j] += share * slope * slope),
                _ => {}
            }
        }
        for (term, own) in design.sparse.iter().zip(&mean.sparse) {
            match &term.block {
                Sparse::Levels { input, count } | Sparse::Slopes { input, count, .. } => {
                    variances[*input] += share * dot(own, own) / *count as f64
                }
                Sparse::Lines { inputs, .. } => {
                    inputs.iter().zip(own).for_each(|(j, x)| variances[*j] += share * x * x)
                }
            }
        }
    }
    variances.iter().map(|variance| variance.sqrt().min(f64::MAX)).collect()
}
