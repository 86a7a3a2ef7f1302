//! `mtrl_learn._native`: arrays in, arrays and JSON out. The estimators that users call are in
//! `python/mtrl_learn`.

#![cfg(feature = "python")]

mod convert;
mod model;
mod run;
mod spell;
mod study;
mod team;
mod theory;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::convert::{check_settings, column_kinds, find_column, target_columns};
    #[pymodule_export]
    use super::model::Model;
    #[pymodule_export]
    use super::spell::{spell_numbers, spell_times, tidy};
    #[pymodule_export]
    use super::study::{evaluate, growth, pac_bayes};
    #[pymodule_export]
    use super::team::{EmptyPart, task_columns};
    #[pymodule_export]
    use super::theory::{bounds, data_bounds, plan};
    use super::*;

    /// Runs the `mtrl` command, and returns its exit status.
    #[pyfunction]
    fn command(py: Python<'_>, arguments: Vec<std::ffi::OsString>) -> u8 {
        py.detach(|| mtrl_cli::run(arguments))
    }

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }
}
