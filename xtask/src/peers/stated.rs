//! Stated models with their tests, against glmm and lme4.

use super::Row;
use crate::process::{Bench, in_turns};

/// A quicker fit than this is timed through Python, since starting a process would be much of it.
const BRIEF: f64 = 0.05;
/// mtrl's log likelihood may be this much lower. Beyond normal noise, the peers approximate it in another way.
const SLACK: [f64; 2] = [0.01, 1.0];

/// The kind of model, the R package and its data set, the loss and the formula.
const STUDIES: &[[&str; 5]] = &[
    ["Small", "lme4", "sleepstudy", "squared", "Reaction ~ Days + (Days | Subject)"],
    [
        "Small, crossed",
        "lme4",
        "Penicillin",
        "squared",
        "diameter ~ 1 + (1 | plate) + (1 | sample)",
    ],
    ["Small, nested", "lme4", "Pastes", "squared", "strength ~ 1 + (1 | batch/cask)"],
    [
        "Slopes",
        "mlmRev",
        "Hsb82",
        "squared",
        "mAch ~ meanses * cses + sector * cses + (cses | school)",
    ],
    ["Nested", "mlmRev", "Chem97", "squared", "score ~ gcsecnt + gender + (1 | lea/school)"],
    [
        "Nested slopes",
        "mlmRev",
        "egsingle",
        "squared",
        "math ~ year + (year | childid) + (year | schoolid)",
    ],
    [
        "Crossed slopes",
        "mlmRev",
        "ScotsSec",
        "squared",
        "attain ~ verbal * sex + (1 | primary) + (verbal | second)",
    ],
    ["Crossed", "lme4", "InstEval", "squared", "y ~ service + (1 | s) + (1 | d) + (1 | dept)"],
    [
        "Successes",
        "lme4",
        "cbpp",
        "binomial",
        "cbind(incidence, size - incidence) ~ period + (1 | herd)",
    ],
    ["Yes/no", "mlmRev", "Contraception", "logistic", "use ~ age + urban + livch + (1 | district)"],
    [
        "Yes/no, slopes",
        "mlmRev",
        "Contraception",
        "logistic",
        "use ~ age + urban + livch + (urban | district)",
    ],
    [
        "Yes/no, crossed",
        "lme4",
        "VerbAgg",
        "logistic",
        "r2 ~ Anger + Gender + btype + situ + (1 | id) + (1 | item)",
    ],
    ["Counts", "glmmTMB", "Salamanders", "poisson", "count ~ spp + mined + (1 | site)"],
    [
        "Overdispersed counts",
        "glmmTMB",
        "Salamanders",
        "negative-binomial",
        "count ~ spp + mined + (1 | site)",
    ],
    [
        "Counts, nested",
        "lme4",
        "grouseticks",
        "poisson",
        "TICKS ~ YEAR + cHEIGHT + (1 | BROOD) + (1 | INDEX) + (1 | LOCATION)",
    ],
];

pub fn compare(bench: &Bench) -> anyhow::Result<Vec<Row>> {
    let mut rows = Vec::new();
    for [kind, package, name, loss, formula] in STUDIES {
        std::fs::write(bench.path("rows.csv"), bench.r_data(package, name)?)?;
        let study = format!("rows.csv {loss} {formula}");
        let command = [
            "fit",
            "rows.csv",
            "--formula",
            formula,
            "--loss",
            loss,
            "-o",
            "model.mtrl",
            "--threads",
            "1",
        ];
        let (mut ours, mut of_glmm) = (f64::NAN, f64::NAN);
        let [in_python, as_process, by_glmm] = in_turns(2, || {
            let (in_python, by_glmm);
            [in_python, ours] = bench.python(
                "stated.py",
                ("mtrl_learn", "crates/mtrl-python"),
                &format!("mtrl {study}"),
            )?;
            [by_glmm, of_glmm] =
                bench.python("stated.py", ("glmm", "glmm"), &format!("glmm {study}"))?;
            let as_process = match in_python < BRIEF {
                true => f64::INFINITY,
                false => bench.mtrl_with(&command, 2)?.cpu_seconds,
            };
            Ok([in_python, as_process, by_glmm])
        })?;
        let [by_lme4, of_lme4] = bench.r("stated.R", "lmerTest", &study)?;
        let (seconds, how) =
            if in_python < BRIEF { (in_python, ", in Python") } else { (as_process, "") };
        let row = |(against, theirs, log_likelihood): (&'static str, f64, f64)| Row {
            work: format!("{kind}: {name}{how}"),
            against,
            seconds: [seconds, theirs],
            quality: format!("log likelihood {ours:.2}, {log_likelihood:.2}"),
            fair: ours >= log_likelihood - SLACK[usize::from(*loss != "squared")],
        };
        rows.extend([("glmm", by_glmm, of_glmm), ("lme4", by_lme4, of_lme4)].map(row));
    }
    Ok(rows)
}
