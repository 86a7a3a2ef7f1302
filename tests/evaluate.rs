//! `mtrl evaluate`, and the promises of the default model that it rests on.

use std::collections::BTreeSet;

use mtrl_linalg::Random;
use serde_json::Value;

use crate::util::{Scratch, real_data};

/// Rows of `task,y,x0,…` with noise 0.5. A task's weights are `shared` times one common direction
/// plus `own` times a direction of its own. `seed` draws the rows, and not the tasks.
fn lines(size: [usize; 3], [shared, own]: [f64; 2], seed: u64) -> Vec<String> {
    let [dim, tasks, rows] = size;
    let direction = |stream: u64| {
        let mut weights = vec![0.0; dim];
        Random::new(99, &[stream]).sphere(1.0, &mut weights);
        weights
    };
    let mut lines = vec![(0..dim).fold("task,y".to_owned(), |line, j| format!("{line},x{j}"))];
    for t in 0..tasks as u64 {
        let (common, private, mut random) =
            (direction(0), direction(t + 1), Random::new(seed, &[t]));
        for _ in 0..rows {
            let x: Vec<f64> = (0..dim).map(|_| random.normal()).collect();
            let signal: f64 =
                (0..dim).map(|j| x[j] * (shared * common[j] + own * private[j])).sum();
            let start = format!("t{t},{}", signal + 0.5 * random.normal());
            lines.push(x.iter().fold(start, |line, x| format!("{line},{x}")));
        }
    }
    lines
}

/// Twenty similar tasks of twelve rows.
fn related() -> Vec<String> {
    lines([3, 20, 12], [1.0, 0.4], 0)
}

/// `lines` with each row's cells passed through `change`, which also gets the row's index.
fn edited(lines: &[String], change: impl Fn(usize, &mut Vec<String>)) -> Vec<String> {
    let edit = |(row, line): (usize, &String)| {
        let mut cells = line.split(',').map(String::from).collect();
        change(row, &mut cells);
        cells.join(",")
    };
    lines[..1].iter().cloned().chain(lines[1..].iter().enumerate().map(edit)).collect()
}

fn with_column(lines: &[String], name: &str, cell: impl Fn(usize) -> usize) -> Vec<String> {
    let mut lines = edited(lines, |row, cells| cells.push(cell(row).to_string()));
    lines[0] += &format!(",{name}");
    lines
}

fn as_classes(lines: &[String]) -> Vec<String> {
    edited(lines, |_, cells| cells[1] = if cells[1].starts_with('-') { "no" } else { "yes" }.into())
}

fn holding(lines: &[String]) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("a.csv", lines.join("\n"));
    scratch
}

#[track_caller]
fn number(value: &Value, pointer: &str) -> f64 {
    value.pointer(pointer).and_then(Value::as_f64).unwrap_or_else(|| panic!("{pointer}: {value}"))
}

fn each<'a>(list: &'a Value, field: &str) -> Vec<&'a Value> {
    list.as_array().unwrap().iter().map(|item| &item[field]).collect()
}

/// The scores on `test.csv` of a model fitted on `a.csv`.
fn fit_and_score(scratch: &Scratch, flags: &str) -> Value {
    scratch.run(&format!("fit a.csv -o model.json {flags}"));
    scratch.json("score model.json test.csv")
}

