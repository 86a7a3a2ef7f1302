//! A table's columns into one row-major buffer, in an order that depends only on their content.
//! The data is never held twice: columns are freed as the buffer fills, and rows move in place.

use std::borrow::Cow;
use std::cmp::Ordering;

use mtrl_data::{Column, Matrix, Table, Tasks};
use rayon::prelude::*;

use super::examples::Examples;
use super::features::{self, Cells, Feature, Tally};
use super::scale::{Moments, Scale};
use crate::{Error, Notice};

/// Rows that are transposed at a time, so that they stay in cache.
pub(crate) const BLOCK: usize = 256;

/// Examples in their final order, with inputs and targets still in the file's units.
pub(super) struct Arranged {
    width: usize,
    inputs: Vec<f64>,
    /// For each row of `inputs`, the total weight of the examples that read it.
    uses: Vec<f64>,
    /// For each example, its row of `inputs`.
    index: Vec<u32>,
    targets: Vec<f64>,
    weights: Option<Vec<f64>>,
    sizes: Vec<usize>,
    /// Each example's time or group.
    pub stamps: Option<Vec<f64>>,
    pub tasks: Vec<String>,
}

impl Arranged {
    /// `columns` gives each feature's column in `table`, and `stamps` has an entry for each of
    /// the examples' rows.
    pub fn new(
        table: Table,
        features: &[Feature],
        columns: &[usize],
        examples: Examples,
        stamps: Option<Vec<f64>>,
        notices: &mut Vec<Notice>,
    ) -> Result<Self, Error> {
        let width = features.iter().map(Feature::width).sum();
        let cells = take_cells(table, features, columns, &examples.rows, notices)?;
        let mut inputs = fill(cells, &examples.rows, width);
        let order = sorted_rows(&inputs, width, &examples, stamps.as_deref());
        permute(&mut inputs, width, &order);

        let mut sizes = vec![0; examples.tasks.len()];
        examples.examples.iter().for_each(|example| sizes[example.task as usize] += 1);
        let starts = sizes.iter().scan(0, |end, size| Some(std::mem::replace(end, *end + size)));
        let mut next: Vec<usize> = starts.collect();
        let count = examples.examples.len();
        let (mut index, mut targets) = (vec![0; count], vec![0.0; count]);
        for (row, old) in (0..).zip(&order) {
            for example in examples.on(*old as usize) {
                let slot = &mut next[example.task as usize];
                (index[*slot], targets[*slot]) = (row, example.value);
                *slot += 1;
            }
        }
        let for_examples = |values: &Vec<f64>| {
            index.iter().map(|row: &u32| values[order[*row as usize] as usize]).collect()
        };
        let uses = |i: usize| examples.weight(i) * examples.on(i).len() as f64;
        Ok(Self {
            width,
            inputs,
            uses: order.iter().map(|old| uses(*old as usize)).collect(),
            weights: examples.weights.as_ref().map(for_examples),
            stamps: stamps.as_ref().map(for_examples),
            index,
            targets,
            sizes,
            tasks: examples.tasks,
        })
    }

    /// Each input's moments over the examples, so a wide table's are those of its long form.
    pub fn input_moments(&self) -> Vec<Moments> {
        Moments::of_columns(&self.inputs, self.width, |row| self.uses[row])
    }

    pub fn target_moments(&self) -> Moments {
        Moments::of_columns(&self.targets, 1, |i| self.weights.as_ref().map_or(1.0, |w| w[i]))[0]
    }

    pub fn into_tasks(mut self, scales: &[Scale], target: Scale) -> Result<Tasks, Error> {
        let blocks = self.inputs.par_chunks_mut(BLOCK * self.width);
        blocks.for_each(|block| features::standardize(scales, block));
        self.targets.iter_mut().for_each(|y| *y = target.apply(*y));
        let inputs = Matrix::new(self.uses.len(), self.width, self.inputs)
            .map_err(mtrl_data::Error::from)?;
        let tasks = if self.index.iter().copied().eq(0..inputs.n_rows() as u32) {
            Tasks::new(inputs, self.targets, &self.sizes)?
        } else {
            Tasks::indexed(inputs, self.index, self.targets, &self.sizes)?
        };
        Ok(match self.weights {
            Some(weights) => tasks.with_weights(weights)?,
            None => tasks,
        })
    }
}

