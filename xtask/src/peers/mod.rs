//! `cargo xtask peers`.

mod boosters;
mod mixed_models;
mod solvers;
mod stated;
mod throughput;

use std::io::{self, Write};

use anyhow::ensure;
use indicatif::ProgressBar;
pub use throughput::read;

use crate::process::{Bench, Missing};

/// Time mtrl beside other tools, on one thread each, and print the ratios as Markdown
///
/// Times are CPU time, but for two threads and in-process. A peer is timed on its fit, mtrl as a whole
/// process, reading and saving included, unless the row says in-process. The real data comes from
/// the folders MTRL_DATA and MTRL_GROUPED, as for `accuracy`, and the Python peers run in the
/// interpreter PYTHON (default: python3), which for `stated` needs mtrl-learn too.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  cargo xtask peers group-lasso hinge")]
pub struct Args {
    /// The comparisons [default: all]
    #[arg(value_enum, value_name = "NAME")]
    comparisons: Vec<Comparison>,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum Comparison {
    Stated,
    Narrow,
    Counts,
    Lme4,
    Glmmtmb,
    Rank,
    Boosters,
    GroupLasso,
    Hinge,
    Threads,
    Csv,
}

/// One line of the table.
struct Row {
    work: String,
    against: &'static str,
    /// mtrl's seconds, then the other side's.
    seconds: [f64; 2],
    quality: String,
    /// Whether mtrl's result is as good as the other side's.
    fair: bool,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    use Comparison::*;
    let all = <Comparison as clap::ValueEnum>::value_variants();
    let bench = Bench::new()?;
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global()?;
    let (out, mut unfair) = (&mut io::stdout(), 0);
    writeln!(
        out,
        "| Work | Against | mtrl | Other | Ratio | Quality (mtrl, other) |\n|---|---|---|---|---|---|"
    )?;
    for comparison in if args.comparisons.is_empty() { all } else { &args.comparisons } {
        let spinner = ProgressBar::new_spinner().with_message(format!("{comparison:?}"));
        spinner.enable_steady_tick(std::time::Duration::from_millis(500));
        let rows = match comparison {
            Stated => stated::compare(&bench),
            Narrow => mixed_models::narrow(&bench),
            Counts => mixed_models::counts(&bench),
            Rank => throughput::rank(&bench),
            Boosters => boosters::compare(&bench),
            Lme4 => mixed_models::lme4(&bench),
            Glmmtmb => mixed_models::glmmtmb(&bench),
            GroupLasso => solvers::group_lasso(&bench),
            Hinge => solvers::hinge(&bench),
            Threads => throughput::threads(&bench),
            Csv => throughput::csv(&bench),
        };
        spinner.finish_and_clear();
        match rows {
            Err(error) if error.is::<Missing>() => eprintln!("skipped {comparison:?}: {error}"),
            rows => {
                for Row { work, against, seconds: [ours, theirs], quality, fair } in rows? {
                    let (ratio, mark) = (theirs / ours, if fair { "" } else { " **worse**" });
                    writeln!(
                        out,
                        "| {work} | {against} | {} | {} | {ratio:.2}× | {quality}{mark} |",
                        time(ours),
                        time(theirs)
                    )?;
                    unfair += usize::from(!fair);
                }
            }
        }
    }
    ensure!(unfair == 0, "mtrl's result was worse in {unfair} rows, so their ratios mean nothing");
    Ok(())
}

fn time(seconds: f64) -> String {
    if seconds < 0.1 { format!("{:.2} ms", 1e3 * seconds) } else { format!("{seconds:.2} s") }
}
