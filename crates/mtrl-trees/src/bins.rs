//! Each cell as one byte: its bin. Bin zero is for blanks, and for levels that training did not have.

use mtrl_linalg::Rows;
use serde::{Deserialize, Serialize};

/// Stands for an empty cell.
pub const BLANK: f64 = f64::MAX;

const MOST_CUTS: usize = 254;
/// A bin of numbers has about this many rows at least, unless it is a single value.
const ROWS_IN_BIN: usize = 12;
/// The rows that quantiles are taken from.
const MOST_ROWS: usize = 100_000;
/// A set of levels is the bits of a number, which any reader of JSON must hold exactly.
const MOST_LEVELS: usize = 52;

/// What a column of the inputs holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Column {
    /// A number.
    Number,
    /// The index of a level. A category with more than 52 levels is not used.
    Category {
        /// How many levels there are.
        levels: usize,
    },
    /// Nothing that a tree may split on.
    Unused,
}

/// How the columns that trees can use are cut into bins.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Bins(Vec<Cutting>);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum Cutting {
    /// A number's bin is one more than the count of `cuts` below it.
    Number { input: usize, cuts: Vec<f64> },
    /// A level's bin is one more than its index.
    Category { input: usize, levels: usize },
}

/// Rows of bins.
#[derive(Debug, Clone)]
pub struct Binned {
    cells: Vec<u8>,
    pub(crate) columns: Vec<BinnedColumn>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct BinnedColumn {
    pub bins: usize,
    pub is_category: bool,
}

impl Binned {
    /// The bins of row `i`.
    #[inline]
    pub fn row(&self, i: usize) -> &[u8] {
        &self.cells[i * self.columns.len()..][..self.columns.len()]
    }
}

impl Bins {
    /// Cuts numbers at the quantiles of `rows`, whose cells must match `columns`.
    pub fn learn(rows: Rows<'_>, columns: &[Column]) -> Self {
        let cutting = |(input, column): (usize, &Column)| match *column {
            Column::Number => Some(Cutting::Number { input, cuts: cuts(rows, input)? }),
            Column::Category { levels: levels @ ..=MOST_LEVELS } => {
                Some(Cutting::Category { input, levels })
            }
            Column::Category { .. } | Column::Unused => None,
        };
        Self(columns.iter().enumerate().filter_map(cutting).take(u16::MAX.into()).collect())
    }

    /// The number of bins in a row.
    pub fn width(&self) -> usize {
        self.0.len()
    }

    /// Appends the bins of `row` to `out`.
    pub fn extend(&self, row: &[f64], out: &mut Vec<u8>) {
        out.extend(self.0.iter().map(|cutting| match cutting {
            Cutting::Number { input, .. } if row[*input] == BLANK => 0,
            Cutting::Number { input, cuts } => {
                1 + cuts.partition_point(|cut| *cut < row[*input]) as u8
            }
            Cutting::Category { input, levels } => {
                match (0.0..*levels as f64).contains(&row[*input]) {
                    true => 1 + row[*input] as u8,
                    false => 0,
                }
            }
        }));
    }

    /// The bins of all the `rows`.
    pub fn apply(&self, rows: Rows<'_>) -> Binned {
        let mut cells = Vec::with_capacity(rows.len() * self.width());
        rows.iter().for_each(|row| self.extend(row, &mut cells));
        let column = |cutting: &Cutting| match cutting {
            Cutting::Number { cuts, .. } => {
                BinnedColumn { bins: cuts.len() + 2, is_category: false }
            }
            Cutting::Category { levels, .. } => {
                BinnedColumn { bins: levels + 1, is_category: true }
            }
        };
        Binned { cells, columns: self.0.iter().map(column).collect() }
    }

    /// Whether deserialised bins can be read from rows of `n_inputs` cells.
    pub fn is_sound(&self, n_inputs: usize) -> bool {
        self.0.iter().all(|cutting| match cutting {
            Cutting::Number { input, cuts } => *input < n_inputs && cuts.len() <= MOST_CUTS,
            Cutting::Category { input, levels } => *input < n_inputs && *levels <= MOST_LEVELS,
        })
    }
}

/// Points half way between values, with about equally many rows from each to the next. A column whose
/// cells are all alike has none.
fn cuts(rows: Rows<'_>, input: usize) -> Option<Vec<f64>> {
    let cells = rows.iter().step_by(rows.len().div_ceil(MOST_ROWS).max(1)).map(|row| row[input]);
    let mut values: Vec<f64> = cells.collect();
    values.sort_unstable_by(f64::total_cmp);
    if values.first() == values.last() {
        return None;
    }
    values.truncate(values.partition_point(|value| *value < BLANK));
    let (mut cuts, mut start) = (Vec::new(), 0);
    let most = (values.len() / ROWS_IN_BIN).clamp(16, MOST_CUTS);
    for end in (1..values.len()).filter(|end| values[*end - 1] < values[*end]) {
        if cuts.len() < most && (end - start) * (most + 1 - cuts.len()) >= values.len() - start {
            cuts.push(values[end - 1].midpoint(values[end]));
            start = end;
        }
    }
    Some(cuts)
}
