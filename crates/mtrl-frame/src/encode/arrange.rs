//! A table's columns into one row-major buffer, in an order that depends only on their content.
//! The data is never held twice: columns are freed as the buffer fills, and rows move in place.

use std::borrow::Cow;
use std::cmp::Ordering;

use mtrl_data::{Column, Matrix, Order, Table, Tasks, Team};
use rayon::prelude::*;

use super::encoding::Encoding;
use super::feature::Feature;
use super::rows::{self, Cells, Tally};
use crate::columns::examples::Examples;
use crate::error::Error;
use crate::notice::Notice;
use crate::scale::Moments;

/// Rows that are transposed at a time, so that they stay in cache.
pub const BLOCK: usize = 256;

/// A table's labelled rows in standard units.
pub struct Encoded {
    pub tasks: Tasks,
    /// The tasks' names.
    pub names: Vec<String>,
    /// How many rows each example stands for, unless that is one.
    pub frequencies: Option<Vec<f64>>,
    /// In the file's units.
    pub(super) target_moments: Moments,
    times: Option<Vec<f64>>,
    groups: Option<Vec<u32>>,
}

impl Encoded {
    pub fn order(&self) -> Order<'_> {
        match (&self.times, &self.groups) {
            (Some(times), _) => Order::Time(times),
            (_, Some(groups)) => Order::Groups(groups),
            _ => Order::Exchangeable,
        }
    }
}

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
    frequencies: Option<Vec<f64>>,
    sizes: Vec<usize>,
    /// Each example's time or group.
    stamps: Option<Vec<f64>>,
    tasks: Vec<String>,
    team: Team,
}

impl Arranged {
    /// `stamps` has an entry for each of the examples' rows.
    pub fn new(
        table: Table,
        encoding: &Encoding,
        examples: Examples,
        stamps: Option<Vec<f64>>,
        notices: &mut Vec<Notice>,
    ) -> Result<Self, Error> {
        let width = encoding.n_inputs();
        let cells = take_cells(table, encoding, &examples.rows, notices)?;
        let mut inputs = fill(cells, encoding, &examples.rows);
        let order = sorted_rows(&inputs, width, &examples, stamps.as_deref());
        permute(&mut inputs, width, &order);

        let sizes = examples.task_sizes();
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
        let uses =
            |i: usize| examples.weight(i) * examples.frequency(i) * examples.on(i).len() as f64;
        Ok(Self {
            width,
            inputs,
            uses: order.iter().map(|old| uses(*old as usize)).collect(),
            weights: examples.weights.as_ref().map(for_examples),
            frequencies: examples.frequencies.as_ref().map(for_examples),
            stamps: stamps.as_ref().map(for_examples),
            index,
            targets,
            sizes,
            tasks: examples.tasks,
            team: examples.team,
        })
    }

    /// Each input's moments over the examples, so a wide table's are those of its long form.
    pub fn input_moments(&self) -> Vec<Moments> {
        Moments::of_columns(&self.inputs, self.width, |row| self.uses[row], &self.team)
    }

    /// The moments of each level's indicator, for the indexed category in input `j`.
    pub fn level_moments(&self, j: usize, levels: usize) -> Vec<Moments> {
        let mut weights = vec![0.0; levels];
        let cells = self.inputs.iter().skip(j).step_by(self.width).zip(&self.uses);
        cells
            .filter(|(level, _)| **level >= 0.0)
            .for_each(|(level, weight)| weights[*level as usize] += weight);
        let mut total = self.uses.iter().sum::<f64>();
        self.team.add_up(weights.iter_mut().chain([&mut total]));
        let filled = weights.iter().sum::<f64>();
        let moments = |weight: &f64| {
            let mean = weight / filled;
            let deviation = (mean * (1.0 - mean) * filled / total).sqrt();
            Moments { mean, deviation, largest: 1.0, range: None, has_gaps: filled < total }
        };
        weights.iter().map(moments).collect()
    }

    pub fn target_moments(&self) -> Moments {
        Moments::of_columns(
            &self.targets,
            1,
            |i| self.weights.as_ref().map_or(1.0, |w| w[i]),
            &self.team,
        )[0]
    }

