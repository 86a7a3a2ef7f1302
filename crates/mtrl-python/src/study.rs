//! What `mtrl inspect`, `mtrl evaluate` and `mtrl plan DATA` find, as `mtrl-report` shows it.

use std::sync::Arc;

use mtrl_evaluate::{EvaluateOptions, Evaluation, Growth, Review};
use mtrl_model::{Model, Notice, Observer, Scores, Table};
use mtrl_report::{Inspection, Page};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde::Serialize;

use crate::convert::{self, Columns, Keywords, Notices, exception};
use crate::run::run;

/// One result in each of its forms. It becomes a dictionary.
#[derive(IntoPyObject)]
pub struct Shown {
    json: String,
    text: String,
    /// The page's body, for a notebook.
    fragment: String,
    page: String,
    notices: Notices,
}

impl Shown {
    pub fn new(
        value: &impl Serialize,
        text: String,
        page: &Page,
        notices: &[Notice],
    ) -> PyResult<Self> {
        Ok(Self {
            json: convert::json(value)?,
            text,
            fragment: page.to_fragment(),
            page: page.to_html(),
            notices: convert::notices(notices)?,
        })
    }
}

#[derive(Serialize)]
struct Scored<'a> {
    #[serde(flatten)]
    inspection: Inspection<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    scores: Option<Scores>,
}

pub fn inspect(
    model: &Model,
    table: Option<&Table>,
    observer: Arc<dyn Observer>,
) -> PyResult<Shown> {
    let scored = table.map(|table| model.score(table)).transpose().map_err(exception)?;
    let (scores, notices) = scored.unzip();
    let review = table.map(|table| Review::new(model, table, Some(observer)));
    let inspection = Inspection::new(model);
    let page = inspection.page(review.transpose().map_err(exception)?.as_ref());
    let mut text = inspection.text();
    text.extend(
        scores.iter().map(|own| {
            format!("\n\nOn the rows that were given\n{}", mtrl_report::scores_text(own))
        }),
    );
    Shown::new(&Scored { inspection, scores }, text, &page, &notices.unwrap_or_default())
}

#[pyfunction]
pub fn evaluate(
    py: Python<'_>,
    columns: Columns<'_>,
    test: Option<Columns<'_>>,
    roles: &str,
    keywords: &Bound<'_, PyDict>,
    threads: Option<usize>,
) -> PyResult<Shown> {
    let (roles, given) = (convert::roles(roles)?, Keywords(keywords));
    let options = EvaluateOptions::new()
        .models(given.choices("models")?)
        .settings(given.settings()?)
        .folds(given.need(Keywords::count, "folds")?);
    let (table, test) = (convert::table(columns)?, test.map(convert::table).transpose()?);
    let work = |observer: Arc<dyn Observer>| {
        let found =
            Evaluation::run(&table, test.as_ref(), &roles, &options, Some(observer.clone()))?;
        let page = mtrl_report::evaluation_page(None, &found, &table, &roles, Some(observer))?;
        Ok::<_, mtrl_evaluate::Error>((found, page))
    };
    let (found, page) = run(py, threads, work)?.map_err(exception)?;
    Shown::new(&found, mtrl_report::evaluation_text(&found), &page, &found.notices)
}

#[pyfunction]
pub fn growth(
    py: Python<'_>,
    columns: Columns<'_>,
    roles: &str,
    keywords: &Bound<'_, PyDict>,
    threads: Option<usize>,
) -> PyResult<Shown> {
    let (roles, settings) = (convert::roles(roles)?, Keywords(keywords).settings()?);
    let table = convert::table(columns)?;
    let work = |observer| Growth::measure(&table, &roles, &settings, Some(observer));
    let found = run(py, threads, work)?.map_err(exception)?;
    let page = mtrl_report::growth_page(None, &found);
    Shown::new(&found, mtrl_report::growth_text(&found), &page, &found.notices)
}

/// What `mtrl bounds pac-bayes` gives, as JSON and as text.
#[pyfunction]
pub fn pac_bayes(
    py: Python<'_>,
    columns: Columns<'_>,
    roles: &str,
    delta: f64,
    seed: u64,
    threads: Option<usize>,
) -> PyResult<(String, String)> {
    let (roles, table) = (convert::roles(roles)?, convert::table(columns)?);
    let work = |observer| mtrl_evaluate::PacBayes::run(&table, &roles, delta, seed, Some(observer));
    let (found, _) = run(py, threads, work)?.map_err(exception)?;
    Ok((convert::json(&found)?, found.report.to_string()))
}
