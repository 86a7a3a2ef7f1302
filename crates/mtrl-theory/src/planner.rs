//! How many tasks are enough: an estimate from asymptotics, not a bound.
//!
//! Tasks are noiseless half-spaces with normals uniform in a K-dimensional subspace. The subspace
//! is estimated by the top K singular vectors of the tasks' means of label·x, a spiked covariance
//! model with signal s = 2(n − 1)/(πK) and aspect ratio d/T. A head is then the Bayes-optimal
//! perceptron, for which the part of the target outside the estimate acts as noise.

use std::f64::consts::{FRAC_1_SQRT_2, PI};
use std::fmt;

use serde::Serialize;

use crate::error::{Result, at_least, check_rank, finite, require, unit_interval};
use crate::numeric::{ROOT_TWO_PI, bisect, first};
use crate::report::{short, write_columns, write_wrapped};

/// Searches stop here, where a count is still exact as a float.
const MOST: u64 = 1 << 50;

/// E[pdf(z)²/(cdf(z)·cdf(−z))] for a centred normal z: the information in one label.
fn label_information(variance: f64) -> f64 {
    const STEPS: usize = 80;
    let sd = variance.sqrt();
    // The integrand is even, smooth, and negligible beyond ten units of z or of z/sd, so the
    // midpoint rule converges geometrically.
    let step = 10.0 / sd.max(1.0) / STEPS as f64;
    let pdf = |z: f64| (-0.5 * z * z).exp() / ROOT_TWO_PI;
    let integrand = |u: f64| {
        let tail = 0.5 * libm::erfc(u * sd * FRAC_1_SQRT_2);
        pdf(u) * pdf(u * sd).powi(2) / (tail * (1.0 - tail))
    };
    2.0 * step * (0..STEPS).map(|i| integrand((i as f64 + 0.5) * step)).sum::<f64>()
}

fn error_at(alpha: f64, rho: f64) -> f64 {
    let q = bisect(0.0, 1.0, |q| {
        let unexplained = 1.0 - rho * q;
        q * unexplained >= alpha * rho * (1.0 - q) * label_information(rho * q / unexplained)
    });
    (rho * q).sqrt().acos() / PI
}

/// The asymptotic error of the best rotation-equivariant learner of a half-space, given
/// `rows_per_feature` rows for each feature and features that hold the share `overlap` of the
/// target's squared norm.
pub fn expected_error(rows_per_feature: f64, overlap: f64) -> Result<f64> {
    let alpha = at_least("rows_per_feature", rows_per_feature, 0.0)?;
    Ok(error_at(alpha, unit_interval("overlap", overlap)?))
}

/// The question put to the planner.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Planner {
    /// The number of input features, d.
    pub dim: usize,
    /// The dimension K of the subspace that the tasks share.
    pub rank: usize,
    /// The rows per task, n.
    pub samples: f64,
    /// A number of tasks at which to estimate the error.
    pub tasks: Option<f64>,
    /// An error, between 0 and 0.5, for which to estimate the number of tasks.
    pub target_error: Option<f64>,
}

/// The planner's answer. Every figure is an estimate. `Display` gives a table.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Plan {
    /// The question.
    #[serde(flatten)]
    pub planner: Planner,
    /// The error of the best learner that sees one task only.
    pub independent_error: f64,
    /// The error on a new task when the subspace is known, which more tasks approach.
    pub oracle_error: f64,
    /// The number of tasks below which the subspace is lost in noise; `None` with one row a task.
    pub detection_tasks: Option<f64>,
    /// The fewest tasks with which transfer beats learning alone; `None` if it never does.
    pub tasks_to_win: Option<u64>,
    /// At `tasks`: the mean squared cosine between the learned subspace and the true one.
    pub overlap: Option<f64>,
    /// At `tasks`: the error on a new task.
    pub transfer_error: Option<f64>,
    /// The fewest tasks that reach `target_error`; `None` if no number does.
    pub tasks_for_target: Option<u64>,
    /// The fewest rows per task with which enough tasks reach `target_error`.
    pub samples_for_target: Option<u64>,
    /// The rows with which one task alone reaches `target_error`.
    pub independent_samples_for_target: Option<u64>,
    /// That this is an estimate, and what it assumes.
    pub notes: Vec<&'static str>,
}

impl Planner {
    /// Asks when sharing wins with `samples` rows per task.
    pub fn new(dim: usize, rank: usize, samples: f64) -> Self {
        Self { dim, rank, samples, tasks: None, target_error: None }
    }

    optional_setters!(tasks, target_error);

    /// d, K and the signal s.
    fn checked(&self) -> Result<(f64, f64, f64)> {
        let (d, k) = (at_least("dim", self.dim as f64, 1.0)?, check_rank(self.rank, self.dim)?);
        let n = at_least("samples", self.samples, 1.0)?;
        require("samples", n, n <= MOST as f64, "at most 2^50")?;
        Ok((d, k, 2.0 * (n - 1.0) / (PI * k)))
    }

