//! Subspace learning: Lemma 3, Theorems 4 and 5, and (7) and (8).

use serde::Serialize;

use crate::bound::MISPRINTED;
use crate::error::{Result, at_least, check_delta, finite, given, positive, require};
use crate::numeric::{ROOT_TWO_PI, deviation};
use crate::report::short;
use crate::{Bound, Quantity, Report};

pub(crate) const CLASS: &str = "features are φ(<d_k, x>) with Σ‖d_k‖² ≤ K and φ(0) = 0, and heads are \
                                linear with norm at most B and no intercept";
const CONSTANTS: &str = "the constants c1 and c2 that you gave are valid";
const QUOTED: &str =
    "features are linear; the paper quotes (7) from earlier work, and it is not re-derived here";

/// Q and Q′ for linear heads of norm at most `head_norm` on `rank` features and `samples` rows:
/// B·√(2/k)·Γ((k+1)/2)/Γ(k/2) with k = min(K, n), a little below B.
pub fn linear_head_complexity(head_norm: f64, rank: usize, samples: f64) -> Result<f64> {
    let k = at_least("rank", rank as f64, 1.0)?.min(at_least("samples", samples, 1.0)?);
    // For large k the logarithms cancel, and the series is exact to rounding.
    let ratio = if k > 1e4 {
        1.0 - 1.0 / (4.0 * k) + 1.0 / (32.0 * k * k)
    } else {
        (2.0 / k).sqrt() * (libm::lgamma((k + 1.0) / 2.0) - libm::lgamma(k / 2.0)).exp()
    };
    Ok(positive("head_norm", head_norm)? * ratio)
}

/// The class of §3 of Maurer, Pontil and Romera-Paredes: K features φ(⟨dₖ, x⟩) with Σ‖dₖ‖² ≤ K,
/// under linear heads of norm at most B. C is the inputs' uncentred covariance, and N = nT.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Subspace {
    /// The number of features, K.
    pub rank: usize,
    /// The rows per task, n.
    pub samples: f64,
    /// The number of tasks, T.
    pub tasks: f64,
    /// The probability that a bound fails.
    pub delta: f64,
    /// The largest norm of a head, B.
    pub head_norm: f64,
    /// The trace of C.
    pub trace: f64,
    /// The largest eigenvalue of C.
    pub top_eigenvalue: f64,
    /// The largest eigenvalue of the population's covariance, which an estimate cannot replace.
    pub population_eigenvalue: Option<f64>,
    /// The Lipschitz constant of φ; 1 by default.
    pub activation_lipschitz: f64,
    /// Theorem 4's first constant; unless set, the valid √(8π).
    pub c1: Option<f64>,
    /// Theorem 4's second constant; unless set, the valid 2.
    pub c2: Option<f64>,
    /// Use the paper's formulas with their misprints.
    pub as_printed: bool,
}

impl Subspace {
    /// The setting, with corrected formulas and a 1-Lipschitz activation.
    pub fn new(
        rank: usize,
        samples: f64,
        tasks: f64,
        delta: f64,
        head_norm: f64,
        trace: f64,
        top_eigenvalue: f64,
    ) -> Self {
        Self {
            rank,
            samples,
            tasks,
            delta,
            head_norm,
            trace,
            top_eigenvalue,
            population_eigenvalue: None,
            activation_lipschitz: 1.0,
            c1: None,
            c2: None,
            as_printed: false,
        }
    }

    optional_setters!(population_eigenvalue, c1, c2);
    setters!(activation_lipschitz: f64, as_printed: bool);

    /// K, n and N.
    fn checked(&self) -> Result<(f64, f64, f64)> {
        check_delta(self.delta)?;
        positive("head_norm", self.head_norm)?;
        positive("activation_lipschitz", self.activation_lipschitz)?;
        let trace = at_least("trace", self.trace, 0.0)?;
        let top = at_least("top_eigenvalue", self.top_eigenvalue, 0.0)?;
        require("top_eigenvalue", top, top <= trace, &format!("at most the trace, {trace}"))?;
        let n = at_least("samples", self.samples, 1.0)?;
        let rows = finite("samples × tasks", n * at_least("tasks", self.tasks, 1.0)?)?;
        Ok((at_least("rank", self.rank as f64, 1.0)?, n, rows))
    }

