//! From the evidence to better variances and atoms.

pub(crate) mod atoms;
pub(crate) mod codes;
pub(crate) mod progress;
pub(crate) mod variances;