    /// The mean squared cosine of the angles between the true subspace and the one learned from
    /// `tasks` tasks: (1 − g/s²)/(1 + g/s) with g = d/T, or zero if that is negative.
    pub fn overlap(&self, tasks: f64) -> Result<f64> {
        let (d, _, s) = self.checked()?;
        Ok(overlap_at(d / at_least("tasks", tasks, 1.0)?, s))
    }

    /// The number of tasks at which [`Planner::overlap`] reaches `overlap`.
    pub fn tasks_for_overlap(&self, overlap: f64) -> Result<f64> {
        let (d, _, s) = self.checked()?;
        require("samples", self.samples, s > 0.0, "above 1 to learn a subspace")?;
        require("overlap", overlap, (0.0..1.0).contains(&overlap), "at least 0 and below 1")?;
        finite("the number of tasks", d * (1.0 + overlap * s) / (s * s * (1.0 - overlap)))
    }

    /// Answers the question.
    pub fn plan(&self) -> Result<Plan> {
        let ((d, k, s), n) = (self.checked()?, self.samples);
        if let Some(target) = self.target_error {
            let holds = target > 0.0 && target < 0.5;
            require("target_error", target, holds, "strictly between 0 and 0.5")?;
        }
        let least = |holds: &dyn Fn(f64) -> bool| {
            holds(MOST as f64).then(|| first(1, MOST, |count| holds(count as f64)))
        };
        let transfer = |tasks: f64| error_at(n / k, overlap_at(d / tasks, s));
        let rows_for = |features: f64| {
            let target = self.target_error?;
            least(&|rows| error_at(rows / features, 1.0) <= target)
        };
        let independent_error = error_at(n / d, 1.0);
        let overlap = self.tasks.map(|tasks| self.overlap(tasks)).transpose()?;
        let mut notes = vec![
            "This is an estimate, not a bound. It describes a simple spectral learner; a fitted \
             dictionary usually needs fewer tasks.",
            "It assumes noiseless two-class tasks, isotropic inputs, and targets spread evenly over \
             one subspace of the given rank. Noise or correlated features change the answer.",
        ];
        if overlap == Some(0.0) {
            notes.push(
                "With so few tasks the estimate is pessimistic: it credits them with nothing.",
            );
        }
        Ok(Plan {
            planner: *self,
            independent_error,
            oracle_error: error_at(n / k, 1.0),
            detection_tasks: (s > 0.0).then(|| self.tasks_for_overlap(0.0)).transpose()?,
            tasks_to_win: least(&|tasks| k < d && transfer(tasks) < independent_error),
            overlap,
            transfer_error: self.tasks.map(transfer),
            tasks_for_target: self.target_error.and_then(|e| least(&|tasks| transfer(tasks) <= e)),
            // One row a task shows nothing of the subspace.
            samples_for_target: rows_for(k).map(|rows| rows.max(2)),
            independent_samples_for_target: rows_for(d),
            notes,
        })
    }
}

fn overlap_at(aspect: f64, signal: f64) -> f64 {
    let square = signal * signal;
    if square > aspect { (1.0 - aspect / square) / (1.0 + aspect / signal) } else { 0.0 }
}

impl fmt::Display for Plan {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Planner { dim, rank, samples, tasks, target_error } = self.planner;
        writeln!(out, "Estimated plan: d = {dim}, K = {rank}, n = {}\n", short(samples))?;
        let count = |count: Option<u64>| count.map_or("no number".into(), |c| c.to_string());
        let share = |value: f64| {
            if value == 0.0 || value >= 0.01 {
                format!("{value:.3}")
            } else {
                format!("{value:.1e}")
            }
        };
        let mut rows = vec![
            ["error of one task alone".into(), share(self.independent_error)],
            ["error if the subspace were known".into(), share(self.oracle_error)],
            ["tasks until sharing wins".into(), count(self.tasks_to_win)],
        ];
        if let (Some(tasks), Some(error), Some(overlap)) =
            (tasks, self.transfer_error, self.overlap)
        {
            rows.push([format!("error on a new task after {} tasks", short(tasks)), share(error)]);
            rows.push(["  overlap with the true subspace".into(), share(overlap)]);
        }
        if let Some(target) = target_error {
            let label = format!("tasks until the error is {}", short(target));
            rows.push([label, count(self.tasks_for_target)]);
            rows.push([
                "  fewest rows per task that can reach it".into(),
                count(self.samples_for_target),
            ]);
            rows.push([
                "  rows that one task alone needs".into(),
                count(self.independent_samples_for_target),
            ]);
        }
        write_columns(out, &rows)?;
        writeln!(out)?;
        self.notes.iter().try_for_each(|note| write_wrapped(out, "- ", note))
    }
}
