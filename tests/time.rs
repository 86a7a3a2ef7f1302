//! Forecasts and `ar1`, against simulated truth.

use std::fmt::Write;

use mtrl_linalg::Random;

use crate::draw::mean;
use crate::util::Scratch;

/// One shop's month: its mean, given all before it, and its sales.
struct Month {
    shop: usize,
    step: usize,
    promotion: bool,
    usual: f64,
    sales: f64,
}

/// Thirty shops of very different sizes, with wandering levels and a peak in December. Some open late, and some rows are lost.
fn months(lift: f64) -> Vec<Month> {
    let (random, mut all) = (&mut Random::new(5, &[]), Vec::new());
    for shop in 0..30 {
        let mut level = 4.0 + random.normal();
        for step in shop % 3 * 10..48 {
            level += 0.04 * random.normal();
            let promotion = random.uniform() < 0.2;
            let usual =
                (level + 0.5 * f64::from(step % 12 == 11) + lift * f64::from(promotion)).exp();
            let sales = usual * (0.05 * random.normal()).exp();
            all.extend((step > 40 || random.uniform() > 0.05).then_some(Month {
                shop,
                step,
                promotion,
                usual,
                sales,
            }));
        }
    }
    all
}

fn write(
    scratch: &Scratch,
    name: &str,
    all: &[Month],
    steps: std::ops::Range<usize>,
    date: fn(usize, usize) -> String,
) {
    let mut text = String::from("task,month,promotion,usual,y\n");
    for Month { shop, step, promotion, usual, sales } in
        all.iter().filter(|own| steps.contains(&own.step))
    {
        writeln!(
            text,
            "s{shop:02},{},{promotion},{usual:.2},{sales:.2}",
            date(2020 + step / 12, 1 + step % 12)
        )
        .unwrap();
    }
    scratch.write(name, text);
}

fn iso(year: usize, month: usize) -> String {
    format!("{year}-{month:02}-01")
}

/// The root mean squared log ratio of the predictions of test.csv to their means, and the coverage of 90% intervals.
fn judge(scratch: &Scratch, model: &str) -> (f64, f64) {
    scratch.run(&format!("predict {model} test.csv --interval 0.9 --keep usual,y -o p.csv"));
    let found = scratch.csv("p.csv");
    let [means, usual, y, lower, upper] =
        ["prediction", "usual", "y", "lower", "upper"].map(|name| found.numbers(name));
    let error = mean(means.iter().zip(usual).map(|(a, b)| (a / b).ln().powi(2))).sqrt();
    (error, mean((0..y.len()).map(|i| f64::from((lower[i]..=upper[i]).contains(&y[i])))))
}

const FIT: &str = "fit train.csv --model auto --time month --ignore usual";

#[test]
fn the_next_months_have_their_season_however_dates_are_written() {
    let (scratch, all) = (Scratch::new(), months(0.0));
    write(&scratch, "test.csv", &all, 44..48, iso);
    let mut forecasts = Vec::new();
    for date in [|year, month| format!("{year}{month:02}"), iso] {
        write(&scratch, "train.csv", &all, 0..44, date);
        scratch.run(&format!("{FIT},promotion -o m.mtrl"));
        scratch.run("forecast m.mtrl --horizon 4 -o f.csv --report fans.html --data train.csv");
        assert_eq!(scratch.csv("f.csv").column("month")[3], date(2023, 12));
        forecasts.push(scratch.csv("f.csv").numbers("prediction"));
    }
    // The levels alone wander by 0.04 √2.5 = 0.063.
    let (error, coverage) = judge(&scratch, "m.mtrl");
    assert!(error < 0.09 && (0.8..0.97).contains(&coverage), "{error} {coverage}");
    for other in [&forecasts[0], &scratch.csv("p.csv").numbers("prediction")] {
        assert!(other.iter().zip(&forecasts[1]).all(|(a, b)| (a / b - 1.0).abs() < 1e-6));
    }
    assert!(scratch.read("fans.html").matches("steps after 2023-08-01").count() >= 30);
}

#[test]
fn promotions_are_learned_and_nightly_updates_do_nearly_as_well_as_a_refit() {
    let (scratch, all) = (Scratch::new(), months(0.4));
    write(&scratch, "test.csv", &all, 44..48, iso);
    write(&scratch, "train.csv", &all, 0..44, iso);
    scratch.run(&format!("{FIT} -o refit.json"));
    scratch.fails(1, "forecast refit.json --horizon 2", "future values of `promotion`");
    write(&scratch, "train.csv", &all, 0..38, iso);
    scratch.run(&format!("{FIT} -o 0.json"));
    for (night, step) in [38, 39, 41, 40, 42, 43].into_iter().enumerate() {
        write(&scratch, "night.csv", &all, step..step + 1, iso);
        scratch.run(&format!("update {night}.json night.csv -o {}.json", night + 1));
    }
    let [refit, updated] = ["refit.json", "6.json"].map(|model| judge(&scratch, model).0);
    assert!(refit < 0.1 && updated < 1.15 * refit, "{refit} {updated}");
}

