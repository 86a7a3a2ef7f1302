//! The marks that a cell of the inputs may hold in place of a value.

/// Stands for an empty cell, in a column of numbers or of levels.
pub const BLANK: f64 = f64::MAX;

/// Stands for a level that the training rows did not have.
pub const UNSEEN: f64 = -1.0;

/// Stands for such a level too, and tells it from others by a `key`.
pub fn unseen(key: u32) -> f64 {
    UNSEEN - 1.0 - f64::from(key)
}

/// The key of a category's `cell`, if [`unseen`] made it.
pub fn unseen_key(cell: f64) -> Option<u32> {
    (cell < UNSEEN).then_some((UNSEEN - 1.0 - cell) as u32)
}

/// Whether a category's `cell` is a level that the training rows did not have, with a key or without.
pub fn is_unseen(cell: f64) -> bool {
    cell <= UNSEEN
}
