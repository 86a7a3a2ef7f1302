//! Counts, proportions, ratings, classes and numbers with outliers, through every command.

use mtrl_linalg::Random;

use crate::draw::*;
use crate::util::Scratch;

/// A loss, its flags, the columns that `predict` writes, and the score that judges it.
struct Kind {
    flags: &'static str,
    columns: &'static [&'static str],
    score: &'static str,
    /// A target, from a score and a size.
    draw: fn(f64, f64, &mut Random) -> f64,
}

/// The arrivals of a Poisson process before the time `mean`.
fn poisson(mean: f64, random: &mut Random) -> f64 {
    let times = (0..).scan(0.0, |time, _| {
        *time -= (1.0 - random.uniform()).ln();
        Some(*time)
    });
    times.take_while(|time| *time < mean).count() as f64
}

fn overdispersed(score: f64, exposure: f64, random: &mut Random) -> f64 {
    poisson(-exposure * (0.5 * score).exp() * (1.0 - random.uniform()).ln(), random)
}

fn rating(score: f64, _: f64, random: &mut Random) -> f64 {
    let chance = random.uniform();
    1.0 + [-1.0, 1.0].iter().filter(|cut| chance < sigmoid(score - **cut)).count() as f64
}

fn heavy_tailed(score: f64, _: f64, random: &mut Random) -> f64 {
    score + 0.5 * random.normal() / random.normal().hypot(random.normal())
}

const CLASSES: &[&str] = &["prediction", "probability_1", "probability_2", "probability_3"];
const KINDS: [Kind; 6] = [
    Kind {
        flags: "--loss poisson --exposure x1",
        columns: &["prediction"],
        score: "deviance",
        draw: |score, exposure, random| poisson(exposure * (0.5 * score).exp(), random),
    },
    Kind {
        flags: "--exposure x1",
        columns: &["prediction"],
        score: "deviance",
        draw: overdispersed,
    },
    Kind {
        flags: "--trials x1",
        columns: &["prediction", "probability"],
        score: "log_loss",
        draw: |score, trials, random| {
            (0..trials as usize).filter(|_| random.uniform() < sigmoid(score)).count() as f64
        },
    },
    Kind { flags: "--loss ordinal", columns: CLASSES, score: "log_loss", draw: rating },
    Kind { flags: "--loss multiclass", columns: CLASSES, score: "log_loss", draw: rating },
    Kind { flags: "--loss student", columns: &["prediction"], score: "rmse", draw: heavy_tailed },
];

/// Lines in x0, with a size from 1 to 8 in x1.
fn study(draw: fn(f64, f64, &mut Random) -> f64) -> Study {
    let (mut study, random) = (lines(1, 60, 12, |_| 0.0), &mut Random::new(2, &[]));
    for row in study.rows() {
        let size = 1 + random.below(8);
        row.cells.push(size.to_string());
        row.target = draw(row.truth, size as f64, random);
    }
    study
}

#[test]
fn every_loss_works_in_every_command() {
    for Kind { flags, columns, score, draw } in KINDS {
        let study = study(draw);
        let outcome = study.fit(flags, "");
        assert_eq!(outcome.predictions.header[1..], *columns, "{flags}");
        let scratch = &outcome.scratch;
        let score_of =
            |model: &str| scratch.json(&format!("score {model} test.csv"))[score].as_f64().unwrap();

        // Half of the tasks are left for later. Adapting to them does about as well as fitting all.
        let (first, second) = study.training.split_at(study.training.len() / 2);
        scratch.write("first.csv", csv(first));
        scratch.write("second.csv", csv(second));
        scratch.run(&format!("fit first.csv -o half.mtrl {flags}"));
        scratch.run("adapt half.mtrl second.csv -o adapted.json");
        scratch.run(&format!("fit train.csv -o auto.json --model auto {flags}"));
        let [whole, half, adapted, auto] =
            ["model.json", "half.mtrl", "adapted.json", "auto.json"].map(score_of);
        assert!(adapted < half && adapted < 1.03 * whole, "{flags}: {whole}, {half}, {adapted}");
        assert!(auto < 1.02 * whole, "{flags}: {auto} against {whole}");

        let slope = &scratch.json("inspect model.json")["effects"][1];
        assert!(
            slope["feature"] == "x0" && slope["lower"].as_f64() > Some(0.0),
            "{flags}: {slope}"
        );
        let compared = scratch.run(&format!("evaluate train.csv {flags}")).stdout;
        assert!(compared.contains("independent") && compared.contains("pooled"), "{compared}");
    }
}

