//! A folder of data sets with their splits, and one fit on one split.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use indicatif::{ProgressBar, ProgressFinish};
use mtrl_io::{ReadOptions, Reader};
use mtrl_model::{Model, Roles, Scores, Settings, Table};

pub struct Folder {
    path: PathBuf,
    /// The data sets, sorted.
    pub names: Vec<String>,
}

pub struct Split {
    pub name: String,
    training: Vec<usize>,
    test: Vec<usize>,
}

/// One fit on one split.
pub struct Trial {
    pub scores: Scores,
    pub rank: Option<usize>,
    pub seconds: f64,
}

impl Folder {
    pub fn open(path: impl Into<PathBuf>) -> anyhow::Result<Self> {
        let (path, mut names): (PathBuf, _) = (path.into(), Vec::new());
        for entry in path.read_dir().with_context(|| format!("cannot read {}", path.display()))? {
            let file = entry?.file_name();
            names.extend(file.to_string_lossy().strip_suffix(".splits.csv").map(String::from));
        }
        names.sort();
        ensure!(!names.is_empty(), "{} has no NAME.splits.csv", path.display());
        Ok(Self { path, names })
    }

    /// One whose data sets have no splits.
    pub fn plain(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), names: Vec::new() }
    }

    pub fn has(&self, file: &str) -> bool {
        self.path.join(file).exists()
    }

    /// The rows of a CSV file, or none if the folder lacks it.
    pub fn records<T: serde::de::DeserializeOwned>(&self, file: &str) -> anyhow::Result<Vec<T>> {
        if !self.has(file) {
            return Ok(Vec::new());
        }
        let path = self.path.join(file);
        csv::Reader::from_path(&path)
            .and_then(|mut reader| reader.deserialize().collect())
            .with_context(|| format!("cannot read {}", path.display()))
    }

    /// The names in the first row of a CSV file.
    pub fn columns(&self, file: &str) -> anyhow::Result<Vec<String>> {
        let mut reader = csv::Reader::from_path(self.path.join(file)).context(file.to_owned())?;
        Ok(reader.headers()?.iter().map(String::from).collect())
    }

    pub fn table(&self, name: &str, roles: &Roles) -> anyhow::Result<Table> {
        let reader = Reader::open(self.path.join(format!("{name}.csv")), &ReadOptions::default())?;
        let kinds = roles.column_kinds(reader.names())?;
        Ok(reader.select(&kinds)?.read_all(|_| {})?)
    }

    pub fn splits(&self, name: &str, n_rows: usize) -> anyhow::Result<Vec<Split>> {
        let file = format!("{name}.splits.csv");
        let rows: Vec<Vec<u8>> = self.records(&file)?;
        ensure!(rows.len() == n_rows, "{file} has {} rows, but the data has {n_rows}", rows.len());
        if let Some(row) = rows.iter().position(|marks| marks.iter().any(|mark| *mark > 1)) {
            bail!("row {} of {file} holds something other than 0 or 1", row + 1);
        }
        let split = |(j, name): (usize, String)| {
            let (training, test) = (0..n_rows).partition(|i| rows[*i][j] == 1);
            Split { name, training, test }
        };
        Ok(self.columns(&file)?.into_iter().enumerate().map(split).collect())
    }
}

impl Split {
    /// Fits the training rows of the data set `name`, and scores its test rows.
    pub fn trial(
        &self,
        name: &str,
        table: &Table,
        roles: &Roles,
        settings: &Settings,
    ) -> anyhow::Result<Trial> {
        let place = format!("{name}, split {}", self.name);
        let spinner = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
        spinner.set_message(place.clone());
        spinner.enable_steady_tick(Duration::from_millis(200));
        let (training, start) = (table.select(&self.training), Instant::now());
        let fitted = Model::fit(training, roles, settings, None).context(place.clone())?;
        let seconds = start.elapsed().as_secs_f64();
        if !fitted.report.converged {
            spinner.suspend(|| eprintln!("warning: the fit on {place} did not converge"));
        }
        let (scores, _) = fitted.model.score(&table.select(&self.test)).context(place)?;
        Ok(Trial { scores, rank: fitted.model.rank(), seconds })
    }
}
