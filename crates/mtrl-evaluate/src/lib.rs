//! Whether sharing helps: independent, pooled and multitask models compared on held-out rows of
//! known tasks and on held-out tasks.
//!
//! Every fit is a [`Model::fit`](mtrl_model::Model::fit) on a table without the held-out rows, so they
//! guide neither encoding nor tuning.
//!
//! ```
//! use mtrl_evaluate::{EvaluateOptions, Evaluation, Finding};
//! use mtrl_model::{Column, Roles, Table};
//!
//! // Thirty tasks of six rows each, which all follow one line.
//! let rows = || (0..180).map(f64::from);
//! let table = Table::new([
//!     ("task", Column::Numbers(rows().map(|i| i % 30.0).collect())),
//!     ("x", Column::Numbers(rows().map(f64::sin).collect())),
//!     ("y", Column::Numbers(rows().map(|i| i.sin() + 0.3 * (i * i).cos()).collect())),
//! ])?;
//! let evaluation = Evaluation::run(&table, None, &Roles::new(), &EvaluateOptions::new(), None)?;
//! assert_eq!(evaluation.verdict, Finding::Helps);
//! println!("{}", evaluation.summary);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod backtest;
mod certify;
mod compare;
mod error;
mod evaluation;
mod growth;
mod options;
mod pac_bayes;
mod plan;
mod result;
mod review;
mod sample;
#[cfg(test)]
mod tests;
mod trial;
mod verdict;

pub use backtest::{Backtest, BacktestResult};
pub use error::Error;
pub use growth::{Advice, Growth, SizedError};
pub use mtrl_theory::{Bound, Quantity};
pub use options::EvaluateOptions;
pub use pac_bayes::{PacBayes, TrainingBounds};
pub use result::{
    Comparison, CurvePoint, Evaluation, Finding, Gain, Measure, ModelResult, TaskResult,
};
pub use review::{Checks, Profile, ProfilePoint, Review};
