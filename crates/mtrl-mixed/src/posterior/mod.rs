//! The posterior of the effects, given the variances. It also sums the evidence on those.

pub(crate) mod evidence;
pub(crate) mod expansion;
pub(crate) mod heads;
pub(crate) mod levels;
pub(crate) mod mean;
pub(crate) mod problem;
pub(crate) mod residuals;
pub(crate) mod sites;
