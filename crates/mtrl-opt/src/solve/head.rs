//! One task's head, by Newton's method with a line search.
//!
//! For features zᵢ it minimises, over c and b,
//! Σᵢ shareᵢ · loss(offsetᵢ + ⟨c, zᵢ⟩ + b, yᵢ) + λ/2 · ‖c‖² + ρ/2 · (b − b̄)², with ‖c‖ ≤ B.
//! Under the constraint each step solves a trust-region problem (Moré and Sorensen, 1983). It stops
//! after a step that promised at most the tolerance. With fewer rows than features it works in the
//! rows' span, where the solution lies.

use mtrl_linalg::{Cholesky, Matrix, Rows, axpy, dot, gram_schmidt, norm, project_ball};

use super::Ending;
use crate::loss::Smooth;
use crate::{Error, Stop};

const MOST_STEPS: usize = 200;

#[derive(Debug, Clone, Copy)]
pub(crate) struct HeadProblem<'a> {
    pub features: Rows<'a>,
    pub targets: &'a [f64],
    pub shares: &'a [f64],
    /// Empty when they are all zero.
    pub offsets: &'a [f64],
    pub loss: Smooth,
    /// λ, which may be zero if the radius is finite.
    pub penalty: f64,
    pub radius: f64,
    /// ρ and b̄. Without them b is zero.
    pub intercept: Option<(f64, f64)>,
}

/// Buffers that one thread reuses from task to task. After a solve they describe its solution.
#[derive(Debug, Default)]
pub(crate) struct HeadSolver {
    /// shareᵢ times the loss's slope.
    pub slopes: Vec<f64>,
    /// The objective.
    pub value: f64,
    /// The Lagrange multiplier of the ball, in the units of λ.
    pub multiplier: f64,
    scores: Vec<f64>,
    curvatures: Vec<f64>,
    moves: Vec<f64>,
    gradient: Vec<f64>,
    step: Vec<f64>,
    pull: Vec<f64>,
    turn: Vec<f64>,
    moment: Matrix,
    hessian: Matrix,
    cholesky: Cholesky,
}

impl HeadSolver {
    /// Improves `head`, which is c and then b.
    pub fn solve(
        &mut self,
        problem: &HeadProblem<'_>,
        head: &mut [f64],
        tolerance: f64,
    ) -> Result<Ending, Error> {
        let (count, dim) = (problem.features.len(), problem.features.dim());
        if dim < 12 || 4 * count > 3 * dim {
            return self.newton(problem, head, tolerance);
        }
        let basis = gram_schmidt(problem.features);
        let features = problem.features.view(&mut Vec::new()).times(basis.t());
        let mut short = vec![head[dim]; basis.n_rows() + 1];
        basis.rows().scores(head, &mut short);
        let ending = self.newton(
            &HeadProblem { features: features.rows(), ..*problem },
            &mut short,
            tolerance,
        )?;
        head.fill(0.0);
        basis.rows().accumulate(&short, head);
        head[dim] = short[basis.n_rows()];
        Ok(ending)
    }

