//! `mtrl transform`.

use std::path::PathBuf;

use mtrl_data::{Matrix, find_name};
use mtrl_io::Writer;
use mtrl_model::{PredictOptions, Purpose};

use crate::flags::Compute;
use crate::models;
use crate::rows::{Job, RowFlags};
use crate::table::FileFlags;

/// Write the features that a model has learned, as CSV
///
/// The columns are h1, h2 and so on, after task if DATA has the task column. For a hierarchical
/// model, h1 is the tasks' mean predictor.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:
  mtrl transform model.json test.csv --keep y -o features.csv")]
pub struct Args {
    /// The model
    model: PathBuf,
    /// The rows, which need only the features; - is stdin
    data: PathBuf,
    #[command(flatten)]
    rows: RowFlags,
    #[command(flatten)]
    file: FileFlags,
    #[command(flatten)]
    compute: Compute,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    args.compute.start()?;
    let writer = args.rows.writer(&[&args.model, &args.data])?;
    let model = models::load(&args.model)?;
    let results = (1..=model.transform_width()?).map(|k| format!("h{k}")).collect();
    let mut predictor = model.predictor(&PredictOptions::new())?;
    let (reader, kinds) = args.file.open_for(&args.data, &model, Purpose::Transform)?;
    let task = if model.is_wide() { None } else { find_name(reader.names(), &model.roles().task)? };
    let job = Job { reader, kinds, task, results, doing: "transforming" };
    let write = |features: &Matrix, row: usize, writer: &mut Writer<'_>| {
        for value in features.row(row) {
            writer.number(*value);
        }
    };
    args.rows.stream(job, writer, |chunk| predictor.transform(chunk), write)?;
    models::tell(&predictor.notices());
    Ok(())
}
