//! Amounts, zeros and shares, against simulated truth.

use std::fmt::Write;

use mtrl_linalg::Random;

use crate::draw::{mean, normals, sigmoid};
use crate::util::Scratch;

/// A draw of precision 20 and of about this mean, since the kth of 19 uniform numbers is Beta(k, 20 − k).
fn beta(mean: f64, random: &mut Random) -> f64 {
    let mut draws = [0.0; 19].map(|_| random.uniform());
    draws.sort_by(f64::total_cmp);
    draws[((20.0 * mean).round() as usize).clamp(1, 19) - 1]
}

/// train.csv and test.csv. A task's bills grow by a factor of e^0.5 with x, and `spent` is zero more often as z grows.
fn bills() -> Scratch {
    let (scratch, random) = (Scratch::new(), &mut Random::new(11, &[]));
    let (sizes, for_shares) = (normals(80, 0.8, random), &mut Random::new(11, &[1]));
    for name in ["train.csv", "test.csv"] {
        let mut text = String::from("task,x,z,bill,spent,share\n");
        for task in (0..80).flat_map(|task| [task; 15]) {
            let (x, z) = (random.normal(), random.normal());
            let noise = -(0..4).map(|_| random.uniform().ln()).sum::<f64>() / 4.0;
            let bill = (3.0 + sizes[task] + 0.5 * x).exp() * noise;
            let spent = if random.uniform() < sigmoid(z) { 0.0 } else { bill };
            let share = beta(sigmoid(sizes[task] + 0.5 * x - 0.4), for_shares);
            writeln!(text, "{task},{x:.3},{z:.3},{bill:.3},{spent:.3},{share:.4}").unwrap();
        }
        scratch.write(name, text);
    }
    scratch
}

#[test]
fn auto_finds_the_likelihood_and_its_intervals_suit_small_and_large_bills() {
    let scratch = bills();
    for (target, loss, has_zeros) in
        [("bill", "gamma", false), ("spent", "gamma", true), ("share", "beta", false)]
    {
        let fit = scratch.json(&format!(
            "fit train.csv --model auto --target {target} --features x,z -o m.json"
        ));
        assert_eq!(
            (fit["loss"].as_str(), fit["settings"]["zeros"] == true),
            (Some(loss), has_zeros)
        );
        scratch.run(&format!(
            "predict m.json test.csv --interval 0.9 --quantiles 0.5 --keep {target} -o p.csv"
        ));
        let found = scratch.csv("p.csv");
        let [y, means, lower, median, upper] =
            [target, "prediction", "lower", "quantile_0.5", "upper"]
                .map(|name| found.numbers(name));
        let errors = Vec::from_iter(means.iter().zip(&y).map(|(a, b)| a - b));
        let chance = (2.0 * mean(errors.iter().map(|own| own * own)) / y.len() as f64).sqrt();
        assert!(mean(errors).abs() < 2.5 * chance, "{target}: the total is off");
        let mut rows = Vec::from_iter(0..y.len());
        rows.sort_by(|a, b| means[*a].total_cmp(&means[*b]));
        assert!(
            rows.iter()
                .all(|i| 0.0 <= lower[*i] && lower[*i] <= median[*i] && median[*i] <= upper[*i])
        );
        for half in rows.chunks(y.len() / 2) {
            let coverage =
                mean(half.iter().map(|i| f64::from((lower[*i]..=upper[*i]).contains(&y[*i]))));
            assert!((0.85..0.97).contains(&coverage), "{target}: {coverage}");
        }
    }
}

#[test]
fn sizes_and_zeros_have_effects_of_their_own_which_survive_an_update() {
    let scratch = bills();
    for flags in
        ["--formula spent~x+(1|task) --zeros-formula ~z", "--target spent --features x,z --zeros"]
    {
        scratch.run(&format!("fit train.csv --loss gamma {flags} -o m.mtrl"));
        scratch.run("update m.mtrl test.csv -o more.mtrl");
        let found = scratch.json("inspect more.mtrl");
        for (list, feature, truth) in [("effects", "x", 0.5), ("zero_effects", "z", 1.0)] {
            let effect = found[list]
                .as_array()
                .unwrap()
                .iter()
                .find(|own| own["feature"] == feature)
                .unwrap();
            let [estimate, error] =
                ["estimate", "standard_error"].map(|key| effect[key].as_f64().unwrap());
            assert!((estimate - truth).abs() < 3.0 * error && error < 0.1, "{flags}: {effect}");
        }
    }
}

#[test]
fn a_value_that_the_family_cannot_have_is_refused_with_one_that_can() {
    let scratch = bills();
    scratch.fails(1, "fit train.csv --target spent --features x --loss gamma -o m.json", "tweedie");
    scratch.fails(1, "fit train.csv --target bill --features x --loss beta -o m.json", "line 2");
}
