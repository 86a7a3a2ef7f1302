//! What shells and scripts rely on: exit statuses, pipes and completions.

use std::process::Command;

use crate::util::Scratch;

#[test]
fn bad_usage_exits_with_2() {
    let scratch = Scratch::new();
    scratch.fails(2, "", "Usage");
    scratch.fails(2, "completions csh", "bash");
}

#[test]
fn completions_know_the_commands() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let printed = Scratch::new().run(&format!("completions {shell}"));
        assert!(printed.stdout.contains("completions") && printed.stderr.is_empty(), "{shell}");
    }
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    for line in [["completions", "bash"], ["completions", "--help"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = Command::new(env!("CARGO_BIN_EXE_mtrl"));
        let output = command.args(line).stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), output.stderr.len()), (Some(0), 0), "{line:?}");
    }
}
