//! Uniform stability of a shared offset (Liu et al., TPAMI 2017), numbered as in Kim's report.

use serde::Serialize;

use crate::bound::{INDEPENDENT_ROWS, MISPRINTED};
use crate::error::{Result, at_least, check_delta, given, positive, require};
use crate::numeric::deviation;
use crate::report::short;
use crate::{Bound, Quantity, Report};

const LOSS: &str =
    "the loss is L-Lipschitz and σ-strongly convex in the prediction, so predictions are bounded";
const FROZEN: &str =
    "only the shared θ is fitted, exactly and within a convex set; every w_t is frozen";
const OTHERS: &str = "every input of this task is a combination of the other tasks' rows with \
                      coefficients of norm at most r, up to an error of norm at most ε";
const EACH: &str = "each task's own rows reconstruct every task's inputs exactly, with coefficients of norm at most r";
const UNIFORM: &str = "the stability holds for every sample, and the loss lies in [0, M]";

/// The gap that uniform stability `beta` implies for a loss in [0, `loss_bound`], after Bousquet
/// and Elisseeff: β + (2nβ + M)·√(ln(1/δ)/(2n)). It falls as 1/√n even when β falls as 1/n.
pub fn stability_gap(beta: f64, loss_bound: f64, samples: f64, delta: f64) -> Result<Bound> {
    let (beta, range) = (at_least("beta", beta, 0.0)?, positive("loss_bound", loss_bound)?);
    let n = at_least("samples", samples, 1.0)?;
    let spread = (2.0 * n * beta + range) * deviation(0.5, 1.0, check_delta(delta)?, n);
    let terms = [("stability", beta), ("confidence", spread)];
    let bound = Bound::new("Stability gap", Quantity::Gap, Some(delta), &terms)?;
    Ok(bound.with_range(range).assuming(&[UNIFORM, INDEPENDENT_ROWS]))
}

/// One task among several that predict ⟨wₜ + θ, x⟩, with θ fitted and every wₜ frozen.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Stability {
    /// L, the loss's Lipschitz constant in the prediction.
    pub lipschitz: f64,
    /// σ, the loss's strong convexity in the prediction.
    pub convexity: f64,
    /// r of Assumption 1; see [`Reconstruction`](crate::Reconstruction).
    pub reconstruction_norm: f64,
    /// The rows of this task, n.
    pub samples: f64,
    /// The rows of the largest other task, m.
    pub other_samples: f64,
    /// The number of tasks, T, at least 2.
    pub tasks: f64,
    /// ε of Assumption 1; 0 by default.
    pub reconstruction_error: f64,
    /// The diameter of the set that holds θ, needed when ε is above 0.
    pub diameter: Option<f64>,
    /// The probability that the gap bound fails.
    pub delta: Option<f64>,
    /// M, the largest loss. Unless it is set, a bound counts as vacuous from 1.
    pub loss_bound: Option<f64>,
    /// Use the report's formulas with their misprints, reading its O(ε) as 2L·diameter·ε.
    pub as_printed: bool,
}

impl Stability {
    /// The setting, with ε = 0 and corrected formulas.
    pub fn new(
        lipschitz: f64,
        convexity: f64,
        reconstruction_norm: f64,
        samples: f64,
        other_samples: f64,
        tasks: f64,
    ) -> Self {
        Self {
            lipschitz,
            convexity,
            reconstruction_norm,
            samples,
            other_samples,
            tasks,
            reconstruction_error: 0.0,
            diameter: None,
            delta: None,
            loss_bound: None,
            as_printed: false,
        }
    }

    optional_setters!(diameter, delta, loss_bound);
    setters!(reconstruction_error: f64, as_printed: bool);

    /// L, σ, r, n and m.
    fn checked(&self) -> Result<[f64; 5]> {
        at_least("tasks", self.tasks, 2.0)?;
        at_least("reconstruction_error", self.reconstruction_error, 0.0)?;
        self.diameter.map(|diameter| at_least("diameter", diameter, 0.0)).transpose()?;
        Ok([
            positive("lipschitz", self.lipschitz)?,
            positive("convexity", self.convexity)?,
            at_least("reconstruction_norm", self.reconstruction_norm, 0.0)?,
            at_least("samples", self.samples, 1.0)?,
            at_least("other_samples", self.other_samples, 1.0)?,
        ])
    }

