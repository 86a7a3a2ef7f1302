//! Damaged inputs are refused with their place, and outputs are whole or absent.

use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};

use crate::samples::{FIXED, sample};
use crate::util::{Csv, Scratch, real_data};

#[test]
fn a_european_export_on_stdin_gives_the_same_model() {
    let scratch = Scratch::fitted(&sample());
    let indexed =
        sample().add("", |i| i.to_string()).only(&["", "task", "y", "x1", "x2", "colour"]);
    let text = indexed.text().replace(',', ";").replace('.', ",").replace('\n', "\r\n");
    let bytes: Vec<u8> =
        format!("\u{feff}Survey\r\n\r\n{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    scratch.command(&format!("fit - -o other {FIXED}")).write_stdin(bytes).assert().success();
    assert_eq!(scratch.read("other"), scratch.read("model"));
}

#[test]
fn real_tables_survive_a_european_export() {
    for name in ["school.csv", "parkinsons.csv", "personality.csv"] {
        let Some(path) = real_data(name) else { continue };
        let (scratch, text) = (Scratch::new(), fs::read_to_string(path).unwrap());
        scratch.write("plain", &text);
        scratch.write("european", text.replace(',', ";").replace('.', ","));
        let rows = scratch.json("fit plain -o a --model pooled --penalty 1")["rows"].clone();
        scratch.run("fit european -o b --model pooled --penalty 1");
        assert_eq!(rows, text.lines().count() - 1);
        assert!(scratch.read("a") == scratch.read("b"), "{name}");
    }
}

#[test]
fn malformed_tables_are_refused_with_the_place() {
    let scratch = Scratch::fitted(&sample());
    for (text, words) in [
        (sample().set("colour", 3, "\"red").text(), "t, line 5: a double quote"),
        (sample().text() + "a,1\n", "t, line 62: this row has 2 cells"),
        (String::new(), "t: it is empty"),
        (
            sample().add("x1", |_| "0".into()).text(),
            "t, line 1: columns 3 and 6 are both named `x1`",
        ),
    ] {
        scratch.write("t", text);
        for line in
            ["fit t -o out", "predict model t -o out", "adapt model t -o out", "score model t"]
        {
            scratch.fails(1, line, words);
        }
        assert!(!scratch.path("out").exists());
    }
    scratch.write("t", sample().pick([]).text());
    scratch.fails(1, "fit t -o out", "t: there are no rows");
    assert_eq!(scratch.run("predict model t").stdout, "task,prediction\n");
    scratch.fails(1, "fit absent -o out", "cannot read absent");
}

#[test]
fn damaged_models_are_refused() {
    let scratch = Scratch::fitted(&sample());
    let model = scratch.read("model");
    for (text, words) in [
        (model[..model.len() / 2].to_owned(), "cut short"),
        (model.replacen("\"x1\"", "\"x3\"", 1), "changed"),
        (model.replacen("\"format\":3", "\"format\":99", 1), "upgrade"),
        (sample().text(), "not an mtrl model"),
    ] {
        scratch.write("bad", text);
        for line in ["predict bad train.csv", "inspect bad", "adapt bad train.csv -o out"] {
            scratch.fails(1, line, words);
        }
    }
}

#[test]
fn inputs_are_never_overwritten_and_outputs_are_checked_first() {
    let scratch = Scratch::fitted(&sample());
    let before = [scratch.read("train.csv"), scratch.read("model")];
    for line in [
        "fit train.csv -o ./train.csv",
        "predict model train.csv -o train.csv",
        "transform model train.csv -o model",
        "adapt model train.csv --replace -o model",
        "inspect model --coefficients model",
    ] {
        scratch.fails(1, line, "it is the input");
    }
    assert_eq!(before, [scratch.read("train.csv"), scratch.read("model")]);
    // The table does not exist either, so this error came before any reading.
    scratch.fails(1, "fit absent.csv -o nowhere/model", "the folder nowhere does not exist");
    scratch.fails(1, "predict model train.csv -o out.xlsx", ".csv");
}

fn mtrl(scratch: &Scratch, line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_mtrl"));
    command.current_dir(scratch.path(".")).args(line.split_whitespace());
    command
}

#[test]
fn a_run_killed_while_writing_leaves_the_old_file() {
    let scratch = Scratch::fitted(&sample());
    scratch.write("out", "old");
    let mut child = mtrl(&scratch, "predict model - -o out").stdin(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    stdin.write_all(b"task,x1,x2,colour\n").unwrap();
    let has_written = || {
        let files = fs::read_dir(scratch.path(".")).unwrap().map(Result::unwrap);
        files.into_iter().any(|file| file.metadata().unwrap().len() > 100_000)
    };
    // Output appears while stdin is still open, which also shows that predict streams.
    let streamed = (0..100).any(|_| {
        stdin.write_all("a,1,2,red\n".repeat(20_000).as_bytes()).unwrap();
        has_written()
    });
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(streamed);
    assert_eq!(scratch.read("out"), "old");
}

/// A limit on file size makes writes fail as a full disk does.
#[cfg(unix)]
#[test]
fn a_failed_write_is_an_error_and_leaves_the_old_file() {
    let scratch = Scratch::fitted(&sample());
    scratch.write("out", "old");
    for line in [format!("fit train.csv {FIXED}"), "predict model train.csv".into()] {
        let script = format!("trap '' XFSZ; ulimit -f 0; exec \"$0\" {line} -o out");
        let mut shell = Command::new("sh");
        shell.current_dir(scratch.path(".")).args(["-c", &script, env!("CARGO_BIN_EXE_mtrl")]);
        let output = shell.env_remove("LLVM_PROFILE_FILE").output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert!(String::from_utf8_lossy(&output.stderr).contains("error: cannot write out: "));
        assert_eq!(scratch.read("out"), "old");
        assert_eq!(fs::read_dir(scratch.path(".")).unwrap().count(), 3);
    }
}

#[test]
fn a_closed_pipe_ends_predictions_quietly() {
    let scratch = Scratch::fitted(&sample());
    for line in ["predict model train.csv", "inspect model --coefficients -", "inspect model"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = mtrl(&scratch, line).stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), output.stderr.len()), (Some(0), 0), "{line}");
    }
}

