//! The coefficients of a model as one vector, and the products of the rows with such vectors.
//!
//! The vector has the intercept, the shared weights, the tasks' intercepts and their own weights, in that order. Each of those
//! has an entry for each score.

use std::ops::Range;

use mtrl_data::{SparseRows, Tasks};
use rayon::prelude::*;

use crate::Error;

/// The solver and the search hold this many vectors of coefficients.
const COPIES: f64 = 7.0;

/// A column whose entries are more than this many times a typical column's is scaled down to that. One price among the words
/// would otherwise set the prior of them all.
const LARGEST: f64 = 3.0;

/// Labelled sparse rows.
#[derive(Debug, Clone, Copy)]
pub struct Sample<'a> {
    /// The features.
    pub rows: &'a SparseRows,
    /// The targets and weights by task. The one input of each is the number of its row.
    pub tasks: &'a Tasks,
}

impl Sample<'_> {
    /// The factor on each column.
    pub(crate) fn scales(&self) -> Vec<f64> {
        let mut sums = vec![(0.0, 0.0); self.rows.n_columns()];
        for (j, x) in
            (0..self.rows.n_rows()).flat_map(|i| self.rows.row(i)).filter(|own| own.1 != 0.0)
        {
            sums[j] = (sums[j].0 + 1.0, f64::hypot(sums[j].1, x));
        }
        let sizes = Vec::from_iter(
            sums.iter().map(|(count, length)| length / f64::max(*count, 1.0).sqrt()),
        );
        let mut used = Vec::from_iter(sizes.iter().copied().filter(|size| *size > 0.0));
        used.sort_unstable_by(f64::total_cmp);
        let most = LARGEST * used.get(used.len() / 2).unwrap_or(&1.0);
        sizes.iter().map(|size| (most / size).min(1.0)).collect()
    }
}

/// The prior variance of each coefficient of a kind. A kind with none is left as it is.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Variances {
    /// That of aₜ.
    pub task_intercepts: f64,
    /// That of w.
    pub shared: f64,
    /// That of vₜ.
    pub own: f64,
}

/// One target.
struct Example {
    row: usize,
    task: usize,
    /// Where its entries start in [`Design::slots`].
    first_slot: usize,
}

pub(crate) struct Design<'a> {
    rows: &'a SparseRows,
    pub scales: Vec<f64>,
    examples: Vec<Example>,
    pub n_scores: usize,
    /// For each task, the columns that its rows use, ascending.
    pub columns: Vec<Vec<u32>>,
    /// For each entry of each example, its place among the own weights of all the tasks.
    slots: Vec<u32>,
    pub layout: Layout,
}

/// Where each kind of coefficient lies in the vector.
pub(crate) struct Layout {
    pub intercept: Range<usize>,
    pub shared: Range<usize>,
    pub task_intercepts: Range<usize>,
    pub own: Range<usize>,
}

impl Layout {
    fn new(counts: [usize; 4], n_scores: usize) -> Self {
        let mut end = 0;
        let [intercept, shared, task_intercepts, own] = counts.map(|count| {
            end += count * n_scores;
            end - count * n_scores..end
        });
        Self { intercept, shared, task_intercepts, own }
    }
}

