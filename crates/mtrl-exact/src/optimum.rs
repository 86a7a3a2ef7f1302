//! Finds the least deviance, and its curvature there.

use mtrl_family::{Likelihood, Origin};
use mtrl_linalg::{Matrix, axpy, dot, eigen, inverse_root};

use crate::design::basis::Basis;
use crate::design::loadings::{Entry, Loadings};
use crate::deviance::gaussian::{Gaussian, residual_combination};
use crate::deviance::laplace::Laplace;
use crate::deviance::modes::{Modes, Position};
use crate::deviance::parameters::Parameters;
use crate::deviance::quadrature::Quadrature;
use crate::error::Error;
use crate::newton::{Minimum, Objective, Point, Search, by_differences, newton_step};
use crate::problem::Problem;
use crate::system::equations::Equations;
use crate::system::evidence::Covariances;

/// A fit's end, in the design's own columns. The equations are left solved there. Under normal noise, all
/// variances are in units of the noise's.
pub(crate) struct Optimum {
    pub deviance: f64,
    /// The deviance by Laplace's method, where `deviance` is by quadrature.
    pub laplace_deviance: Option<f64>,
    pub iterations: usize,
    pub converged: bool,
    pub theta: Vec<f64>,
    pub likelihood: Likelihood,
    pub noise: Option<Noise>,
    /// The fixed effects, and the modes of the random ones.
    pub modes: Position,
    /// The pulls of the random effects' posterior means.
    pub means: Vec<Matrix>,
    /// Roots of the covariances of θ, of the family's parameters and of the fixed effects. The last two have
    /// their columns in common.
    pub theta_root: Matrix,
    pub family_root: Matrix,
    pub fixed_root: Matrix,
    pub covariances: Covariances,
    /// For each grouping, the sums over its levels of ZᵀPZ and of ρρᵀ.
    pub expected: Vec<Matrix>,
    pub observed: Vec<Matrix>,
    /// If the likelihood rises without end along a direction of the fixed effects, that direction.
    pub separation: Option<Vec<f64>>,
}

/// Normal noise.
pub(crate) struct Noise {
    pub variance: f64,
    /// The slope of its logarithm in θ, and its degrees of freedom at a given θ.
    pub slopes: Vec<f64>,
    pub freedom: f64,
}

impl Optimum {
    /// The unit that variances are in.
    pub fn unit_variance(&self) -> f64 {
        self.noise.as_ref().map_or(1.0, |noise| noise.variance)
    }

    pub fn find(
        problem: &Problem<'_>,
        equations: &mut Equations,
        basis: &Basis,
    ) -> Result<Self, Error> {
        // A step that promises this little is a small part of the last digit that is printed.
        let tolerance = (1e-10 * equations.n_rows).clamp(1e-8, 1e-4);
        let search = Search {
            tolerance,
            max_iterations: problem.max_iterations,
            observer: problem.observer,
            team: problem.tasks.team(),
        };
        match problem.spec.response.likelihood.gaussian_variance() {
            Some(_) => Self::of_normal_noise(problem, equations, basis, search),
            None => Self::of_other_families(problem, equations, search),
        }
    }

    fn of_normal_noise(
        problem: &Problem<'_>,
        equations: &mut Equations,
        basis: &Basis,
        search: Search<'_>,
    ) -> Result<Self, Error> {
        let start: Vec<f64> = Entry::list(&equations.layout).iter().map(Entry::start).collect();
        let mut objective = Gaussian::new(equations, problem.method)?;
        let Minimum { point, iterations, converged } = search.minimise(&mut objective, &start)?;
        let uncertain = objective.poorly_measured();
        let theta_root = covariance_root(by_differences(&mut objective, &point, &uncertain)?)?;

        let (theta, mut deviance) =
            (with_zeros(&point, start.len(), search.tolerance), point.value);
        if objective.solved.as_ref().is_none_or(|solved| solved.theta != theta) {
            deviance = objective.evaluate(&theta)?.value;
        }
        let (solved, freedom) = (objective.solved.ok_or(Error::Numerical)?, objective.freedom);
        let effects = equations.effects(&residual_combination(&solved.fixed));
        let (mut fixed, mut likelihood) = (solved.fixed, problem.spec.response.likelihood.clone());
        axpy(1.0, basis.combinations.row(basis.combinations.n_rows() - 1), &mut fixed);
        likelihood.set_parameters(&[solved.noise_variance.ln()]);
        Ok(Self {
            deviance,
            laplace_deviance: None,
            iterations,
            converged,
            theta,
            likelihood,
            noise: Some(Noise {
                variance: solved.noise_variance,
                slopes: solved.noise_slopes,
                freedom,
            }),
            means: effects.iter().map(|own| own.pulls.clone()).collect(),
            modes: Position { fixed, effects },
            theta_root,
            family_root: Matrix::zeros(0, solved.root.n_columns()),
            fixed_root: solved.root,
            covariances: solved.covariances,
            expected: solved.expected,
            observed: solved.observed,
            separation: None,
        })
    }