#[test]
fn sharing_helps_related_tasks_whatever_the_order_of_rows_or_the_threads() {
    let mut rows = lines([6, 40, 12], [1.0, 0.4], 0);
    let scratch = holding(&rows);
    let found = scratch.json("evaluate a.csv --threads 1");
    assert_eq!(found["verdict"], "helps");
    for part in ["known_tasks", "new_tasks"] {
        assert_eq!(
            each(&found[part]["models"], "model"),
            ["independent", "pooled", "hierarchical"]
        );
        assert_eq!(found[part]["models"][2]["over_independent"]["finding"], "helps");
    }
    assert_eq!([&found["known_tasks"]["rows"], &found["new_tasks"]["rows"]], [480, 160]);
    assert_eq!(each(&found["curve"], "rows_per_task"), [0.0, 1.0, 3.0, 8.0]);
    let error = |point, model| number(&found, &format!("/curve/{point}/models/{model}/error"));
    assert!(error(3, 0) < error(0, 0) && error(3, 2) < error(0, 2) && error(3, 1) == error(0, 1));
    assert_eq!(found["certificates"], Value::Array(Vec::new()));

    Random::new(5, &[]).shuffle(&mut rows[1..]);
    scratch.write("b.csv", rows.join("\n"));
    assert_eq!(scratch.json("evaluate b.csv --threads 3"), found);
    assert_ne!(scratch.json("evaluate a.csv --seed 1")["known_tasks"], found["known_tasks"]);
    assert!(scratch.run("evaluate a.csv").stdout.starts_with(found["summary"].as_str().unwrap()));
}

#[test]
fn a_test_table_is_scored_as_fit_and_score_would_and_brings_its_own_new_tasks() {
    let weighted = |lines: Vec<String>| with_column(&lines, "w", |row| 1 + row % 4);
    let scratch = holding(&weighted(related()));
    scratch.write("test.csv", weighted(lines([3, 20, 9], [1.0, 0.4], 1)).join("\n"));
    let found = scratch.json("evaluate a.csv --test test.csv --weight w");
    for (m, model) in ["independent", "pooled", "hierarchical"].iter().enumerate() {
        let expected =
            number(&fit_and_score(&scratch, &format!("--model {model} --weight w")), "/nmse");
        assert!(
            (number(&found, &format!("/known_tasks/models/{m}/error")) - expected).abs() < 1e-9
        );
    }
    scratch.write("more.csv", weighted(lines([3, 26, 9], [1.0, 0.4], 1)).join("\n"));
    let more = scratch.json("evaluate a.csv --test more.csv --weight w");
    assert_eq!(more["known_tasks"], found["known_tasks"]);
    assert_eq!([&more["new_tasks"]["tasks"], &more["new_tasks"]["rows"]], [6, 18]);

    scratch.write("new.csv", edited(&related(), |_, cells| cells[0].push('!')).join("\n"));
    let new = scratch.json("evaluate a.csv --test new.csv --weight w");
    assert!(new["known_tasks"].is_null() && new["summary"].to_string().contains("on new tasks"));
    scratch.write("one.csv", related()[..13].join("\n"));
    assert_eq!(scratch.json("evaluate a.csv --test one.csv --weight w")["verdict"], "undecided");
    scratch.write("bad.csv", "task,y,x0\nt0,1,2\n");
    scratch.fails(1, "evaluate a.csv --test bad.csv --weight w", "`x1`");
}

#[test]
fn pooling_hurts_unrelated_tasks_and_an_odd_task_is_named() {
    let found = holding(&lines([3, 12, 30], [0.0, 1.0], 0)).json("evaluate a.csv --models pooled");
    assert_eq!([&found["model"], &found["verdict"]], ["pooled", "hurts"]);

    let odd = edited(&lines([3, 12, 30], [1.0, 0.0], 0), |_, cells| {
        if cells[0] == "t7" {
            cells[1] = (-cells[1].parse::<f64>().unwrap()).to_string();
        }
    });
    let found = holding(&odd).json("evaluate a.csv --models pooled");
    let worst = &found["by_task"][0];
    assert_eq!([&worst["task"], &worst["gain"]["finding"]], ["t7", "hurts"]);
}

