//! `mtrl simulate`.

use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use mtrl_data::{Environment, EnvironmentKind, Tasks};
use mtrl_io::{AtomicFile, WriteError};
use rayon::prelude::*;

use crate::exit::usage;
use crate::flags::{Compute, Format, positive};
use crate::output;
use crate::progress::Progress;

/// About how many numbers one thread draws and formats at a time.
const BLOCK: usize = 100_000;
/// The blocks that each thread is given at a time, so that they finish together.
const BLOCKS_A_THREAD: usize = 4;
/// The bytes that a number with every digit takes at least, on average and with its comma.
const FULL_NUMBER_BYTES: f64 = 17.0;

/// Draw related tasks from a known environment and write them as CSV
///
/// The columns are task, y and x1 to xD. A task and its rows depend only on the seed and the
/// task's number, so a smaller table is part of a larger one.
#[derive(Debug, clap::Args)]
#[command(group = clap::ArgGroup::new("test_files").multiple(true))]
#[command(after_help = "Example:
  mtrl simulate --environment linear --dim 20 --true-rank 2 --tasks 100 --samples 15 --noise 0.5 \\
      -o train.csv --test-output test.csv --new-tasks 20 --new-output new.csv")]
pub struct Args {
    /// How the tasks are related
    #[arg(long, default_value = "halfspace", value_name = "NAME", value_parser = environments())]
    environment: EnvironmentKind,
    /// Features
    #[arg(long, value_name = "D", value_parser = positive)]
    dim: usize,
    /// Atoms that the tasks share; `offset` needs none
    #[arg(long, value_name = "K")]
    true_rank: Option<usize>,
    /// Tasks
    #[arg(long, value_name = "T", value_parser = positive)]
    tasks: usize,
    /// Rows per task
    #[arg(long, value_name = "N", value_parser = positive)]
    samples: usize,
    /// Standard deviation of the noise added to each score
    #[arg(long, default_value_t = 0.0, value_name = "S", allow_negative_numbers = true)]
    noise: f64,
    /// Where to write the rows
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Also write fresh rows of the same tasks
    #[arg(long, value_name = "FILE", group = "test_files")]
    test_output: Option<PathBuf>,
    /// Further tasks from the same environment, numbered after the others
    #[arg(long, value_name = "M", value_parser = positive, requires = "new_output")]
    new_tasks: Option<usize>,
    /// Where to write the new tasks' rows
    #[arg(long, value_name = "FILE", requires = "new_tasks")]
    new_output: Option<PathBuf>,
    /// Also write fresh rows of the new tasks
    #[arg(long, value_name = "FILE", requires = "new_tasks", group = "test_files")]
    new_test_output: Option<PathBuf>,
    /// Rows per task in the files of fresh rows [default: --samples]
    #[arg(long, value_name = "N", value_parser = positive, requires = "test_files")]
    test_samples: Option<usize>,
    /// Round to this many decimals, for smaller files [default: every digit]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(0..=15))]
    decimals: Option<u8>,
    #[command(flatten)]
    compute: Compute,
    #[command(flatten)]
    format: Format,
}

fn environments() -> impl TypedValueParser<Value = EnvironmentKind> {
    let describe = |kind: &EnvironmentKind| {
        PossibleValue::new(kind.name()).help(match kind {
            EnvironmentKind::Halfspace => "labels ±1 from half-spaces with normals in K dimensions",
            EnvironmentKind::Linear => "linear targets with weights in K dimensions",
            EnvironmentKind::Relu => "linear targets of K shared rectified features",
            EnvironmentKind::Sparse => "each task combines two of K atoms",
            EnvironmentKind::Offset => "one shared weight vector plus a small offset per task",
            EnvironmentKind::Support => "every task uses the same K features",
            _ => "",
        })
    };
    PossibleValuesParser::new(EnvironmentKind::ALL.iter().map(describe)).map(|name| {
        EnvironmentKind::ALL.iter().copied().find(|kind| kind.name() == name).unwrap_or_default()
    })
}

/// One file to write.
struct Part<'a> {
    flag: &'static str,
    path: &'a Path,
    tasks: Range<usize>,
    samples: usize,
    draw: u64,
}

impl Part<'_> {
    fn n_rows(&self) -> u64 {
        (self.tasks.len() as u64).saturating_mul(self.samples as u64)
    }
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let environment = args.environment()?;
    let parts = args.parts()?;
    args.compute.start()?;
    let files = parts.iter().map(|part| AtomicFile::create(part.path));
    let mut files = files.collect::<Result<Vec<_>, _>>()?;
    parts.iter().zip(&files).try_for_each(|(part, file)| args.check_room(part, file))?;
    let total = parts.iter().map(Part::n_rows).fold(0, u64::saturating_add);
    let progress = Progress::new("drawing rows", Some(total));
    for (part, file) in parts.iter().zip(&mut files) {
        args.write(&environment, part, file, &progress)?;
    }
    files.into_iter().try_for_each(AtomicFile::commit)?;
    drop(progress);

    if args.format.json {
        let describe = |part: &Part| {
            let (path, tasks) = (part.path.to_string_lossy(), part.tasks.len());
            serde_json::json!({"path": path, "tasks": tasks, "rows": part.n_rows()})
        };
        let files: Vec<_> = parts.iter().map(describe).collect();
        let name = args.environment.name();
        return output::json(&serde_json::json!({"environment": name, "files": files}));
    }
    for part in &parts {
        let (tasks, rows, path) = (part.tasks.len(), part.samples, part.path.display());
        output::note(format_args!("wrote {tasks} tasks × {rows} rows to {path}"));
    }
    Ok(())
}

