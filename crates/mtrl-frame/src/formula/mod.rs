//! Formulas in R's notation: from text to terms, and from a table to the columns that those read.

pub mod compute;
pub mod error;
mod parse;
pub mod syntax;
pub mod terms;
#[cfg(test)]
mod tests;
