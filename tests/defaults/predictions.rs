//! Properties that every prediction has.

use mtrl_linalg::Random;

use super::MODELS;
use crate::draw::*;

fn predictions(study: &Study, flags: &str) -> Vec<f64> {
    study.fit(flags, "").predictions.numbers("prediction")
}

/// `tasks` tasks with one number, whose targets `draw` makes from that and from a normal effect of the task.
fn drawn(
    seed: u64,
    tasks: usize,
    each: usize,
    draw: impl Fn(f64, f64, &mut Random) -> f64,
) -> Study {
    let random = &mut Random::new(seed, &[]);
    let effects = normals(tasks, 1.0, random);
    Study::draw(tasks, [each, 10], |task| {
        let x = random.normal();
        Row { task, cells: vec![x.to_string()], target: draw(x, effects[task], random), truth: 0.0 }
    })
}

#[test]
fn origins_units_and_names_change_nothing() {
    for (seed, model) in (1..).zip(MODELS) {
        let mut study = lines(seed, 40, 14, |_| 1.0);
        study.rows().for_each(|row| {
            row.cells[0] = (4.0 * row.cells[0].parse::<f64>().unwrap()).round().to_string()
        });
        let usual = predictions(&study, model);
        for (origin, unit) in [(20_240_301.0, 1.0), (1.7e12, 1000.0), (0.0, 1e-9)] {
            let mut moved = study.clone();
            for row in moved.rows() {
                row.cells[0] = (origin + unit * row.cells[0].parse::<f64>().unwrap()).to_string();
                (row.target, row.task) = (250.0 * row.target - 1e5, 1000 - 7 * row.task);
            }
            let gap = |(own, usual): (f64, &f64)| ((own + 1e5) / 250.0 - usual).abs();
            let largest =
                predictions(&moved, model).into_iter().zip(&usual).map(gap).fold(0.0, f64::max);
            assert!(largest < 0.01, "{model} at {origin}: {largest}");
        }
    }
}

#[test]
fn the_fitted_total_is_the_training_total() {
    type Draw = fn(f64, f64, &mut Random) -> f64;
    let rare: Draw = |x, _, random| {
        f64::from(random.uniform() < 0.03 * (0.5 * x).exp()) * 200.0 * random.uniform()
    };
    let skewed: Draw = |_, _, random| 10.0 * (1.2 * random.normal()).exp();
    let buyers: Draw = |_, effect, random| {
        (f64::from(effect > 0.4) * -effect * 9.0 * random.uniform().ln()).floor().abs()
    };
    let convex: Draw =
        |x, effect, random| (x + effect + 0.5 * random.normal() - 1.0).max(0.0).powi(2);
    for (seed, (draw, loss)) in (1..).zip([
        (rare, "squared"),
        (skewed, "squared"),
        (buyers, "negative-binomial"),
        (buyers, "poisson"),
        (convex, "squared"),
    ]) {
        let mut study = drawn(seed, 400, 8, draw);
        study.test = study.training.clone();
        for model in MODELS {
            let ratio = mean(predictions(&study, &format!("{model} --loss {loss}")))
                / mean(study.test.iter().map(|row| row.target));
            assert!((ratio - 1.0).abs() < 0.1, "{model}, {loss}, seed {seed}: {ratio}");
        }
    }
}

#[test]
fn amounts_and_shares_stay_within_their_limits() {
    let amounts = drawn(1, 60, 10, |x, effect, random| (x + effect + random.normal()).max(0.0));
    let shares = drawn(2, 60, 10, |x, effect, random| sigmoid(2.0 * x + effect + random.normal()));
    for (study, most) in [(&amounts, f64::MAX), (&shares, 1.0)] {
        for model in MODELS {
            let found = study.fit(model, "--interval 0.9").predictions;
            let all = ["prediction", "lower", "upper"].map(|name| found.numbers(name)).concat();
            assert!(all.iter().all(|own| (0.0..=most).contains(own)), "{model}");
            // `auto` gives shares a likelihood that needs no cut.
            assert_eq!(all.contains(&0.0), !(model.contains("auto") && most == 1.0), "{model}");
        }
        assert!(predictions(study, "--model pooled").iter().all(|own| *own >= 0.0));
    }
    // A negative amount shows that zero was no limit.
    let scratch = amounts.fit("", "").scratch;
    scratch.write("more.csv", "task,y,x0\nt0,-1.5,-2\n");
    scratch.run("update model.json more.csv -o later.json");
    scratch.run("predict later.json test.csv -o found.csv");
    assert!(scratch.csv("found.csv").numbers("prediction").iter().any(|own| *own < 0.0));
}

#[test]
fn a_constant_target_predicts_that_constant() {
    for (value, loss) in [
        (0.0, "poisson"),
        (0.0, "negative-binomial"),
        (3.0, "poisson"),
        (-2.5, "squared"),
        (7.0, "student"),
    ] {
        let study = drawn(1, 20, 5, |_, _, _| value);
        for model in MODELS {
            assert!(
                predictions(&study, &format!("{model} --loss {loss}"))
                    .iter()
                    .all(|own| *own == value),
                "{model}, {loss}"
            );
        }
    }
}

#[test]
fn small_tasks_are_not_drowned_by_large_ones() {
    let mut study = lines(3, 150, 25, |_| 0.5);
    let sizes = normals(150, 2.0, &mut Random::new(3, &[1]));
    study.rows().for_each(|row| row.target = (row.target + 10.0) * sizes[row.task].exp());
    let alone = study
        .fit("--model independent --penalty 1e-9 --intercept-penalty 1e-9", "")
        .score("mean_task_nmse");
    for model in MODELS {
        let own = study.fit(model, "").score("mean_task_nmse");
        assert!(own < 1.1 * alone, "{model}: {own} against {alone}");
    }
}

#[test]
fn counts_that_vary_little_get_narrow_intervals() {
    let study = drawn(1, 60, 12, |x, effect, random| {
        (0..12).filter(|_| random.uniform() < sigmoid(1.0 + 0.3 * (x + effect))).count() as f64
    });
    let coverage = study.fit("--loss negative-binomial", "--interval 0.9").coverage(|_| true);
    assert!((0.88..0.98).contains(&coverage), "{coverage}");
}
