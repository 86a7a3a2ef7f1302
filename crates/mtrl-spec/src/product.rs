//! The columns of a stated model: products of numbers and of indicators of levels.

use crate::cell::BLANK;
use crate::knot::Knot;

/// One input's part in a product. A blank cell or an unseen level counts as the training rows' mean.
#[derive(Debug, Clone, Copy, PartialEq)]
#[allow(missing_docs, reason = "each variant explains its fields")]
pub enum Part {
    /// The number itself.
    Number { input: usize, mean: f64 },
    /// One if the row has the level, and else zero.
    Level { input: usize, level: usize, share: f64 },
    /// The weight of one time of an autoregressive process.
    Knot(Knot),
}

impl Part {
    /// The input that it reads.
    pub fn input(self) -> usize {
        let (Self::Number { input, .. }
        | Self::Level { input, .. }
        | Self::Knot(Knot { input, .. })) = self;
        input
    }

    /// Its value on `row`.
    #[inline]
    pub fn value(self, row: &[f64]) -> f64 {
        match self {
            Self::Number { input, mean } if row[input] == BLANK => mean,
            Self::Number { input, .. } => row[input],
            Self::Level { input, level, .. } if (0.0..BLANK).contains(&row[input]) => {
                f64::from(row[input] == level as f64)
            }
            Self::Level { share, .. } => share,
            Self::Knot(knot) if row[knot.input] == BLANK => f64::from(knot.at.is_none()),
            Self::Knot(knot) => knot.weight(row[knot.input]),
        }
    }
}

/// A multiple of the product of some parts. With no parts it is a constant.
#[derive(Debug, Clone, PartialEq)]
pub struct Product {
    /// The multiple.
    pub factor: f64,
    /// The parts.
    pub parts: Vec<Part>,
}

impl Product {
    /// The product of `parts` itself.
    pub fn new(parts: Vec<Part>) -> Self {
        Self { factor: 1.0, parts }
    }

    /// Its value on `row`.
    #[inline]
    pub fn value(&self, row: &[f64]) -> f64 {
        self.parts.iter().fold(self.factor, |product, part| product * part.value(row))
    }
}

/// The sum of `products` on `row`.
#[inline]
pub(crate) fn sum(products: &[Product], row: &[f64]) -> f64 {
    products.iter().map(|product| product.value(row)).sum()
}