#[test]
fn formulas_stay_text_and_numbers_stay_numbers() {
    let table = sample().change("task", |i, _| ["=1+1", "<b>", "-1"][i % 3].into());
    let scratch = Scratch::fitted(&table);
    let tasks = |line: &str| Csv::parse(&scratch.run(line).stdout).column("task")[..3].join(" ");
    assert_eq!(tasks("predict model train.csv"), "'=1+1 <b> -1");
    assert_eq!(tasks("transform model train.csv"), "'=1+1 <b> -1");
    assert_eq!(tasks("predict model train.csv --raw"), "=1+1 <b> -1");
    assert_eq!(tasks("inspect model --coefficients -"), "-1 <b> '=1+1");
    assert!(scratch.predict(&table).0.numbers("prediction")[0] < 0.0);
}

#[test]
fn compressed_and_tabbed_outputs_read_back() {
    let scratch = Scratch::fitted(&sample());
    let keep = "--keep x1,x2,colour";
    scratch.run(&format!("predict model train.csv {keep} -o out.tsv"));
    scratch.run(&format!("predict model out.tsv {keep} -o out.csv.gz"));
    assert!(scratch.read("out.tsv").starts_with("task\tprediction\tx1"));
    assert_eq!(fs::read(scratch.path("out.csv.gz")).unwrap()[..2], [0x1f, 0x8b]);
    assert_eq!(
        scratch.run("predict model out.csv.gz").stdout,
        scratch.run("predict model train.csv").stdout
    );
}

#[test]
fn predict_answers_every_row_and_fit_drops_only_a_total() {
    let scratch = Scratch::new();
    scratch.write("t.csv", "task,x,y\na,1,2\na,2,4\nb,3,9\nSummerville,2,5\n");
    assert_eq!(scratch.json("fit t.csv --model pooled -o m.json")["rows"], 4);
    for last in ["Summerville", "Total", "Mean"] {
        scratch.write("new.csv", format!("task,x\na,2.5\nb,2.5\nb,2.5\n{last},2.5\n"));
        let predicted = crate::util::Csv::parse(&scratch.run("predict m.json new.csv").stdout);
        assert_eq!(predicted.column("task"), ["a", "b", "b", last]);
    }
}

#[test]
fn tables_from_r_and_stata_are_read_as_meant() {
    let scratch = Scratch::new();
    let clean = "task,x,y,z\na,0.5,1.5,small\na,,2.5,\"5\"\" pipe\"\nb,1.5,4.5,\"3\"\"\"\nb,2.5,1.5,small\n";
    let model = |text: &str| {
        scratch.write("t.txt", text);
        scratch.run("fit t.txt --model pooled --penalty 1 -o m.json");
        scratch.read("m.json")
    };
    let spaced = r#""task" "x" "y" "z"
"r1" "a" 0.5 1.5 "small"
"r2" "a" NA 2.5 "5\" pipe"
"r3" "b" 1.5 4.5 "3\""
"r4" "b" 2.5 1.5 "small"
"#;
    let with =
        |separator| spaced.replace(' ', separator).replace(&format!("{separator}pipe"), " pipe");
    for text in [spaced.to_owned(), with(","), with("\t"), clean.replace(",,", ",.b,")] {
        assert_eq!(model(&text), model(clean), "{text}");
    }
    // Here the extra cell could also be the half of a number after its decimal comma.
    scratch.write("t.txt", "\"task\",\"x\",\"y\"\n\"a\",1,5,2\n\"b\",2,5,3\n\"c\",3,5,4\n");
    scratch.fails(1, "fit t.txt -o m.json", "R's row names");
}
