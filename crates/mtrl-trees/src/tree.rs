//! A grown tree.

use serde::{Deserialize, Serialize};

/// Which rows go to a split's first child.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Rule {
    /// Those whose bins are from the first of these to the second.
    Between([u8; 2]),
    /// Those whose bins are among the bits that are set.
    Among(u64),
}

impl Rule {
    #[inline]
    pub fn holds(self, bin: u8) -> bool {
        match self {
            Self::Between([first, last]) => (first <= bin) & (bin <= last),
            Self::Among(bits) => bits.wrapping_shr(bin.into()) & 1 == 1,
        }
    }
}

/// A column of bins, a rule on it, and the children for which that holds and fails.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Split(pub u16, pub Rule, pub [u8; 2]);

/// A regression tree over a row's bins.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tree {
    /// The nodes are numbered from the root: these first, and then the leaves.
    pub(crate) splits: Vec<Split>,
    pub(crate) leaves: Vec<f32>,
}

impl Tree {
    /// The value of the leaf that a row with these `bins` reaches.
    #[inline]
    pub fn value(&self, bins: &[u8]) -> f32 {
        let mut node = 0;
        while let Some(Split(column, rule, children)) = self.splits.get(node) {
            node = children[usize::from(!rule.holds(bins[usize::from(*column)]))].into();
        }
        self.leaves[node - self.splits.len()]
    }

    /// Multiplies every leaf by `factor`.
    pub fn scale(&mut self, factor: f32) {
        self.leaves.iter_mut().for_each(|leaf| *leaf *= factor);
    }

    /// Whether a deserialised tree leads every row of `width` bins to a finite leaf.
    pub fn is_sound(&self, width: usize) -> bool {
        let nodes = self.splits.len() + self.leaves.len();
        let leads_on = |(node, Split(column, _, children)): (usize, &Split)| {
            let is_later = |child: &u8| (node + 1..nodes).contains(&usize::from(*child));
            usize::from(*column) < width && children.iter().all(is_later)
        };
        self.leaves.len() == self.splits.len() + 1
            && self.leaves.iter().all(|leaf| leaf.is_finite())
            && self.splits.iter().enumerate().all(leads_on)
    }
}
