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

mod apply;
mod body;
mod describe;
mod error;
mod fit;
mod footprint;
mod format;
pub mod limits;
mod model;
mod names;
mod settings;
mod task_names;

pub use apply::adapt::AdaptOptions;
pub use apply::forecast::Forecasts;
pub use apply::outcome::{Outcome, Outcomes, Scores};
pub use apply::predict::{PredictOptions, Predictions, Predictor};
pub use apply::purpose::Purpose;
pub use apply::risk::Evidence;
pub use apply::score::Scorer;
pub use body::engines::FitReport;
pub use describe::effects::{Category, Effect, Estimates, GroupEffects, TaskEffect};
pub use describe::explain::{Curve, Importance, ProcessUsed, UnusualTask, Used};
pub use describe::map::TaskMap;
pub use describe::related::{ClusterEffect, RelatedTasks};
pub use describe::summary::{Coefficients, Summary};
pub use error::{Error, FileFault, NeighbourError, SettingError, Unsuited};
pub use footprint::check_refit;
pub use format::FORMAT;
pub use model::{Fitted, Model};
pub use mtrl_auto::Trend;
pub use mtrl_data::{
    Column, ColumnKind, Exchange, Labels, Matrix, SparseRows, Table, Tasks, Team, Time, UnknownName,
};
pub use mtrl_exact::Method;
pub use mtrl_family::{LossKind, Support};
pub use mtrl_frame::{Formula, Notice, Roles};
pub use mtrl_opt::Observer;
pub use mtrl_stated::{
    Comparison, Contrast, Mean, Means, MeansOptions, RandomEffects, Statistics, TermTest, Values,
    Variable,
};
pub use names::{Activation, Constraint, Family, Solver, TaskPrior, UnknownTask};
pub use settings::family::Setting;
pub use settings::neighbours::Neighbours;
pub use settings::values::Settings;
