//! Formulas in R's notation: from text to terms, and from a table to the columns that those read.

pub mod error;
pub mod functions;
pub mod parse;
pub mod syntax;
pub mod terms;
#[cfg(test)]
mod tests;
mod zeros;
