//! `cargo xtask accuracy`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use indicatif::ProgressBar;
use mtrl_io::{ReadOptions, Reader};
use mtrl_model::{Family, Model, Roles, Settings, Table};
use serde::Deserialize;

/// Fit a model on each data set in the folder MTRL_DATA and print its test scores as Markdown
///
/// A data set is NAME.csv, with the columns task, y and features, and NAME.splits.csv, with a
/// column for each split in which 1 marks a training row and 0 a test row. Regressions are scored
/// by nMSE, and classifications by each task's ROC AUC, averaged. If the folder has peers.csv
/// (dataset, method, metric, mean, splits), its scores are shown too.
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  MTRL_DATA=data cargo xtask accuracy school camera --model trace"
)]
pub struct Args {
    /// The data sets [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// The model, tuned as `mtrl fit` tunes it
    #[arg(long, default_value_t, value_name = "NAME")]
    model: Family,
    /// Use only the first N splits
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    splits: Option<u16>,
    #[command(flatten)]
    compute: crate::Compute,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Metric {
    Nmse,
    Auc,
}

impl Metric {
    /// A score turned so that less is better.
    fn badness(self, score: f64) -> f64 {
        if self == Self::Auc { -score } else { score }
    }
}

/// A row of peers.csv.
#[derive(Debug, Deserialize)]
struct Peer {
    dataset: String,
    method: String,
    metric: Metric,
    mean: f64,
    splits: usize,
}

/// One fit on one split.
struct Trial {
    metric: Metric,
    score: f64,
    rank: Option<usize>,
    seconds: f64,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let folder = std::env::var_os("MTRL_DATA").map(PathBuf::from);
    let folder = folder.context("set MTRL_DATA to the folder that holds the data sets")?;
    let (names, peers) = (data_sets(&folder, &args.names)?, read_peers(&folder)?);
    args.compute.start()?;
    let settings = Settings::new(args.model).seed(args.compute.seed);

