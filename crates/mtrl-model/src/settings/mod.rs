//! What to fit.

pub(crate) mod family;
pub(crate) mod neighbours;
pub(crate) mod values;
