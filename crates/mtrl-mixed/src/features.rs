//! A batch's rows as the two design matrices: φ's dense part, and the heads' features h.

use std::ops::Range;

use mtrl_linalg::{Matrix, Rows, axpy, scale};

use crate::fill;
use crate::layout::Layout;
use crate::prior::{Prior, width};
use crate::sample::{Batch, Sample};

/// Buffers that one thread reuses from batch to batch.
#[derive(Debug, Default)]
pub(crate) struct Features {
    /// φ's dense part, and any spare columns.
    pub dense: Matrix,
    /// h.
    pub heads: Matrix,
    dense_layout: Layout,
    head_layout: Layout,
    task_mean_columns: Range<usize>,
    /// The atoms over all the columns of `dense`, one a column.
    atoms: Matrix,
    /// The atoms' features, before they join `heads`.
    learned: Matrix,
    /// The inputs end to end, if the sample does not have them so.
    gathered: Vec<f64>,
    /// The inputs with their blanks filled, and then the derived cells.
    filled: Matrix,
}

impl Features {
    pub fn new(prior: &Prior) -> Self {
        let mut features = Self::default();
        features.prepare(prior, 0);
        features
    }

    /// Lays the buffers out for `prior`, with `spare` columns of zeros after the dense ones.
    pub fn prepare(&mut self, prior: &Prior, spare: usize) {
        let dictionary = &prior.dictionary;
        self.atoms.reset(prior.dense_width() + spare, dictionary.rank());
        for (k, atom) in dictionary.atoms.rows().iter().enumerate() {
            dictionary.columns.iter().zip(atom).for_each(|(j, entry)| self.atoms[(*j, k)] = *entry);
        }
        self.dense_layout = Layout::new(prior.dense(), |_| 1.0);
        self.head_layout = Layout::new(&prior.heads, f64::sqrt);
        self.task_mean_columns = prior.task_mean_columns();
    }

    /// Loads a batch of training rows. The columns of the task means hold each row's own values until
    /// [`Features::average`].
    pub fn load_batch(&mut self, prior: &Prior, sample: &Sample<'_>, batch: &Batch) {
        let (rows, mut tallies) = (sample.inputs(batch.rows.clone()), Vec::new());
        self.copy(prior, rows);
        for (at, i) in batch.rows.clone().enumerate().filter(|_| prior.n_cells() > prior.n_inputs) {
            self.filled.row_mut(at)[prior.n_inputs..].copy_from_slice(sample.derived.row(i));
        }
        for (_, own) in sample.tasks_in(batch).filter(|_| !prior.fills.is_empty()) {
            tallies.clear();
            fill::tally(&prior.fills, rows.slice(own.clone()), &mut tallies);
            fill::apply(&prior.fills, &tallies, &mut self.filled, own);
        }
        self.write(prior, rows);
    }

    /// Loads `rows` of one task, whose blanks are filled from its `tallies`. The columns of the task
    /// means hold each row's own values until [`Features::set_task_means`].
    pub fn load(&mut self, prior: &Prior, rows: Rows<'_>, tallies: &[f64]) {
        self.copy(prior, rows);
        self.derive(prior, rows);
        fill::apply(&prior.fills, tallies, &mut self.filled, 0..rows.len());
        self.write(prior, rows);
    }

    /// Copies `rows` to `filled`, unless they can be used as they are.
    fn copy(&mut self, prior: &Prior, rows: Rows<'_>) {
        let is_needed = !prior.fills.is_empty() || prior.n_cells() > prior.n_inputs;
        self.filled.resize(if is_needed { rows.len() } else { 0 }, prior.n_cells());
        for i in 0..self.filled.n_rows() {
            self.filled.row_mut(i)[..prior.n_inputs].copy_from_slice(rows.row(i));
        }
    }

    fn derive(&mut self, prior: &Prior, rows: Rows<'_>) {
        if let Some(kernel) = &prior.kernel {
            for (i, own) in kernel.features(rows).rows().iter().enumerate() {
                self.filled.row_mut(i)[prior.n_inputs..][..own.len()].copy_from_slice(own);
            }
        }
        if let Some(forest) = &prior.forest {
            let first = prior.n_cells() - forest.width();
            rows.iter()
                .enumerate()
                .for_each(|(i, row)| forest.write(row, &mut self.filled.row_mut(i)[first..]));
        }
    }

    fn write(&mut self, prior: &Prior, rows: Rows<'_>) {
        self.dense.reset(rows.len(), self.atoms.n_rows());
        self.heads.resize(rows.len(), prior.head_width());
        if rows.is_empty() {
            return;
        }
        let given = rows.end_to_end(&mut self.gathered);
        let filled = if self.filled.n_rows() == 0 { given } else { self.filled.values() };
        self.dense_layout.write(given, filled, &mut self.dense);
        self.head_layout.write(given, filled, &mut self.heads);
        if prior.dictionary.rank() > 0 {
            self.load_learned(prior, rows);
        }
    }

    fn load_learned(&mut self, prior: &Prior, rows: Rows<'_>) {
        self.learned.set_product(self.dense.view(), self.atoms.view());
        let first = width(&prior.heads);
        for (i, row) in rows.iter().enumerate() {
            let learned = &mut self.heads.row_mut(i)[first..];
            learned.copy_from_slice(self.learned.row(i));
            for embedding in &prior.dictionary.embeddings {
                let add = |j, value| axpy(value, embedding.entries.row(j), learned);
                prior.indexed[embedding.term].block.entries(row, add);
            }
        }
    }

    /// The mean of the task means' columns over one task's `rows`.
    pub fn task_means(&self, rows: Range<usize>, means: &mut Vec<f64>) {
        let share = 1.0 / rows.len() as f64;
        let mean = |j| share * rows.clone().map(|i| self.dense[(i, j)]).sum::<f64>();
        means.clear();
        means.extend(self.task_mean_columns.clone().map(mean));
    }

    /// Gives each of one task's `rows` these task means.
    pub fn set_task_means(&mut self, rows: Range<usize>, means: &[f64]) {
        let stride = self.dense.n_columns();
        for (j, mean) in self.task_mean_columns.clone().zip(means) {
            let rows = band_mut(&mut self.dense, rows.clone()).chunks_exact_mut(stride);
            rows.for_each(|row| row[j] = *mean);
        }
    }

    /// Gives the rows of each of `tasks` their own task means.
    pub fn average(&mut self, tasks: impl Iterator<Item = Range<usize>>) {
        let mut means = Vec::new();
        for rows in tasks {
            self.task_means(rows.clone(), &mut means);
            self.set_task_means(rows, &means);
        }
    }
}

/// Multiplies each row of `matrix` by its entry of `factors`, which neighbours often share.
pub(crate) fn scale_rows(matrix: &mut Matrix, factors: &[f64]) {
    let mut first = 0;
    for run in factors.chunk_by(|a, b| a == b) {
        scale(run[0], band_mut(matrix, first..first + run.len()));
        first += run.len();
    }
}

/// The entries of some `rows` of `matrix`.
#[inline]
pub(crate) fn band(matrix: &Matrix, rows: Range<usize>) -> &[f64] {
    &matrix.values()[rows.start * matrix.n_columns()..rows.end * matrix.n_columns()]
}

/// As [`band`], to change.
#[inline]
pub(crate) fn band_mut(matrix: &mut Matrix, rows: Range<usize>) -> &mut [f64] {
    let width = matrix.n_columns();
    &mut matrix.values_mut()[rows.start * width..rows.end * width]
}
