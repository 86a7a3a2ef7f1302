//! A computed bound with its terms and its conditions.

use serde::Serialize;

use crate::error::{Result, finite};

pub(crate) const UNIT_LOSS: &str = "the loss is 1-Lipschitz in the score and lies in [0, 1]";
pub(crate) const FIXED_CLASS: &str = "the class of predictors was fixed before seeing the data";
pub(crate) const INDEPENDENT_ROWS: &str = "rows are drawn independently, within and across tasks";
pub(crate) const EXACT_MINIMISER: &str =
    "the fit is the exact global minimiser of the training loss";
pub(crate) const RANDOM_TASKS: &str =
    "tasks are i.i.d., and a new task's head exactly minimises that loss on as many rows";
pub(crate) const MISPRINTED: &str = "the formula as printed, which differs from what is proved";

/// What a [`Bound`] bounds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Quantity {
    /// The expected largest difference between risk and training loss in the class.
    ExpectedGap,
    /// Risk minus training loss on the training tasks, for every predictor in the class.
    Gap,
    /// The minimiser's risk on the training tasks, minus the best in the class.
    ExcessRisk,
    /// Risk on a new task minus training loss, for every representation in the class.
    TransferGap,
    /// The minimiser's risk on a new task, minus the best in the class.
    TransferExcessRisk,
    /// The risk, averaged over the tasks that the losses came from.
    Risk,
    /// The risk on a new task.
    TransferRisk,
    /// The risk on a new task, minus a baseline's.
    RiskDifference,
    /// From below: the error of a learner that sees one task only.
    IndependentError,
    /// From below: such a learner's error minus the risk of transfer.
    Advantage,
    /// The largest change in the loss at any point when one training row is replaced.
    Stability,
}

impl Quantity {
    /// The quantity in a few words.
    pub fn description(self) -> &'static str {
        match self {
            Self::ExpectedGap => "expected risk - training loss",
            Self::Gap => "risk - training loss",
            Self::ExcessRisk => "risk - best in class",
            Self::TransferGap => "new-task risk - training loss",
            Self::TransferExcessRisk => "new-task risk - best in class",
            Self::Risk => "risk",
            Self::TransferRisk => "risk on a new task",
            Self::RiskDifference => "new-task risk - baseline's",
            Self::IndependentError => "error of learning one task alone",
            Self::Advantage => "error alone - error with transfer",
            Self::Stability => "loss change from replacing a row",
        }
    }

    /// Whether the bound is from below.
    pub fn is_lower(self) -> bool {
        matches!(self, Self::IndependentError | Self::Advantage)
    }
}

/// A named number: a bound's summand, or a figure in a [`Report`](crate::Report).
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Term {
    /// The name, in snake case.
    pub name: &'static str,
    /// The number.
    pub value: f64,
}

/// A bound's value, what it is made of, and when it holds.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Bound {
    /// The theorem, as its source numbers it.
    pub name: &'static str,
    /// What is bounded.
    pub quantity: Quantity,
    /// The sum of the terms, never clipped.
    pub value: f64,
    /// The summands, in the source's order.
    pub terms: Vec<Term>,
    /// The probability that the bound fails; `None` if it involves no chance.
    pub delta: Option<f64>,
    /// Whether the bound says no more than the loss's range does.
    pub vacuous: bool,
    /// The conditions under which it holds.
    pub assumes: Vec<&'static str>,
}

impl Bound {
    /// A bound on a loss in [0, 1].
    pub(crate) fn new(
        name: &'static str,
        quantity: Quantity,
        delta: Option<f64>,
        terms: &[(&'static str, f64)],
    ) -> Result<Self> {
        let value = finite(name, terms.iter().map(|term| term.1).sum())?;
        let terms = terms.iter().map(|&(name, value)| Term { name, value }).collect();
        let vacuous = if quantity.is_lower() { value <= 0.0 } else { value >= 1.0 };
        Ok(Self { name, quantity, value, terms, delta, vacuous, assumes: Vec::new() })
    }

    pub(crate) fn assuming(mut self, conditions: &[&'static str]) -> Self {
        self.assumes.extend(conditions);
        self
    }

    pub(crate) fn assuming_if(self, applies: bool, condition: &'static str) -> Self {
        if applies { self.assuming(&[condition]) } else { self }
    }

    /// Adds the conditions that every bound of this quantity over a class of predictors has.
    pub(crate) fn over_a_class(self) -> Self {
        use Quantity::{ExcessRisk, TransferExcessRisk, TransferGap};
        let quantity = self.quantity;
        self.assuming(&[UNIT_LOSS, INDEPENDENT_ROWS, FIXED_CLASS])
            .assuming_if(matches!(quantity, TransferGap | TransferExcessRisk), RANDOM_TASKS)
            .assuming_if(matches!(quantity, ExcessRisk | TransferExcessRisk), EXACT_MINIMISER)
    }

    /// Judges an upper bound against a loss in [0, `range`].
    pub(crate) fn with_range(mut self, range: f64) -> Self {
        self.vacuous = self.value >= range;
        self
    }

    /// The summand called `name`.
    pub fn term(&self, name: &str) -> Option<f64> {
        self.terms.iter().find(|term| term.name == name).map(|term| term.value)
    }
}
