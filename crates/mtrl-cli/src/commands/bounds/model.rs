//! `mtrl bounds model`.

use std::path::PathBuf;

use mtrl_model::{Error, Evidence, Purpose};

use super::{Common, blame, size};
use crate::models;
use crate::progress::Progress;
use crate::table::FileFlags;

/// Bound a fitted model's risk, from its training rows or from held-out ones
///
/// On training rows, the bound is the training loss plus Theorem 4's gap, which covers dictionary
/// and sparse-coding models and is often vacuous. Held-out rows certify any model, far more
/// tightly. A regression's loss is its absolute error in standard units, cut off at 1.
#[derive(Debug, clap::Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "Examples:
  mtrl bounds model model.json train.csv --delta 0.05
  mtrl bounds model model.json test.csv --held-out
  mtrl bounds model model.json new.csv --new-task-samples 10"
)]
pub struct Args {
    /// The model
    model: PathBuf,
    /// Rows with the training table's columns; - is stdin
    data: PathBuf,
    /// The probability that the bound fails
    #[arg(long, value_name = "P", default_value_t = 0.05)]
    delta: f64,
    /// DATA holds fresh rows of the model's tasks, which guided no choice
    #[arg(long)]
    held_out: bool,
    /// DATA holds new tasks: fit each one's head on N of its rows and test it on the others
    #[arg(long, value_name = "N", value_parser = size, conflicts_with = "held_out")]
    new_task_samples: Option<usize>,
    #[command(flatten)]
    file: FileFlags,
    #[command(flatten)]
    common: Common,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    args.common.compute.start()?;
    let model = models::load(&args.model)?;
    let table = args.file.load_for(&args.data, &model, Purpose::Score)?;
    let evidence = match args.new_task_samples {
        Some(samples) => Evidence::NewTasks { samples, seed: args.common.compute.seed },
        None if args.held_out => Evidence::HeldOutRows,
        None => Evidence::TrainingRows,
    };
    let progress = Progress::new("scoring", None);
    let (report, notices) =
        model.bound_risk(table, evidence, args.delta).map_err(|error| match error {
            Error::Bound(error) => blame(error),
            other => other.into(),
        })?;
    drop(progress);
    models::tell(&notices);
    args.common.show_with(&report, &notices)
}
