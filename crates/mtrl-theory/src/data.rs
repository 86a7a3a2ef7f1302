//! The subspace bounds with every complexity computed from the tasks' inputs.

use mtrl_linalg::{Matrix, Random, Rows, norm};
use serde::Serialize;

use crate::error::{Result, at_least, check_delta, check_rank, positive, unit_interval};
use crate::report::short;
use crate::subspace::CLASS;
use crate::{
    Bound, Constraint, Error, General, Quantity, Reconstruction, Report, Spectrum, Subspace,
    linear_head_complexity,
};

const ORTHONORMAL: &str = "the atoms d_k are orthonormal";
const CLASS_WITH_INTERCEPTS: &str = "features are φ(<d_k, x>) with Σ‖d_k‖² ≤ K and φ(0) = 0, and heads \
                                     are linear with norm at most B, plus any intercept";

/// The share of δ that pays for certifying a Monte Carlo average.
const MONTE_CARLO_SHARE: f64 = 0.1;

/// Assumption 1 costs an eigendecomposition per task; a report skips it above this T·d³.
const RECONSTRUCTION_WORK: f64 = 2e10;

/// The number of features, if the tasks agree on it and hold rows of finite numbers.
pub(crate) fn check_tasks(tasks: &[Rows<'_>]) -> Result<usize> {
    let dim = tasks.first().map_or(0, Rows::dim);
    if dim == 0 {
        return Err(Error::Data("there must be at least one task and one feature".into()));
    }
    for (number, rows) in (1..).zip(tasks) {
        let fault = if rows.is_empty() {
            "has no rows".into()
        } else if rows.dim() != dim {
            format!("has {} features, but the first has {dim}", rows.dim())
        } else if let Some(i) = rows.iter().position(|x| !norm(x).is_finite()) {
            format!("has a value that is not finite, or too large to square, in row {}", i + 1)
        } else {
            continue;
        };
        return Err(Error::Data(format!("task {number} {fault}")));
    }
    Ok(dim)
}

/// The class of [`Subspace`], to be measured on the inputs of tasks that may differ in size.
/// For a loss that is L-Lipschitz, multiply `head_norm` by L.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct DataBounds {
    /// The number of features, K.
    pub rank: usize,
    /// The largest norm of a head, B.
    pub head_norm: f64,
    /// The probability that a bound fails.
    pub delta: f64,
    /// The set that holds the atoms; the ball by default.
    pub constraint: Constraint,
    /// The Lipschitz constant of the activation; 1 by default.
    pub activation_lipschitz: f64,
    /// The number of Monte Carlo draws; 1,000 by default.
    pub draws: usize,
    /// The seed for the draws, and for subsampling tasks to one size.
    pub seed: u64,
}

impl DataBounds {
    /// The class, with the defaults.
    pub fn new(rank: usize, head_norm: f64, delta: f64) -> Self {
        let constraint = Constraint::Ball;
        Self { rank, head_norm, delta, constraint, activation_lipschitz: 1.0, draws: 1000, seed: 0 }
    }

    setters!(constraint: Constraint, activation_lipschitz: f64, draws: usize, seed: u64);

