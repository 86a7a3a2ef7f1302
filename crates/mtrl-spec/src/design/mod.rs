//! From a model's terms to its design matrices.

mod features;
mod layout;
mod placed;
mod sparse;
mod writer;

pub use features::{Features, TaskRows};
pub use layout::{Design, Dictionary, Embedding};
pub use placed::Placed;
pub use sparse::Sparse;
