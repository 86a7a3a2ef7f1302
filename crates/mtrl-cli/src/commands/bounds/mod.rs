//! `mtrl bounds`.

mod data;
mod formulas;
mod model;
mod pac_bayes;

pub use data::{Encoded, encode};
use mtrl_model::Notice;
use mtrl_theory::{Error, Report};

use crate::exit::usage;
use crate::flags::{Compute, Format};
use crate::{models, output};

/// Compute generalisation and stability bounds, from sizes, from data or for a model
///
/// Each bound is shown with its terms, what it bounds, what it assumes, and whether it is vacuous.
/// Theorems are numbered as in Maurer, Pontil and Romera-Paredes (JMLR 2016) and, for stability,
/// as in Kim's report on Liu et al. (TPAMI 2017).
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:
  mtrl bounds halfspace --dim 100000 --rank 2 --samples 10000 --tasks 1e11 --delta 0.0001")]
pub struct Args {
    #[command(subcommand)]
    family: Family,
}

#[derive(Debug, clap::Subcommand)]
#[allow(clippy::large_enum_variant, reason = "a process holds one")]
enum Family {
    Halfspace(formulas::HalfspaceArgs),
    Subspace(formulas::SubspaceArgs),
    General(formulas::GeneralArgs),
    Stability(formulas::StabilityArgs),
    Data(data::Args),
    Model(model::Args),
    PacBayes(pac_bayes::Args),
    Certificate(formulas::CertificateArgs),
}

pub fn run(args: Args) -> anyhow::Result<()> {
    match args.family {
        Family::Halfspace(args) => args.common.show(&args.report().map_err(blame)?),
        Family::Subspace(args) => args.common.show(&args.report().map_err(blame)?),
        Family::General(args) => args.common.show(&args.report().map_err(blame)?),
        Family::Stability(args) => args.common.show(&args.report().map_err(blame)?),
        Family::Data(args) => data::run(args),
        Family::Model(args) => model::run(args),
        Family::PacBayes(args) => pac_bayes::run(args),
        Family::Certificate(args) => args.common.show(&args.report().map_err(blame)?),
    }
}

#[derive(Debug, clap::Args)]
struct Common {
    #[command(flatten)]
    compute: Compute,
    #[command(flatten)]
    format: Format,
}

impl Common {
    /// As [`Common::show`], for a report on a table. Its JSON lists the notices.
    fn show_with(&self, report: &Report, notices: &[Notice]) -> anyhow::Result<()> {
        if self.format.json { models::json(report, notices) } else { self.show(report) }
    }

    fn show(&self, report: &Report) -> anyhow::Result<()> {
        if self.format.json {
            output::json(report)
        } else {
            output::line(report.to_string().trim_end())
        }
    }
}

/// Turns an error about an input into one about its flag.
pub fn blame(error: Error) -> anyhow::Error {
    let flag = |name: &str| format!("--{}", name.replace('_', "-"));
    match error {
        Error::Domain { name, value, condition } => {
            usage(format!("{} is {value}, but must be {condition}", flag(name)))
        }
        Error::Missing { bound, names } => {
            let flags: Vec<_> = names.into_iter().map(flag).collect();
            usage(format!("{bound} needs {}", flags.join(", ")))
        }
        other => other.into(),
    }
}

/// A `value_parser` for a count that may be written as `1e11`.
pub fn count(text: &str) -> Result<f64, String> {
    let value = text.parse().ok().filter(|value: &f64| *value >= 1.0 && value.fract() == 0.0);
    value.ok_or_else(|| "expected a whole number from 1, such as 150 or 1e11".into())
}

/// As [`count`], for a size.
pub fn size(text: &str) -> Result<usize, String> {
    let value = count(text)?;
    if value <= 1e15 { Ok(value as usize) } else { Err("expected at most 1e15".into()) }
}
