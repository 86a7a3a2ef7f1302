//! `mtrl sweep`.

use mtrl_experiments::Sweep;

use crate::util::Scratch;

const SMALL: &str = "sweep --dim 8 --true-rank 2 --rank 2 --tasks 3,9 --samples 4:13:4 --trials 2";

#[test]
fn bytes_do_not_depend_on_the_thread_count() {
    let scratch = Scratch::new();
    // The larger cells are split across threads inside each fit as well.
    let line = "sweep --true-rank 2 --rank 3 --tasks 5,150 --samples 10,80 --trials 1 --json";
    let one = scratch.run(&format!("{line} --test-points 50 --threads 1 -o one"));
    let two = scratch.run(&format!("{line} --test-points 50 --threads 2 -o two"));
    assert_eq!((one.stdout, scratch.read("one")), (two.stdout, scratch.read("two")));
}

#[test]
fn flags_reach_the_sweep() {
    let flags = "--noise 0.5 --as-printed --test-points 30 --seed 4";
    let printed = Scratch::new().json(&format!("{SMALL} {flags} -o cells"));
    let sweep = Sweep::new(2, 2, [3, 9], [4, 8, 12]).dim(8).trials(2);
    let cells = sweep.noise(0.5).as_printed(true).test_points(30).seed(4).run(|_| true).unwrap();
    assert_eq!(printed["cells"], serde_json::json!(cells));
}

#[test]
fn the_shards_rows_are_the_whole_run_s() {
    let scratch = Scratch::new();
    scratch.run(&format!("{SMALL} -o whole"));
    let mut rows = Vec::new();
    for shard in 1..=3 {
        scratch.run(&format!("{SMALL} --shard {shard}/3 -o part"));
        let part = scratch.csv("part").rows;
        assert!(!part.is_empty());
        rows.extend(part);
    }
    let mut whole = scratch.csv("whole").rows;
    rows.sort();
    whole.sort();
    assert_eq!((whole.len(), rows), (6, whole));
}

#[test]
fn progress_is_resumed_or_discarded_but_never_mixed() {
    let scratch = Scratch::new();
    let earlier = Sweep::new(2, 2, [3], [4]).dim(8).resume_file(scratch.path("a.csv.resume"));
    earlier.run(|_| true).unwrap();
    scratch.fails(1, &format!("{SMALL} --seed 1 -o a.csv"), "its seed is 0");
    assert!(scratch.run(&format!("{SMALL} -o a.csv")).stderr.contains("resuming"));
    assert!(!scratch.path("a.csv.resume").exists());
    scratch.write("b.csv.resume", "something else\n");
    scratch.run(&format!("{SMALL} --restart -o b.csv"));
    assert_eq!(scratch.read("a.csv"), scratch.read("b.csv"));
}

#[test]
fn bad_flags_are_named() {
    let scratch = Scratch::new();
    for list in ["9:5", "5:9:0", "5,,9", "1:2:3:4", "0", "1:99999999999"] {
        let line = format!("sweep --true-rank 2 --rank 2 --samples 5 --tasks {list} -o a");
        scratch.fails(2, &line, "--tasks");
    }
    scratch.fails(2, &format!("{SMALL} --shard 0/2 -o a"), "from 1 to N");
    scratch.fails(2, "sweep --true-rank 2 --rank 51 --samples 5 --tasks 5 -o a", "rank is 51");
    scratch.fails(1, &format!("{SMALL} -o missing/a"), "missing");
    assert_eq!(std::fs::read_dir(scratch.path(".")).unwrap().count(), 0);
}
