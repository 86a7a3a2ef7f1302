//! `cargo xtask estimates`.

mod studies;

use std::io::{self, Write};

use anyhow::{Context, ensure};
use serde_json::Value;
use studies::{STUDIES, Study};

use crate::process::{Bench, Missing, real_data};

/// Redo textbook studies with --formula, and compare every number with that of R's packages
///
/// It needs R with lmerTest, emmeans, glmmTMB, ordinal, mlmRev and jsonlite. Each cell is the largest difference
/// of its kind. It fails if one passes its limit, or if a fit that takes R a second is not ten times as fast.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  cargo xtask estimates\n  cargo xtask estimates cake cbpp")]
pub struct Args {
    /// Only the studies of these data sets
    names: Vec<String>,
}

/// What is compared. Estimates are in standard errors, p-values and the log likelihood as they are, and the rest
/// as shares.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Quantity {
    Estimate,
    StandardError,
    Deviation,
    Statistic,
    Freedom,
    Probability,
    LogLikelihood,
}

impl Quantity {
    const ALL: [Self; 7] = [
        Self::Estimate,
        Self::StandardError,
        Self::Deviation,
        Self::Statistic,
        Self::Freedom,
        Self::Probability,
        Self::LogLikelihood,
    ];

    /// The largest difference that is allowed. Beyond normal noise, the integrals are approximated in different ways.
    fn limit(self, is_normal: bool) -> f64 {
        let (normal, other) = match self {
            Self::Estimate => (0.01, 0.1),
            Self::StandardError => (0.01, 0.06),
            Self::Deviation | Self::Statistic => (0.02, 0.1),
            Self::Freedom => (0.1, 0.1),
            Self::Probability => (0.005, 0.03),
            Self::LogLikelihood => (0.01, 1.0),
        };
        if is_normal { normal } else { other }
    }
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let (bench, out, mut failures) = (Bench::new()?, &mut io::stdout(), 0);
    writeln!(
        out,
        "| Data | Model | Estimates | SEs | SDs | F | df | p | Log likelihood | R's time | Over mtrl's |"
    )?;
    writeln!(out, "|{}", "---|".repeat(11))?;
    let is_wanted = |study: &&Study| {
        args.names.is_empty() || args.names.iter().any(|name| study.name() == name)
    };
    for study in STUDIES.iter().filter(is_wanted) {
        write!(out, "| {} | `{}` |", study.name(), study.describe().replace('|', "\\|"))?;
        let (differences, [theirs, ours]) = match study.compare(&bench) {
            Err(error) if error.is::<Missing>() => {
                writeln!(out, " skipped: {error} |")?;
                continue;
            }
            found => found.context(study.data)?,
        };
        for quantity in Quantity::ALL {
            let own = differences
                .iter()
                .filter(|own| own.0 == quantity)
                .map(|own| if own.1.is_nan() { f64::INFINITY } else { own.1.abs() });
            let largest = own.reduce(f64::max);
            let fails = largest.is_some_and(|own| own > quantity.limit(study.loss == "squared"));
            write!(
                out,
                " {}{} |",
                largest.map(|own| format!("{own:.4}")).unwrap_or_default(),
                if fails { " **differs**" } else { "" }
            )?;
            failures += usize::from(fails);
        }
        let is_slow = theirs > 1.0 && theirs < 10.0 * ours;
        writeln!(
            out,
            " {theirs:.2} s | {:.0}×{} |",
            theirs / ours,
            if is_slow { " **slow**" } else { "" }
        )?;
        failures += usize::from(is_slow);
    }
    ensure!(failures == 0, "{failures} cells are beyond their limits");
    Ok(())
}

type Differences = Vec<(Quantity, f64)>;