    /// Puts inputs and targets in standard units.
    pub fn finish(mut self, encoding: &Encoding) -> Result<Encoded, Error> {
        let (scales, target_moments) = (encoding.input_scales(), self.target_moments());
        let blocks = self.inputs.par_chunks_mut(BLOCK * self.width);
        blocks.for_each(|block| rows::standardize(&scales, encoding.indexed, block));
        let mut targets = self.targets.iter_mut();
        for (name, size) in self.tasks.iter().zip(&self.sizes) {
            let scale = encoding.target_scale(Some(name));
            targets.by_ref().take(*size).for_each(|y| *y = scale.apply(*y));
        }
        let inputs = Matrix::new(self.uses.len(), self.width, self.inputs)
            .map_err(mtrl_data::Error::from)?;
        let tasks = if self.index.iter().copied().eq(0..inputs.n_rows() as u32) {
            Tasks::new(inputs, self.targets, &self.sizes)?
        } else {
            Tasks::indexed(inputs, self.index, self.targets, &self.sizes)?
        };
        let tasks = match self.weights {
            Some(weights) => tasks.with_weights(weights)?,
            None => tasks,
        };
        let (times, groups) = match self.stamps {
            stamps if encoding.columns.time.is_some() => (stamps, None),
            stamps => (None, stamps.map(|all| all.into_iter().map(|group| group as u32).collect())),
        };
        let mut tasks = tasks.with_team(self.team);
        tasks.number_by(&self.tasks);
        Ok(Encoded {
            tasks,
            names: self.tasks,
            frequencies: self.frequencies,
            target_moments,
            times,
            groups,
        })
    }
}

/// The checked cells of each input, moved out of `table`.
fn take_cells(
    table: Table,
    encoding: &Encoding,
    rows: &[usize],
    notices: &mut Vec<Notice>,
) -> Result<Vec<Cells<'static>>, Error> {
    let (features, sources) = (&encoding.features, encoding.feature_columns(table.names())?);
    let last = encoding.last_input(&table)?.map(|own| Cells::Numbers(own.into_owned().into()));
    // Interactions are worked out while their columns are still in the table.
    let product =
        |(feature, sources): (&Feature, &Vec<usize>)| match feature.column(&table, sources)? {
            Cow::Owned(product) => Ok(Some(product)),
            Cow::Borrowed(_) => Ok(None),
        };
    let products = features.iter().zip(&sources).map(product).collect::<Result<Vec<_>, Error>>()?;
    let team = table.team().clone();
    let (mut parts, places) = table.into_parts();
    let mut take = |j: usize| std::mem::replace(&mut parts[j].1, Column::Numbers(Vec::new()));
    let column = |(product, sources): (Option<Column>, &Vec<usize>)| {
        product.unwrap_or_else(|| take(sources[0]))
    };
    let columns: Vec<_> = products.into_iter().zip(&sources).map(column).collect();
    let read = |(feature, column): (&Feature, Column)| {
        let mut tally = Tally::default();
        (feature.read(Cow::Owned(column), &places, rows, &mut tally), tally)
    };
    let read: Vec<_> = features.par_iter().zip(columns).map(read).collect();
    let tell = |(feature, (cells, tally)): (&Feature, (_, Tally))| {
        notices.extend(tally.of_all_parts(&team).notices(feature));
        cells
    };
    features.iter().zip(read).map(tell).chain(last.map(Ok)).collect()
}

/// The zeroed buffer takes memory only where it has been written. So it is filled from the end
/// backwards, a sixteenth at a time, while the columns shrink.
fn fill(mut cells: Vec<Cells<'_>>, encoding: &Encoding, rows: &[usize]) -> Vec<f64> {
    let width = encoding.n_inputs();
    let mut inputs = vec![0.0; rows.len() * width];
    let step = rows.len().div_ceil(16).max(BLOCK);
    for (rows, part) in rows.chunks(step).zip(inputs.chunks_mut(step * width)).rev() {
        let blocks = rows.par_chunks(BLOCK).zip(part.par_chunks_mut(BLOCK * width));
        blocks.for_each(|(rows, block)| rows::write_rows(&cells, encoding.indexed, rows, block));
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
    // The first two inputs are kept beside each row's number, since they settle most comparisons.
    let key = |i: usize, j: usize| {
        inputs[i * width..][..width].get(j).copied().map_or(0, mtrl_data::sort_key)
    };
    let mut order: Vec<(u32, u32, (i64, i64))> =
        (0..examples.rows.len()).map(|i| (task(i), i as u32, (key(i, 0), key(i, 1)))).collect();
    let by_content = |a: usize, b: usize| {
        let pairs = inputs[a * width..][..width].iter().zip(&inputs[b * width..][..width]);
        let rest = |i: usize| {
            (
                examples.on(i),
                examples.weight(i),
                examples.frequency(i),
                stamps.map(|stamps| stamps[i]),
            )
        };
        (pairs.map(|(x, y)| x.total_cmp(y)).find(|order| order.is_ne()))
            .unwrap_or_else(|| rest(a).partial_cmp(&rest(b)).unwrap_or(Ordering::Equal))
    };
    order.sort_unstable_by_key(|entry| entry.0);
    order.par_chunk_by_mut(|a, b| a.0 == b.0).for_each(|task| {
        task.sort_unstable_by(|a, b| {
            a.2.cmp(&b.2).then_with(|| by_content(a.1 as usize, b.1 as usize))
        })
    });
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
