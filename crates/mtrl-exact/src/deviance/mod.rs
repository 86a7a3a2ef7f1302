//! −2 times the log marginal likelihood, in three ways.

pub(crate) mod gaussian;
pub(crate) mod laplace;
pub(crate) mod modes;
pub(crate) mod parameters;
pub(crate) mod quadrature;
#[cfg(test)]
mod tests;
