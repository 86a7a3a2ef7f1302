//! The bounds that need only numbers.

use mtrl_theory::{
    Error, General, Halfspace, Report, Stability, Subspace, bernstein_upper, kl_upper,
};

use super::{Common, count, size};

#[derive(Debug, clap::Args)]
struct Sizes {
    /// Rows per task
    #[arg(long, value_name = "N", value_parser = count)]
    samples: f64,
    /// Tasks
    #[arg(long, value_name = "T", value_parser = count)]
    tasks: f64,
    /// The probability that a bound fails
    #[arg(long, value_name = "P", default_value_t = 0.05)]
    delta: f64,
}

/// Half-spaces on the sphere: bound (9), Theorem 7, and where transfer provably wins
#[derive(Debug, clap::Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "Example:
  mtrl bounds halfspace --dim 100000 --rank 2 --samples 10000 --tasks 1e11 --delta 0.0001"
)]
pub struct HalfspaceArgs {
    /// Features
    #[arg(long, value_name = "D", value_parser = size)]
    dim: usize,
    /// Dimension of the subspace that holds every task's target
    #[arg(long, value_name = "K", value_parser = size)]
    rank: usize,
    #[command(flatten)]
    sizes: Sizes,
    /// Use the paper's formulas with their misprints
    #[arg(long)]
    as_printed: bool,
    #[command(flatten)]
    pub(super) common: Common,
}

impl HalfspaceArgs {
    pub fn report(&self) -> Result<Report, Error> {
        let Sizes { samples, tasks, delta } = self.sizes;
        Halfspace::new(self.dim, self.rank, delta)
            .as_printed(self.as_printed)
            .report(samples, tasks)
    }
}

/// K shared features under linear heads: Theorems 4 and 5, Lemma 3, (7) and (8)
#[derive(Debug, clap::Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "Example:
  mtrl bounds subspace --rank 2 --samples 1000 --tasks 1000 --delta 0.05 --head-norm 10 \\
      --trace 1 --top-eigenvalue 0.021 --population-eigenvalue 0.02"
)]
pub struct SubspaceArgs {
    /// Shared features
    #[arg(long, value_name = "K", value_parser = size)]
    rank: usize,
    #[command(flatten)]
    sizes: Sizes,
    /// Largest norm of a head
    #[arg(long, value_name = "B")]
    head_norm: f64,
    /// Trace of the inputs' uncentred covariance: their mean squared norm
    #[arg(long, value_name = "X")]
    trace: f64,
    /// Largest eigenvalue of that covariance
    #[arg(long, value_name = "X")]
    top_eigenvalue: f64,
    /// Largest eigenvalue of the population's covariance, for Theorem 5 and (8)
    #[arg(long, value_name = "X")]
    population_eigenvalue: Option<f64>,
    /// Lipschitz constant of the activation
    #[arg(long, value_name = "X", default_value_t = 1.0)]
    activation_lipschitz: f64,
    /// Theorem 4's first constant [default: the valid √(8π)]
    #[arg(long, value_name = "X")]
    c1: Option<f64>,
    /// Theorem 4's second constant [default: the valid 2]
    #[arg(long, value_name = "X")]
    c2: Option<f64>,
    /// Use the paper's formulas with their misprints
    #[arg(long)]
    as_printed: bool,
    #[command(flatten)]
    pub(super) common: Common,
}

impl SubspaceArgs {
    pub fn report(&self) -> Result<Report, Error> {
        let Sizes { samples, tasks, delta } = self.sizes;
        Subspace::new(
            self.rank,
            samples,
            tasks,
            delta,
            self.head_norm,
            self.trace,
            self.top_eigenvalue,
        )
        .population_eigenvalue(self.population_eigenvalue)
        .activation_lipschitz(self.activation_lipschitz)
        .c1(self.c1)
        .c2(self.c2)
        .as_printed(self.as_printed)
        .report()
    }
}

/// Any classes of representations and heads: Theorems 1, 2, 8, 9, 13 and 14
///
/// Give the complexities that you know. Every theorem that has its inputs is computed, and the
/// others say what they lack. Theorem 8 takes the place of Theorem 9 when there is one task.
#[derive(Debug, clap::Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "Example:
  mtrl bounds general --samples 20 --tasks 150 --delta 0.05 --lipschitz 3.5 \\
      --gaussian-average 108 --head-complexity 3.1 --mean-sup-norm 2.2"
)]
pub struct GeneralArgs {
    #[command(flatten)]
    sizes: Sizes,
    /// Lipschitz constant of the heads
    #[arg(long, value_name = "L")]
    lipschitz: Option<f64>,
    /// Gaussian average of the representations over all rows
    #[arg(long, value_name = "G")]
    gaussian_average: Option<f64>,
    /// The heads' largest Gaussian average of differences, per unit distance between inputs
    #[arg(long, value_name = "Q")]
    head_complexity: Option<f64>,
    /// Q′: the same with one input at zero [default: Q, which is never smaller]
    #[arg(long, value_name = "Q")]
    head_complexity_at_zero: Option<f64>,
    /// Largest norm of all rows' features together, for Theorems 1 and 13
    #[arg(long, value_name = "S")]
    sup_norm: Option<f64>,
    /// The same for one task's rows, averaged over tasks, for Theorems 2(ii) and 14(ii)
    #[arg(long, value_name = "S")]
    mean_sup_norm: Option<f64>,
    /// Largest expected squared norm of one row's features, for Theorems 2(i) and 14(i)
    #[arg(long, value_name = "X")]
    second_moment: Option<f64>,
    /// Gaussian average of the class of losses, for Theorems 8 and 9
    #[arg(long, value_name = "G")]
    loss_gaussian_average: Option<f64>,
    /// First universal constant of Theorems 1 and 13; no value is known
    #[arg(long, value_name = "X")]
    c1: Option<f64>,
    /// Second universal constant of Theorems 1 and 13; no value is known
    #[arg(long, value_name = "X")]
    c2: Option<f64>,
    #[command(flatten)]
    pub(super) common: Common,
}

