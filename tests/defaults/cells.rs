//! Codes for "missing", copied rows, wild cells and names that a terminal would act on.

use mtrl_linalg::Random;

use crate::draw::*;
use crate::util::Scratch;

/// A study in which one cell in twenty says `code`.
fn coded(code: &str) -> Study {
    let mut study = lines(1, 40, 15, |_| 0.5);
    study.rows().step_by(20).for_each(|row| row.cells[0] = code.into());
    study
}

#[test]
fn a_code_is_a_blank_in_training_and_afterwards() {
    let expected = coded("").fit("", "").predictions.numbers("prediction");
    for (code, flags) in [
        ("-999", ""),
        ("-99.9", ""),
        ("9999", "--missing 9999"),
        ("-7", "--missing=-7"),
        ("refused", "--missing refused"),
    ] {
        let study = coded(code);
        let outcome = study.fit(flags, "");
        assert_eq!(outcome.predictions.numbers("prediction"), expected, "{code}");
        assert_eq!(outcome.said.contains("--literal x0"), flags.is_empty(), "{}", outcome.said);
    }
    let kept = coded("-999");
    let outcome = kept.fit("--literal x0", "");
    assert!(
        outcome.rmse() > 0.8 && outcome.said.contains("like 29 more cells"),
        "{}",
        outcome.said
    );
}

#[test]
fn a_positive_code_has_two_readings() {
    let scratch = coded("9999").write();
    for command in [
        "fit train.csv -o model.json",
        "evaluate train.csv",
        "fit train.csv -o model.json --formula y~x0+(1|task)",
    ] {
        scratch.fails(1, command, "--missing 9999; if it is a real value, such as a price or a ceiling, give --literal x0");
    }
    scratch.run("fit train.csv -o model.json --literal x0");
}

#[test]
fn nines_among_their_like_are_numbers() {
    let mut study = lines(1, 40, 15, |_| 0.5);
    study
        .rows()
        .zip((-99..=99).step_by(11).cycle())
        .for_each(|(row, x)| row.cells[0] = x.to_string());
    assert_eq!(study.fit("", "").said, "");
}

#[test]
fn an_update_names_what_is_wild_and_does_not_ask_for_a_refit() {
    let study = lines(1, 40, 15, |_| 0.5);
    let outcome = study.fit("", "");
    for (target, x, words, is_mended) in [
        (-9999.0, "0", "code", true),
        (1.0, "-9999", "code", true),
        (4321.0, "0", "line 5", false),
        (1.0, "4321", "line 5", false),
    ] {
        let mut more = Vec::from_iter(study.test.iter().step_by(7).cloned());
        (more[3].target, more[3].cells[0]) = (target, x.into());
        outcome.scratch.write("more.csv", csv(&more));
        let said = outcome.scratch.run("update model.json more.csv -o later.json").stderr;
        assert!(said.contains(words) && !said.contains("refit"), "{said}");
        let later = outcome.scratch.json("score later.json test.csv")["nmse"].as_f64().unwrap();
        assert!(!is_mended || later < 1.05 * outcome.score("nmse"), "{later}");
    }
}

#[test]
fn copied_rows_count_once() {
    let (numbers, mut classes) = (lines(1, 30, 12, |_| 1.0), lines(2, 30, 12, |_| 1.0));
    classes.rows().for_each(|row| row.target = f64::from(row.target > 0.0));
    for study in [numbers, classes] {
        let (once, mut joined) = (study.fit("", ""), study.clone());
        joined.training.extend(
            study.training.iter().step_by(2).chain(study.training.iter().step_by(3)).cloned(),
        );
        let found = joined.fit("", "");
        assert_eq!(found.predictions.rows, once.predictions.rows);
        assert!(
            found.said.contains("left out 300 copies") && found.said.contains("line 362"),
            "{}",
            found.said
        );
        assert_eq!(joined.fit("--keep-repeats", "").report["rows"], 660);
    }
}

#[test]
fn rows_that_are_equal_by_chance_all_count() {
    let random = &mut Random::new(1, &[]);
    // Three trials on each of forty days, and repeated readings to one decimal.
    for (days, unit) in [(40, 4.0), (2, 0.1)] {
        let mut turns = (0..days).cycle();
        let study = Study::draw(10, [120, 1], |task| {
            let target =
                unit * ((10.0 * unit + task as f64 + 2.0 * random.normal()) / unit).round();
            Row { task, cells: vec![turns.next().unwrap().to_string()], target, truth: 0.0 }
        });
        assert_eq!(study.fit("", "").report["rows"], 1200);
    }
}

#[test]
fn a_target_that_follows_from_its_features_makes_no_copies() {
    let random = &mut Random::new(1, &[]);
    let study = Study::draw(10, [200, 1], |task| {
        let amount = (-9.0 * random.uniform().ln()).ceil();
        Row {
            task,
            cells: vec![amount.to_string()],
            target: amount.sqrt() * (2.1 + task as f64),
            truth: 0.0,
        }
    });
    assert_eq!(study.fit("", "").report["rows"], 2000);
}

#[test]
fn a_surveys_other_reasons_are_codes_too() {
    let mut study = lines(1, 40, 15, |_| 0.5);
    study
        .rows()
        .zip([1, 2, 3, -9, 4, 5, -8].iter().cycle())
        .for_each(|(row, x)| row.cells[0] = x.to_string());
    assert_eq!(study.fit("", "").report["columns"]["codes"]["x0"], serde_json::json!(["-8", "-9"]));
}

#[test]
fn no_name_reaches_the_terminal_raw() {
    let scratch = Scratch::new();
    let rows = csv(&lines(1, 6, 5, |_| 1.0).training)
        .replace("x0", "x\u{1b}[2J\u{9b}")
        .replace("t1,", "t\u{7}1,");
    scratch.write("train.csv", rows + "t2,1,\n");
    for line in [
        "fit train.csv -o model.json",
        "inspect model.json",
        "inspect model.json --json",
        "evaluate train.csv",
    ] {
        let printed = scratch.run(line);
        assert!(
            !(printed.stdout + &printed.stderr)
                .contains(|own: char| own.is_control() && own != '\n'),
            "{line}"
        );
    }
    assert_eq!(scratch.json("inspect model.json")["features"][0], "x\u{1b}[2J\u{9b}");
    scratch.fails(
        2,
        "inspect model.json --effects a.csv --coefficients ./a.csv",
        "name the same file",
    );
}
