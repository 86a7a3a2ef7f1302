//! Grows a tree by splitting, again and again, the leaf that gains most.

use std::ops::Range;

use mtrl_linalg::Random;

use crate::bins::Binned;
use crate::split::{Candidate, Caution, Gradient, Shape};
use crate::tree::{Split, Test, Tree};

/// A node's number must fit in a byte.
const MOST_LEAVES: usize = 128;

/// Grows trees on one table, and reuses its buffers from each to the next.
#[derive(Debug)]
pub struct Grower<'a> {
    table: &'a Binned,
    shape: Shape,
    random: Random,
    /// Where each column's bins start in a histogram, and then their end.
    starts: Vec<usize>,
    /// The columns, in the order of the last draw.
    columns: Vec<usize>,
    /// The rows, leaf by leaf, and room to part them.
    rows: Vec<u32>,
    parted: Vec<u32>,
    /// The part of `rows` in each leaf of the last tree.
    leaf_rows: Vec<Range<usize>>,
    spare_histograms: Vec<Vec<Gradient>>,
}

struct Leaf {
    /// Its part of [`Grower::rows`].
    rows: Range<usize>,
    sum: Gradient,
    histogram: Vec<Gradient>,
    /// Its best split, with the column and the gain.
    best: Option<(usize, Candidate, f32)>,
    /// The split that it hangs from, and on which side.
    parent: Option<(usize, usize)>,
}

impl<'a> Grower<'a> {
    /// For trees of this `shape` on `table`.
    pub fn new(table: &'a Binned, shape: Shape, random: Random) -> Self {
        let mut starts = vec![0];
        table.columns.iter().for_each(|column| starts.push(starts[starts.len() - 1] + column.bins));
        let columns = (0..table.columns.len()).collect();
        Self {
            table,
            shape,
            random,
            starts,
            columns,
            rows: Vec::new(),
            parted: Vec::new(),
            leaf_rows: Vec::new(),
            spare_histograms: Vec::new(),
        }
    }

    /// A tree on some `rows` of the table, given the `gradients` of all of them. Each leaf holds
    /// Newton's step.
    pub fn grow(&mut self, rows: &[u32], gradients: &[Gradient]) -> Tree {
        self.rows.clear();
        self.rows.extend_from_slice(rows);
        let sum_of = |part: fn(Gradient) -> f32| {
            rows.iter().map(|i| f64::from(part(gradients[*i as usize]))).sum::<f64>() as f32
        };
        let sum =
            Gradient { slope: sum_of(|own| own.slope), curvature: sum_of(|own| own.curvature) };
        let row = (sum.curvature / rows.len().max(1) as f32).max(1e-12);
        let caution = Caution {
            least: self.shape.leaf_rows * row,
            ridge: self.shape.ridge_rows.max(1e-6) * row,
        };

        let histogram = self.histogram(0..rows.len(), gradients);
        let mut leaves = vec![self.leaf(0..rows.len(), sum, histogram, None, caution)];
        let mut splits: Vec<Split> = Vec::new();
        while leaves.len() < self.shape.leaves.min(MOST_LEAVES) {
            let offers = leaves.iter().enumerate().filter_map(|(at, leaf)| Some((at, leaf.best?)));
            let Some((at, (column, candidate, _))) = offers.max_by(|a, b| a.1.2.total_cmp(&b.1.2))
            else {
                break;
            };
            let leaf = leaves.swap_remove(at);
            let split = splits.len();
            hang(&mut splits, leaf.parent, split);
            leaves.extend(self.children(leaf, column, candidate, gradients, split, caution));
            splits.push(Split(column as u16, candidate.rule.into(), [0; 2]));
        }

        let values = leaves.iter().map(|leaf| caution.value(leaf.sum)).collect();
        self.leaf_rows.clear();
        for (node, leaf) in (splits.len()..).zip(leaves) {
            hang(&mut splits, leaf.parent, node);
            self.leaf_rows.push(leaf.rows);
            self.spare_histograms.push(leaf.histogram);
        }
        Tree { splits, leaves: values }
    }