impl<'a> Design<'a> {
    pub fn new(
        Sample { rows, tasks }: Sample<'a>,
        scales: Vec<f64>,
        n_scores: usize,
    ) -> Result<Self, Error> {
        if tasks.dim() != 1
            || tasks.rows().iter().any(|own| !(0.0..rows.n_rows() as f64).contains(&own[0]))
        {
            return Err(Error::Shape);
        }
        let (mut examples, mut columns, mut slots) = (Vec::new(), Vec::new(), Vec::new());
        let (mut slot_of, mut n_own) = (vec![0u32; rows.n_columns()], 0usize);
        for (t, task) in tasks.iter().enumerate() {
            let own_rows = || task.inputs.iter().map(|own| own[0] as usize);
            let mut used: Vec<u32> =
                own_rows().flat_map(|row| rows.row(row)).map(|(j, _)| j as u32).collect();
            used.sort_unstable();
            used.dedup();
            used.shrink_to_fit();
            for (slot, j) in (n_own..).zip(&used) {
                slot_of[*j as usize] = u32::try_from(slot).map_err(|_| Error::Shape)?;
            }
            for row in own_rows() {
                examples.push(Example { row, task: t, first_slot: slots.len() });
                slots.extend(rows.row(row).map(|(j, _)| slot_of[j]));
            }
            n_own += used.len();
            columns.push(used);
        }
        let layout = Layout::new([1, rows.n_columns(), tasks.n_tasks(), n_own], n_scores);
        mtrl_data::require_memory(
            "the sparse model",
            || format!("{} coefficients", layout.own.end),
            COPIES * layout.own.end as f64,
        )?;
        Ok(Self { rows, scales, examples, n_scores, columns, slots, layout })
    }

    pub fn n_coefficients(&self) -> usize {
        self.layout.own.end
    }

    /// The mean squared length of a row.
    pub fn mean_square(&self) -> f64 {
        let entries = self.examples.iter().flat_map(|example| self.entries(example));
        entries.map(|(.., x)| x * x).sum::<f64>() / self.examples.len() as f64
    }

    /// Each entry of an example: its column, its slot and its scaled value.
    #[inline]
    fn entries(&self, example: &Example) -> impl Iterator<Item = (usize, usize, f64)> {
        self.rows
            .row(example.row)
            .zip(&self.slots[example.first_slot..])
            .map(|((j, x), slot)| (j, *slot as usize, x * self.scales[j]))
    }

    /// The scores that these `coefficients` give each example.
    pub fn scores(&self, coefficients: &[f64]) -> Vec<f64> {
        let (size, layout) = (self.n_scores, &self.layout);
        let (shared, own) =
            (&coefficients[layout.shared.clone()], &coefficients[layout.own.clone()]);
        let mut all = vec![0.0; self.examples.len() * size];
        all.par_chunks_mut(size).zip(&self.examples).with_min_len(256).for_each(
            |(scores, example)| {
                for (k, score) in scores.iter_mut().enumerate() {
                    let intercepts = coefficients[k]
                        + coefficients[layout.task_intercepts.start + example.task * size + k];
                    let term = |(j, slot, x): (usize, usize, f64)| {
                        x * (shared[j * size + k] + own[slot * size + k])
                    };
                    *score = intercepts + self.entries(example).map(term).sum::<f64>();
                }
            },
        );
        all
    }

    /// The transpose of [`Design::scores`], applied to `values`, with a `function` of each entry in its place.
    pub fn gather(&self, values: &[f64], function: impl Fn(f64) -> f64 + Sync, sums: &mut [f64]) {
        let (size, layout) = (self.n_scores, &self.layout);
        let (common, own) = sums.split_at_mut(layout.own.start);
        // An example, a score and its value.
        let each = || {
            self.examples
                .iter()
                .zip(values.chunks_exact(size))
                .flat_map(|(example, own)| {
                    own.iter().enumerate().map(move |(k, value)| (example, k, *value))
                })
                .filter(|own| own.2 != 0.0)
        };
        let gather_common = || {
            common.fill(0.0);
            for (example, k, value) in each() {
                common[k] += value;
                common[layout.task_intercepts.start + example.task * size + k] += value;
                self.entries(example).for_each(|(j, _, x)| {
                    common[layout.shared.start + j * size + k] += function(x) * value
                });
            }
        };
        let gather_own = || {
            own.fill(0.0);
            for (example, k, value) in each() {
                self.entries(example)
                    .for_each(|(_, slot, x)| own[slot * size + k] += function(x) * value);
            }
        };
        rayon::join(gather_common, gather_own);
    }
}
