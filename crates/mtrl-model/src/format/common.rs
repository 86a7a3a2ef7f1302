//! The records of the facade's own types. A later format may add an optional key to one of them, but no key
//! ever changes its name or its meaning.

use mtrl_exact::Method;
use mtrl_family::LossKind;
use mtrl_records::mixed::Answers;
use mtrl_records::{Record, record, verbatim};

use crate::names::{Activation, Constraint, Family, Solver, TaskPrior};
use crate::settings::neighbours::Neighbours;

verbatim!(Family, Constraint, Activation, Solver, TaskPrior);

/// A model keeps the graph among its relations, and only if it helped.
#[derive(Default)]
pub(super) struct NoNeighbours;

impl Record for NoNeighbours {
    type Live = Option<Neighbours>;

    fn of(_: &Self::Live) -> Self {
        Self
    }

    fn restore(self) -> Self::Live {
        None
    }
}

record! {
    pub(super) struct Settings for crate::settings::values::Settings {
        #[serde(default)] model: Family,
        #[serde(skip_serializing_if = "Option::is_none")] loss: Option<LossKind>,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")] zeros: bool,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")] hurdle: bool,
        #[serde(skip_serializing_if = "Option::is_none")] rank: Option<usize>,
        #[serde(skip_serializing_if = "Option::is_none")] penalty: Option<f64>,
        #[serde(skip_serializing_if = "Option::is_none")] shared_penalty: Option<f64>,
        #[serde(skip_serializing_if = "Option::is_none")] head_norm: Option<f64>,
        #[serde(skip_serializing_if = "Option::is_none")] intercept_penalty: Option<f64>,
        #[serde(skip_serializing_if = "Option::is_none")] margin: Option<f64>,
        #[serde(skip_serializing_if = "Option::is_none")] constraint: Option<Constraint>,
        #[serde(skip_serializing_if = "Option::is_none")] activation: Option<Activation>,
        #[serde(skip_serializing_if = "Option::is_none")] solver: Option<Solver>,
        #[serde(skip_serializing_if = "Option::is_none")] layers: Option<Vec<usize>>,
        #[serde(skip_serializing_if = "Option::is_none")] bandwidth: Option<f64>,
        #[serde(skip_serializing_if = "Option::is_none")] landmarks: Option<usize>,
        #[serde(skip_serializing_if = "Option::is_none")] slopes: Option<Vec<String>>,
        #[serde(skip_serializing_if = "Option::is_none")] method: Option<Method>,
        #[serde(skip_serializing_if = "Option::is_none")] season: Option<f64>,
        #[serde(skip_serializing_if = "Option::is_none")] task_prior: Option<TaskPrior>,
        #[serde(skip_serializing_if = "Option::is_none")] clusters: Option<usize>,
        #[serde(skip)] neighbours: NoNeighbours,
        #[serde(default = "yes")] intercept: bool,
        #[serde(default = "yes")] standardize: bool,
        #[serde(skip_serializing_if = "Option::is_none")] tolerance: Option<f64>,
        #[serde(skip_serializing_if = "Option::is_none")] max_iterations: Option<usize>,
        #[serde(default)] seed: u64,
    }
}

fn yes() -> bool {
    true
}

record! {
    pub(super) struct Fit for crate::body::engines::FitReport {
        objective: f64,
        iterations: usize,
        converged: bool,
        #[serde(skip_serializing_if = "Option::is_none")] duality_gap: Option<f64>,
    }
}

record! { pub(super) struct Findings for crate::body::questions::Findings { answers: Vec<Answers>, separated: Vec<usize>, } }
