//! The hierarchical model against R's mixed models, on real data.

use super::Row;
use crate::process::{Bench, in_turns};

/// mtrl's score may be this much worse, or this share of a score above one, and still count as the
/// same quality.
const SLACK: f64 = 0.003;
/// mtrl is timed at least this many times.
const RUNS: usize = 5;
/// Of a data set that comes with R, one row in this many is held out.
const HELD_OUT: usize = 10;

/// One fit in R on train.csv, and the flags of the fits that are set against it.
struct Match<'a> {
    name: &'a str,
    peer: &'static str,
    /// As mixed_model.R takes it.
    formula: &'a str,
    /// The key of `mtrl score`.
    score: &'a str,
    /// The flags that say which column is which, and those that each row shows.
    roles: &'a str,
    flags: &'a [&'a str],
    /// How many times the two sides take turns. A fit that is over in a moment needs several.
    rounds: usize,
}

const WIDE: Match<'_> = Match {
    name: "",
    peer: "lme4",
    formula: "slopes",
    score: "nmse",
    roles: "",
    flags: &["--rank 0", ""],
    rounds: 1,
};

pub fn narrow(bench: &Bench) -> anyhow::Result<Vec<Row>> {
    let crossed = Match {
        name: "InstEval",
        formula: "y~service+(1|d)+(1|s)",
        roles: "--task d --features service,s --categorical service,s",
        ..WIDE
    };
    let sloped = Match {
        name: "Chem97",
        formula: "score~gender+age+gcsescore+(1+gcsescore|school)",
        roles: "--task school --target score --features gender,age,gcsescore",
        rounds: 10,
        ..WIDE
    };
    let mut rows = Vec::new();
    for (package, own) in [("lme4", crossed), ("mlmRev", sloped)] {
        bench.split(&bench.r_data(package, own.name)?, |row| row % HELD_OUT > 0)?;
        rows.extend(own.play(bench)?);
    }
    Ok(rows)
}

pub fn counts(bench: &Bench) -> anyhow::Result<Vec<Row>> {
    let (name, flags) = ("doctor_visits", &["--loss negative-binomial --rank 0 --slopes none"]);
    bench.write_split("MTRL_GROUPED", name)?;
    Match { name, peer: "glmmTMB", formula: "counts", score: "deviance", flags, ..WIDE }.play(bench)
}

pub fn lme4(bench: &Bench) -> anyhow::Result<Vec<Row>> {
    let mut rows = Vec::new();
    for (name, score) in [("school", "nmse"), ("camera", "auc")] {
        bench.write_split("MTRL_DATA", name)?;
        rows.extend(Match { name, score, ..WIDE }.play(bench)?);
    }
    Ok(rows)
}

pub fn glmmtmb(bench: &Bench) -> anyhow::Result<Vec<Row>> {
    let name = "personality";
    bench.write_split("MTRL_DATA", name)?;
    Match { name, peer: "glmmTMB", formula: "factors", flags: &["--rank 5"], ..WIDE }.play(bench)
}

impl Match<'_> {
    fn play(&self, bench: &Bench) -> anyhow::Result<Vec<Row>> {
        let Self { name, peer, formula, score: key, roles, .. } = *self;
        let (mut their_score, mut scores) = (f64::NAN, vec![f64::NAN; self.flags.len()]);
        let times = in_turns(self.rounds, || {
            let [seconds, score] =
                bench.r("mixed_model.R", peer, &format!("{peer} {formula} train.csv test.csv"))?;
            their_score = score;
            let mut times = vec![seconds];
            for (flags, score) in self.flags.iter().zip(&mut scores) {
                let command = format!("fit train.csv -o model.json {roles} {flags}");
                times.push(bench.mtrl(&command, 1, RUNS.div_ceil(self.rounds))?.cpu_seconds);
                *score = bench.score(key)?;
            }
            Ok(times)
        })?;
        let row = |k: usize| {
            let (flags, score) = (self.flags[k], scores[k]);
            let excess = if key == "auc" { their_score - score } else { score - their_score };
            let shown = if flags.is_empty() { "no flags".into() } else { format!("`{flags}`") };
            Row {
                work: format!("{name}, {shown}"),
                against: peer,
                seconds: [times[1 + k], times[0]],
                quality: format!("test {key} {score:.4}, {their_score:.4}"),
                fair: excess <= SLACK * their_score.max(1.0),
            }
        };
        Ok((0..self.flags.len()).map(row).collect())
    }
}