#[test]
fn a_fall_that_only_a_few_tasks_have_shown_reaches_the_others() {
    let (scratch, random) = (Scratch::new(), &mut Random::new(6, &[]));
    let [mut train, mut test] = [(); 2].map(|()| String::from("task,year,size,y\n"));
    for task in 0..150 {
        let (size, mut level) = (random.normal(), 0.0);
        for year in 0..9 {
            level += 0.3 * random.normal();
            let y = 20.0 + 2.0 * size + level - 8.0 * f64::from(year == 8) + 0.3 * random.normal();
            let text = if task < 120 && year == 8 { &mut test } else { &mut train };
            writeln!(text, "{task},{year},{size:.3},{y:.3}").unwrap();
        }
    }
    scratch.write("train.csv", train);
    scratch.write("test.csv", test);
    scratch.run("fit train.csv --model auto --time year -o m.json");
    scratch.run("predict m.json test.csv --keep y -o p.csv");
    let [found, truth] = ["prediction", "y"].map(|name| mean(scratch.csv("p.csv").numbers(name)));
    assert!((found - truth).abs() < 2.0, "{found}, {truth}");
}

#[test]
fn evaluate_sets_forecasts_beside_naive_ones() {
    let scratch = Scratch::new();
    write(&scratch, "train.csv", &months(0.0), 0..48, iso);
    let found = scratch.json("evaluate train.csv --time month --features month --folds 2");
    let error = |method: &str| {
        let methods = found["forecasts"]["methods"].as_array().unwrap();
        methods.iter().find(|own| own["method"] == method).unwrap()["scaled_error"]
            .as_f64()
            .unwrap()
    };
    assert!(
        error("auto") < 0.8 * error("naive").min(error("seasonal naive")),
        "{}",
        found["forecasts"]
    );
}

#[test]
fn what_cannot_be_forecast_is_refused() {
    let scratch = Scratch::new();
    write(&scratch, "train.csv", &months(0.0), 0..12, iso);
    scratch.run("fit train.csv --features usual -o m.json");
    scratch.fails(1, "forecast m.json --horizon 2", "--model auto --time");
    scratch.fails(2, "fit train.csv --model auto --season 12 -o m.json", "--season needs --time");
    scratch.run(&format!("{FIT},promotion -o m.json"));
    scratch.fails(2, "forecast m.json --horizon 999999999", "--horizon");
}

#[test]
fn ar1_finds_its_process_through_gaps_and_forecasts_by_it() {
    let (scratch, random) = (Scratch::new(), &mut Random::new(3, &[]));
    let mut text = String::from("g,t,y\n");
    for g in 0..150 {
        let mut state = 2.0 * random.normal();
        for t in 1..=12 {
            state = 0.8 * state + 1.2 * random.normal();
            if t != 5 && random.uniform() > 0.2 {
                writeln!(text, "{g},{t},{:.3}", 10.0 + state + random.normal()).unwrap();
            }
        }
    }
    scratch.write("rows.csv", text);
    scratch.run("fit rows.csv --formula y~1+ar1(t|g) -o m.json");
    let found = scratch.json("inspect m.json");
    let number = |value: &serde_json::Value| value.as_f64().unwrap();
    let (phi, sd, noise) = (
        number(&found["random"][0]["phi"]),
        number(&found["random"][0]["sd"][0]),
        number(&found["noise_sd"]),
    );
    assert!(
        (phi - 0.8).abs() < 0.06 && (sd - 2.0).abs() < 0.25 && (noise - 1.0).abs() < 0.15,
        "{phi} {sd} {noise}"
    );

    scratch.write("later.csv", "g,t\n0,12\n0,14\n0,30\n0,500\n");
    scratch.run("predict m.json later.csv --interval 0.9 -o p.csv");
    let [means, lower, upper] =
        ["prediction", "lower", "upper"].map(|name| scratch.csv("p.csv").numbers(name));
    for (row, steps) in [(1, 2), (2, 18)] {
        assert!(
            (means[row] - means[3] - phi.powi(steps) * (means[0] - means[3])).abs() < 1e-5,
            "{means:?}"
        );
    }
    assert!(((upper[3] - lower[3]) / (3.29 * sd.hypot(noise)) - 1.0).abs() < 0.03);
}
