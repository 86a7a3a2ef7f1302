//! Laplace's approximation, for any groupings:
//!
//! ```text
//! −2 Σ ln p(y | η) + bᵀΣ⁻¹b + ln |ΛᵀZᵀWZΛ + I|,   at the modes b.
//! ```
//!
//! The first two terms are at their least in b, so only the determinant feels the modes move. Its slope t in
//! the rows' scores is solved for as one more side, which gives the exact gradient in every parameter.

use mtrl_family::{Distribution, Likelihood, Observation};
use mtrl_linalg::{Matrix, axpy, dot};
use rayon::prelude::*;

use super::gaussian::LeastSquares;
use super::modes::{Modes, Position, Working, has_expected_curvature};
use super::parameters::{Neighbours, Parameters};
use crate::design::layout::Layout;
use crate::design::loadings::Loadings;
use crate::error::Error;
use crate::newton::{Objective, Point};
use crate::system::equations::Equations;
use crate::system::evidence::Covariances;
use crate::system::shard::Shard;

pub(crate) struct Laplace<'a> {
    pub modes: Modes<'a>,
    pub parameters: Parameters,
    /// The sum of the log densities' constants, if no parameter changes it.
    constant: Option<f64>,
    /// The last evaluation's.
    pub solved: Option<Solved>,
}

pub(crate) struct Solved {
    pub parameters: Vec<f64>,
    pub value: f64,
    pub covariances: Covariances,
    /// For each grouping, the sum over its levels of ρρᵀ.
    pub observed: Vec<Matrix>,
    /// The effects of the side t. The posterior means lie about half of these below the modes.
    pub adjoint: Position,
}

impl<'a> Laplace<'a> {
    pub fn new(modes: Modes<'a>, parameters: Parameters) -> Self {
        Self { modes, parameters, constant: None, solved: None }
    }

    pub fn log_constants(&mut self, likelihood: &Likelihood) -> f64 {
        let of_shard = |shard: &Shard| {
            let rows = shard.rows.observations.iter().zip(&shard.rows.frequencies);
            rows.map(|(row, frequency)| frequency * likelihood.log_constant(*row)).sum()
        };
        let Equations { shards, layout, .. } = &*self.modes.equations;
        let found = self.constant.unwrap_or_else(|| {
            layout.team.sum(shards.par_iter().map(of_shard).collect::<Vec<f64>>().iter().sum())
        });
        self.constant = self.parameters.family.is_empty().then_some(found);
        found
    }

    /// Solves for the side t, and returns its effects and XᵀV⁻¹W⁻¹t. `variances` has those of each row's scores.
    fn solve_adjoint(
        &mut self,
        likelihood: &Likelihood,
        variances: &[Vec<f64>],
    ) -> (Position, Vec<f64>) {
        let (equations, working) = (&mut *self.modes.equations, &self.modes.working);
        let layout = &equations.layout;
        equations.shards.par_iter_mut().zip(working).zip(variances).for_each(
            |((shard, working), variances)| {
                let slopes = determinant_slopes(shard, working, variances, &**likelihood);
                shard.gather_responses(layout, &slopes);
            },
        );
        equations.solve();
        let (layout, count) = (&equations.layout, equations.layout.n_fixed());
        let effects =
            equations.effects(&Matrix::from_fn(count + 1, 1, |j, _| f64::from(j == count)));
        let with_fixed = equations.products.block(0..count, count..count + 1).into_values();
        equations
            .shards
            .par_iter_mut()
            .zip(working)
            .for_each(|(shard, own)| shard.gather_responses(layout, &own.responses));
        (Position { fixed: Vec::new(), effects }, with_fixed)
    }

    /// Sets the gradient in the family's own parameters, and their curvature at the modes.
    fn set_family_slopes(&self, point: &mut Point, variances: &[Vec<f64>], adjoint: &Position) {
        let (equations, family) = (&*self.modes.equations, self.parameters.family.clone());
        let (likelihood, neighbours) = (
            self.parameters.likelihood(&point.parameters),
            self.parameters.neighbours(&point.parameters),
        );
        let is_expected = has_expected_curvature(equations, &likelihood);
        let of_shard = |((shard, working), variances): (((usize, &Shard), &Working), &Vec<f64>)| {
            let mut shifts = Vec::new();
            adjoint.write_scores(&equations.layout, shard, &mut shifts);
            family_slopes(
                shard.1,
                &RowsAtModes { working, variances, shifts: &shifts, is_expected },
                &likelihood,
                &neighbours,
            )
        };
        let shards =
            equations.shards.par_iter().enumerate().zip(&self.modes.working).zip(variances);
        let sums = equations.total(shards.map(of_shard).collect::<Vec<_>>());
        point.gradient[family.clone()].copy_from_slice(sums.row(family.len()));
        point.hessian.set_block(family.start, family.start, &sums.top(family.len()));
    }
}

