//! Newton's method on a deviance whose gradient is exact and whose Hessian may not be.
//!
//! Near the minimum, the last few steps correct the Hessian by the BFGS formula. If that is slow, it is taken
//! from differences of the gradient. The search stops when a step promises less than an absolute tolerance.

use mtrl_data::Team;
use mtrl_linalg::{Cholesky, Matrix, axpy, dot, eigen, scale};
use mtrl_mixed::Observer;

use crate::error::Error;

/// A step that promised less than this stayed within about two standard errors, so its change of gradient
/// still describes the curvature.
const LOCAL: f64 = 8.0;
const REMEMBERED_STEPS: usize = 12;
/// After this many steps, and again after each as many, the Hessian comes from differences.
const PATIENCE: usize = 20;
const MOST_HALVINGS: usize = 25;
/// A search that can go no further has converged if it is within a tenth of a standard error.
const GOOD_ENOUGH: f64 = 0.02;
/// The curvature that a parameter has at least, so that one which the rows say nothing about stays put.
const LEAST_CURVATURE: f64 = 1e-9;

/// A deviance at some parameters.
#[derive(Debug, Clone, Default)]
pub(crate) struct Point {
    pub parameters: Vec<f64>,
    pub value: f64,
    pub gradient: Vec<f64>,
    pub hessian: Matrix,
}

pub(crate) trait Objective {
    fn evaluate(&mut self, parameters: &[f64]) -> Result<Point, Error>;

    /// The error that a value may have, from rounding or quadrature.
    fn noise(&self) -> f64;

    /// The parameters in which the Hessian is only approximate.
    fn approximate(&self) -> Vec<usize>;
}

pub(crate) struct Minimum {
    pub point: Point,
    pub iterations: usize,
    pub converged: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Search<'a> {
    pub tolerance: f64,
    pub max_iterations: usize,
    pub observer: Observer<'a>,
    pub team: &'a Team,
}

/// A change of the parameters, and the change of the gradient that came with it.
struct Secant {
    step: Vec<f64>,
    change: Vec<f64>,
}

impl Search<'_> {
    pub fn minimise(self, objective: &mut dyn Objective, start: &[f64]) -> Result<Minimum, Error> {
        let (mut point, mut secants, approximate) =
            (objective.evaluate(start)?, Vec::new(), objective.approximate());
        let mut has_stalled = false;
        for iterations in 1.. {
            self.team.count_step();
            if !(self.observer)() {
                return Err(Error::Cancelled);
            }
            let hessian = match has_stalled || (iterations > PATIENCE && iterations % 4 == 1) {
                true => by_differences(objective, &point, &approximate)?,
                false => corrected(&point.hessian, &secants),
            };
            let step = newton_step(&hessian, &point)?;
            let promise = -dot(&step, &point.gradient);
            if promise <= self.tolerance || iterations >= self.max_iterations {
                return Ok(Minimum { point, iterations, converged: promise <= self.tolerance });
            }
            let Some(next) = line_search(objective, &point, step) else {
                if has_stalled || promise < GOOD_ENOUGH {
                    return Ok(Minimum { point, iterations, converged: promise < GOOD_ENOUGH });
                }
                has_stalled = true;
                continue;
            };
            has_stalled = false;
            if promise > LOCAL || approximate.is_empty() {
                secants.clear();
            } else {
                let (step, change) = (
                    less(&next.parameters, &point.parameters),
                    less(&next.gradient, &point.gradient),
                );
                secants.push(Secant { step, change });
                secants.drain(..secants.len().saturating_sub(REMEMBERED_STEPS));
            }
            point = next;
        }
        Err(Error::Numerical)
    }
}

fn less(first: &[f64], second: &[f64]) -> Vec<f64> {
    first.iter().zip(second).map(|(a, b)| a - b).collect()
}

fn corrected(hessian: &Matrix, secants: &[Secant]) -> Matrix {
    let mut hessian = hessian.clone();
    for Secant { step, change } in secants {
        let expected = hessian.apply(step);
        let (seen, assumed) = (dot(step, change), dot(step, &expected));
        if seen > 0.0 && assumed > 0.0 {
            for i in 0..step.len() {
                axpy(change[i] / seen, change, hessian.row_mut(i));
                axpy(-expected[i] / assumed, &expected, hessian.row_mut(i));
            }
        }
    }
    hessian
}

