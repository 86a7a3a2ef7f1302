//! Normal noise, where the integral is exact (Bates, Mächler, Bolker and Walker, 2015).
//!
//! The variances are relative to the noise. The fixed effects and the noise are profiled out, which leaves
//!
//! ```text
//! ln |ΛᵀZᵀWZΛ + I| + ν (1 + ln(2π r² / ν)) − Σ ln w,   and under REML also ln |XᵀV⁻¹X|,
//! ```
//!
//! where r² is the residuals' square under V⁻¹, and ν the rows, less the fixed effects under REML. The rows
//! are read once: every evaluation works from their cross-products.

use std::f64::consts::TAU;

use mtrl_linalg::{Matrix, axpy, dot, inverse_root};
use rayon::prelude::*;

use crate::design::loadings::{Entry, Loadings};
use crate::error::Error;
use crate::newton::{Objective, Point};
use crate::problem::Method;
use crate::system::equations::Equations;
use crate::system::evidence::Covariances;
use crate::system::shard::Shard;

/// With this many levels, the average information is within a few percent of the observed one.
const MANY_LEVELS: usize = 200;
/// Residuals whose square is below this share of the targets' are rounding.
const ROUNDING: f64 = 1e-28;

pub(crate) struct Gaussian<'a> {
    pub equations: &'a mut Equations,
    method: Method,
    /// ν.
    pub freedom: f64,
    /// The part of the deviance that no parameter changes.
    constant: f64,
    /// The last evaluation's.
    pub solved: Option<Solved>,
}

pub(crate) struct Solved {
    pub theta: Vec<f64>,
    /// The fixed effects, beyond those of least squares.
    pub fixed: Vec<f64>,
    /// A root of (XᵀV⁻¹X)⁻¹.
    pub root: Matrix,
    pub noise_variance: f64,
    /// The slope of its logarithm in θ.
    pub noise_slopes: Vec<f64>,
    pub covariances: Covariances,
    /// For each grouping, the sums over its levels of ZᵀPZ and of ρρᵀ over the noise variance.
    pub expected: Vec<Matrix>,
    pub observed: Vec<Matrix>,
}

impl<'a> Gaussian<'a> {
    pub fn new(equations: &'a mut Equations, method: Method) -> Result<Self, Error> {
        let Equations { layout, shards, system, .. } = &mut *equations;
        let gather = |shard: &mut Shard| {
            let rows = || shard.rows.observations.iter().zip(&shard.rows.frequencies);
            let weights: Vec<f64> = rows().map(|(row, frequency)| frequency * row.weight).collect();
            let weighted = rows().filter(|(row, _)| (row.weight - 1.0).abs() > 1e-14);
            let log_weights: f64 =
                weighted.map(|(row, frequency)| frequency * row.weight.ln()).sum();
            let targets: f64 = rows().map(|(row, _)| row.target.powi(2)).sum();
            let residuals: f64 =
                shard.rows.design.rows().iter().map(|row| row[row.len() - 1].powi(2)).sum();
            shard.gather_weights(layout, system.pattern(), &weights);
            [log_weights, targets, residuals]
        };
        let sums: Vec<[f64; 3]> = shards.par_iter_mut().map(gather).collect();
        let [log_weights, targets, residuals] =
            layout.team.sums([0, 1, 2].map(|k| sums.iter().map(|own| own[k]).sum::<f64>()));
        let (n_rows, n_fixed) = (equations.n_rows, equations.layout.n_fixed() as f64);
        if residuals <= ROUNDING * targets || n_rows <= n_fixed {
            return Err(Error::ExactFit);
        }
        let freedom = if method == Method::Reml { n_rows - n_fixed } else { n_rows };
        let constant = freedom * (1.0 + (TAU / freedom).ln()) - log_weights;
        Ok(Self { equations, method, freedom, constant, solved: None })
    }
}

