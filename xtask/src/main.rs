//! `cargo xtask`: the project's long-running jobs, one module each.

mod accuracy;
mod coverage;
mod estimates;
mod figures;
#[cfg(test)]
mod layout;
mod peers;
mod process;
mod r_package;
mod scale;

use std::process::ExitCode;

use clap::Parser;

/// The project's long-running jobs
#[derive(Debug, Parser)]
#[command(name = "cargo xtask", bin_name = "cargo xtask")]
#[command(after_help = "Example:\n  cargo xtask figures --quick")]
enum Command {
    Figures(figures::Args),
    Accuracy(accuracy::Args),
    Coverage(coverage::Args),
    Estimates(estimates::Args),
    Peers(peers::Args),
    Scale(scale::Args),
    RPackage(r_package::Args),
    /// The process that `peers` times against pandas
    #[command(hide = true)]
    Read {
        file: std::path::PathBuf,
    },
}

#[derive(Debug, clap::Args)]
struct Compute {
    /// Seed of every random choice
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u64,
    /// Worker threads; results do not depend on it [default: one per core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

impl Compute {
    /// Sizes the global thread pool.
    fn start(&self) -> anyhow::Result<()> {
        let threads = self.threads.map_or(0, usize::from);
        Ok(rayon::ThreadPoolBuilder::new().num_threads(threads).build_global()?)
    }
}

fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Figures(args) => figures::run(&args),
        Command::Accuracy(args) => accuracy::run(&args),
        Command::Coverage(args) => coverage::run(&args),
        Command::Estimates(args) => estimates::run(&args),
        Command::Scale(args) => scale::run(&args),
        Command::RPackage(args) => r_package::run(&args),
        Command::Peers(args) => peers::run(&args),
        Command::Read { file } => peers::read(&file),
    };
    result
        .inspect_err(|error| eprintln!("error: {error:#}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

/// The workspace's top folder.
fn root() -> &'static std::path::Path {
    std::path::Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is in the workspace")
}
