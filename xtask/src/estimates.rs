//! `cargo xtask estimates`.

use std::io::{self, Write};

use anyhow::{Context, ensure};
use serde_json::Value;

use crate::process::Bench;

/// An estimate may be this many standard errors from lme4's.
const ESTIMATE_SLACK: f64 = 0.3;
/// A standard error and a spread may differ from lme4's by these shares.
const ERROR_SLACK: f64 = 0.15;
const SPREAD_SLACK: f64 = 0.2;

/// Compare the effects, standard errors and spreads of five textbook studies with lme4's
///
/// It needs R with lme4 and MASS, and fails if an estimate differs by more than 0.3 standard errors,
/// a standard error by 15%, or a spread by 20%.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  cargo xtask estimates")]
pub struct Args {}

/// Each pair of names is lme4's and then mtrl's.
struct Study {
    package: &'static str,
    name: &'static str,
    family: &'static str,
    formula: &'static str,
    flags: &'static str,
    effects: &'static [(&'static str, &'static str)],
    /// mtrl's name is that of an effect which differs between tasks, or of a category.
    spreads: &'static [(&'static str, &'static str)],
}

const STUDIES: [Study; 5] = [
    Study {
        package: "lme4",
        name: "sleepstudy",
        family: "gaussian",
        formula: "Reaction~Days+(Days|Subject)",
        flags: "--task Subject --target Reaction",
        effects: &[("Days", "Days")],
        spreads: &[("Subject.Days", "Days")],
    },
    Study {
        package: "lme4",
        name: "Penicillin",
        family: "gaussian",
        formula: "diameter~(1|plate)+(1|sample)",
        flags: "--task plate --target diameter --slopes none",
        effects: &[],
        spreads: &[("plate.(Intercept)", "intercept"), ("sample.(Intercept)", "sample")],
    },
    Study {
        package: "lme4",
        name: "cbpp",
        family: "binomial",
        formula: "cbind(incidence,size-incidence)~factor(period)+(1|herd)",
        flags: "--task herd --target incidence --trials size --categorical period --slopes none",
        effects: &[
            ("(Intercept)", "intercept"),
            ("factor(period)2", "period=2"),
            ("factor(period)3", "period=3"),
            ("factor(period)4", "period=4"),
        ],
        spreads: &[("herd.(Intercept)", "intercept")],
    },
    Study {
        package: "MASS",
        name: "epil",
        family: "poisson",
        formula: "y~lbase+trt+lage+V4+(1|subject)",
        flags: "--task subject --features lbase,trt,lage,V4 --loss poisson --slopes none",
        effects: &[("lbase", "lbase"), ("trtprogabide", "trt=progabide"), ("V4", "V4")],
        spreads: &[("subject.(Intercept)", "intercept")],
    },
    Study {
        package: "lme4",
        name: "InstEval",
        family: "gaussian",
        formula: "y~service+(1|d)+(1|s)",
        flags: "--task d --features service,s --categorical s --slopes none",
        effects: &[("service", "service")],
        spreads: &[("d.(Intercept)", "intercept"), ("s.(Intercept)", "s")],
    },
];

/// One number from each side, and how far apart they may be.
struct Comparison {
    what: String,
    ours: f64,
    theirs: f64,
    slack: f64,
}

pub fn run(_: &Args) -> anyhow::Result<()> {
    let (bench, out, mut apart) = (Bench::new()?, &mut io::stdout(), 0);
    writeln!(out, "| Data | Quantity | mtrl | lme4 |\n|---|---|---|---|")?;
    for study in &STUDIES {
        for Comparison { what, ours, theirs, slack } in study.compare(&bench).context(study.name)? {
            let agrees = (ours - theirs).abs() <= slack;
            let mark = if agrees { "" } else { " **differs**" };
            writeln!(out, "| {} | {what} | {ours:.3} | {theirs:.3}{mark} |", study.name)?;
            apart += usize::from(!agrees);
        }
    }
    ensure!(apart == 0, "{apart} numbers differ from lme4's");
    Ok(())
}

impl Study {
    fn compare(&self, bench: &Bench) -> anyhow::Result<Vec<Comparison>> {
        std::fs::write(bench.path("rows.csv"), bench.r_data(self.package, self.name)?)?;
        bench.mtrl(&format!("fit rows.csv -o model.json {}", self.flags), 1, 1)?;
        let inspected = bench.mtrl("inspect model.json --json", 1, 1)?.json()?;
        let ask = |names: String| format!("rows.csv {} {} {names}", self.family, self.formula);
        let mut all = Vec::new();
        let mut add = |what: String, ours: Option<f64>, theirs: f64, slack: f64| {
            all.push(Comparison { what, ours: ours.unwrap_or(f64::NAN), theirs, slack });
        };
        for (theirs, ours) in self.effects {
            let [estimate, error] = bench.r(
                "estimates.R",
                "lme4",
                &ask(format!("estimate:{theirs} error:{theirs}")),
            )?;
            let effect = find(&inspected["effects"], "feature", ours);
            add(ours.to_string(), effect["estimate"].as_f64(), estimate, ESTIMATE_SLACK * error);
            let own_error = effect["standard_error"].as_f64();
            add(format!("{ours}, standard error"), own_error, error, ERROR_SLACK * error);
        }
        for (theirs, ours) in self.spreads {
            let [spread] = bench.r("estimates.R", "lme4", &ask(format!("sd:{theirs}")))?;
            let of_effect = find(&inspected["effects"], "feature", ours)["task_sd"].as_f64();
            let of_category = find(&inspected["categories"], "column", ours)["sd"].as_f64();
            add(
                format!("{ours}, spread"),
                of_effect.or(of_category),
                spread,
                SPREAD_SLACK * spread,
            );
        }
        if self.family == "gaussian" {
            let [noise] = bench.r("estimates.R", "lme4", &ask("noise".into()))?;
            add("noise".into(), inspected["noise_sd"].as_f64(), noise, SPREAD_SLACK * noise);
        }
        Ok(all)
    }
}

/// The object of `list` whose `key` is `name`, or null.
fn find<'a>(list: &'a Value, key: &str, name: &str) -> &'a Value {
    let mut objects = list.as_array().into_iter().flatten();
    objects.find(|own| own[key] == name).unwrap_or(&Value::Null)
}