    fn population(&self, bound: &'static str) -> Result<f64> {
        Ok(given(bound, [("population_eigenvalue", self.population_eigenvalue)])?[0])
    }

    /// Lemma 3's bound on the features' Gaussian average G: Lφ·K·√(N·tr C).
    pub fn gaussian_average(&self) -> Result<f64> {
        let (k, _, rows) = self.checked()?;
        finite("Lemma 3", self.activation_lipschitz * k * (rows * self.trace).sqrt())
    }

    /// Lemma 3's bound on S, the largest norm of all rows' features: Lφ·√(K·N·λ).
    pub fn sup_norm(&self) -> Result<f64> {
        let (k, _, rows) = self.checked()?;
        finite("Lemma 3", self.activation_lipschitz * (k * rows * self.top_eigenvalue).sqrt())
    }

    /// Lemma 3's bound on the largest expected squared norm of one row's features: Lφ²·K·λ_pop.
    pub fn second_moment(&self) -> Result<f64> {
        let (k, ..) = self.checked()?;
        finite("Lemma 3", self.activation_lipschitz.powi(2) * k * self.population("Lemma 3")?)
    }

    fn theorem_4(&self, name: &'static str, quantity: Quantity, a: f64, b: f64) -> Result<Bound> {
        let (k, n, rows) = self.checked()?;
        let c1 = positive("c1", self.c1.unwrap_or(2.0 * ROOT_TWO_PI))?;
        let c2 = positive("c2", self.c2.unwrap_or(2.0))?;
        let scale = self.activation_lipschitz * self.head_norm;
        let terms = [
            ("representation", c1 * scale * k * (self.trace / rows).sqrt()),
            ("heads", c2 * scale * (k * self.top_eigenvalue / n).sqrt()),
            ("confidence", deviation(a, b, self.delta, rows)),
        ];
        Ok(Bound::new(name, quantity, Some(self.delta), &terms)?
            .over_a_class()
            .assuming(&[CLASS])
            .assuming_if(self.c1.is_some() || self.c2.is_some(), CONSTANTS))
    }

    /// Theorem 4: c1·Lφ·B·K·√(tr C/N) + c2·Lφ·B·√(Kλ/n) + √(8·ln(4/δ)/N), printed with ln(2/δ).
    pub fn excess_risk(&self) -> Result<Bound> {
        let b = if self.as_printed { 2.0 } else { 4.0 };
        let bound = self.theorem_4("Theorem 4", Quantity::ExcessRisk, 8.0, b)?;
        Ok(bound.assuming_if(self.as_printed, MISPRINTED))
    }

    /// Theorem 4 for every predictor in the class, however it was fitted: the last term becomes
    /// √(9·ln(2/δ)/(2N)).
    pub fn gap(&self) -> Result<Bound> {
        self.theorem_4("Theorem 4, gap", Quantity::Gap, 4.5, 2.0)
    }

    /// Theorem 5: √(2π)·Lφ·B·(K·√(tr C/T) + √(K·λ_pop/n)) + √(8·ln(4/δ)/T).
    pub fn transfer_excess_risk(&self) -> Result<Bound> {
        let (k, n, _) = self.checked()?;
        let scale = ROOT_TWO_PI * self.activation_lipschitz * self.head_norm;
        let terms = [
            ("representation", scale * k * (self.trace / self.tasks).sqrt()),
            ("heads", scale * (k * self.population("Theorem 5")? / n).sqrt()),
            ("confidence", deviation(8.0, 4.0, self.delta, self.tasks)),
        ];
        let bound =
            Bound::new("Theorem 5", Quantity::TransferExcessRisk, Some(self.delta), &terms)?;
        Ok(bound.over_a_class().assuming(&[CLASS]))
    }

