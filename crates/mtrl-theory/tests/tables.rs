//! The tables that the command line prints, as snapshots.

use insta::assert_snapshot;
use mtrl_linalg::Random;
use mtrl_theory::*;

/// A report corrected, then as printed.
fn both(report: impl Fn(bool) -> Result<Report, Error>) -> String {
    format!("{}\n=== as printed ===\n\n{}", report(false).unwrap(), report(true).unwrap())
}

#[test]
fn halfspace() {
    let setting = Halfspace::new(100_000, 2, 1e-4);
    assert_snapshot!(both(|printed| setting.as_printed(printed).report(1e4, 1e11)));
}

#[test]
fn halfspace_at_the_experiments_size() {
    assert_snapshot!(Halfspace::new(50, 2, 0.05).report(150.0, 150.0).unwrap());
}

#[test]
fn phase_boundary() {
    let mut table = String::from("crossing T at n = 1e3, 3e3, 1e4, 3e4, 5e4; n with a crossing\n");
    for (rank, printed) in [(2, true), (2, false), (5, true), (5, false)] {
        let setting = Halfspace::new(100_000, rank, 1e-4).as_printed(printed);
        table += &format!("K = {rank} {:9}", if printed { "printed" } else { "corrected" });
        for samples in [1e3, 3e3, 1e4, 3e4, 5e4] {
            let crossing = setting.crossing_tasks(samples).unwrap();
            table += &format!("{:>9}", crossing.map_or("none".into(), |t| format!("{t:.2e}")));
        }
        table += &format!("  {:?}\n", setting.crossing_samples(None).unwrap().unwrap());
    }
    assert_snapshot!(table);
}

#[test]
fn subspace() {
    let setting = Subspace::new(2, 20.0, 150.0, 0.05, 3.5, 1.0, 0.025).population_eigenvalue(0.02);
    assert_snapshot!(both(|printed| setting.as_printed(printed).report()));
}

#[test]
fn general() {
    let setting = General::new(20.0, 150.0, 0.05)
        .lipschitz(3.5)
        .gaussian_average(108.0)
        .loss_gaussian_average(108.0)
        .head_complexity(3.1)
        .sup_norm(12.2)
        .mean_sup_norm(2.2)
        .second_moment(0.04);
    assert_snapshot!(setting.c1(1.0).c2(1.0).report().unwrap());
    let without_constants = setting.report().unwrap();
    assert_eq!(without_constants.notes, ["Theorem 13 needs c1, c2.", "Theorem 1 needs c1, c2."]);
}

#[test]
fn stability() {
    let setting = Stability::new(4.0, 1.0, 0.02, 200.0, 200.0, 50.0).delta(0.05).loss_bound(8.0);
    assert_snapshot!(both(|printed| setting.as_printed(printed).report()));
}

#[test]
fn data() {
    let mut random = Random::new(0, &[]);
    let mut task = |t: usize| Matrix::from_fn(20 + t % 7, 10, |_, _| random.uniform() - 0.5);
    let tasks: Vec<_> = (0..400).map(&mut task).collect();
    let rows: Vec<_> = tasks.iter().map(Matrix::rows).collect();
    assert_snapshot!(DataBounds::new(2, 1.0, 0.05).report(&rows).unwrap());
}

#[test]
fn plan() {
    assert_snapshot!(Planner::new(50, 2, 20.0).tasks(150.0).target_error(0.1).plan().unwrap());
}

#[test]
fn json() {
    let report = Subspace::new(1, 4.0, 4.0, 0.5, 1.0, 1.0, 0.25).report().unwrap();
    let json = serde_json::to_value(&report).unwrap();
    assert_eq!(json["figures"]["effective_dimension"], 4.0);
    let bound = &json["bounds"][1];
    assert_eq!((&bound["name"], &bound["quantity"]), (&"Theorem 4".into(), &"excess_risk".into()));
    assert_eq!(bound["terms"][1], serde_json::json!({"name": "heads", "value": 0.5}));
    assert_eq!((&bound["vacuous"], &bound["delta"]), (&true.into(), &0.5.into()));
    assert_eq!(bound["assumes"].as_array().unwrap().len(), 5);
}

#[test]
fn pac_bayes_bounds() {
    let mut table = String::from(
        "the bound at δ = 0.05 for two equal halves, at KL / n = 0, 0.01, 0.05, 0.2\n",
    );
    for (rows, training_error) in [(100.0, 0.0), (100.0, 0.2), (1e4, 0.0), (1e4, 0.2), (1e6, 0.2)] {
        table += &format!("n = {rows:7}, training error {training_error:.1}:");
        for share in [0.0, 0.01, 0.05, 0.2] {
            table += &format!(
                "{:8.4}",
                pac_bayes(&[Posterior { rows, training_error, kl: share * rows }; 2], 0.05)
                    .unwrap()
                    .value
            );
        }
        table += "\n";
    }
    assert_snapshot!(table);
    // With no error, kl(0 ‖ q) = −ln(1 − q).
    let found =
        pac_bayes(&[Posterior { rows: 100.0, training_error: 0.0, kl: 3.0 }], 0.05).unwrap().value;
    assert!((found - (1.0 - (-(3.0 + 400f64.ln()) / 100.0).exp())).abs() < 1e-9);
}
