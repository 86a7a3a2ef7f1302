//! Two-class tasks on embeddings of texts, with a few rows each. The column `order` numbers each class's rows in a task.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::Path;

use anyhow::Context;
use mtrl_io::{ReadOptions, Reader};
use mtrl_model::{AdaptOptions, Column, ColumnKind, Model, Roles, Settings, Table};
use serde::Deserialize;

use super::header;

/// The rows from this `order` on are for testing.
const FIRST_TEST: f64 = 10.0;

/// A row of scores.csv: a file, its training rows a task, and the errors of logistic regressions.
#[derive(Deserialize)]
struct Peer {
    name: String,
    rows: u32,
    alone: f64,
    pooled: f64,
}

pub fn print(folder: &Path, settings: &Settings) -> anyhow::Result<()> {
    let (out, roles) = (&mut io::stdout(), Roles::new().ignore(["order"]));
    let peers: Vec<Peer> = csv::Reader::from_path(folder.join("scores.csv"))?
        .deserialize()
        .collect::<Result<_, _>>()?;
    let ours = format!("`{}`", settings.model);
    writeln!(
        out,
        "{}",
        header(&[
            "Data",
            "Rows",
            "Alone",
            "Pooled",
            &ours,
            "Log loss",
            "Through `adapt`",
            "Seconds"
        ])
    )?;
    let (mut tables, mut sums) = (HashMap::new(), [0.0; 2]);
    for Peer { name, rows, alone, pooled } in peers {
        if !tables.contains_key(&name) {
            tables.insert(name.clone(), read(&folder.join(format!("{name}.parquet")))?);
        }
        let table = &tables[&name];
        let (Column::Numbers(order), Column::Text(tasks)) =
            (table.column("order")?, table.column("task")?)
        else {
            anyhow::bail!("{name} needs numbers in `order` and text in `task`");
        };
        let select = |is_test: bool, has: &dyn Fn(u32) -> bool| {
            let is_wanted = |i: &usize| {
                has(tasks.codes()[*i])
                    && if is_test {
                        order[*i] >= FIRST_TEST
                    } else {
                        order[*i] < f64::from(rows / 2)
                    }
            };
            table.select(&Vec::from_iter((0..order.len()).filter(is_wanted)))
        };
        let start = std::time::Instant::now();
        let whole = Model::fit(select(false, &|_| true), &roles, settings, None)?.model;
        let (seconds, scores) =
            (start.elapsed().as_secs_f64(), whole.score(&select(true, &|_| true))?.0);

        // Each third of the tasks in turn arrives after the fit.
        let mut later = 0.0;
        for third in 0..3 {
            let (is_new, is_old) = (|task| task % 3 == third, |task| task % 3 != third);
            let first = Model::fit(select(false, &is_old), &roles, settings, None)?.model;
            let found = first
                .adapt(select(false, &is_new), &AdaptOptions::new(), None)?
                .model
                .score(&select(true, &is_new))?
                .0;
            later += found.error_rate.unwrap_or(f64::NAN) * found.rows as f64 / scores.rows as f64;
        }
        let (error, log_loss) =
            scores.error_rate.zip(scores.log_loss).context("the target must be two classes")?;
        sums = [sums[0] + error, sums[1] + later];
        writeln!(
            out,
            "| {name} | {rows} | {alone:.3} | {pooled:.3} | {error:.3} | {log_loss:.3} | {later:.3} | {seconds:.1} |"
        )?;
    }
    Ok(writeln!(out, "\nThe errors sum to {:.3}, and to {:.3} through `adapt`.", sums[0], sums[1])?)
}

fn read(path: &Path) -> anyhow::Result<Table> {
    let reader = Reader::open(path, &ReadOptions::default())?;
    let mut kinds = Roles::new().column_kinds(reader.names())?;
    kinds[mtrl_data::require_name(reader.names(), "order")?] = ColumnKind::Number;
    Ok(reader.select(&kinds)?.read_all(|_| {})?)
}
