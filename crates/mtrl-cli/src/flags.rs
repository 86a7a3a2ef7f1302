//! Flags that several commands share. A command takes them with `#[command(flatten)]`.

use anyhow::Context;

#[derive(Debug, Clone, clap::Args)]
pub struct Compute {
    /// Seed of every random choice
    #[arg(long, default_value_t = 0, value_name = "N", help_heading = "General")]
    pub seed: u64,
    /// Worker threads; results do not depend on it [default: one per core]
    #[arg(long, value_name = "N", help_heading = "General")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

impl Compute {
    /// Sizes the global thread pool. Call it once, before any parallel work.
    pub fn start(&self) -> anyhow::Result<()> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.threads.map_or(0, usize::from));
        // The main thread is one of the workers, which saves handing every job to another.
        pool.use_current_thread().build_global().context("cannot start the worker threads")
    }
}

#[derive(Debug, Clone, clap::Args)]
pub struct Format {
    /// Print one JSON object instead of text
    #[arg(long, help_heading = "General")]
    pub json: bool,
}

/// A `value_parser` for a count that cannot be zero.
pub fn positive(text: &str) -> Result<usize, String> {
    text.parse().ok().filter(|n| *n > 0).ok_or_else(|| "expected a whole number from 1".into())
}

/// A `value_parser` for `COL=VALUE`.
pub fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (column, value) = text.split_once('=').ok_or("expected a column, then = and a value")?;
    Ok((mtrl_data::tidy(column).into(), mtrl_data::tidy(value).into()))
}
