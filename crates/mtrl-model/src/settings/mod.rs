//! What to fit.

pub(crate) mod family;
pub(crate) mod values;
