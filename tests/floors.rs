//! The accuracy that `mtrl fit` must reach with no flags: on seeded draws, and on the real data
//! in `MTRL_DATA`.

use std::fs;

use crate::util::{Csv, Scratch, real_data};

/// The test score `key` of a fit with `flags`, averaged over the first `count` splits of a real
/// data set.
pub fn mean_score(name: &str, count: usize, flags: &str, key: &str) -> Option<f64> {
    let data = fs::read_to_string(real_data(&format!("{name}.csv"))?).unwrap();
    let splits = fs::read_to_string(real_data(&format!("{name}.splits.csv"))?).unwrap();
    let (splits, (header, rows)) = (Csv::parse(&splits), data.split_once('\n').unwrap());
    let scratch = Scratch::new();
    let score = |split: &String| {
        for (file, wanted) in [("train.csv", "1"), ("test.csv", "0")] {
            let rows = rows.lines().zip(splits.column(split)).filter(|(_, mark)| *mark == wanted);
            let lines: Vec<&str> = [header].into_iter().chain(rows.map(|(row, _)| row)).collect();
            scratch.write(file, lines.join("\n"));
        }
        let fit = scratch.json(&format!("fit train.csv -o model.json {flags}"));
        assert_eq!(fit["converged"], true, "{name}, {split}");
        scratch.json("score model.json test.csv")[key].as_f64().unwrap()
    };
    Some(splits.header[..count].iter().map(score).sum::<f64>() / count as f64)
}

#[test]
fn real_regressions_reach_their_floors() {
    for (name, splits, floor) in [
        ("school", 5, 0.632),
        ("computer", 5, 0.486),
        ("parkinsons", 5, 0.0220),
        ("sarcos", 5, 0.0470),
        ("personality", 1, 0.535),
    ] {
        let Some(nmse) = mean_score(name, splits, "", "nmse") else { return };
        assert!(nmse <= floor, "{name}: {nmse}");
    }
}

#[test]
fn real_classifications_reach_their_floors() {
    for (name, splits, floor) in
        [("landmine", 5, 0.752), ("camera", 5, 0.888), ("yeast", 5, 0.615), ("digits", 1, 0.902)]
    {
        let Some(auc) = mean_score(name, splits, "", "auc") else { return };
        assert!(auc >= floor, "{name}: {auc}");
    }
}

/// The default's test score `key` on a draw from one of `mtrl simulate`'s environments.
fn simulated_score(environment: &str, seed: u64, key: &str) -> f64 {
    let scratch = Scratch::new();
    scratch.run(&format!(
        "simulate --environment {environment} --dim 15 --true-rank 2 --tasks 150 --samples 12 \
         --noise 0.5 --seed {seed} -o train.csv --test-output test.csv"
    ));
    scratch.run("fit train.csv -o model.json");
    scratch.json("score model.json test.csv")[key].as_f64().unwrap()
}

/// With the noise at 0.5 no model can have an RMSE below that. Knowing the two atoms, twelve rows
/// leave a head that raises it to about 0.55.
#[test]
fn simulated_regressions_come_close_to_the_noise() {
    for (environment, floor) in [("linear", 0.58), ("offset", 0.60), ("support", 0.58)] {
        for seed in 0..2 {
            let rmse = simulated_score(environment, seed, "rmse");
            assert!(rmse <= floor, "{environment}, seed {seed}: {rmse}");
        }
    }
}

#[test]
fn simulated_half_spaces_are_ranked_well() {
    for seed in 0..2 {
        let auc = simulated_score("halfspace", seed, "auc");
        assert!(auc >= 0.90, "seed {seed}: {auc}");
    }
}
