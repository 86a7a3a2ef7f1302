//! Boosted trees, as one column for each score.

use mtrl_trees::{Bins, Tree};

/// Trees whose sums are derived cells.
#[derive(Debug, Clone, PartialEq)]
pub struct Forest {
    /// How the inputs are cut for the trees.
    pub bins: Bins,
    /// For each score, the trees whose values add up to its column.
    pub trees: Vec<Vec<Tree>>,
}

impl Forest {
    /// The number of scores.
    pub fn width(&self) -> usize {
        self.trees.len()
    }

    /// Writes each score's sum for `row` to `out`.
    pub fn write(&self, row: &[f64], out: &mut [f64]) {
        let mut bins = Vec::new();
        self.bins.extend(row, &mut bins);
        for (out, trees) in out.iter_mut().zip(&self.trees) {
            *out = Tree::sum(trees, &bins);
        }
    }

    /// Whether a loaded forest can be applied to rows of `n_inputs` cells.
    pub fn is_sound(&self, n_inputs: usize) -> bool {
        self.bins.is_sound(n_inputs)
            && self.trees.iter().flatten().all(|tree| tree.is_sound(self.bins.width()))
    }
}
