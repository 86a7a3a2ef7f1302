//! What mtrl says about a model, as plain text and as self-contained HTML. The command and the Python
//! package both show these, so they say the same.
//!
//! ```
//! use mtrl_model::{Column, Model, Roles, Settings, Table};
//!
//! let rows = || (0..60).map(f64::from);
//! let table = Table::new([
//!     ("task", Column::Numbers(rows().map(|i| i % 6.0).collect())),
//!     ("dose", Column::Numbers(rows().map(f64::sin).collect())),
//!     ("y", Column::Numbers(rows().map(|i| 2.0 * i.sin() + (i * i).cos()).collect())),
//! ])?;
//! let model = Model::fit(table, &Roles::new(), &Settings::default(), None)?.model;
//! let inspection = mtrl_report::Inspection::new(&model);
//! assert!(inspection.text().contains("dose"));
//! assert!(inspection.page(None).to_html().starts_with("<!DOCTYPE html>"));
//! # Ok::<(), mtrl_model::Error>(())
//! ```
//!
//! Nothing here computes a statistic: the numbers come from `mtrl-model`. Names from a user's table
//! stay text.

mod effects;
mod evaluation;
mod fits;
mod forecast;
mod growth;
mod inspection;
mod related;
mod shared;
mod stated;
mod summary;
mod text;

pub use evaluation::{evaluation_page, evaluation_text};
pub use forecast::forecast_page;
pub use growth::{growth_page, growth_text};
pub use inspection::Inspection;
pub use mtrl_plot::Page;
pub use stated::{comparison_text, means_text};
pub use summary::{describe, scores_text};
pub use text::{number, table};
