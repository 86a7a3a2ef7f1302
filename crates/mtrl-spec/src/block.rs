//! The columns of a design matrix, one block at a time.

use mtrl_linalg::Matrix;

use crate::cell::BLANK;
use crate::knot::Knot;
use crate::product::{self, Part, Product};

/// Columns made from a row of inputs. A blank cell or an unseen level gives zeros, which is
/// the training rows' mean if the block is centred.
#[derive(Debug, Clone, PartialEq)]
#[allow(missing_docs, reason = "each variant explains its fields")]
pub enum Block {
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
    /// Very many lines, whose coefficients are solved for by iteration.
    Lines { inputs: Vec<usize>, centres: Vec<f64>, slopes: Vec<f64> },
    /// One column, which is the sum of some products.
    Sum(Vec<Product>),
    /// Combinations of many numbers: the row of each x − centre, times `weights`.
    Mixture { inputs: Vec<usize>, centres: Vec<f64>, weights: Matrix },
}

impl Block {
    /// The column that is the product of `parts`.
    pub fn product(parts: Vec<Part>) -> Self {
        if parts.is_empty() { Self::Constant } else { Self::Sum(vec![Product::new(parts)]) }
    }

    /// The knot of an autoregressive process that it is, if it is one.
    pub fn knot(&self) -> Option<Knot> {
        let Self::Sum(products) = self else { return None };
        if let [Part::Knot(knot)] = products.first()?.parts[..] { Some(knot) } else { None }
    }

    /// The products whose sum it is, if it is such a column or the constant.
    pub fn products(&self) -> Option<Vec<Product>> {
        match self {
            Self::Constant => Some(vec![Product::new(Vec::new())]),
            Self::Sum(products) => Some(products.clone()),
            _ => None,
        }
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        match self {
            Self::Constant | Self::Line { .. } | Self::Blank { .. } | Self::Sum(_) => 1,
            Self::Levels { shares, .. } => shares.len(),
            Self::Curve { means, .. } => means.len(),
            Self::Span { count, .. } => *count,
            Self::Lines { inputs, .. } => inputs.len(),
            Self::Mixture { weights, .. } => weights.n_columns(),
        }
    }

    /// The column of the inputs that the block is made from.
    pub fn input(&self) -> Option<usize> {
        match self {
            Self::Constant
            | Self::Span { .. }
            | Self::Lines { .. }
            | Self::Sum(_)
            | Self::Mixture { .. } => None,
            Self::Line { input, .. }
            | Self::Levels { input, .. }
            | Self::Blank { input }
            | Self::Curve { input, .. } => Some(*input),
        }
    }

    /// The place of a block of one `column` among this one's columns, if it is there.
    pub fn place_of(&self, column: &Self) -> Option<usize> {
        match (self, column) {
            _ if column.width() != 1 => None,
            (Self::Levels { input, first, shares }, Self::Levels { first: level, .. }) => {
                let place = level.checked_sub(*first)?;
                (column.input() == Some(*input) && place < shares.len()).then_some(place)
            }
            _ => (self == column).then_some(0),
        }
    }

    /// The value of a line at `x`.
    #[inline]
    pub fn line(x: f64, centre: f64, slope: f64) -> f64 {
        // Written as a choice between two numbers, it needs no branch.
        let x = if x == BLANK { centre } else { x };
        (x - centre) * slope
    }

