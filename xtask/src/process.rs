//! Runs mtrl and its peers as processes in a scratch folder.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, bail, ensure};
use wait4::Wait4;

/// Something that a comparison needs and the user can supply.
#[derive(Debug)]
pub struct Missing(pub String);

impl std::fmt::Display for Missing {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Missing {}

/// What a process took, and what it printed.
#[derive(Debug)]
pub struct Run {
    pub wall_seconds: f64,
    pub cpu_seconds: f64,
    pub peak_bytes: u64,
    pub printed: String,
}

impl Run {
    /// The JSON object that was printed.
    pub fn json(&self) -> anyhow::Result<serde_json::Value> {
        Ok(serde_json::from_str(&self.printed)?)
    }
}

pub struct Bench {
    folder: tempfile::TempDir,
    binary: PathBuf,
}

impl Bench {
    /// Builds the release binary.
    pub fn new() -> anyhow::Result<Self> {
        let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
        cargo.current_dir(crate::root()).args([
            "build",
            "--release",
            "--package",
            "mtrl-cli",
            "--package",
            "xtask",
            "--bin",
            "mtrl",
        ]);
        ensure!(cargo.status()?.success(), "mtrl did not build");
        let binary = std::env::current_exe()?
            .with_file_name(format!("../release/mtrl{}", std::env::consts::EXE_SUFFIX));
        Ok(Self { folder: tempfile::tempdir()?, binary })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Writes numbers as `numpy.fromfile` reads them.
    pub fn write_raw(&self, name: &str, values: &[f64]) -> anyhow::Result<()> {
        Ok(std::fs::write(
            self.path(name),
            values.iter().flat_map(|value| value.to_ne_bytes()).collect::<Vec<_>>(),
        )?)
    }

    fn output(&self, command: &mut Command) -> anyhow::Result<Run> {
        let one_thread =
            ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"].map(|name| (name, "1"));
        let (stdout, stderr) = (self.path("stdout"), self.path("stderr"));
        command.current_dir(self.folder.path()).envs(one_thread);
        command.stdout(File::create(&stdout)?).stderr(File::create(&stderr)?);
        let start = Instant::now();
        let ended = command.spawn()?.wait4()?;
        let wall_seconds = start.elapsed().as_secs_f64();
        ensure!(ended.status.success(), "{command:?} failed: {}", fs::read_to_string(stderr)?);
        Ok(Run {
            wall_seconds,
            cpu_seconds: (ended.rusage.utime + ended.rusage.stime).as_secs_f64(),
            peak_bytes: ended.rusage.maxrss,
            printed: fs::read_to_string(stdout)?,
        })
    }

    /// The quickest of `runs` runs of an mtrl command.
    pub fn mtrl(&self, arguments: &str, threads: usize, runs: usize) -> anyhow::Result<Run> {
        let threads = threads.to_string();
        self.mtrl_with(
            &Vec::from_iter(arguments.split_whitespace().chain(["--threads", &threads])),
            runs,
        )
    }

    /// The same with just these arguments, which may hold spaces.
    pub fn mtrl_with(&self, arguments: &[&str], runs: usize) -> anyhow::Result<Run> {
        self.time(Command::new(&self.binary).args(arguments), runs)
    }

    /// The quickest of `runs` runs of a process.
    pub fn time(&self, command: &mut Command, runs: usize) -> anyhow::Result<Run> {
        let runs = (0..runs).map(|_| self.output(command)).collect::<anyhow::Result<Vec<_>>>()?;
        runs.into_iter().min_by(|a, b| a.cpu_seconds.total_cmp(&b.cpu_seconds)).context("no runs")
    }

    /// The score `key` of model.json on test.csv.
    pub fn score(&self, key: &str) -> anyhow::Result<f64> {
        let scores = self.mtrl("score model.json test.csv --json", 1, 1)?.json()?;
        scores[key].as_f64().with_context(|| format!("mtrl printed no {key}"))
    }

    /// Writes train.csv and test.csv from the first split of a data set, in the folder that the
    /// environment's `variable` names.
    pub fn write_split(&self, variable: &str, name: &str) -> anyhow::Result<()> {
        let data = real_data(variable, &format!("{name}.csv"))?;
        let splits = real_data(variable, &format!("{name}.splits.csv"))?;
        let is_training: Vec<bool> =
            splits.lines().skip(1).map(|marks| marks.starts_with('1')).collect();
        self.split(&data, |row| is_training.get(row) == Some(&true))
    }

    /// Writes the rows of a CSV `table` to train.csv and test.csv.
    pub fn split(&self, table: &str, is_training: impl Fn(usize) -> bool) -> anyhow::Result<()> {
        for (file, wanted) in [("train.csv", true), ("test.csv", false)] {
            let lines = table.lines().enumerate();
            let kept = lines.filter(|(i, _)| *i == 0 || is_training(i - 1) == wanted);
            fs::write(
                self.path(file),
                kept.flat_map(|(_, line)| [line, "\n"]).collect::<String>(),
            )?;
        }
        Ok(())
    }

    /// A data set of an R package, as CSV.
    pub fn r_data(&self, package: &str, name: &str) -> anyhow::Result<String> {
        let [] = self.r("export.R", package, &format!("{package} {name} exported.csv"))?;
        Ok(fs::read_to_string(self.path("exported.csv"))?)
    }

    /// The numbers that a Python script prints. It needs `module`, which is in `package`.
    pub fn python<const N: usize>(
        &self,
        script: &str,
        needs: (&str, &str),
        arguments: &str,
    ) -> anyhow::Result<[f64; N]> {
        numbers(script, &self.python_text(script, needs, arguments)?)
    }

    /// The same as text.
    pub fn python_text(
        &self,
        script: &str,
        (module, package): (&str, &str),
        arguments: &str,
    ) -> anyhow::Result<String> {
        let python = std::env::var("PYTHON").unwrap_or("python3".into());
        if self.output(Command::new(&python).args(["-c", &format!("import {module}")])).is_err() {
            bail!(Missing(format!("install {package} with `{python} -m pip install {package}`")));
        }
        self.script(&python, script, arguments)
    }

    /// The numbers that an R script prints. It needs `package`.
    pub fn r<const N: usize>(
        &self,
        script: &str,
        package: &str,
        arguments: &str,
    ) -> anyhow::Result<[f64; N]> {
        self.require_r(package)?;
        numbers(script, &self.script("Rscript", script, arguments)?)
    }

    /// The JSON that an R script prints. It needs `packages`.
    pub fn r_json(
        &self,
        script: &str,
        packages: &[&str],
        arguments: &[&str],
    ) -> anyhow::Result<serde_json::Value> {
        packages.iter().try_for_each(|package| self.require_r(package))?;
        self.output(
            Command::new("Rscript")
                .arg(crate::root().join("xtask/peers").join(script))
                .args(arguments),
        )?
        .json()
    }

    fn require_r(&self, package: &str) -> anyhow::Result<()> {
        if self
            .output(Command::new("Rscript").args(["-e", &format!("find.package('{package}')")]))
            .is_err()
        {
            bail!(Missing(format!(
                "install R and {package}, on Debian with `apt-get install r-cran-{}`",
                package.to_lowercase()
            )));
        }
        Ok(())
    }

    fn script(&self, program: &str, script: &str, arguments: &str) -> anyhow::Result<String> {
        let path = crate::root().join("xtask/peers").join(script);
        Ok(self.output(Command::new(program).arg(path).args(arguments.split_whitespace()))?.printed)
    }
}

/// The numbers that a `script` has `printed`.
fn numbers<const N: usize>(script: &str, printed: &str) -> anyhow::Result<[f64; N]> {
    let numbers: Vec<f64> =
        printed.split_whitespace().map_while(|word| word.parse().ok()).collect();
    numbers
        .try_into()
        .ok()
        .with_context(|| format!("{script} printed {printed:?}, not {N} numbers"))
}

/// A file of the folder that the environment's `variable` names.
pub fn real_data(variable: &str, file: &str) -> Result<String, Missing> {
    let folder = PathBuf::from(std::env::var_os(variable).unwrap_or_default());
    fs::read_to_string(folder.join(file))
        .map_err(|_| Missing(format!("set {variable} to a folder that holds {file}")))
}

/// Each side's best time in so many `rounds`. The sides take turns, so that a machine whose speed
/// drifts favours none.
pub fn in_turns<Times: AsMut<[f64]>>(
    rounds: usize,
    mut round: impl FnMut() -> anyhow::Result<Times>,
) -> anyhow::Result<Times> {
    let mut best = round()?;
    for _ in 1..rounds {
        for (best, time) in best.as_mut().iter_mut().zip(round()?.as_mut()) {
            *best = best.min(*time);
        }
    }
    Ok(best)
}
