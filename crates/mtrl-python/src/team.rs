//! One part of a fit across machines. Its messages go through a Python object.

use mtrl_data::{Exchange, Team};
use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::convert::{exception, roles};

pyo3::create_exception!(mtrl_learn._native, EmptyPart, pyo3::exceptions::PyValueError);

/// A `mtrl_learn._parts.Part`, which raises once the fit is called off.
struct Part(Py<PyAny>);

impl Exchange for Part {
    fn sum(&self, own: Vec<f64>, step: usize) -> Option<Vec<f64>> {
        Python::attach(|py| {
            let sums = self.0.call_method1(py, "exchange", (own.into_pyarray(py), step)).ok()?;
            Some(sums.extract::<PyReadonlyArray1<'_, f64>>(py).ok()?.as_array().to_vec())
        })
    }

    fn gather(&self, own: Vec<u8>, step: usize) -> Option<Vec<Vec<u8>>> {
        Python::attach(|py| {
            let all = self.0.call_method1(py, "exchange", (PyBytes::new(py, &own), step)).ok()?;
            all.extract(py).ok()
        })
    }
}

/// The team of a `part`, if there is one.
pub fn team(part: Option<Bound<'_, PyAny>>) -> PyResult<Team> {
    part.map_or(Ok(Team::ALONE), |part| {
        Ok(Team::new(part.getattr("number")?.extract()?, Part(part.unbind())))
    })
}

/// The columns of `header` that say which task a row has, under roles with this `formula`.
#[pyfunction]
pub fn task_columns(header: Vec<String>, formula: &str, given: &str) -> PyResult<Vec<String>> {
    let framing = mtrl_frame::Framing::new(formula, &roles(given)?, &header);
    Ok(framing.map_err(|error| exception(mtrl_model::Error::from(error)))?.task_sources())
}
