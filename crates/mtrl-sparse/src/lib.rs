//! Many tasks on sparse rows, such as the words of texts.
//!
//! A row x of task t has the score b + aₜ + x·(w + vₜ). The task's intercept aₜ, the shared weights w and the task's own
//! weights vₜ each have a normal prior, whose variance is chosen on held-out rows. A task has own weights only for the columns
//! that its rows use, so time and memory grow with the entries and not with tasks × columns.
//!
//! ```
//! use mtrl_data::{Matrix, SparseRows, Tasks};
//! use mtrl_sparse::{Options, Sample};
//!
//! // Word 7 marks the positive rows of both tasks. A task's inputs are the numbers of its rows.
//! let words = (0..40).map(|i| if i % 2 == 0 { 7 } else { 8 }).collect();
//! let rows = SparseRows::new(1000, (0..=40).collect(), words, vec![1.0; 40])?;
//! let targets = (0..40).map(|i| if i % 2 == 0 { 1.0 } else { -1.0 }).collect();
//! let tasks = Tasks::new(Matrix::from_fn(40, 1, |i, _| i as f64), targets, &[20, 20])?;
//!
//! let logistic = mtrl_family::LossKind::Logistic.likelihood().ok_or("it has one")?;
//! let fit = mtrl_sparse::fit(Sample { rows: &rows, tasks: &tasks }, logistic, &Options::default(), &|| true)?;
//! assert!(fit.model.scores(Some(0), &rows, 0)[0].mean > 1.0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod choose;
mod design;
mod model;
mod solve;
#[cfg(test)]
mod tests;

pub use choose::{Options, fit};
pub use design::{Sample, Variances};
pub use model::{Fit, Head, Model};
pub use solve::{Observer, Report};

/// Why there is no fit.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its variant")]
pub enum Error {
    #[error(transparent)]
    Data(#[from] mtrl_data::Error),
    #[error(transparent)]
    Target(#[from] mtrl_spec::Error),
    #[error(
        "a task names a row that the sparse rows lack, or they have other columns than the model"
    )]
    Shape,
    #[error(
        "a model of sparse rows takes the loss squared, logistic, multiclass or poisson, and not {0}"
    )]
    Loss(mtrl_family::LossKind),
    #[error("the sparse rows hold values that are too large or too small to fit; rescale them")]
    Numerical,
    #[error("cancelled")]
    Cancelled,
}