impl Args {
    fn environment(&self) -> anyhow::Result<Environment> {
        let rank = self.true_rank.or((self.environment == EnvironmentKind::Offset).then_some(0));
        let name = self.environment.name();
        let rank =
            rank.ok_or_else(|| usage(format!("the {name} environment needs --true-rank")))?;
        Environment::new(self.environment, self.dim, rank, self.noise, self.compute.seed)
            .map_err(usage)
    }

    fn parts(&self) -> anyhow::Result<Vec<Part<'_>>> {
        let end = self.tasks.checked_add(self.new_tasks.unwrap_or(0));
        let (old, new) = (0..self.tasks, self.tasks..end.ok_or_else(|| usage("too many tasks"))?);
        let wanted = [
            ("--output", Some(&self.output), old.clone(), 0),
            ("--test-output", self.test_output.as_ref(), old, 1),
            ("--new-output", self.new_output.as_ref(), new.clone(), 0),
            ("--new-test-output", self.new_test_output.as_ref(), new, 1),
        ];
        let mut parts: Vec<Part> = Vec::new();
        for (flag, path, tasks, draw) in wanted {
            let Some(path) = path else { continue };
            mtrl_io::check_ending(path, &["csv"])?;
            if let Some(other) =
                parts.iter().find(|other| mtrl_io::is_same_output(other.path, path))
            {
                return Err(usage(format!("{} and {flag} name the same file", other.flag)));
            }
            let samples = self.test_samples.filter(|_| draw == 1).unwrap_or(self.samples);
            parts.push(Part { flag, path, tasks, samples, draw });
        }
        Ok(parts)
    }

    /// Refuses a file that would fill its disk.
    fn check_room(&self, part: &Part, file: &AtomicFile) -> anyhow::Result<()> {
        let each = self.decimals.map_or(FULL_NUMBER_BYTES, |decimals| 2.0 + f64::from(decimals));
        let bytes = part.tasks.len() as f64 * part.samples as f64 * (4.0 + each * self.dim as f64);
        let Some(room) = file.room().filter(|room| bytes > *room as f64) else { return Ok(()) };
        Err(usage(format!(
            "{} would take at least {:.1} GB, and its disk has {:.1} free; lower --tasks, --samples \
             or --dim",
            part.path.display(),
            bytes / 1e9,
            room as f64 / 1e9
        )))
    }

    /// Draws a few blocks of tasks at a time, so memory does not grow with the number of tasks.
    fn write(
        &self,
        environment: &Environment,
        part: &Part,
        file: &mut AtomicFile,
        progress: &Progress,
    ) -> anyhow::Result<()> {
        let mut put = |bytes: &[u8]| {
            file.write_all(bytes).map_err(|cause| match cause.kind() {
                io::ErrorKind::BrokenPipe => anyhow::Error::from(cause),
                _ => WriteError::new(part.path, cause).into(),
            })
        };
        let features: String = (1..=self.dim).map(|j| format!(",x{j}")).collect();
        put(format!("task,y{features}\n").as_bytes())?;
        let (task_size, together) =
            (part.samples.saturating_mul(self.dim), BLOCKS_A_THREAD * rayon::current_num_threads());
        let step = (BLOCK / task_size).max(1);
        let mut starts = part.tasks.clone().step_by(step).peekable();
        while starts.peek().is_some() {
            // A task of many blocks is drawn whole, so fewer of those are held at once.
            let count = (together / task_size.div_ceil(BLOCK)).max(1);
            let round: Vec<usize> = starts.by_ref().take(count).collect();
            let draws = round.into_par_iter().map(|first| {
                let numbers = first..part.tasks.end.min(first.saturating_add(step));
                let tasks = environment.sample(numbers, part.samples, part.draw).map_err(usage)?;
                Ok(Draw { tasks, first, samples: part.samples })
            });
            let draws = draws.collect::<anyhow::Result<Vec<_>>>()?;
            let blocks: Vec<_> = draws.iter().flat_map(Draw::blocks).collect();
            for blocks in blocks.chunks(together) {
                let format = |(draw, rows): &(&Draw, Range<usize>)| {
                    progress.inc(rows.len() as u64);
                    draw.format(rows.clone(), self.decimals)
                };
                let texts: Vec<String> = blocks.par_iter().map(format).collect();
                texts.iter().try_for_each(|text| put(text.as_bytes()))?;
            }
        }
        Ok(())
    }
}

/// Consecutive tasks of equal size.
struct Draw {
    tasks: Tasks,
    /// The first one's number.
    first: usize,
    samples: usize,
}

impl Draw {
    fn blocks(&self) -> impl Iterator<Item = (&Self, Range<usize>)> {
        let (count, step) = (self.tasks.n_rows(), (BLOCK / self.tasks.dim()).max(1));
        (0..count).step_by(step).map(move |start| (self, start..count.min(start + step)))
    }

    fn format(&self, rows: Range<usize>, decimals: Option<u8>) -> String {
        let unit = decimals.map(|decimals| 10f64.powi(decimals.into()));
        let (mut text, mut digits) = (String::new(), zmij::Buffer::new());
        for row in rows {
            text.push_str(&(self.first + row / self.samples).to_string());
            let input = self.tasks.inputs().row(self.tasks.input_row(row));
            for value in std::iter::once(&self.tasks.targets()[row]).chain(input) {
                let value = unit.map_or(*value, |unit| (value * unit).round() / unit + 0.0);
                let value = digits.format(value);
                text.push(',');
                text.push_str(value.strip_suffix(".0").unwrap_or(value));
            }
            text.push('\n');
        }
        text
    }
}
