//! `mtrl bounds`, `mtrl plan` and `mtrl stability`.

use serde_json::Value;

use crate::util::Scratch;

#[track_caller]
fn bound<'a>(report: &'a Value, name: &str) -> &'a Value {
    let found = report["bounds"].as_array().unwrap().iter().find(|bound| bound["name"] == name);
    found.unwrap_or_else(|| panic!("no {name} in {report:#}"))
}

#[track_caller]
fn assert_close(found: &Value, expected: f64) {
    assert!((found.as_f64().unwrap() / expected - 1.0).abs() < 1e-9, "{found} is not {expected}");
}

#[test]
fn every_flag_reaches_its_formula() {
    let sizes = "--samples 20 --tasks 150 --delta 0.05";
    let halfspace = format!("halfspace --dim 50 --rank 2 {sizes}");
    let subspace = format!("subspace --rank 2 {sizes} --trace 1 --top-eigenvalue 0.025");
    let general = format!("general {sizes} --lipschitz 3.5 --gaussian-average 108");
    let stability = "stability --lipschitz 4 --convexity 2 --reconstruction-norm 0.1 --samples 50";
    let inexact = "--other-samples 200 --tasks 25 --reconstruction-error 0.005 --diameter 2";
    let certificate = "certificate --mean 0.1 --variance 0.0025 --count 50";
    let cases = [
        (&*halfspace, "", "Bound (9)", 3.198_970_598_281),
        (&halfspace, "--as-printed", "Bound (9)", 2.403_608_238_642),
        (&halfspace, "", "Theorem 7", 0.168_647_576_117),
        (&subspace, "--head-norm 7 --activation-lipschitz 0.5", "Theorem 4", 1.098_802_911_840),
        (&subspace, "--head-norm 3.5 --c1 1 --c2 1 --as-printed", "Theorem 4", 0.401_983_641_492),
        (&subspace, "--head-norm 3.5 --population-eigenvalue 0.02", "Theorem 5", 2.308_440_419_271),
        (
            &general,
            "--head-complexity 3.1 --sup-norm 12.2 --c1 1 --c2 1",
            "Theorem 1",
            0.388_498_552_289,
        ),
        (&general, "--head-complexity 3.1 --second-moment 0.04", "Theorem 2(i)", 2.243_400_884_947),
        (
            &general,
            "--head-complexity-at-zero 3.1 --mean-sup-norm 2.2",
            "Theorem 14(ii)",
            2.950_896_442_617,
        ),
        (&general, "--loss-gaussian-average 108", "Theorem 9", 0.164_624_901_442),
        (stability, inexact, "Theorem 3", 0.717_770_876_400),
        (stability, "--other-samples 50 --tasks 25 --as-printed", "Theorem 2", 0.0016),
        (
            stability,
            "--other-samples 50 --tasks 25 --loss-bound 1",
            "Stability gap",
            3.102_391_250_424,
        ),
        (certificate, "", "Binary KL", 0.233_783_737_549),
        (certificate, "", "Empirical Bernstein", 0.294_867_382_213),
    ];
    let scratch = Scratch::new();
    for (start, flags, name, expected) in cases {
        let report = scratch.json(&format!("bounds {start} {flags}"));
        assert_close(&bound(&report, name)["value"], expected);
        assert_eq!(bound(&report, name)["vacuous"], expected > 1.0);
    }
}

#[test]
fn the_table_shows_terms_verdicts_and_assumptions() {
    let line = "bounds halfspace --dim 1e5 --rank 2 --samples 1e4 --tasks 1e11 --delta 1e-4";
    let table = Scratch::new().run(line).stdout;
    for words in ["Advantage", "≥ 0.01430", "informative", "confidence", "unit sphere", "2.984e10"]
    {
        assert!(table.contains(words), "no {words:?} in\n{table}");
    }
}

#[test]
fn inputs_outside_a_domain_name_the_flag_and_the_condition() {
    let scratch = Scratch::new();
    let halfspace = "bounds halfspace --dim 50 --samples 20 --tasks 10";
    scratch.fails(2, &format!("{halfspace} --rank 51"), "--rank is 51, but must be between 1 and");
    scratch.fails(2, &format!("{halfspace} --rank 2 --delta -1"), "--delta is -1, but must be");
    scratch.fails(2, &format!("{halfspace} --rank 2.5"), "whole number");
    let general = "bounds general --samples 5 --tasks 5 --lipschitz 1 --gaussian-average 1";
    scratch.fails(2, &format!("{general} --head-complexity 1"), "needs --second-moment");
    scratch.fails(
        2,
        "plan --dim 50 --rank 2 --samples 20 --target-error 0.7",
        "--target-error is 0.7",
    );
}

#[test]
fn a_plan_is_labelled_as_an_estimate() {
    let (scratch, line) = (Scratch::new(), "plan --dim 50 --rank 2 --samples 20 --tasks 150");
    assert!(scratch.run(line).stdout.contains("an estimate, not a bound"));
    let plan = scratch.json(&format!("{line} --target-error 0.01"));
    assert_close(&plan["overlap"], 0.939_126_229_365);
    assert_close(&plan["independent_error"], 0.340_636_113_958);
    assert!(plan["tasks_for_target"].is_null() && plan["samples_for_target"].as_u64() > Some(20));
}

