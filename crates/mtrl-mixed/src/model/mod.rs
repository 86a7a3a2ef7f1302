//! A fitted model, and what it can do.

pub(crate) mod calibration;
pub(crate) mod contrast;
pub(crate) mod diagnose;
pub(crate) mod drift;
pub(crate) mod fitted;
pub(crate) mod importance;
pub(crate) mod newcomer;
mod own_levels;
pub(crate) mod predict;
pub(crate) mod question;
pub(crate) mod related;
pub(crate) mod report;
pub(crate) mod store;
pub(crate) mod summary;
pub mod trapezoid;
pub(crate) mod update;
mod variance;
