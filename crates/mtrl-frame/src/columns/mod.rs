//! Finding a table's columns, and reading their cells.

pub mod cells;
pub mod dates;
pub mod examples;
pub mod frequency;
pub mod header;
pub mod label;
pub mod roles;
pub mod spelling;
