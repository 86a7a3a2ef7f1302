//! `auto` against gradient boosting, in total over the regressions of the folder MTRL_GROUPED.

use std::collections::HashMap;

use super::Row;
use crate::process::{Bench, real_data};

/// Each peer's name in the table, and its Python package.
const PEERS: [(&str, &str); 2] = [("LightGBM, 500 trees", "lightgbm"), ("CatBoost", "catboost")];

/// Sums over data sets.
#[derive(Debug, Clone, Copy, Default)]
struct Total {
    seconds: f64,
    log_nmse: f64,
}

impl Total {
    fn add(&mut self, [seconds, nmse]: [f64; 2]) {
        self.seconds += seconds;
        self.log_nmse += nmse.ln();
    }
}

pub fn compare(bench: &Bench) -> anyhow::Result<Vec<Row>> {
    let index = real_data("MTRL_GROUPED", "index.csv")?;
    let (mut ours, mut theirs, mut count) = (Total::default(), [Total::default(); 2], 0);
    for entry in csv::Reader::from_reader(index.as_bytes()).deserialize() {
        let entry: HashMap<String, String> = entry?;
        let is_regression = entry.get("kind").is_some_and(|kind| kind == "regression");
        let Some(name) = entry.get("name").filter(|_| is_regression) else { continue };
        bench.write_split("MTRL_GROUPED", name)?;
        for (total, (_, package)) in theirs.iter_mut().zip(PEERS) {
            let arguments = format!("{package} train.csv test.csv");
            total.add(bench.python("booster.py", (package, package), &arguments)?);
        }
        let run = bench.mtrl("fit train.csv --model auto -o model.json", 1, 1)?;
        ours.add([run.cpu_seconds, bench.score("nmse")?]);
        count += 1;
    }
    let typical = |total: Total| (total.log_nmse / f64::from(count)).exp();
    let row = |(total, (against, _)): (Total, (&'static str, &str))| Row {
        work: format!("`auto` on {count} regressions"),
        against,
        seconds: [ours.seconds, total.seconds],
        quality: format!("geometric mean of nMSE {:.4}, {:.4}", typical(ours), typical(total)),
        fair: ours.log_nmse <= total.log_nmse,
    };
    Ok(theirs.into_iter().zip(PEERS).map(row).collect())
}
