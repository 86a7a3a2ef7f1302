//! No false assurance: convergence, limits, signals and resumed work.

use mtrl_experiments::Sweep;
use mtrl_linalg::Random;

use crate::util::Scratch;

const LINEAR: &str = "simulate --environment linear --true-rank 1 --noise 0.5";

#[test]
fn a_fit_has_converged_only_if_its_duality_gap_says_so() {
    let scratch = Scratch::new();
    let mut random = Random::new(0, &[]);
    let row = |row: usize| {
        let (x, seconds) = (random.normal(), 1.7e9 + 3e7 * random.normal().round());
        format!("{},{x},{seconds},{}\n", row % 10, u8::from(x + random.normal() > 0.0))
    };
    scratch.write("t.csv", format!("task,x,time,y\n{}", (0..200).map(row).collect::<String>()));
    for model in ["independent", "pooled", "shared-offset --shared-penalty 0.1"] {
        for loss in ["squared", "logistic"] {
            let line = format!("fit t.csv --model {model} --loss {loss} --penalty 0.01 -o m.json");
            assert_eq!(scratch.json(&line)["converged"], true, "{line}");
            let raw = scratch.json(&format!("{line} --no-standardize"));
            let gap = raw["duality_gap"].as_f64().unwrap();
            assert!(raw["converged"] == false || gap <= 1e-5, "{line}: a gap of {gap}");
        }
    }
}

#[test]
fn a_rank_above_the_features_is_refused_only_where_it_means_nothing() {
    let scratch = Scratch::new();
    scratch.run(&format!("{LINEAR} --dim 5 --tasks 10 --samples 10 -o t.csv"));
    scratch.fails(2, "fit t.csv --rank 10000 -o m.json", "must be at most 6");
    scratch.run("fit t.csv --model sparse-coding --rank 8 --head-norm 1 -o m.json");
}

#[test]
fn landmarks_have_one_limit() {
    let scratch = Scratch::new();
    let fit = "fit t.csv --model kernel --rank 1 --head-norm 1 --bandwidth 1 -o m.json --landmarks";
    scratch.run(&format!("{LINEAR} --dim 2 --tasks 5 --samples 10 -o t.csv"));
    scratch.run(&format!("{fit} 2000000"));
    let most = mtrl_model::limits::MAX_LANDMARKS;
    scratch.run(&format!("{LINEAR} --dim 2 --tasks 1 --samples {} -o t.csv", most + 1));
    let refusal = scratch.command(&format!("{fit} {}", most + 1)).assert().failure();
    let stderr = String::from_utf8_lossy(&refusal.get_output().stderr);
    // A small machine runs out of memory first.
    assert!(stderr.contains("from 1 to 10000") || stderr.contains("GB of memory"), "{stderr}");
}

#[test]
fn progress_that_was_altered_or_made_by_other_solvers_is_refused() {
    let scratch = Scratch::new();
    let line = "sweep --dim 8 --true-rank 2 --rank 2 --tasks 3 --samples 4 --trials 2 -o a.csv";
    let earlier = Sweep::new(2, 2, [3], [4]).dim(8).trials(2);
    earlier.resume_file(scratch.path("a.csv.resume")).run(|_| true).unwrap();
    let good = scratch.read("a.csv.resume");
    let header: serde_json::Value = serde_json::from_str(good.lines().next().unwrap()).unwrap();
    let solvers = format!("\"solvers\":{}", header["solvers"]);
    for (from, to, flags, words) in [
        ("\"mtl\":0.", "\"mtl\":0.0", "", "line 2 is damaged or was altered"),
        ("\"seed\":0", "\"seed\":1", "--seed 1", "line 2 is damaged or was altered"),
        (&solvers, "\"solvers\":1", "", "written by other solvers"),
    ] {
        scratch.write("a.csv.resume", good.replacen(from, to, 1));
        scratch.fails(1, &format!("{line} {flags}"), words);
    }
    scratch.write("a.csv.resume", good);
    assert!(scratch.run(line).stderr.contains("resuming"));
}

#[cfg(unix)]
mod unix {
    use std::io::Write;
    use std::os::unix::fs::{MetadataExt, chown};
    use std::os::unix::process::ExitStatusExt;
    use std::process::{Command, Stdio};
    use std::time::{Duration, Instant};

    use super::{LINEAR, Scratch};

