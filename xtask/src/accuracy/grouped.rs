//! Every kind of target by its loss, split by split, beside the peers' losses.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};

use anyhow::Context;
use mtrl_model::{Family, LossKind, Roles, Scores, Settings, Table};
use serde::Deserialize;

use super::folder::Folder;
use super::header;

/// The split that trains on each task's earliest rows.
const LATE: &str = "late";
/// The columns of scores.csv that are quoted.
const PEERS: [&str; 5] = ["lme4", "lme4_slopes", "gpboost", "lightgbm", "catboost"];

/// A row of index.csv.
#[derive(Debug, Deserialize)]
pub struct Entry {
    pub name: String,
    pub kind: Kind,
    time_column: Option<String>,
}

impl Entry {
    /// Its table, and the roles of that.
    pub fn read(&self, folder: &Folder) -> anyhow::Result<(Table, Roles)> {
        let (columns, mut roles) = (folder.columns(&format!("{}.csv", self.name))?, Roles::new());
        [roles.exposure, roles.trials] =
            ["exposure", "trials"].map(|role| columns.iter().find(|own| *own == role).cloned());
        Ok((folder.table(&self.name, &roles)?, roles))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Regression,
    Binary,
    Count,
    Binomial,
    Ordinal,
    Multiclass,
}

impl Kind {
    /// The losses that are tried, where a user would have to name one.
    pub fn losses(self, model: Family) -> Vec<Option<LossKind>> {
        match self {
            Self::Count if model == Family::Auto => vec![None],
            Self::Count => vec![Some(LossKind::NegativeBinomial), Some(LossKind::Poisson)],
            Self::Ordinal => vec![Some(LossKind::Ordinal)],
            Self::Regression | Self::Binary | Self::Binomial | Self::Multiclass => vec![None],
        }
    }

    pub fn score(self, scores: &Scores) -> Option<f64> {
        match self {
            Self::Regression => scores.nmse,
            Self::Count => scores.deviance,
            Self::Binary | Self::Binomial | Self::Ordinal | Self::Multiclass => scores.log_loss,
        }
    }
}

/// One line of a split's table.
struct Line {
    name: String,
    /// The loss, if it is not the first that is tried.
    other_loss: Option<LossKind>,
    score: f64,
    coverage: Option<f64>,
    seconds: f64,
}

/// Whether to use a split, from its position and name.
type Choice<'a> = &'a dyn Fn(usize, &str) -> bool;

pub fn print(folder: &Folder, settings: &Settings, is_used: Choice<'_>) -> anyhow::Result<()> {
    let mut by_split: BTreeMap<String, Vec<Line>> = BTreeMap::new();
    for entry in folder.records::<Entry>("index.csv")? {
        if folder.names.contains(&entry.name) {
            measure(folder, &entry, settings, is_used, &mut by_split)?;
        }
    }
    let quoted: Vec<HashMap<String, String>> = folder.records("scores.csv")?;
    for (split, lines) in &by_split {
        let of_split = quoted.iter().filter(|row| row.get("split") == Some(split));
        let peers = of_split.filter_map(|row| Some((row.get("name")?.as_str(), row))).collect();
        print_split(split, lines, &peers, settings.model)?;
    }
    Ok(())
}

fn measure(
    folder: &Folder,
    entry: &Entry,
    settings: &Settings,
    is_used: Choice<'_>,
    by_split: &mut BTreeMap<String, Vec<Line>>,
) -> anyhow::Result<()> {
    let (name, (table, mut roles)) = (&entry.name, entry.read(folder)?);
    let splits = folder.splits(name, table.n_rows())?;
    for (_, split) in splits.iter().enumerate().filter(|(k, own)| is_used(*k, &own.name)) {
        // In any other family the time would stop being a feature.
        let is_timed = split.name == LATE && settings.model == Family::Auto;
        roles.time = entry.time_column.clone().filter(|_| is_timed);
        for (k, loss) in entry.kind.losses(settings.model).into_iter().enumerate() {
            let mut settings = settings.clone();
            settings.loss = loss;
            let trial = split.trial(name, &table, &roles, &settings)?;
            let score = entry.kind.score(&trial.scores);
            by_split.entry(split.name.clone()).or_default().push(Line {
                name: name.clone(),
                other_loss: loss.filter(|_| k > 0),
                score: score.with_context(|| format!("{name} is not of its kind in index.csv"))?,
                coverage: trial.scores.coverage,
                seconds: trial.seconds,
            });
        }
    }
    Ok(())
}

/// `peers` has each data set's row of scores.csv.
fn print_split(
    split: &str,
    lines: &[Line],
    peers: &HashMap<&str, &HashMap<String, String>>,
    model: Family,
) -> io::Result<()> {
    let (out, ours) = (&mut io::stdout(), format!("`{model}`"));
    let floor = if model == Family::Auto { "auto_floor" } else { "linear_floor" };
    let mut names = vec![split, &ours, "90% cover", "Seconds"];
    if !peers.is_empty() {
        names.extend(PEERS.iter().chain(&["Floor", "Over the best peer"]));
    }
    writeln!(out, "{}", header(&names))?;
    let mut log_ratios = Vec::new();
    for line in lines {
        let loss = line.other_loss.map(|loss| format!(", `{}`", loss.name())).unwrap_or_default();
        let coverage = line.coverage.map(|own| format!("{own:.3}")).unwrap_or_default();
        let seconds = format!("{:.2}", line.seconds);
        let mut cells = vec![line.name.clone() + &loss, four_digits(line.score), coverage, seconds];
        if let Some(row) = peers.get(line.name.as_str()) {
            let cell = |column: &str| row.get(column).cloned().unwrap_or_default();
            cells.extend(PEERS.into_iter().chain([floor]).map(cell));
            let best = PEERS.iter().filter_map(|peer| cell(peer).parse().ok()).reduce(f64::min);
            let ratio = best.map(|best| line.score / best);
            cells.push(ratio.map(|ratio| format!("{ratio:.3}")).unwrap_or_default());
            log_ratios.extend(ratio.filter(|_| line.other_loss.is_none()).map(f64::ln));
        }
        cells.resize(names.len(), String::new());
        writeln!(out, "| {} |", cells.join(" | "))?;
    }
    if !log_ratios.is_empty() {
        let (count, ahead) =
            (log_ratios.len(), log_ratios.iter().filter(|own| **own < 0.0).count());
        let mean = (log_ratios.iter().sum::<f64>() / count as f64).exp();
        writeln!(out, "\nAhead of the best peer on {ahead} of {count}; geometric mean {mean:.3}.")?;
    }
    Ok(())
}

pub fn four_digits(value: f64) -> String {
    let decimals = (3.0 - value.log10().floor()).clamp(0.0, 8.0) as usize;
    format!("{value:.decimals$}")
}
