//! Large symmetric positive definite systems, dense or sparse, and the entries of their inverses.

mod pattern;
mod sparse;
mod system;

pub use pattern::Pattern;
pub use system::{System, SystemFactor};