    fn newton(
        &mut self,
        problem: &HeadProblem<'_>,
        head: &mut [f64],
        tolerance: f64,
    ) -> Result<Ending, Error> {
        let (count, dim) = (problem.features.len(), problem.features.dim());
        for buffer in [&mut self.scores, &mut self.slopes, &mut self.curvatures, &mut self.moves] {
            buffer.resize(count, 0.0);
        }
        self.step.resize(dim + 1, 0.0);
        self.pull.resize(dim + 1, 0.0);
        self.multiplier = 0.0;
        project_ball(&mut head[..dim], problem.radius);
        problem.features.scores(head, &mut self.scores);
        self.scores.iter_mut().for_each(|score| *score += head[dim]);
        axpy(1.0, problem.offsets, &mut self.scores);
        self.step.fill(0.0);
        self.moves.fill(0.0);
        self.measure(problem, head, 0.0);
        let mut promised = f64::INFINITY;
        for _ in 0..MOST_STEPS {
            self.differentiate(problem, head);
            self.find_step(problem, head, tolerance)?;
            let slope = dot(&self.gradient, &self.step);
            promised = -slope;
            if promised.is_nan() {
                return Err(Error::Numerical);
            }
            if promised <= 1e-15 * self.value {
                // With no penalty the duality gap is linear in the gradient, so it still feels a
                // step that is too small to change the value.
                let is_free = problem.penalty == 0.0 && self.multiplier == 0.0;
                if is_free && norm(&self.step) <= 1e-9 * norm(head) {
                    axpy(1.0, &self.step, head);
                }
                return Ok(Ending::EXACT);
            }
            problem.features.scores(&self.step, &mut self.moves);
            self.moves.iter_mut().for_each(|shift| *shift += self.step[dim]);
            let length = self.line_search(problem, head, slope);
            axpy(length, &self.step, head);
            axpy(length, &self.moves, &mut self.scores);
            if matches!(problem.loss, Smooth::Squared) && length == 1.0 {
                return Ok(Ending::EXACT);
            }
            if promised <= tolerance {
                return Ok(Ending { stop: Stop::Converged, optimality: promised });
            }
        }
        Ok(Ending { stop: Stop::Stalled, optimality: promised })
    }

    /// Evaluates the rows at `head + length · step`; returns the slope and curvature along the step.
    fn measure(&mut self, problem: &HeadProblem<'_>, head: &[f64], length: f64) -> (f64, f64) {
        let (dim, count) = (problem.features.dim(), self.scores.len());
        let (mut value, mut slope, mut curvature) = (0.0, 0.0, 0.0);
        let (targets, shares, moves) =
            (&problem.targets[..count], &problem.shares[..count], &self.moves[..count]);
        let (slopes, curvatures) = (&mut self.slopes[..count], &mut self.curvatures[..count]);
        for i in 0..count {
            let local = problem.loss.at(self.scores[i] + length * moves[i], targets[i]);
            (slopes[i], curvatures[i]) = (shares[i] * local.slope, shares[i] * local.curvature);
            value += shares[i] * local.value;
            slope += slopes[i] * moves[i];
            curvature += curvatures[i] * moves[i] * moves[i];
        }
        let (stiffness, centre) = problem.intercept.unwrap_or_default();
        for (j, (entry, step)) in head.iter().zip(&self.step).enumerate() {
            let (weight, away) =
                if j < dim { (problem.penalty, *entry) } else { (stiffness, entry - centre) };
            let away = away + length * step;
            value += 0.5 * weight * away * away;
            slope += weight * away * step;
            curvature += weight * step * step;
        }
        self.value = value;
        (slope, curvature)
    }

    /// A safeguarded Newton search for a length in (0, 1] where the slope has nearly vanished.
    fn line_search(&mut self, problem: &HeadProblem<'_>, head: &[f64], first_slope: f64) -> f64 {
        let (before, mut low, mut high, mut length) = (self.value, 0.0, 1.0, 1.0);
        for _ in 0..60 {
            let (slope, curvature) = self.measure(problem, head, length);
            let flat = slope.abs() <= -0.1 * first_slope && self.value <= before * (1.0 + 1e-14);
            if flat || (length == 1.0 && slope <= 0.0) {
                return length;
            }
            *(if slope < 0.0 { &mut low } else { &mut high }) = length;
            let guess = length - slope / curvature;
            length = if guess > low && guess < high {
                guess
            } else {
                low + (high - low) * if low > 0.0 { 0.5 } else { 0.25 }
            };
        }
        self.measure(problem, head, low);
        low
    }

