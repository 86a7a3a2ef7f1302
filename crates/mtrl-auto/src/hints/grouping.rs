//! Finds a number that is really the id of a grouping. The residuals' means by its values then differ beyond chance, and
//! neighbouring values are no more alike than any others.

use std::collections::BTreeMap;

use mtrl_family::chi_square_tail;
use mtrl_mixed::Fitter;
use mtrl_spec::BLANK;
use rayon::prelude::*;

use super::nonlinearity::residual;
use crate::options::{Input, Options};
use crate::start::HANDFUL;

/// The rows and the columns that are looked at.
const MOST_ROWS: usize = 20_000;
const MOST_COLUMNS: usize = 64;
/// The values of a grouping have this many rows on average, at least.
const ROWS_A_VALUE: usize = 3;
/// How seldom chance may give a hint for one column.
const CHANCE: f64 = 1e-5;
/// The share of the residuals' variance that the values must explain.
const MATERIAL: f64 = 0.02;
/// Von Neumann's ratio is two for effects in no order, and near zero along a curve.
const ROUGH: f64 = 1.0;

/// The first input that looks so.
pub(super) fn find(fitter: &Fitter<'_>, options: &Options) -> Option<usize> {
    let numbers = (0..options.inputs.len())
        .filter(|j| options.inputs[*j] == Input::Number && options.time_input != Some(*j));
    Vec::from_iter(numbers.take(MOST_COLUMNS))
        .into_par_iter()
        .find_first(|input| is_grouping(fitter, *input))
}

fn is_grouping(fitter: &Fitter<'_>, input: usize) -> bool {
    let rows = fitter.tasks().rows();
    let sampled = (0..rows.len())
        .step_by(rows.len().div_ceil(MOST_ROWS).max(1))
        .filter(|i| rows.row(*i)[input] != BLANK);
    let (count, mut squares, mut sums) = (sampled.clone().count(), 0.0, BTreeMap::new());
    for i in sampled {
        let (own, key) = (residual(fitter, i), mtrl_data::sort_key(rows.row(i)[input]));
        let (sum, precision) = sums.entry(key).or_insert((0.0, 0.0));
        (*sum, *precision) = (*sum + f64::from(own.slope), *precision + f64::from(own.curvature));
        squares += f64::from(own.slope).powi(2) / f64::from(own.curvature).max(1e-30);
        if ROWS_A_VALUE * sums.len() > count {
            return false;
        }
    }
    let effects: Vec<f64> =
        sums.values().map(|(sum, precision)| sum / precision.max(1e-30).sqrt()).collect();
    let (between, freedom) = (mtrl_linalg::dot(&effects, &effects), effects.len() as f64);
    let steps: f64 = effects.windows(2).map(|pair| (pair[1] - pair[0]).powi(2)).sum();
    let statistic = between * (count as f64 - freedom) / (squares - between).max(1e-300);
    effects.len() > HANDFUL
        && statistic - freedom > MATERIAL * count as f64
        && steps > ROUGH * between
        && chi_square_tail(statistic, freedom) < CHANCE
}
