//! Priors on the tasks' heads that are not normal: Student's, a mixture, and one that draws neighbours together.
//!
//! A mixed model is first fitted under its normal prior, in coordinates where that is N(0, I). What a task's rows say of its head
//! is then a [`Factor`], whatever the family. Another prior is learned from those factors alone, and gives each task another
//! posterior. So more rows are taken in as before, and the new prior is applied afresh.
//!
//! ```
//! use mtrl_linalg::{Matrix, Random};
//! use mtrl_related::{Factor, mixture};
//!
//! // Each head is −1 or 1, and has been measured with a precision of 25.
//! let random = &mut Random::new(0, &[]);
//! let mut factor = |t: usize| {
//!     let measured = (t % 2) as f64 * 2.0 - 1.0 + 0.2 * random.normal();
//!     Factor::new(&[Matrix::of_column(vec![5.0])], &[measured * 25.0 / 26.0], 10)
//! };
//! let factors = (0..100).map(&mut factor).collect::<Result<Vec<_>, _>>()?;
//! let found = mixture(&factors, None, false, &|| true)?;
//! assert_eq!(found.prior.centres.n_rows(), 2);
//! # Ok::<(), mtrl_related::Error>(())
//! ```

mod error;
mod factor;
mod field;
mod graph;
mod learn;
mod posterior;
mod prior;
mod relations;
mod search;
#[cfg(test)]
mod tests;

pub use error::{Error, Observer};
pub use factor::Factor;
pub use field::{Field, Split};
pub use graph::Graph;
pub use learn::{Learned, refine};
pub use prior::{Component, Prior};
pub use relations::{Relations, Revised};
pub use search::{mixture, normal, student};
