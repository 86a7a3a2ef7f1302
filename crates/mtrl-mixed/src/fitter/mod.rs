//! The sweeps of a fit. Start at `sweep.rs`.

mod answer;
pub(crate) mod finish;
pub(crate) mod objective;
pub(crate) mod rank;
pub(crate) mod state;
pub(crate) mod step;
pub(crate) mod sweep;
