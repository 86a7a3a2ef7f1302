//! A target with extra zeros as a pair of mixed models: a logistic one of whether a row is such a zero, and one of the size
//! of the others. Each has terms and task effects of its own.
//!
//! Behind a hurdle the two learn apart. Under inflation a zero may come from either, so each learns from it given the chance
//! that the other made it.
//!
//! ```
//! use mtrl_data::{Matrix, Tasks};
//!
//! let tasks = Tasks::new(Matrix::zeros(3, 1), vec![0.0, 2.5, 0.0], &[3])?;
//! assert_eq!(mtrl_zeros::zeros_rows(&tasks, |_| 0.0)?.targets(), [1.0, -1.0, 1.0]);
//! assert_eq!(mtrl_zeros::positive_rows(&tasks).targets(), [2.5]);
//! # Ok::<(), mtrl_data::Error>(())
//! ```

mod pair;
mod rows;

pub use pair::{Pair, PairPredictor};
pub use rows::{chance_of_zero, inflated_rows, positive_rows, zeros_rows};