    /// Bound (7), for linear features only: 2B·√(K·tr C·ln N/N) + B·√(8Kλ/n) + √(8·ln(2/δ)/N).
    pub fn trace_norm_excess_risk(&self) -> Result<Bound> {
        let (k, n, rows) = self.checked()?;
        let terms = [
            ("representation", 2.0 * self.head_norm * (k * self.trace * rows.ln() / rows).sqrt()),
            ("heads", self.head_norm * (8.0 * k * self.top_eigenvalue / n).sqrt()),
            ("confidence", deviation(8.0, 2.0, self.delta, rows)),
        ];
        let bound = Bound::new("Bound (7)", Quantity::ExcessRisk, Some(self.delta), &terms)?;
        Ok(bound.over_a_class().assuming(&[CLASS, QUOTED]))
    }

    /// What is left of Theorem 5 as T grows. On the unit sphere, where λ_pop = 1/d, this is (8):
    /// √(2π)·B·√(K/(dn)), printed without √(2π).
    pub fn many_task_limit(&self) -> Result<f64> {
        let (k, n, _) = self.checked()?;
        let factor = if self.as_printed { 1.0 } else { ROOT_TWO_PI };
        let root = (k * self.population("Bound (8)")? / n).sqrt();
        finite("Bound (8)", factor * self.activation_lipschitz * self.head_norm * root)
    }

    /// The rate of learning each task alone, B·√(tr C/n): B/√n on the unit sphere.
    pub fn independent_rate(&self) -> Result<f64> {
        let (_, n, _) = self.checked()?;
        finite("the independent rate", self.head_norm * (self.trace / n).sqrt())
    }

    /// The rate with many tasks over the rate alone, constants aside: √(Kλ/tr C), or √(K/d) on
    /// the unit sphere. λ is the population's if that is set. Sharing helps when this is below 1.
    pub fn sharing_ratio(&self) -> Result<f64> {
        let (k, ..) = self.checked()?;
        let top = self.population_eigenvalue.unwrap_or(self.top_eigenvalue);
        let share = at_least("population_eigenvalue", top, 0.0)? / positive("trace", self.trace)?;
        finite("the sharing ratio", (k * share).sqrt())
    }

    /// Adds the figures that compare sharing with learning alone.
    pub(crate) fn add_comparison(&self, report: &mut Report) -> Result<()> {
        if self.population_eigenvalue.is_some() {
            report.add_figure("many_task_limit", self.many_task_limit()?)?;
        }
        report.add_figure("independent_rate", self.independent_rate()?)?;
        if self.trace > 0.0 {
            report.add_figure("sharing_ratio", self.sharing_ratio()?)?;
        }
        Ok(())
    }

    /// Every bound whose inputs are set, with Lemma 3's figures.
    pub fn report(&self) -> Result<Report> {
        let (n, t, b) = (short(self.samples), short(self.tasks), short(self.head_norm));
        let mut report =
            Report::new(format!("Subspace learning: K = {}, n = {n}, T = {t}, B = {b}", self.rank));
        report.bounds.extend([self.gap()?, self.excess_risk()?]);
        report.add_if_given(self.transfer_excess_risk())?;
        if self.activation_lipschitz == 1.0 {
            report.bounds.push(self.trace_norm_excess_risk()?);
        } else {
            report.notes.push("Bound (7) covers linear features only.".into());
        }
        report.add_figure("gaussian_average_bound", self.gaussian_average()?)?;
        report.add_figure("sup_norm_bound", self.sup_norm()?)?;
        if self.population_eigenvalue.is_some() {
            report.add_figure("second_moment_bound", self.second_moment()?)?;
        }
        if self.top_eigenvalue > 0.0 {
            report.add_figure("effective_dimension", self.trace / self.top_eigenvalue)?;
        }
        self.add_comparison(&mut report)?;
        Ok(report)
    }
}
