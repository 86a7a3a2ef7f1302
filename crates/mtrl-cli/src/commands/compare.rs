//! `mtrl compare`.

use std::path::PathBuf;

use crate::flags::Format;
use crate::{models, output};

/// Test one stated model against a larger one, by their likelihood ratio
///
/// Both must be fitted to the same rows. If their fixed effects differ, fit both with --method ml.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:
  mtrl compare small.json large.json")]
pub struct Args {
    /// A model that was fitted with --formula
    model1: PathBuf,
    /// Another; either may be the larger
    model2: PathBuf,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let comparison = models::load(&args.model1)?.compare(&models::load(&args.model2)?)?;
    match args.format.json {
        true => output::json(&comparison),
        false => output::line(mtrl_report::comparison_text(&comparison)),
    }
}
