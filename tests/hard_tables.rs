//! Ordinary tables on which a mixed model can be badly wrong while it reports convergence.

use mtrl_linalg::Random;

use crate::draw::*;
use crate::util::Scratch;

const INTERVAL: &str = "--interval 0.9";
/// Most tables must be fitted well by both.
const MODELS: [&str; 2] = ["--model hierarchical", "--model auto"];

fn log_loss(rows: &[Row], probability: impl Fn(&Row) -> f64) -> f64 {
    let chance =
        |row: &Row| if row.target > 0.0 { probability(row) } else { 1.0 - probability(row) };
    mean(rows.iter().map(|row| -chance(row).ln()))
}

/// Two classes, from tasks whose log odds have this mean and deviation.
fn yes_no(tasks: usize, each: usize, centre: f64, deviation: f64) -> Study {
    let random = &mut Random::new(1, &[]);
    let intercepts = normals(tasks, deviation, random);
    Study::draw(tasks, [each, 50], |task| {
        let x = normals(2, 1.0, random);
        let truth = sigmoid(centre + intercepts[task] + x[0]);
        Row {
            target: f64::from(random.uniform() < truth),
            ..Row::noisy(task, &x, truth, 0.0, random)
        }
    })
}

#[test]
fn rare_events_get_rare_probabilities() {
    let mut separable = related(2, 200, 50, 10);
    separable.rows().for_each(|row| row.target = f64::from(row.target > 3.8));
    for (study, model) in [yes_no(300, 15, -5.5, 1.0), separable].iter().zip(MODELS.iter().cycle())
    {
        let (outcome, rate) =
            (study.fit(model, ""), mean(study.training.iter().map(|row| row.target)));
        let predicted = mean(outcome.predictions.numbers("probability"));
        assert!(rate < 0.02 && (predicted / rate - 1.0).abs() < 0.25, "{predicted} for {rate}");
        assert!(outcome.score("log_loss") < log_loss(&study.test, |_| rate));
    }
}

#[test]
fn two_rows_a_task_do_not_make_a_class_certain() {
    let study = yes_no(400, 2, -2.0, 3.0);
    // Two rows cannot pin down log odds whose deviation is 3.
    let limit = log_loss(&study.test, |row| row.truth) + 0.13;
    for model in MODELS {
        let loss = study.fit(model, "").score("log_loss");
        assert!(loss < limit, "{model}: {loss} against {limit}");
    }
}

#[test]
fn more_features_than_rows_beat_a_constant_and_cover() {
    for model in MODELS {
        let coverage = |seed: u64| {
            let study = related(seed, 15, 20, 320);
            let outcome = study.fit(model, INTERVAL);
            let constant = mean(study.test.iter().map(|row| row.truth.powi(2))).sqrt();
            assert!(outcome.rmse() < 0.95 * constant, "{} against {constant}", outcome.rmse());
            outcome.coverage(|_| true)
        };
        let found = mean((1..=4).map(coverage));
        assert!((0.85..=0.95).contains(&found), "{model}: {found}");
    }
}

#[test]
fn many_features_do_not_inflate_the_rank() {
    let study = related(4, 50, 40, 150);
    let (chosen, told) = (study.fit("", ""), study.fit("--rank 2", ""));
    assert!(chosen.report["rank"].as_u64().unwrap() <= 4, "{}", chosen.report);
    assert!(chosen.rmse() <= 1.05 * told.rmse(), "{} against {}", chosen.rmse(), told.rmse());
}

#[test]
fn a_category_with_thousands_of_rare_levels_is_shrunk() {
    let (mut study, random) = (related(5, 120, 50, 5), &mut Random::new(6, &[]));
    let effects = normals(3000, 0.7, random);
    for row in study.rows() {
        let level = random.below(effects.len());
        row.cells.push(format!("item {level}"));
        (row.target, row.truth) = (row.target + effects[level], row.truth + effects[level]);
    }
    for model in MODELS {
        let outcome = study.fit(model, INTERVAL);
        // With all else known, two rows a level leave an error of 0.41.
        assert!(outcome.rmse() < 0.5, "{model}: {}", outcome.rmse());
        outcome.assert_covers(|_| true);
        assert!(outcome.said.contains("never seen in training"), "{}", outcome.said);
    }
}

#[test]
fn a_slope_is_the_one_within_tasks() {
    let random = &mut Random::new(7, &[]);
    let (centres, offsets) = (normals(100, 2.0, random), normals(100, 0.5, random));
    let study = Study::draw(100, [6, 20], |task| {
        let x = centres[task] + 0.5 * random.normal();
        Row::noisy(task, &[x], 3.0 * centres[task] + offsets[task] - x, 1.0, random)
    });
    let outcome = study.fit("", "");
    let inspected = outcome.scratch.json("inspect model.json");
    let slope = inspected["effects"][1]["estimate"].as_f64().unwrap();
    assert!((slope + 1.0).abs() < 0.25 && outcome.rmse() < 0.48, "{slope}, {}", outcome.rmse());
    assert!(inspected["notes"].to_string().contains("within"), "{inspected}");
}

