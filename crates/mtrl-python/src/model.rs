//! A fitted model, which never changes.

use std::path::PathBuf;

use mtrl_model::{AdaptOptions, Fitted, Notice, PredictOptions};
use numpy::{IntoPyArray, PyArray1, PyArray2, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};

use crate::convert::{self, Columns, Keywords, exception};
use crate::run::run;

/// Each notice's text, whether it is a warning, and whether it is about convergence.
type Notices = Vec<(String, bool, bool)>;
type Array<'py> = Bound<'py, PyArray2<f64>>;

fn notices(notices: Vec<Notice>) -> Notices {
    let parts = |notice: Notice| {
        (notice.to_string(), notice.is_warning(), matches!(notice, Notice::NotConverged { .. }))
    };
    notices.into_iter().map(parts).collect()
}

fn array(py: Python<'_>, values: Vec<f64>, shape: [usize; 2]) -> PyResult<Array<'_>> {
    values.into_pyarray(py).reshape(shape)
}

#[pyclass(frozen, module = "mtrl_learn._native")]
pub struct Model(mtrl_model::Model);

impl Model {
    fn fitted(fitted: Result<Fitted, mtrl_model::Error>) -> PyResult<(Self, Notices)> {
        let fitted = fitted.map_err(exception)?;
        Ok((Self(fitted.model), notices(fitted.notices)))
    }
}

#[pymethods]
impl Model {
    #[new]
    fn from_json(py: Python<'_>, contents: &[u8]) -> PyResult<Self> {
        py.detach(|| mtrl_model::Model::from_json(contents)).map(Self).map_err(exception)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyBytes>,)> {
        let mut contents = Vec::new();
        py.detach(|| self.0.write_json(&mut contents))?;
        Ok((PyBytes::new(py, &contents),))
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        py.detach(|| mtrl_model::Model::load(path)).map(Self).map_err(exception)
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        py.detach(|| self.0.save(path)).map_err(exception)
    }

    #[staticmethod]
    fn fit(
        py: Python<'_>,
        columns: Columns<'_>,
        roles: &str,
        settings: &Bound<'_, PyDict>,
        threads: Option<usize>,
    ) -> PyResult<(Self, Notices)> {
        let (roles, settings) = (convert::roles(roles)?, Keywords(settings).settings()?);
        let table = convert::table(columns)?;
        let fit = |observer| mtrl_model::Model::fit(table, &roles, &settings, Some(observer));
        Self::fitted(run(py, threads, fit)?)
    }

    fn adapt(
        &self,
        py: Python<'_>,
        columns: Columns<'_>,
        targets: Vec<String>,
        replace: bool,
        threads: Option<usize>,
    ) -> PyResult<(Self, Notices)> {
        let options = AdaptOptions::new().targets(targets).replace(replace);
        let table = convert::table(columns)?;
        Self::fitted(run(py, threads, |observer| self.0.adapt(table, &options, Some(observer)))?)
    }

    /// Arrays with a row for each row of `columns`, under the names of `mtrl predict`'s columns.
    fn predict<'py>(
        &self,
        py: Python<'py>,
        columns: Columns<'_>,
        interval: Option<f64>,
        unknown_task: &str,
        threads: Option<usize>,
    ) -> PyResult<(Bound<'py, PyDict>, Notices)> {
        let mut options =
            PredictOptions::new().unknown_task(unknown_task.parse().map_err(exception)?);
        options.interval = interval;
        let table = convert::table(columns)?;
        let (found, said) =
            run(py, threads, |_| self.0.predict(&table, &options))?.map_err(exception)?;
        let end = |i: usize| Some(found.intervals.as_ref()?.iter().map(|ends| ends[i]).collect());
        let parts = [
            ("lower", end(0)),
            ("upper", end(1)),
            ("score", Some(found.scores)),
            ("probability", found.probabilities),
        ];
        let arrays = PyDict::new(py);
        for (name, values) in parts.into_iter().filter_map(|(name, values)| Some((name, values?))) {
            arrays.set_item(name, array(py, values, [table.n_rows(), found.width])?)?;
        }
        Ok((arrays, notices(said)))
    }

    fn transform<'py>(
        &self,
        py: Python<'py>,
        columns: Columns<'_>,
        threads: Option<usize>,
    ) -> PyResult<(Array<'py>, Notices)> {
        let table = convert::table(columns)?;
        let (found, said) = run(py, threads, |_| self.0.transform(&table))?.map_err(exception)?;
        let shape = [found.n_rows(), found.n_columns()];
        Ok((array(py, found.into_values(), shape)?, notices(said)))
    }

    fn transform_width(&self) -> PyResult<usize> {
        self.0.transform_width().map_err(exception)
    }

    /// The weights and intercepts of the tasks with these indices.
    fn coefficients<'py>(
        &self,
        py: Python<'py>,
        tasks: Vec<usize>,
    ) -> PyResult<(Array<'py>, Bound<'py, PyArray1<f64>>)> {
        let (mut weights, mut intercepts) = (Vec::new(), Vec::new());
        for task in &tasks {
            let own = self.0.coefficients(Some(*task)).map_err(exception)?;
            weights.extend(own.weights);
            intercepts.push(own.intercept);
        }
        let shape = [tasks.len(), self.0.learned().dim()];
        Ok((array(py, weights, shape)?, intercepts.into_pyarray(py)))
    }

    fn atoms<'py>(&self, py: Python<'py>) -> PyResult<Array<'py>> {
        let atoms = self.0.atoms();
        array(py, atoms.concat(), [atoms.len(), self.0.learned().dim()])
    }

    fn tasks(&self) -> Vec<String> {
        self.0.tasks().to_vec()
    }

    fn summary(&self) -> PyResult<String> {
        convert::json(&self.0.summary())
    }
}
