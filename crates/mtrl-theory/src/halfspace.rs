//! Learning half-spaces: bound (9), Theorem 7, and the region where the first beats the second.

use std::f64::consts::PI;

use serde::Serialize;

use crate::bound::{EXACT_MINIMISER, MISPRINTED, RANDOM_TASKS};
use crate::error::{Result, at_least, check_delta, check_rank, finite, require};
use crate::numeric::{ROOT_TWO_PI, deviation, first};
use crate::report::short;
use crate::{Bound, Quantity, Report, Subspace};

const SPHERE: &str = "inputs are uniform on the unit sphere and labels are noiseless";
const SUBSPACE: &str = "every task's target lies in one subspace of the given rank";
const TRUNCATED: &str = "the loss is the truncated hinge, which lies above the 0-1 loss";
const EQUIVARIANT: &str =
    "the single-task learner commutes with rotations, and its target is fixed before the sample";
const NO_UNION: &str =
    "as printed, each half fails with probability delta, so the pair does with twice that";

/// The loss of the paper's theorems, min(1, max(0, 1 − t)), at t = label · score.
pub fn truncated_hinge(t: f64) -> f64 {
    (1.0 - t).clamp(0.0, 1.0)
}

/// Noiseless half-spaces on the unit sphere whose normals share one subspace (§3.1 of Maurer,
/// Pontil and Romera-Paredes). Methods take the rows per task, n, and the number of tasks, T.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Halfspace {
    /// The dimension d, at least 3.
    pub dim: usize,
    /// The subspace's dimension K.
    pub rank: usize,
    /// The probability that a bound fails.
    pub delta: f64,
    /// Use the paper's formulas with their misprints.
    pub as_printed: bool,
}

impl Halfspace {
    /// The setting, with corrected formulas.
    pub fn new(dim: usize, rank: usize, delta: f64) -> Self {
        Self { dim, rank, delta, as_printed: false }
    }

    setters!(as_printed: bool);

    /// d and K.
    fn checked(&self) -> Result<(f64, f64)> {
        check_delta(self.delta)?;
        Ok((at_least("dim", self.dim as f64, 3.0)?, check_rank(self.rank, self.dim)?))
    }

    /// A = √(2π)·(K√(d/T) + √(K/n)), so that the risk is at most ε + A/(2ε) at B = √d/(2ε).
    fn complexity(&self, samples: f64, tasks: f64) -> Result<f64> {
        let (d, k) = self.checked()?;
        let (n, t) = (at_least("samples", samples, 1.0)?, at_least("tasks", tasks, 1.0)?);
        Ok(ROOT_TWO_PI * (k * (d / t).sqrt() + (k / n).sqrt()))
    }

    /// The multiple of A under the root of (9).
    fn factor(&self) -> f64 {
        if self.as_printed { 1.0 } else { 2.0 }
    }

    /// The setting for each half of the advantage.
    fn half(&self) -> Self {
        Self { delta: if self.as_printed { self.delta } else { self.delta / 2.0 }, ..*self }
    }

    /// The head norm B = √(d/(2A)) that minimises bound (9).
    pub fn best_head_norm(&self, samples: f64, tasks: f64) -> Result<f64> {
        Ok((self.dim as f64 / (2.0 * self.complexity(samples, tasks)?)).sqrt())
    }

    /// Bound (9) on the risk of a new task: √(2A) + √(8·ln(4/δ)/T), printed with √A.
    pub fn transfer_risk(&self, samples: f64, tasks: f64) -> Result<Bound> {
        let terms = [
            ("complexity", (self.factor() * self.complexity(samples, tasks)?).sqrt()),
            ("confidence", deviation(8.0, 4.0, self.delta, tasks)),
        ];
        Ok(Bound::new("Bound (9)", Quantity::TransferRisk, Some(self.delta), &terms)?
            .assuming(&[SPHERE, SUBSPACE, TRUNCATED, RANDOM_TASKS, EXACT_MINIMISER])
            .assuming_if(self.as_printed, MISPRINTED))
    }

    /// Theorem 7: with n < d rows, any rotation-equivariant learner of one task errs at least
    /// (√(1 − n/d) − √(ln(1/δ)/d))/π of the time.
    pub fn independent_error(&self, samples: f64) -> Result<Bound> {
        let (d, _) = self.checked()?;
        at_least("samples", samples, 1.0)?;
        require(
            "samples",
            samples,
            samples < d,
            &format!("below the dimension, {d}, in Theorem 7"),
        )?;
        let terms = self.floor_terms(samples);
        Ok(Bound::new("Theorem 7", Quantity::IndependentError, Some(self.delta), &terms)?
            .assuming(&[SPHERE, EQUIVARIANT]))
    }

