//! Python values as the library's types, and its errors as exceptions.

use std::fmt::Display;
use std::str::FromStr;

use mtrl_model::{
    Column, ColumnKind, Error, Labels, Notice, Roles, Settings, SparseRows, Table, Time,
    UnknownName,
};
use numpy::{IntoPyArray, PyArrayDyn, PyArrayMethods, PyReadonlyArray1};
use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde::Serialize;

pub fn value_error(error: impl Display) -> PyErr {
    PyValueError::new_err(error.to_string())
}

pub fn exception(error: impl Into<mtrl_evaluate::Error>) -> PyErr {
    match error.into() {
        mtrl_evaluate::Error::Model(Error::Write(error)) => PyOSError::new_err(error.to_string()),
        error => value_error(error),
    }
}

pub fn json(value: &impl Serialize) -> PyResult<String> {
    serde_json::to_string(value).map_err(value_error)
}

pub type Array<'py> = Bound<'py, PyArrayDyn<f64>>;

pub fn array<'py>(py: Python<'py>, values: Vec<f64>, shape: &[usize]) -> PyResult<Array<'py>> {
    values.into_pyarray(py).reshape(shape)
}

/// Each notice's JSON, its sentence, and whether it is a warning.
pub type Notices = Vec<(String, String, bool)>;

pub fn notices(notices: &[Notice]) -> PyResult<Notices> {
    notices.iter().map(|own| Ok((json(own)?, own.to_string(), own.is_warning()))).collect()
}

/// Times as NumPy holds them.
#[derive(FromPyObject)]
pub struct Ticks<'py> {
    /// The least integer is a gap.
    counts: PyReadonlyArray1<'py, i64>,
    /// The length of one.
    nanoseconds: i64,
    are_spans: bool,
    /// If moments have a zone, the seconds by which its clocks are ahead of UTC.
    offsets: Option<PyReadonlyArray1<'py, i32>>,
}

impl Ticks<'_> {
    pub fn times(&self) -> Result<Vec<Option<Time>>, mtrl_data::Error> {
        let offsets = self.offsets.as_ref().map(|all| all.as_array());
        let time = |(i, count): (usize, &i64)| {
            let (ticks, offset) = (
                i128::from(*count) * i128::from(self.nanoseconds),
                offsets.and_then(|all| all.get(i).copied()),
            );
            let found =
                if self.are_spans { Time::span(ticks) } else { Time::moment(ticks, offset) };
            let too_far = || {
                mtrl_data::Error::Value(
                    "a date is too far from today; make it a missing value".into(),
                )
            };
            (*count != i64::MIN).then(|| found.ok_or_else(too_far)).transpose()
        };
        self.counts.as_array().iter().enumerate().map(time).collect()
    }
}