    /// Theorem 4's inputs, with tasks weighing equally: n is the harmonic mean of their sizes and
    /// C = (n/T)·Σ Cₜ/nₜ, which for tasks of one size is the covariance of all rows.
    pub fn subspace(&self, tasks: &[Rows<'_>]) -> Result<Subspace> {
        let dim = check_tasks(tasks)?;
        if self.constraint == Constraint::Orthonormal {
            check_rank(self.rank, dim)?;
        }
        let t = tasks.len() as f64;
        let n = (t / tasks.iter().map(|rows| 1.0 / rows.len() as f64).sum::<f64>()).max(1.0);
        let spectrum = weighted_spectrum(tasks, |size| n / (t * size * size), n * t)?;
        let (trace, top) = (spectrum.trace(), spectrum.top_eigenvalue());
        Ok(Subspace::new(self.rank, n, t, self.delta, self.head_norm, trace, top)
            .activation_lipschitz(self.activation_lipschitz))
    }

    /// Bounds the risk of a fitted predictor in the class by its `training_loss`, the mean over
    /// tasks of their mean losses, plus Theorem 4's gap.
    ///
    /// Intercepts of size at most b add 2b/√n. Since `largest_intercept` is known only after
    /// fitting, b is the least 2ʲ/8 that covers it, at the price of δ/((j + 1)(j + 2)) for δ.
    pub fn risk(
        &self,
        tasks: &[Rows<'_>],
        training_loss: f64,
        largest_intercept: Option<f64>,
    ) -> Result<Bound> {
        let mut subspace = self.subspace(tasks)?;
        let mut terms = vec![("training_loss", unit_interval("training_loss", training_loss)?)];
        check_delta(self.delta)?;
        if let Some(largest) = largest_intercept {
            let j = (8.0 * at_least("largest_intercept", largest, 0.0)?).log2().ceil().max(0.0);
            subspace.delta /= (j + 1.0) * (j + 2.0);
            terms.push(("intercepts", 2.0 * (j.exp2() / 8.0) / subspace.samples.sqrt()));
        }
        terms.extend(subspace.gap()?.terms.iter().map(|term| (term.name, term.value)));
        let class = if largest_intercept.is_some() { CLASS_WITH_INTERCEPTS } else { CLASS };
        let bound = Bound::new("Theorem 4, risk", Quantity::Risk, Some(self.delta), &terms)?;
        Ok(bound.over_a_class().assuming(&[class]))
    }

    /// Theorems 4, 14(ii) and 2(ii), with the spectrum, the Gaussian average and Assumption 1's
    /// r and ε. For the transfer bounds, tasks are subsampled to the size of the smallest.
    pub fn report(&self, tasks: &[Rows<'_>]) -> Result<Report> {
        let subspace = self.subspace(tasks)?;
        let (dim, t, b) = (tasks[0].dim(), tasks.len(), short(self.head_norm));
        let mut report = Report::new(format!(
            "Bounds from data: d = {dim}, T = {t}, K = {}, B = {b}",
            self.rank
        ));
        report.bounds.extend([subspace.gap()?, subspace.excess_risk()?]);
        let longest = tasks.iter().flat_map(|rows| rows.iter().map(norm)).fold(0.0, f64::max);
        report.add_figure("samples", subspace.samples)?;
        report.add_figure("largest_input_norm", longest)?;
        report.add_figure("trace", subspace.trace)?;
        report.add_figure("top_eigenvalue", subspace.top_eigenvalue)?;
        if subspace.top_eigenvalue > 0.0 {
            report.add_figure("effective_dimension", subspace.trace / subspace.top_eigenvalue)?;
        }
        subspace.add_comparison(&mut report)?;
        self.add_transfer(tasks, &mut report)?;
        add_reconstruction(tasks, &mut report)?;
        report.notes.push(format!(
            "No limit on the inputs' norms is assumed: they enter through the covariance, as they \
             are. Scores can reach {}, and the bounds cover a 1-Lipschitz loss cut off at 1, such \
             as the truncated hinge, not the squared or logistic loss.",
            short(self.activation_lipschitz * self.head_norm * (self.rank as f64).sqrt() * longest)
        ));
        let vacuous = report.bounds.iter().filter(|bound| bound.vacuous).count();
        if vacuous > 0 {
            report.notes.push(format!(
                "Bounds that exceed 1 ({vacuous} of {}) say nothing about such a loss. A smaller head \
                 norm lowers them but raises the training loss; a held-out certificate is \
                 usually far tighter.",
                report.bounds.len()
            ));
        }
        Ok(report)
    }

    fn add_transfer(&self, tasks: &[Rows<'_>], report: &mut Report) -> Result<()> {
        let size = tasks.iter().map(Rows::len).min().unwrap_or(0);
        let subsamples: Vec<_> = (0..)
            .zip(tasks)
            .map(|(t, rows)| (rows.len() > size).then(|| subsample(*rows, size, self.seed, t)))
            .collect();
        if subsamples.iter().any(Option::is_some) {
            report.notes.push(format!(
                "Tasks differ in size. Theorem 4 uses the harmonic mean; the transfer bounds cover a \
                 fit to {size} random rows of each task, the size of the smallest."
            ));
        }
        let common: Vec<_> = (subsamples.iter().zip(tasks))
            .map(|(subsample, rows)| subsample.as_ref().map_or(*rows, Matrix::rows))
            .collect();
        let (n, t) = (size as f64, tasks.len() as f64);
        let spectrum = weighted_spectrum(&common, |_| 1.0 / (n * t), n * t)?;
        let sup_norm =
            |rows: &Rows<'_>| Spectrum::of_rows(*rows)?.sup_norm(self.rank, self.constraint);
        let mean_sup_norm = common.iter().map(sup_norm).sum::<Result<f64>>()? / t;
        let estimate =
            spectrum.gaussian_average(self.rank, self.constraint, self.draws, self.seed)?;

        // The ball's average is exact; only the orthonormal one needs the draws, and pays for them.
        let orthonormal = self.constraint == Constraint::Orthonormal;
        let (mut average, mut delta) = (spectrum.ball_gaussian_average(self.rank)?, self.delta);
        if orthonormal {
            average = average.min(estimate.upper(MONTE_CARLO_SHARE * delta)?);
            delta *= 1.0 - MONTE_CARLO_SHARE;
        }
        let scale = positive("activation_lipschitz", self.activation_lipschitz)?;
        let general = General::new(n, t, delta)
            .lipschitz(self.head_norm)
            .gaussian_average(scale * average)
            .head_complexity(linear_head_complexity(self.head_norm, self.rank, n)?)
            .mean_sup_norm(scale * mean_sup_norm);
        for mut bound in
            [general.empirical_transfer_gap()?, general.empirical_transfer_excess_risk()?]
        {
            bound.delta = Some(self.delta);
            report.bounds.push(bound.assuming(&[CLASS]).assuming_if(orthonormal, ORTHONORMAL));
        }
        report.add_figure("transfer_samples", n)?;
        report.add_figure("gaussian_average", scale * average)?;
        report.add_figure("monte_carlo_average", scale * estimate.mean)?;
        report.add_figure("monte_carlo_standard_error", scale * estimate.standard_error)?;
        report.add_figure("sup_norm", scale * estimate.sup_norm)?;
        report.add_figure("mean_sup_norm", scale * mean_sup_norm)
    }
}

/// The spectrum of Σₜ `weight(nₜ)` · Σᵢ xₜᵢxₜᵢᵀ, from the smaller of that matrix and the Gram matrix.
fn weighted_spectrum(
    tasks: &[Rows<'_>],
    weight: impl Fn(f64) -> f64,
    rows: f64,
) -> Result<Spectrum> {
    let (dim, count) = (tasks[0].dim(), tasks.iter().map(Rows::len).sum::<usize>());
    let matrix = if count < dim {
        let scaled = tasks.iter().flat_map(|task| {
            let root = weight(task.len() as f64).sqrt();
            task.iter().flatten().map(move |value| root * value)
        });
        let scaled = Matrix::new(count, dim, scaled.collect())?;
        scaled.times(scaled.t())
    } else {
        let mut sum = Matrix::zeros(dim, dim);
        for task in tasks {
            task.add_second_moment(|_| weight(task.len() as f64), &mut sum);
        }
        sum
    };
    Spectrum::of_matrix(&matrix, 1.0, rows)
}

fn subsample(rows: Rows<'_>, size: usize, seed: u64, task: u64) -> Matrix {
    let mut order: Vec<_> = (0..rows.len()).collect();
    Random::new(seed, &[1, task]).shuffle(&mut order);
    Matrix::from_fn(size, rows.dim(), |i, j| rows.row(order[i])[j])
}

fn add_reconstruction(tasks: &[Rows<'_>], report: &mut Report) -> Result<()> {
    if tasks.len() < 2 {
        return Ok(());
    }
    if tasks.len() as f64 * (tasks[0].dim() as f64).powi(3) > RECONSTRUCTION_WORK {
        report
            .notes
            .push("Assumption 1's r and ε are left out: they are too costly at this size.".into());
        return Ok(());
    }
    let each = Reconstruction::of_each_task(tasks, Reconstruction::CUTOFF)?;
    report.add_figure("reconstruction_norm", each.iter().map(|r| r.norm).fold(0.0, f64::max))?;
    report.add_figure("reconstruction_error", each.iter().map(|r| r.error).fold(0.0, f64::max))?;
    report.notes.push(
        "The reconstruction norm and error are Assumption 1's r and ε for the worst task, over the \
         rows at hand. Unseen inputs may need more."
            .into(),
    );
    Ok(())
}
