//! The best split of one column, from its histogram.

use std::ops::{Add, AddAssign, Sub};

use crate::tree::Rule;

/// The slope of a log likelihood in a row's score and its negated curvature, or their sums over rows.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Gradient {
    /// Positive if a higher score would be better.
    pub slope: f32,
    /// Not negative.
    pub curvature: f32,
}

impl Add for Gradient {
    type Output = Self;
    #[inline]
    fn add(self, other: Self) -> Self {
        Self { slope: self.slope + other.slope, curvature: self.curvature + other.curvature }
    }
}

impl AddAssign for Gradient {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Gradient {
    type Output = Self;
    #[inline]
    fn sub(self, other: Self) -> Self {
        Self { slope: self.slope - other.slope, curvature: self.curvature - other.curvature }
    }
}

/// How large a tree grows, and how cautiously. Rows are counted by their curvature, over the mean.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Shape {
    /// The most leaves, up to 128.
    pub leaves: usize,
    /// The fewest rows in a leaf; 1 by default.
    pub leaf_rows: f32,
    /// Each leaf is drawn towards zero as if by this many rows; 1 by default.
    pub ridge_rows: f32,
    /// The share of the columns that each split may choose from; 1 by default.
    pub column_share: f64,
}

impl Shape {
    /// The defaults, with this many `leaves`.
    pub fn new(leaves: usize) -> Self {
        Self { leaves, leaf_rows: 1.0, ridge_rows: 1.0, column_share: 1.0 }
    }
}

/// A [`Shape`]'s counts of rows, as curvatures.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Caution {
    pub least: f32,
    pub ridge: f32,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Candidate {
    pub rule: Rule,
    /// The sum over the rows for which it holds.
    pub inside: Gradient,
    /// Twice the log likelihood that the two leaves would gain.
    pub worth: f32,
}

impl Caution {
    /// Newton's step for a leaf.
    pub fn value(self, sum: Gradient) -> f32 {
        sum.slope / (sum.curvature + self.ridge)
    }

    #[inline]
    pub fn worth(self, sum: Gradient) -> f32 {
        sum.slope * self.value(sum)
    }

    /// Of the splits after each of `bins`, the best one's place, its sum and its worth. The sums begin
    /// at `start`.
    #[inline]
    fn scan(
        self,
        bins: impl Iterator<Item = Gradient>,
        start: Gradient,
        total: Gradient,
    ) -> Option<(usize, Gradient, f32)> {
        let (mut best, mut inside) = ((0, start, 0.0), start);
        for (place, bin) in bins.enumerate() {
            inside += bin;
            let outside = total - inside;
            if outside.curvature < self.least {
                break;
            }
            // Both fractions over one denominator, which saves the divisions.
            let (first, second) = (inside.curvature + self.ridge, outside.curvature + self.ridge);
            let numerator =
                inside.slope * inside.slope * second + outside.slope * outside.slope * first;
            if numerator > best.2 * first * second && inside.curvature >= self.least {
                best = (place, inside, numerator / (first * second));
            }
        }
        (best.2 > 0.0).then_some(best)
    }

    /// The best threshold on a number. Blanks go to the better side or, if there are none, the larger.
    pub fn split_number(self, bins: &[Gradient], total: Gradient) -> Option<Candidate> {
        let with_blanks = |first: u8, start: Gradient| {
            let (place, inside, worth) = self.scan(bins[1..].iter().copied(), start, total)?;
            Some(Candidate { rule: Rule::Between([first, place as u8 + 1]), inside, worth })
        };
        let apart = with_blanks(1, Gradient::default());
        if bins[0].curvature > 0.01 * self.least {
            return apart
                .into_iter()
                .chain(with_blanks(0, bins[0]))
                .max_by(|a, b| a.worth.total_cmp(&b.worth));
        }
        apart.map(|found| match found.rule {
            Rule::Between([_, last]) if 2.0 * found.inside.curvature > total.curvature => {
                Candidate {
                    rule: Rule::Between([0, last]),
                    inside: found.inside + bins[0],
                    ..found
                }
            }
            _ => found,
        })
    }

    /// The best set of levels, which is a run of them in the order of their values (Fisher, 1958). Those
    /// with too few rows to have a value go to the larger side.
    pub fn split_category(self, bins: &[Gradient], total: Gradient) -> Option<Candidate> {
        let centre = self.value(total);
        let value = |bin: usize| {
            (bins[bin].slope - centre * bins[bin].curvature) / (bins[bin].curvature + self.least)
        };
        let mut order: Vec<(f32, usize)> = (0..bins.len()).map(|bin| (value(bin), bin)).collect();
        order.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (place, inside, worth) =
            self.scan(order.iter().map(|own| bins[own.1]), Gradient::default(), total)?;
        let is_inside = |(at, (_, bin)): &(usize, &(f32, usize))| match bins[*bin].curvature
            > 1e-4 * self.least
        {
            true => *at <= place,
            false => 2.0 * inside.curvature > total.curvature,
        };
        let bits = order.iter().enumerate().filter(is_inside).map(|(_, (_, bin))| 1 << bin).sum();
        Some(Candidate { rule: Rule::Among(bits), inside, worth })
    }
}