    fn floor_terms(&self, n: f64) -> [(&'static str, f64); 2] {
        let d = self.dim as f64;
        [
            ("unseen_directions", ((d - n) / d).sqrt() / PI),
            ("confidence", -deviation(1.0, 1.0, self.delta, d) / PI),
        ]
    }

    /// Theorem 7 minus bound (9), each at δ/2 (as printed, at δ): the paper's phase diagram.
    /// Where it is positive, transfer provably beats every equivariant single-task learner.
    pub fn advantage(&self, samples: f64, tasks: f64) -> Result<Bound> {
        self.checked()?;
        let half = self.half();
        let (floor, risk) = (half.independent_error(samples)?, half.transfer_risk(samples, tasks)?);
        let terms = [("independent_error", floor.value), ("transfer_risk", -risk.value)];
        let delta = Some((2.0 * half.delta).min(1.0));
        Ok(Bound::new("Advantage", Quantity::Advantage, delta, &terms)?
            .assuming(&risk.assumes)
            .assuming(&[EQUIVARIANT])
            .assuming_if(self.as_printed, NO_UNION))
    }

    /// The phase boundary: the T beyond which the advantage is positive, if there is one.
    pub fn crossing_tasks(&self, samples: f64) -> Result<Option<f64>> {
        let (d, k) = self.checked()?;
        let half = self.half();
        let floor = half.independent_error(samples)?.value;
        let scale = self.factor() * ROOT_TWO_PI;
        let room = floor * floor - scale * (k / samples).sqrt();
        if floor <= 0.0 || room <= 0.0 {
            return Ok(None);
        }
        // Squaring "advantage = 0" leaves room·T − b·√T + g² = 0, whose larger root is the true one.
        let g = deviation(8.0, 4.0, half.delta, 1.0);
        let b = scale * k * d.sqrt() + 2.0 * g * floor;
        let root = (b + (b * b - 4.0 * g * g * room).sqrt()) / (2.0 * room);
        finite("the phase boundary", root * root).map(Some)
    }

    /// The least and greatest n with a positive advantage at `tasks`, or with enough tasks if
    /// that is `None`. Every n between them has one too.
    pub fn crossing_samples(&self, tasks: Option<f64>) -> Result<Option<(u64, u64)>> {
        let (d, k) = self.checked()?;
        let t = tasks.map_or(Ok(f64::INFINITY), |tasks| at_least("tasks", tasks, 1.0))?;
        let half = self.half();
        let advantage = |n: u64| {
            let floor: f64 = half.floor_terms(n as f64).iter().map(|term| term.1).sum();
            let complexity = ROOT_TWO_PI * (k * (d / t).sqrt() + (k / n as f64).sqrt());
            floor - (self.factor() * complexity).sqrt() - deviation(8.0, 4.0, half.delta, t)
        };
        // The advantage is concave in n. Its slope is read over a stride that rounding cannot hide.
        let last = self.dim as u64 - 1;
        let peak = first(1, last, |n| {
            advantage(n.saturating_add(1 + (n >> 24)).min(last)) <= advantage(n)
        });
        Ok((advantage(peak) > 0.0).then(|| {
            let beyond = first(peak, last + 1, |n| advantage(n) <= 0.0);
            (first(1, peak, |n| advantage(n) > 0.0), beyond - 1)
        }))
    }

    /// Bound (9) and, when n < d, Theorem 7 and the advantage, with the phase boundary and (8).
    pub fn report(&self, samples: f64, tasks: f64) -> Result<Report> {
        let (dim, rank, n, t) = (self.dim, self.rank, short(samples), short(tasks));
        let mut report =
            Report::new(format!("Half-spaces: d = {dim}, K = {rank}, n = {n}, T = {t}"));
        report.bounds.push(self.transfer_risk(samples, tasks)?);
        let head_norm = self.best_head_norm(samples, tasks)?;
        report.add_figure("best_head_norm", head_norm)?;
        let eigenvalue = 1.0 / dim as f64;
        Subspace::new(rank, samples, tasks, self.delta, head_norm, 1.0, eigenvalue)
            .population_eigenvalue(eigenvalue)
            .as_printed(self.as_printed)
            .add_comparison(&mut report)?;
        if samples < dim as f64 {
            report.bounds.push(self.independent_error(samples)?);
            report.bounds.push(self.advantage(samples, tasks)?);
            match self.crossing_tasks(samples)? {
                Some(crossing) => report.add_figure("crossing_tasks", crossing)?,
                None => {
                    report.notes.push(format!("No number of tasks proves an advantage at n = {n}."))
                }
            }
        } else {
            report
                .notes
                .push("Theorem 7 and the advantage need fewer samples than dimensions.".into());
        }
        if let Some((least, most)) = self.crossing_samples(None)? {
            report.add_figure("least_samples_with_a_crossing", least as f64)?;
            report.add_figure("most_samples_with_a_crossing", most as f64)?;
        }
        Ok(report)
    }
}