    /// `mtrl line` in a shell that has first run `setup`.
    fn after(scratch: &Scratch, setup: &str, line: &str) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", &format!("{setup}; exec \"$0\" {line}"), env!("CARGO_BIN_EXE_mtrl")]);
        command.current_dir(scratch.path("."));
        command
    }

    fn temporary_files(scratch: &Scratch) -> usize {
        let names =
            std::fs::read_dir(scratch.path(".")).unwrap().map(|entry| entry.unwrap().path());
        names.filter(|path| path.extension().is_some_and(|ending| ending == "tmp")).count()
    }

    #[test]
    fn a_signal_leaves_the_old_output_and_no_temporary_file() {
        let scratch = Scratch::new();
        scratch.run(&format!("{LINEAR} --dim 1 --tasks 5 --samples 10 -o t.csv"));
        scratch.run("fit t.csv --model pooled -o m.json");
        scratch.write("out.csv", "old");
        for signal in [2, 15] {
            let mut command = after(&scratch, ":", "predict m.json - -o out.csv");
            let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
            // More than a pipe holds, so the command has begun its output by the time this is done.
            let mut input = child.stdin.take().unwrap();
            write!(input, "task,x1\n{}", "0,0.5\n".repeat(500_000)).unwrap();
            assert_eq!(temporary_files(&scratch), 1);
            let kill = format!("kill -{signal} {}", child.id());
            assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
            // A test that is run in the background inherits an order to ignore interrupts.
            let ignores = Command::new("sh").args(["-c", &format!("kill -{signal} $$")]).status();
            if ignores.unwrap().success() {
                drop(input);
                assert!(child.wait().unwrap().success());
                scratch.write("out.csv", "old");
                continue;
            }
            assert_eq!(child.wait().unwrap().signal(), Some(signal));
            assert_eq!((temporary_files(&scratch), &*scratch.read("out.csv")), (0, "old"));
        }
    }

    #[test]
    fn a_replaced_output_keeps_its_owner() {
        let scratch = Scratch::new();
        scratch.write("t.csv", "old");
        // Only root can give a file away. For anyone else its owner is the user.
        let _ = chown(scratch.path("t.csv"), Some(1234), Some(4321));
        let owner = || scratch.path("t.csv").metadata().map(|own| (own.uid(), own.gid())).unwrap();
        let before = owner();
        scratch.run(&format!("{LINEAR} --dim 1 --tasks 5 --samples 10 -o t.csv"));
        assert_eq!(owner(), before);
    }

    #[test]
    #[cfg_attr(not(target_os = "linux"), ignore = "only Linux enforces the limit")]
    fn oversized_requests_are_refused_in_a_gigabyte_of_address_space() {
        let scratch = Scratch::new();
        scratch.run(&format!("{LINEAR} --dim 2 --tasks 1000 --samples 200 --decimals 3 -o t.csv"));
        let lines = (0..40_000).map(|row| format!("{},{},c{}\n", row % 9, row % 7, row % 5000));
        scratch.write("levels.csv", format!("task,y,x\n{}", lines.collect::<String>()));
        let run = |line: &str| {
            let (start, line) = (Instant::now(), format!("{line} --threads 2 -o out"));
            let output = after(&scratch, "ulimit -v 1000000", &line).output().unwrap();
            assert!(start.elapsed() < Duration::from_secs(20), "{line}");
            (output.status.code(), String::from_utf8(output.stderr).unwrap())
        };
        for (line, words) in [
            ("fit t.csv --model kernel", "GB of memory"),
            ("fit t.csv --model kernel --landmarks 9000", "GB of memory"),
            ("fit t.csv --model network --layers 9000,9000", "GB of memory"),
            ("fit t.csv --model sparse-coding --rank 10000", "GB of memory"),
            ("fit levels.csv --model pooled", "GB of memory"),
            (&format!("{LINEAR} --dim 100 --tasks 1 --samples 2000000"), "GB of memory"),
            ("simulate --dim 100000 --true-rank 5000 --tasks 1 --samples 1", "GB of memory"),
            (&format!("{LINEAR} --dim 1000 --tasks 100000000000 --samples 1000"), "its disk has"),
            ("sweep --true-rank 2 --rank 2 --tasks 10000 --samples 500", "GB of memory"),
        ] {
            let (status, stderr) = run(line);
            assert!(matches!(status, Some(1 | 2)) && stderr.contains(words), "{line}: {stderr}");
        }
        assert_eq!(temporary_files(&scratch), 0);
        assert_eq!(run("fit t.csv --model pooled --penalty 1").0, Some(0));
    }
}
