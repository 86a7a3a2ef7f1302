//! Boosted trees, as one column for each score.

use mtrl_trees::{Bins, Column, Tree};
use serde::{Deserialize, Serialize};

use crate::Input;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Forest {
    pub bins: Bins,
    /// For each score, the trees whose values add up to its column.
    pub trees: Vec<Vec<Tree>>,
}

impl Forest {
    /// The columns that trees may split on.
    pub fn columns(inputs: &[Input]) -> Vec<Column> {
        let column = |input: &Input| match *input {
            Input::Number | Input::Interaction => Column::Number,
            Input::Category { levels } => Column::Category { levels },
            Input::FaintNumber | Input::Size => Column::Unused,
        };
        inputs.iter().map(column).collect()
    }

    pub fn width(&self) -> usize {
        self.trees.len()
    }

    pub fn write(&self, row: &[f64], out: &mut [f64]) {
        let mut bins = Vec::new();
        self.bins.extend(row, &mut bins);
        for (out, trees) in out.iter_mut().zip(&self.trees) {
            *out = Tree::sum(trees, &bins);
        }
    }

    /// Whether a deserialised forest can be applied to rows of `n_inputs` cells.
    pub fn is_sound(&self, n_inputs: usize) -> bool {
        self.bins.is_sound(n_inputs)
            && self.trees.iter().flatten().all(|tree| tree.is_sound(self.bins.width()))
    }
}
