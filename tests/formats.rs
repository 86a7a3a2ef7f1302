//! Model files that releases have saved must open, predict and adapt in every later version.
//!
//! The files under `formats/` are never rewritten. A new format adds a folder.

use std::path::Path;

use mtrl_model::Family;

use crate::util::{Csv, Scratch};

/// The same columns and text, and numbers that agree as closely as they do across processors.
#[track_caller]
fn assert_same(printed: &str, saved: &str, tolerance: f64, name: &str) {
    assert_eq!(printed.lines().count(), saved.lines().count(), "{name}");
    let header = saved.lines().next().unwrap();
    let (printed, saved) = (Csv::parse(printed), Csv::parse(saved));
    for column in header.split(',') {
        for (now, then) in printed.column(column).into_iter().zip(saved.column(column)) {
            let close = now
                .parse::<f64>()
                .ok()
                .zip(then.parse::<f64>().ok())
                .is_some_and(|(now, then)| (now - then).abs() <= tolerance);
            assert!(close || now == then, "{name}, {column}: {now} was {then}");
        }
    }
}

#[test]
fn format_1_opens_predicts_and_adapts_as_it_did() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/formats/1");
    let read = |name: &str| std::fs::read_to_string(folder.join(name)).unwrap();
    let scratch = Scratch::new();
    scratch.write("rows.csv", read("rows.csv"));
    scratch.write("new.csv", read("new.csv"));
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