#[test]
fn certificates_hold_and_appear_only_where_their_assumptions_do() {
    let rows = as_classes(&lines([3, 30, 18], [1.0, 0.4], 0));
    let scratch = holding(&with_column(&rows, "k", |row| 1 + row % 6));
    let fresh = as_classes(&lines([3, 30, 200], [1.0, 0.4], 1));
    scratch.write("test.csv", fresh.join("\n"));
    let found = scratch.json("evaluate a.csv --ignore k");
    assert_eq!(
        each(&found["certificates"], "quantity"),
        ["risk", "transfer_risk", "risk_difference"]
    );
    let risk = number(&fit_and_score(&scratch, "--ignore k"), "/error_rate");
    assert!((risk..0.4).contains(&number(&found, "/certificates/0/value")));

    for (flag, left) in [("--time", 2), ("--weight", 2), ("--group", 0)] {
        let found = scratch.json(&format!("evaluate a.csv --models shared-offset {flag} k"));
        let quantities = each(&found["certificates"], "quantity");
        assert!(quantities.len() == left && quantities.iter().all(|q| *q != "risk"), "{flag}");
        assert!(found["notes"].to_string().contains("no certificate"));
    }
}

#[test]
fn groups_stop_repeated_rows_from_flattering_the_models() {
    // Pure noise with more features than a task has distinct rows, each of which comes four times.
    let distinct = lines([12, 10, 6], [0.0, 0.0], 0);
    let repeated = distinct[1..].iter().flat_map(|line| std::iter::repeat_n(line.clone(), 4));
    let rows: Vec<String> = distinct[..1].iter().cloned().chain(repeated).collect();
    let scratch = holding(&with_column(&rows, "visit", |row| row / 4));
    let error = |flag| {
        let found = scratch.json(&format!("evaluate a.csv --models independent {flag} visit"));
        number(&found, "/known_tasks/models/0/error")
    };
    assert!(error("--keep-repeats --ignore") < 0.5 && error("--keep-repeats --group") > 0.9);
    assert!(error("--ignore") > 0.9);
}

#[test]
fn a_wide_table_with_gaps_and_text_classes_is_held_out_by_rows() {
    let mut random = Random::new(3, &[]);
    let mut text = String::from("x0,x1,a,b,c,d,e");
    for row in 0..60 {
        let x = [random.normal(), random.normal()];
        text += &format!("\n{},{}", x[0], x[1]);
        for task in 0..5 {
            let class = if x[0] + 0.4 * random.normal() > 0.0 { ",on" } else { ",off" };
            text += if (row + task) % 4 == 0 { "," } else { class };
        }
    }
    let found = holding(&[text]).json("evaluate a.csv --targets e,a,b,c,d --report r.html");
    assert_eq!([&found["known_tasks"]["rows"], &found["new_tasks"]["tasks"]], [225, 5]);
    assert!(number(&found, "/new_tasks/models/2/scores/auc") > 0.85);
    assert!(found["notes"].to_string().contains("share their rows"));
}

#[test]
fn tiny_and_one_class_tasks_give_a_result_or_a_reason() {
    let rows = related();
    holding(&rows[..13]).fails(1, "evaluate a.csv", "only one task, `t0`");
    holding(&lines([3, 30, 1], [1.0, 0.0], 0)).fails(
        1,
        "evaluate a.csv",
        "nothing can be held out",
    );
    let constant = edited(&rows, |_, cells| cells[1] = "7".into());
    holding(&constant).fails(1, "evaluate a.csv", "do not vary");

    let two = holding(&rows[..25]).json("evaluate a.csv");
    assert!(two["new_tasks"].is_null() && two["notes"].to_string().contains("only 2 tasks"));
    let ragged = holding(&rows[..230]).json("evaluate a.csv");
    assert_eq!([&ragged["tasks"], &ragged["known_tasks"]["tasks"]], [20, 19]);
    assert!(ragged["notes"].to_string().contains("1 held-out row was not scored"));

    let sided = edited(&rows, |row, cells| cells[1] = (row / 12 % 2).to_string());
    let found = holding(&sided).json("evaluate a.csv --report r.html");
    let scores = &found["known_tasks"]["models"][2]["scores"];
    assert!(scores["auc"].is_null() && scores["error_rate"] == 0.0);
    let lone = edited(&rows, |row, cells| cells[1] = u8::from(row == 0).to_string());
    assert!(holding(&lone).json("evaluate a.csv")["notes"].to_string().contains("only one class"));
}

