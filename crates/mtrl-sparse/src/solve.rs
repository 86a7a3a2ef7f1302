//! The posterior's mode, by conjugate gradients (Polak and Ribière) under a diagonal preconditioner.

use std::ops::Range;

use mtrl_family::{Likelihood, Observation};
use mtrl_linalg::{axpy, dot};

use crate::Error;
use crate::design::{Design, Variances};

/// The search along a direction takes this many of Newton's steps at most, and ends at one this small a share of the whole.
const LINE_STEPS: usize = 30;
const LINE_ACCURACY: f64 = 0.02;

/// Is asked between iterations whether to go on.
pub type Observer<'a> = &'a (dyn Fn() -> bool + Sync);

/// How the solver ended.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Report {
    /// The negative log posterior, less a constant.
    pub objective: f64,
    /// The iterations that were taken.
    pub iterations: usize,
    /// Whether the tolerance was met.
    pub converged: bool,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Stopping {
    /// It ends once a step promises less than this for each row.
    pub tolerance: f64,
    pub iterations: usize,
}

impl Stopping {
    pub const EXACT: Self = Self { tolerance: 1e-8, iterations: 1000 };
}

/// Rows to fit. One that is held out has no weight.
pub(crate) struct Problem<'a> {
    design: &'a Design<'a>,
    likelihood: &'a Likelihood,
    rows: Vec<Observation>,
    /// The variance of the intercept.
    intercept: f64,
    observer: Observer<'a>,
}

/// The coefficients of one kind, and their prior precision.
struct Group {
    range: Range<usize>,
    precision: f64,
}

/// The rows' loss along a direction.
#[derive(Default)]
struct Parabola {
    value: f64,
    slope: f64,
    curvature: f64,
}

impl<'a> Problem<'a> {
    pub fn new(
        design: &'a Design<'a>,
        likelihood: &'a Likelihood,
        rows: Vec<Observation>,
        intercept: f64,
        observer: Observer<'a>,
    ) -> Self {
        Self { design, likelihood, rows, intercept, observer }
    }

    /// Moves `coefficients` to the mode under these `variances`.
    pub fn solve(
        &self,
        variances: Variances,
        stopping: Stopping,
        coefficients: &mut [f64],
    ) -> Result<Report, Error> {
        let (groups, mut scores) = (self.groups(variances), self.design.scores(coefficients));
        let scales = self.preconditioner(&groups, &scores);
        let [mut descent, mut last_descent, mut direction] =
            [(); 3].map(|()| vec![0.0; coefficients.len()]);
        let (mut last_promise, mut iterations) = (f64::INFINITY, 0);
        let converged = loop {
            (self.observer)().then_some(()).ok_or(Error::Cancelled)?;
            self.descent(&groups, coefficients, &scores, &mut descent);
            let [promise, overlap] =
                [&descent, &last_descent].map(|other| scaled_dot(&descent, &scales, other));
            if !promise.is_finite() {
                return Err(Error::Numerical);
            }
            let is_done = 0.5 * promise <= stopping.tolerance * self.rows.len() as f64;
            if is_done || iterations == stopping.iterations {
                break is_done;
            }
            let kept = ((promise - overlap) / last_promise).max(0.0);
            for ((entry, descent), scale) in direction.iter_mut().zip(&descent).zip(&scales) {
                *entry = kept * *entry + scale * descent;
            }
            let change = self.design.scores(&direction);
            let length = self.step_length(
                &scores,
                &change,
                &penalty_along(&groups, coefficients, &direction),
            );
            axpy(length, &direction, coefficients);
            axpy(length, &change, &mut scores);
            std::mem::swap(&mut descent, &mut last_descent);
            (last_promise, iterations) = (promise, iterations + 1);
        };
        let penalty = 0.5 * penalty_along(&groups, coefficients, coefficients).curvature;
        Ok(Report { objective: self.loss(&scores) + penalty, iterations, converged })
    }

    /// The negative log likelihood of the rows under these `scores`.
    pub fn loss(&self, scores: &[f64]) -> f64 {
        let mut sum = 0.0;
        self.expand(scores, |_, value, _, _| sum -= value);
        sum
    }