#[test]
fn a_year_and_its_square_make_a_parabola() {
    let random = &mut Random::new(8, &[]);
    let intercepts = normals(40, 1.0, random);
    let study = Study::draw(40, [12, 20], |task| {
        let year = 1990.0 + random.below(25) as f64;
        let truth = intercepts[task] + 0.04 * (year - 2001.0).powi(2);
        Row::noisy(task, &[year, year * year], truth, 0.5, random)
    });
    MODELS.iter().for_each(|model| assert!(study.fit(model, "").rmse() < 0.25, "{model}"));
}

#[test]
fn a_blank_has_an_effect_of_its_own() {
    let (mut study, random) = (lines(9, 50, 10, |_| 1.0), &mut Random::new(10, &[]));
    for row in study.rows() {
        let (is_blank, colour) = (random.uniform() < 0.3, ["", "red", "blue"][random.below(3)]);
        let number = if is_blank { String::new() } else { random.normal().to_string() };
        row.cells.extend([number, colour.into()]);
        let shift = 3.0 * f64::from(is_blank) - 3.0 * f64::from(colour.is_empty());
        (row.target, row.truth) = (row.target + shift, row.truth + shift);
    }
    MODELS.iter().for_each(|model| assert!(study.fit(model, "").rmse() < 0.53, "{model}"));
}

#[test]
fn quiet_and_noisy_tasks_are_each_covered() {
    let study = lines(11, 80, 15, |task| [0.3, 3.0][task % 2]);
    for model in MODELS {
        let outcome = study.fit(model, INTERVAL);
        (0..2).for_each(|parity| outcome.assert_covers(|row| row.task % 2 == parity));
    }
}

#[test]
fn weights_are_precisions_in_any_unit() {
    let weighted = |unit: f64| {
        let (mut study, random) = (lines(12, 60, 10, |_| 0.0), &mut Random::new(13, &[]));
        for row in study.rows() {
            let weight: f64 = [1.0, 100.0][random.below(2)];
            row.target += 3.0 * random.normal() / weight.sqrt();
            row.cells.push((unit * weight).to_string());
        }
        study
    };
    let (study, rescaled) = (weighted(1.0), weighted(1e-6));
    let (outcome, again) =
        (study.fit("--weight x1", INTERVAL), rescaled.fit("--weight x1", INTERVAL));
    ["1", "100"].iter().for_each(|weight| outcome.assert_covers(|row| row.cells[1] == *weight));
    let pairs =
        outcome.predictions.numbers("upper").into_iter().zip(again.predictions.numbers("upper"));
    assert!(pairs.into_iter().all(|(first, second)| (first - second).abs() < 1e-5));

    // A table with no weights gets the mean one.
    let typical = mean(study.training.iter().map(|row| row.cells[1].parse().unwrap()));
    let upper = |table: String| {
        outcome.scratch.write("row.csv", table);
        outcome.scratch.run(&format!("predict model.json row.csv {INTERVAL} -o out.csv"));
        outcome.scratch.csv("out.csv").numbers("upper")[0]
    };
    let given = upper(format!("task,x0,x1\nt0,1,{typical}\n"));
    assert!((upper("task,x0\nt0,1\n".into()) - given).abs() < 1e-9);
}

#[test]
fn four_tasks_give_wide_enough_intervals_for_a_fifth() {
    let coverage = |seed: u64| {
        let random = &mut Random::new(seed, &[14]);
        let intercepts = normals(304, 2.0, random);
        let mut row = |task: usize| {
            let x = random.normal();
            Row::noisy(task, &[x], intercepts[task] + x, 1.0, random)
        };
        let training = (0..400).map(|i| row(i / 100)).collect();
        let study = Study { training, test: (4..304).map(row).collect() };
        study.fit("", INTERVAL).coverage(|_| true)
    };
    let found = mean((0..40).map(coverage));
    assert!((0.86..0.96).contains(&found), "{found}");
}

#[test]
fn rounding_in_a_constant_column_gets_no_effect() {
    let mut study = lines(15, 50, 10, |_| 1.0);
    let spellings = [0.7, f64::from(0.7f32)].map(|value| value.to_string());
    study
        .training
        .iter_mut()
        .enumerate()
        .for_each(|(i, row)| row.cells.push(spellings[i % 2].clone()));
    study.test.iter_mut().for_each(|row| row.cells.push("0.8".into()));
    for model in MODELS {
        let outcome = study.fit(model, "");
        assert!(outcome.rmse() < 0.55, "{model}: {}", outcome.rmse());
        assert!(outcome.said.contains("`x1`: 0.8 is far outside"), "{}", outcome.said);
    }
}

