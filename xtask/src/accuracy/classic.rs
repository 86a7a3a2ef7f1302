//! Regressions by nMSE and classifications by AUC, averaged over their splits.

use std::io::{self, Write};

use anyhow::Context;
use mtrl_model::{Roles, Settings};
use serde::Deserialize;

use super::folder::{Folder, Split};
use super::header;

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

pub fn print(folder: &Folder, settings: &Settings, most_splits: usize) -> anyhow::Result<()> {
    let (out, peers): (_, Vec<Peer>) = (&mut io::stdout(), folder.records("peers.csv")?);
    let ours = format!("`{}`: mean ± sd", settings.model);
    let mut names = vec!["Data", "Score", "Splits", &ours, "First split", "Ranks", "Seconds a fit"];
    names.extend(["Best peer", "Its score"].iter().filter(|_| !peers.is_empty()));
    writeln!(out, "{}", header(&names))?;
    for name in &folder.names {
        let trials = measure(folder, name, settings, most_splits).context(name.clone())?;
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
    Ok(print_peers(out, &folder.names, &peers)?)
}

fn measure(
    folder: &Folder,
    name: &str,
    settings: &Settings,
    most_splits: usize,
) -> anyhow::Result<Vec<Trial>> {
    let roles = Roles::new();
    let table = folder.table(name, &roles)?;
    let trial = |split: &Split| {
        let found = split.trial(name, &table, &roles, settings)?;
        let (nmse, auc) = (found.scores.nmse, found.scores.auc);
        let scored = nmse.map(|s| (Metric::Nmse, s)).or(auc.map(|s| (Metric::Auc, s)));
        let (metric, score) =
            scored.with_context(|| format!("split {}'s test targets do not vary", split.name))?;
        Ok(Trial { metric, score, rank: found.rank, seconds: found.seconds })
    };
    folder.splits(name, table.n_rows())?.iter().take(most_splits).map(trial).collect()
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
        let opened = Folder::open(folder.path()).unwrap();
        assert_eq!(opened.names, ["toy"]);
        let settings = Settings::new(mtrl_model::Family::Pooled).penalty(1e-6);
        let measure = |most| measure(&opened, "toy", &settings, most);
        let trials = measure(usize::MAX).unwrap();
        assert!(trials.len() == 2 && (trials[0].score - 4.0).abs() < 1e-3, "{}", trials[0].score);
        assert_eq!(measure(1).unwrap().len(), 1);
        write("toy.splits.csv", "s0\n1\n");
        assert!(measure(usize::MAX).is_err_and(|error| error.to_string().contains("has 1 rows")));
    }
}
