//! `mtrl bounds data`.

use std::path::{Path, PathBuf};

use mtrl_data::Tasks;
use mtrl_model::{Notice, Roles};
use mtrl_theory::{Constraint, DataBounds};

use super::{Common, blame, size};
use crate::models;
use crate::progress::Progress;
use crate::settings::choice;
use crate::table::TableFlags;

/// Theorems 4, 2(ii) and 14(ii), with every complexity measured on a table's inputs
///
/// Features are encoded and standardised as `mtrl fit` does, so B is in the same units there and
/// here. The targets only say which rows count.
#[derive(Debug, clap::Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "Example:
  mtrl bounds data train.csv --rank 2 --head-norm 1 --delta 0.05"
)]
pub struct Args {
    /// The table: CSV or TSV (gzipped too), xlsx or Parquet; - is stdin
    data: PathBuf,
    /// Shared features
    #[arg(long, value_name = "K", value_parser = size)]
    rank: usize,
    /// Largest norm of a head
    #[arg(long, value_name = "B")]
    head_norm: f64,
    /// The probability that a bound fails
    #[arg(long, value_name = "P", default_value_t = 0.05)]
    delta: f64,
    /// The set that holds the atoms
    #[arg(long, value_name = "NAME", default_value = "ball")]
    #[arg(value_parser = choice(mtrl_model::Constraint::ALL, mtrl_model::Constraint::name))]
    constraint: mtrl_model::Constraint,
    /// Lipschitz constant of the activation
    #[arg(long, value_name = "X", default_value_t = 1.0)]
    activation_lipschitz: f64,
    /// Monte Carlo draws of the Gaussian average
    #[arg(long, value_name = "R", default_value_t = 1000, value_parser = size)]
    draws: usize,
    /// Take the features as they are
    #[arg(long)]
    no_standardize: bool,
    #[command(flatten)]
    table: TableFlags,
    #[command(flatten)]
    common: Common,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    args.common.compute.start()?;
    let Encoded { tasks, roles, notices, .. } =
        encode(&args.table, &args.data, !args.no_standardize)?;
    let orthonormal = args.constraint == mtrl_model::Constraint::Orthonormal;
    let class = DataBounds::new(args.rank, args.head_norm, args.delta)
        .constraint(if orthonormal { Constraint::Orthonormal } else { Constraint::Ball })
        .activation_lipschitz(args.activation_lipschitz)
        .draws(args.draws)
        .seed(args.common.compute.seed);
    let progress = Progress::new("measuring the inputs", None);
    let inputs: Vec<_> = tasks.iter().map(|task| task.inputs).collect();
    let mut report = class.report(&inputs).map_err(blame)?;
    drop(progress);
    if !args.no_standardize {
        let note =
            "Features were standardised on these rows; the bounds take that scaling as fixed.";
        report.notes.push(note.into());
    }
    if !roles.targets.is_empty() {
        let note = "The tasks of a wide table share their rows, so they are not independent and \
                    these bounds are only indicative.";
        report.notes.push(note.into());
    }
    report.notes.extend(roles.caveats());
    args.common.show_with(&report, &notices)
}

/// A table as a solver sees it.
pub struct Encoded {
    pub tasks: Tasks,
    pub names: Vec<String>,
    pub roles: Roles,
    pub notices: Vec<Notice>,
}

/// Reads a table and encodes it as `mtrl fit` would, and tells what was assumed.
pub fn encode(flags: &TableFlags, path: &Path, standardize: bool) -> anyhow::Result<Encoded> {
    let (table, roles) = flags.load(path)?;
    let _progress = Progress::new("encoding", None);
    let (tasks, names, notices) = roles.encode(table, standardize)?;
    models::tell(&notices);
    Ok(Encoded { tasks, names, roles, notices })
}