#[test]
fn updating_in_batches_forgets_nothing_and_keeps_the_size() {
    let gaussian = Kind {
        flags: "",
        columns: &[],
        score: "nmse",
        draw: |score, _, random| score + random.normal(),
    };
    for (Kind { flags, score, draw, .. }, slack) in
        KINDS.map(|kind| (kind, 0.03)).into_iter().chain([(gaussian, 0.01)])
    {
        let study = study(draw);
        let scratch = study.write();
        // The first batch lacks the last third of the tasks.
        let batch_of = |i: usize| if i < 480 { i % 3 } else { 1 + i % 2 };
        for batch in 0..3 {
            let rows = study.training.iter().enumerate().filter(|own| batch_of(own.0) == batch);
            scratch.write(
                &format!("{batch}.csv"),
                csv(&rows.map(|own| own.1.clone()).collect::<Vec<_>>()),
            );
        }
        scratch.run(&format!("fit 0.csv -o 0.mtrl {flags}"));
        scratch.run("update 0.mtrl 1.csv -o 1.mtrl");
        scratch.run("update 1.mtrl 2.csv -o 2.mtrl");
        scratch.run("adapt 0.mtrl train.csv --replace -o whole.mtrl");
        let [updated, whole] = ["2", "whole"].map(|name| {
            scratch.json(&format!("score {name}.mtrl test.csv"))[score].as_f64().unwrap()
        });
        assert!(updated <= (1.0 + slack) * whole, "{flags}: {updated} against {whole}");
        let size = |name: &str| scratch.path(name).metadata().unwrap().len() as f64;
        scratch.run("update 2.mtrl test.csv -o 3.mtrl");
        assert!(size("3.mtrl") <= 1.01 * size("2.mtrl"), "{flags}");
    }
}

#[test]
fn update_says_when_it_is_time_to_refit() {
    let mut study = lines(3, 60, 12, |_| 1.0);
    let scratch = study.write();
    scratch.run("fit train.csv -o model.json");
    let warns =
        || scratch.run("update model.json test.csv -o new.json").stderr.contains("time to refit");
    assert!(!warns());
    study.test.iter_mut().for_each(|row| row.target += 2.0);
    scratch.write("test.csv", csv(&study.test));
    assert!(warns());
}

#[test]
fn hints_name_a_better_loss() {
    let cases = [
        (KINDS[1].draw, "--ignore x1", "--loss negative-binomial"),
        (KINDS[1].draw, "--loss poisson --exposure x1", "--loss negative-binomial"),
        (KINDS[3].draw, "", "--loss ordinal"),
        (KINDS[5].draw, "", "--loss student"),
    ];
    for (draw, flags, hinted) in cases {
        let said = study(draw).fit(flags, "").said;
        assert!(said.contains(&format!("try {hinted}")), "{flags}: {said}");
    }
    let said = study(KINDS[0].draw).fit(KINDS[0].flags, "").said;
    assert!(!said.contains("hint"), "{said}");
}

/// With a thousand events a row, each row's own noise looks like a signal to curves and trees.
#[test]
fn auto_does_not_chase_overdispersion() {
    let (mut study, random) = (lines(3, 40, 12, |_| 0.0), &mut Random::new(4, &[]));
    for row in study.rows() {
        row.cells.push("5000".into());
        row.target = (5000.0 * sigmoid(0.5 * row.truth - 2.0 + 0.3 * random.normal())).round();
    }
    let pairs = [
        ("--trials x1", "--trials x1 --loss beta-binomial"),
        ("--exposure x1 --loss poisson", "--exposure x1 --loss negative-binomial"),
    ];
    for (narrow, wide) in pairs {
        let hinted = wide.split_once("--loss").unwrap().1;
        assert!(study.fit(narrow, "").said.contains(&format!("try --loss{hinted}")));
        let [right, auto] = [wide, &format!("{narrow} --model auto")]
            .map(|flags| study.fit(flags, "").scratch.json("score model.json test.csv"));
        let number = |scores: &serde_json::Value, key: &str| scores[key].as_f64().unwrap();
        assert!(number(&auto, "nmse") < 1.05 * number(&right, "nmse"), "{auto} {right}");
        assert!((0.85..0.95).contains(&number(&auto, "coverage")), "{auto}");
    }
}

