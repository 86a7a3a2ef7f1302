//! From a row of inputs to the columns of a design matrix, one block at a time.
//!
//! A dense block is written out, and its coefficients have a full posterior covariance. An indexed
//! block is a list of a row's entries, and its coefficients have only their variances. A
//! kernel and a forest derive further cells, which follow a row's inputs and which blocks can read.

mod dense;
mod forest;
mod indexed;
mod kernel;
mod survey;

pub(crate) use dense::Dense;
pub(crate) use forest::Forest;
pub(crate) use indexed::Indexed;
pub(crate) use kernel::{Kernel, KernelColumn};
pub(crate) use survey::Survey;
