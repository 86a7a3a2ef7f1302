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

/// A rule of either kind, in a form that needs no branch on the kind. The part of the other kind
/// admits no bin.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(from = "Rule", into = "Rule")]
pub(crate) struct Test {
    between: [u8; 2],
    /// As bytes, so that a split is not padded.
    among: [u8; 8],
}

impl Test {
    const NO_RANGE: [u8; 2] = [1, 0];

    #[inline]
    pub fn holds(self, bin: u8) -> bool {
        let ([first, last], bits) = (self.between, u64::from_le_bytes(self.among));
        ((first <= bin) & (bin <= last)) | (bits.wrapping_shr(bin.into()) & 1 == 1)
    }
}

impl From<Rule> for Test {
    #[inline]
    fn from(rule: Rule) -> Self {
        match rule {
            Rule::Between(between) => Self { between, among: [0; 8] },
            Rule::Among(bits) => Self { between: Self::NO_RANGE, among: bits.to_le_bytes() },
        }
    }
}

impl From<Test> for Rule {
    fn from(test: Test) -> Self {
        match test.between {
            Test::NO_RANGE => Self::Among(u64::from_le_bytes(test.among)),
            between => Self::Between(between),
        }
    }
}

/// A column of bins, a rule on it, and the children for which that holds and fails.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Split(pub u16, pub Test, pub [u8; 2]);

impl Split {
    /// The node that a row with these `bins` goes to.
    #[inline]
    fn child(&self, bins: &[u8]) -> usize {
        let Self(column, test, children) = self;
        children[usize::from(!test.holds(bins[usize::from(*column)]))].into()
    }
}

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
        while let Some(split) = self.splits.get(node) {
            node = split.child(bins);
        }
        self.leaves[node - self.splits.len()]
    }

    /// The sum of the [`Tree::value`]s of `trees`. It walks down several at once, so that their waits
    /// for memory overlap.
    pub fn sum(trees: &[Self], bins: &[u8]) -> f64 {
        const AT_ONCE: usize = 8;
        let mut sum = 0.0;
        for group in trees.chunks(AT_ONCE) {
            let (mut nodes, mut is_walking) = ([0; AT_ONCE], true);
            while std::mem::take(&mut is_walking) {
                for (node, tree) in nodes.iter_mut().zip(group) {
                    if let Some(split) = tree.splits.get(*node) {
                        (*node, is_walking) = (split.child(bins), true);
                    }
                }
            }
            for (node, tree) in nodes.iter().zip(group) {
                sum += f64::from(tree.leaves[node - tree.splits.len()]);
            }
        }
        sum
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
