//! What R may ask. Each request is a subcommand of `mtrl`, or a part of one.

use std::path::PathBuf;
use std::sync::Arc;

use mtrl_evaluate::{EvaluateOptions, Evaluation};
use mtrl_model::{
    AdaptOptions, Fitted, Model, Neighbours, Notice, Observer, PredictOptions, Predictions, Roles,
    Settings, Support, Table,
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::stated;
use crate::worker::Failure;

/// Those that fit take their rows as the first table, and any neighbours as the second.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Request {
    Fit { roles: Roles, settings: Settings },
    Evaluate { roles: Roles, settings: Settings, folds: usize },
    Update {},
    Predict { interval: Option<f64>, quantiles: Vec<f64> },
    Forecast { horizon: usize, interval: Option<f64>, quantiles: Vec<f64> },
    Inspect {},
    Parts {},
    Test { hypothesis: Vec<Vec<f64>> },
    Read { path: PathBuf },
    Write { path: PathBuf },
}

pub struct Answer {
    /// An object with the `value` and the `notices`.
    pub json: String,
    /// The bytes of any new model.
    pub model: Vec<u8>,
}

impl Answer {
    fn new(value: Value, notices: &[Notice]) -> Self {
        let notices = Vec::from_iter(
            notices
                .iter()
                .map(|own| json!({"text": own.to_string(), "is_warning": own.is_warning()})),
        );
        Self { json: json!({"value": value, "notices": notices}).to_string(), model: Vec::new() }
    }

    fn of_model(model: &Model, notices: &[Notice]) -> Result<Self, Failure> {
        let inspection = mtrl_report::Inspection::new(model);
        Ok(Self { model: model.to_bytes()?, ..Self::new(json!(inspection), notices) })
    }
}

impl Request {
    pub fn answer(
        self,
        bytes: &[u8],
        tables: Vec<Table>,
        observer: Arc<dyn Observer>,
    ) -> Result<Answer, Failure> {
        let (model, mut tables, observer) =
            (|| Model::from_json(bytes), tables.into_iter(), Some(observer));
        let (rows, edges) = (tables.next().ok_or("there is no table"), tables.next());
        let with_edges = |mut settings: Settings| {
            settings.neighbours = edges.as_ref().map(Neighbours::new).transpose()?;
            Ok::<_, Failure>(settings)
        };
        let fitted = |Fitted { model, notices, .. }| Answer::of_model(&model, &notices);
        let plain = |value: Value| Ok(Answer::new(value, &[]));
        match self {
            Self::Fit { roles, settings } => {
                fitted(Model::fit(rows?, &roles, &with_edges(settings)?, observer)?)
            }
            Self::Update {} => fitted(model()?.update(rows?, &AdaptOptions::new(), observer)?),
            Self::Evaluate { roles, settings, folds } => {
                let options = EvaluateOptions::new().settings(with_edges(settings)?).folds(folds);
                let found = Evaluation::run(&rows?, None, &roles, &options, observer)?;
                Ok(Answer::new(
                    json!({"text": mtrl_report::evaluation_text(&found), "result": found}),
                    &found.notices,
                ))
            }
            Self::Predict { interval, quantiles } => {
                let (model, options) = (model()?, options(interval, quantiles));
                let (found, notices) = model.predict(&rows?, &options)?;
                Ok(Answer::new(json!(columns(&model, &found, &options)), &notices))
            }
            Self::Forecast { horizon, interval, quantiles } => {
                let (model, options) = (model()?, options(interval, quantiles));
                let found = model.forecast(horizon, &options)?;
                let tasks = Vec::from_iter(found.tasks.iter().map(|t| &model.tasks()[*t]));
                let leading =
                    [column("task", json!(tasks)), column(&found.time_column, json!(found.times))];
                plain(
                    json!({"are_dates": found.are_dates, "columns": ([&leading[..], &columns(&model, &found.predictions, &options)].concat())}),
                )
            }
            Self::Inspect {} => plain(json!(mtrl_report::Inspection::new(&model()?).text())),
            Self::Parts {} => plain(stated::parts(&model()?)?),
            Self::Test { hypothesis } => plain(stated::test(&model()?, &hypothesis)?),
            Self::Read { path } => Answer::of_model(&Model::load(path)?, &[]),
            Self::Write { path } => plain(json!(model()?.save(path)?)),
        }
    }
}

fn options(interval: Option<f64>, quantiles: Vec<f64>) -> PredictOptions {
    let mut options = PredictOptions::new().quantiles(quantiles);
    options.interval = interval;
    options
}

fn column(name: &str, values: Value) -> Value {
    json!({"name": name, "values": values})
}

/// The columns of `mtrl predict`. A wide model has each for one task after another, row by row.
fn columns(model: &Model, found: &Predictions, options: &PredictOptions) -> Vec<Value> {
    let each = |all: &[f64], j: usize, count: usize| {
        json!(Vec::from_iter(all.iter().skip(j).step_by(count)))
    };
    let mut columns = vec![match model.classes() {
        [] => column("prediction", json!(found.scores)),
        _ => column(
            "prediction",
            json!(Vec::from_iter(found.scores.iter().map(|own| model.class_of(*own)))),
        ),
    }];
    columns.extend(
        (model.support() == Support::TwoClasses).then(|| column("score", json!(found.scores))),
    );
    let count = model.n_probabilities();
    let name = |j: usize| {
        if count > 1 { format!("probability_{}", model.classes()[j]) } else { "probability".into() }
    };
    columns.extend((0..count).map(|j| column(&name(j), each(&found.probabilities, j, count))));
    let ends =
        found.intervals.iter().flat_map(|all| [0, 1].map(|side| each(all.as_flattened(), side, 2)));
    let quantiles =
        (0..options.quantiles.len()).map(|j| each(&found.quantiles, j, options.quantiles.len()));
    columns.extend(
        options
            .columns()
            .iter()
            .zip(ends.chain(quantiles))
            .map(|(name, values)| column(name, values)),
    );
    columns
}
