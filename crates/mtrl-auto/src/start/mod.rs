//! The model that a search starts from.

mod survey;
mod terms;

pub(crate) use terms::start;
