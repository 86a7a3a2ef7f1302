//! What a fit reports about terms that its model has or lacks. What to make of that is up to the caller.

pub(crate) mod directions;
pub(crate) mod held_out;
pub(crate) mod noise;
pub(crate) mod terms;
