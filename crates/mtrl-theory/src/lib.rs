//! What can be proved about learning many tasks at once: the bounds of Maurer, Pontil and
//! Romera-Paredes (JMLR 2016), the stability bounds of Liu et al. (TPAMI 2017) as numbered in
//! Kim's report, held-out certificates, and a planner that estimates how many tasks are enough.
//!
//! ```
//! use mtrl_theory::{Halfspace, Inequality, Planner, certify_new_tasks};
//!
//! // With 150 tasks of 150 rows in 50 dimensions, the paper's bound (9) says nothing ...
//! let bound = Halfspace::new(50, 2, 0.05).transfer_risk(150.0, 150.0)?;
//! assert!(bound.vacuous && bound.value > 3.0);
//!
//! // ... though sharing is expected to win with a handful of tasks ...
//! let plan = Planner::new(50, 2, 20.0).plan()?;
//! assert!(plan.tasks_to_win.is_some_and(|tasks| tasks < 20));
//!
//! // ... and an error of 0.1 on 50 fresh tasks certifies a risk below 0.24.
//! assert!(certify_new_tasks(&[0.1; 50], Inequality::Kl, 0.05)?.value < 0.24);
//! # Ok::<(), mtrl_theory::Error>(())
//! ```
//!
//! | Start from | When you have | Command |
//! |---|---|---|
//! | [`Halfspace`] | sizes alone | `mtrl bounds halfspace` |
//! | [`Subspace`] | a covariance's trace and top eigenvalue | `mtrl bounds subspace` |
//! | [`General`] | the complexities of your own classes | `mtrl bounds general` |
//! | [`Stability`] | a loss's constants, r and ε | `mtrl bounds stability` |
//! | [`DataBounds`] | the tasks' inputs | `mtrl bounds data` |
//! | [`certify_new_tasks`], [`certify_same_tasks`] | held-out losses | `mtrl bounds certificate` |
//! | [`Planner`] | sizes alone | `mtrl plan` |
//!
//! Each family has a method per theorem that returns a [`Bound`], and `report`, which gathers
//! those that apply in a [`Report`] that prints as a table and serialises. Formulas are the
//! corrected ones unless `as_printed` is set. Numbers of rows and tasks are `f64`, since they
//! reach 10¹¹ on a phase diagram and are a harmonic mean when tasks differ in size.

/// Chained setters for optional fields, which take a value or an `Option`.
macro_rules! optional_setters {
    ($($field:ident),+) => {$(
        #[doc = concat!("Sets [`", stringify!($field), "`](#structfield.", stringify!($field), ").")]
        #[must_use]
        pub fn $field(mut self, value: impl Into<Option<f64>>) -> Self {
            self.$field = value.into();
            self
        }
    )+};
}

/// Chained setters for fields that have a default.
macro_rules! setters {
    ($($field:ident: $kind:ty),+) => {$(
        #[doc = concat!("Sets [`", stringify!($field), "`](#structfield.", stringify!($field), ").")]
        #[must_use]
        pub fn $field(mut self, value: $kind) -> Self {
            self.$field = value;
            self
        }
    )+};
}

mod bound;
mod certificate;
mod data;
mod error;
mod general;
mod halfspace;
mod numeric;
mod pac_bayes;
mod planner;
mod reconstruction;
mod report;
mod spectrum;
mod stability;
mod subspace;

pub use bound::{Bound, Quantity, Term};
pub use certificate::{
    Inequality, bernstein_upper, certify_improvement, certify_new_tasks, certify_same_tasks,
    kl_upper,
};
pub use data::DataBounds;
pub use error::Error;
pub use general::General;
pub use halfspace::{Halfspace, truncated_hinge};
pub use mtrl_linalg::{Matrix, Rows};
pub use pac_bayes::{Posterior, pac_bayes};
pub use planner::{Plan, Planner, expected_error};
pub use reconstruction::Reconstruction;
pub use report::{Report, significant};
pub use spectrum::{Constraint, Estimate, Spectrum};
pub use stability::{Stability, stability_gap};
pub use subspace::{Subspace, linear_head_complexity};
