//! `mtrl plan`.

use mtrl_theory::Planner;

use super::bounds::{blame, count, size};
use crate::flags::{Compute, Format};
use crate::output;

/// Estimate how many tasks it takes until sharing wins, or until the error is small enough
///
/// The answer is an estimate, not a bound. It assumes noiseless two-class tasks with isotropic
/// inputs, whose targets spread evenly over one subspace.
#[derive(Debug, clap::Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "Example:
  mtrl plan --dim 50 --rank 2 --samples 20 --tasks 150 --target-error 0.1"
)]
pub struct Args {
    /// Features
    #[arg(long, value_name = "D", value_parser = size)]
    dim: usize,
    /// Dimension of the subspace that the tasks share
    #[arg(long, value_name = "K", value_parser = size)]
    rank: usize,
    /// Rows per task
    #[arg(long, value_name = "N", value_parser = count)]
    samples: f64,
    /// Also estimate the error on a new task after this many
    #[arg(long, value_name = "T", value_parser = count)]
    tasks: Option<f64>,
    /// Also estimate what it takes to reach this error rate
    #[arg(long, value_name = "E")]
    target_error: Option<f64>,
    #[command(flatten)]
    compute: Compute,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let planner = Planner::new(args.dim, args.rank, args.samples);
    let plan = planner.tasks(args.tasks).target_error(args.target_error).plan().map_err(blame)?;
    if args.format.json { output::json(&plan) } else { output::line(plan.to_string().trim_end()) }
}
