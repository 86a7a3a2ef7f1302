//! `mtrl score`.

use std::path::PathBuf;

use mtrl_model::Purpose;

use crate::flags::{Compute, Format};
use crate::progress::Progress;
use crate::table::{FileFlags, show};
use crate::{models, output};

/// Measure a model's accuracy on a table with targets
///
/// nMSE is the mean squared error over the variance of the targets. AUC is the mean over the tasks
/// that hold both classes. Deviance is the mean Poisson deviance of counts.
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
    let (reader, kinds) = args.file.open_for(&args.data, &model, Purpose::Score)?;
    let name = reader.name().to_owned();
    let (mut chunks, mut scorer) = (reader.select(&kinds)?, model.scorer());
    let progress = Progress::new("scoring", None);
    while let Some(chunk) = chunks.next_chunk()? {
        chunks.take_notices().into_iter().for_each(output::warn);
        scorer.add(&chunk.table)?;
        show(&progress, "scoring", chunks.progress());
    }
    drop(progress);
    chunks.take_notices().into_iter().for_each(output::warn);
    anyhow::ensure!(chunks.progress().rows > 0, "{name}: there are no rows below the header");
    let (scores, notices) = scorer.finish()?;
    models::tell(&notices);
    match args.format.json {
        true => models::json(&scores, &notices),
        false => output::line(mtrl_report::scores_text(&scores)),
    }
}
