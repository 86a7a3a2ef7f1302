//! The model that a search starts from.

mod survey;
mod terms;

pub use terms::HANDFUL;
pub(crate) use terms::{first_spec, start};
