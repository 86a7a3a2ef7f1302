//! Different ways to state one model give one result.

use serde_json::Value;

use super::table::{agrees, entry, fit, study};
use crate::util::{Csv, Scratch};

fn number(found: &Value, path: &str) -> f64 {
    found.pointer(&format!("/{path}")).and_then(Value::as_f64).unwrap()
}

#[track_caller]
fn are_alike(found: &Value, expected: &Value, paths: &[&str]) {
    agrees(found, &Vec::from_iter(paths.iter().map(|path| (*path, number(expected, path)))), 2e-3);
}

/// Rewrites rows.csv with each row replaced by those that `edit` makes of it.
pub fn rewrite(scratch: &Scratch, edit: impl Fn(usize, Vec<String>) -> Vec<Vec<String>>) {
    let Csv { header, rows } = scratch.csv("rows.csv");
    let rows = rows.into_iter().enumerate().flat_map(|(i, row)| edit(i, row));
    scratch.write(
        "rows.csv",
        [header].into_iter().chain(rows).map(|row| row.join(",") + "\n").collect::<String>(),
    );
}

const SLOPE: [&str; 3] = ["effects/1/estimate", "effects/1/standard_error", "log_likelihood"];

#[test]
fn a_frequency_is_so_many_rows() {
    for line in
        ["y~x+(x|g)+(1|h)", "k~x+(1|g) --loss poisson", "rating~x+(1|g)+(1|h) --loss ordinal"]
    {
        let scratch = study();
        let counted = fit(&scratch, &format!("{line} --frequency f"));
        rewrite(&scratch, |_, row| vec![row.clone(); row[6].parse().unwrap()]);
        let repeated = fit(&scratch, line);
        are_alike(&counted, &repeated, &["log_likelihood", "bic", "random/0/sd/0"]);
        let [own, other] = [&counted, &repeated].map(|fit| entry(&fit["effects"], "feature", "x"));
        are_alike(own, other, &["estimate", "standard_error"]);
    }
}

#[test]
fn the_task_the_origin_and_the_reference_change_no_test() {
    let (scratch, paths) =
        (study(), ["terms/0/statistic", "terms/1/statistic", "terms/1/df_error", "log_likelihood"]);
    let usual = fit(&scratch, "y~x+a+(x|g)+(1|h) --method ml");
    for other in [
        "y~x+a+(x|g)+(1|h) --task h",
        "y~I(1000*x+20240301)+a+(1|h)+(I(1000*x+20240301)|g)",
        "y~x+a+(x|g)+(1|h) --reference a=top",
    ] {
        are_alike(&fit(&scratch, &format!("{other} --method ml")), &usual, &paths);
    }
    let turned = scratch.json("inspect model.json");
    let against_top =
        [("estimate", -number(entry(&usual["effects"], "feature", "a=top"), "estimate"))];
    agrees(entry(&turned["effects"], "feature", "a=low"), &against_top, 1e-3);
}

#[test]
fn two_classes_are_the_same_under_every_loss_that_takes_them() {
    let scratch = study();
    let logistic = fit(&scratch, "yes~x+(1|g)");
    are_alike(&fit(&scratch, "cbind(yes,1-yes)~x+(1|g)"), &logistic, &SLOPE);
    let ordinal = fit(&scratch, "yes~x+(1|g) --loss ordinal");
    agrees(&ordinal, &[("effects/0/estimate", number(&logistic, SLOPE[0]))], 2e-3);
    are_alike(&fit(&scratch, "yes~x+a --loss multiclass"), &fit(&scratch, "yes~x+a"), &SLOPE);
}

#[test]
fn an_update_gives_a_renamed_task_the_effects_that_it_had() {
    for line in
        ["y~x+a+(x|g)", "y~x+(1|g) --loss student", "k~x+offset(log(w))+(1|g) --loss poisson"]
    {
        let scratch = study();
        fit(&scratch, line);
        let predictions = |model| {
            Csv::parse(&scratch.run(&format!("predict {model} rows.csv")).stdout)
                .numbers("prediction")
        };
        let before = predictions("model.json");
        rewrite(&scratch, |_, mut row| {
            row[0].push_str("new");
            vec![row]
        });
        scratch.run("update model.json rows.csv -o later.mtrl");
        for (own, before) in predictions("later.mtrl").iter().zip(before) {
            assert!((own / before - 1.0).abs() < 0.03, "{line}: {own}, {before}");
        }
    }
}

#[test]
fn truths_are_a_category() {
    let scratch = study();
    let words = fit(&scratch, "y~x*b+(1|g)");
    rewrite(&scratch, |_, mut row| {
        row[3] = (row[3] == "yes").to_string().to_uppercase();
        vec![row]
    });
    are_alike(&fit(&scratch, "y~x*b+(1|g)"), &words, &["terms/0/statistic", "effects/2/estimate"]);
}

#[test]
fn evaluate_and_score_take_a_stated_model() {
    let scratch = study();
    let fitted = fit(&scratch, "log(y)~x+a+(x|g)+(1|h)");
    let scores = scratch.json("score model.json rows.csv");
    assert!(
        (0.8..1.0).contains(&(number(&scores, "rmse") / number(&fitted, "noise_sd"))),
        "{scores}"
    );
    let verdict = scratch.json("evaluate rows.csv --formula y~x+a+(x|g)+(1|h)");
    assert!(verdict["summary"].as_str().unwrap().starts_with("Sharing helps"), "{verdict}");
}
