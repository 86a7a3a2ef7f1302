//! `mtrl sweep`.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use mtrl_experiments::{Cell, Error, Sweep};

use crate::exit::usage;
use crate::flags::{Compute, Format, positive};
use crate::output;
use crate::progress::Progress;

/// The most cells that are also shown as a table.
const MOST_SHOWN: usize = 40;
const STEPS: u64 = 10_000;

/// Compare independent, multitask and transfer learning of half-spaces over a grid of sizes
///
/// This is the experiment of Maurer, Pontil and Romera-Paredes (2016). It writes one row for each
/// number of tasks and of samples. Until then it keeps its progress in FILE.resume, so the same
/// command picks up an interrupted run.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:
  mtrl sweep --true-rank 2 --rank 2 --tasks 5,15,40 --samples 10:50:20 -o cells.csv")]
pub struct Args {
    /// Features
    #[arg(long, default_value_t = 50, value_name = "D", value_parser = positive)]
    dim: usize,
    /// Atoms that the tasks share
    #[arg(long, value_name = "K", value_parser = positive)]
    true_rank: usize,
    /// Atoms of the model
    #[arg(long, value_name = "K", value_parser = positive)]
    rank: usize,
    /// Numbers of tasks, such as 5,15,40 or 5:150:5 (first:last:step)
    #[arg(long, value_name = "LIST", value_parser = counts)]
    tasks: Counts,
    /// Rows per task, written likewise
    #[arg(long, value_name = "LIST", value_parser = counts)]
    samples: Counts,
    /// Standard deviation of the noise added to a score before its sign is taken
    #[arg(long, default_value_t = 0.0, value_name = "S", allow_negative_numbers = true)]
    noise: f64,
    /// Independent repetitions of each cell
    #[arg(long, default_value_t = 10, value_name = "N", value_parser = positive)]
    trials: usize,
    /// Use the paper's misprinted margin 2/ε and constraint ‖D‖ ≤ 1
    #[arg(long)]
    as_printed: bool,
    /// Measure each task's error on this many points [default: the exact error]
    #[arg(long, value_name = "N", value_parser = positive)]
    test_points: Option<usize>,
    /// Run part I of N, counted from 1; together the parts hold the whole run's rows
    #[arg(long, default_value = "1/1", value_name = "I/N", value_parser = shard)]
    shard: (usize, usize),
    /// Where to write the cells, as CSV
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Discard the progress of an interrupted run
    #[arg(long)]
    restart: bool,
    #[command(flatten)]
    compute: Compute,
    #[command(flatten)]
    format: Format,
}

#[derive(Debug, Clone)]
struct Counts(Vec<usize>);

fn counts(text: &str) -> Result<Counts, String> {
    let mut all = Vec::new();
    for item in text.split(',') {
        let parts = item.split(':').map(|part| positive(part.trim()));
        let (first, last, step) = match parts.collect::<Result<Vec<_>, _>>()?[..] {
            [only] => (only, only, 1),
            [first, last] if first <= last => (first, last, 1),
            [first, last, step] if first <= last => (first, last, step),
            _ => return Err(format!("{item} is not first:last:step with first ≤ last")),
        };
        if (last - first) / step + all.len() >= 100_000 {
            return Err("a list holds at most 100000 numbers".into());
        }
        all.extend((first..=last).step_by(step));
    }
    Ok(Counts(all))
}

fn shard(text: &str) -> Result<(usize, usize), String> {
    let parts = text.split_once('/').and_then(|(i, n)| positive(i).ok().zip(positive(n).ok()));
    parts.filter(|(i, n)| i <= n).ok_or_else(|| "expected I/N with I from 1 to N, like 2/8".into())
}

pub fn run(args: Args) -> anyhow::Result<()> {
    mtrl_io::check_ending(&args.output, &["csv"])?;
    mtrl_io::check_output(&args.output, &[])?;
    args.compute.start()?;
    let mut sweep = Sweep::new(args.true_rank, args.rank, args.tasks.0, args.samples.0)
        .dim(args.dim)
        .noise(args.noise)
        .trials(args.trials)
        .as_printed(args.as_printed)
        .test_points(args.test_points)
        .shard(args.shard.0, args.shard.1)
        .seed(args.compute.seed);
    let resume_file = resume_file(&args.output);
    if let Some(path) = &resume_file {
        if args.restart {
            remove(path)?;
        } else if path.exists() {
            output::note(format_args!("resuming from {}", path.display()));
        }
        sweep = sweep.resume_file(path);
    }

    let progress = Progress::new("sweeping", Some(STEPS));
    let cells = sweep.run(|done| {
        progress.set_position((done * STEPS as f64) as u64);
        true
    });
    drop(progress);
    let cells = cells.map_err(|error| match error {
        Error::Setting { .. } => usage(error),
        Error::CannotResume { .. } => anyhow!("{error}; add --restart to discard it"),
        _ => error.into(),
    })?;
    mtrl_io::write_atomically(&args.output, |file| {
        file.write_all(Cell::to_csv(&cells).as_bytes())
    })?;
    resume_file.as_deref().map(remove).transpose()?;

    let unconverged: usize = cells.iter().map(|cell| cell.unconverged).sum();
    if unconverged > 0 {
        output::warn(format_args!(
            "a fit did not converge in {unconverged} of {} trials; see the column `unconverged`",
            cells.len() * args.trials
        ));
    }
    if args.format.json {
        return output::json(&serde_json::json!({"cells": cells}));
    }
    let plural = if cells.len() == 1 { "" } else { "s" };
    output::note(format_args!("wrote {} cell{plural} to {}", cells.len(), args.output.display()));
    // An output that is not a file may well be stdout, where a table would spoil the CSV.
    if resume_file.is_some() && (1..=MOST_SHOWN).contains(&cells.len()) {
        output::line(table(&cells))?;
    }
    Ok(())
}

/// Where progress is kept, unless the output is a device or a pipe.
fn resume_file(output: &Path) -> Option<PathBuf> {
    let named_stream = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"];
    let stream = named_stream.iter().any(|name| output.starts_with(name))
        || (output.exists() && !output.is_file());
    (!stream).then(|| output.with_added_extension("resume"))
}

fn remove(path: &Path) -> anyhow::Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        result => result.with_context(|| format!("cannot remove {}", path.display())),
    }
}

fn table(cells: &[Cell]) -> String {
    let row = |cell: &Cell| {
        let Cell { itl_error, mtl_error, ltl_error, oracle_error, span_similarity, .. } = *cell;
        let measured = [itl_error, mtl_error, ltl_error, oracle_error, span_similarity];
        let sizes = [cell.tasks, cell.samples].map(|size| size.to_string());
        sizes.into_iter().chain(measured.map(|value| format!("{value:.4}"))).collect()
    };
    let header = ["tasks", "samples", "ITL", "MTL", "LTL", "oracle", "span similarity"];
    mtrl_report::table(&header, cells.iter().map(row))
}
