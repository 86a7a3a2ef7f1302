//! A fitted model, which never changes.

use std::path::PathBuf;

use mtrl_model::{
    AdaptOptions, ColumnKind, Fitted, GroupEffects, MeansOptions, PredictOptions, Purpose,
    TaskEffect,
};
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};

use crate::convert::{self, Array, Columns, Keywords, Notices, array, exception, notices};
use crate::run::run;
use crate::study::{self, Shown};
use crate::team::{EmptyPart, team};

/// A stated model of so few rows has no work for a second thread.
const FEW_ROWS: usize = 4096;

/// One effect of every level of a grouping. It becomes a dictionary.
#[derive(IntoPyObject)]
struct LevelEffects<'py> {
    group: String,
    feature: String,
    class: Option<String>,
    levels: Vec<String>,
    /// For each level: the estimate, its standard error and its interval, and in a stated model its deviation with
    /// that deviation's own.
    values: Array<'py>,
}

#[pyclass(frozen, module = "mtrl_learn._native")]
pub struct Model(mtrl_model::Model);

impl Model {
    fn fitted(fitted: Result<Fitted, mtrl_model::Error>) -> PyResult<(Self, Notices)> {
        let fitted = fitted.map_err(exception)?;
        Ok((Self(fitted.model), notices(&fitted.notices)?))
    }
}

#[pymethods]
impl Model {
    #[new]
    fn from_json(py: Python<'_>, contents: &[u8]) -> PyResult<Self> {
        py.detach(|| mtrl_model::Model::from_json(contents)).map(Self).map_err(exception)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyBytes>,)> {
        let contents = py.detach(|| self.0.to_bytes())?;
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
        part: Option<Bound<'_, PyAny>>,
    ) -> PyResult<(Self, Notices)> {
        let (roles, settings) = (convert::roles(roles)?, Keywords(settings).settings()?);
        let table = convert::table(columns)?.with_team(team(part)?);
        let is_brief = roles.formula.is_some() && table.n_rows() <= FEW_ROWS;
        let threads = if is_brief { Some(1) } else { threads };
        let fit = |observer| mtrl_model::Model::fit(table, &roles, &settings, Some(observer));
        match run(py, threads, fit)? {
            Err(mtrl_model::Error::Table(mtrl_frame::Error::EmptyPart)) => {
                Err(EmptyPart::new_err(()))
            }
            fitted => Self::fitted(fitted),
        }
    }

    #[staticmethod]
    fn join(py: Python<'_>, parts: Vec<Bound<'_, Self>>) -> PyResult<Self> {
        let parts = Vec::from_iter(parts.iter().map(|own| &own.get().0));
        py.detach(|| mtrl_model::Model::join(&parts)).map(Self).map_err(exception)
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

    fn update(
        &self,
        py: Python<'_>,
        columns: Columns<'_>,
        targets: Vec<String>,
        threads: Option<usize>,
    ) -> PyResult<(Self, Notices)> {
        let (table, options) = (convert::table(columns)?, AdaptOptions::new().targets(targets));
        Self::fitted(run(py, threads, |observer| self.0.update(table, &options, Some(observer)))?)
    }

    fn is_updatable(&self) -> bool {
        self.0.check_updatable().is_ok()
    }

    /// Arrays by row and output, and for `probabilities` also by class.
    fn predict<'py>(
        &self,
        py: Python<'py>,
        columns: Columns<'_>,
        interval: Option<f64>,
        quantiles: Vec<f64>,
        unknown_task: &str,
        threads: Option<usize>,
    ) -> PyResult<(Bound<'py, PyDict>, Notices)> {
        let mut options =
            PredictOptions::new().unknown_task(unknown_task.parse().map_err(exception)?);
        (options.interval, options.quantiles) = (interval, quantiles);
        let table = convert::table(columns)?;
        let (found, said) =
            run(py, threads, |_| self.0.predict(&table, &options))?.map_err(exception)?;
        let end = |i: usize| Some(found.intervals.as_ref()?.iter().map(|ends| ends[i]).collect());
        let shape = [table.n_rows(), found.width, self.0.classes().len()];
        let by_quantile = [table.n_rows(), found.width, options.quantiles.len()];
        let parts = [
            ("lower", end(0), &shape[..2]),
            ("upper", end(1), &shape[..2]),
            ("quantiles", (by_quantile[2] > 0).then_some(found.quantiles), &by_quantile[..]),
            ("score", Some(found.scores), &shape[..2]),
            match self.0.n_probabilities() {
                1 => ("probability", Some(found.probabilities), &shape[..2]),
                count => ("probabilities", (count > 0).then_some(found.probabilities), &shape[..]),
            },
        ];
        let arrays = PyDict::new(py);
        for (name, values, shape) in parts {
            if let Some(values) = values {
                arrays.set_item(name, array(py, values, shape)?)?;
            }
        }
        Ok((arrays, notices(&said)?))
    }

