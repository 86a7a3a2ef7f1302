//! A cheap check on a linear fit: can a few trees predict its leave-one-out residuals?

use mtrl_linalg::{Matrix, Random};
use mtrl_mixed::Fitter;
use mtrl_trees::{Bins, Gradient, Grower, Shape};

use crate::options::Options;

/// The rows that are looked at, and the cells among them.
const MOST_ROWS: usize = 3000;
const MOST_CELLS: usize = 40_000;
const FEWEST_ROWS: usize = 60;
const TREES: usize = 8;
const LEAVES: usize = 5;
const RATE: f32 = 0.3;
/// The standard errors by which the trees must beat chance.
const SIGNIFICANCE: f64 = 4.0;

/// The share of the residuals' variance that trees explain on rows which they have not seen. It is zero
/// unless that is clearly more than chance.
pub(crate) fn nonlinearity(fitter: &Fitter<'_>, options: &Options) -> f64 {
    let rows = fitter.tasks().rows();
    let count = rows.len().min(MOST_ROWS).min(MOST_CELLS / rows.dim().max(1));
    if count < FEWEST_ROWS {
        return 0.0;
    }
    let mut random = Random::new(options.seed, &[3]);
    let mut chosen: Vec<usize> = (0..count).map(|k| k * rows.len() / count).collect();
    random.shuffle(&mut chosen);
    let inputs = Matrix::from_fn(count, rows.dim(), |i, j| rows.row(chosen[i])[j]);
    let table = Bins::learn(inputs.rows(), &options.tree_columns()).apply(inputs.rows());
    let residuals: Vec<Gradient> = chosen.iter().map(|i| residual(fitter, *i)).collect();

    let mut shape = Shape::new(LEAVES);
    (shape.leaf_rows, shape.ridge_rows) = (5.0, 5.0);
    let (mut grower, mut predictions) = (Grower::new(&table, shape, random), vec![0.0; count]);
    let halves: [Vec<u32>; 2] = [0, 1].map(|first| (first..count as u32).step_by(2).collect());
    for (training, held_out) in [(&halves[0], &halves[1]), (&halves[1], &halves[0])] {
        let mut left = residuals.clone();
        for _ in 0..TREES {
            let tree = grower.grow(training, &left);
            let value = |i: usize| RATE * tree.value(table.row(i));
            for i in training.iter().map(|i| *i as usize) {
                left[i].slope -= left[i].curvature * value(i);
            }
            held_out.iter().for_each(|i| predictions[*i as usize] += value(*i as usize));
        }
    }
    share_explained(&residuals, &predictions)
}

/// Row `i`'s leave-one-out error times its precision, and that precision.
pub(super) fn residual(fitter: &Fitter<'_>, i: usize) -> Gradient {
    let (site, cavity) = fitter.leave_one_out(i);
    let precision = (cavity.variance + site.precision.recip()).recip();
    Gradient {
        slope: (precision * (site.target - cavity.mean)) as f32,
        curvature: precision as f32,
    }
}

/// The squared weighted correlation, if it is significant.
fn share_explained(residuals: &[Gradient], predictions: &[f32]) -> f64 {
    let sum = |term: fn(f64, f64, f64) -> f64| {
        let each = |(own, value): (&Gradient, &f32)| {
            term(own.slope.into(), own.curvature.into(), f64::from(*value))
        };
        residuals.iter().zip(predictions).map(each).sum::<f64>()
    };
    let covariance = sum(|slope, _, value| slope * value);
    // Each half helps to predict the other, which can double the variance of their sum.
    let standard_error = (2.0 * sum(|slope, _, value| (slope * value).powi(2))).sqrt();
    let variances = sum(|_, precision, value| precision * value * value)
        * sum(|slope, precision, _| slope * slope / precision.max(1e-30));
    if covariance > SIGNIFICANCE * standard_error {
        covariance * covariance / variances
    } else {
        0.0
    }
}
