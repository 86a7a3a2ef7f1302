//! The two policies, and what they have in common.

pub(crate) mod auto;
pub(crate) mod chosen;
mod few_shot;
pub(crate) mod hierarchical;
pub(crate) mod likelihood;
mod selection;
pub(crate) mod zeros;
pub use auto::for_known_tasks;
pub use chosen::Policy;
