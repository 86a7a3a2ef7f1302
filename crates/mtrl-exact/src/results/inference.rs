//! Estimates and tests of the fixed effects, with Satterthwaite's (1946) degrees of freedom under normal noise.

use mtrl_family::{chi_square_tail, f_tail};
use mtrl_linalg::{Matrix, axpy, dot, invert_positive};
use mtrl_mixed::Estimate;

use super::ending::Ending;
use crate::system::small;

/// The coefficients of a fit, and their uncertainty.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Inference {
    /// One for each of [`Fit::columns`](crate::Fit::columns), and then the family's own parameters unless the
    /// noise is normal. That of an aliased column is zero.
    pub coefficients: Vec<f64>,
    /// A root R of their covariance RRᵀ.
    pub root: Matrix,
    /// The degrees of freedom of the noise, if it is normal.
    pub noise_freedom: Option<f64>,
    /// The changes J that each independent error of the variance parameters makes to the covariance, which
    /// becomes R(I + J)Rᵀ.
    pub sensitivities: Vec<Matrix>,
    /// The columns that are combinations of earlier ones.
    pub aliased: Vec<usize>,
    /// For each of those, a row: a change of the coefficients that changes no row's score.
    pub null_space: Matrix,
}

/// The test that some combinations of the coefficients are all zero.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Test {
    /// F, or Wald's chi-square if there is no `error_freedom`.
    pub statistic: f64,
    /// How many independent combinations there are.
    pub freedom: usize,
    /// The degrees of freedom of F's denominator.
    pub error_freedom: Option<f64>,
    /// The probability of so large a statistic.
    pub p_value: f64,
}

impl Inference {
    pub(crate) fn new(ending: &Ending<'_>) -> Self {
        let Ending { basis, optimum, .. } = ending;
        let (n_columns, of_fixed) =
            (basis.fixed.n_rows(), basis.fixed.times(optimum.fixed_root.view()));
        let mut root =
            Matrix::zeros(n_columns + optimum.family_root.n_rows(), of_fixed.n_columns());
        root.set_block(0, 0, &of_fixed.scaled(optimum.unit_variance().sqrt()));
        root.set_block(n_columns, 0, &optimum.family_root);
        let mut coefficients = basis.fixed.apply(&optimum.modes.fixed);
        coefficients
            .extend(optimum.likelihood.parameters().iter().take(optimum.family_root.n_rows()));

        let aliased: Vec<usize> =
            (0..n_columns).filter(|j| basis.kept.binary_search(j).is_err()).collect();
        let mut null_space = Matrix::zeros(aliased.len(), n_columns);
        for (row, j) in aliased.iter().enumerate() {
            null_space.row_mut(row).copy_from_slice(&basis.fixed.apply(basis.combinations.row(*j)));
            null_space[(row, *j)] = -1.0;
        }
        let noise_freedom = optimum.noise.as_ref().map(|noise| noise.freedom);
        Self {
            coefficients,
            root,
            noise_freedom,
            sensitivities: sensitivities(ending),
            aliased,
            null_space,
        }
    }

    /// That of some neighbouring `columns` alone, which no other is aliased with.
    pub(crate) fn select(&self, columns: std::ops::Range<usize>) -> Self {
        let [first, end] =
            [columns.start, columns.end].map(|limit| self.aliased.partition_point(|j| *j < limit));
        Self {
            coefficients: self.coefficients[columns.clone()].to_vec(),
            root: self.root.block(columns.clone(), 0..self.root.n_columns()),
            aliased: self.aliased[first..end].iter().map(|j| j - columns.start).collect(),
            null_space: self.null_space.block(first..end, columns),
            ..self.clone()
        }
    }

    /// Whether the parts fit together.
    pub fn is_sound(&self) -> bool {
        let rank = self.root.n_columns();
        self.root.n_rows() == self.coefficients.len()
            && self.sensitivities.iter().all(|own| [own.n_rows(), own.n_columns()] == [rank; 2])
            && self.noise_freedom.is_none_or(|freedom| freedom > 0.0)
            && self.aliased.iter().all(|j| *j < self.coefficients.len())
    }

    /// The sum of the coefficients, each times its entry of `weights`.
    pub fn estimate(&self, weights: &[f64]) -> Estimate {
        let whitened = self.whiten(weights);
        let standard_error = dot(&whitened, &whitened).sqrt();
        Estimate {
            value: dot(weights, &self.coefficients),
            standard_error,
            freedom: self.freedom(&whitened),
        }
    }

    /// Whether the rows determine that sum, whichever of the aliased columns are dropped.
    pub fn is_estimable(&self, weights: &[f64]) -> bool {
        self.null_space.rows().iter().all(|change| {
            let size =
                |values: &[f64]| values.iter().fold(0.0, |most: f64, own| most.max(own.abs()));
            let terms: f64 = change.iter().zip(weights).map(|(a, b)| (a * b).abs()).sum();
            dot(change, weights).abs() <= 1e-6 * terms + 1e-10 * size(change) * size(weights)
        })
    }

    /// Rᵀ times the `weights`.
    fn whiten(&self, weights: &[f64]) -> Vec<f64> {
        let mut whitened = vec![0.0; self.root.n_columns()];
        for (weight, row) in weights.iter().zip(self.root.rows().iter()).filter(|own| *own.0 != 0.0)
        {
            axpy(*weight, row, &mut whitened);
        }
        whitened
    }

