//! `mtrl stability`.

use std::path::PathBuf;

use mtrl_experiments::{Error, ReplaceOne, Replacement};

use super::bounds::{Encoded, encode};
use crate::exit::usage;
use crate::flags::{Compute, Format, positive};
use crate::progress::Progress;
use crate::table::TableFlags;
use crate::{models, output};

const STEPS: u64 = 1000;

const NOTES: [&str; 3] = [
    "The loss is ½(score − target)² in standard units, with classes as ±1 and no intercepts.",
    "The bound is Kim's Theorem 3 over the rows at hand; it needs the tasks' own weights frozen.",
    "Measured figures are lower limits: they can refute a bound, but not confirm one.",
];

/// Measure how far replacing one training row moves a shared-offset model's loss
///
/// A fifth of each task's rows is held out. One of them replaces a training row, the model is
/// fitted again, and the largest change in the loss on that task's rows is recorded. This is done
/// for the full model, which no bound covers, and for the shared weights alone with the tasks' own
/// frozen, which is shown beside its bound.
#[derive(Debug, clap::Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "Example:
  mtrl stability train.csv --replacements 100"
)]
pub struct Args {
    /// The table: CSV or TSV (gzipped too), xlsx or Parquet; - is stdin
    data: PathBuf,
    /// Penalty on each task's own weights
    #[arg(long, value_name = "L", default_value_t = 1.0)]
    penalty: f64,
    /// Penalty on the shared weights
    #[arg(long, value_name = "L0", default_value_t = 0.01)]
    shared_penalty: f64,
    /// Largest norm of the shared weights in the frozen fit [default: twice the full model's, and
    /// at least 1]
    #[arg(long, value_name = "X")]
    radius: Option<f64>,
    /// Replacements to try
    #[arg(long, value_name = "N", default_value_t = 50, value_parser = positive)]
    replacements: usize,
    /// Take the features and the target as they are
    #[arg(long)]
    no_standardize: bool,
    #[command(flatten)]
    table: TableFlags,
    #[command(flatten)]
    compute: Compute,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    if args.table.columns.roles().weight.is_some() {
        return Err(usage("the stability bounds do not cover --weight"));
    }
    args.compute.start()?;
    let Encoded { tasks, names, notices, .. } =
        encode(&args.table, &args.data, !args.no_standardize)?;
    let probe = ReplaceOne::new(args.penalty, args.shared_penalty)
        .radius(args.radius)
        .replacements(args.replacements)
        .seed(args.compute.seed);
    let progress = Progress::new("refitting", Some(STEPS));
    let bar = progress.clone();
    let measured = probe.run(&tasks, |done| {
        bar.set_position((done * STEPS as f64) as u64);
        true
    });
    drop(progress);
    let measured = measured.map_err(|error| match error {
        Error::Setting { .. } => usage(error),
        other => other.into(),
    })?;
    if !measured.converged {
        output::warn("some fits did not converge, so the measured changes may be inexact");
    }
    if args.format.json {
        let mut json = serde_json::to_value(&measured)?;
        for (i, replacement) in measured.replacements.iter().enumerate() {
            json["replacements"][i]["task"] = names[replacement.task].as_str().into();
        }
        json["notes"] = NOTES.as_slice().into();
        return models::json(&json, &notices);
    }

    let largest = |of: fn(&Replacement) -> f64| {
        mtrl_report::number(measured.replacements.iter().map(of).fold(0.0, f64::max))
    };
    let fits = [
        ["shared weights only, own frozen".into(), largest(|r| r.frozen), largest(|r| r.bound)],
        ["full model".into(), largest(|r| r.full), "no bound".into()],
    ];
    let figures = [
        ("replacements", measured.replacements.len().to_string()),
        ("radius", mtrl_report::number(measured.radius)),
        ("largest lipschitz constant, L", largest(|r| r.lipschitz)),
        ("largest reconstruction norm, r", largest(|r| r.reconstruction_norm)),
        ("largest reconstruction error, ε", largest(|r| r.reconstruction_error)),
    ];
    output::line(format_args!(
        "Largest change in the loss from replacing one training row\n\n{}\n\n{}\n\n- {}",
        mtrl_report::table(&["Fit", "Measured", "Bound"], fits.map(Vec::from)),
        mtrl_report::table(&[], figures.map(|(name, value)| vec![name.into(), value])),
        NOTES.join("\n- ")
    ))
}
