//! Bounds for any classes of representations and heads: Theorems 1, 2, 8, 9, 13 and 14.

use serde::Serialize;

use crate::bound::{FIXED_CLASS, INDEPENDENT_ROWS};
use crate::error::{Result, at_least, check_delta, finite, given};
use crate::numeric::{ROOT_TWO_PI, deviation};
use crate::report::short;
use crate::{Bound, Error, Quantity, Report};

const ZERO: &str = "heads map 0 to 0, and the zero map is one of the representations";
const CONSTANTS: &str =
    "the constants c1 and c2 that you gave are valid; the paper does not state them";
const POPULATION: &str = "the second moment is the population's, not an estimate";
const UNIT_RANGE: &str = "the loss lies in [0, 1]";
const AVERAGED: &str = "the Gaussian average is itself averaged over samples";

/// The complexities of a class of representations h and a class of heads f, as Maurer, Pontil
/// and Romera-Paredes define them. Set those that you know; a theorem that lacks one says so.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct General {
    /// The rows per task, n.
    pub samples: f64,
    /// The number of tasks, T.
    pub tasks: f64,
    /// The probability that a bound fails.
    pub delta: f64,
    /// L, the heads' Lipschitz constant.
    pub lipschitz: Option<f64>,
    /// G = E supₕ Σₖₜᵢ gₖₜᵢ·hₖ(xₜᵢ), with standard normal g.
    pub gaussian_average: Option<f64>,
    /// Q, the heads' largest Gaussian average of differences per unit distance between inputs.
    pub head_complexity: Option<f64>,
    /// Q′, the same with one input at zero. Unless set it is Q, which is never smaller.
    pub head_complexity_at_zero: Option<f64>,
    /// S = supₕ ‖h(X)‖ over all rows.
    pub sup_norm: Option<f64>,
    /// The mean over tasks of supₕ ‖h(Xₜ)‖.
    pub mean_sup_norm: Option<f64>,
    /// supₕ E‖h(x)‖², in the population.
    pub second_moment: Option<f64>,
    /// The Gaussian average of the class of losses, for Theorems 8 and 9.
    pub loss_gaussian_average: Option<f64>,
    /// The first universal constant of Theorems 1 and 13. No value is known.
    pub c1: Option<f64>,
    /// The second universal constant of Theorems 1 and 13. No value is known.
    pub c2: Option<f64>,
}

impl General {
    /// The sizes, with no complexity set.
    pub fn new(samples: f64, tasks: f64, delta: f64) -> Self {
        Self {
            samples,
            tasks,
            delta,
            lipschitz: None,
            gaussian_average: None,
            head_complexity: None,
            head_complexity_at_zero: None,
            sup_norm: None,
            mean_sup_norm: None,
            second_moment: None,
            loss_gaussian_average: None,
            c1: None,
            c2: None,
        }
    }

    optional_setters!(lipschitz, gaussian_average, head_complexity, head_complexity_at_zero);
    optional_setters!(sup_norm, mean_sup_norm, second_moment, loss_gaussian_average, c1, c2);

    /// n, T and N.
    fn checked(&self) -> Result<(f64, f64, f64)> {
        check_delta(self.delta)?;
        let (n, t) = (at_least("samples", self.samples, 1.0)?, at_least("tasks", self.tasks, 1.0)?);
        Ok((n, t, finite("samples × tasks", n * t)?))
    }

    fn loss_term(&self, name: &'static str, rows: f64) -> Result<(&'static str, f64)> {
        let [g] = given(name, [("loss_gaussian_average", self.loss_gaussian_average)])?;
        Ok(("complexity", ROOT_TWO_PI * g / rows))
    }

    fn loss_class_gap(&self, name: &'static str, rows: f64) -> Result<Bound> {
        let terms =
            [self.loss_term(name, rows)?, ("confidence", deviation(4.5, 2.0, self.delta, rows))];
        let bound = Bound::new(name, Quantity::Gap, Some(self.delta), &terms)?;
        Ok(bound.assuming(&[UNIT_RANGE, INDEPENDENT_ROWS, FIXED_CLASS]))
    }

    /// Theorem 8(i), for one task and a loss of any range: √(2π)·G/n.
    pub fn single_task_expected_gap(&self) -> Result<Bound> {
        let name = "Theorem 8(i)";
        let terms = [self.loss_term(name, self.checked()?.0)?];
        let bound = Bound::new(name, Quantity::ExpectedGap, None, &terms)?;
        Ok(bound.assuming(&[AVERAGED, INDEPENDENT_ROWS, FIXED_CLASS]))
    }

    /// Theorem 8(ii), for one task: √(2π)·G/n + √(9·ln(2/δ)/(2n)).
    pub fn single_task_gap(&self) -> Result<Bound> {
        self.loss_class_gap("Theorem 8(ii)", self.checked()?.0)
    }

    /// Theorem 9, averaged over tasks: √(2π)·G/N + √(9·ln(2/δ)/(2N)).
    pub fn task_averaged_gap(&self) -> Result<Bound> {
        self.loss_class_gap("Theorem 9", self.checked()?.2)
    }

