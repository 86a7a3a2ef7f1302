//! What a fit returns.

use mtrl_linalg::Matrix;

use super::diagnose::Diagnostics;
use super::fitted::Model;
use super::question::Answers;

/// A model, and how its fit went.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Fit {
    /// The model.
    pub model: Model,
    /// How the fit went.
    pub report: Report,
    /// What the residuals show.
    pub diagnostics: Diagnostics,
    /// For each score, the answers to any questions that [`Fitter::finish`](crate::Fitter::finish) was asked.
    pub answers: Vec<Answers>,
    /// The cells that were derived from each training row, by trees that had not seen it. An update has none.
    pub derived: Matrix,
}

/// How a fit went.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Report {
    /// Whether `gain` fell to `tolerance` before the sweeps ran out.
    pub converged: bool,
    /// The sweeps that were made.
    pub sweeps: usize,
    /// The negative log marginal likelihood, with the heads and the shared mean integrated out.
    pub objective: f64,

    /// The gain in log likelihood that one more sweep promised.
    pub gain: f64,
    /// The gain that was too small to seek.
    pub tolerance: f64,
}
