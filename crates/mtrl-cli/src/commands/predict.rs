//! `mtrl predict`.

use std::path::PathBuf;

use mtrl_data::{Labels, Table, find_name};
use mtrl_io::Writer;
use mtrl_model::{Model, PredictOptions, Predictions, Purpose, Support, UnknownTask};

use crate::exit::usage;
use crate::flags::Compute;
use crate::models;
use crate::rows::{Job, RowFlags};
use crate::settings::choice;
use crate::table::FileFlags;

/// Predict each row of a table, as CSV
///
/// The columns are task and prediction. Two-class models add score and, with the logistic loss, the
/// probability of the positive class; binomial ones add probability; ordinal and multiclass ones add
/// probability_CLASS for each class. A model fitted on a wide table writes one column per task.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  mtrl predict model.json test.csv -o predictions.csv
  mtrl predict model.json test.csv --keep y --interval 0.9")]
pub struct Args {
    /// The model
    model: PathBuf,
    /// The rows to predict, which need no target; - is stdin
    data: PathBuf,
    #[command(flatten)]
    rows: RowFlags,
    /// Add lower and upper ends that hold the target with this probability
    #[arg(long, value_name = "P", allow_negative_numbers = true)]
    interval: Option<f64>,
    /// Add the values that the target stays at or below with these probabilities
    #[arg(long, value_name = "P,Q", value_delimiter = ',', allow_negative_numbers = true)]
    quantiles: Vec<f64>,
    /// For a task that the model lacks: predict from what tasks share, or stop
    #[arg(long, value_name = "RULE", default_value_t)]
    #[arg(value_parser = choice(UnknownTask::ALL, UnknownTask::name))]
    unknown_task: UnknownTask,
    /// Write only this for each task, as for a wide classifier's probabilities
    #[arg(long, value_name = "WHAT")]
    value: Option<Value>,
    #[command(flatten)]
    file: FileFlags,
    #[command(flatten)]
    compute: Compute,
}

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
enum Value {
    Prediction,
    Score,
    Probability,
}

impl Value {
    fn name(self) -> &'static str {
        match self {
            Self::Prediction => "prediction",
            Self::Score => "score",
            Self::Probability => "probability",
        }
    }

    /// The names of its columns, which in a wide table are called after their `task`.
    fn columns(self, model: &Model, task: Option<&str>) -> Vec<String> {
        let stem = task.unwrap_or(self.name());
        match self == Self::Probability && model.n_probabilities() > 1 {
            true => model.classes().iter().map(|class| format!("{stem}_{class}")).collect(),
            false => vec![stem.to_owned()],
        }
    }
}

pub fn run(args: Args) -> anyhow::Result<()> {
    args.compute.start()?;
    let writer = args.rows.writer(&[&args.model, &args.data])?;
    let model = models::load(&args.model)?;
    let mut options =
        PredictOptions::new().unknown_task(args.unknown_task).quantiles(args.quantiles);
    options.interval = args.interval;
    let mut predictor = model.predictor(&options)?;
    let values = values(&model, args.value)?;

    let (reader, kinds) = args.file.open_for(&args.data, &model, Purpose::Predict)?;
    let roles = model.roles();
    let ends = options.columns();
    let (task, results) = if model.is_wide() {
        let columns = |task: &String| {
            let ends = ends.iter().map(|end| format!("{task}_{end}"));
            values[0].columns(&model, Some(task)).into_iter().chain(ends).collect::<Vec<_>>()
        };
        (None, roles.targets.iter().flat_map(columns).collect())
    } else {
        let names = values.iter().flat_map(|value| value.columns(&model, None));
        let copied = find_name(reader.names(), &roles.task)?;
        let computed = copied.is_none().then(|| "task".to_owned());
        (copied, computed.into_iter().chain(names).chain(ends).collect())
    };
    // A formula may compute its tasks.
    let tasks_of = |chunk: &Table| {
        (task.is_none() && !model.is_wide()).then(|| model.tasks_of(chunk)).transpose()
    };
    let job = Job { reader, kinds, task, results, doing: "predicting" };
    let write = |(predictions, tasks): &(Predictions, Option<Labels>),
                 row: usize,
                 writer: &mut Writer<'_>| {
        if let Some(tasks) = tasks {
            writer.text(tasks.get(row).unwrap_or_default());
        }
        for at in row * predictions.width..(row + 1) * predictions.width {
            write_one(&model, predictions, at, &values, writer);
        }
    };
    args.rows.stream(
        job,
        writer,
        |chunk| Ok((predictor.predict(chunk)?, tasks_of(chunk)?)),
        write,
    )?;
    models::tell(&predictor.notices());
    Ok(())
}

/// What to write for each prediction.
fn values(model: &Model, asked: Option<Value>) -> anyhow::Result<Vec<Value>> {
    let mut all = vec![Value::Prediction];
    all.extend((model.support() == Support::TwoClasses).then_some(Value::Score));
    all.extend((model.n_probabilities() > 0).then_some(Value::Probability));
    match asked {
        Some(value) if all.contains(&value) => Ok(vec![value]),
        Some(value) => {
            let (name, loss) = (value.name(), model.loss());
            Err(usage(format!("--value {name} does not apply to a model with the {loss} loss")))
        }
        None if model.is_wide() => Ok(vec![Value::Prediction]),
        None => Ok(all),
    }
}

fn write_one(
    model: &Model,
    all: &Predictions,
    at: usize,
    values: &[Value],
    writer: &mut Writer<'_>,
) {
    let score = all.scores[at];
    for value in values {
        match (value, model.class_of(score)) {
            (Value::Prediction, Some(class)) => {
                writer.text(class);
            }
            (Value::Prediction | Value::Score, _) => {
                writer.number(score);
            }
            (Value::Probability, _) => {
                let count = model.n_probabilities();
                for probability in &all.probabilities[at * count..][..count] {
                    writer.number(*probability);
                }
            }
        }
    }
    if let Some(intervals) = &all.intervals {
        writer.number(intervals[at][0]).number(intervals[at][1]);
    }
    let count = all.quantiles.len() / all.scores.len();
    for quantile in &all.quantiles[at * count..][..count] {
        writer.number(*quantile);
    }
}