impl GeneralArgs {
    pub fn report(&self) -> Result<Report, Error> {
        General::new(self.sizes.samples, self.sizes.tasks, self.sizes.delta)
            .lipschitz(self.lipschitz)
            .gaussian_average(self.gaussian_average)
            .head_complexity(self.head_complexity)
            .head_complexity_at_zero(self.head_complexity_at_zero)
            .sup_norm(self.sup_norm)
            .mean_sup_norm(self.mean_sup_norm)
            .second_moment(self.second_moment)
            .loss_gaussian_average(self.loss_gaussian_average)
            .c1(self.c1)
            .c2(self.c2)
            .report()
    }
}

/// Stability of a shared offset, fitted with the tasks' own weights frozen: Kim's Theorems 1 to 3
#[derive(Debug, clap::Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "Example:
  mtrl bounds stability --lipschitz 2 --convexity 1 --reconstruction-norm 0.01 --samples 500 \\
      --other-samples 500 --tasks 200 --delta 0.05 --loss-bound 2"
)]
pub struct StabilityArgs {
    /// Lipschitz constant of the loss in the prediction
    #[arg(long, value_name = "L")]
    lipschitz: f64,
    /// Strong convexity of the loss in the prediction
    #[arg(long, value_name = "S")]
    convexity: f64,
    /// Largest norm of the coefficients that build an input from the other tasks' rows
    #[arg(long, value_name = "R")]
    reconstruction_norm: f64,
    /// Rows of this task
    #[arg(long, value_name = "N", value_parser = count)]
    samples: f64,
    /// Rows of the largest other task
    #[arg(long, value_name = "M", value_parser = count)]
    other_samples: f64,
    /// Tasks
    #[arg(long, value_name = "T", value_parser = count)]
    tasks: f64,
    /// Largest norm of what those coefficients leave over
    #[arg(long, value_name = "E", default_value_t = 0.0)]
    reconstruction_error: f64,
    /// Diameter of the set that holds the shared weights; needed when E is above 0
    #[arg(long, value_name = "X")]
    diameter: Option<f64>,
    /// The probability that the gap bound fails
    #[arg(long, value_name = "P", default_value_t = 0.05)]
    delta: f64,
    /// Largest value of the loss, for the gap bound
    #[arg(long, value_name = "M")]
    loss_bound: Option<f64>,
    /// Use the report's formulas with their misprints
    #[arg(long)]
    as_printed: bool,
    #[command(flatten)]
    pub(super) common: Common,
}

impl StabilityArgs {
    pub fn report(&self) -> Result<Report, Error> {
        let (n, m) = (self.samples, self.other_samples);
        Stability::new(self.lipschitz, self.convexity, self.reconstruction_norm, n, m, self.tasks)
            .reconstruction_error(self.reconstruction_error)
            .diameter(self.diameter)
            .delta(self.delta)
            .loss_bound(self.loss_bound)
            .as_printed(self.as_printed)
            .report()
    }
}

/// Any learner's risk, from its held-out losses in [0, 1]: binary KL and empirical Bernstein
///
/// For new tasks, count one loss per held-out task. For the training tasks, with at least k
/// held-out rows in each of T, give the mean of the tasks' means and a count of T times k.
#[derive(Debug, clap::Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "Example:
  mtrl bounds certificate --mean 0.1 --variance 0.0025 --count 1000 --delta 0.05"
)]
pub struct CertificateArgs {
    /// Mean of the held-out losses
    #[arg(long, value_name = "X")]
    mean: f64,
    /// Their unbiased variance across new tasks, for the empirical Bernstein bound
    #[arg(long, value_name = "V")]
    variance: Option<f64>,
    /// Their number
    #[arg(long, value_name = "M", value_parser = count)]
    count: f64,
    /// The probability that a bound fails
    #[arg(long, value_name = "P", default_value_t = 0.05)]
    delta: f64,
    #[command(flatten)]
    pub(super) common: Common,
}

impl CertificateArgs {
    pub fn report(&self) -> Result<Report, Error> {
        let mut report = Report::new(format!("Certificates from {} held-out losses", self.count));
        report.bounds.push(kl_upper(self.mean, self.count, self.delta)?);
        if let Some(variance) = self.variance {
            report.bounds.push(bernstein_upper(self.mean, variance, self.count, self.delta)?);
            report.notes.push("To take whichever is smaller, halve delta.".into());
        }
        Ok(report)
    }
}