impl Objective for Gaussian<'_> {
    fn evaluate(&mut self, theta: &[f64]) -> Result<Point, Error> {
        // 1. Integrate out the random effects, and solve for the fixed ones.
        let log_determinant =
            self.equations.factorise(Loadings::new(&self.equations.layout, theta))?;
        self.equations.solve();
        let equations = &*self.equations;
        let LeastSquares { fixed, root, log_determinant: of_fixed } =
            LeastSquares::new(&equations.products)?;
        let residual = residual_combination(&fixed);
        let square = dot(equations.products.row(fixed.len()), residual.values());
        let noise_variance = square / self.freedom;
        let restriction = if self.method == Method::Reml { of_fixed } else { 0.0 };
        let value = log_determinant + restriction + self.freedom * square.ln() + self.constant;
        if !value.is_finite() {
            return Err(Error::Numerical);
        }

        // 2. The slope in each Σ.
        let (covariances, effects) = (equations.covariances(), equations.effects(&residual));
        let pulls: Vec<&Matrix> = effects.iter().map(|own| &own.pulls).collect();
        let observed = equations
            .sum_of_products(&pulls, &pulls)
            .into_iter()
            .map(|own| own.scaled(noise_variance.recip()));
        let (observed, mut expected): (Vec<Matrix>, _) =
            (observed.collect(), covariances.expected.clone());
        if self.method == Method::Reml {
            let of_fixed = equations.effects(&with_zero_row(&root));
            let pulls: Vec<&Matrix> = of_fixed.iter().map(|own| &own.pulls).collect();
            expected
                .iter_mut()
                .zip(equations.sum_of_products(&pulls, &pulls))
                .for_each(|(own, taken)| own.add(-1.0, &taken));
        }
        let mut slopes = expected.clone();
        slopes.iter_mut().zip(&observed).for_each(|(slope, observed)| slope.add(-1.0, observed));

        // 3. The average information, less what the noise can make up for.
        let working = equations.working(&pulls);
        let noise_slopes =
            residual.t().times(working.sides.view()).scaled(-square.recip()).into_values();
        let mut hessian = working.information(&root).scaled(noise_variance.recip());
        (0..theta.len())
            .for_each(|j| axpy(-self.freedom * noise_slopes[j], &noise_slopes, hessian.row_mut(j)));
        equations.loadings.add_curvature(&slopes, &mut hessian)?;

        let gradient = equations.loadings.gradient(&slopes);
        self.solved = Some(Solved {
            theta: theta.to_vec(),
            fixed,
            root,
            noise_variance,
            noise_slopes,
            covariances,
            expected,
            observed,
        });
        Ok(Point { parameters: theta.to_vec(), value, gradient, hessian })
    }

    fn noise(&self) -> f64 {
        1e-9 * self.freedom
    }

    fn approximate(&self) -> Vec<usize> {
        (0..Entry::list(&self.equations.layout).len()).collect()
    }
}

impl Gaussian<'_> {
    /// The entries of θ for which the average information is no fair estimate of the observed one.
    pub fn poorly_measured(&self) -> Vec<usize> {
        let layout = &self.equations.layout;
        let levels: Vec<usize> = layout.groups().map(|group| group.all_levels).collect();
        let entries = Entry::list(layout).into_iter().enumerate();
        entries.filter(|(_, entry)| levels[entry.group] < MANY_LEVELS).map(|(j, _)| j).collect()
    }
}

/// The generalised least squares of the last side on the others.
pub(crate) struct LeastSquares {
    pub fixed: Vec<f64>,
    /// A root of the inverse of their products, and the log determinant of those.
    pub root: Matrix,
    pub log_determinant: f64,
}

impl LeastSquares {
    pub fn new(products: &Matrix) -> Result<Self, Error> {
        let count = products.n_rows() - 1;
        let mut root = products.block(0..count, 0..count);
        // A column may have lost all its weight, as one does that separates the classes.
        let largest = (0..count).fold(0.0, |most: f64, j| most.max(root[(j, j)]));
        root.add_diagonal(1e-15 * largest);
        let log_determinant = inverse_root(&mut root)?;
        let whitened = root.t().times(products.block(0..count, count..count + 1).view());
        Ok(Self { fixed: root.apply(whitened.values()), root, log_determinant })
    }
}

/// The combination of the sides that is the response less the `fixed` effects.
pub(crate) fn residual_combination(fixed: &[f64]) -> Matrix {
    Matrix::of_column(fixed.iter().map(|own| -own).chain([1.0]).collect())
}

/// Combinations of the fixed columns, as combinations of the sides.
pub(crate) fn with_zero_row(combinations: &Matrix) -> Matrix {
    let mut longer = Matrix::zeros(combinations.n_rows() + 1, combinations.n_columns());
    longer.set_block(0, 0, combinations);
    longer
}
