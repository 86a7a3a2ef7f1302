//! What a model file holds of the engines' types, and the migrations from earlier formats. `mtrl-model` puts the file
//! together, and has all that users need.

#![allow(
    missing_docs,
    reason = "the items are public only for mtrl-model, and the manual describes the format"
)]

pub mod encoding;
pub mod mixed;
mod record;
pub mod related;
pub mod sparse;
pub mod stated;
pub mod time;
pub mod v1;
pub mod v2;

pub use record::Record;
