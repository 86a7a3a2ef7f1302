//! The marks that a cell of the inputs may hold in place of a value.

/// Stands for an empty cell, in a column of numbers or of levels.
pub const BLANK: f64 = f64::MAX;

/// Stands for a level that the training rows did not have.
pub const UNSEEN: f64 = -1.0;