    fn bound(&self, name: &'static str, terms: &[(&'static str, f64)]) -> Result<Bound> {
        let range = positive("loss_bound", self.loss_bound.unwrap_or(1.0))?;
        let bound = Bound::new(name, Quantity::Stability, None, terms)?.with_range(range);
        Ok(bound.assuming(&[LOSS, FROZEN]).assuming_if(self.as_printed, MISPRINTED))
    }

    fn inexact(&self, name: &'static str, misplaced_root: bool) -> Result<Bound> {
        let [l, sigma, r, n, m] = self.checked()?;
        let residual = match self.reconstruction_error {
            0.0 => 0.0,
            error => l * error * given(name, [("diameter", self.diameter)])?[0],
        };
        let a = 2.0 * l * r / n;
        let square = a * a + 8.0 * sigma * residual / (n * m);
        let root = if misplaced_root { (square + a).sqrt() } else { square.sqrt() + a };
        let terms = [("reconstructed", l * r * m / (2.0 * sigma) * root), ("residual", residual)];
        Ok(self.bound(name, &terms[..if self.as_printed { 1 } else { 2 }])?.assuming(&[OTHERS]))
    }

    /// Theorem 1: with a = 2Lr/n and e = L·diameter·ε, (Lrm/(2σ))·(√(a² + 8σe/(nm)) + a) + e.
    /// As printed, the last a is inside the root and the last e is missing.
    pub fn offset_stability(&self) -> Result<Bound> {
        self.inexact("Theorem 1", self.as_printed)
    }

    /// Theorem 3, for the whole predictor wₜ + θ. It holds only with the wₜ frozen, and then
    /// equals Theorem 1. As printed, the last e is missing.
    pub fn predictor_stability(&self) -> Result<Bound> {
        self.inexact("Theorem 3", false)
    }

    fn require_exact(&self) -> Result<f64> {
        let error = self.reconstruction_error;
        require("reconstruction_error", error, error == 0.0, "0 in this theorem")
    }

    /// Theorem 3 at ε = 0: 2L²r²m/(nσ), printed at half that.
    pub fn exact_stability(&self) -> Result<Bound> {
        let [l, sigma, r, n, m] = self.checked()?;
        self.require_exact()?;
        let value = if self.as_printed { 1.0 } else { 2.0 } * (l * r).powi(2) * m / (n * sigma);
        Ok(self.bound("Theorem 3, ε = 0", &[("reconstructed", value)])?.assuming(&[OTHERS]))
    }

    /// Theorem 2, for ε = 0 and tasks of one size n ≥ 2: 2L²r²/(σT), printed with L for L². Its r
    /// is larger than the other theorems', since each task's rows must reconstruct alone.
    pub fn many_task_stability(&self) -> Result<Bound> {
        let [l, sigma, r, n, m] = self.checked()?;
        self.require_exact()?;
        at_least("samples", n, 2.0)?;
        require("other_samples", m, m == n, &format!("equal to samples, {n}, in Theorem 2"))?;
        let value = 2.0 * if self.as_printed { l } else { l * l } * r * r / (sigma * self.tasks);
        Ok(self.bound("Theorem 2", &[("reconstructed", value)])?.assuming(&[EACH]))
    }

    /// [`stability_gap`] for this task, at Theorem 3's stability.
    pub fn gap(&self) -> Result<Bound> {
        let stability = self.predictor_stability()?;
        let inputs = [("delta", self.delta), ("loss_bound", self.loss_bound)];
        self.delta.map(check_delta).transpose()?;
        let [delta, range] = given("The stability gap", inputs)?;
        Ok(stability_gap(stability.value, range, self.samples, delta)?.assuming(&stability.assumes))
    }

    /// Every bound whose conditions the inputs meet.
    pub fn report(&self) -> Result<Report> {
        let [n, m, t] = [self.samples, self.other_samples, self.tasks].map(short);
        let mut report =
            Report::new(format!("Stability of a shared offset: n = {n}, m = {m}, T = {t}"));
        report.bounds.push(self.offset_stability()?);
        let exact = self.reconstruction_error == 0.0;
        if exact && self.samples == self.other_samples && self.samples >= 2.0 {
            report.bounds.push(self.many_task_stability()?);
            let note = "Theorem 2 reads r differently: one task's rows must reconstruct alone, which \
                        typically takes an r about √T times as large.";
            report.notes.push(note.into());
        } else {
            report.notes.push("Theorem 2 needs ε = 0 and tasks of one size, at least 2.".into());
        }
        report.bounds.push(self.predictor_stability()?);
        if exact {
            report.bounds.push(self.exact_stability()?);
        }
        report.add_if_given(self.gap())?;
        if self.loss_bound.is_none() {
            report
                .notes
                .push("Without loss_bound, the verdicts take the loss to lie in [0, 1].".into());
        }
        Ok(report)
    }
}