    /// Adds to `scores` the value of the last grown `tree`, scaled or not, on each row that it was
    /// grown on. Their leaves are known, so this is much faster than [`Tree::value`].
    pub fn add_values(&self, tree: &Tree, scores: &mut [f64]) {
        for (rows, value) in self.leaf_rows.iter().zip(&tree.leaves) {
            self.rows[rows.clone()].iter().for_each(|i| scores[*i as usize] += f64::from(*value));
        }
    }

    /// The two leaves that split number `split` makes of `leaf`. Only the smaller one's histogram is
    /// summed, and the other's is what that leaves.
    fn children(
        &mut self,
        leaf: Leaf,
        column: usize,
        candidate: Candidate,
        gradients: &[Gradient],
        split: usize,
        caution: Caution,
    ) -> [Leaf; 2] {
        let middle = self.part(leaf.rows.clone(), column, candidate);
        let (inside, outside) = (leaf.rows.start..middle, middle..leaf.rows.end);
        let is_inside_smaller = inside.len() <= outside.len();
        let smaller = self
            .histogram(if is_inside_smaller { inside.clone() } else { outside.clone() }, gradients);
        let mut larger = leaf.histogram;
        larger.iter_mut().zip(&smaller).for_each(|(own, part)| *own = *own - *part);
        let (first, second) = if is_inside_smaller { (smaller, larger) } else { (larger, smaller) };
        [
            self.leaf(inside, candidate.inside, first, Some((split, 0)), caution),
            self.leaf(outside, leaf.sum - candidate.inside, second, Some((split, 1)), caution),
        ]
    }

    /// Puts first those of `rows` for which the rule holds, and returns where the others start.
    fn part(&mut self, rows: Range<usize>, column: usize, candidate: Candidate) -> usize {
        let (own, mut inside, mut outside) = (&mut self.rows[rows.clone()], 0, 0);
        self.parted.resize(self.parted.len().max(own.len()), 0);
        let test = Test::from(candidate.rule);
        // Each row is written to both sides, so that there is no branch to mispredict.
        for at in 0..own.len() {
            let row = own[at];
            let holds = test.holds(self.table.row(row as usize)[column]);
            (own[inside], self.parted[outside]) = (row, row);
            inside += usize::from(holds);
            outside += usize::from(!holds);
        }
        own[inside..].copy_from_slice(&self.parted[..outside]);
        rows.start + inside
    }

    fn histogram(&mut self, rows: Range<usize>, gradients: &[Gradient]) -> Vec<Gradient> {
        let mut histogram = self.spare_histograms.pop().unwrap_or_default();
        histogram.clear();
        histogram.resize(self.starts[self.columns.len()], Gradient::default());
        for row in self.rows[rows].iter().map(|row| *row as usize) {
            let gradient = gradients[row];
            for (bin, start) in self.table.row(row).iter().zip(&self.starts) {
                histogram[start + usize::from(*bin)] += gradient;
            }
        }
        histogram
    }

    /// A leaf, with its best split on a fresh draw of the columns.
    fn leaf(
        &mut self,
        rows: Range<usize>,
        sum: Gradient,
        histogram: Vec<Gradient>,
        parent: Option<(usize, usize)>,
        caution: Caution,
    ) -> Leaf {
        let wanted = (self.shape.column_share * self.columns.len() as f64).ceil() as usize;
        let drawn =
            if sum.curvature >= 2.0 * caution.least { wanted.min(self.columns.len()) } else { 0 };
        for at in 0..drawn {
            let other = at + self.random.below(self.columns.len() - at);
            self.columns.swap(at, other);
        }
        let offer = |column: &usize| {
            let bins = &histogram[self.starts[*column]..self.starts[column + 1]];
            let candidate = match self.table.columns[*column].is_category {
                true => caution.split_category(bins, sum)?,
                false => caution.split_number(bins, sum)?,
            };
            Some((*column, candidate, candidate.worth - caution.worth(sum)))
                .filter(|own| own.2 > 0.0)
        };
        let best =
            self.columns[..drawn].iter().filter_map(offer).max_by(|a, b| a.2.total_cmp(&b.2));
        Leaf { rows, sum, histogram, best, parent }
    }
}

/// Makes `node` the child of `parent`, unless it is the root.
fn hang(splits: &mut [Split], parent: Option<(usize, usize)>, node: usize) {
    if let Some((split, side)) = parent {
        splits[split].2[side] = node as u8;
    }
}
