//! Blocks that are too wide to write out.

use crate::block::Block;
use crate::cell::BLANK;
use crate::product::{self, Product};

/// Many columns, of which a row lists those that are not zero.
#[derive(Debug, Clone, PartialEq)]
#[allow(missing_docs, reason = "each variant explains its fields")]
pub enum Sparse {
    /// One for the row's own level: a crossed or nested random effect.
    Levels { input: usize, count: usize },
    /// The value of `column` for the row's own level: a random slope.
    Slopes { input: usize, count: usize, column: Vec<Product> },
    /// (x − centre) · slope for each of very many numeric columns.
    Lines { inputs: Vec<usize>, centres: Vec<f64>, slopes: Vec<f64> },
}

impl Sparse {
    /// The number of columns.
    pub fn width(&self) -> usize {
        match self {
            Self::Levels { count, .. } | Self::Slopes { count, .. } => *count,
            Self::Lines { inputs, .. } => inputs.len(),
        }
    }

    /// The same columns as a block, or for slopes those of their levels.
    pub fn written_out(&self) -> Block {
        match self.clone() {
            Self::Levels { input, count } | Self::Slopes { input, count, .. } => {
                Block::Levels { input, first: 0, shares: vec![0.0; count] }
            }
            Self::Lines { inputs, centres, slopes } => Block::Lines { inputs, centres, slopes },
        }
    }

    /// Calls `visit` with the index and the value of each of the row's entries.
    #[inline]
    pub fn entries(&self, row: &[f64], mut visit: impl FnMut(usize, f64)) {
        match self {
            Self::Levels { input, count } => {
                if (0.0..*count as f64).contains(&row[*input]) {
                    visit(row[*input] as usize, 1.0);
                }
            }
            Self::Slopes { input, count, column } => {
                if (0.0..*count as f64).contains(&row[*input]) {
                    visit(row[*input] as usize, product::sum(column, row));
                }
            }
            Self::Lines { inputs, centres, slopes } => {
                for (j, ((input, centre), slope)) in
                    inputs.iter().zip(centres).zip(slopes).enumerate()
                {
                    if row[*input] != BLANK {
                        visit(j, (row[*input] - centre) * slope);
                    }
                }
            }
        }
    }

    /// The input of its category, and the value that `row` has for its own level.
    pub fn category(&self, row: &[f64]) -> Option<(usize, f64)> {
        match self {
            Self::Levels { input, .. } => Some((*input, 1.0)),
            Self::Slopes { input, column, .. } => Some((*input, product::sum(column, row))),
            Self::Lines { .. } => None,
        }
    }

    /// The inner product of the row's entries with `coefficients`.
    #[inline]
    pub fn score(&self, row: &[f64], coefficients: &[f64]) -> f64 {
        let mut score = 0.0;
        self.entries(row, |j, value| score += value * coefficients[j]);
        score
    }
}
