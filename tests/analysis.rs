//! An analyst's questions: effects in the table's units, what to collect next, and the report.

use mtrl_linalg::Random;
use serde_json::Value;

use crate::draw::*;

fn effect<'a>(inspected: &'a Value, feature: &str) -> &'a Value {
    let mut effects = inspected["effects"].as_array().unwrap().iter();
    effects.find(|own| own["feature"] == feature).unwrap_or_else(|| panic!("{inspected}"))
}

#[track_caller]
fn assert_within(found: &Value, wanted: f64, share: f64) {
    assert!((found.as_f64().unwrap() / wanted - 1.0).abs() <= share, "{found} is not {wanted}");
}

/// In a balanced study, REML's slope and its standard error are the mean of the tasks' own least
/// squares slopes and the standard error of that mean.
#[test]
fn a_balanced_study_has_the_two_stage_estimates() {
    const TASKS: usize = 30;
    let random = &mut Random::new(1, &[]);
    let (intercepts, slopes) = (normals(TASKS, 25.0, random), normals(TASKS, 6.0, random));
    let mut days = (0..10).cycle().map(f64::from);
    let study = Study::draw(TASKS, [10, 10], |task| {
        let day = days.next().unwrap();
        Row::noisy(
            task,
            &[day],
            250.0 + intercepts[task] + (10.0 + slopes[task]) * day,
            25.0,
            random,
        )
    });
    let least_squares = |rows: &[Row]| {
        (0..).zip(rows).map(|(day, row)| (f64::from(day) - 4.5) * row.target).sum::<f64>() / 82.5
    };
    let own: Vec<f64> = study.training.chunks(10).map(least_squares).collect();
    let slope = mean(own.clone());
    let variance = own.iter().map(|own| (own - slope).powi(2)).sum::<f64>() / (TASKS - 1) as f64;

    let outcome = study.fit("", "");
    let inspected = outcome.scratch.json("inspect model.json");
    let (found, noise) = (effect(&inspected, "x0"), inspected["noise_sd"].as_f64().unwrap());
    assert_within(&found["estimate"], slope, 0.005);
    assert_within(&found["standard_error"], (variance / TASKS as f64).sqrt(), 0.05);
    assert_within(&found["task_sd"], (variance - noise * noise / 82.5).sqrt(), 0.07);
    assert_within(&inspected["noise_sd"], 25.0, 0.1);

    outcome.scratch.run("inspect model.json --effects effects.csv");
    let effects = outcome.scratch.csv("effects.csv");
    let [lower, upper] = ["lower", "upper"].map(|name| effects.numbers(name).split_off(TASKS));
    let truth =
        |row: usize| 10.0 + slopes[effects.column("task")[row][1..].parse::<usize>().unwrap()];
    let covered = (0..TASKS).filter(|row| (lower[*row]..upper[*row]).contains(&truth(*row)));
    assert!(covered.count() >= 26);
}

#[test]
fn a_column_of_the_task_shifts_a_slope_and_slopes_can_be_fixed() {
    let mut study = lines(2, 200, 10, |_| 1.0);
    for row in study.rows() {
        let is_treated = row.task % 2 == 1;
        row.target += 2.0 * f64::from(is_treated) * row.cells[0].parse::<f64>().unwrap();
        row.cells.push(if is_treated { "treated" } else { "control" }.into());
    }
    let inspect = |flags: &str| study.fit(flags, "").scratch.json("inspect model.json");
    let inspected = inspect("--features x0,x1,x0:x1");
    assert_within(&effect(&inspected, "x0:x1=treated")["estimate"], 2.0, 0.12);
    assert_within(&effect(&inspected, "x0")["task_sd"], 0.5, 0.2);
    assert_eq!(effect(&inspect("--slopes none"), "x0")["task_sd"], 0.0);
}

#[test]
fn time_says_that_it_is_no_feature() {
    let mut study = lines(3, 20, 10, |_| 1.0);
    study.rows().enumerate().for_each(|(i, row)| row.cells.push((i % 10).to_string()));
    let said = study.fit("--time x1", "").said;
    assert!(said.contains("`x1` orders the validation") && said.contains("--features"), "{said}");
    assert!(!study.fit("--time x1 --features x0,x1", "").said.contains("orders the validation"));
}

/// From half of a table, `plan` must name what the whole table shows to be better: all the tasks
/// with half of their rows, or half of the tasks with all of theirs.
#[test]
fn plan_ranks_more_tasks_against_more_rows() {
    // With many features the shared part is what is unknown, and any row helps it alike. With one, it
    // is each task's own.
    let mut wide = related(4, 48, 12, 120);
    let random = &mut Random::new(5, &[]);
    for row in wide.rows() {
        row.truth = row.cells.iter().map(|cell| 0.1 * cell.parse::<f64>().unwrap()).sum();
        row.target = row.truth + 0.5 * random.normal();
    }
    for (study, each, is_tie) in [(wide, 12, true), (lines(6, 400, 8, |_| 1.0), 8, false)] {
        let tasks = study.training.len() / each;
        let part = |most_tasks: usize, most_rows: usize| {
            let kept =
                study.training.chunks(each).take(most_tasks).flat_map(|own| &own[..most_rows]);
            let test = study.test.iter().filter(|row| row.task < tasks / 2);
            Study { training: kept.cloned().collect(), test: test.cloned().collect() }
        };
        let error = |study: Study| study.fit("", "").rmse();
        let [more_tasks, more_rows] = [part(tasks, each / 2), part(tasks / 2, each)].map(error);
        let planned = part(tasks / 2, each / 2).write().json("plan train.csv");
        let (ratios, advice) =
            if is_tie { (0.9..1.1, "undecided") } else { (0.0..0.9, "more_rows") };
        assert!(ratios.contains(&(more_rows / more_tasks)), "{more_rows} against {more_tasks}");
        assert_eq!(planned["advice"], advice, "{planned}");
        let map = planned["map"].as_array().unwrap();
        let is_larger = |size: &Value| size["tasks"].as_f64() > Some(tasks as f64 / 2.0);
        assert!(map.iter().filter(|size| is_larger(size)).all(|size| size["extrapolated"] == true));
        assert!(map.iter().any(is_larger));
    }
}

#[test]
fn names_from_the_file_stay_text_in_a_report() {
    let scratch = lines(7, 12, 10, |_| 1.0).write();
    let hostile = scratch.read("train.csv").replace("x0", "<b>dose").replace("t1,", "<i>one,");
    scratch.write("train.csv", hostile);
    scratch.run("fit train.csv -o model.json");
    scratch.run("inspect model.json --data train.csv --report inspect.html");
    scratch.run("evaluate train.csv --report evaluate.html");
    for page in ["inspect.html", "evaluate.html"].map(|name| scratch.read(name)) {
        assert!(
            page.contains("&lt;b&gt;dose") && !page.contains("<b>dose") && !page.contains("<i>one")
        );
    }
}
