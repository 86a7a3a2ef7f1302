//! `mtrl fit`, `predict`, `score`, `adapt`, `transform` and `inspect`.

use crate::samples::{FIXED, assert_close, labelled, sample};
use crate::util::{Csv, Scratch};

#[test]
fn fit_reports_in_json_and_does_not_depend_on_threads() {
    let scratch = Scratch::new();
    scratch.write("t", sample().text());
    let report = scratch.json("fit t -o one --model dictionary --rank 2 --threads 1");
    assert_eq!((&report["model"], &report["rank"]), (&"dictionary".into(), &2.into()));
    assert!(
        report["objective"].is_f64()
            && report["iterations"].is_u64()
            && report["converged"].is_boolean()
    );
    scratch.run("fit t -o two --model dictionary --rank 2 --threads 2");
    assert_eq!(scratch.read("one"), scratch.read("two"));
    let cut =
        scratch.run("fit t -o two --model dictionary --rank 2 --head-norm 3 --max-iterations 1");
    assert!(cut.stderr.contains("did not converge") && cut.stdout.contains("NOT converged"));
}

#[test]
fn bad_flags_exit_with_2_and_bad_data_with_1() {
    let scratch = Scratch::fitted(&sample());
    scratch.fails(2, "fit absent -o m --model pooled --rank 2", "does not use --rank");
    scratch.fails(2, "fit absent -o m --model trace --loss hinge", "dictionary");
    scratch.fails(2, "fit absent -o m --model pooled --penalty -1", "--penalty is -1");
    scratch.fails(2, "fit train.csv -o m --task y", "both --task and --target");
    scratch.fails(2, "fit train.csv -o m --targets y --task task", "--targets");
    scratch.fails(2, "predict model train.csv --interval 90", "--interval");
    scratch.fails(2, "predict model train.csv --value probability", "squared loss");
    scratch.fails(1, "fit train.csv -o m --target color", "did you mean `colour`");
    scratch.fails(1, "predict model train.csv --keep id", "--keep: there is no column `id`");
}

#[test]
fn kept_columns_are_copied_as_written() {
    let table = sample().set("x1", 0, "-2.50");
    let scratch = Scratch::fitted(&table);
    scratch.write("t", table.add("prediction", |i| format!("{i:03}")).text());
    let predicted = Csv::parse(&scratch.run("predict model t --keep prediction,x1,task").stdout);
    assert_eq!(predicted.header, ["task", "prediction", "input_prediction", "x1"]);
    assert_eq!(predicted.rows[0][2..], ["000", "-2.50"]);
}

#[test]
fn score_agrees_with_the_predictions() {
    let scratch = Scratch::fitted(&sample());
    let noisy =
        sample().change("y", |i, y| (y.parse::<f64>().unwrap() + (i % 2) as f64).to_string());
    let predictions = scratch.predict(&noisy).0.numbers("prediction");
    let squares: f64 =
        predictions.iter().zip(noisy.numbers("y")).map(|(p, y)| (p - y).powi(2)).sum();
    let rmse = scratch.json("score model asked.csv")["rmse"].as_f64().unwrap();
    assert_close(&[rmse], &[(squares / 60.0).sqrt()], 1e-12);
    assert!(scratch.run("score model asked.csv").stdout.contains("nMSE"));
    assert_eq!(Scratch::fitted(&labelled(["no", "yes"])).json("score model train.csv")["auc"], 1.0);
}

#[test]
fn adapt_adds_tasks_and_leaves_the_others() {
    let old = sample().pick((0..60).filter(|i| i % 3 < 2));
    let new = sample().pick((2..60).step_by(3));
    let scratch = Scratch::fitted(&old);
    scratch.write("new.csv", new.text());
    let report = scratch.json("adapt model new.csv -o more");
    assert_eq!((&report["added"], &report["tasks"]), (&1.into(), &3.into()));
    assert_eq!(
        scratch.run("predict more train.csv").stdout,
        scratch.run("predict model train.csv").stdout
    );
    let predicted = Csv::parse(&scratch.run("predict more new.csv").stdout);
    assert_close(&predicted.numbers("prediction"), &new.numbers("y"), 0.05);
    scratch.fails(1, "adapt more new.csv -o again", "--replace");
    assert_eq!(scratch.json("adapt more new.csv -o again --replace")["replaced"], 1);
}

#[test]
fn inspect_gives_coefficients_in_the_table_s_units() {
    let scratch = Scratch::fitted(&sample());
    assert!(scratch.run("inspect model --coefficients c.csv").stdout.contains("colour=red"));
    let coefficients = scratch.csv("c.csv");
    assert_close(&coefficients.numbers("x1"), &[1.0, 2.0, 3.0], 0.01);
    assert_close(&coefficients.numbers("x2"), &[-1.0; 3], 0.01);
    assert_eq!(scratch.json("inspect model")["task_names"], serde_json::json!(["a", "b", "c"]));
}

#[test]
fn transform_writes_one_column_for_each_atom() {
    let scratch = Scratch::fitted(&sample());
    scratch.write("features.csv", sample().only(&["x1", "x2", "colour"]).text());
    scratch.run("fit train.csv -o model --model dictionary --rank 2 --head-norm 3");
    scratch.run("transform model features.csv -o h.csv");
    assert_eq!(scratch.csv("h.csv").header, ["h1", "h2"]);
    // The two learned features span all three tasks' weights.
    scratch.run("transform model train.csv --keep y -o h.csv");
    scratch.run(&format!("fit h.csv -o second {FIXED}"));
    assert!(scratch.json("score second h.csv")["nmse"].as_f64().unwrap() < 0.01);
    scratch.run("fit train.csv -o model --model pooled");
    scratch.fails(1, "transform model train.csv", "no shared features");
}

#[test]
fn a_wide_classifier_writes_one_column_for_each_task() {
    let table = labelled(["no", "yes"])
        .only(&["y", "x1", "x2"])
        .add("z", |i| ["no", "yes", ""][i % 3].into());
    let scratch = Scratch::new();
    scratch.write("t", table.text());
    scratch.run(&format!("fit t -o model --targets y,z {FIXED}"));
    let classes = scratch.predict(&table).0;
    let chances = Csv::parse(&scratch.run("predict model t --value probability").stdout);
    assert_eq!((classes.header.join(","), chances.header.join(",")), ("y,z".into(), "y,z".into()));
    let implied: Vec<_> =
        chances.numbers("y").iter().map(|p| if *p > 0.5 { "yes" } else { "no" }).collect();
    assert_eq!(classes.column("y"), implied);
}

#[test]
fn intervals_surround_the_prediction() {
    let scratch = Scratch::new();
    scratch.write(
        "t",
        sample()
            .change("y", |i, y| (y.parse::<f64>().unwrap() + (i * 11 % 7) as f64 / 7.0).to_string())
            .text(),
    );
    scratch.run("fit t -o model --rank 0");
    let predicted = Csv::parse(&scratch.run("predict model t --interval 0.9 --keep y").stdout);
    assert_eq!(predicted.header, ["task", "prediction", "lower", "upper", "y"]);
    let [lower, middle, upper, y] =
        ["lower", "prediction", "upper", "y"].map(|name| predicted.numbers(name));
    assert!(
        (0..60).all(|i| lower[i] < middle[i] && middle[i] < upper[i] && upper[i] - lower[i] < 3.0)
    );
    assert!((0..60).filter(|&i| (lower[i]..upper[i]).contains(&y[i])).count() >= 50);
}
