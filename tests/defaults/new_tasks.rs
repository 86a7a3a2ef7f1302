//! Tasks that the fit has not seen, and tasks with few rows of many numbers.

use mtrl_linalg::{Random, dot};

use super::MODELS;
use crate::draw::*;

/// The training rows of the first half of the tasks, and the test rows of the others.
fn unseen(tasks: usize, sizes: [usize; 2], row: impl FnMut(usize) -> Row) -> Study {
    let mut study = Study::draw(tasks, sizes, row);
    study.training.retain(|row| row.task < tasks / 2);
    study.test.retain(|row| row.task >= tasks / 2);
    study
}

#[test]
fn a_row_is_evidence_of_its_unseen_tasks_mean() {
    let random = &mut Random::new(1, &[]);
    let means = normals(400, 3.0, random);
    // The slope is −1 within tasks and 2 between them. A row's x has nine tenths of its variance from its task.
    let study = unseen(400, [10, 10], |task| {
        let x = means[task] + random.normal();
        Row { truth: 1.7 * x, ..Row::noisy(task, &[x], 3.0 * means[task] - x, 0.5, random) }
    });
    for model in MODELS {
        let outcome = study.fit(model, "--interval 0.9");
        assert!(outcome.rmse() < 0.7, "{model}: {}", outcome.rmse());
        outcome.assert_covers(|_| true);
    }
}

#[test]
fn an_unseen_tasks_prediction_does_not_depend_on_the_other_rows() {
    let random = &mut Random::new(2, &[]);
    let means = normals(80, 2.0, random);
    let mut study = unseen(80, [10, 10], |task| {
        Row::noisy(task, &[means[task] + random.normal()], means[task].powi(2), 0.5, random)
    });
    let all = study.fit("--model auto", "").predictions.numbers("prediction");
    study.test.truncate(1);
    assert_eq!(study.fit("--model auto", "").predictions.numbers("prediction"), all[..1]);
}

#[test]
fn auto_learns_what_a_tasks_traits_say_of_it() {
    let random = &mut Random::new(3, &[]);
    let traits = normals(600, 1.0, random);
    let study = unseen(600, [6, 6], |task| {
        let x = random.normal();
        Row::noisy(
            task,
            &[traits[task], x],
            2.0 * traits[task].abs() + x * traits[task].signum(),
            0.3,
            random,
        )
    });
    assert!(study.fit("--model auto", "").rmse() < 0.45);
}

#[test]
fn unseen_tasks_get_the_mean_of_heavy_tailed_counts() {
    let random = &mut Random::new(4, &[]);
    let (sizes, effects) = (normals(800, 1.5, random), normals(800, 0.5, random));
    let study = unseen(800, [6, 6], |task| {
        let rate = (1.0 + sizes[task] + effects[task]).exp();
        let cells = vec![(sizes[task] + 0.3 * random.normal()).to_string()];
        Row { task, cells, target: (-rate * random.uniform().ln()).floor().abs(), truth: rate }
    });
    for model in MODELS {
        let found = study
            .fit(&format!("{model} --loss negative-binomial"), "")
            .predictions
            .numbers("prediction");
        let ratio = mean(found) / mean(study.test.iter().map(|row| row.truth));
        assert!((0.75..1.33).contains(&ratio), "{model}: {ratio}");
    }
}

#[test]
fn an_update_learns_a_new_tasks_nested_levels() {
    let random = &mut Random::new(5, &[]);
    let (schools, classes) = (normals(80, 1.0, random), normals(240, 2.0, random));
    let mut turn = 0;
    let mut study = Study::draw(80, [12, 30], |task| {
        turn += 1;
        let (class, x) = (3 * task + turn % 3, random.normal());
        let mut row = Row::noisy(task, &[x], x + schools[task] + classes[class], 0.5, random);
        row.cells.push(format!("class{class}"));
        row
    });
    let later = study.training.split_off(40 * 12);
    study.test.retain(|row| row.task >= 40);
    let scratch = study.write();
    scratch.write("first.csv", csv(&Vec::from_iter(later.iter().step_by(2).cloned())));
    scratch.write("second.csv", csv(&Vec::from_iter(later.iter().skip(1).step_by(2).cloned())));
    scratch.run("fit train.csv -o a.json");
    scratch.run("update a.json first.csv -o b.json");
    scratch.run("update b.json second.csv -o c.mtrl");
    // The error of a class's mean of n rows, beside the noise of the row in hand.
    for (model, rows) in [("b.json", 2.0), ("c.mtrl", 4.0)] {
        let (scores, best) =
            (scratch.json(&format!("score {model} test.csv")), 0.5 * f64::sqrt(1.0 + 1.0 / rows));
        let [rmse, coverage] = ["rmse", "coverage"].map(|key| scores[key].as_f64().unwrap());
        assert!(
            rmse < 1.15 * best && (0.84..0.96).contains(&coverage),
            "{model}: {rmse} {coverage}"
        );
    }
}

#[test]
fn four_rows_of_an_embedding_do_as_well_as_their_class_means() {
    const DIM: usize = 150;
    let random = &mut Random::new(6, &[]);
    let classes: Vec<Vec<f64>> = (0..80).map(|_| normals(DIM, 0.4, random)).collect();
    let mut turn = 0;
    let study = Study::draw(40, [4, 30], |task| {
        turn += 1;
        let x: Vec<f64> =
            classes[2 * task + turn % 2].iter().map(|mean| mean + random.normal()).collect();
        Row::noisy(task, &x, (turn % 2) as f64, 0.0, random)
    });
    let numbers =
        |row: &Row| Vec::from_iter(row.cells.iter().map(|cell| cell.parse::<f64>().unwrap()));
    let nearest_mean_errs = |row: &Row| {
        let distance = |class: f64| {
            let mut gap = numbers(row);
            let shown =
                study.training.iter().filter(|own| own.task == row.task && own.target == class);
            shown.for_each(|own| mtrl_linalg::axpy(-0.5, &numbers(own), &mut gap));
            dot(&gap, &gap)
        };
        f64::from(distance(row.target) > distance(1.0 - row.target))
    };
    let (own, alone) =
        (study.fit("", "").score("error_rate"), mean(study.test.iter().map(nearest_mean_errs)));
    assert!(own < alone + 0.03 && alone < 0.2, "{own} {alone}");
}
