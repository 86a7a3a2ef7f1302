//! Data for multitask learning: ragged samples ([`Tasks`]), tables of named columns ([`Table`]),
//! seeded environments that draw related tasks ([`Environment`]), and splits ([`Folds`]).
//!
//! ```
//! use mtrl_data::{Environment, EnvironmentKind, Folds};
//!
//! let environment = Environment::new(EnvironmentKind::Linear, 10, 2, 0.1, 0)?;
//! let tasks = environment.sample(0..30, 12, 0)?;
//! let (train, test) = Folds::random(&tasks, 3, 0).split(&tasks, 0);
//! assert_eq!((train.task(0).len(), test.task(0).len()), (8, 4));
//! # Ok::<(), mtrl_data::Error>(())
//! ```

mod environment;
mod folds;
mod memory;
mod named;
mod sort_key;
mod table;
mod tasks;
mod team;
mod validation;

pub use environment::{Environment, EnvironmentKind, TrueTask};
pub use folds::Folds;
pub use memory::{memory, require_memory, spell_bytes};
pub use mtrl_linalg::Matrix;
pub use named::UnknownName;
pub use sort_key::sort_key;
pub use table::{
    Column, ColumnKind, Labels, Place, Places, SparseRows, Table, Time, find_name, require_name,
    tidy,
};
pub use tasks::{Drawn, Task, Tasks, Whole};
pub use team::{Exchange, Team};
pub use validation::{Order, Validation};

/// Why data was refused.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Parts that must have the same size do not.
    #[error("{0}")]
    Shape(String),
    /// A number is NaN, infinite or out of range.
    #[error("{0}")]
    Value(String),
    /// A column is absent, repeated, ambiguous or of the wrong type.
    #[error("{0}")]
    Column(String),
    /// A setting is outside its allowed range.
    #[error("{name} is {value}, but must be {allowed}")]
    Setting {
        /// The setting.
        name: &'static str,
        /// What it was.
        value: String,
        /// What it may be.
        allowed: String,
    },
}

impl From<mtrl_linalg::Error> for Error {
    fn from(error: mtrl_linalg::Error) -> Self {
        Self::Shape(error.to_string())
    }
}