#[test]
fn a_wild_cell_is_named_and_auto_withstands_it() {
    let mut study = lines(16, 50, 10, |_| 1.0);
    study.training[3].cells[0] = "9999".into();
    let outcome = study.fit("--model auto", "");
    assert!(outcome.said.contains("line 5, column `x0`: 9999 is far"), "{}", outcome.said);
    assert!(outcome.rmse() < 0.65, "{}", outcome.rmse());

    let mut study = lines(16, 50, 10, |_| 1.0);
    study.training[8].target = -9999.0;
    let said = study.fit("", "").said;
    assert!(said.contains("line 10, column `y`: -9999 is far"), "{said}");
}

#[test]
fn names_that_look_alike_are_pointed_out() {
    let said = |slip: &str| {
        let mut study = lines(16, 10, 10, |_| 1.0);
        study.rows().enumerate().for_each(|(i, row)| row.cells.push(["red", "blue"][i % 2].into()));
        study.training[4].cells[1] = slip.into();
        study.fit("", "").said
    };
    for slip in ["Red", "red.", "ｒｅｄ"] {
        let said = said(slip);
        assert!(said.contains("kept apart") && said.contains(&format!("`{slip}`")), "{said}");
    }
    assert!(!said("reed").contains("kept apart"));
}

#[test]
fn a_trend_in_dates_goes_on() {
    let random = &mut Random::new(17, &[]);
    let (intercepts, slopes) = (normals(40, 5.0, random), normals(40, 0.3, random));
    let mut row = |task: usize, month: usize| Row {
        cells: vec![format!("{}-{:02}-01", 2018 + month / 12, month % 12 + 1)],
        ..Row::noisy(task, &[], intercepts[task] + (1.0 + slopes[task]) * month as f64, 1.0, random)
    };
    let [training, test] = [0..24, 24..30].map(|months| {
        let places = (0..40).flat_map(|task| months.clone().map(move |month| (task, month)));
        places.map(|(task, month)| row(task, month)).collect()
    });
    let study = Study { training, test };
    for flags in ["", "--model auto", "--model auto --time x0"] {
        assert!(study.fit(flags, "").rmse() < 0.7, "{flags}");
    }
    assert!(study.fit("--categorical x0", "").rmse() > 5.0);
}

#[test]
fn each_target_of_a_wide_table_has_its_own_unit() {
    const UNITS: [f64; 3] = [3e4, 1.0, 0.01];
    let (scratch, random) = (Scratch::new(), &mut Random::new(18, &[]));
    for (name, rows) in [("train.csv", 200), ("test.csv", 1000)] {
        let line = |_| {
            let x = normals(2, 1.0, random);
            let target = |k: usize| {
                UNITS[k] * (10.0 + x[0] + (k as f64 - 1.0) * x[1] + 0.5 * random.normal())
            };
            let [a, b, c] = [0, 1, 2].map(target);
            format!("{},{},{a},{b},{c}\n", x[0], x[1])
        };
        scratch.write(name, "u,v,a,b,c\n".to_owned() + &(0..rows).map(line).collect::<String>());
    }
    // The noise is 0.25 of variances that are 2.25, 1.25 and 2.25.
    let least = mean([1.0 / 9.0, 0.2, 1.0 / 9.0]);
    for model in ["hierarchical", "trace", "independent"] {
        let fit =
            scratch.run(&format!("fit train.csv --targets a,b,c --model {model} -o model.json"));
        assert!(fit.stderr.contains("scaled by itself"), "{}", fit.stderr);
        let scores = scratch.json("score model.json test.csv");
        let nmse = scores["mean_task_nmse"].as_f64().unwrap_or_else(|| panic!("{scores}"));
        assert!(nmse < 1.1 * least, "{model}: {nmse}");
    }
}

/// By chance, some of these tables pass the test for kernel features.
#[test]
fn needless_kernel_features_cost_little() {
    let (mut with_kernel, mut ratios) = (0, Vec::new());
    for seed in 0..12 {
        let mut study = related(seed, 50, 24, 16);
        study.rows().for_each(|row| row.target = f64::from(row.target > 0.7));
        let [linear, auto] = MODELS.map(|model| study.fit(model, ""));
        with_kernel +=
            usize::from(auto.scratch.run("inspect model.json").stdout.contains("kernel"));
        ratios.push(auto.score("log_loss") / linear.score("log_loss"));
    }
    assert!(ratios.iter().all(|own| *own < 1.1) && mean(ratios.clone()) < 1.02, "{ratios:?}");
    assert!(with_kernel > 0);
}

#[test]
fn only_a_curved_table_gets_the_hint_of_auto() {
    for seed in 0..5 {
        let mut study = related(seed, 100, 15, 4);
        let said = study.fit("", "").said;
        assert!(!said.contains("hint"), "{said}");
        for row in study.rows() {
            row.target += 0.5 * row.cells[1].parse::<f64>().unwrap().powi(2);
        }
        assert!(study.fit("", "").said.contains("try --model auto"));
    }
}