/// The point's Hessian, with some of its `columns` and rows from differences of the gradient.
pub(crate) fn by_differences(
    objective: &mut dyn Objective,
    point: &Point,
    columns: &[usize],
) -> Result<Matrix, Error> {
    /// The step, in standard errors and at most as a share of the parameter's size.
    const STEP: f64 = 0.002;
    let mut found = Vec::new();
    for &j in columns {
        let standard_error = (2.0 / point.hessian[(j, j)].abs()).sqrt();
        let (step, mut moved) = (
            STEP * standard_error.min(point.parameters[j].abs().max(0.1)),
            point.parameters.clone(),
        );
        moved[j] += step;
        let mut column = less(&objective.evaluate(&moved)?.gradient, &point.gradient);
        scale(step.recip(), &mut column);
        found.push(column);
    }
    let mut hessian = point.hessian.clone();
    for (j, column) in columns.iter().zip(&found) {
        column
            .iter()
            .enumerate()
            .for_each(|(i, value)| (hessian[(i, *j)], hessian[(*j, i)]) = (*value, *value));
    }
    Ok(hessian)
}

/// −H⁻¹g. Where the curvature is negative, its size stands in for it.
pub(crate) fn newton_step(hessian: &Matrix, point: &Point) -> Result<Vec<f64>, Error> {
    let (mut step, mut factor) = (point.gradient.clone(), Cholesky::default());
    scale(-1.0, &mut step);
    let floor = |j: usize| {
        LEAST_CURVATURE / (1.0 + point.parameters[j].powi(2)) + 1e-12 * hessian[(j, j)].abs()
    };
    if factor.factorise(hessian, floor).is_err() {
        let scales: Vec<f64> =
            (0..step.len()).map(|j| (hessian[(j, j)].abs() + floor(j)).sqrt()).collect();
        let unit = Matrix::from_fn(step.len(), step.len(), |i, j| {
            hessian[(i, j)] / (scales[i] * scales[j])
        });
        let positive = eigen(&unit)?.map(|value| value.abs().max(1e-8));
        factor.factorise(
            &Matrix::from_fn(step.len(), step.len(), |i, j| {
                positive[(i, j)] * scales[i] * scales[j]
            }),
            floor,
        )?;
    }
    factor.solve(&mut step);
    if step.iter().all(|own| own.is_finite()) { Ok(step) } else { Err(Error::Numerical) }
}

/// A better point along `step`, if there is one.
fn line_search(objective: &mut dyn Objective, from: &Point, step: Vec<f64>) -> Option<Point> {
    // No parameter moves by much more than its own size, or than one.
    let room = |(change, value): (&f64, &f64)| (1.0 + 3.0 * value.abs()) / change.abs();
    let longest = step.iter().zip(&from.parameters).map(room).fold(f64::INFINITY, f64::min);
    let (slope, noise) = (dot(&step, &from.gradient), objective.noise() + 1e-13 * from.value.abs());
    let mut at = |length: f64| {
        let mut parameters = from.parameters.clone();
        axpy(length, &step, &mut parameters);
        objective.evaluate(&parameters).ok().filter(|point| point.value.is_finite())
    };
    // Where the values differ by no more than their error, the slopes decide (Hager and Zhang, 2005).
    let is_better = |point: &Point, length: f64| {
        let change = point.value - from.value;
        change <= 1e-2 * length * slope
            || (change <= noise && dot(&step, &point.gradient).abs() <= -0.9 * slope)
    };
    let lengths = std::iter::successors(Some(longest.min(1.0)), |length| Some(0.4 * length));
    let mut trials = lengths.take(MOST_HALVINGS).filter_map(|length| Some((at(length)?, length)));
    let (point, length) = trials.find(|(point, length)| is_better(point, *length))?;

    // Far from the minimum, a whole step may leave most of the slope.
    let is_steep = length == 1.0
        && -slope > LOCAL
        && dot(&step, &point.gradient) < 0.5 * slope
        && longest > 2.0;
    let further = is_steep
        .then(|| at(longest.min(4.0)))
        .flatten()
        .filter(|further| further.value < point.value);
    further.or(Some(point))
}
