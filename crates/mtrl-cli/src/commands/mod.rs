//! The subcommands, one file each. A file has an `Args` whose doc comment is the command's help
//! and whose `after_help` is an example, and a `run`.

mod bounds;
mod completions;
mod plan;
mod simulate;
mod sweep;

/// In the order that `mtrl --help` lists them.
#[derive(Debug, clap::Subcommand)]
#[allow(clippy::large_enum_variant, reason = "a process holds one")]
pub enum Command {
    Simulate(simulate::Args),
    Sweep(sweep::Args),
    Bounds(bounds::Args),
    Plan(plan::Args),
    Completions(completions::Args),
}

impl Command {
    pub fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Simulate(args) => simulate::run(args),
            Self::Sweep(args) => sweep::run(args),
            Self::Bounds(args) => bounds::run(args),
            Self::Plan(args) => plan::run(args),
            Self::Completions(args) => completions::run(args),
        }
    }
}
