//! The effects of a chosen model. `cargo xtask coverage` tries their intervals on many more studies.

use mtrl_linalg::Random;
use serde_json::Value;

use crate::draw::*;

fn effects(study: &Study, flags: &str) -> Vec<Value> {
    study.fit(flags, "").scratch.json("inspect model.json")["effects"].as_array().unwrap().clone()
}

fn number(effect: &Value, key: &str) -> f64 {
    effect[key].as_f64().unwrap()
}

#[test]
fn many_levels_are_given_against_their_first_and_unshrunk() {
    let (random, mut arms) = (&mut Random::new(1, &[]), (0..12).cycle());
    let study = Study::draw(10, [12, 1], |task| {
        let arm = arms.next().unwrap();
        let truth = task as f64 + f64::from(arm == 11);
        Row { cells: vec![arm.to_string()], ..Row::noisy(task, &[], truth, 1.0, random) }
    });
    let of_arm = |arm: usize| {
        mean(
            study
                .training
                .iter()
                .filter(|row| row.cells[0] == arm.to_string())
                .map(|row| row.target),
        )
    };
    let found = effects(&study, "--categorical x0 --slopes none");
    // In a balanced study, least squares gives differences of means, and the intercept is the mean of all.
    assert!((number(&found[0], "estimate") - mean((0..12).map(of_arm))).abs() < 0.01);
    for (arm, effect) in found.iter().enumerate().skip(1) {
        assert_eq!(effect["feature"], format!("x0={arm}"));
        assert!((number(effect, "estimate") - of_arm(arm) + of_arm(0)).abs() < 0.01, "{effect}");
    }
}

#[test]
fn an_effect_between_tasks_has_the_test_of_a_stated_model() {
    let random = &mut Random::new(2, &[]);
    let intercepts = normals(10, 1.0, random);
    let study = Study::draw(10, [30, 1], |task| {
        Row::noisy(task, &[(task % 2) as f64], intercepts[task], 1.0, random)
    });
    let [chosen, stated] =
        ["", "--formula y~x0+(1|task)"].map(|flags| effects(&study, flags).remove(1));
    for (key, share) in
        [("estimate", 0.01), ("standard_error", 0.1), ("df", 0.25), ("p_value", 0.2)]
    {
        assert!(
            (number(&chosen, key) / number(&stated, key) - 1.0).abs() < share,
            "{key}: {chosen} against {stated}"
        );
    }
}

#[test]
fn separation_is_named_and_has_no_odds_ratio() {
    let mut by_number = related(1, 20, 10, 2);
    let mut by_level = by_number.clone();
    let mut by_both = by_number.clone();
    let cell = |row: &Row, j: usize| row.cells[j].parse::<f64>().unwrap();
    by_number.rows().for_each(|row| {
        (row.target, row.cells[0]) =
            (f64::from(cell(row, 0) > 0.0), (cell(row, 0) / 100.0).to_string())
    });
    by_level.rows().for_each(|row| {
        let is_marked = cell(row, 0) > 0.8;
        (row.target, row.cells[0]) =
            (f64::from(is_marked || row.target > 0.0), if is_marked { "b" } else { "a" }.into());
    });
    by_both.training.retain(|row| (cell(row, 0) + cell(row, 1)).abs() > 0.3);
    by_both.rows().for_each(|row| row.target = f64::from(cell(row, 0) + cell(row, 1) > 0.0));
    for (study, names) in
        [(by_number, "`x0` can"), (by_level, "`x0=b` can"), (by_both, "`x0`, `x1` can")]
    {
        let outcome = study.fit("", "");
        let text = outcome.scratch.run("inspect model.json").stdout;
        assert!(outcome.said.contains(names) && text.contains("separation"), "{}", outcome.said);
        assert!(
            text.lines().filter(|line| line.starts_with("x0")).all(|line| !line.contains('(')),
            "{text}"
        );
    }
}

#[test]
fn the_own_effects_of_nested_tasks_cover() {
    let covered = |seed: u64| {
        let random = &mut Random::new(seed, &[]);
        let (own, mut pupils) = (normals(30, 1.0, random), (0..24).cycle());
        let classes = normals(30 * 3, 1.0, random);
        let study = Study::draw(30, [24, 1], |task| {
            let class = 3 * task + pupils.next().unwrap() / 8;
            Row {
                cells: vec![format!("c{class}")],
                ..Row::noisy(task, &[], own[task] + classes[class], 0.5, random)
            }
        });
        let scratch = study.fit("", "").scratch;
        scratch.run("inspect model.json --effects each.csv");
        let each = scratch.csv("each.csv");
        let (tasks, lower, upper) =
            (each.column("task"), each.numbers("lower"), each.numbers("upper"));
        mean((0..30).map(|i| {
            f64::from((lower[i]..=upper[i]).contains(&own[tasks[i][1..].parse::<usize>().unwrap()]))
        }))
    };
    let coverage = mean((1..=12).map(covered));
    assert!((0.91..0.995).contains(&coverage), "{coverage}");
}
