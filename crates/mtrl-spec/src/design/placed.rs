//! A block in its place in a design matrix.

use std::ops::Range;

use crate::spec::TermId;
use crate::variance::Variance;

/// A block of a design matrix, whose coefficients are independent and normal around zero.
#[derive(Debug, Clone, PartialEq)]
pub struct Placed<B> {
    /// The term that it comes from.
    pub term: TermId,
    /// The block.
    pub block: B,
    /// The variance of its coefficients.
    pub variance: Variance,
    /// Its columns.
    pub columns: Range<usize>,
}

/// The columns of all the `blocks` together.
pub(super) fn width<B>(blocks: &[Placed<B>]) -> usize {
    blocks.last().map_or(0, |last| last.columns.end)
}
