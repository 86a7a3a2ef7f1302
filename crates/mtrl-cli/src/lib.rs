//! The `mtrl` command: flags in, text out.
//!
//! Results go to stdout; progress and warnings go to stderr. The exit status is 0 when done, 1
//! for bad data or a failed run, and 2 for bad usage.

// The print macros panic on a closed pipe; `output` does not.
#![deny(clippy::print_stdout, clippy::print_stderr)]

mod commands;
mod exit;
mod flags;
mod headings;
mod models;
mod output;
mod pages;
mod progress;
mod rows;
mod settings;
#[cfg(unix)]
mod signals;
mod table;

use std::ffi::OsString;

use clap::Parser;

/// Learn many small related tasks at once.
#[derive(Debug, Parser)]
#[command(name = "mtrl", version, after_help = EXAMPLE)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

const EXAMPLE: &str = "Example:
  mtrl simulate --environment linear --dim 20 --true-rank 2 --tasks 100 --samples 15 -o train.csv
  mtrl fit train.csv -o model.json";

/// Runs the command on these `arguments`, of which the first is its name, and returns its exit status. It takes over the
/// process: its signals, its threads and, for help or a wrong flag, its end.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let command = Cli::parse_from(arguments).command;
    #[cfg(unix)]
    signals::watch();
    exit::status(command.run())
}

#[cfg(test)]
mod tests {
    use clap::{Command, CommandFactory};

    fn check_examples(command: &mut Command, path: &str) {
        for help in [command.render_help(), command.render_long_help()] {
            let help = help.to_string();
            let ending = help.rsplit_once("\nExample").map_or("", |(_, ending)| ending);
            assert!(ending.contains(path), "`{path} --help` must end with an example:\n{help}");
        }
        for inner in command.get_subcommands_mut() {
            check_examples(inner, &format!("{path} {}", inner.get_name()));
        }
    }

    #[test]
    fn flags_are_consistent() {
        super::Cli::command().debug_assert();
    }

    #[test]
    fn every_help_ends_with_an_example() {
        check_examples(&mut super::Cli::command().disable_help_subcommand(true), "mtrl");
    }
}
