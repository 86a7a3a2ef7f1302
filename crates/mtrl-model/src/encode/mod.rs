//! From a table to what solvers take. An [`Encoding`] is learned from the training rows alone and
//! applied, by column name, to every later table.

mod apply;
mod arrange;
mod encoding;
mod feature;
mod interaction;
mod learn;
mod rows;

pub(crate) use arrange::{Encoded, Order};
pub(crate) use encoding::Encoding;
pub(crate) use feature::Feature;
pub(crate) use learn::Draft;
pub(crate) use rows::Tally;
