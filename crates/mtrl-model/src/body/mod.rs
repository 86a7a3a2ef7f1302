//! What a model has learned, from either engine. Nothing outside this folder, `format/` and `apply/answer.rs` asks which.

pub(crate) mod engines;
pub(crate) mod linear;
pub(crate) mod questions;
pub(crate) mod zeros;