    let out = &mut io::stdout();
    let (model, more) =
        (args.model, if peers.is_empty() { "" } else { " Best peer | Its score |" });
    let header = format!(
        "| Data | Score | Splits | `{model}`: mean ± sd | First split | Ranks | Seconds a fit |{more}"
    );
    writeln!(out, "{header}\n{}|", "|---".repeat(header.matches('|').count() - 1))?;
    for name in &names {
        let trials = measure(&folder, name, &settings, args.splits).context(name.clone())?;
        let mut cells = summarise(name, &trials);
        if !peers.is_empty() {
            let metric = trials[0].metric;
            let rivals = peers.iter().filter(|peer| peer.dataset == *name && peer.metric == metric);
            let best =
                rivals.min_by(|a, b| metric.badness(a.mean).total_cmp(&metric.badness(b.mean)));
            cells.extend(
                best.map_or_else(Default::default, |peer| [peer.method.clone(), quote(peer)]),
            );
        }
        writeln!(out, "| {} |", cells.join(" | "))?;
    }
    Ok(print_peers(out, &names, &peers)?)
}

/// The names asked for, or all those in `folder`.
fn data_sets(folder: &Path, asked: &[String]) -> anyhow::Result<Vec<String>> {
    let mut found = Vec::new();
    for entry in folder.read_dir().with_context(|| format!("cannot read {}", folder.display()))? {
        let file = entry?.file_name();
        found.extend(file.to_string_lossy().strip_suffix(".splits.csv").map(String::from));
    }
    found.sort();
    ensure!(!found.is_empty(), "{} has no NAME.splits.csv", folder.display());
    if let Some(name) = asked.iter().find(|name| !found.contains(name)) {
        bail!("there is no data set {name}; {} has {}", folder.display(), found.join(", "));
    }
    Ok(if asked.is_empty() { found } else { asked.to_vec() })
}

fn read_csv<T: serde::de::DeserializeOwned>(path: &Path) -> anyhow::Result<Vec<T>> {
    csv::Reader::from_path(path)
        .and_then(|mut reader| reader.deserialize().collect())
        .with_context(|| format!("cannot read {}", path.display()))
}

fn read_peers(folder: &Path) -> anyhow::Result<Vec<Peer>> {
    let path = folder.join("peers.csv");
    if path.exists() { read_csv(&path) } else { Ok(Vec::new()) }
}

/// The training rows and the test rows of each split.
fn read_splits(path: &Path, n_rows: usize) -> anyhow::Result<Vec<[Vec<usize>; 2]>> {
    let (rows, name): (Vec<Vec<u8>>, _) = (read_csv(path)?, path.display());
    ensure!(rows.len() == n_rows, "{name} has {} rows, but the data has {n_rows}", rows.len());
    if let Some(row) = rows.iter().position(|marks| marks.iter().any(|mark| *mark > 1)) {
        bail!("row {} of {name} holds something other than 0 or 1", row + 1);
    }
    let split = |j: usize| [1, 0].map(|mark| (0..n_rows).filter(|i| rows[*i][j] == mark).collect());
    Ok((0..rows.first().context("there are no rows")?.len()).map(split).collect())
}

fn measure(
    folder: &Path,
    name: &str,
    settings: &Settings,
    most: Option<u16>,
) -> anyhow::Result<Vec<Trial>> {
    let roles = Roles::new();
    let reader = Reader::open(folder.join(format!("{name}.csv")), &ReadOptions::default())?;
    let kinds = roles.column_kinds(reader.names())?;
    let table: Table = reader.select(&kinds)?.read_all(|_| {})?;
    let mut splits = read_splits(&folder.join(format!("{name}.splits.csv")), table.n_rows())?;
    splits.truncate(most.map_or(usize::MAX, usize::from));

    let spinner = ProgressBar::new_spinner().with_finish(indicatif::ProgressFinish::AndClear);
    spinner.enable_steady_tick(Duration::from_millis(200));
    let mut trials = Vec::new();
    for (number, [train, test]) in (1..).zip(&splits) {
        spinner.set_message(format!("{name}, split {number} of {}", splits.len()));
        let (training, start) = (table.select(train), Instant::now());
        let fitted = Model::fit(training, &roles, settings, None)?;
        let seconds = start.elapsed().as_secs_f64();
        if !fitted.report.converged {
            spinner.suspend(|| {
                eprintln!("warning: the fit on {name}, split {number}, did not converge")
            });
        }
        let (scores, _) = fitted.model.score(&table.select(test))?;
        let scored =
            scores.nmse.map(|s| (Metric::Nmse, s)).or(scores.auc.map(|s| (Metric::Auc, s)));
        let (metric, score) =
            scored.with_context(|| format!("split {number}'s test targets do not vary"))?;
        trials.push(Trial { metric, score, rank: fitted.model.learned().rank(), seconds });
    }
    Ok(trials)
}

fn summarise(name: &str, trials: &[Trial]) -> Vec<String> {
    let count = trials.len() as f64;
    let mean = trials.iter().map(|trial| trial.score).sum::<f64>() / count;
    let squares: f64 = trials.iter().map(|trial| (trial.score - mean).powi(2)).sum();
    let spread = match trials.len() {
        1 => String::new(),
        _ => format!(" ± {:.4}", (squares / (count - 1.0)).sqrt()),
    };
    let ranks = trials.iter().filter_map(|trial| trial.rank.map(|rank| rank.to_string()));
    vec![
        name.into(),
        if trials[0].metric == Metric::Auc { "AUC ↑" } else { "nMSE ↓" }.into(),
        trials.len().to_string(),
        format!("{mean:.4}{spread}"),
        format!("{:.4}", trials[0].score),
        ranks.collect::<Vec<_>>().join(", "),
        format!("{:.2}", trials.iter().map(|trial| trial.seconds).sum::<f64>() / count),
    ]
}

/// A peer's score, with its number of splits, which may be fewer than ours.
fn quote(peer: &Peer) -> String {
    format!("{:.4} ({})", peer.mean, peer.splits)
}

fn print_peers(out: &mut impl Write, names: &[String], peers: &[Peer]) -> io::Result<()> {
    let relevant = peers.iter().filter(|peer| names.contains(&peer.dataset));
    let methods: std::collections::BTreeSet<&String> = relevant.map(|peer| &peer.method).collect();
    if methods.is_empty() {
        return Ok(());
    }
    writeln!(out, "\nPeers' scores, from peers.csv, with the number of splits behind each:\n")?;
    writeln!(out, "| Peer | {} |\n{}|", names.join(" | "), "|---".repeat(names.len() + 1))?;
    for method in methods {
        let score = |name: &String| {
            let peer = peers.iter().find(|peer| peer.method == *method && peer.dataset == *name);
            peer.map(quote).unwrap_or_default()
        };
        writeln!(
            out,
            "| {method} | {} |",
            names.iter().map(score).collect::<Vec<_>>().join(" | ")
        )?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn test_rows_are_scored_and_never_trained_on() {
        let folder = tempfile::tempdir().unwrap();
        let write =
            |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
        // Training rows follow y = x and test rows y = −x, so a clean fit has an nMSE of 4.
        let (mut data, mut splits) = (String::from("task,y,x\n"), String::from("s0,s1\n"));
        for x in (-20..=20).map(|i| f64::from(i) / 4.0) {
            data += &format!("a,{x},{x}\nb,{x},{x}\na,{},{x}\n", -x);
            splits += "1,1\n1,1\n0,0\n";
        }
        write("toy.csv", &data);
        write("toy.splits.csv", &splits);
        assert_eq!(data_sets(folder.path(), &[]).unwrap(), ["toy"]);
        assert!(data_sets(folder.path(), &["other".into()]).is_err());
        let settings = Settings::new(Family::Pooled).penalty(1e-6);
        let measure = |most| measure(folder.path(), "toy", &settings, most);
        let trials = measure(None).unwrap();
        assert!(trials.len() == 2 && (trials[0].score - 4.0).abs() < 1e-3, "{}", trials[0].score);
        assert_eq!(measure(Some(1)).unwrap().len(), 1);
        write("toy.splits.csv", "s0\n1\n");
        assert!(measure(None).is_err_and(|error| error.to_string().contains("has 1 rows")));
    }
}