    /// The columns of `mtrl forecast`, and whether its times are days since 1970 began.
    fn forecast<'py>(
        &self,
        py: Python<'py>,
        horizon: usize,
        interval: Option<f64>,
        quantiles: Vec<f64>,
        threads: Option<usize>,
    ) -> PyResult<(Vec<(String, Array<'py>)>, bool)> {
        let mut options = PredictOptions::new().quantiles(quantiles);
        options.interval = interval;
        let found = run(py, threads, |_| self.0.forecast(horizon, &options))?.map_err(exception)?;
        let (all, rows, count) = (found.predictions, found.tasks.len(), options.quantiles.len());
        let mut columns =
            vec![found.tasks.iter().map(|t| *t as f64).collect(), found.times, all.scores];
        columns.extend(
            all.intervals
                .iter()
                .flat_map(|ends| [0, 1].map(|side| ends.iter().map(|own| own[side]).collect())),
        );
        columns.extend(
            (0..count).map(|j| all.quantiles[j..].iter().step_by(count).copied().collect()),
        );
        let names = ["task".into(), found.time_column, "prediction".into()]
            .into_iter()
            .chain(options.columns());
        let named =
            names.zip(columns).map(|(name, values)| Ok((name, array(py, values, &[rows])?)));
        Ok((named.collect::<PyResult<_>>()?, found.are_dates))
    }

    /// The page of `mtrl forecast --report`, with `columns` as its `--data`.
    fn forecast_page(
        &self,
        py: Python<'_>,
        horizon: usize,
        columns: Option<Columns<'_>>,
        threads: Option<usize>,
    ) -> PyResult<Shown> {
        let table = columns.map(convert::table).transpose()?;
        let page =
            run(py, threads, |_| mtrl_report::forecast_page(&self.0, horizon, table.as_ref()))?
                .map_err(exception)?;
        Shown::new(&self.0.used(), mtrl_report::describe(&self.0), &page, &[])
    }

    /// The row of each target, and the target beside its prediction in the same units.
    fn outcomes<'py>(
        &self,
        py: Python<'py>,
        columns: Columns<'_>,
        targets: Vec<String>,
        threads: Option<usize>,
    ) -> PyResult<(Bound<'py, PyArray1<usize>>, Array<'py>)> {
        let table = convert::table(columns)?;
        let found = run(py, threads, |_| self.0.outcomes(&table, &targets))?;
        let found = found.map_err(exception)?.outcomes;
        let rows: Vec<usize> = found.iter().map(|own| own.row).collect();
        let pairs = found.iter().flat_map(|own| [own.target, own.score]).collect();
        Ok((rows.into_pyarray(py), array(py, pairs, &[found.len(), 2])?))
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
        Ok((array(py, found.into_values(), &shape)?, notices(&said)?))
    }

    fn transform_width(&self) -> PyResult<usize> {
        self.0.transform_width().map_err(exception)
    }

    /// The weights and intercepts of the tasks with these indices, by task and score.
    fn coefficients<'py>(
        &self,
        py: Python<'py>,
        tasks: Vec<usize>,
    ) -> PyResult<(Array<'py>, Array<'py>)> {
        let shape = [tasks.len(), self.0.n_scores(), self.0.feature_names().len()];
        let (mut weights, mut intercepts) = (Vec::new(), Vec::new());
        for task in tasks {
            for score in 0..shape[1] {
                let own = self.0.score_coefficients(Some(task), score).map_err(exception)?;
                weights.extend(own.weights);
                intercepts.push(own.intercept);
            }
        }
        Ok((array(py, weights, &shape)?, array(py, intercepts, &shape[..2])?))
    }

    fn group_effects<'py>(&self, py: Python<'py>) -> PyResult<Vec<LevelEffects<'py>>> {
        let work = |_| self.0.group_effects().map(Vec::from_iter);
        let cells = |own: &TaskEffect| {
            [own.estimate, own.standard_error, own.lower, own.upper]
                .into_iter()
                .chain(own.deviation.into_iter().flatten())
        };
        let convert = |GroupEffects { group, feature, class, levels, effects, .. }| {
            let values: Vec<f64> = effects.iter().flat_map(cells).collect();
            let shape = [levels.len(), values.len() / levels.len()];
            Ok(LevelEffects {
                group,
                feature,
                class,
                levels: levels.to_vec(),
                values: array(py, values, &shape)?,
            })
        };
        run(py, Some(1), work)?.map_err(exception)?.into_iter().map(convert).collect()
    }

    /// What `mtrl means` gives, as JSON and as text.
    fn means(
        &self,
        py: Python<'_>,
        of: Vec<String>,
        by: Vec<String>,
        at: Vec<(String, String)>,
        slope: Option<String>,
    ) -> PyResult<(String, String)> {
        let mut options = MeansOptions::of(of);
        (options.by, options.at, options.slope) = (by, at, slope);
        let means = run(py, None, |_| self.0.means(&options))?.map_err(exception)?;
        Ok((convert::json(&means)?, mtrl_report::means_text(&self.0, &means)))
    }

    /// The same for `mtrl compare`.
    fn compare(&self, other: &Self) -> PyResult<(String, String)> {
        let comparison = self.0.compare(&other.0).map_err(exception)?;
        Ok((convert::json(&comparison)?, mtrl_report::comparison_text(&comparison)))
    }

    fn atoms<'py>(&self, py: Python<'py>) -> PyResult<Array<'py>> {
        let atoms = self.0.atoms();
        array(py, atoms.concat(), &[atoms.len(), self.0.feature_names().len()])
    }

    fn tasks(&self) -> Vec<String> {
        self.0.tasks().to_vec()
    }

    /// The model's own spelling of each of these tasks, if it has the task.
    fn find_tasks(&self, names: Vec<String>) -> Vec<Option<String>> {
        let find = |name: &String| Some(self.0.tasks()[self.0.task_index(name)?].clone());
        names.iter().map(find).collect()
    }

    /// Whether each text is the very name of a task, a level or a class.
    fn has_names(&self, texts: Vec<String>) -> Vec<bool> {
        texts.iter().map(|text| self.0.has_name(text)).collect()
    }

    /// The columns that the features are made of.
    fn feature_columns(&self) -> Vec<String> {
        self.0.feature_columns().into_iter().map(|(name, _)| name).collect()
    }

    /// How each column of a later table is to be read, if it is needed to `transform`, `predict` or `score`.
    fn column_kinds(
        &self,
        header: Vec<String>,
        purpose: &str,
    ) -> PyResult<Vec<Option<&'static str>>> {
        let purpose = match purpose {
            "transform" => Purpose::Transform,
            "predict" => Purpose::Predict,
            _ => Purpose::Score,
        };
        let name = |kind| match kind {
            ColumnKind::Skip => None,
            ColumnKind::Number => Some("number"),
            ColumnKind::Text | ColumnKind::Id => Some("label"),
            _ => Some("any"),
        };
        let kinds = self.0.column_kinds(&header, purpose).map_err(exception)?;
        Ok(kinds.into_iter().map(name).collect())
    }

    fn column_importances(&self) -> Option<std::collections::BTreeMap<String, f64>> {
        self.0.column_importances()
    }

    fn summary(&self) -> PyResult<String> {
        convert::json(&self.0.summary())
    }

    /// What `mtrl inspect` shows, with `columns` as its `--data`.
    fn inspect(
        &self,
        py: Python<'_>,
        columns: Option<Columns<'_>>,
        threads: Option<usize>,
    ) -> PyResult<Shown> {
        let table = columns.map(convert::table).transpose()?;
        run(py, threads, |observer| study::inspect(&self.0, table.as_ref(), observer))?
    }
}