fn take_cells(
    table: Table,
    features: &[Feature],
    columns: &[usize],
    rows: &[usize],
    notices: &mut Vec<Notice>,
) -> Result<Vec<Cells<'static>>, Error> {
    let (mut parts, places) = table.into_parts();
    let take = |j: &usize| std::mem::replace(&mut parts[*j].1, Column::Numbers(Vec::new()));
    let columns: Vec<_> = columns.iter().map(take).collect();
    let read = |(feature, column): (&Feature, Column)| {
        let mut tally = Tally::default();
        (feature.read(Cow::Owned(column), &places, rows.iter().copied(), &mut tally), tally)
    };
    let read: Vec<_> = features.par_iter().zip(columns).map(read).collect();
    let tell = |(feature, (cells, tally)): (&Feature, (_, Tally))| {
        notices.extend(tally.notices(feature));
        cells
    };
    features.iter().zip(read).map(tell).collect()
}

/// The zeroed buffer takes memory only where it has been written. So it is filled from the end
/// backwards, a sixteenth at a time, while the columns shrink.
fn fill(mut cells: Vec<Cells<'_>>, rows: &[usize], width: usize) -> Vec<f64> {
    let mut inputs = vec![0.0; rows.len() * width];
    let step = rows.len().div_ceil(16).max(BLOCK);
    for (rows, part) in rows.chunks(step).zip(inputs.chunks_mut(step * width)).rev() {
        let blocks = rows.par_chunks(BLOCK).zip(part.par_chunks_mut(BLOCK * width));
        blocks.for_each(|(rows, block)| features::write_rows(&cells, rows, block));
        cells.iter_mut().for_each(|column| column.release_from(rows[0]));
    }
    inputs
}

/// The rows by task (in a long table), then by everything in them.
fn sorted_rows(
    inputs: &[f64],
    width: usize,
    examples: &Examples,
    stamps: Option<&[f64]>,
) -> Vec<u32> {
    let long = examples.columns.task.is_some();
    let task = |i: usize| if long { examples.on(i)[0].task } else { 0 };
    let mut order: Vec<(u32, u32)> =
        (0..examples.rows.len()).map(|i| (task(i), i as u32)).collect();
    let by_content = |a: usize, b: usize| {
        let pairs = inputs[a * width..][..width].iter().zip(&inputs[b * width..][..width]);
        let rest = |i: usize| (examples.on(i), examples.weight(i), stamps.map(|stamps| stamps[i]));
        (pairs.map(|(x, y)| x.total_cmp(y)).find(|order| order.is_ne()))
            .unwrap_or_else(|| rest(a).partial_cmp(&rest(b)).unwrap_or(Ordering::Equal))
    };
    order.par_sort_unstable_by_key(|entry| entry.0);
    order
        .par_chunk_by_mut(|a, b| a.0 == b.0)
        .for_each(|task| task.sort_unstable_by(|a, b| by_content(a.1 as usize, b.1 as usize)));
    order.into_iter().map(|entry| entry.1).collect()
}

/// Moves row `order[i]` to row i, following each cycle with one spare row.
fn permute(inputs: &mut [f64], width: usize, order: &[u32]) {
    let (mut placed, mut spare) = (vec![false; order.len()], vec![0.0; width]);
    for start in 0..order.len() {
        if placed[start] {
            continue;
        }
        spare.copy_from_slice(&inputs[start * width..][..width]);
        let mut hole = start;
        while order[hole] as usize != start {
            let from = order[hole] as usize;
            inputs.copy_within(from * width..(from + 1) * width, hole * width);
            (placed[hole], hole) = (true, from);
        }
        inputs[hole * width..][..width].copy_from_slice(&spare);
        placed[hole] = true;
    }
}
