//! Columns, categories, tasks and labels mean the same wherever they stand.

use mtrl_model::Family;

use crate::samples::{FIXED, assert_close, labelled, sample};
use crate::util::{Csv, Scratch};

#[test]
fn columns_are_matched_by_name() {
    let scratch = Scratch::fitted(&sample());
    let (full, said) = scratch.predict(&sample());
    assert_eq!((full.header.join(","), said), ("task,prediction".into(), String::new()));
    assert_close(&full.numbers("prediction"), &sample().numbers("y"), 0.05);
    let mut other =
        sample().add("note", |i| format!("n{i}")).only(&["colour", "x2", "note", "x1", "task"]);
    assert_eq!(scratch.predict(&other).0.rows, full.rows);
    other.header.iter_mut().for_each(|name| *name = format!(" {} ", name.to_uppercase()));
    assert_eq!(scratch.predict(&other).0.rows, full.rows);
    scratch.write("less.csv", sample().only(&["task", "x1", "colour"]).text());
    scratch.fails(1, "predict model less.csv", "no column `x2`");
}

#[test]
fn one_row_or_one_task_alone_is_predicted_as_in_the_full_file() {
    let scratch = Scratch::fitted(&sample());
    let full = scratch.predict(&sample()).0;
    for rows in [vec![5], (2..60).step_by(3).collect()] {
        assert_eq!(scratch.predict(&sample().pick(rows.clone())).0.rows, full.pick(rows).rows);
    }
}

#[test]
fn task_ids_are_text() {
    let table = sample().change("task", |i, _| ["007", "7", "NA"][i % 3].into());
    let predicted = Scratch::fitted(&table).predict(&table).0;
    assert_eq!(predicted.column("task"), table.column("task"));
    assert_close(&predicted.numbers("prediction"), &table.numbers("y"), 0.05);
}

#[test]
fn strangers_get_a_prediction_and_a_warning() {
    let scratch = Scratch::fitted(&sample());
    for (column, cell) in [("colour", "mauve"), ("task", "z")] {
        let (predicted, said) = scratch.predict(&sample().set(column, 1, cell));
        assert!(predicted.numbers("prediction")[1].is_finite());
        assert!(said.starts_with("warning") && said.contains(&format!("`{cell}`")), "{said}");
    }
    scratch.fails(1, "predict model asked.csv --unknown-task error", "line 3, column `task`");
}

#[test]
fn a_column_that_was_empty_in_training_may_hold_anything_later() {
    let scratch = Scratch::fitted(&sample().add("note", |_| String::new()));
    let expected = scratch.predict(&sample().add("note", |_| String::new())).0;
    assert_eq!(scratch.predict(&sample().add("note", |_| "late".into())).0.rows, expected.rows);
}

#[test]
fn columns_can_be_chosen_ignored_and_given_roles() {
    let expected = Scratch::fitted(&sample()).predict(&sample()).0.numbers("prediction");
    let table = (sample().add("Id", |i| format!("p{i}")).add("w", |_| "2".into()))
        .add("day", |i| format!("2024-01-{:02}", i / 3 + 1));
    let scratch = Scratch::new();
    scratch.write("t", table.text());
    for flags in [
        "--ignore id,w,day",
        "--features x1,x2,colour",
        "--ignore Id --weight w --time day",
        "--ignore w,day --group Id",
    ] {
        scratch.run(&format!("fit t -o model {FIXED} {flags}"));
        assert_close(&scratch.predict(&sample()).0.numbers("prediction"), &expected, 1e-6);
    }
    scratch.fails(1, "fit t -o model --ignore idd", "--ignore: there is no column `idd`");
    let coded = scratch.json(&format!("fit t -o model {FIXED} --features x1,w --categorical w"));
    assert_eq!(coded["features"], serde_json::json!(["x1", "w=2"]));
}

#[test]
fn gaps_are_counted() {
    let scratch = Scratch::new();
    let table = sample().set("x1", 0, "").set("x1", 1, "NA").set("x1", 2, "NaN").set("y", 9, "");
    scratch.write("t", table.text());
    let printed = scratch.run(&format!("fit t -o model {FIXED} --json"));
    assert!(
        printed.stderr.contains("3 missing values of `x1`")
            && printed.stderr.contains("1 row with no target")
    );
    assert!(printed.stdout.contains("\"rows\": 59"));
    assert_eq!(scratch.predict(&table).0.rows.len(), 60);
}

