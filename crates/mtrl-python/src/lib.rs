//! `mtrl_learn._native`: arrays in, arrays and JSON out. The estimators that users call are in
//! `python/mtrl_learn`.

#![cfg(feature = "python")]

mod convert;
mod model;
mod run;
mod theory;

use pyo3::prelude::*;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<model::Model>()?;
    module.add_function(wrap_pyfunction!(theory::bounds, module)?)?;
    module.add_function(wrap_pyfunction!(theory::data_bounds, module)?)?;
    module.add_function(wrap_pyfunction!(theory::plan, module)?)
}