/// Poisson's likelihood takes each row's own noise for the task's slopes, on which a row far out in a
/// skewed column then gets an absurd rate.
#[test]
fn slopes_that_only_chase_overdispersion_are_left_out() {
    let (mut study, random) = (lines(5, 150, 6, |_| 0.0), &mut Random::new(6, &[]));
    for row in study.rows() {
        row.cells = (0..3).map(|_| random.normal().exp().to_string()).collect();
        row.truth = 3.0 + (row.task % 3) as f64;
        row.target = overdispersed(2.0 * row.truth, 1.0, random);
    }
    let deviance = |flags: &str| {
        let scores = study.fit(flags, "").scratch.json("score model.json test.csv");
        scores["deviance"].as_f64().unwrap()
    };
    let chosen = deviance("--loss poisson");
    assert_eq!(chosen, deviance("--loss poisson --slopes none"));
    let with_slopes = deviance("--loss poisson --rank 0");
    assert!(with_slopes > 1.2 * chosen, "{with_slopes} against {chosen}");
}

#[test]
fn a_count_whose_rate_is_all_but_unknown_gets_a_warning() {
    let scratch = study(KINDS[0].draw).fit(KINDS[0].flags, "").scratch;
    scratch.write("rows.csv", "task,x0,x1\nt0,1,1\nnew,1,1\n");
    assert!(!scratch.run("predict model.json rows.csv").stderr.contains("so uncertain"));
    scratch.write("rows.csv", "task,x0,x1\nt0,1,1\nnew,14,1\n");
    let said = scratch.run("predict model.json rows.csv").stderr;
    assert!(said.contains("line 3: the rate is so uncertain"), "{said}");
}

#[test]
fn a_bad_target_is_refused_with_its_place() {
    let scratch = Scratch::new();
    let cases = [
        ("-1,4", "--loss poisson --ignore n"),
        ("2.5,4", "--exposure n"),
        ("5,4", "--trials n"),
        ("2,0", "--exposure n"),
        ("2,-3", "--exposure n"),
        ("7,4", "--order 1,2,3"),
    ];
    for (cells, flags) in cases {
        scratch.write("bad.csv", format!("task,x,y,n\na,1,1,4\na,2,2,4\nb,3,{cells}\nb,4,3,4\n"));
        scratch.fails(1, &format!("fit bad.csv -o model.json {flags}"), "line 4");
        assert!(!scratch.path("model.json").exists());
    }
}

#[test]
fn too_many_classes_and_a_family_without_the_loss_are_refused() {
    let scratch = Scratch::new();
    let rows: String = (0..404).map(|i| format!("t{},{i},class {}\n", i % 4, i % 101)).collect();
    scratch.write("many.csv", "task,x,y\n".to_owned() + &rows);
    scratch.fails(1, "fit many.csv -o model.json", "100");
    scratch.fails(2, "fit many.csv -o model.json --model trace --loss poisson", "hierarchical");
}

#[test]
fn two_words_are_a_failure_and_a_success_under_any_link() {
    let (scratch, random) = (Scratch::new(), &mut Random::new(0, &[]));
    let mut tables = [(); 2].map(|()| String::from("task,x,y\n"));
    for row in 0..300 {
        let (task, x) = (row % 20, random.normal());
        let outcome = usize::from(x + 0.1 * task as f64 + random.normal() > 1.0);
        for (table, spelling) in tables.iter_mut().zip([["0", "1"], ["well", "ill"]]) {
            table.push_str(&format!("{task},{x},{}\n", spelling[outcome]));
        }
    }
    scratch.write("numbers.csv", &tables[0]);
    scratch.write("words.csv", &tables[1]);
    for model in ["--loss binomial", "--loss cloglog", "--loss probit --formula y~x+(1|task)"] {
        let [of_numbers, of_words] =
            [("numbers", ""), ("words", "--positive ill")].map(|(name, flags)| {
                scratch.run(&format!("fit {name}.csv {model} {flags} -o model.json"));
                scratch.run(&format!("update model.json {name}.csv -o later.json"));
                scratch.json(&format!("score later.json {name}.csv"))["log_loss"].as_f64().unwrap()
            });
        assert!((of_numbers - of_words).abs() < 1e-9, "{model}: {of_numbers} and {of_words}");
    }
    assert!(scratch.run("inspect model.json").stdout.contains("probit of ill"));
    scratch.write("other.csv", "task,x,y\n1,0,maybe\n");
    scratch.fails(1, "score model.json other.csv", "`maybe` is neither");
}
