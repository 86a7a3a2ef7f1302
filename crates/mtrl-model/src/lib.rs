//! Multitask models on tables of named columns. A [`Model`] encodes a [`Table`], tunes what its
//! [`Settings`] leave open, and then predicts, adapts to new tasks, explains itself and is saved.
//!
//! ```
//! use mtrl_model::{Column, Model, PredictOptions, Roles, Settings, Table};
//!
//! let table = |shops: &[&str], prices: Vec<f64>, sales: Vec<f64>| {
//!     Table::new([
//!         ("shop", Column::Text(shops.iter().map(Some).collect())),
//!         ("price", Column::Numbers(prices)),
//!         ("sales", Column::Numbers(sales)),
//!     ])
//! };
//! let training = table(
//!     &["north", "north", "north", "south", "south", "south"],
//!     vec![1.0, 2.0, 3.0, 1.0, 2.0, 3.0],
//!     vec![9.1, 6.8, 5.0, 12.0, 10.2, 7.9],
//! )?;
//! let roles = Roles::new().task("shop").target("sales");
//! let model = Model::fit(training, &roles, &Settings::default(), None)?.model;
//!
//! let asked = table(&["south"], vec![2.5], vec![f64::NAN])?;
//! let (predictions, notices) = model.predict(&asked, &PredictOptions::new())?;
//! assert!((predictions.scores[0] - 9.0).abs() < 1.0 && notices.is_empty());
//! # Ok::<(), mtrl_model::Error>(())
//! ```
//!
//! Nothing depends on the order of a table's rows, and later tables are matched by column name.
//! Messages name settings as the `mtrl` command's flags do. Parallel work runs on the current
//! rayon pool.

mod adapt;
mod answer;
mod body;
mod cells;
mod dates;
mod encode;
mod error;
mod estimates;
pub mod evaluate;
mod examples;
mod explain;
mod family;
mod fit;
mod footprint;
mod format;
mod header;
mod inspect;
pub mod limits;
mod model;
mod names;
mod notice;
mod outcome;
mod predict;
mod purpose;
mod risk;
mod roles;
mod scale;
mod score;
mod settings;
mod spelling;
mod target;
mod task_names;
mod transform;
mod tune;
mod wild;

pub use adapt::AdaptOptions;
pub use body::FitReport;
pub use error::Error;
pub use estimates::{Category, Effect, Estimates, TaskEffect};
pub use explain::{Curve, Importance, UnusualTask, Used};
pub use format::FORMAT;
pub use inspect::{Coefficients, Summary};
pub use model::{Fitted, Model};
pub use mtrl_data::{Column, ColumnKind, Labels, Matrix, Table, Tasks};
pub use mtrl_mixed::Trend;
pub use mtrl_opt::{Learned, Observer};
pub use names::{Activation, Constraint, Family, LossKind, Solver, UnknownTask};
pub use notice::Notice;
pub use outcome::{Outcome, Outcomes, Scores};
pub use predict::{PredictOptions, Predictions, Predictor};
pub use purpose::Purpose;
pub use risk::Evidence;
pub use roles::Roles;
pub use score::Scorer;
pub use settings::Settings;
