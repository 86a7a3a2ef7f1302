//! Some rows of the two design matrices: φ's dense part, and the heads' features h.

use std::ops::Range;

use mtrl_linalg::{Matrix, Rows, axpy};

use super::layout::Design;
use crate::block::write_column;
use crate::inputs::fill;

/// The rows of several whole tasks.
pub struct TaskRows<'a, T> {
    /// Their inputs.
    pub inputs: Rows<'a>,
    /// Their derived cells, end to end.
    pub derived: &'a [f64],
    /// The rows of each task.
    pub tasks: T,
}

/// Buffers that one thread reuses from batch to batch.
#[derive(Debug, Default)]
pub struct Features {
    /// φ's dense part, and any spare columns.
    pub dense: Matrix,
    /// h.
    pub heads: Matrix,
    task_mean_columns: Range<usize>,
    /// The atoms over all the columns of `dense`, one a column.
    atoms: Matrix,
    /// The atoms' features, before they join `heads`.
    learned: Matrix,
    /// The inputs end to end, if they do not come so.
    gathered: Vec<f64>,
    /// The inputs with their blanks filled, and then the derived cells.
    filled: Matrix,
}

impl Features {
    /// Buffers for `design`.
    pub fn new(design: &Design) -> Self {
        let mut features = Self::default();
        features.prepare(design, 0);
        features
    }

    /// Lays the buffers out for `design`, with `spare` columns of zeros after the dense ones.
    pub fn prepare(&mut self, design: &Design, spare: usize) {
        let dictionary = &design.dictionary;
        self.atoms.reset(design.dense_width() + spare, design.rank());
        for (k, atom) in dictionary.factor.atoms.rows().iter().enumerate() {
            for (entry, column) in dictionary.entries.iter().zip(&dictionary.columns) {
                self.atoms[(*column, k)] = atom[*entry];
            }
        }
        self.task_mean_columns = design.task_mean_columns.clone();
    }

    /// Loads whole tasks, each with its own task means.
    pub fn load_tasks(
        &mut self,
        design: &Design,
        rows: TaskRows<'_, impl Iterator<Item = Range<usize>> + Clone>,
    ) {
        let (fills, mut sums) = (&design.inputs.fills, Vec::new());
        self.copy(design, rows.inputs, rows.derived);
        for task in rows.tasks.clone().filter(|_| !fills.is_empty()) {
            sums.clear();
            fill::add_rows(fills, rows.inputs.slice(task.clone()), &mut sums);
            fill::apply(fills, &sums, &mut self.filled, task);
        }
        self.write(design, rows.inputs);
        if !self.task_mean_columns.is_empty() {
            for task in rows.tasks {
                self.task_means(task.clone(), &mut sums);
                self.set_task_means(task, &sums);
            }
        }
    }

    /// Loads some `rows` of one task, whose blanks are filled from its `sums`. The columns of the task
    /// means hold each row's own values until [`Features::set_task_means`].
    pub fn load(&mut self, design: &Design, rows: Rows<'_>, sums: &[f64]) {
        self.load_derived(design, rows, design.inputs.derive(rows).values(), sums);
    }

    /// The same where the rows' `derived` cells are known.
    pub fn load_derived(&mut self, design: &Design, rows: Rows<'_>, derived: &[f64], sums: &[f64]) {
        self.copy(design, rows, derived);
        fill::apply(&design.inputs.fills, sums, &mut self.filled, 0..rows.len());
        self.write(design, rows);
    }

    /// Copies `rows` and their `derived` cells to `filled`, unless the rows can be used as they are.
    fn copy(&mut self, design: &Design, rows: Rows<'_>, derived: &[f64]) {
        let (n_given, n_cells) = (design.inputs.count, design.inputs.n_cells());
        let is_needed = !design.inputs.fills.is_empty() || n_cells > n_given;
        self.filled.resize(if is_needed { rows.len() } else { 0 }, n_cells);
        for i in 0..self.filled.n_rows() {
            let (given, rest) = self.filled.row_mut(i).split_at_mut(n_given);
            given.copy_from_slice(rows.row(i));
            rest.copy_from_slice(&derived[i * rest.len()..][..rest.len()]);
        }
    }

    fn write(&mut self, design: &Design, rows: Rows<'_>) {
        self.dense.reset(rows.len(), self.atoms.n_rows());
        self.heads.resize(rows.len(), design.head_width());
        if rows.is_empty() {
            return;
        }
        let given = rows.end_to_end(&mut self.gathered);
        let filled = if self.filled.n_rows() == 0 { given } else { self.filled.values() };
        design.dense_writer.write(given, filled, &mut self.dense);
        design.head_writer.write(given, filled, &mut self.heads);
        if design.rank() > 0 {
            self.write_atom_features(design, rows);
        }
    }

    fn write_atom_features(&mut self, design: &Design, rows: Rows<'_>) {
        self.learned.set_product(self.dense.view(), self.atoms.view());
        for embedding in &design.dictionary.embeddings {
            let block = &design.sparse[embedding.block].block;
            for (row, learned) in
                rows.iter().zip(self.learned.values_mut().chunks_exact_mut(design.rank()))
            {
                block.entries(row, |j, value| axpy(value, embedding.values.row(j), learned));
            }
        }
        for (k, at) in design.code_entries().enumerate() {
            write_column(self.learned.values(), k, &mut self.heads, at, |feature| feature);
        }
    }

    /// The mean of the task means' columns over one task's `rows`.
    pub fn task_means(&self, rows: Range<usize>, means: &mut Vec<f64>) {
        let share = 1.0 / rows.len() as f64;
        let (cells, stride) = (self.dense.band(rows), self.dense.n_columns());
        let mean = |j: usize| share * cells.iter().skip(j).step_by(stride).sum::<f64>();
        means.clear();
        means.extend(self.task_mean_columns.clone().map(mean));
    }

    /// Gives each of one task's `rows` these task means.
    pub fn set_task_means(&mut self, rows: Range<usize>, means: &[f64]) {
        let stride = self.dense.n_columns();
        for (j, mean) in self.task_mean_columns.clone().zip(means) {
            let rows = self.dense.band_mut(rows.clone()).chunks_exact_mut(stride);
            rows.for_each(|row| row[j] = *mean);
        }
    }
}
