//! The rules of choice, each with its reason and its thresholds.
//!
//! Some act between the sweeps of one fit. Such a rule implements [`rule::Rule`], and is listed in
//! `policy/selection.rs`. The others are functions, which a policy calls between fits.

pub(crate) mod curves;
pub(crate) mod dispersion;
pub(crate) mod embedding;
pub(crate) mod kernel;
pub(crate) mod knots;
pub(crate) mod noise;
pub(crate) mod rank;
pub(crate) mod related;
pub(crate) mod rule;
pub(crate) mod simpler;
pub(crate) mod slopes;
pub(crate) mod task_means;
pub(crate) mod totals;
pub(crate) mod trees;
pub(crate) mod trend;
