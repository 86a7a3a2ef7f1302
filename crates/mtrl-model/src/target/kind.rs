//! The kinds of target, as a model file has them.

use serde::{Deserialize, Serialize};

use crate::scale::Scale;

/// A numeric target with at most this many whole values earns a notice.
pub(super) const FEW: usize = 10;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Target {
    Number(Scale),
    /// Spelled as in the training table.
    Classes {
        negative: String,
        positive: String,
    },
    Count,
    Successes {
        /// Whether the table gives the share of the trials, and not their number.
        share: bool,
    },
    /// Three or more classes as a rule, in the order of their indices.
    Many {
        classes: Vec<String>,
    },
}
