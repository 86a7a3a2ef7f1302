//! Places a curve's knots at quantiles of its column.

use mtrl_data::Team;
use mtrl_linalg::Rows;
use mtrl_spec::{BLANK, Block};

/// The rows that knots are taken from.
const KNOT_ROWS: usize = 20_000;
/// The quantiles that the parts of a table tell each other.
const SHARED_QUANTILES: usize = 1000;

/// An even sample of one numeric column, in order.
pub(crate) struct Values {
    pub input: usize,
    sorted: Vec<f64>,
}

impl Values {
    pub fn of(rows: Rows<'_>, input: usize) -> Self {
        let cells =
            rows.iter().step_by(rows.len().div_ceil(KNOT_ROWS).max(1)).map(|row| row[input]);
        let mut sorted: Vec<f64> = cells.filter(|cell| *cell != BLANK).collect();
        sorted.sort_unstable_by(f64::total_cmp);
        Self { input, sorted }
    }

    /// Those of all the parts, each of which gives its share of a few quantiles.
    pub fn of_all_parts(self, team: &Team) -> Self {
        if team.is_alone() {
            return self;
        }
        let stride = team.count(self.sorted.len()).div_ceil(SHARED_QUANTILES).max(1);
        let mut sorted =
            team.concat(self.sorted.iter().copied().skip(stride / 2).step_by(stride).collect());
        // The outer knots lie at the ends.
        let ends = team.range(self.sorted);
        sorted.extend(ends.into_iter().filter(|_| stride > 1));
        sorted.sort_unstable_by(f64::total_cmp);
        Self { input: self.input, sorted }
    }

    /// Whether a curve of up to so many `ramps` would be more than a line.
    pub fn can_bend(&self, ramps: usize) -> bool {
        !self.sorted.is_empty() && self.knots(ramps).len() > 2
    }

    /// Up to `ramps` + 1 quantiles. Ties do not use them up.
    fn knots(&self, ramps: usize) -> Vec<f64> {
        let (mut knots, mut rest) = (vec![self.sorted[0]], &self.sorted[..]);
        for left in (1..=ramps).rev() {
            rest = &rest[rest.partition_point(|value| *value <= knots[knots.len() - 1])..];
            knots.extend(rest.get(rest.len().div_ceil(left).saturating_sub(1)));
        }
        knots
    }

    pub fn curve(&self, ramps: usize) -> Block {
        let knots = self.knots(ramps);
        let mean = |pair: &[f64]| {
            let heights =
                self.sorted.iter().map(|x| ((x - pair[0]) / (pair[1] - pair[0])).clamp(0.0, 1.0));
            heights.sum::<f64>() / self.sorted.len() as f64
        };
        Block::Curve { input: self.input, means: knots.windows(2).map(mean).collect(), knots }
    }
}
