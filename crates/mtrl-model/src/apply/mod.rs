//! What a fitted model does with a later table.

pub(crate) mod adapt;
mod answer;
pub(crate) mod forecast;
mod gibbs;
pub(crate) mod outcome;
pub(crate) mod predict;
pub(crate) mod purpose;
pub(crate) mod risk;
pub(crate) mod score;
pub(crate) mod transform;
