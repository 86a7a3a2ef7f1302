//! `mtrl completions`.

use clap::CommandFactory;

use crate::output;

/// Print a completion script for a shell
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:
  mtrl completions bash > ~/.local/share/bash-completion/completions/mtrl")]
pub struct Args {
    /// The shell
    shell: clap_complete::Shell,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    // The generator panics when a write fails, so it gets a buffer and not stdout.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut crate::Cli::command(), "mtrl", &mut script);
    output::line(String::from_utf8_lossy(&script).trim_end())
}
