//! Forecasts from a few origins of each panel, beside the best peer's.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;
use std::time::Instant;

use anyhow::Context;
use mtrl_model::{Model, Outcome, Roles, Settings, Table};
use serde::Deserialize;

use super::folder::Folder;
use super::header;
use crate::process::{Bench, Missing};

/// A task's scale is at least this share of the median task's.
const LEAST_SCALE: f64 = 0.05;

/// A row of index.csv.
#[derive(Debug, Deserialize)]
struct Entry {
    name: String,
    period: usize,
    horizon: usize,
    cutoffs: usize,
}

/// A row of scores.csv, or mtrl's own.
#[derive(Debug, Default, Deserialize)]
struct Score {
    name: String,
    method: String,
    error: f64,
    interval: f64,
    coverage: f64,
}

/// What is read of a panel's row. Times are ISO dates or years, so they sort as text.
#[derive(Debug, Deserialize)]
struct Row {
    task: String,
    time: String,
    y: f64,
}

pub fn print(path: &Path, names: &[String], settings: &Settings) -> anyhow::Result<()> {
    let (folder, out, bench) = (Folder::plain(path), &mut io::stdout(), Bench::new()?);
    let peers: Vec<Score> = folder.records("scores.csv")?;
    let columns = [
        "Panel",
        "Error",
        "Over the best peer",
        "Interval score",
        "Over the best peer",
        "90% cover",
        "Seconds",
        "AutoETS's",
    ];
    writeln!(out, "{}", header(&columns))?;
    let (mut ratios, mut totals) = (Vec::new(), [0.0; 2]);
    for entry in folder
        .records::<Entry>("index.csv")?
        .iter()
        .filter(|own| names.is_empty() || names.contains(&own.name))
    {
        let Entry { name, period, horizon, cutoffs } = entry;
        let start = Instant::now();
        let Score { error, interval, coverage, .. } =
            measure(&folder, entry, settings).context(name.clone())?;
        let seconds = start.elapsed().as_secs_f64();
        std::fs::copy(path.join(format!("{name}.csv")), bench.path("panel.csv"))?;
        let theirs = match bench.python(
            "ets.py",
            ("statsforecast", "statsforecast"),
            &format!("panel.csv {period} {horizon} {cutoffs}"),
        ) {
            Err(error) if error.is::<Missing>() => f64::NAN,
            found => found.map(|[seconds]| seconds)?,
        };
        let of_peers = || peers.iter().filter(|own| own.name == *name && own.method != "release");
        let best = |score: fn(&Score) -> f64| of_peers().map(score).fold(f64::NAN, f64::min);
        let own = [error / best(|own| own.error), interval / best(|own| own.interval)];
        writeln!(
            out,
            "| {name} | {error:.3} | {:.2} | {interval:.2} | {:.2} | {coverage:.2} | {seconds:.1} | {theirs:.1} |",
            own[0], own[1]
        )?;
        ratios.push(own);
        totals = [totals[0] + seconds, totals[1] + theirs];
    }
    let mean =
        |j: usize| (ratios.iter().map(|own| own[j].ln()).sum::<f64>() / ratios.len() as f64).exp();
    Ok(writeln!(
        out,
        "| All | | {:.3} | | {:.3} | | {:.1} | {:.1} |",
        mean(0),
        mean(1),
        totals[0],
        totals[1]
    )?)
}

/// The mean scores over the cut-offs.
fn measure(folder: &Folder, entry: &Entry, settings: &Settings) -> anyhow::Result<Score> {
    let roles = Roles::new().time("time");
    let (table, rows) = (
        folder.table(&entry.name, &roles)?,
        folder.records::<Row>(&format!("{}.csv", entry.name))?,
    );
    let mut times = Vec::from_iter(rows.iter().map(|row| &row.time));
    times.sort();
    times.dedup();
    let mut total = Score::default();
    for k in 1..=entry.cutoffs {
        let start = times.len().checked_sub(k * entry.horizon).context("it has too few times")?;
        let ahead = times[start]..=times[start + entry.horizon - 1];
        let training = Vec::from_iter((0..rows.len()).filter(|i| &rows[*i].time < *ahead.start()));
        let scales = scales(training.iter().map(|i| &rows[*i]));
        let test =
            Vec::from_iter((0..rows.len()).filter(|i| {
                ahead.contains(&&rows[*i].time) && scales.contains_key(&rows[*i].task)
            }));
        let model = Model::fit(table.select(&training), &roles, settings, None)?.model;
        let own = score(&model, &table.select(&test), &scales)?;
        for (sum, own) in [
            (&mut total.error, own.error),
            (&mut total.interval, own.interval),
            (&mut total.coverage, own.coverage),
        ] {
            *sum += own / entry.cutoffs as f64;
        }
    }
    Ok(total)
}

/// The root mean square of the changes from row to row, for each task that has two.
fn scales<'a>(rows: impl Iterator<Item = &'a Row>) -> BTreeMap<&'a String, f64> {
    let mut rows = Vec::from_iter(rows);
    rows.sort_by_key(|row| (&row.task, &row.time));
    let scale =
        |task: &[&Row]| mean(task.windows(2).map(|pair| (pair[1].y - pair[0].y).powi(2))).sqrt();
    let scales = Vec::from_iter(
        rows.chunk_by(|a, b| a.task == b.task)
            .filter(|task| task.len() > 1)
            .map(|task| (&task[0].task, scale(task))),
    );
    let mut sorted = Vec::from_iter(scales.iter().map(|own| own.1));
    sorted.sort_by(f64::total_cmp);
    scales
        .into_iter()
        .map(|(task, scale)| (task, scale.max(LEAST_SCALE * sorted[sorted.len() / 2])))
        .collect()
}

fn score(model: &Model, test: &Table, scales: &BTreeMap<&String, f64>) -> anyhow::Result<Score> {
    let mut found = model.outcomes(test, &[])?;
    found.outcomes.sort_by_key(|own| own.task);
    let ends = |own: &Outcome| own.interval.unwrap_or_default();
    let miss = |own: &Outcome| (ends(own)[0] - own.target).max(own.target - ends(own)[1]).max(0.0);
    let by_task = |loss: &dyn Fn(&[Outcome]) -> f64| {
        mean(
            found
                .outcomes
                .chunk_by(|a, b| a.task == b.task)
                .map(|own| loss(own) / scales[&found.tasks[own[0].task]]),
        )
    };
    Ok(Score {
        error: by_task(&|task| {
            mean(task.iter().map(|own| (own.score - own.target).powi(2))).sqrt()
        }),
        interval: by_task(&|task| {
            mean(task.iter().map(|own| ends(own)[1] - ends(own)[0] + 20.0 * miss(own)))
        }),
        coverage: mean(found.outcomes.iter().map(|own| f64::from(miss(own) == 0.0))),
        ..Score::default()
    })
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), own| (sum + own, count + 1.0));
    sum / count
}
