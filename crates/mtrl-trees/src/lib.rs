//! Regression trees on given gradients, grown from histograms one at a time.
//!
//! The caller owns the boosting loop, and so the loss, the rows that each tree sees and when to stop.
//! A tree is grown on one thread, and the same seed gives the same tree.
//!
//! ```
//! use mtrl_linalg::{Matrix, Random};
//! use mtrl_trees::{Bins, Column, Gradient, Grower, Shape};
//!
//! let inputs = Matrix::from_fn(100, 1, |i, _| i as f64);
//! let bins = Bins::learn(inputs.rows(), &[Column::Number]);
//! let table = bins.apply(inputs.rows());
//! // The squared loss, for targets that step from 0 to 1 at row 40.
//! let step = |i: usize| Gradient { slope: f32::from(i >= 40), curvature: 1.0 };
//! let (gradients, rows): (Vec<_>, Vec<_>) = (0..100).map(|i| (step(i), i as u32)).unzip();
//!
//! let mut grower = Grower::new(&table, Shape::new(2), Random::new(0, &[]));
//! let tree = grower.grow(&rows, &gradients);
//! assert!(tree.value(table.row(10)) < 0.1 && tree.value(table.row(90)) > 0.9);
//! ```

mod bins;
mod grow;
mod split;
mod tree;

pub use bins::{BLANK, Binned, Bins, Column};
pub use grow::Grower;
pub use split::{Gradient, Shape};
pub use tree::Tree;
