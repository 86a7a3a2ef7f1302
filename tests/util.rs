//! A scratch directory to run `mtrl` in, and readers for what it writes.

use std::fs;
use std::path::PathBuf;

/// A temporary working directory. Command lines leave out `mtrl` and are split at whitespace.
pub struct Scratch(tempfile::TempDir);

/// What a successful command printed.
pub struct Printed {
    pub stdout: String,
    pub stderr: String,
}

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn csv(&self, name: &str) -> Csv {
        Csv::parse(&self.read(name))
    }

    /// The command, not yet run, for arguments with spaces or for input on stdin.
    pub fn command(&self, line: &str) -> assert_cmd::Command {
        let mut command = assert_cmd::Command::new(env!("CARGO_BIN_EXE_mtrl"));
        command.current_dir(self.0.path()).args(line.split_whitespace());
        command
    }

    /// Runs a command that must succeed.
    #[track_caller]
    pub fn run(&self, line: &str) -> Printed {
        self.expect(0, line)
    }

    /// Runs a command that must succeed with `--json` added, and parses all of stdout.
    #[track_caller]
    pub fn json(&self, line: &str) -> serde_json::Value {
        serde_json::from_str(&self.run(&format!("{line} --json")).stdout).unwrap()
    }

    /// Runs a command that must end with `status` and say `words` on stderr.
    #[track_caller]
    pub fn fails(&self, status: i32, line: &str, words: &str) {
        let stderr = self.expect(status, line).stderr;
        assert!(stderr.contains(words), "`mtrl {line}` did not say {words:?}:\n{stderr}");
    }

    #[track_caller]
    fn expect(&self, status: i32, line: &str) -> Printed {
        let output = self.command(line).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|b| String::from_utf8(b).unwrap());
        assert_eq!(output.status.code(), Some(status), "`mtrl {line}`:\n{stderr}");
        Printed { stdout, stderr }
    }
}

/// A parsed CSV file.
pub struct Csv {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl Csv {
    pub fn parse(text: &str) -> Self {
        let mut reader = csv::Reader::from_reader(text.as_bytes());
        let cells = |record: &csv::StringRecord| record.iter().map(String::from).collect();
        let header = cells(reader.headers().unwrap());
        Self { header, rows: reader.records().map(|record| cells(&record.unwrap())).collect() }
    }

    #[track_caller]
    pub fn column(&self, name: &str) -> Vec<&str> {
        let found = self.header.iter().position(|column| column == name);
        let j = found.unwrap_or_else(|| panic!("no column {name} in {:?}", self.header));
        self.rows.iter().map(|row| row[j].as_str()).collect()
    }

    #[track_caller]
    pub fn numbers(&self, name: &str) -> Vec<f64> {
        self.column(name).iter().map(|cell| cell.parse().unwrap()).collect()
    }
}

/// A file of the folder in `MTRL_DATA`. When that is unset, says that the test was skipped.
pub fn real_data(name: &str) -> Option<PathBuf> {
    use std::io::Write;
    let folder = std::env::var_os("MTRL_DATA");
    if folder.is_none() {
        // Written directly, since the test harness swallows `eprintln!` in passing tests.
        let _ = writeln!(std::io::stderr(), "skipped a test on {name}: MTRL_DATA is unset");
    }
    Some(PathBuf::from(folder?).join(name))
}
