//! `mtrl simulate`.

use mtrl_data::{Environment, EnvironmentKind};

use crate::util::Scratch;

const SMALL: &str = "simulate --dim 3 --true-rank 2 --tasks 4 --samples 5";

#[test]
fn every_environment_writes_the_library_s_rows_exactly() {
    let scratch = Scratch::new();
    for kind in EnvironmentKind::ALL {
        scratch.run(&format!("{SMALL} --environment {} --noise 0.5 --seed 7 -o a", kind.name()));
        let drawn = Environment::new(*kind, 3, 2, 0.5, 7).unwrap().sample(0..4, 5, 0).unwrap();
        let table = scratch.csv("a");
        assert_eq!(table.header, ["task", "y", "x1", "x2", "x3"]);
        assert_eq!(table.numbers("y"), drawn.targets());
        assert_eq!(table.numbers("x3"), drawn.rows().iter().map(|x| x[2]).collect::<Vec<_>>());
    }
}

#[test]
fn test_rows_are_fresh_and_new_tasks_are_new() {
    let scratch = Scratch::new();
    let more = "--test-output b --new-tasks 2 --new-output c --new-test-output d --test-samples 1";
    let summary = scratch.json(&format!("{SMALL} -o a {more}"));
    assert_eq!(summary["files"][2]["rows"], 10);
    let [a, b, c, d] = ["a", "b", "c", "d"].map(|name| scratch.csv(name));
    assert_eq!(b.column("task"), ["0", "1", "2", "3"]);
    assert_eq!(d.column("task"), ["4", "5"]);
    let mut inputs = [&a, &b, &c, &d].map(|table| table.column("x1")).concat();
    inputs.sort_unstable();
    inputs.dedup();
    assert_eq!(inputs.len(), 20 + 4 + 10 + 2);
}

#[test]
fn blocks_join_up_at_any_thread_count() {
    let scratch = Scratch::new();
    let line = "simulate --dim 50 --true-rank 2 --tasks 501 --samples 20 --decimals 2";
    scratch.run(&format!("{line} --threads 1 -o one"));
    scratch.run(&format!("{line} --threads 2 -o two"));
    assert!(scratch.read("one") == scratch.read("two"));
    let table = scratch.csv("one");
    assert!(table.numbers("task").iter().enumerate().all(|(row, task)| *task == (row / 20) as f64));
    assert_eq!(table.rows.len(), 501 * 20);
    assert!(table.column("x1").iter().all(|cell| cell.len() <= "-0.12".len()));
}

#[test]
fn bad_settings_are_named_and_nothing_is_written() {
    let scratch = Scratch::new();
    scratch.fails(2, "simulate --dim 3 --true-rank 4 --tasks 4 --samples 5 -o a", "true rank is 4");
    scratch.fails(2, "simulate --dim 3 --tasks 4 --samples 5 -o a", "--true-rank");
    scratch.fails(2, "simulate --dim 3 --true-rank 1 --tasks 0 --samples 5 -o a", "--tasks");
    scratch.fails(2, &format!("{SMALL} -o a --noise -1"), "noise is -1");
    scratch.fails(2, &format!("{SMALL} -o a --threads 0"), "--threads");
    scratch.fails(2, &format!("{SMALL} -o a --new-tasks 2"), "--new-output");
    scratch.fails(2, &format!("{SMALL} -o a --test-output ./a"), "same file");
    scratch.fails(1, &format!("{SMALL} -o a --test-output missing/b"), "missing");
    assert_eq!(std::fs::read_dir(scratch.path(".")).unwrap().count(), 0);
}