#[test]
fn settings_go_to_the_named_models_that_use_them() {
    let scratch = holding(&related());
    let found = scratch.json("evaluate a.csv --models trace,dictionary --rank 1 --penalty 0.1");
    assert_eq!(found["model"], "trace");
    assert_eq!(
        serde_json::json!(each(&found["settings"], "penalty")),
        serde_json::json!([null, null, 0.1, null])
    );
    assert_eq!(found["known_tasks"]["models"][3]["ranks"], serde_json::json!([1, 1, 1]));
    scratch.fails(2, "evaluate a.csv --penalty 0.1", "does not use --penalty");
    scratch.fails(2, "evaluate a.csv --folds 1", "--folds");
    scratch.fails(2, "evaluate a.csv --test a.csv", "nothing would be held out");
    scratch.fails(2, "evaluate a.csv --report -", "--report");
    scratch.fails(1, "evaluate a.csv --report a.csv", "a.csv");
    assert_eq!(scratch.read("a.csv"), related().join("\n"));
}

#[test]
fn the_report_stands_alone_and_shows_names_as_text() {
    let mut rows = edited(&related(), |_, cells| cells[0] = format!("<b>{}</b>", cells[0]));
    rows[0] = "task,y,=1+1,<script>,a&b".into();
    let scratch = holding(&rows);
    for (rank, words) in [(0, "has rank 0"), (2, "along 2 atoms")] {
        let found = scratch.json(&format!("evaluate a.csv --rank {rank} --report r.html"));
        let page = scratch.read("r.html");
        let summary = found["summary"].as_str().unwrap();
        for shown in [summary, words, "&lt;b&gt;t3&lt;/b&gt;", "=1+1", "&lt;script&gt;", "a&amp;b"]
        {
            assert!(page.contains(shown), "{shown}");
        }
        for absent in ["<b>", "<script", "src=", "<link", "NaN"] {
            assert!(!page.contains(absent), "{absent}");
        }
        assert_eq!(page.matches("<figure>").count(), 9);
    }
}

#[test]
fn the_default_costs_little_on_unrelated_tasks_and_on_identical_ones() {
    for (weights, rival) in [([0.0, 1.0], "independent"), ([1.0, 0.0], "pooled")] {
        let scratch = holding(&lines([10, 50, 100], weights, 0));
        scratch.write("test.csv", lines([10, 50, 400], weights, 1).join("\n"));
        let [own, best] = [String::new(), format!("--model {rival}")]
            .map(|flags| number(&fit_and_score(&scratch, &flags), "/nmse"));
        println!("nMSE {own:.4}, against {best:.4} for {rival}");
        assert!(own <= 1.02 * best);
        if rival == "independent" {
            let found = scratch.json("evaluate a.csv");
            println!("{}", found["summary"]);
            assert_eq!(found["verdict"], "no_material_gain");
        }
    }
}

