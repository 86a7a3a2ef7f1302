//! What a fit reports, in the stated columns.

pub(crate) mod components;
pub(crate) mod ending;
pub(crate) mod inference;
pub(crate) mod levels;
pub(crate) mod model;
pub(crate) mod residuals;
