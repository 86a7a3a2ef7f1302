//! The least value of a smooth function of a few numbers, by Broyden, Fletcher, Goldfarb and Shanno's method.

use mtrl_linalg::{Matrix, axpy, dot, norm};

/// The change of a number by which its slope is measured.
const DIFFERENCE: f64 = 1e-4;
/// No number moves further in one step.
const LONGEST_STEP: f64 = 2.0;
const MOST_STEPS: usize = 150;
const MOST_HALVINGS: usize = 12;

/// Moves `point` until two steps in a row gain less than `tolerance`, and says whether they did.
pub(crate) fn minimise(
    mut function: impl FnMut(&[f64]) -> f64,
    point: &mut Vec<f64>,
    tolerance: f64,
) -> bool {
    let mut value = function(point);
    let (mut gradient, curvatures) = slopes_and_curvatures(&mut function, point, value);
    let mut inverse =
        Matrix::from_fn(point.len(), point.len(), |i, j| f64::from(i == j) / curvatures[i]);
    let mut last_gain = f64::INFINITY;
    for _ in 0..MOST_STEPS {
        let mut step = inverse.apply(&gradient);
        let longest = step.iter().fold(LONGEST_STEP, |most, own| most.max(own.abs()));
        mtrl_linalg::scale(-LONGEST_STEP / longest, &mut step);
        let Some((next, lower)) = descend(&mut function, point, value, &mut step) else {
            return true;
        };
        let gain = value - lower;
        (*point, value) = (next, lower);
        if gain.max(last_gain) < tolerance {
            return true;
        }
        let mut change = std::mem::replace(&mut gradient, slopes(&mut function, point, value));
        change.iter_mut().zip(&gradient).for_each(|(old, new)| *old = new - *old);
        learn_curvature(&mut inverse, &step, &change);
        last_gain = gain;
    }
    false
}

fn moved(point: &[f64], j: usize, by: f64) -> Vec<f64> {
    let mut moved = point.to_vec();
    moved[j] += by;
    moved
}

fn slopes(function: &mut impl FnMut(&[f64]) -> f64, point: &[f64], value: f64) -> Vec<f64> {
    (0..point.len())
        .map(|j| (function(&moved(point, j, DIFFERENCE)) - value) / DIFFERENCE)
        .collect()
}

/// A curvature is at least such that its slope moves the number by one.
fn slopes_and_curvatures(
    function: &mut impl FnMut(&[f64]) -> f64,
    point: &[f64],
    value: f64,
) -> (Vec<f64>, Vec<f64>) {
    const WIDE: f64 = 0.05;
    let along = |j: usize| {
        let [below, above] = [-WIDE, WIDE].map(|by| function(&moved(point, j, by)));
        let slope = (above - below) / (2.0 * WIDE);
        (slope, ((above + below - 2.0 * value) / (WIDE * WIDE)).max(slope.abs()).max(0.1))
    };
    (0..point.len()).map(along).unzip()
}

/// Halves `step` until it leads below `value`. Returns that point, and the value there.
fn descend(
    function: &mut impl FnMut(&[f64]) -> f64,
    point: &[f64],
    value: f64,
    step: &mut [f64],
) -> Option<(Vec<f64>, f64)> {
    for _ in 0..MOST_HALVINGS {
        let mut next = point.to_vec();
        axpy(1.0, step, &mut next);
        match function(&next) {
            lower if lower < value => return Some((next, lower)),
            _ => mtrl_linalg::scale(0.5, step),
        }
    }
    None
}

/// Updates the `inverse` of the Hessian by a `step` that made this `change` of the gradient.
fn learn_curvature(inverse: &mut Matrix, step: &[f64], change: &[f64]) {
    let (curvature, expected) = (dot(step, change), inverse.apply(change));
    if curvature > 1e-8 * norm(step) * norm(change) {
        let stretch = 1.0 + dot(change, &expected) / curvature;
        for i in 0..step.len() {
            axpy((stretch * step[i] - expected[i]) / curvature, step, inverse.row_mut(i));
            axpy(-step[i] / curvature, &expected, inverse.row_mut(i));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_curved_valley_is_followed_to_its_floor() {
        let mut point = vec![-1.2, 1.0];
        assert!(minimise(
            |x| 10.0 * (x[1] - x[0] * x[0]).powi(2) + (1.0 - x[0]).powi(2),
            &mut point,
            1e-9
        ));
        assert!(point.iter().all(|own| (own - 1.0).abs() < 0.01), "{point:?}");
    }
}
