//! Places a curve's knots at quantiles of its column.

use mtrl_linalg::Rows;
use mtrl_spec::{BLANK, Block};

/// The rows that knots are taken from.
const KNOT_ROWS: usize = 20_000;

/// An even sample of one numeric column, in order.
pub(crate) struct Values {
    pub input: usize,
    sorted: Vec<f64>,
}

impl Values {
    pub fn of(rows: Rows<'_>, input: usize) -> Self {
        let cells = rows.iter().step_by(rows.len().div_ceil(KNOT_ROWS)).map(|row| row[input]);
        let mut sorted: Vec<f64> = cells.filter(|cell| *cell != BLANK).collect();
        sorted.sort_unstable_by(f64::total_cmp);
        Self { input, sorted }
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