#[test]
fn units_change_the_tuned_default_and_its_evaluation_only_as_they_should() {
    let rescaled = |lines: &[String], column: usize, factor: f64, shift: f64| {
        edited(lines, |_, cells| {
            cells[column] = (factor * cells[column].parse::<f64>().unwrap() + shift).to_string();
        })
    };
    let results = |lines: &[String], flags: &str, columns: &[&str]| {
        let scratch = holding(lines);
        scratch.run("fit a.csv -o model.json");
        scratch.run(&format!("predict model.json a.csv -o p.csv {flags}"));
        let found: Vec<f64> =
            columns.iter().flat_map(|c| scratch.csv("p.csv").numbers(c)).collect();
        (found, number(&scratch.json("evaluate a.csv"), "/known_tasks/models/2/error"))
    };
    let cases = [
        (related(), "--interval 0.9", &["prediction", "lower", "upper"][..], 1),
        (as_classes(&related()), "", &["probability"][..], 2),
    ];
    for (rows, flags, columns, first) in cases {
        let (expected, error) = results(&rows, flags, columns);
        for (column, factor, shift) in [(first, 1e-6, 0.0), (first, 250.0, -1e5), (3, 1e9, 1e12)] {
            let (found, own) = results(&rescaled(&rows, column, factor, shift), flags, columns);
            let back = |y: &f64| if column == 1 { (y - shift) / factor } else { *y };
            let gaps = found.iter().zip(&expected).map(|(y, expected)| (back(y) - expected).abs());
            let gap = gaps.fold((own - error).abs(), f64::max);
            println!("column {column} × {factor} + {shift}: off by {gap:e}");
            assert!(gap < 1e-5);
        }
    }
}

/// A line of a real data set, and whether each split trains on it.
type Marked = (String, Vec<bool>);

/// The header of a real data set, and its rows.
fn real_rows(name: &str) -> Option<(String, Vec<Marked>)> {
    let data = real_data(&format!("{name}.csv"))?;
    let [rows, splits] = [data.clone(), data.with_extension("splits.csv")]
        .map(|path| std::fs::read_to_string(path).unwrap());
    let marks = splits.lines().map(|line| line.split(',').map(|mark| mark == "1").collect());
    let mut rows = rows.lines().map(String::from).zip(marks);
    Some((rows.next()?.0, rows.collect()))
}

fn csv<'a>(header: &str, rows: impl Iterator<Item = &'a Marked>) -> String {
    rows.fold(header.to_owned(), |text, row| text + "\n" + &row.0)
}

#[test]
fn intervals_cover_real_test_rows() {
    for name in ["school", "computer"] {
        let Some((header, rows)) = real_rows(name) else { return };
        let scratch = Scratch::new();
        for split in 0..rows[0].1.len() {
            scratch.write("a.csv", csv(&header, rows.iter().filter(|row| row.1[split])));
            scratch.write("test.csv", csv(&header, rows.iter().filter(|row| !row.1[split])));
            scratch.run("fit a.csv -o model.json");
            scratch.run("predict model.json test.csv --interval 0.9 --keep y -o p.csv");
            let [y, lower, upper] =
                ["y", "lower", "upper"].map(|c| scratch.csv("p.csv").numbers(c));
            let inside = (0..y.len()).filter(|i| (lower[*i]..=upper[*i]).contains(&y[*i])).count();
            let coverage = inside as f64 / y.len() as f64;
            println!("{name}, split {split}: coverage {coverage:.4}");
            assert!((0.87..=0.93).contains(&coverage));
        }
    }
}

#[test]
fn what_2000_people_share_carries_over_to_the_others() {
    let Some((header, rows)) = real_rows("personality") else { return };
    let person = |line: &str| line.split(',').next().unwrap().parse::<usize>().unwrap();
    let people: BTreeSet<usize> = rows.iter().map(|row| person(&row.0)).collect();
    let cut = *people.iter().nth(2000).unwrap();
    let part = |old: bool, trains: bool| {
        csv(&header, rows.iter().filter(|row| (person(&row.0) < cut) == old && row.1[0] == trains))
    };
    let scratch = holding(&[part(true, true)]);
    scratch.write("new.csv", part(false, true));
    scratch.write("test.csv", part(false, false));
    assert_eq!(scratch.json("fit a.csv -o model.json")["tasks"], 2000);
    scratch.run("adapt model.json new.csv -o adapted.json");
    let nmse = number(&scratch.json("score adapted.json test.csv"), "/nmse");
    println!("nMSE on new people: {nmse:.4}");
    assert!(nmse <= 0.56);
}
