//! Blocks that are narrow enough to write out.

use mtrl_linalg::Rows;
use serde::{Deserialize, Serialize};

use crate::BLANK;

/// A few columns made from a row of inputs. A blank cell or an unseen level gives zeros, which is
/// the training rows' mean if the block is centred.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Dense {
    /// One.
    Constant,
    /// (x − centre) · slope.
    Line { input: usize, centre: f64, slope: f64 },
    /// For each level from `first` on, one if the row has it, less its entry of `shares`.
    Levels { input: usize, first: usize, shares: Vec<f64> },
    /// One if the cell is blank.
    Blank { input: usize },
    /// From each knot to the next, a ramp from 0 to 1 less its entry of `means`, over the root of their
    /// number. With independent coefficients this is a random walk, which is level beyond the knots.
    Curve { input: usize, knots: Vec<f64>, means: Vec<f64> },
    /// Derived cells as they are.
    Span { first: usize, count: usize },
}

impl Dense {
    pub fn width(&self) -> usize {
        match self {
            Self::Constant | Self::Line { .. } | Self::Blank { .. } => 1,
            Self::Levels { shares, .. } => shares.len(),
            Self::Curve { means, .. } => means.len(),
            Self::Span { count, .. } => *count,
        }
    }

    /// The column of the inputs that the block is made from.
    pub fn input(&self) -> Option<usize> {
        match self {
            Self::Constant | Self::Span { .. } => None,
            Self::Line { input, .. }
            | Self::Levels { input, .. }
            | Self::Blank { input }
            | Self::Curve { input, .. } => Some(*input),
        }
    }

    /// The value of a line at `x`.
    #[inline]
    pub fn line(x: f64, centre: f64, slope: f64) -> f64 {
        // Written as a choice between two numbers, it needs no branch.
        let x = if x == BLANK { centre } else { x };
        (x - centre) * slope
    }

    /// Writes `factor` times the block of each of `rows` to `out`, at every `stride`-th place.
    pub fn write(&self, rows: Rows<'_>, factor: f64, out: &mut [f64], stride: usize) {
        let lines = rows.iter().zip(out.chunks_mut(stride));
        match self {
            Self::Constant => lines.for_each(|(_, line)| line[0] = factor),
            Self::Line { input, centre, slope } => lines.for_each(|(row, line)| {
                line[0] = Self::line(row[*input], *centre, slope * factor);
            }),
            // Two levels make one column, which needs no branch on the level.
            Self::Levels { input, first, shares } if shares.len() == 1 => {
                let (own, share) = (*first as f64, shares[0]);
                lines.for_each(|(row, line)| {
                    let level = row[*input];
                    let factor = if (0.0..BLANK).contains(&level) { factor } else { 0.0 };
                    line[0] = factor * (f64::from(level == own) - share);
                });
            }
            Self::Levels { input, first, shares } => lines.for_each(|(row, line)| {
                let (level, line) = (row[*input], &mut line[..shares.len()]);
                let factor = if (0.0..BLANK).contains(&level) { factor } else { 0.0 };
                line.iter_mut().zip(shares).for_each(|(out, share)| *out = -factor * share);
                if let Some(own) = line.get_mut((level as usize).wrapping_sub(*first)) {
                    *own += factor;
                }
            }),
            Self::Blank { input } => {
                lines.for_each(|(row, line)| line[0] = factor * f64::from(row[*input] == BLANK));
            }
            Self::Curve { input, knots, means } => lines.for_each(|(row, line)| {
                let x = row[*input];
                let factor = if x == BLANK { 0.0 } else { factor / (means.len() as f64).sqrt() };
                let passed = knots[1..].partition_point(|knot| *knot <= x);
                for (k, (out, mean)) in line.iter_mut().zip(means).enumerate() {
                    *out = factor * (f64::from(k < passed) - mean);
                }
                if let Some([from, to]) = knots.get(passed..passed + 2) {
                    line[passed] += factor * ((x - from) / (to - from)).max(0.0);
                }
            }),
            Self::Span { first, count } => lines.for_each(|(row, line)| {
                line.iter_mut()
                    .zip(&row[*first..][..*count])
                    .for_each(|(out, x)| *out = factor * x);
            }),
        }
    }

    /// For a curve, how far `row` lies beyond its knots, as a multiple of their range.
    pub fn overshoot(&self, row: &[f64]) -> f64 {
        /// A wild cell counts as this far.
        const FURTHEST: f64 = 10.0;
        let Self::Curve { input, knots, .. } = self else { return 0.0 };
        let (x, first, last) =
            (row.get(*input).copied().unwrap_or(BLANK), knots[0], knots[knots.len() - 1]);
        if x == BLANK {
            0.0
        } else {
            ((x - last).max(first - x) / (last - first)).clamp(0.0, FURTHEST)
        }
    }

    /// Whether a deserialised block can be written from rows of `n_inputs` cells.
    pub fn is_sound(&self, n_inputs: usize) -> bool {
        let shaped = match self {
            Self::Constant | Self::Line { .. } | Self::Blank { .. } => true,
            Self::Levels { first, shares, .. } => !shares.is_empty() && *first < u32::MAX as usize,
            Self::Curve { knots, means, .. } => {
                !means.is_empty()
                    && knots.len() == means.len() + 1
                    && knots.is_sorted_by(|a, b| a < b)
            }
            Self::Span { first, count } => *count > 0 && first.saturating_add(*count) <= n_inputs,
        };
        shaped && self.input().is_none_or(|input| input < n_inputs)
    }
}