    /// The kinds of coefficient that may move.
    fn groups(&self, variances: Variances) -> Vec<Group> {
        let layout = &self.design.layout;
        let all = [
            (&layout.intercept, self.intercept),
            (&layout.shared, variances.shared),
            (&layout.task_intercepts, variances.task_intercepts),
            (&layout.own, variances.own),
        ];
        all.into_iter()
            .filter(|(_, variance)| *variance > 0.0)
            .map(|(range, variance)| Group { range: range.clone(), precision: variance.recip() })
            .collect()
    }

    /// Calls `visit` for each row that has a weight: with the places of its scores, its log likelihood, and that one's slopes
    /// and curvatures.
    fn expand(&self, scores: &[f64], mut visit: impl FnMut(Range<usize>, f64, &[f64], &[f64])) {
        let size = self.design.n_scores;
        let (mut slopes, mut curvatures) = (vec![0.0; size], vec![0.0; size * size]);
        for (i, row) in self.rows.iter().enumerate().filter(|(_, row)| row.weight > 0.0) {
            let places = i * size..(i + 1) * size;
            let value = self.likelihood.expand_jointly(
                &scores[places.clone()],
                *row,
                &mut slopes,
                &mut curvatures,
            );
            visit(places, value, &slopes, &curvatures);
        }
    }

    /// The inverse of the Hessian's diagonal, and zero for what may not move.
    fn preconditioner(&self, groups: &[Group], scores: &[f64]) -> Vec<f64> {
        let (mut diagonal, mut scales) =
            (vec![0.0; scores.len()], vec![0.0; self.design.n_coefficients()]);
        self.expand(scores, |places, _, slopes, curvatures| {
            diagonal[places]
                .iter_mut()
                .zip(curvatures.iter().step_by(slopes.len() + 1))
                .for_each(|(own, curvature)| *own = *curvature)
        });
        let mut information = scales.clone();
        self.design.gather(&diagonal, |x| x * x, &mut information);
        for Group { range, precision } in groups {
            range.clone().for_each(|j| scales[j] = (information[j] + precision).recip());
        }
        scales
    }

    /// Writes the objective's negated gradient.
    fn descent(&self, groups: &[Group], coefficients: &[f64], scores: &[f64], out: &mut [f64]) {
        let mut all = vec![0.0; scores.len()];
        self.expand(scores, |places, _, slopes, _| all[places].copy_from_slice(slopes));
        self.design.gather(&all, |x| x, out);
        for Group { range, precision } in groups {
            axpy(-precision, &coefficients[range.clone()], &mut out[range.clone()]);
        }
    }

    /// The best multiple of the scores' `change`, by Newton's method. A step that does harm is halved.
    fn step_length(&self, scores: &[f64], change: &[f64], penalty: &Parabola) -> f64 {
        let at = |length: f64| {
            let mut moved = scores.to_vec();
            axpy(length, change, &mut moved);
            let mut sum = Parabola {
                value: length * (penalty.slope + 0.5 * length * penalty.curvature),
                slope: penalty.slope + length * penalty.curvature,
                curvature: penalty.curvature,
            };
            self.expand(&moved, |places, value, slopes, curvatures| {
                let own = &change[places];
                sum.value -= value;
                sum.slope -= dot(slopes, own);
                sum.curvature += curvatures
                    .chunks_exact(own.len())
                    .zip(own)
                    .map(|(line, entry)| entry * dot(line, own))
                    .sum::<f64>();
            });
            sum
        };
        let (mut length, mut best) = (0.0, at(0.0));
        let mut step = -best.slope / best.curvature;
        for _ in 0..LINE_STEPS {
            if step.abs() <= LINE_ACCURACY * f64::abs(length) {
                return length + step;
            }
            let next = at(length + step);
            if next.value <= best.value {
                (length, step, best) = (length + step, -next.slope / next.curvature, next);
            } else {
                step *= 0.5;
            }
        }
        length
    }
}

/// How the prior's penalty grows from `coefficients` along a `direction`.
fn penalty_along(groups: &[Group], coefficients: &[f64], direction: &[f64]) -> Parabola {
    let mut sum = Parabola::default();
    for Group { range, precision } in groups {
        let own = &direction[range.clone()];
        sum.slope += precision * dot(own, &coefficients[range.clone()]);
        sum.curvature += precision * dot(own, own);
    }
    sum
}

fn scaled_dot(a: &[f64], scales: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(scales).zip(b).map(|((a, scale), b)| a * scale * b).sum()
}
