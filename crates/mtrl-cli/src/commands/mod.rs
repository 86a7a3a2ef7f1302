//! The subcommands, one file each. A file has an `Args` whose doc comment is the command's help
//! and whose `after_help` is an example, and a `run`.

mod completions;
mod simulate;

/// In the order that `mtrl --help` lists them.
#[derive(Debug, clap::Subcommand)]
#[allow(clippy::large_enum_variant, reason = "a process holds one")]
pub enum Command {
    Simulate(simulate::Args),
    Completions(completions::Args),
}

impl Command {
    pub fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Simulate(args) => simulate::run(args),
            Self::Completions(args) => completions::run(args),
        }
    }
}