impl Objective for Laplace<'_> {
    fn evaluate(&mut self, parameters: &[f64]) -> Result<Point, Error> {
        let Parameters { theta, family, fixed, .. } = self.parameters.clone();
        let likelihood = self.parameters.likelihood(parameters);
        let loadings = Loadings::new(&self.modes.equations.layout, &parameters[theta.clone()]);
        let value = self.modes.find(&loadings, &likelihood, &parameters[fixed.clone()])?
            - 2.0 * self.log_constants(&likelihood);
        let count = parameters.len();
        let mut point = Point {
            parameters: parameters.to_vec(),
            value,
            gradient: vec![0.0; count],
            hessian: Matrix::zeros(count, count),
        };

        // 1. The working model's slopes and curvatures, as if its weights were given.
        let (equations, pulls) = (&*self.modes.equations, self.modes.position.pulls());
        let (covariances, observed) =
            (equations.covariances(), equations.sum_of_products(&pulls, &pulls));
        // Far from the maximum, the fixed effects may have no covariance to allow for.
        let root = LeastSquares::new(&equations.products)
            .map_or_else(|_| Matrix::zeros(fixed.len(), fixed.len()), |own| own.root);
        let mut of_theta = equations.working(&pulls).information(&root);
        point.hessian.set_block(
            fixed.start,
            fixed.start,
            &equations.products.block(0..fixed.len(), 0..fixed.len()).scaled(2.0),
        );
        let of_fixed = self.modes.fixed_slopes();

        // 2. What the weights add, as the modes move.
        let variances = score_variances(equations, &covariances);
        let (adjoint, with_fixed) = self.solve_adjoint(&likelihood, &variances);
        let moved =
            self.modes.equations.sum_of_products(&adjoint.pulls(), &self.modes.position.pulls());
        let mut slopes = covariances.expected.clone();
        for ((slope, observed), moved) in slopes.iter_mut().zip(&observed).zip(&moved) {
            slope.add(-1.0, observed);
            slope.add(0.5, moved);
            slope.add(0.5, &moved.t().to_matrix());
        }
        loadings.add_curvature(&slopes, &mut of_theta)?;
        point.hessian.set_block(0, 0, &of_theta);
        point.gradient[theta].copy_from_slice(&loadings.gradient(&slopes));
        point.gradient[fixed.clone()].copy_from_slice(&with_fixed);
        axpy(-2.0, &of_fixed, &mut point.gradient[fixed]);
        if !family.is_empty() {
            self.set_family_slopes(&mut point, &variances, &adjoint);
        }
        self.solved =
            Some(Solved { parameters: parameters.to_vec(), value, covariances, observed, adjoint });
        self.parameters.add_anchoring(&mut point);
        Ok(point)
    }

    fn noise(&self) -> f64 {
        1e-6 * self.modes.equations.n_rows.max(1e3).sqrt()
    }

    fn approximate(&self) -> Vec<usize> {
        (0..self.parameters.family.end).collect()
    }
}

impl Modes<'_> {
    /// The log likelihood's slope in the fixed effects, with the random ones held.
    fn fixed_slopes(&self) -> Vec<f64> {
        let (layout, n_random) = (&self.equations.layout, self.equations.layout.n_random());
        let of_shard = |(shard, working): (&Shard, &Working)| {
            let mut sums = vec![0.0; layout.n_sides()];
            for (row, slopes) in
                shard.rows.design.rows().iter().zip(working.slopes.chunks_exact(layout.n_scores))
            {
                for (sides, slope) in layout.sides.iter().zip(slopes) {
                    axpy(*slope, &row[n_random..][sides.clone()], &mut sums[sides.clone()]);
                }
            }
            Matrix::of_column(sums)
        };
        self.equations
            .total(
                self.equations
                    .shards
                    .par_iter()
                    .zip(&self.working)
                    .map(of_shard)
                    .collect::<Vec<_>>(),
            )
            .into_values()
    }
}

