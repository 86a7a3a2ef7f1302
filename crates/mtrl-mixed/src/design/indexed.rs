//! Blocks that are too wide to write out.

use serde::{Deserialize, Serialize};

use crate::BLANK;

/// Many columns, of which a row lists those that are not zero.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Indexed {
    /// One for the row's own level: a crossed or nested random effect.
    Levels { input: usize, count: usize },
    /// (x − centre) · slope for each of very many numeric columns.
    Lines { inputs: Vec<usize>, centres: Vec<f64>, slopes: Vec<f64> },
}

impl Indexed {
    pub fn width(&self) -> usize {
        match self {
            Self::Levels { count, .. } => *count,
            Self::Lines { inputs, .. } => inputs.len(),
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

    /// The inner product of the row's entries with `coefficients`.
    #[inline]
    pub fn score(&self, row: &[f64], coefficients: &[f64]) -> f64 {
        let mut score = 0.0;
        self.entries(row, |j, value| score += value * coefficients[j]);
        score
    }

    /// Whether a deserialised block can be read from rows of `n_inputs` cells.
    pub fn is_sound(&self, n_inputs: usize) -> bool {
        match self {
            Self::Levels { input, count } => *input < n_inputs && *count < u32::MAX as usize,
            Self::Lines { inputs, centres, slopes } => {
                [centres.len(), slopes.len()] == [inputs.len(); 2]
                    && inputs.iter().all(|input| *input < n_inputs)
            }
        }
    }
}
