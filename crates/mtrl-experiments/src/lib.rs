//! Seeded experiments on multitask learning.
//!
//! A [`Sweep`] runs the half-space experiment of Maurer, Pontil and Romera-Paredes (JMLR 2016,
//! §3.2) over a grid of T tasks and n rows per task.
//!
//! ```
//! use mtrl_experiments::Sweep;
//!
//! // True rank 2 and model rank 2, with 10 or 60 tasks of 20 rows.
//! let cells = Sweep::new(2, 2, [10, 60], [20]).trials(2).run(|_share_done| true)?;
//! assert!(cells[1].mtl_error < cells[0].mtl_error);
//! assert!(cells[1].mtl_error < 0.5 * cells[1].itl_error);
//! # Ok::<(), mtrl_experiments::Error>(())
//! ```
//!
//! Work is spread over the current rayon pool, and results do not depend on its size.

mod error;
mod stability;
mod sweep;

pub use error::Error;
pub use stability::{MeasuredStability, ReplaceOne, Replacement};
pub use sweep::{Cell, Sweep};
