//! What a fit returns.

use serde::{Deserialize, Serialize};

use crate::Learned;

/// A model, and how its fit went.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Fit {
    /// The model.
    pub learned: Learned,
    /// How the fit went.
    pub report: Report,
}

/// Why a solver stopped, from best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stop {
    /// The optimality measure fell to the tolerance, and so did the duality gap if there is one.
    Converged,
    /// No further step lowered the objective, though the tolerance was not met.
    Stalled,
    /// The iteration limit came first.
    IterationLimit,
}

/// How a fit went.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// Why the solver stopped.
    pub stop: Stop,
    /// The learner's objective at the returned model, with the loss as given, not smoothed.
    pub objective: f64,
    /// Iterations over all stages of the fit.
    pub iterations: usize,
    /// What was compared with the tolerance: the duality gap where the solver stops on one, and
    /// otherwise the objective's fall over the last few iterations, which shows only stationarity.
    pub optimality: f64,
    /// The tolerance, in the units of the objective.
    pub tolerance: f64,
    /// For convex models, an upper bound on how far the objective is above its minimum.
    pub duality_gap: Option<f64>,
}

impl Report {
    /// Whether the solver met its tolerance.
    pub fn converged(&self) -> bool {
        self.stop == Stop::Converged
    }
}
