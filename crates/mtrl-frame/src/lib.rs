//! From a table's named columns to the numbers that a solver takes.
//!
//! [`Roles`] say what each column is. A [`Draft`] reads a training table and learns its [`Encoding`], which
//! is then applied, by column name, to every later table. Nothing depends on the order of a table's rows.
//!
//! ```
//! use mtrl_data::{Column, Table};
//! use mtrl_frame::Roles;
//!
//! let table = Table::new([
//!     ("task", Column::Text(["b", "a", "a"].iter().map(Some).collect())),
//!     ("x", Column::Numbers(vec![1.0, 2.0, 3.0])),
//!     ("y", Column::Numbers(vec![0.5, 1.5, 2.0])),
//! ])?;
//! let (tasks, names, _notices) = Roles::new().encode(table, false)?;
//! assert_eq!((names, tasks.task(0).targets), (vec!["a".into(), "b".into()], &[1.5, 2.0][..]));
//! # Ok::<(), mtrl_frame::Error>(())
//! ```
//!
//! The crate fits nothing. `mtrl-model` builds on it, and has all that most users need.

#![allow(missing_docs, reason = "most items are public only for mtrl-model")]

mod columns;
mod encode;
mod error;
mod formula;
pub mod limits;
mod notice;
mod options;
mod scale;
mod screen;
mod target;
mod words;

pub use columns::dates::{DateOrder, spell as spell_date};
pub use columns::examples::{Example, Examples, LeftOut, check_size, check_weight};
pub use columns::header::Header;
pub use columns::roles::{LabelColumns, Roles};
pub use columns::spelling::Aliases;
pub use columns::{cells, frequency, label};
pub use encode::Derived;
pub use encode::{
    Draft, Encoded, Encoding, Factor, Feature, Framing, ModelFrame, Role, Source, SpelledOut,
    Tally, Wanted,
};
pub use error::{CellProblem, Error, RoleError, TargetProblem};
pub use formula::error::{FormulaError, FormulaProblem};
pub use formula::syntax::quote;
pub use formula::terms::{Formula, Predictor, RandomTerms, Structure, Term, Terms};
pub use notice::{Notice, Strangers};
pub use options::Options;
pub use scale::{Moments, Running, Scale, finite};
pub use target::{Bounds, Target, check_support, own_units};
pub use words::{brief, counted, quoted, sentence};
