//! The five sweeps behind the figures.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use mtrl_experiments::{Cell, Error, Sweep};

use super::Args;

/// Each sweep's file name, true rank, model rank and noise.
const SETTINGS: [(&str, usize, usize, f64); 5] = [
    ("rank-2", 2, 2, 0.0),
    ("rank-5", 5, 5, 0.0),
    ("rank-too-high", 2, 5, 0.0),
    ("rank-too-low", 5, 2, 0.0),
    ("noisy", 2, 2, 1.0),
];
const STEPS: u64 = 1000;

fn file(folder: &Path, name: &str, extension: &str) -> PathBuf {
    folder.join(name).with_extension(extension)
}

/// Runs the sweeps and writes their cells to `folder`.
pub fn run(args: &Args, folder: &Path) -> anyhow::Result<()> {
    let (sizes, trials) =
        if args.quick { ((10..=150).step_by(20), 2) } else { ((5..=150).step_by(5), 10) };
    let style = ProgressStyle::with_template("{msg:30} [{bar:30}] {percent}%, {eta} left")?;
    let bar =
        ProgressBar::new(STEPS * SETTINGS.len() as u64).with_style(style.progress_chars("=> "));
    for (done, (name, true_rank, rank, noise)) in (0..).zip(SETTINGS) {
        let message = format!("sweep {} of {}: {name}", done + 1, SETTINGS.len());
        if bar.is_hidden() {
            eprintln!("{message}");
        }
        bar.set_message(message);
        let sweep = Sweep::new(true_rank, rank, sizes.clone(), sizes.clone())
            .noise(noise)
            .trials(trials)
            .as_printed(args.as_printed)
            .seed(args.compute.seed)
            .resume_file(file(folder, name, "resume"));
        // Otherwise sweeps that were resumed in an instant would shorten the estimate.
        bar.set_position(done * STEPS);
        bar.reset_eta();
        let cells = sweep.run(|share| {
            bar.set_position(done * STEPS + (share * STEPS as f64) as u64);
            true
        });
        let cells = cells.map_err(|error| match error {
            Error::CannotResume { .. } => anyhow!("{error}; remove it or choose another --out"),
            _ => error.into(),
        })?;
        super::write(&file(folder, name, "csv"), Cell::to_csv(&cells).as_bytes())?;
    }
    bar.finish_and_clear();
    Ok(())
}

/// Removes the resume files. Until the figures are drawn, finished sweeps keep theirs too.
pub fn forget_progress(folder: &Path) -> anyhow::Result<()> {
    Ok(SETTINGS
        .iter()
        .try_for_each(|setting| fs::remove_file(file(folder, setting.0, "resume")))?)
}

/// One sweep's cells.
pub struct Grid {
    pub name: &'static str,
    pub title: String,
    cells: BTreeMap<(usize, usize), Cell>,
}

impl Grid {
    fn read(
        folder: &Path,
        (name, true_rank, rank, noise): (&'static str, usize, usize, f64),
    ) -> anyhow::Result<Self> {
        let path = file(folder, name, "csv");
        let cells: Vec<Cell> = csv::Reader::from_path(&path)
            .and_then(|mut reader| reader.deserialize().collect())
            .with_context(|| format!("cannot read {}", path.display()))?;
        ensure!(!cells.is_empty(), "{} has no cells", path.display());
        let title = match () {
            _ if true_rank != rank => format!("true K = {true_rank}, model K = {rank}"),
            _ if noise > 0.0 => format!("K = {rank}, label noise {noise}"),
            _ => format!("K = {rank}"),
        };
        let cells = cells.into_iter().map(|cell| ((cell.tasks, cell.samples), cell)).collect();
        Ok(Self { name, title, cells })
    }

    /// In order of T, then n.
    pub fn cells(&self) -> impl Iterator<Item = &Cell> + Clone {
        self.cells.values()
    }

    pub fn cell(&self, tasks: usize, samples: usize) -> Option<&Cell> {
        self.cells.get(&(tasks, samples))
    }

    /// The distinct values of T or n, ascending.
    pub fn sizes(&self, size: fn(&Cell) -> usize) -> Vec<usize> {
        Vec::from_iter(self.cells().map(size).collect::<BTreeSet<_>>())
    }
}

pub struct Sweeps {
    /// Noiseless and with the true rank: K = 2, then K = 5.
    pub matched: [Grid; 2],
    /// The model's rank is too high, then too low.
    pub mismatched: [Grid; 2],
    pub noisy: Grid,
}

impl Sweeps {
    pub fn read(folder: &Path) -> anyhow::Result<Self> {
        let [two, five, high, low, noisy] = SETTINGS.map(|setting| Grid::read(folder, setting));
        Ok(Self { matched: [two?, five?], mismatched: [high?, low?], noisy: noisy? })
    }

    pub fn all(&self) -> impl Iterator<Item = &Grid> {
        self.matched.iter().chain(&self.mismatched).chain([&self.noisy])
    }
}

/// How much less MTL errs than ITL on the training tasks.
pub fn mtl_gain(cell: &Cell) -> f64 {
    cell.itl_error - cell.mtl_error
}

/// How much less LTL errs than ITL on the new tasks.
pub fn ltl_gain(cell: &Cell) -> f64 {
    cell.itl_new_error - cell.ltl_error
}
