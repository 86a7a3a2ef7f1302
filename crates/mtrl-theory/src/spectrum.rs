//! The spectrum of the inputs' covariance, and the complexities of linear features that it fixes.

use std::f64::consts::PI;

use mtrl_linalg::{Matrix, Random, Rows, eigenvalues, norm, trace_norm};
use serde::Serialize;

use crate::Error;
use crate::error::{Result, at_least, check_delta, finite, require};
use crate::numeric::{deviation, mean_and_variance};

/// The most entries in one Monte Carlo draw.
const LARGEST_DRAW: usize = 1 << 24;

/// The set that holds a dictionary of K atoms.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Constraint {
    /// The atoms' squared norms add up to at most K.
    #[default]
    Ball,
    /// The atoms are orthonormal.
    Orthonormal,
}

/// A Monte Carlo estimate of a Gaussian average.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Estimate {
    /// The mean of the draws.
    pub mean: f64,
    /// The mean's standard error.
    pub standard_error: f64,
    /// The number of draws, R.
    pub draws: usize,
    /// S, the Lipschitz constant of a draw as a function of its normal variables.
    pub sup_norm: f64,
}

impl Estimate {
    /// A value that the true average exceeds with probability at most `delta`:
    /// mean + S·√(2·ln(1/δ)/R), by Gaussian concentration.
    pub fn upper(&self, delta: f64) -> Result<f64> {
        Ok(self.mean + self.sup_norm * deviation(2.0, 1.0, check_delta(delta)?, self.draws as f64))
    }
}

/// The eigenvalues of the uncentred covariance C = Σ xxᵀ/N of N rows.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Spectrum {
    eigenvalues: Vec<f64>,
    rows: f64,
}

impl Spectrum {
    /// Known eigenvalues, in any order, of the covariance of `rows` rows.
    pub fn new(eigenvalues: &[f64], rows: f64) -> Result<Self> {
        if eigenvalues.is_empty() {
            return Err(Error::Data("a spectrum needs at least one row and one feature".into()));
        }
        let checked = eigenvalues.iter().map(|value| at_least("an eigenvalue", *value, 0.0));
        let mut eigenvalues = checked.collect::<Result<Vec<_>>>()?;
        eigenvalues.sort_by(|a, b| b.total_cmp(a));
        finite("the trace", eigenvalues.iter().sum())?;
        Ok(Self { eigenvalues, rows: at_least("rows", rows, 1.0)? })
    }

    /// The spectrum of `matrix` / `divisor`, without the negative values that rounding leaves.
    pub(crate) fn of_matrix(matrix: &Matrix, divisor: f64, rows: f64) -> Result<Self> {
        let values = eigenvalues(matrix)?;
        if let (Some(top), Some(least)) = (values.first(), values.last())
            && *least < -1e-6 * top.abs()
        {
            return Err(Error::Data(format!("a Gram matrix has the negative eigenvalue {least}")));
        }
        Self::new(&values.iter().map(|value| value.max(0.0) / divisor).collect::<Vec<_>>(), rows)
    }

    /// The spectrum of some rows. With fewer rows than features, the surplus zeros are left out.
    pub fn of_rows(rows: Rows<'_>) -> Result<Self> {
        let count = rows.len() as f64;
        if rows.len() < rows.dim() {
            let matrix = rows.to_matrix();
            Self::of_matrix(&matrix.times(matrix.t()), count, count)
        } else {
            Self::of_matrix(&rows.covariance(), 1.0, count)
        }
    }

    /// The spectrum in a kernel's feature space, from the matrix of k(xᵢ, xⱼ) over all rows.
    pub fn of_gram(gram: &Matrix) -> Result<Self> {
        let size = gram.n_rows();
        let spectrum = Self::of_matrix(gram, size as f64, size as f64)?;
        let slack = 1e-6 * spectrum.trace();
        let mut pairs = (0..size).flat_map(|i| (0..i).map(move |j| (i, j)));
        match pairs.find(|&(i, j)| (gram[(i, j)] - gram[(j, i)]).abs() > slack) {
            Some((i, j)) => {
                Err(Error::Data(format!("a Gram matrix is not symmetric at ({i}, {j})")))
            }
            None => Ok(spectrum),
        }
    }