impl Study {
    fn name(&self) -> &'static str {
        self.data.rsplit(':').next().unwrap_or_default()
    }

    fn describe(&self) -> String {
        let zeros = self.zeros.map(|(formula, is_hurdle)| {
            format!(", {} {formula}", if is_hurdle { "hurdle" } else { "zeros" })
        });
        format!("{}{}", self.formula, zeros.unwrap_or_default())
    }

    /// The differences, and the seconds that R and mtrl took.
    fn compare(&self, bench: &Bench) -> anyhow::Result<(Differences, [f64; 2])> {
        let table = match self.data.split_once("::") {
            Some((package, name)) => bench.r_data(package, name)?,
            None if self.data == "simulated" => {
                bench.r_json("simulated.R", &["jsonlite"], &[])?.as_str().unwrap_or_default().into()
            }
            None => real_data("MTRL_GROUPED", &format!("{}.csv", self.data))?,
        };
        std::fs::write(bench.path("rows.csv"), table)?;
        let fit = [
            "fit",
            "rows.csv",
            "--formula",
            self.formula,
            "--loss",
            self.loss,
            "--method",
            self.method,
            "-o",
            "model.mtrl",
            "--threads",
            "1",
        ];
        let (zeros, is_hurdle) = self.zeros.unwrap_or(("~ 0", false));
        let of_zeros = self
            .zeros
            .iter()
            .flat_map(|_| ["--zeros-formula", zeros])
            .chain(is_hurdle.then_some("--hurdle"));
        let (fit, kind) = (
            Vec::from_iter(fit.into_iter().chain(of_zeros)),
            if is_hurdle { "hurdle" } else { "inflation" },
        );
        let seconds = bench.mtrl_with(&fit, 3)?.wall_seconds;
        let ours = bench.mtrl("inspect model.mtrl --json", 1, 1)?.json()?;
        let theirs = bench.r_json(
            "estimates.R",
            &["lmerTest", "emmeans", "jsonlite"],
            &[&["rows.csv", self.loss, self.method, self.formula, zeros, kind], self.means]
                .concat(),
        )?;

        let mut differences = differences(&ours, &theirs);
        if !self.means.is_empty() {
            let flags = ["--of", "--by", "--slope"]
                .into_iter()
                .zip(self.means)
                .filter(|own| !own.1.is_empty())
                .flat_map(|(flag, value)| [flag, value]);
            let means = bench
                .mtrl_with(
                    &Vec::from_iter(["means", "model.mtrl", "--json"].into_iter().chain(flags)),
                    1,
                )?
                .json()?;
            for key in ["means", "contrasts"] {
                list(&theirs[key])
                    .iter()
                    .enumerate()
                    .for_each(|(k, theirs)| add_estimate(&means[key][k], theirs, &mut differences));
            }
        }
        Ok((differences, [number(&theirs["seconds"]), seconds]))
    }
}

fn differences(ours: &Value, theirs: &Value) -> Differences {
    let mut all = Vec::new();
    for effect in list(&theirs["effects"]) {
        let own = list(&ours["effects"])
            .iter()
            .chain(list(&ours["cut_points"]))
            .find(|own| is_same(&own["feature"], &effect["feature"]));
        add_estimate(own.unwrap_or(&Value::Null), effect, &mut all);
    }
    for effect in list(&theirs["zero_effects"]) {
        let own = list(&ours["zero_effects"])
            .iter()
            .find(|own| is_same(&own["feature"], &effect["feature"]));
        add_estimate(own.unwrap_or(&Value::Null), effect, &mut all);
    }
    all.extend(
        theirs.get("phi").map(|phi| (Quantity::Deviation, share(&ours["random"][0]["phi"], phi))),
    );
    for term in list(&theirs["terms"]) {
        let own = list(&ours["terms"])
            .iter()
            .find(|own| own["term"] == term["term"])
            .unwrap_or(&Value::Null);
        all.extend(
            [(Quantity::Statistic, "statistic"), (Quantity::Freedom, "df_error")]
                .map(|(quantity, key)| (quantity, share(&own[key], &term[key]))),
        );
    }
    // Next to zero, a standard deviation is measured against the noise.
    let floor = 0.01 * theirs["noise_sd"].as_f64().unwrap_or(1.0);
    for effect in list(&theirs["random"]) {
        let group = list(&ours["random"])
            .iter()
            .find(|own| is_same(&own["group"], &effect["group"]))
            .unwrap_or(&Value::Null);
        let place = list(&group["effects"]).iter().position(|own| is_same(own, &effect["effect"]));
        let (own, sd) =
            (place.map_or(f64::NAN, |place| number(&group["sd"][place])), number(&effect["sd"]));
        all.push((Quantity::Deviation, (own - sd) / sd.max(floor)));
    }
    all.extend(
        theirs.get("noise_sd").map(|sd| (Quantity::Deviation, share(&ours["noise_sd"], sd))),
    );
    all.extend(
        theirs
            .get("log_likelihood")
            .map(|own| (Quantity::LogLikelihood, number(&ours["log_likelihood"]) - number(own))),
    );
    all
}

fn add_estimate(ours: &Value, theirs: &Value, all: &mut Differences) {
    all.push((
        Quantity::Estimate,
        (number(&ours["estimate"]) - number(&theirs["estimate"]))
            / number(&theirs["standard_error"]),
    ));
    all.push((Quantity::StandardError, share(&ours["standard_error"], &theirs["standard_error"])));
    all.extend(
        theirs["df"].is_number().then(|| (Quantity::Freedom, share(&ours["df"], &theirs["df"]))),
    );
    all.extend(
        theirs
            .get("p_value")
            .map(|p| (Quantity::Probability, number(&ours["p_value"]) - number(p))),
    );
}

/// R writes no `=` between a category and its level.
fn is_same(ours: &Value, theirs: &Value) -> bool {
    let bare = |name: &Value| name.as_str().map(|name| name.replace(['=', '(', ')'], ""));
    bare(ours) == bare(theirs)
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// What is absent is NaN, which no limit allows.
fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or(f64::NAN)
}

fn share(ours: &Value, theirs: &Value) -> f64 {
    number(ours) / number(theirs) - 1.0
}
