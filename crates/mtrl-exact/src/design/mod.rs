//! From a model's terms to well-conditioned columns, and from its parameters to its covariances.

pub(crate) mod autoregression;
pub(crate) mod basis;
pub(crate) mod layout;
pub(crate) mod loadings;
pub(crate) mod rows;
