//! What a fitted model says about itself.

pub(crate) mod effects;
pub(crate) mod estimates;
pub(crate) mod explain;
pub(crate) mod map;
pub(crate) mod related;
pub(crate) mod stated;
pub(crate) mod summary;