/// For each shard, row by row, the covariance that the random effects give its scores.
fn score_variances(equations: &Equations, covariances: &Covariances) -> Vec<Vec<f64>> {
    let (layout, pattern): (&Layout, _) = (&equations.layout, equations.system.pattern());
    let (n_scores, scores) = (layout.n_scores, &layout.scores[..layout.n_random()]);
    let of_shard = |(shard, own): (&Shard, _)| {
        let mut variances = vec![0.0; shard.rows.len() * n_scores * n_scores];
        shard.each_row_covariance(
            (layout, pattern),
            (own, &covariances.unknowns),
            |_| true,
            |_, i, covariance| {
                let (row, out) =
                    (shard.rows.design.row(i), &mut variances[i * n_scores * n_scores..]);
                for (a, line) in covariance.rows().iter().enumerate() {
                    for ((value, z), score) in line.iter().zip(row).zip(scores) {
                        out[scores[a] * n_scores + score] += row[a] * value * z;
                    }
                }
            },
        );
        variances
    };
    equations.shards.par_iter().zip(&covariances.shards).map(of_shard).collect()
}

/// t: each weight's derivative in a score, times the scores' variance.
fn determinant_slopes(
    shard: &Shard,
    working: &Working,
    variances: &[f64],
    distribution: &dyn Distribution,
) -> Vec<f64> {
    const STEP: f64 = 1e-4;
    let n_scores = distribution.scores();
    if n_scores == 1 {
        return working
            .skews
            .iter()
            .zip(variances)
            .map(|(skew, variance)| skew * variance)
            .collect();
    }
    let mut expanded = Expanded::new(n_scores);
    let slope = |j: usize| {
        let (i, variances) = (j / n_scores, &variances[j / n_scores * n_scores * n_scores..]);
        let [below, above] = [-STEP, STEP].map(|step| {
            expanded.place(shard, working, i);
            expanded.scores[j % n_scores] += step;
            expanded.expand(distribution, shard.rows.observations[i]);
            dot(&expanded.weights, variances)
        });
        shard.rows.frequencies[i] * (above - below) / (2.0 * STEP)
    };
    (0..working.scores.len()).map(slope).collect()
}

/// One row's scores, and its log density's derivatives there.
struct Expanded {
    scores: Vec<f64>,
    slopes: Vec<f64>,
    weights: Vec<f64>,
}

impl Expanded {
    fn new(n_scores: usize) -> Self {
        Self {
            scores: vec![0.0; n_scores],
            slopes: vec![0.0; n_scores],
            weights: vec![0.0; n_scores * n_scores],
        }
    }

    fn place(&mut self, shard: &Shard, working: &Working, i: usize) {
        let n_scores = self.scores.len();
        self.scores.copy_from_slice(&working.scores[i * n_scores..][..n_scores]);
        self.scores[0] += shard.rows.offsets[i];
    }

    /// Returns the log density, less its constant.
    fn expand(&mut self, distribution: &dyn Distribution, row: Observation) -> f64 {
        distribution.expand_jointly(&self.scores, row, &mut self.slopes, &mut self.weights)
    }
}

/// What is known of a shard's rows at the modes.
struct RowsAtModes<'a> {
    working: &'a Working,
    variances: &'a [f64],
    /// The scores of the side t's effects.
    shifts: &'a [f64],
    /// Whether the weights are expected curvatures.
    is_expected: bool,
}

/// The deviance's curvature in the family's parameters with the modes held, and in a last row its gradient.
fn family_slopes(
    shard: &Shard,
    at: &RowsAtModes<'_>,
    likelihood: &Likelihood,
    neighbours: &Neighbours,
) -> Matrix {
    let (count, n_scores) = (neighbours.pairs.len(), likelihood.scores());
    let (mut sums, mut expanded, mut slopes) =
        (Matrix::zeros(count + 1, count), Expanded::new(n_scores), vec![0.0; count]);
    for (i, (&row, frequency)) in
        shard.rows.observations.iter().zip(&shard.rows.frequencies).enumerate()
    {
        expanded.place(shard, at.working, i);
        let (here, involved) = (
            expanded.expand(&**likelihood, row) + likelihood.log_constant(row),
            neighbours.involved(row),
        );
        for j in involved.clone() {
            let [below, above] = neighbours.pairs[j].each_ref().map(|other| {
                let value = expanded.expand(&**other, row) + other.log_constant(row);
                if at.is_expected {
                    expanded.weights[0] = other.expected_curvature(row).unwrap_or_default();
                }
                let of_weights = dot(&expanded.weights, &at.variances[i * n_scores * n_scores..]);
                (value, of_weights + dot(&expanded.slopes, &at.shifts[i * n_scores..]))
            });
            slopes[j] = neighbours.slope([below.0, above.0]);
            sums[(count, j)] +=
                frequency * (neighbours.slope([below.1, above.1]) - 2.0 * slopes[j]);
            sums[(j, j)] += 2.0 * frequency * neighbours.curvature([below.0, above.0], here);
            for k in involved.start..j {
                sums[(j, k)] += 2.0 * frequency * slopes[j] * slopes[k];
                sums[(k, j)] = sums[(j, k)];
            }
        }
    }
    sums
}
