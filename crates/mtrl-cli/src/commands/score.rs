//! `mtrl score`.

use std::path::PathBuf;

use mtrl_model::Purpose;

use crate::flags::{Compute, Format};
use crate::progress::Progress;
use crate::table::FileFlags;
use crate::{models, output};

/// Measure a model's accuracy on a table with targets
///
/// nMSE is the mean squared error over the variance of the targets. AUC is the mean over the tasks
/// that hold both classes.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:
  mtrl score model.json test.csv")]
pub struct Args {
    /// The model
    model: PathBuf,
    /// Rows with the training table's columns; - is stdin
    data: PathBuf,
    #[command(flatten)]
    file: FileFlags,
    #[command(flatten)]
    compute: Compute,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    args.compute.start()?;
    let model = models::load(&args.model)?;
    let table = args.file.load_for(&args.data, &model, Purpose::Score)?;
    let progress = Progress::new("scoring", None);
    let (scores, notices) = model.score(&table)?;
    drop(progress);
    models::tell(&notices);
    if args.format.json {
        return models::json(&scores, &notices);
    }
    let count = |count: usize| count.to_string();
    let rows = [
        ("rows", Some(count(scores.rows))),
        ("tasks", Some(count(scores.tasks))),
        ("nMSE", scores.nmse.map(output::number)),
        ("RMSE", scores.rmse.map(output::number)),
        ("MAE", scores.mae.map(output::number)),
        ("R²", scores.r2.map(output::number)),
        ("error rate", scores.error_rate.map(output::number)),
        ("log loss", scores.log_loss.map(output::number)),
        ("AUC", scores.auc.map(output::number)),
        ("tasks with an AUC", scores.auc_tasks.map(count)),
    ];
    let rows = rows.into_iter().filter_map(|(name, value)| Some(vec![name.to_owned(), value?]));
    output::line(output::table(&[], rows))
}
