//! A third of the tasks are left out of the fit. They are predicted with none of their rows, and then with three.

use std::io::{self, Write};

use anyhow::Context;
use mtrl_model::{AdaptOptions, Family, Model, Settings};
use serde::Deserialize;

use super::folder::Folder;
use super::grouped::{Entry, four_digits};
use super::header;

const GIVEN: [i64; 2] = [0, 3];

/// A row of NAME.new.csv. It is −1 for training, and otherwise numbers a new task's rows.
#[derive(Deserialize)]
struct Turn {
    order: i64,
}

/// A row of new_scores.csv.
#[derive(Deserialize)]
struct Peer {
    name: String,
    given: i64,
    lightgbm: f64,
}

pub fn print(folder: &Folder, settings: &Settings) -> anyhow::Result<()> {
    let (out, peers) = (&mut io::stdout(), folder.records::<Peer>("new_scores.csv")?);
    let names = [
        "Data",
        "No rows",
        "Over LightGBM",
        "Over `pooled`",
        "90% cover",
        "Three rows",
        "Over LightGBM",
        "90% cover",
    ];
    writeln!(out, "{}", header(&names))?;
    let mut ratios = [Vec::new(), Vec::new()];
    for entry in
        folder.records::<Entry>("index.csv")?.iter().filter(|own| folder.names.contains(&own.name))
    {
        let turns: Vec<Turn> = folder.records(&format!("{}.new.csv", entry.name))?;
        if turns.is_empty() {
            continue;
        }
        let (table, roles) = entry.read(folder)?;
        let rows = |range: std::ops::Range<i64>| {
            table.select(&Vec::from_iter(
                (0..turns.len()).filter(|i| range.contains(&turns[*i].order)),
            ))
        };
        let fit = |mut settings: Settings| {
            settings.loss = entry.kind.losses(settings.model)[0];
            // The mixed-model engine fits `pooled` too, since a column for each of thousands of levels is too slow.
            anyhow::Ok(Model::fit_by(rows(-1..0), &roles, &settings, true, None)?.model)
        };
        let score = |model: &Model, given: i64| {
            let scores = model.score(&rows(given..i64::MAX))?.0;
            anyhow::Ok((
                entry.kind.score(&scores).context("it is not of its kind")?,
                scores.coverage,
            ))
        };
        let (unseen, pooled) =
            (fit(settings.clone())?, score(&fit(Settings::new(Family::Pooled))?, 0)?.0);
        let young = unseen.update(rows(0..GIVEN[1]), &AdaptOptions::new(), None)?.model;
        let mut cells = vec![entry.name.clone()];
        for ((given, model), ratios) in GIVEN.into_iter().zip([unseen, young]).zip(&mut ratios) {
            let (own, coverage) = score(&model, given)?;
            let ratio = peers
                .iter()
                .find(|peer| peer.name == entry.name && peer.given == given)
                .map(|peer| own / peer.lightgbm);
            let shown =
                |value: Option<f64>| value.map(|value| format!("{value:.3}")).unwrap_or_default();
            cells.extend(
                [four_digits(own), shown(ratio)]
                    .into_iter()
                    .chain((given == 0).then(|| shown(Some(own / pooled))))
                    .chain([shown(coverage)]),
            );
            ratios.extend(ratio);
        }
        writeln!(out, "| {} |", cells.join(" | "))?;
    }
    for (given, ratios) in GIVEN.iter().zip(ratios).filter(|own| !own.1.is_empty()) {
        let (mean, worst) = (
            (ratios.iter().map(|own| own.ln()).sum::<f64>() / ratios.len() as f64).exp(),
            ratios.iter().copied().fold(0.0, f64::max),
        );
        writeln!(
            out,
            "\nWith {given} rows, the geometric mean over LightGBM is {mean:.3}, and the worst {worst:.3}."
        )?;
    }
    Ok(())
}
