//! What a model has learned, from either engine. Nothing outside this folder and `format/` asks which.

pub(crate) mod answer;
pub(crate) mod engines;
pub(crate) mod linear;
pub(crate) mod questions;
pub(crate) mod zeros;