/// Numbers with NaN for a gap, or levels and codes with −1 for a gap. A typed column also has its levels in order.
#[derive(FromPyObject)]
pub enum Cells<'py> {
    Numbers(PyReadonlyArray1<'py, f64>),
    Text(Vec<String>, PyReadonlyArray1<'py, i32>),
    Ordered(Vec<String>, PyReadonlyArray1<'py, i32>, Vec<String>),
    Times(Ticks<'py>),
    /// Not one column but all the features: their number, and the rows' starts, columns and values.
    Sparse(
        usize,
        PyReadonlyArray1<'py, usize>,
        PyReadonlyArray1<'py, u32>,
        PyReadonlyArray1<'py, f64>,
    ),
}

pub type Columns<'py> = Vec<(String, Cells<'py>)>;

pub fn table(given: Columns<'_>) -> PyResult<Table> {
    gather(given).map_err(value_error)
}

fn gather(given: Columns<'_>) -> Result<Table, mtrl_data::Error> {
    let (mut columns, mut sparse) = (Vec::new(), None);
    for (name, cells) in given {
        match cells {
            Cells::Numbers(values) => {
                columns.push((name, Column::Numbers(values.as_array().to_vec())))
            }
            Cells::Text(levels, codes) => {
                columns.push((name, Column::Text(labels(&levels, &codes)?)))
            }
            Cells::Ordered(levels, codes, order) => {
                columns.push((name, Column::Text(labels(&levels, &codes)?.with_order(order))))
            }
            Cells::Times(ticks) => columns.push((name, Column::Times(ticks.times()?))),
            Cells::Sparse(width, starts, places, values) => {
                sparse = Some(SparseRows::new(
                    width,
                    starts.as_array().to_vec(),
                    places.as_array().to_vec(),
                    values.as_array().to_vec(),
                )?);
            }
        }
    }
    sparse.into_iter().try_fold(Table::new(columns)?, Table::with_sparse)
}

fn labels(
    levels: &[String],
    codes: &PyReadonlyArray1<'_, i32>,
) -> Result<Labels, mtrl_data::Error> {
    let code = |code: &i32| u32::try_from(*code).unwrap_or(Labels::MISSING);
    Labels::from_codes(levels, &Vec::from_iter(codes.as_array().iter().map(code)))
}

/// Keyword arguments, where `None` means absent.
pub struct Keywords<'a, 'py>(pub &'a Bound<'py, PyDict>);

impl<'py> Keywords<'_, 'py> {
    fn get<T: FromPyObjectOwned<'py>>(&self, key: &str, allowed: &str) -> PyResult<Option<T>> {
        let Some(value) = self.0.get_item(key)?.filter(|value| !value.is_none()) else {
            return Ok(None);
        };
        let refuse = |_| value_error(format!("{key} is {value:?}, but must be {allowed}"));
        value.extract().map(Some).map_err(refuse)
    }

    pub fn number(&self, key: &str) -> PyResult<Option<f64>> {
        self.get(key, "a number")
    }

    pub fn count<T: FromPyObjectOwned<'py>>(&self, key: &str) -> PyResult<Option<T>> {
        self.get(key, "an integer, 0 or more")
    }

    pub fn switch(&self, key: &str) -> PyResult<Option<bool>> {
        self.get(key, "True or False")
    }

    pub fn text(&self, key: &str) -> PyResult<Option<String>> {
        self.get(key, "a string")
    }

    pub fn choice<T: FromStr<Err = UnknownName>>(&self, key: &str) -> PyResult<Option<T>> {
        self.text(key)?.map(|name| name.parse().map_err(exception)).transpose()
    }

    /// The argument `key`, read by `read`, which must be there.
    pub fn need<T>(&self, read: fn(&Self, &str) -> PyResult<Option<T>>, key: &str) -> PyResult<T> {
        read(self, key)?.ok_or_else(|| value_error(format!("{key} must not be None")))
    }

    pub fn choices<T: FromStr<Err = UnknownName>>(&self, key: &str) -> PyResult<Vec<T>> {
        let names: Option<Vec<String>> = self.get(key, "a sequence of names")?;
        names.iter().flatten().map(|name| name.parse().map_err(exception)).collect()
    }

    pub fn settings(&self) -> PyResult<Settings> {
        let mut settings = Settings::new(self.need(Self::choice, "model")?);
        settings.loss = self.choice("loss")?;
        settings.zeros = self.switch("zeros")?.unwrap_or_default();
        settings.hurdle = self.switch("hurdle")?.unwrap_or_default();
        settings.rank = self.count("rank")?;
        settings.penalty = self.number("penalty")?;
        settings.shared_penalty = self.number("shared_penalty")?;
        settings.head_norm = self.number("head_norm")?;
        settings.intercept_penalty = self.number("intercept_penalty")?;
        settings.margin = self.number("margin")?;
        settings.constraint = self.choice("constraint")?;
        settings.activation = self.choice("activation")?;
        settings.solver = self.choice("solver")?;
        settings.layers = self.get("layers", "a sequence of integers")?;
        settings.bandwidth = self.number("bandwidth")?;
        settings.landmarks = self.count("landmarks")?;
        settings.slopes = self.get("slopes", "a sequence of names")?;
        settings.method = self.choice("method")?;
        settings.season = self.number("season")?;
        settings.task_prior = self.choice("task_prior")?;
        settings.clusters = self.count("clusters")?;
        let edges = self
            .0
            .get_item("edges")?
            .filter(|own| !own.is_none())
            .map(|own| table(own.extract()?))
            .transpose()?;
        settings.neighbours =
            edges.as_ref().map(mtrl_model::Neighbours::new).transpose().map_err(exception)?;
        settings.intercept = self.need(Self::switch, "intercept")?;
        settings.standardize = self.need(Self::switch, "standardize")?;
        settings.tolerance = self.number("tolerance")?;
        settings.max_iterations = self.count("max_iterations")?;
        settings.seed = self.need(Self::count, "seed")?;
        Ok(settings)
    }
}

pub fn roles(json: &str) -> PyResult<Roles> {
    serde_json::from_str(json).map_err(value_error)
}

/// An error unless the settings go with each other, whatever the data.
#[pyfunction]
pub fn check_settings(settings: &Bound<'_, PyDict>) -> PyResult<()> {
    Keywords(settings).settings()?.validate().map_err(exception)
}

/// The index of the column called `name`, by the command's rule for names.
#[pyfunction]
pub fn find_column(header: Vec<String>, name: &str) -> PyResult<Option<usize>> {
    mtrl_data::find_name(&header, name).map_err(value_error)
}

/// The columns that the left side of a formula reads.
#[pyfunction]
pub fn target_columns(formula: &str) -> PyResult<Vec<String>> {
    Ok(mtrl_model::Formula::parse(formula).map_err(value_error)?.target_columns())
}

/// How each column of a training table is to be read, if at all.
#[pyfunction]
pub fn column_kinds(header: Vec<String>, given: &str) -> PyResult<Vec<Option<&'static str>>> {
    let name = |kind| match kind {
        ColumnKind::Skip => None,
        ColumnKind::Number => Some("number"),
        ColumnKind::Text | ColumnKind::Id => Some("label"),
        ColumnKind::Target => Some("target"),
        _ => Some("any"),
    };
    Ok(roles(given)?.column_kinds(&header).map_err(exception)?.into_iter().map(name).collect())
}
