//! The cells that a model's columns are made from: a row's inputs, with some blanks filled, and then
//! the cells that a kernel and a forest derive from them.

pub mod fill;
mod forest;
mod kernel;

use std::sync::Arc;

pub use fill::Fill;
pub use forest::Forest;
pub use kernel::{Kernel, KernelColumn};
use mtrl_linalg::{Matrix, Rows};

/// The cells of a row.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Inputs {
    /// How many are given.
    pub count: usize,
    /// The inputs whose effects are seen within tasks.
    pub within_tasks: Vec<usize>,
    /// The inputs whose blanks take their task's mean.
    pub fills: Vec<Fill>,
    /// What derives the first cells after the given ones.
    pub kernel: Option<Arc<Kernel>>,
    /// What derives the last cells.
    pub forest: Option<Arc<Forest>>,
}

impl Inputs {
    /// The number of given and derived cells together.
    pub fn n_cells(&self) -> usize {
        let of_kernel = self.kernel.as_deref().map_or(0, Kernel::width);
        self.count + of_kernel + self.forest.as_deref().map_or(0, Forest::width)
    }

    /// The derived cells of each of `rows`.
    pub fn derive(&self, rows: Rows<'_>) -> Matrix {
        let of_kernel = self.kernel.as_ref().map(|kernel| kernel.features(rows));
        let Some(forest) = &self.forest else { return of_kernel.unwrap_or_default() };
        let mut derived = Matrix::zeros(rows.len(), self.n_cells() - self.count);
        let first = derived.n_columns() - forest.width();
        for (i, row) in rows.iter().enumerate() {
            let (before, sums) = derived.row_mut(i).split_at_mut(first);
            of_kernel.iter().for_each(|features| before.copy_from_slice(features.row(i)));
            forest.write(row, sums);
        }
        derived
    }

    pub(crate) fn is_sound(&self) -> bool {
        self.kernel.iter().all(|kernel| kernel.is_sound(self.count))
            && self.forest.iter().all(|forest| forest.is_sound(self.count))
            && self.fills.iter().all(|fill| fill.input < self.count && fill.cells >= 0.0)
    }
}