    /// Twice the square of a variance, over the variance of its estimate.
    fn freedom(&self, whitened: &[f64]) -> f64 {
        let Some(of_noise) = self.noise_freedom else { return f64::INFINITY };
        let variance = dot(whitened, whitened).max(f64::MIN_POSITIVE);
        let changes =
            self.sensitivities.iter().map(|own| dot(whitened, &own.apply(whitened)) / variance);
        2.0 / (2.0 / of_noise + changes.map(|change| change * change).sum::<f64>())
    }

    /// Tests the combinations that are the rows of `hypothesis`, unless there are none. They are turned into
    /// independent ones, whose degrees of freedom are pooled as Fai and Cornelius (1996) do it.
    pub fn test(&self, hypothesis: &Matrix) -> Option<Test> {
        let whitened: Vec<f64> =
            hypothesis.rows().iter().flat_map(|weights| self.whiten(weights)).collect();
        let whitened = Matrix::new(hypothesis.n_rows(), self.root.n_columns(), whitened).ok()?;
        let parts = mtrl_linalg::svd(&whitened).ok()?;
        let (values, top) = (hypothesis.apply(&self.coefficients), *parts.values.first()?);
        let freedom = parts.values.iter().filter(|value| **value > 1e-12 * top).count();
        let chi_square: f64 =
            (0..freedom).map(|k| (dot(parts.left.row(k), &values) / parts.values[k]).powi(2)).sum();
        if self.noise_freedom.is_none() {
            let p_value = chi_square_tail(chi_square, freedom as f64);
            return (freedom > 0).then_some(Test {
                statistic: chi_square,
                freedom,
                error_freedom: None,
                p_value,
            });
        }
        let each: Vec<f64> = (0..freedom).map(|k| self.freedom(parts.right.row(k))).collect();
        let (least, most) =
            (each.iter().copied().reduce(f64::min)?, each.iter().copied().reduce(f64::max)?);
        let mean_f = each.iter().map(|own| own / (own - 2.0)).sum::<f64>() / freedom as f64;
        let error_freedom = if most - least < 1e-3 * most {
            least
        } else if least <= 2.0 {
            2.0
        } else {
            2.0 * mean_f / (mean_f - 1.0)
        };
        let statistic = chi_square / freedom as f64;
        let p_value = f_tail(statistic, freedom as f64, error_freedom);
        Some(Test { statistic, freedom, error_freedom: Some(error_freedom), p_value })
    }
}

/// The Type III hypothesis of a term, over all the coefficients: that its `own` ones are zero, once they are made
/// orthogonal to those of the terms `containing` it. Orthogonality is that of the model with a column for every
/// cell of those terms. `cells` has a row for each such column, with the combination that gives it.
pub fn type_three(own: &[usize], containing: &[usize], cells: &Matrix) -> Matrix {
    let select = |columns: &[usize]| {
        Matrix::from_fn(cells.n_rows(), columns.len(), |i, j| cells[(i, columns[j])])
    };
    let (of_own, of_containing) = (select(own), select(containing));
    let mut inverse = of_containing.t().times(of_containing.view());
    let mut hypothesis =
        Matrix::from_fn(own.len(), cells.n_columns(), |i, j| f64::from(own[i] == j));
    if invert_positive(&mut inverse).is_ok() {
        let overlaps = of_own.t().times(of_containing.view()).times(inverse.view());
        for (i, row) in overlaps.rows().iter().enumerate() {
            containing.iter().zip(row).for_each(|(j, overlap)| hypothesis[(i, *j)] = -overlap);
        }
    }
    hypothesis
}

/// The covariance σ²(XᵀV⁻¹X)⁻¹ changes with θ through σ², and through the fixed columns' pulls.
fn sensitivities(ending: &Ending<'_>) -> Vec<Matrix> {
    let (Some(noise), root) = (&ending.optimum.noise, &ending.optimum.theta_root) else {
        return Vec::new();
    };
    let (loadings, rank) = (&ending.equations.loadings, ending.optimum.fixed_root.n_columns());
    let mut standardised = vec![Matrix::zeros(rank, rank); root.n_columns()];
    for (g, group) in ending.equations.layout.groups().enumerate() {
        let (pulls, size) = (
            ending.of_group(g, ending.absorbed.iter().map(|own| &own.pulls)),
            (group.width() * rank).max(1),
        );
        for (j, _) in loadings.entries.iter().enumerate().filter(|(_, entry)| entry.group == g) {
            let (direction, mut turned) = (loadings.direction(j), pulls.clone());
            for (level, out) in
                pulls.values().chunks_exact(size).zip(turned.values_mut().chunks_exact_mut(size))
            {
                small::set_product(direction.values(), level, group.width(), out);
            }
            let mut change = pulls.t().times(turned.view());
            if g == 0 {
                ending.equations.layout.team.add_up(change.values_mut());
            }
            change.add_diagonal(noise.slopes[j]);
            standardised
                .iter_mut()
                .zip(root.row(j))
                .for_each(|(sum, error)| sum.add(*error, &change));
        }
    }
    standardised
}
