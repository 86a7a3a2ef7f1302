//! The inputs' second moment in its eigenbasis, for whitening and preconditioning.

use mtrl_data::Tasks;
use mtrl_linalg::{Matrix, Random, Rows, View, eigen, gram_schmidt};

use crate::Error;

/// Above this many features an eigendecomposition costs more than it saves, and only the diagonal
/// is used.
pub(crate) const MOST_FEATURES: usize = 300;
/// An estimate from this many rows a feature is good enough to precondition with.
const ROWS_PER_FEATURE: usize = 200;
const POWER_STEPS: usize = 5;
const SPARE_DIRECTIONS: usize = 6;

/// The stored rows of about `count` evenly spaced examples.
fn sample(tasks: &Tasks, count: usize) -> Vec<u32> {
    (0..tasks.n_rows())
        .step_by((tasks.n_rows() / count).max(1) | 1)
        .map(|example| tasks.input_row(example) as u32)
        .collect()
}

/// Each feature's mean square over about `count` examples.
pub(crate) fn mean_squares(tasks: &Tasks, count: usize) -> Vec<f64> {
    let (sample, mut squares) = (sample(tasks, count), vec![0.0; tasks.dim()]);
    Rows::indexed(tasks.inputs(), &sample)
        .iter()
        .for_each(|x| squares.iter_mut().zip(x).for_each(|(sum, x)| *sum += x * x));
    mtrl_linalg::scale(1.0 / sample.len() as f64, &mut squares);
    squares
}

pub(crate) struct Spectrum {
    pub values: Vec<f64>,
    /// The eigenvectors, or `None` for the coordinate axes.
    vectors: Option<Matrix>,
}

impl Spectrum {
    pub fn new(tasks: &Tasks) -> Result<Self, Error> {
        let dim = tasks.dim();
        if dim > MOST_FEATURES {
            return Ok(Self::of_diagonal(mean_squares(tasks, 2000)));
        }
        let sample = sample(tasks, ROWS_PER_FEATURE * dim.max(10));
        Self::of_matrix(&Rows::indexed(tasks.inputs(), &sample).covariance())
    }

    pub fn of_diagonal(values: Vec<f64>) -> Self {
        Self { values, vectors: None }
    }

    pub fn of_matrix(matrix: &Matrix) -> Result<Self, Error> {
        let parts = eigen(matrix)?;
        Ok(Self {
            values: parts.values.iter().map(|value| value.max(0.0)).collect(),
            vectors: Some(parts.vectors),
        })
    }

    /// The mean eigenvalue, never zero.
    pub fn mean(&self) -> f64 {
        (self.values.iter().sum::<f64>() / self.values.len().max(1) as f64).max(1e-100)
    }

    /// Multiplies the part of row k of `rows` along each eigenvector by `gain(k, eigenvalue)`.
    pub fn filter(&self, rows: &mut [f64], gain: impl Fn(usize, f64) -> f64) {
        let dim = self.values.len();
        if dim == 0 {
            return;
        }
        let apply = |rows: &mut [f64]| {
            for (k, row) in rows.chunks_exact_mut(dim).enumerate() {
                row.iter_mut()
                    .zip(&self.values)
                    .for_each(|(entry, value)| *entry *= gain(k, *value));
            }
        };
        let Some(vectors) = &self.vectors else { return apply(rows) };
        let mut turned = View::new(rows, rows.len() / dim, dim).times(vectors.t());
        apply(turned.values_mut());
        turned.view().write_product(vectors.view(), rows);
    }
}

/// Up to `count` leading right singular vectors, by subspace iteration (Halko, Martinsson and
/// Tropp, 2011). The spare directions make it converge where singular values lie close together.
pub(crate) fn leading_directions(
    rows: &Matrix,
    count: usize,
    random: &mut Random,
) -> Result<Matrix, Error> {
    let width = if count == 0 { 0 } else { (count + SPARE_DIRECTIONS).min(rows.n_columns()) };
    let mut basis = Matrix::from_fn(width, rows.n_columns(), |_, _| random.normal());
    for _ in 0..POWER_STEPS {
        basis = gram_schmidt(rows.times(basis.t()).t().times(rows.view()).rows());
    }
    let within = eigen(&rows.times(basis.t()).rows().covariance())?;
    Ok(within.vectors.top(count).times(basis.view()))
}