    /// The gradient, and the Hessian without λ. An absent intercept gets no slope and unit curvature.
    fn differentiate(&mut self, problem: &HeadProblem<'_>, head: &[f64]) {
        let dim = problem.features.dim();
        self.gradient.clear();
        self.gradient.extend(head.iter().map(|c| problem.penalty * c));
        problem.features.accumulate(&self.slopes, &mut self.gradient);
        self.moment.reset(dim, dim);
        problem.features.add_second_moment(|i| self.curvatures[i], &mut self.moment);
        self.hessian.reset(dim + 1, dim + 1);
        (0..dim).for_each(|j| self.hessian.row_mut(j)[..dim].copy_from_slice(self.moment.row(j)));
        (self.gradient[dim], self.hessian[(dim, dim)]) = (0.0, 1.0);
        if let Some((stiffness, centre)) = problem.intercept {
            problem.features.accumulate(&self.curvatures, self.hessian.row_mut(dim));
            (0..dim).for_each(|j| self.hessian[(j, dim)] = self.hessian[(dim, j)]);
            self.gradient[dim] = self.slopes.iter().sum::<f64>() + stiffness * (head[dim] - centre);
            self.hessian[(dim, dim)] =
                (self.curvatures.iter().sum::<f64>() + stiffness).max(1e-9) * (1.0 + 1e-12);
        }
    }

    /// The step to the minimiser of the quadratic model within the ball.
    fn find_step(
        &mut self,
        problem: &HeadProblem<'_>,
        head: &[f64],
        tolerance: f64,
    ) -> Result<(), Error> {
        let (dim, radius) = (problem.features.dim(), problem.radius);
        // Damping at the level of rounding keeps a singular Hessian invertible.
        let trace: f64 = (0..dim).map(|j| self.hessian[(j, j)]).sum();
        let reach = norm(&self.gradient[..dim]) / radius;
        let damping = (1e-12 * trace).max(1e-12 * reach).max(1e-150);
        // The correction below leaves an error in the objective of the fourth order in this.
        let closeness =
            (0.1 * (tolerance / self.value.max(1e-300)).sqrt().sqrt()).clamp(1e-6, 1e-2);
        let (mut low, mut high) = (0.0, f64::INFINITY);
        for round in 0..50 {
            let shift = problem.penalty + self.multiplier + damping;
            self.cholesky.factorise(&self.hessian, |j| if j < dim { shift } else { 0.0 })?;
            (0..dim).for_each(|j| self.step[j] = -self.gradient[j] - self.multiplier * head[j]);
            self.step[dim] = -self.gradient[dim];
            self.cholesky.solve(&mut self.step);
            (0..dim).for_each(|j| self.pull[j] = head[j] + self.step[j]);
            self.pull[dim] = 0.0;
            let length = norm(&self.pull);
            if (length <= radius && self.multiplier == 0.0) || (length / radius - 1.0).abs() < 1e-9
            {
                break;
            }
            *(if length > radius { &mut low } else { &mut high }) = self.multiplier;
            // Newton's method on 1/‖c‖ = 1/B, which is nearly linear in the multiplier.
            self.turn.clone_from(&self.pull);
            self.cholesky.solve(&mut self.turn);
            let bend = dot(&self.pull, &self.turn);
            let change = length * length / bend * (length / radius - 1.0);
            if change.abs() < closeness * self.multiplier {
                // So close that a first-order correction is as good as another factorisation.
                axpy(-change, &self.turn, &mut self.step);
                self.multiplier += change;
                break;
            }
            let guess = (self.multiplier + change).max(0.0);
            let inside = guess < high && (guess > low || round == 0 || low == 0.0);
            self.multiplier = if inside {
                guess
            } else if high.is_finite() {
                0.5 * (low + high)
            } else {
                2.0 * low + damping
            };
        }
        if radius.is_finite() {
            (0..dim).for_each(|j| self.pull[j] = head[j] + self.step[j]);
            let stretch = radius / norm(&self.pull[..dim]);
            if stretch < 1.0 || (self.multiplier > 0.0 && stretch < 1.01) {
                mtrl_linalg::scale(stretch, &mut self.pull[..dim]);
            }
            (0..dim).for_each(|j| self.step[j] = self.pull[j] - head[j]);
        }
        Ok(())
    }
}
