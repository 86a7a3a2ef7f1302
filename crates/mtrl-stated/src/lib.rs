//! A model that a formula states, by its names: the formula's columns as R codes them, a fit by `mtrl-exact`, and
//! the [`Study`] that holds what a paper reports of it.
//!
//! `mtrl-model` builds on this crate, and has all that most users need.

mod approximate;
mod coefficients;
mod compare;
mod design;
mod error;
mod fit;
mod grid;
mod knots;
mod means;
mod nesting;
mod report;
mod study;

pub use compare::{Comparison, Incomparable, Side, compare};
pub use error::Error;
pub use fit::{Fitted, Request, fit};
pub use grid::{Values, Variable};
pub use means::{Contrast, Mean, Means, MeansError, MeansOptions};
pub use report::{RandomEffects, Statistics};
pub use study::{Coefficient, Likelihoods, Process, RandomPart, Stated, Study, TermTest};
