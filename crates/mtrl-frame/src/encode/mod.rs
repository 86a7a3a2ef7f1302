//! From a table to what solvers take. An [`Encoding`] is learned from the training rows alone and
//! applied, by column name, to every later table.

mod apply;
mod arrange;
mod derived;
mod encoding;
mod feature;
mod interaction;
mod later;
mod learn;
mod rows;
mod screening;
mod stated;

pub use arrange::Encoded;
pub use derived::Derived;
pub use encoding::Encoding;
pub use feature::{Feature, Source};
pub use interaction::{Factor, Role};
pub use later::Wanted;
pub use learn::{Draft, SpelledOut};
pub use rows::Tally;
pub use stated::{Framing, ModelFrame};
