//! The two policies, and what they have in common.

pub(crate) mod auto;
pub(crate) mod chosen;
pub(crate) mod hierarchical;
mod selection;
