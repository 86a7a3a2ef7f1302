//! Outlying, clustered and neighbouring tasks, and the PAC-Bayes bound, against simulated truth.

use std::fmt::Write;

use mtrl_linalg::{Random, dot};
use serde_json::Value;

use crate::draw::{mean, normals, sigmoid};
use crate::util::Scratch;

const DIM: usize = 6;

/// Writes this many rows of each of some `tasks`, whose `target` depends on their true score.
fn write(
    scratch: &Scratch,
    name: &str,
    heads: &[Vec<f64>],
    (tasks, each): (std::ops::Range<usize>, usize),
    target: fn(f64, &mut Random) -> f64,
) {
    let (random, mut text) =
        (&mut Random::new(name.len() as u64, &[]), String::from("task,a,b,c,d,e,f,truth,y\n"));
    for t in tasks.flat_map(|t| std::iter::repeat_n(t, each)) {
        let x = normals(DIM, 1.0, random);
        let (cells, truth) =
            (Vec::from_iter(x.iter().map(|own| format!("{own:.3}"))).join(","), dot(&x, &heads[t]));
        writeln!(text, "{t},{cells},{truth:.3},{:.3}", target(truth, random)).unwrap();
    }
    scratch.write(name, text);
}

fn number(score: f64, random: &mut Random) -> f64 {
    score + 0.5 * random.normal()
}

fn class(score: f64, random: &mut Random) -> f64 {
    f64::from(random.uniform() < sigmoid(2.0 * score))
}

/// train.csv with this many rows of the first `known` tasks, and test.csv with rows of all.
fn study(heads: &[Vec<f64>], known: usize, each: usize) -> Scratch {
    let scratch = Scratch::new();
    write(&scratch, "train.csv", heads, (0..known, each), number);
    write(&scratch, "test.csv", heads, (0..heads.len(), 10), number);
    scratch
}

/// The RMSE against the truth on the test rows of some `tasks`, whose 90% intervals must cover.
fn error(scratch: &Scratch, model: &str, tasks: std::ops::Range<usize>) -> f64 {
    scratch.run(&format!("predict {model} test.csv --interval 0.9 --keep truth,y -o p.csv"));
    let [means, truth, y, lower, upper] = ["prediction", "truth", "y", "lower", "upper"]
        .map(|name| scratch.csv("p.csv").numbers(name));
    let rows = 10 * tasks.start..10 * tasks.end;
    let coverage = mean(rows.clone().map(|i| f64::from((lower[i]..=upper[i]).contains(&y[i]))));
    assert!((0.82..0.97).contains(&coverage), "{model}: {coverage}");
    mean(rows.map(|i| (means[i] - truth[i]).powi(2))).sqrt()
}

fn tasks(list: &Value) -> Vec<usize> {
    list.as_array().unwrap().iter().map(|name| name.as_str().unwrap().parse().unwrap()).collect()
}

fn around(centre: &[f64], deviation: f64, random: &mut Random) -> Vec<f64> {
    centre.iter().map(|own| own + deviation * random.normal()).collect()
}

const FIT: &str = "fit train.csv --ignore truth";

#[test]
fn outlying_tasks_are_named_and_no_longer_spoil_the_rest() {
    let random = &mut Random::new(1, &[]);
    let heads = Vec::from_iter(
        (0..150).map(|t| around(&[0.5; DIM], if t % 10 == 0 { 1.5 } else { 0.05 }, random)),
    );
    let scratch = study(&heads, 150, 8);
    scratch.run(&format!("{FIT} -o normal.json"));
    scratch.run(&format!("{FIT} --model auto -o auto.mtrl"));
    assert!(error(&scratch, "auto.mtrl", 0..150) < 0.8 * error(&scratch, "normal.json", 0..150));
    let named = tasks(&scratch.json("inspect auto.mtrl")["outlying_tasks"]);
    assert!(named.len() >= 12 && named.iter().filter(|t| *t % 10 != 0).count() <= 1, "{named:?}");
}

fn clustered(count: usize) -> Vec<Vec<f64>> {
    let random = &mut Random::new(2, &[]);
    let centres = [(); 3].map(|()| normals(DIM, 0.8, random));
    (0..count).map(|t| around(&centres[t % 3], 0.03, random)).collect()
}

