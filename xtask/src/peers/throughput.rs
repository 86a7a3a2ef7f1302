//! The search for a rank against a given one, two threads against one, and the CSV reader against pandas.

use std::path::Path;

use anyhow::bail;
use mtrl_data::{Column, ColumnKind};
use mtrl_io::{ReadOptions, Reader};

use super::Row;
use crate::process::{Bench, in_turns};

const SIMULATE: &str =
    "simulate --environment linear --dim 50 --true-rank 3 --samples 20 --noise 0.5";

pub fn rank(bench: &Bench) -> anyhow::Result<Vec<Row>> {
    bench.mtrl(&format!("{SIMULATE} --tasks 2000 -o train.csv --test-output test.csv"), 2, 1)?;
    let mut errors = [f64::NAN; 2];
    let seconds = in_turns(3, || {
        let mut seconds = [0.0; 2];
        for (side, flags) in ["", "--rank 3"].iter().enumerate() {
            seconds[side] =
                bench.mtrl(&format!("fit train.csv -o model.json {flags}"), 1, 1)?.cpu_seconds;
            errors[side] = bench.score("nmse")?;
        }
        Ok(seconds)
    })?;
    Ok(vec![Row {
        work: "No flags on 2,000 × 20 × 50 of rank 3".into(),
        against: "`--rank 3`",
        seconds,
        quality: format!("test nMSE {:.4}, {:.4}", errors[0], errors[1]),
        fair: errors[0] <= 1.005 * errors[1],
    }])
}

pub fn threads(bench: &Bench) -> anyhow::Result<Vec<Row>> {
    bench.mtrl(&format!("{SIMULATE} --tasks 20000 -o large.csv"), 2, 1)?;
    bench.mtrl(&format!("{SIMULATE} --tasks 5000 -o medium.csv"), 2, 1)?;
    let mut jobs = vec![
        (
            "A sweep of 36 cells",
            "sweep --true-rank 5 --rank 5 --tasks 25:150:25 --samples 25:150:25 -o",
        ),
        ("`--rank 3` on 20,000 × 20 × 50", "fit large.csv --rank 3 -o"),
        ("No flags on 5,000 × 20 × 50", "fit medium.csv -o"),
    ];
    match bench.write_split("MTRL_GROUPED", "flights") {
        Ok(()) => jobs.push(("`auto` on flights", "fit train.csv --model auto -o")),
        Err(error) => eprintln!("skipped flights: {error}"),
    }
    let row = |(work, command): (&str, &str)| {
        let run = |name: &str, threads| bench.mtrl(&format!("{command} {name}"), threads, 1);
        let seconds =
            in_turns(4, || Ok([run("two", 2)?.wall_seconds, run("one", 1)?.wall_seconds]))?;
        let fair = std::fs::read(bench.path("one"))? == std::fs::read(bench.path("two"))?;
        let quality = if fair { "the same bytes" } else { "different bytes" }.into();
        Ok(Row {
            work: format!("{work}, two threads"),
            against: "one thread",
            seconds,
            quality,
            fair,
        })
    };
    jobs.into_iter().map(row).collect()
}

pub fn csv(bench: &Bench) -> anyhow::Result<Vec<Row>> {
    bench.mtrl(&format!("{SIMULATE} --tasks 100 -o small.csv"), 1, 1)?;
    let tasks = 100 * 200_000_000 / bench.path("small.csv").metadata()?.len();
    bench.mtrl(&format!("{SIMULATE} --tasks {tasks} -o large.csv"), 2, 1)?;
    let mut command = std::process::Command::new(std::env::current_exe()?);
    command.args(["read", "large.csv"]);
    let (mut variance, mut their_variance) = (f64::NAN, f64::NAN);
    let seconds = in_turns(3, || {
        let ours = bench.time(&mut command, 3)?;
        let [theirs, other] = bench.python("read_csv.py", ("pandas", "pandas"), "large.csv")?;
        (variance, their_variance) = (ours.printed.trim().parse()?, other);
        Ok([ours.cpu_seconds, theirs])
    })?;
    Ok(vec![Row {
        work: format!("Reading a {} MB CSV", bench.path("large.csv").metadata()?.len() / 1_000_000),
        against: "`pandas.read_csv`",
        seconds,
        quality: format!("variance of y {variance:.6}, {their_variance:.6}"),
        fair: (variance / their_variance - 1.0).abs() < 1e-9,
    }])
}

/// Reads a whole table, as `mtrl fit` does first, and prints the variance of its column y.
pub fn read(path: &Path) -> anyhow::Result<()> {
    let reader = Reader::open(path, &ReadOptions::default())?;
    let kinds = vec![ColumnKind::Infer; reader.names().len()];
    let table = reader.select(&kinds)?.read_all(|_| {})?;
    let Column::Numbers(y) = table.column("y")? else { bail!("y is not numeric") };
    let mean = y.iter().sum::<f64>() / y.len() as f64;
    println!("{}", y.iter().map(|y| (y - mean).powi(2)).sum::<f64>() / y.len() as f64);
    Ok(())
}