    /// The eigenvalues, descending.
    pub fn eigenvalues(&self) -> &[f64] {
        &self.eigenvalues
    }

    /// Their sum: the rows' mean squared norm.
    pub fn trace(&self) -> f64 {
        self.eigenvalues.iter().sum()
    }

    /// The largest.
    pub fn top_eigenvalue(&self) -> f64 {
        self.eigenvalues[0]
    }

    /// The trace over the top eigenvalue: d for isotropic inputs, and 0 if every input is zero.
    pub fn effective_dimension(&self) -> f64 {
        self.trace() / self.top_eigenvalue().max(f64::MIN_POSITIVE)
    }

    /// S, the largest norm that `rank` linear features of all rows can have: √(K·N·λ₁) in the
    /// ball, and √(N·(λ₁ + … + λ_K)) for orthonormal atoms.
    pub fn sup_norm(&self, rank: usize, constraint: Constraint) -> Result<f64> {
        let k = at_least("rank", rank as f64, 1.0)?;
        let energy = match constraint {
            Constraint::Ball => k * self.top_eigenvalue(),
            Constraint::Orthonormal => self.eigenvalues.iter().take(rank).sum(),
        };
        finite("the sup norm", (self.rows * energy).sqrt())
    }

    /// The Gaussian average G of `rank` linear features, by Monte Carlo. A draw is a standard
    /// normal matrix Z with row j scaled by √(N·λⱼ); the supremum over dictionaries is √K·‖Z‖_F
    /// in the ball and Z's trace norm for orthonormal atoms.
    pub fn gaussian_average(
        &self,
        rank: usize,
        constraint: Constraint,
        draws: usize,
        seed: u64,
    ) -> Result<Estimate> {
        let sup_norm = self.sup_norm(rank, constraint)?;
        require("draws", draws as f64, (2..=LARGEST_DRAW).contains(&draws), "between 2 and 2^24")?;
        let most = LARGEST_DRAW / self.eigenvalues.len();
        require("rank", rank as f64, rank <= most, &format!("at most {most} for Monte Carlo"))?;
        let scales: Vec<_> = self.eigenvalues.iter().map(|v| (self.rows * v).sqrt()).collect();
        let mut random = Random::new(seed, &[]);
        let draw = |_| {
            let z = Matrix::from_fn(scales.len(), rank, |j, _| scales[j] * random.normal());
            Ok(match constraint {
                Constraint::Ball => (rank as f64).sqrt() * norm(z.values()),
                Constraint::Orthonormal => trace_norm(&z)?,
            })
        };
        let (mean, variance) =
            mean_and_variance(&(0..draws).map(draw).collect::<Result<Vec<_>>>()?);
        let standard_error = finite("the Gaussian average", (variance / draws as f64).sqrt())?;
        Ok(Estimate { mean, standard_error, draws, sup_norm })
    }

    /// The Gaussian average of `rank` linear features in the ball, exactly. It also bounds that
    /// of orthonormal atoms.
    pub fn ball_gaussian_average(&self, rank: usize) -> Result<f64> {
        let (k, trace) = (at_least("rank", rank as f64, 1.0)?, self.trace());
        if trace == 0.0 {
            return Ok(0.0);
        }
        // E√Q = ∫ (1 − E exp(−tQ))·t^(−3/2) dt / (2√π), and Q = ‖Z‖²/E‖Z‖² is a weighted sum of
        // chi-squares. In u = ln t the integrand is analytic and falls as exp(−|u|/2).
        const STEP: f64 = 0.25;
        let integrand = |u: f64| {
            let t = 2.0 * u.exp() / k;
            let logs: f64 = self.eigenvalues.iter().map(|v| (t * (v / trace)).ln_1p()).sum();
            -(-0.5 * k * logs).exp_m1() * (-0.5 * u).exp()
        };
        let integral = STEP * (-300..=300).map(|i| integrand(f64::from(i) * STEP)).sum::<f64>();
        finite(
            "the Gaussian average",
            k * (self.rows * trace).sqrt() * integral / (2.0 * PI.sqrt()),
        )
    }
}
