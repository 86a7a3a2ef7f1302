//! Preconditioned limited-memory BFGS (Nocedal, 1980) for a smooth function.
//!
//! Steps meet the weak Wolfe conditions, in Hager and Zhang's (2005) approximate form once
//! differences in value are down to rounding. It stops when the last three steps together gained
//! at most the tolerance, or the next promises a thousandth of it.

use std::collections::VecDeque;

use mtrl_linalg::{axpy, dot, scale};

use super::{Budget, Ending};
use crate::{Error, Stop};

const MEMORY: usize = 12;
/// The history is shortened to keep it under this many numbers.
const MOST_HISTORY: usize = 16_000_000;
const WINDOW: usize = 3;

pub(crate) trait Objective {
    /// The value at `point`, or infinity if it has none. The gradient overwrites `gradient`.
    fn evaluate(&mut self, point: &[f64], gradient: &mut [f64]) -> Result<f64, Error>;

    /// Multiplies `vector` by an estimate of the inverse Hessian.
    fn precondition(&self, vector: &mut [f64]);

    /// The largest multiple of `direction` that a step may be.
    fn longest_step(&self, _direction: &[f64]) -> f64 {
        f64::INFINITY
    }
}

struct Pair {
    step: Vec<f64>,
    change: Vec<f64>,
    curvature: f64,
}

#[derive(Clone)]
struct Iterate {
    point: Vec<f64>,
    gradient: Vec<f64>,
    value: f64,
}

/// Minimises from `point`, which is also the last place where `objective` is evaluated.
pub(crate) fn minimise(
    objective: &mut dyn Objective,
    point: &mut [f64],
    tolerance: f64,
    budget: &mut Budget<'_>,
) -> Result<Ending, Error> {
    let mut here = Iterate { point: point.to_vec(), gradient: vec![0.0; point.len()], value: 0.0 };
    here.value = objective.evaluate(point, &mut here.gradient)?;
    if !here.value.is_finite() {
        return Err(Error::Numerical);
    }
    let memory = (MOST_HISTORY / (2 * point.len().max(1))).clamp(3, MEMORY);
    let (mut next, mut history, mut gains) =
        (here.clone(), VecDeque::new(), [f64::INFINITY; WINDOW]);
    let ending = loop {
        let direction = direction(objective, &history, &here.gradient);
        let (slope, recent) = (dot(&direction, &here.gradient), gains.iter().sum::<f64>());
        let promised = 0.5 * slope.abs();
        if recent <= tolerance || promised <= 1e-3 * tolerance {
            break Ending { stop: Stop::Converged, optimality: recent.min(promised) };
        }
        if !budget.spend()? {
            break Ending {
                stop: Stop::IterationLimit,
                optimality: if recent.is_finite() { recent } else { promised },
            };
        }
        let Some(gain) = line_search(objective, &here, &direction, slope, &mut next)? else {
            if history.is_empty() {
                objective.evaluate(&here.point, &mut here.gradient)?;
                let optimality = promised.min(gains[0]);
                break Ending {
                    stop: if optimality <= tolerance { Stop::Converged } else { Stop::Stalled },
                    optimality,
                };
            }
            history.clear();
            objective.evaluate(&here.point, &mut here.gradient)?;
            continue;
        };
        gains.rotate_right(1);
        gains[0] = gain;
        let difference = |new: &[f64], old: &[f64]| {
            new.iter().zip(old).map(|(new, old)| new - old).collect::<Vec<_>>()
        };
        let (step, change) =
            (difference(&next.point, &here.point), difference(&next.gradient, &here.gradient));
        let curvature = dot(&step, &change);
        if curvature > 0.0 {
            history.truncate(memory - 1);
            history.push_front(Pair { step, change, curvature });
        }
        std::mem::swap(&mut here, &mut next);
    };
    point.copy_from_slice(&here.point);
    Ok(ending)
}

/// The two-loop recursion, with the newest pair first in `history`.
fn direction(objective: &dyn Objective, history: &VecDeque<Pair>, gradient: &[f64]) -> Vec<f64> {
    let mut direction: Vec<f64> = gradient.iter().map(|g| -g).collect();
    let mut parts = [0.0; MEMORY];
    for (pair, part) in history.iter().zip(&mut parts) {
        *part = dot(&pair.step, &direction) / pair.curvature;
        axpy(-*part, &pair.change, &mut direction);
    }
    objective.precondition(&mut direction);
    if let Some(newest) = history.front() {
        let mut scaled = newest.change.clone();
        objective.precondition(&mut scaled);
        scale(newest.curvature / dot(&scaled, &newest.change), &mut direction);
    }
    for (pair, part) in history.iter().zip(parts).rev() {
        axpy(part - dot(&pair.change, &direction) / pair.curvature, &pair.step, &mut direction);
    }
    direction
}

/// Leaves an acceptable iterate in `next` and returns the gain, if it finds one.
fn line_search(
    objective: &mut dyn Objective,
    here: &Iterate,
    direction: &[f64],
    slope: f64,
    next: &mut Iterate,
) -> Result<Option<f64>, Error> {
    if slope >= 0.0 || slope.is_nan() {
        return Ok(None);
    }
    let rounding = 1e-13 * here.value.abs();
    let longest = objective.longest_step(direction);
    let (mut length, mut shortened) = (longest.min(1.0), false);
    for trial in 0..20 {
        next.point.copy_from_slice(&here.point);
        axpy(length, direction, &mut next.point);
        next.value = objective.evaluate(&next.point, &mut next.gradient)?;
        let (fall, end_slope) = (here.value - next.value, dot(direction, &next.gradient));
        let gain = if fall.abs() > rounding { fall } else { -0.5 * length * (slope + end_slope) };
        if !(end_slope.is_finite() && fall.is_finite() && gain >= -1e-4 * length * slope) {
            let parabola = 0.5 * slope * length / (gain + slope * length);
            length *= if parabola.is_finite() { parabola.clamp(0.1, 0.5) } else { 0.1 };
            shortened = true;
        } else if end_slope < 0.9 * slope && !shortened && length < longest && trial < 6 {
            length = longest.min(4.0 * length);
        } else {
            return Ok(Some(gain));
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A parabola so flat that every step looks too short, which records how far it is tried.
    struct Flat {
        farthest: f64,
    }

    impl Objective for Flat {
        fn evaluate(&mut self, point: &[f64], gradient: &mut [f64]) -> Result<f64, Error> {
            self.farthest = self.farthest.max(point[0]);
            gradient[0] = 1e-6 * point[0] - 1.0;
            Ok(0.5e-6 * point[0] * point[0] - point[0])
        }

        fn precondition(&self, _vector: &mut [f64]) {}

        fn longest_step(&self, _direction: &[f64]) -> f64 {
            6.0
        }
    }

    #[test]
    fn a_step_is_lengthened_only_up_to_the_longest() {
        let here = Iterate { point: vec![0.0], gradient: vec![-1.0], value: 0.0 };
        let (mut flat, mut next) = (Flat { farthest: 0.0 }, here.clone());
        line_search(&mut flat, &here, &[1.0], -1.0, &mut next).unwrap().unwrap();
        assert_eq!((flat.farthest, next.point[0]), (6.0, 6.0));
    }
}