    fn of_other_families(
        problem: &Problem<'_>,
        equations: &mut Equations,
        search: Search<'_>,
    ) -> Result<Self, Error> {
        const MOST_REFINED: usize = 50;
        const SMALL_STUDY: f64 = 2000.0;
        let (response, n_rows) = (&problem.spec.response, equations.n_rows);
        let parameters = Parameters::new(&equations.layout, &response.likelihood, n_rows);
        let (mut start, by_quadrature) = (
            parameters.start(&equations.layout),
            Quadrature::suits(equations, &response.likelihood),
        );
        let loadings = Loadings::new(&equations.layout, &start);
        let mut modes = Modes::new(equations, response.origin);
        let fixed = modes.start(&loadings, &parameters.likelihood(&start))?;
        start[parameters.fixed.clone()].copy_from_slice(&fixed);

        let mut laplace = Laplace::new(modes, parameters.clone());
        // The working model's curvature in the fixed effects is a few percent off in a small study, and more so beside
        // cut points, which it must balance exactly.
        let refines_fixed =
            fixed.len() <= MOST_REFINED && (n_rows <= SMALL_STUDY || !parameters.family.is_empty());
        let minimise = |objective: &mut dyn Objective| {
            let (minimum, mut uncertain) =
                (search.minimise(objective, &start)?, objective.approximate());
            uncertain.extend(parameters.fixed.clone().filter(|_| refines_fixed && !by_quadrature));
            let hessian = by_differences(objective, &minimum.point, &uncertain)
                .unwrap_or_else(|_| minimum.point.hessian.clone());
            Ok::<_, Error>((minimum, hessian))
        };
        let (Minimum { point, iterations, converged }, hessian) = if by_quadrature {
            minimise(&mut Quadrature::new(&mut laplace))?
        } else {
            minimise(&mut laplace)?
        };
        let values = with_zeros(&point, parameters.theta.end, search.tolerance);
        if laplace.solved.as_ref().is_none_or(|solved| solved.parameters != values) {
            laplace.evaluate(&values)?;
        }

        let (solved, modes, root) = (
            laplace.solved.ok_or(Error::Numerical)?,
            laplace.modes.position,
            covariance_root(hessian)?,
        );
        let mut means: Vec<Matrix> = modes.pulls().into_iter().cloned().collect();
        means.iter_mut().zip(solved.adjoint.pulls()).for_each(|(mean, skew)| mean.add(-0.5, skew));
        let rows = |range| root.block(range, 0..root.n_columns());
        let drift = newton_step(&point.hessian, &point)?.split_off(parameters.fixed.start);
        Ok(Self {
            deviance: if by_quadrature { point.value } else { solved.value },
            laplace_deviance: by_quadrature.then_some(solved.value),
            iterations,
            converged,
            theta: values[parameters.theta.clone()].to_vec(),
            likelihood: parameters.likelihood(&values),
            noise: None,
            modes,
            means,
            theta_root: rows(parameters.theta),
            family_root: rows(parameters.family),
            fixed_root: rows(parameters.fixed),
            expected: solved.covariances.expected.clone(),
            covariances: solved.covariances,
            observed: solved.observed,
            separation: (converged && moves_a_score(equations, &drift, response.origin))
                .then_some(drift),
        })
    }
}

/// The point's parameters, with zero for each of the first `count` that is too near it to make a difference.
fn with_zeros(point: &Point, count: usize, tolerance: f64) -> Vec<f64> {
    let is_zero = |j: usize, value: f64| {
        j < count && value * value * point.hessian[(j, j)].abs() <= 100.0 * tolerance
    };
    point
        .parameters
        .iter()
        .enumerate()
        .map(|(j, value)| if is_zero(j, *value) { 0.0 } else { *value })
        .collect()
}

/// A root of the estimates' covariance, which is twice the inverse of a deviance's `hessian`. Directions with
/// no curvature are left out.
fn covariance_root(mut hessian: Matrix) -> Result<Matrix, Error> {
    let size = hessian.n_rows();
    if inverse_root(&mut hessian).is_err() {
        let scales: Vec<f64> = (0..size).map(|j| hessian[(j, j)].abs().max(1e-12).sqrt()).collect();
        let spectrum =
            eigen(&Matrix::from_fn(size, size, |i, j| hessian[(i, j)] / (scales[i] * scales[j])))?;
        let rank = spectrum.values.iter().filter(|value| **value > 1e-14).count();
        hessian = Matrix::from_fn(size, rank, |j, k| {
            spectrum.vectors[(k, j)] / (scales[j] * spectrum.values[k].sqrt())
        });
    }
    Ok(hessian.scaled(std::f64::consts::SQRT_2))
}

/// Whether a `step` of the fixed effects that promises nothing still moves some row's score. At a true maximum
/// it would not, and under separation each step moves some by about one.
fn moves_a_score(equations: &Equations, step: &[f64], origin: Origin) -> bool {
    let (n_random, enough) = (equations.layout.n_random(), 0.2 * origin.unit.sqrt());
    let mut rows = equations.shards.iter().flat_map(|shard| shard.rows.design.rows().iter());
    let moves = |row: &[f64], sides: &std::ops::Range<usize>| {
        dot(&row[n_random..][sides.clone()], &step[sides.start.min(step.len())..]).abs() > enough
    };
    equations
        .layout
        .team
        .any(rows.any(|row| equations.layout.sides.iter().any(|sides| moves(row, sides))))
}
