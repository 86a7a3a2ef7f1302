//! The tasks' codes for some combinations of the atoms, and what each combination is worth.

use mtrl_data::Team;
use mtrl_linalg::{Matrix, dot, scale};
use mtrl_spec::Design;

use crate::posterior::heads::Posterior;

/// Single precision cannot tell a reliability that is nearer to one than this.
const LEAST_VARIANCE: f64 = 1e-6;

/// The vectors have an entry for each combination.
pub(crate) struct Codes {
    /// The number of tasks with rows, times the number of scores.
    pub count: f64,
    pub mean_squares: Vec<f64>,
    /// The log likelihood that it adds to the rest of the model as that stands.
    pub gains: Vec<f64>,
}

impl Codes {
    /// The combinations are the rows of `basis`, and are orthonormal.
    pub fn new(design: &Design, posteriors: &[Posterior], basis: &Matrix, team: &Team) -> Self {
        let (end, rank) = (design.head_width(), basis.n_rows());
        let tasks = posteriors.iter().flat_map(|own| {
            own.heads.rows().iter().zip(own.reliabilities.chunks_exact(rank * rank))
        });
        let mut codes = Self { count: 0.0, mean_squares: vec![0.0; rank], gains: vec![0.0; rank] };
        let (mut reliability, mut turned) = (Matrix::zeros(rank, rank), Matrix::default());
        for (head, entries) in tasks.filter(|(head, _)| head.iter().any(|entry| *entry != 0.0)) {
            reliability
                .values_mut()
                .iter_mut()
                .zip(entries)
                .for_each(|(to, x)| *to = f64::from(*x));
            turned.set_product(basis.view(), reliability.view());
            codes.count += 1.0;
            for (k, combination) in basis.rows().iter().enumerate() {
                let mean = dot(combination, &head[end - rank..end]);
                let variance = (1.0 - dot(combination, turned.row(k))).max(LEAST_VARIANCE);
                codes.mean_squares[k] += mean * mean;
                codes.gains[k] += log_bayes_factor(mean, variance);
            }
        }
        team.add_up(
            codes.mean_squares.iter_mut().chain(&mut codes.gains).chain([&mut codes.count]),
        );
        codes.count = codes.count.max(1.0);
        scale(1.0 / codes.count, &mut codes.mean_squares);
        codes
    }
}

/// Of a standard normal code against none, from its posterior: by Savage and Dickey's ratio, its prior
/// density at zero over its posterior density there.
fn log_bayes_factor(mean: f64, variance: f64) -> f64 {
    0.5 * (mean * mean / variance + variance.ln())
}
