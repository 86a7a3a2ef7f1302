//! `mtrl plan`.

use std::path::{Path, PathBuf};

use mtrl_evaluate::Growth;
use mtrl_model::{Family, LossKind, Settings};
use mtrl_theory::Planner;

use super::bounds::{blame, count, size};
use crate::exit::usage;
use crate::flags::{Compute, Format};
use crate::settings::choice;
use crate::table::TableFlags;
use crate::{models, output, pages};

/// Find out whether to collect more tasks, or more rows for each
///
/// With DATA, the model is fitted on subsamples of your table, and the errors are extrapolated to twice
/// the tasks and to twice the rows.
///
/// With --dim, --rank and --samples instead, it estimates how many tasks it takes until sharing wins, or
/// until the error is small enough. That is an estimate, not a bound. It assumes noiseless two-class
/// tasks with isotropic inputs, whose targets spread evenly over one subspace.
#[derive(Debug, clap::Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "Examples:
  mtrl plan train.csv --report plan.html
  mtrl plan --dim 50 --rank 2 --samples 20 --tasks 150 --target-error 0.1"
)]
pub struct Args {
    /// The table: CSV or TSV (gzipped too), xlsx or Parquet; - is stdin
    #[arg(conflicts_with_all = ["dim", "samples", "tasks", "target_error"])]
    data: Option<PathBuf>,
    /// With DATA: the family of models
    #[arg(long, value_name = "NAME", requires = "data", value_parser = choice(Family::ALL, Family::name))]
    model: Option<Family>,
    /// With DATA: the loss
    #[arg(long, value_name = "NAME", requires = "data", value_parser = choice(LossKind::ALL, LossKind::name))]
    loss: Option<LossKind>,
    /// With DATA: the features whose effects may differ between tasks, or `none`
    #[arg(long, value_name = "A,B", requires = "data", value_delimiter = ',')]
    slopes: Option<Vec<String>>,
    /// With DATA: also write a self-contained page
    #[arg(long, value_name = "FILE.html", requires = "data")]
    report: Option<PathBuf>,
    /// Features
    #[arg(long, value_name = "D", value_parser = size, required_unless_present = "data")]
    dim: Option<usize>,
    /// Dimension of the subspace that the tasks share
    #[arg(long, value_name = "K", required_unless_present = "data")]
    rank: Option<String>,
    /// Rows per task
    #[arg(long, value_name = "N", value_parser = count, required_unless_present = "data")]
    samples: Option<f64>,
    /// Also estimate the error on a new task after this many
    #[arg(long, value_name = "T", value_parser = count)]
    tasks: Option<f64>,
    /// Also estimate what it takes to reach this error rate
    #[arg(long, value_name = "E")]
    target_error: Option<f64>,
    #[command(flatten)]
    table: TableFlags,
    #[command(flatten)]
    compute: Compute,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    args.compute.start()?;
    // Only a fit may have a rank of zero.
    let rank = |text: &String| match text.trim() {
        "0" if args.data.is_some() => Ok(0),
        _ => size(text)
            .map_err(|why| usage(format!("invalid value '{text}' for '--rank <K>': {why}"))),
    };
    let rank = args.rank.as_ref().map(rank).transpose()?;
    if let Some(path) = &args.data {
        return measure(&args, path, rank);
    }
    let planner =
        Planner::new(args.dim.unwrap_or(0), rank.unwrap_or(0), args.samples.unwrap_or(0.0));
    let plan = planner.tasks(args.tasks).target_error(args.target_error).plan().map_err(blame)?;
    if args.format.json { output::json(&plan) } else { output::line(plan.to_string().trim_end()) }
}

fn measure(args: &Args, data: &Path, rank: Option<usize>) -> anyhow::Result<()> {
    let mut settings = Settings::new(args.model.unwrap_or_default()).seed(args.compute.seed);
    (settings.loss, settings.rank, settings.slopes) = (args.loss, rank, args.slopes.clone());
    args.table.check(&settings)?;
    args.report.iter().try_for_each(|path| pages::check(path, &[data]))?;
    let (table, roles) = args.table.load(data)?;
    let growth = models::watched("measuring", |observer| {
        Growth::measure(&table, &roles, &settings, observer)
    })?;
    models::tell(&growth.notices);
    if let Some(path) = &args.report {
        pages::write(path, &mtrl_report::growth_page(pages::name(data).as_deref(), &growth))?;
    }
    if args.format.json {
        output::json(&growth)
    } else {
        output::line(mtrl_report::growth_text(&growth))
    }
}