    fn fixed_tasks(&self, name: &'static str, quantity: Quantity, a: f64, b: f64) -> Result<Bound> {
        let (n, t, rows) = self.checked()?;
        let [l, g, q, s, c1, c2] = given(
            name,
            [
                ("lipschitz", self.lipschitz),
                ("gaussian_average", self.gaussian_average),
                ("head_complexity", self.head_complexity),
                ("sup_norm", self.sup_norm),
                ("c1", self.c1),
                ("c2", self.c2),
            ],
        )?;
        let terms = [
            ("representation", c1 * l * g / rows),
            ("heads", c2 * q * s / (n * t.sqrt())),
            ("confidence", deviation(a, b, self.delta, rows)),
        ];
        let bound = Bound::new(name, quantity, Some(self.delta), &terms)?;
        Ok(bound.over_a_class().assuming(&[ZERO, CONSTANTS]))
    }

    /// Theorem 13: c1·L·G/N + c2·Q·S/(n√T) + √(9·ln(2/δ)/(2N)).
    pub fn gap(&self) -> Result<Bound> {
        self.fixed_tasks("Theorem 13", Quantity::Gap, 4.5, 2.0)
    }

    /// Theorem 1: as Theorem 13, ending in √(8·ln(4/δ)/N).
    pub fn excess_risk(&self) -> Result<Bound> {
        self.fixed_tasks("Theorem 1", Quantity::ExcessRisk, 8.0, 4.0)
    }

    fn transfer(
        &self,
        name: &'static str,
        quantity: Quantity,
        empirical: bool,
        (a, b): (f64, f64),
    ) -> Result<Bound> {
        let (n, t, _) = self.checked()?;
        let [l, g, q, size] = given(
            name,
            [
                ("lipschitz", self.lipschitz),
                ("gaussian_average", self.gaussian_average),
                match self.head_complexity_at_zero {
                    Some(q) => ("head_complexity_at_zero", Some(q)),
                    None => ("head_complexity", self.head_complexity),
                },
                if empirical {
                    ("mean_sup_norm", self.mean_sup_norm)
                } else {
                    ("second_moment", self.second_moment)
                },
            ],
        )?;
        let terms = [
            ("representation", ROOT_TWO_PI * l * g / (t * n.sqrt())),
            ("heads", ROOT_TWO_PI * q * if empirical { size / n } else { (size / n).sqrt() }),
            ("confidence", deviation(a, b, self.delta, t)),
        ];
        let bound = Bound::new(name, quantity, Some(self.delta), &terms)?;
        Ok(bound.over_a_class().assuming_if(!empirical, POPULATION))
    }

    /// Theorem 14(i): √(2π)·(L·G/(T√n) + Q′·√(supₕ E‖h‖²/n)) + √(9·ln(2/δ)/(2T)).
    pub fn transfer_gap(&self) -> Result<Bound> {
        self.transfer("Theorem 14(i)", Quantity::TransferGap, false, (4.5, 2.0))
    }

    /// Theorem 2(i): as Theorem 14(i), ending in √(8·ln(4/δ)/T).
    pub fn transfer_excess_risk(&self) -> Result<Bound> {
        self.transfer("Theorem 2(i)", Quantity::TransferExcessRisk, false, (8.0, 4.0))
    }

    /// Theorem 14(ii), which needs only the data: √(2π)·(L·G/(T√n) + Q′·S̄/n) + √(16·ln(4/δ)/T),
    /// where S̄ is `mean_sup_norm`.
    pub fn empirical_transfer_gap(&self) -> Result<Bound> {
        self.transfer("Theorem 14(ii)", Quantity::TransferGap, true, (16.0, 4.0))
    }

    /// Theorem 2(ii): as Theorem 14(ii), ending in √(25·ln(8/δ)/T).
    pub fn empirical_transfer_excess_risk(&self) -> Result<Bound> {
        self.transfer("Theorem 2(ii)", Quantity::TransferExcessRisk, true, (25.0, 8.0))
    }

    /// Every bound whose inputs are set: Theorem 8 for one task and Theorem 9 for more, then the
    /// rest. If none is, the error names what the nearest one lacks.
    pub fn report(&self) -> Result<Report> {
        let mut bounds = if self.tasks == 1.0 {
            vec![self.single_task_expected_gap(), self.single_task_gap()]
        } else {
            vec![self.task_averaged_gap()]
        };
        let own = bounds.len();
        bounds.extend([self.gap(), self.excess_risk()]);
        bounds.extend([self.transfer_gap(), self.transfer_excess_risk()]);
        bounds.extend([self.empirical_transfer_gap(), self.empirical_transfer_excess_risk()]);
        let (n, t) = (short(self.samples), short(self.tasks));
        let mut report = Report::new(format!("General bounds: n = {n}, T = {t}"));
        bounds.iter().try_for_each(|bound| report.add_if_given(bound.clone()))?;
        let lacking = |error: &Error| match error {
            Error::Missing { names, .. } => names.len(),
            _ => 0,
        };
        match bounds.into_iter().skip(own).filter_map(Result::err).min_by_key(lacking) {
            Some(nearest) if report.bounds.is_empty() => Err(nearest),
            _ => Ok(report),
        }
    }
}