/// Asserts that there are three clusters, in each of which nearly all tasks belong together.
fn assert_finds_three(found: &Value) {
    let clusters = Vec::from_iter(found["clusters"].as_array().unwrap().iter().map(tasks));
    assert_eq!(clusters.len(), 3);
    for cluster in clusters {
        let most = (0..3).map(|k| cluster.iter().filter(|t| *t % 3 == k).count()).max().unwrap();
        assert!(10 * most >= 8 * cluster.len(), "{cluster:?}");
    }
}

#[test]
fn clusters_are_counted_and_a_new_task_finds_its_own() {
    let heads = clustered(180);
    let scratch = study(&heads, 150, 5);
    scratch.run(&format!("{FIT} --model auto -o m.json"));
    write(&scratch, "newcomers.csv", &heads, (150..180, 5), number);
    scratch.run("update m.json newcomers.csv -o more.json");
    assert_finds_three(&scratch.json("inspect more.json"));
    assert!(error(&scratch, "more.json", 150..180) < 0.3);
}

#[test]
fn classes_have_clusters_too() {
    let scratch = Scratch::new();
    write(&scratch, "train.csv", &clustered(120), (0..120, 25), class);
    scratch.run(&format!("{FIT} --clusters 3 -o m.json"));
    assert_finds_three(&scratch.json("inspect m.json"));
}

#[test]
fn normal_tasks_have_no_outliers_or_clusters() {
    let random = &mut Random::new(3, &[]);
    let scratch = study(&Vec::from_iter((0..150).map(|_| normals(DIM, 0.5, random))), 150, 8);
    let found = scratch.json(&format!("{FIT} --model auto -o m.json"));
    assert_eq!(found["settings"]["task_prior"], Value::Null);
}

#[test]
fn neighbours_help_tasks_with_few_rows_or_none_and_a_useless_graph_is_dropped() {
    // The tasks from 180 on have no rows, and lie between the others.
    let place = |t: usize| if t < 180 { t + t / 9 } else { 10 * (t - 180) + 9 };
    let head = |t: usize| {
        (0..DIM)
            .map(|j| {
                0.7 * (place(t) as f64 / 200.0 * std::f64::consts::TAU * (1 + j / 2) as f64
                    + 1.6 * j as f64)
                    .sin()
            })
            .collect()
    };
    let scratch = study(&Vec::from_iter((0..200).map(head)), 180, 3);
    let mut ring = Vec::from_iter(0..200);
    ring.sort_by_key(|t| place(*t));
    let edges = |step: usize| {
        String::from_iter((0..200).map(|k| format!("{},{}\n", ring[k], ring[(k * step + 1) % 200])))
    };
    scratch.write("ring.csv", format!("from,to\n{}", edges(1)));
    scratch.write("messy.csv", format!("from,to\n{}1,0\n5,5\n7,\n{}", edges(1), edges(1)));
    scratch.write("useless.csv", format!("from,to\n{}", edges(77)));
    scratch.run(&format!("{FIT} -o alone.json"));
    let [ring, messy, useless] = ["ring", "messy", "useless"].map(|name| {
        scratch.run(&format!("{FIT} --neighbours {name}.csv -o {name}.json"));
        error(&scratch, &format!("{name}.json"), 0..180)
    });
    let alone = error(&scratch, "alone.json", 0..180);
    assert!(
        ring < 0.4 * alone && messy == ring && useless < 1.03 * alone,
        "{ring} {messy} {useless} {alone}"
    );
    assert!(error(&scratch, "ring.json", 180..200) < 0.5 * alone);

    scratch.write("negative.csv", "from,to,weight\n0,1,2\n1,2,-1\n");
    scratch.fails(1, &format!("{FIT} --neighbours negative.csv -o m.json"), "line 3");
    scratch.write("foreign.csv", "from,to\nx,y\n");
    scratch.fails(1, &format!("{FIT} --neighbours foreign.csv -o m.json"), "no edge");
}

#[test]
fn the_pac_bayes_bound_says_something_of_signal_and_nothing_of_noise() {
    let (scratch, random) = (Scratch::new(), &mut Random::new(5, &[]));
    for (centre, deviation, allowed) in [(1.0, 0.3, 0.1..0.3), (0.0, 0.0, 0.5..0.65)] {
        let heads = Vec::from_iter((0..60).map(|_| around(&[centre; DIM], deviation, random)));
        write(&scratch, "train.csv", &heads, (0..60, 30), class);
        let found = scratch.json("bounds pac-bayes train.csv --ignore truth");
        assert!(allowed.contains(&found["bound"].as_f64().unwrap()), "{found}");
    }
    scratch.fails(1, "bounds pac-bayes train.csv --target truth", "two classes");
}
