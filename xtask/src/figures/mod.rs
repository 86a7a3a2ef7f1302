//! `cargo xtask figures`.

mod claims;
mod paper;
mod phase;
mod sheet;
mod stability;
mod sweeps;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Context;
use mtrl_plot::Figure;

/// Pixels of a PNG to each pixel of its SVG.
const ZOOM: f32 = 1.5;

/// Run the paper's experiments and draw its figures as PNG and SVG, with the CSV behind each
///
/// The full run takes minutes. If it is interrupted, the same command picks it up.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  cargo xtask figures --quick --out /tmp/figures")]
pub struct Args {
    /// An 8 × 8 grid with 2 trials, in seconds, in place of 30 × 30 with 10
    #[arg(long)]
    quick: bool,
    /// Use the paper's misprinted margin 2/ε and constraint ‖D‖ ≤ 1
    #[arg(long)]
    as_printed: bool,
    /// The folder to write to [default: docs/figures; under target/figures with --quick,
    /// --as-printed or --seed]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Draw from the sweeps already in the folder, without running them again
    #[arg(long)]
    redraw: bool,
    #[command(flatten)]
    compute: crate::Compute,
}

impl Args {
    /// Only the standard run replaces the figures in the docs unasked.
    fn folder(&self) -> PathBuf {
        let seed = format!("seed-{}", self.compute.seed);
        let variants = [
            (self.quick, "quick"),
            (self.as_printed, "as-printed"),
            (self.compute.seed != 0, &seed),
        ];
        let variants: Vec<&str> = variants.iter().filter(|v| v.0).map(|v| v.1).collect();
        match &self.out {
            Some(out) => out.clone(),
            None if variants.is_empty() => crate::root().join("docs/figures"),
            None => crate::root().join("target/figures").join(variants.join("-")),
        }
    }

    /// Writes `name`.png, `name`.svg and `name`.csv.
    fn save(&self, name: &str, figure: &Figure, csv: &str) -> anyhow::Result<()> {
        let path = |extension| self.folder().join(name).with_extension(extension);
        write(&path("svg"), figure.to_svg().as_bytes())?;
        write(&path("png"), &figure.to_png(ZOOM)?)?;
        write(&path("csv"), csv.as_bytes())
    }
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    args.compute.start()?;
    let folder = args.folder().join("sweeps");
    if !args.redraw {
        fs::create_dir_all(&folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        sweeps::run(args, &folder)?;
    }
    let sweeps = sweeps::Sweeps::read(&folder)?;
    paper::draw(args, &sweeps)?;
    stability::draw(args)?;
    if !args.redraw {
        sweeps::forget_progress(&folder)?;
    }
    eprintln!("wrote the figures to {}", args.folder().display());
    Ok(claims::print(&mut std::io::stdout(), &sweeps)?)
}

fn write(path: &Path, bytes: &[u8]) -> anyhow::Result<()> {
    Ok(mtrl_io::write_atomically(path, |file| file.write_all(bytes))?)
}
