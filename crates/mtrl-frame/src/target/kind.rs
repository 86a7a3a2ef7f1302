//! The kinds of target.

use crate::scale::Scale;

/// A numeric target with at most this many whole values earns a notice.
pub(super) const FEW: usize = 10;

#[derive(Debug, Clone, PartialEq)]
pub enum Target {
    Number(Scale),
    /// Numbers in their own units. The likelihood says which of them can be learned from.
    Plain,
    Classes {
        /// Spelled as in the training table. The positive one of two comes last.
        classes: Vec<String>,
        /// Whether a solver takes them as −1 and 1, and not by their indices.
        is_signed: bool,
    },
    Count,
    Successes {
        /// Whether the table gives the share of the trials, and not their number.
        share: bool,
    },
    /// One trial a row, whose outcome is a word.
    Answers {
        /// A failure and a success, spelled as in the training table.
        words: Vec<String>,
    },
}
