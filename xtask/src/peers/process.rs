//! Runs mtrl and its peers as processes in a scratch folder.

use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, bail, ensure};

/// Something that a comparison needs and the user can supply.
#[derive(Debug)]
pub struct Missing(pub String);

impl std::fmt::Display for Missing {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Missing {}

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

    fn output(&self, command: &mut Command) -> anyhow::Result<String> {
        let one_thread =
            ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"].map(|name| (name, "1"));
        let output = command.current_dir(self.folder.path()).envs(one_thread).output()?;
        ensure!(
            output.status.success(),
            "{command:?} failed: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(String::from_utf8(output.stdout)?)
    }

    /// The best of `runs` times of an mtrl command, and what it printed.
    pub fn mtrl(
        &self,
        arguments: &str,
        threads: usize,
        runs: usize,
    ) -> anyhow::Result<(f64, String)> {
        self.time(
            Command::new(&self.binary)
                .args(arguments.split_whitespace())
                .args(["--threads", &threads.to_string()]),
            runs,
        )
    }

    /// The best of `runs` times of a process, and what it printed.
    pub fn time(&self, command: &mut Command, runs: usize) -> anyhow::Result<(f64, String)> {
        let (mut best, mut printed) = (f64::INFINITY, String::new());
        for _ in 0..runs {
            let start = Instant::now();
            printed = self.output(command)?;
            best = best.min(start.elapsed().as_secs_f64());
        }
        Ok((best, printed))
    }

    /// The numbers that a Python script prints. It needs `module`, which is in `package`.
    pub fn python<const N: usize>(
        &self,
        script: &str,
        (module, package): (&str, &str),
        arguments: &str,
    ) -> anyhow::Result<[f64; N]> {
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
        if self
            .output(Command::new("Rscript").args(["-e", &format!("library({package})")]))
            .is_err()
        {
            bail!(Missing(format!(
                "install R and {package}, on Debian with `apt-get install r-cran-{}`",
                package.to_lowercase()
            )));
        }
        self.script("Rscript", script, arguments)
    }

    fn script<const N: usize>(
        &self,
        program: &str,
        script: &str,
        arguments: &str,
    ) -> anyhow::Result<[f64; N]> {
        let path = crate::root().join("xtask/peers").join(script);
        let printed =
            self.output(Command::new(program).arg(path).args(arguments.split_whitespace()))?;
        let numbers: Vec<f64> =
            printed.split_whitespace().map_while(|word| word.parse().ok()).collect();
        numbers
            .try_into()
            .ok()
            .with_context(|| format!("{script} printed {printed:?}, not {N} numbers"))
    }
}

/// A number in the JSON object that mtrl printed.
pub fn field(json: &str, name: &str) -> Option<f64> {
    serde_json::from_str::<serde_json::Value>(json).ok()?[name].as_f64()
}

/// The best of `rounds` pairs of times. The two sides take turns, so that a machine whose speed
/// drifts favours neither.
pub fn in_turns(
    rounds: usize,
    mut round: impl FnMut() -> anyhow::Result<[f64; 2]>,
) -> anyhow::Result<[f64; 2]> {
    (0..rounds).try_fold([f64::INFINITY; 2], |best, _| {
        round().map(|times| [best[0].min(times[0]), best[1].min(times[1])])
    })
}
