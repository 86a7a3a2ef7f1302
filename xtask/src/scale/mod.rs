//! `cargo xtask scale`.

mod families;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::time::Instant;

use mtrl_linalg::{Random, dot};
use mtrl_model::{Family, Model};

use crate::process::{Bench, in_turns};

const NUMBERS: usize = 20;
const RANK: usize = 2;
const LARGEST: Size = Size { rows: 5_000_000, tasks: 100_000, levels: 20_000 };

/// Measure the time and memory of large fits, and the size and loading time of the compact model
///
/// The tables have 20 numbers whose slopes differ between tasks, a curve, and a crossed category.
/// The largest has 5 million rows, and takes 1 GB in the temporary folder.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  cargo xtask scale --model auto --divide 10")]
pub struct Args {
    /// The model
    #[arg(long, default_value_t, value_name = "NAME")]
    model: Family,
    /// Divide the rows, the tasks and the levels by this
    #[arg(long, default_value_t = 1, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=100))]
    divide: u16,
    /// Instead, time every family on ten times the rows, the tasks and the levels
    #[arg(long, conflicts_with = "cluster")]
    families: bool,
    /// Instead, fit 2 and 20 million rows from Parquet on two Dask workers, in the interpreter PYTHON
    #[arg(long)]
    cluster: bool,
}

#[derive(Debug, Clone, Copy)]
struct Size {
    rows: usize,
    tasks: usize,
    levels: usize,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let (bench, out) = (Bench::new()?, &mut io::stdout());
    if args.families {
        return families::run(&bench, args.model);
    } else if args.cluster {
        return on_cluster(&bench, args.divide.into());
    }
    let [rows, tasks, levels] =
        [LARGEST.rows, LARGEST.tasks, LARGEST.levels].map(|count| count / usize::from(args.divide));
    let base = Size { rows: rows / 10, tasks: tasks / 10, levels: levels / 10 };
    let sizes = [
        base,
        Size { rows, ..base },
        Size { tasks, ..base },
        Size { levels, ..base },
        Size { rows, tasks, levels },
    ];
    writeln!(out, "| Rows | Tasks | Levels | Data as f64 | Wall time | CPU time | Peak memory |")?;
    writeln!(out, "{}|", "|---".repeat(7))?;
    for size @ Size { rows, tasks, levels } in sizes {
        plant(size, File::create(bench.path("rows.csv"))?)?;
        let run =
            bench.mtrl(&format!("fit rows.csv --model {} -o model.mtrl", args.model), 2, 1)?;
        let [data, peak] =
            [8 * (rows * (NUMBERS + 1)) as u64, run.peak_bytes].map(|own| own / 1_000_000);
        let (wall, cpu) = (run.wall_seconds, run.cpu_seconds);
        writeln!(
            out,
            "| {rows} | {tasks} | {levels} | {data} MB | {wall:.1} s | {cpu:.1} s | {peak} MB |"
        )?;
    }
    compare_files(&bench, tasks / 10)
}

fn on_cluster(bench: &Bench, divide: usize) -> anyhow::Result<()> {
    let out = &mut io::stdout();
    writeln!(
        out,
        "| Model | Rows | Tasks | Wall time | Workers' peaks | Client's peak | Sweeps | Sent a sweep | In all |"
    )?;
    writeln!(out, "{}|", "|---".repeat(9))?;
    for rows in [2_000_000, 20_000_000] {
        let sizes = format!("{} {}", rows / divide, 100_000 / divide);
        write!(
            out,
            "{}",
            bench.python_text(
                "cluster.py",
                ("mtrl_learn.dask", "'crates/mtrl-python[dask]'"),
                &sizes
            )?
        )?;
    }
    Ok(())
}

/// Writes a table whose rows come in no order of task.
fn plant(size: Size, file: File) -> io::Result<()> {
    let (random, mut out) = (&mut Random::new(0, &[]), BufWriter::new(file));
    let mut normals = |count: usize| (0..count).map(|_| random.normal()).collect::<Vec<f64>>();
    let (directions, heads) = (normals((RANK + 1) * NUMBERS), normals((RANK + 1) * size.tasks));
    let effects = normals(size.levels);
    let names: String = (0..NUMBERS).map(|j| format!(",x{j}")).collect();
    writeln!(out, "task,y,item{names}")?;
    for _ in 0..size.rows {
        let (task, level) = (random.below(size.tasks), random.below(size.levels));
        let x: [f64; NUMBERS] = std::array::from_fn(|_| random.normal());
        let along =
            |k: usize| dot(&directions[k * NUMBERS..][..NUMBERS], &x) / (NUMBERS as f64).sqrt();
        let head = &heads[task * (RANK + 1)..][..=RANK];
        let own = head[RANK] + (0..RANK).map(|k| head[k] * along(k)).sum::<f64>();
        let y = along(RANK) + 0.5 * (own + effects[level] + x[0].abs() + random.normal());
        write!(out, "t{task},{y:.4},i{level}")?;
        x.iter().try_for_each(|value| write!(out, ",{value:.4}"))?;
        writeln!(out)?;
    }
    out.flush()
}

/// One model of 50 features and rank 3, saved both ways.
fn compare_files(bench: &Bench, tasks: usize) -> anyhow::Result<()> {
    let planted = "--environment linear --dim 50 --true-rank 3 --samples 20 --noise 0.5";
    bench.mtrl(&format!("simulate {planted} --tasks {tasks} -o rows.csv"), 2, 1)?;
    bench.mtrl("fit rows.csv -o model.mtrl", 2, 1)?;
    let [compact, json] = ["model.mtrl", "model.json"].map(|name| bench.path(name));
    Model::load(&compact)?.save(&json)?;
    let load = |path| {
        let start = Instant::now();
        Model::load(path).map(|_| start.elapsed().as_secs_f64())
    };
    let [quick, slow] = in_turns(5, || Ok([load(&compact)?, load(&json)?]))?;
    let (small, large) = (compact.metadata()?.len(), json.metadata()?.len());
    let [small, large] = [small, large].map(|bytes| bytes / tasks as u64);
    let ratio = slow / quick;
    Ok(writeln!(
        io::stdout(),
        "\nOn {tasks} tasks × 20 × 50, the compact model has {small} bytes a task against JSON's {large}, \
         and loads {ratio:.1} times as fast."
    )?)
}
