//! The hierarchical model against R's mixed models, on the first split of real data.

use std::path::PathBuf;

use anyhow::Context;

use super::Row;
use super::process::{Bench, Missing, field};

/// mtrl's nMSE or AUC may be this much worse and still count as the same quality.
const SLACK: f64 = 0.003;

pub fn lme4(bench: &Bench) -> anyhow::Result<Vec<Row>> {
    let rows = ["school", "camera"]
        .into_iter()
        .map(|name| compare(bench, name, "lme4", &["--rank 0", ""]));
    Ok(rows.collect::<anyhow::Result<Vec<_>>>()?.into_iter().flatten().collect())
}

pub fn glmmtmb(bench: &Bench) -> anyhow::Result<Vec<Row>> {
    compare(bench, "personality", "glmmTMB", &["--rank 5"])
}

fn compare(
    bench: &Bench,
    name: &str,
    peer: &'static str,
    flags: &[&str],
) -> anyhow::Result<Vec<Row>> {
    write_split(bench, name)?;
    let [theirs, their_score] =
        bench.r("mixed_model.R", peer, &format!("{peer} train.csv test.csv"))?;
    let row = |flags: &&str| {
        let (ours, _) = bench.mtrl(&format!("fit train.csv -o model.json {flags}"), 1, 3)?;
        let (_, scores) = bench.mtrl("score model.json test.csv --json", 1, 1)?;
        let (metric, sign) =
            if field(&scores, "auc").is_some() { ("AUC", -1.0) } else { ("nMSE", 1.0) };
        let score = field(&scores, &metric.to_lowercase()).context("mtrl printed no score")?;
        Ok(Row {
            work: if flags.is_empty() {
                format!("{name}, no flags")
            } else {
                format!("{name}, `{flags}`")
            },
            against: peer,
            seconds: [ours, theirs],
            quality: format!("test {metric} {score:.4}, {their_score:.4}"),
            fair: sign * (score - their_score) <= SLACK,
        })
    };
    flags.iter().map(row).collect()
}

/// Writes train.csv and test.csv.
fn write_split(bench: &Bench, name: &str) -> anyhow::Result<()> {
    let folder = PathBuf::from(std::env::var_os("MTRL_DATA").unwrap_or_default());
    let read = |file: String| {
        std::fs::read_to_string(folder.join(&file))
            .map_err(|_| Missing(format!("set MTRL_DATA to a folder that holds {file}")))
    };
    let (data, splits) = (read(format!("{name}.csv"))?, read(format!("{name}.splits.csv"))?);
    for (file, mark) in [("train.csv", '1'), ("test.csv", '0')] {
        let kept = data
            .lines()
            .zip(splits.lines())
            .enumerate()
            .filter(|(i, (_, marks))| *i == 0 || marks.starts_with(mark));
        std::fs::write(
            bench.path(file),
            kept.flat_map(|(_, (line, _))| [line, "\n"]).collect::<String>(),
        )?;
    }
    Ok(())
}