#[test]
fn every_spelling_and_order_of_labels_gives_one_model() {
    let reference = Scratch::fitted(&labelled(["0", "1"])).predict(&sample()).0;
    assert_eq!(reference.header, ["task", "prediction", "score", "probability"]);
    for labels in [["0", "1"], ["-1", "+1"], ["0.0", "1.0"], ["no", "yes"], ["FALSE", "TRUE"]] {
        let table = labelled(labels);
        for table in [table.pick((0..60).rev()), table] {
            let predicted = Scratch::fitted(&table).predict(&sample()).0;
            assert_eq!(predicted.column("probability"), reference.column("probability"));
            assert_eq!(predicted.column("prediction"), labelled(labels).column("y"));
        }
    }
    // With the majority the other way round, `yes` is still the positive class.
    let scratch = Scratch::fitted(&labelled(["yes", "no"]));
    assert_eq!(scratch.json("inspect model")["classes"][1], "yes");
    let said = scratch.run(&format!("fit train.csv -o model {FIXED} --positive no")).stderr;
    assert!(said.contains("the positive class is `no`"), "{said}");
    assert_close(
        &scratch.predict(&sample()).0.numbers("probability"),
        &reference.numbers("probability"),
        1e-9,
    );
}

#[test]
fn columns_that_cannot_be_meant_are_refused() {
    let scratch = Scratch::new();
    for (table, words) in [
        (labelled(["no", "yes"]).set("y", 7, "Yes"), "both `Yes` and `yes`"),
        (sample().set("x2", 7, "\"12,5 kg\""), "t, line 9, column `x2`: `12,5 kg`"),
        (sample().set("x2", 7, "inf"), "t, line 9, column `x2`: `inf`"),
        (sample().set("y", 7, "inf"), "t, line 9, column `y`: `inf`"),
        (sample().add("name", |i| format!("p{i}")), "--ignore"),
    ] {
        scratch.write("t", table.text());
        scratch.fails(1, "fit t -o model", words);
    }
    assert!(!scratch.path("model").exists());
    scratch.run(&format!("fit t -o model {FIXED} --ignore name"));

    scratch.write("t", labelled(["no", "yes"]).set("y", 7, "maybe").text());
    scratch.fails(1, "fit t -o model --model trace", "`maybe`, `no`, `yes`");
    let stderr = scratch.run("fit t -o model").stderr;
    assert!(stderr.contains("line 9: no other row has the class `maybe`"), "{stderr}");
    assert!(!stderr.contains("converge"), "{stderr}");
}

#[test]
fn degenerate_tables_give_every_family_a_finite_fit() {
    let twin = sample().column("x1").into_iter().map(String::from).collect::<Vec<_>>();
    let tables = [
        sample().change("task", |i, _| {
            ["one", "three", "three", "three"].get(i).unwrap_or(&"rest").to_string()
        }),
        sample().pick(0..8).change("y", |i, _| usize::from(i % 4 == 1).to_string()),
        sample().add("constant", |_| "3".into()).add("twin", |i| twin[i].clone()),
        sample().change("task", |_, _| "only".into()),
        sample().pick([0]),
    ];
    let scratch = Scratch::new();
    for (table, family) in
        tables.iter().flat_map(|table| Family::ALL.iter().map(move |f| (table, f)))
    {
        scratch.write("t", table.text());
        assert!(scratch.json(&format!("fit t -o model --model {family}"))["objective"].is_f64());
        let predictions = scratch.predict(table).0.numbers("prediction");
        assert!(predictions.iter().all(|value| value.abs() < 100.0), "{family}: {predictions:?}");
    }
}

#[test]
fn extreme_features_give_probabilities() {
    let asked =
        sample().pick(0..4).change("x1", |i, _| ["1e4", "-1e4", "1e300", "-1e300"][i].into());
    let predicted = Scratch::fitted(&labelled(["0", "1"])).predict(&asked).0;
    assert_close(&predicted.numbers("probability"), &[1.0, 0.0, 1.0, 0.0], 1e-9);
}

#[test]
fn a_wide_table_is_its_long_form() {
    let base = sample();
    let cell = |i: usize, task: usize| match (i + task) % 4 {
        0 => String::new(),
        _ => base.column("y")[(i + 3 * task) % 60].to_owned(),
    };
    let features = base.only(&["x1", "x2", "colour"]);
    let wide = features.pick(0..60).add("p", |i| cell(i, 0)).add("q", |i| cell(i, 1));
    let long = (features.pick((0..120).map(|i| i % 60)).add("task", |i| ["p", "q"][i / 60].into()))
        .add("y", |i| cell(i % 60, i / 60));
    let scratch = Scratch::fitted(&long);
    let expected = scratch.predict(&long).0.numbers("prediction");
    scratch.write("wide.csv", wide.text());
    scratch.run(&format!("fit wide.csv -o model {FIXED} --targets p,q"));
    let predicted: Csv = scratch.predict(&features).0;
    assert_eq!(predicted.header, ["p", "q"]);
    assert_close(&[predicted.numbers("p"), predicted.numbers("q")].concat(), &expected, 1e-6);
}