/// Half-space tasks in train.csv, test.csv and new.csv.
fn simulated(tasks: usize, samples: usize) -> Scratch {
    let scratch = Scratch::new();
    scratch.run(&format!(
        "simulate --dim 5 --true-rank 2 --tasks {tasks} --samples {samples} --decimals 4 \
         -o train.csv --test-output test.csv --new-tasks 200 --new-output new.csv"
    ));
    scratch
}

#[test]
fn bounds_from_data_read_the_spectrum_and_say_when_they_are_vacuous() {
    // Two tasks of two rows, with the uncentred covariance diag(2, 0.5).
    let scratch = Scratch::new();
    scratch.write("t.csv", "task,y,a,b\np,1,2,0\np,2,0,1\nq,3,2,0\nq,4,0,1\n");
    let line = "bounds data t.csv --rank 1 --head-norm 3 --delta 0.1";
    let report = scratch.json(&format!("{line} --no-standardize"));
    assert_close(&report["figures"]["effective_dimension"], 1.25);
    assert_close(&report["figures"]["reconstruction_norm"], 1.0);
    let sizes = "--samples 2 --tasks 2 --trace 2.5 --top-eigenvalue 2";
    let by_hand =
        scratch.json(&format!("bounds subspace --rank 1 --head-norm 3 --delta 0.1 {sizes}"));
    let expected = bound(&by_hand, "Theorem 4")["value"].as_f64().unwrap();
    assert_close(&bound(&report, "Theorem 4")["value"], expected);
    let table = scratch.run(line).stdout;
    for words in ["Theorem 2(ii)", "exceed 1", "inputs' norms", "1-Lipschitz", "standardised"] {
        assert!(table.contains(words), "no {words:?} in\n{table}");
    }
    scratch.fails(
        2,
        "bounds data t.csv --rank 3 --head-norm 1 --constraint orthonormal",
        "--rank is 3",
    );
    scratch.fails(1, &format!("{line} --task shop"), "shop");
}

#[test]
fn a_models_bounds_lie_above_its_test_error() {
    let scratch = simulated(100, 200);
    scratch.run("fit train.csv -o m.json --model dictionary --rank 2 --head-norm 1 --loss hinge --margin 0.8 --no-intercept");
    let error = scratch.json("score m.json test.csv")["error_rate"].as_f64().unwrap();
    let value = |line: &str| scratch.json(line)["bounds"][0]["value"].as_f64().unwrap();

    let trained = scratch.json("bounds model m.json train.csv");
    let class = scratch.json("bounds data train.csv --rank 2 --head-norm 1.25");
    let gap = bound(&class, "Theorem 4, gap")["value"].as_f64().unwrap();
    let loss = trained["figures"]["training_loss"].as_f64().unwrap();
    let risk = trained["bounds"][0]["value"].as_f64().unwrap();
    assert!((risk - loss - gap).abs() < 1e-3 && error < loss && risk < 1.0, "{trained:#}");

    let held_out = value("bounds model m.json test.csv --held-out");
    assert_close(
        &held_out.into(),
        value(&format!("bounds certificate --mean {error} --count 20000")),
    );
    let transfer = value("bounds model m.json new.csv --new-task-samples 20");
    assert!(error < held_out && held_out < transfer && transfer < 0.15, "{held_out}, {transfer}");
}

#[test]
fn a_model_outside_the_theorems_gets_no_gap_bound() {
    let scratch = simulated(5, 10);
    scratch.run("fit train.csv -o m.json --model pooled --penalty 1");
    assert_eq!(scratch.json("bounds model m.json train.csv")["bounds"], serde_json::json!([]));
    assert!(scratch.run("bounds model m.json train.csv").stdout.contains("No gap bound applies"));
    scratch.fails(1, "bounds model m.json new.csv --held-out", "--new-task-samples");
    scratch.fails(1, "bounds model m.json test.csv --new-task-samples 5", "is not new");
    scratch.fails(1, "bounds model m.json new.csv --new-task-samples 10", "none to test on");
}

#[test]
fn a_wide_tables_rows_count_once() {
    let scratch = Scratch::new();
    let rows: String =
        (1..=20).map(|i| format!("{},{1},{1}\n", i - 10, u8::from(i > 10))).collect();
    scratch.write("w.csv", format!("x,a,b\n{rows}"));
    scratch.run("fit w.csv --targets a,b -o m.json --model dictionary --rank 1 --head-norm 9 --no-intercept");
    assert_eq!(scratch.json("bounds model m.json w.csv")["bounds"], serde_json::json!([]));
    let certificate = scratch.json("bounds model m.json w.csv --held-out");
    assert_close(&certificate["bounds"][0]["value"], 1.0 - 0.05f64.powf(1.0 / 20.0));
}

#[test]
fn measured_stability_is_shown_beside_its_bound() {
    let scratch = simulated(20, 25);
    let line = "stability train.csv --replacements 8";
    let measured = scratch.json(line);
    let [frozen, bound, full] =
        ["frozen", "bound", "full"].map(|name| measured[name].as_f64().unwrap());
    assert!(0.0 < frozen && frozen < bound && frozen < full, "{measured:#}");
    assert_eq!(measured["replacements"].as_array().unwrap().len(), 8);
    assert_eq!(measured, scratch.json(&format!("{line} --threads 1")));
    assert_ne!(measured, scratch.json(&format!("{line} --seed 1")));
    assert!(scratch.run(line).stdout.contains("no bound"));
    scratch.fails(2, &format!("{line} --radius -1"), "radius is -1");
    scratch.fails(2, &format!("{line} --weight x1"), "--weight");
}
