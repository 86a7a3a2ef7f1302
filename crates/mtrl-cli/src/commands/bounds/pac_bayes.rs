//! `mtrl bounds pac-bayes`.

use std::path::PathBuf;

use mtrl_evaluate::PacBayes;

use super::Common;
use crate::exit::usage;
use crate::models;
use crate::table::TableFlags;

/// Bound a classifier's error on further rows, without holding any row out
///
/// The default model is fitted to each half of the tasks, and is the prior of the other half's heads. What is bounded is the
/// error rate of heads drawn from their posteriors, on further rows of the same tasks.
#[derive(Debug, clap::Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "Example:\n  mtrl bounds pac-bayes train.csv --delta 0.05"
)]
pub struct Args {
    /// A table with two classes; - is stdin
    data: PathBuf,
    /// The probability that the bound fails
    #[arg(long, value_name = "P", default_value_t = 0.05)]
    delta: f64,
    #[command(flatten)]
    table: TableFlags,
    #[command(flatten)]
    common: Common,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    if !(args.delta > 0.0 && args.delta < 1.0) {
        return Err(usage(format!("--delta is {}, but must be between 0 and 1", args.delta)));
    }
    args.common.compute.start()?;
    let (table, roles) = args.table.load(&args.data)?;
    let (found, notices) = models::watched("fitting", |observer| {
        PacBayes::run(&table, &roles, args.delta, args.common.compute.seed, observer)
    })?;
    models::tell(&notices);
    if args.common.format.json {
        models::json(&found, &notices)
    } else {
        args.common.show(&found.report)
    }
}
