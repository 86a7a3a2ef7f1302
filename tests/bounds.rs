//! `mtrl bounds` and `mtrl plan`.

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
