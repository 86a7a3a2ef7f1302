//! A table of named, typed columns.

/// A column's cells.
#[derive(Debug, Clone)]
pub enum Column {}

/// Text cells.
#[derive(Debug, Clone)]
pub struct Labels {}

/// Named, typed columns.
#[derive(Debug, Clone)]
pub struct Table {}
