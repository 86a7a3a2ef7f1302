//! Model files that releases have saved must open, predict and adapt in every later version.
//!
//! The files under `formats/` are never rewritten. A new format adds a folder.

use std::path::Path;

use mtrl_model::Family;
use serde_json::{Map, Value};

use crate::util::{Csv, Scratch};

/// The same columns and text, and numbers that agree as closely as they do across processors.
#[track_caller]
fn assert_same(printed: &str, saved: &str, tolerance: f64, name: &str) {
    assert_eq!(printed.lines().count(), saved.lines().count(), "{name}");
    let header = saved.lines().next().unwrap();
    let (printed, saved) = (Csv::parse(printed), Csv::parse(saved));
    for column in header.split(',') {
        for (now, then) in printed.column(column).into_iter().zip(saved.column(column)) {
            // The hierarchical model of format 1 kept covariances in single precision, and approximated the
            // integral behind a probability. A new task's head was its posterior's mode, and is now the mean.
            let tolerance = match (name, column) {
                ("hierarchical", "lower" | "upper") => tolerance.max(1e-7),
                ("hierarchical-classes", "probability") => 0.025,
                ("hierarchical-classes", "score") if tolerance > 1e-6 => 1.0,
                _ => tolerance,
            };
            let close = now
                .parse::<f64>()
                .ok()
                .zip(then.parse::<f64>().ok())
                .is_some_and(|(now, then)| (now - then).abs() <= tolerance);
            assert!(close || now == then, "{name}, {column}: {now} was {then}");
        }
    }
}

/// A file that a release saved.
fn saved(format: u32, name: &str) -> Vec<u8> {
    let folder =
        Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../../tests/formats/{format}"));
    std::fs::read(folder.join(name)).unwrap()
}

fn saved_text(format: u32, name: &str) -> String {
    String::from_utf8(saved(format, name)).unwrap()
}

fn with_tables(format: u32) -> Scratch {
    let scratch = Scratch::new();
    ["rows.csv", "new.csv"].iter().for_each(|name| scratch.write(name, saved(format, name)));
    scratch
}

#[test]
fn format_1_opens_predicts_and_adapts_as_it_did() {
    let (scratch, read) = (with_tables(1), |name: &str| saved_text(1, name));
    let families = Family::ALL.iter().filter(|own| **own != Family::Auto).map(|own| own.name());
    for name in families.chain(["hierarchical-classes", "dictionary-classes"]) {
        scratch.write("model.json", read(&format!("{name}.json")));
        let flags = if name == "hierarchical" { "--interval 0.9" } else { "" };
        let predict =
            |model: &str| scratch.run(&format!("predict {model} rows.csv {flags}")).stdout;
        assert_same(&predict("model.json"), &read(&format!("{name}.csv")), 1e-9, name);
        scratch.run("adapt model.json new.csv -o adapted.json");
        // A new head is solved only to a tolerance.
        assert_same(&predict("adapted.json"), &read(&format!("{name}.adapted.csv")), 0.02, name);
    }
}

const INTERVAL: &str = "--interval 0.9";

/// Each case is a file, the flags that it predicts with, and the command that gives it more rows.
fn assert_as_saved(format: u32, cases: &[(&str, &str, &str)]) {
    let scratch = with_tables(format);
    for (file, flags, command) in cases {
        let name = file.split('.').next().unwrap();
        let predict =
            |model: &str| scratch.run(&format!("predict {model} rows.csv {flags}")).stdout;
        scratch.write("model", saved(format, file));
        assert_same(&predict("model"), &saved_text(format, &format!("{name}.csv")), 1e-6, file);
        scratch.run(&format!("{command} model new.csv -o later"));
        assert_same(
            &predict("later"),
            &saved_text(format, &format!("{name}.later.csv")),
            0.02,
            file,
        );
    }
}

#[test]
fn format_2_and_the_compact_form_open_predict_and_take_in_rows_as_they_did() {
    let cases = [
        ("squared.json", INTERVAL, "update"),
        ("squared.mtrl", INTERVAL, "update"),
        ("student.json", INTERVAL, "update"),
        ("logistic.json", "", "update"),
        ("binomial.json", "", "update"),
        ("beta-binomial.json", INTERVAL, "update"),
        ("poisson.json", INTERVAL, "update"),
        ("negative-binomial.json", INTERVAL, "update"),
        ("ordinal.json", "", "update"),
        ("multiclass.json", "", "update"),
        ("auto.json", INTERVAL, "update"),
        ("auto.mtrl", INTERVAL, "update"),
        ("auto-kernel.json", INTERVAL, "update"),
        ("trace.json", "", "adapt --replace"),
        ("trace.mtrl", "", "adapt --replace"),
    ];
    assert_as_saved(2, &cases);
}

#[test]
fn format_3_opens_predicts_and_takes_in_rows_as_it_did() {
    let cases = [
        ("squared.json", INTERVAL, "update"),
        ("squared.mtrl", INTERVAL, "update"),
        ("auto.mtrl", INTERVAL, "update"),
        ("forecast.json", INTERVAL, "update"),
        ("forecast.mtrl", INTERVAL, "update"),
        ("clusters.json", INTERVAL, "update"),
        ("neighbours.json", INTERVAL, "update"),
        ("nested.json", INTERVAL, "update"),
        ("hurdle.json", INTERVAL, "update"),
        ("hurdle.mtrl", INTERVAL, "update"),
        ("inflated.json", INTERVAL, "update"),
        ("tweedie.json", INTERVAL, "update"),
        ("beta.json", INTERVAL, "update"),
        ("stated.json", INTERVAL, "update"),
        ("stated.mtrl", INTERVAL, "update"),
        ("stated-ar1.mtrl", INTERVAL, "update"),
        ("stated-probit.json", "", "update"),
        ("multiclass.json", "", "update"),
        ("trace.json", "", "adapt --replace"),
    ];
    assert_as_saved(3, &cases);
}

#[test]
fn format_3_reports_the_effects_that_it_did() {
    let scratch = Scratch::new();
    for file in ["squared.json", "squared.mtrl", "stated.json", "stated.mtrl"] {
        scratch.write("model", saved(3, file));
        let name = file.split('.').next().unwrap();
        let then: Vec<Map<String, Value>> =
            serde_json::from_slice(&saved(3, &format!("{name}.effects.json"))).unwrap();
        let now = &scratch.json("inspect model")["effects"];
        assert_eq!(now.as_array().unwrap().len(), then.len(), "{file}");
        for (place, effect) in then.iter().enumerate() {
            for (key, then) in effect {
                let now = &now[place][key];
                let is_close =
                    now.as_f64().zip(then.as_f64()).is_some_and(|(a, b)| (a - b).abs() < 1e-6);
                assert!(is_close || now == then, "{file}, {key}: {now} was {then}");
            }
        }
    }
}