    /// Writes `factor` times the block to each row of `out`, from its column `at` on. The `cells` are as
    /// many rows, end to end.
    pub fn write(&self, cells: &[f64], factor: f64, out: &mut Matrix, at: usize) {
        let (n_cells, stride) = (cells.len() / out.n_rows(), out.n_columns());
        let rows =
            cells.chunks_exact(n_cells.max(1)).zip(out.values_mut().chunks_exact_mut(stride));
        match self {
            // It needs no cells, and there may be none.
            Self::Constant => {
                out.values_mut().chunks_exact_mut(stride).for_each(|out| out[at] = factor)
            }
            &Self::Line { input, centre, slope } => {
                write_column(cells, input, out, at, |x| Self::line(x, centre, slope * factor));
            }
            // Two levels make one column, which needs no branch on the level.
            Self::Levels { input, first, shares } if shares.len() == 1 => {
                let (own, share) = (*first as f64, shares[0]);
                let values = [0.0, factor * -share, factor * (1.0 - share)];
                let case = |level: f64| {
                    usize::from(level >= 0.0) * usize::from(level < BLANK)
                        + usize::from(level == own)
                };
                write_column(cells, *input, out, at, |level| values[case(level)]);
            }
            Self::Levels { input, first, shares } => rows.for_each(|(row, out)| {
                let (level, out) = (row[*input], &mut out[at..][..shares.len()]);
                let factor = if (0.0..BLANK).contains(&level) { factor } else { 0.0 };
                out.iter_mut().zip(shares).for_each(|(out, share)| *out = -factor * share);
                if let Some(own) = out.get_mut((level as usize).wrapping_sub(*first)) {
                    *own += factor;
                }
            }),
            Self::Blank { input } => {
                rows.for_each(|(row, out)| out[at] = factor * f64::from(row[*input] == BLANK));
            }
            Self::Curve { input, knots, means } => rows.for_each(|(row, out)| {
                let (x, out) = (row[*input], &mut out[at..]);
                let factor = if x == BLANK { 0.0 } else { factor / (means.len() as f64).sqrt() };
                let passed = knots[1..].partition_point(|knot| *knot <= x);
                for (k, (out, mean)) in out.iter_mut().zip(means).enumerate() {
                    *out = factor * (f64::from(k < passed) - mean);
                }
                if let Some([from, to]) = knots.get(passed..passed + 2) {
                    out[passed] += factor * ((x - from) / (to - from)).max(0.0);
                }
            }),
            Self::Sum(products) => {
                match products.first().map(|own| (products.len(), own.factor, &own.parts[..])) {
                    // Most stated columns are one number or one level, which needs no inner loop.
                    Some((1, own, &[part])) => {
                        rows.for_each(|(row, out)| out[at] = factor * (own * part.value(row)))
                    }
                    _ => rows.for_each(|(row, out)| out[at] = factor * product::sum(products, row)),
                }
            }
            Self::Mixture { inputs, centres, weights } => {
                let centred = |i: usize, j: usize| {
                    Self::line(cells[i * n_cells + inputs[j]], centres[j], factor)
                };
                out.set_block(
                    0,
                    at,
                    &Matrix::from_fn(out.n_rows(), inputs.len(), centred).times(weights.view()),
                );
            }
            Self::Span { first, count } => rows.for_each(|(row, out)| {
                let pairs = out[at..].iter_mut().zip(&row[*first..][..*count]);
                pairs.for_each(|(out, x)| *out = factor * x);
            }),
            Self::Lines { inputs, centres, slopes } => rows.for_each(|(row, out)| {
                for (j, input) in inputs.iter().enumerate() {
                    out[at + j] = Self::line(row[*input], centres[j], slopes[j] * factor);
                }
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

    /// Whether a loaded block can be written from rows of `n_inputs` cells.
    pub fn is_sound(&self, n_inputs: usize) -> bool {
        let shaped = match self {
            Self::Constant | Self::Line { .. } | Self::Blank { .. } => true,
            Self::Levels { first, shares, .. } => !shares.is_empty() && *first < u32::MAX as usize,
            Self::Curve { knots, means, .. } => {
                !means.is_empty()
                    && knots.len() == means.len() + 1
                    && knots.is_sorted_by(|a, b| a < b)
            }
            Self::Sum(products) => {
                products.iter().flat_map(|own| &own.parts).all(|part| part.input() < n_inputs)
            }
            Self::Mixture { inputs, centres, weights } => {
                [centres.len(), weights.n_rows()] == [inputs.len(); 2]
                    && weights.n_columns() > 0
                    && inputs.iter().all(|input| *input < n_inputs)
            }
            Self::Span { first, count } => *count > 0 && first.saturating_add(*count) <= n_inputs,
            Self::Lines { inputs, centres, slopes } => {
                [centres.len(), slopes.len()] == [inputs.len(); 2]
                    && inputs.iter().all(|input| *input < n_inputs)
            }
        };
        shaped && self.input().is_none_or(|input| input < n_inputs)
    }
}

/// Sets column `at` of `out` to the `value` of each row's `input`. The `cells` are as many rows, end to end.
#[inline(always)]
pub(crate) fn write_column(
    cells: &[f64],
    input: usize,
    out: &mut Matrix,
    at: usize,
    value: impl Fn(f64) -> f64,
) {
    let (n_cells, stride) = (cells.len() / out.n_rows(), out.n_columns());
    let entries = out.values_mut()[at..].iter_mut().step_by(stride);
    entries.zip(cells[input..].iter().step_by(n_cells)).for_each(|(out, x)| *out = value(*x));
}
