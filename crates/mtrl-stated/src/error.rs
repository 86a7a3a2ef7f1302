//! Why a formula cannot be fitted to a table.

use mtrl_family::LossKind;

/// Why a formula cannot be fitted to a table.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its variant")]
pub enum Error {
    #[error("across machines, the task must be one of the formula's groupings")]
    TaskIsNoGrouping,
    #[error(transparent)]
    Table(#[from] mtrl_frame::Error),
    #[error(transparent)]
    Fit(#[from] mtrl_exact::Error),
    #[error("`{0}` has only one level, so nothing can vary between its levels")]
    OneLevel(String),
    #[error(
        "a random term by `{group}` has {effects} effects for {rows} rows, so it cannot be told from the noise; it \
         needs several rows for each level, or fewer slopes"
    )]
    TooManyEffects { group: String, effects: usize, rows: usize },
    #[error("a random term by `{group}` has {count} effects a level, and the limit is {limit}")]
    TooWide { group: String, count: usize, limit: usize },
    #[error("among the effects that vary by `{0}`, one is always zero or is a sum of the others")]
    AliasedRandom(String),
    #[error("`rr` by `{group}` has rank {rank}, but only {count} effects")]
    Rank { group: String, rank: usize, count: usize },
    #[error("`{0}` is a category, so it cannot be an offset")]
    CategoryAsOffset(String),
    /// An `ar1` term has no times.
    #[error(
        "`{0}` is a category, and `ar1` needs numbers or dates; write ar1(t | g), without factor()"
    )]
    CategoryAsTime(String),
    /// It has too few or too many.
    #[error(
        "`ar1` takes from 2 to {limit} distinct times, and `{column}` has {count}; to forecast longer series, fit --model auto --time"
    )]
    Times { column: String, count: usize, limit: usize },
    #[error("--loss {0} cannot have {1}")]
    Unsupported(LossKind, &'static str),
    #[error(
        "the groupings cross in too many levels for an exact fit, and the approximate one takes no offset, frequency, \
         correlated slopes or slopes by a grouping other than the task; simplify the formula, or fit without one"
    )]
    TooLarge,
}
