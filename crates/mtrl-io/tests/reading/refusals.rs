//! Bad input gets an error with the place and the cause.

use mtrl_io::limits;

use crate::{options, read, read_with};

#[track_caller]
fn refused(bytes: impl AsRef<[u8]>, part: &str) {
    let error = read(bytes).map(|_| ()).expect_err(part);
    assert!(error.contains(part), "{error}");
}

#[test]
fn malformed_rows() {
    refused("", "t: it is empty");
    refused(" \n,,\n", "t: it is empty");
    refused("task,x,x\na,1,2\n", "line 1: columns 2 and 3 are both named `x`");
    refused("0,1,1\n0,2,3\n", "needs a row of column names");
    refused(
        "task,y\r\n\r\n\"a\r\nb\",1\r\n\"c,2\r\nd,3\r\n",
        "line 5: a double quote opens a cell and is never closed",
    );
    refused("task,y\na,0\n\"b,1\nc,2\n\"d\",3\n", "line 3: a double quote opens a cell but");
    refused("task,y,x\na,1,2\na,1\na,3,4\n", "line 3: this row has 2 cells, but the header has 3");
    refused("task,y,x\na,1,2\na,1,5,\na,3,4\n", "line 3: this row has 4 cells");
    refused("task,y,x\na,1,5,2\nb,2,5,3\nc,3,5,4\n", "line 2: this row has 4 cells");
    refused("task,y\na,1\nb,2\ntask,y\nc,3\n", "line 4, column `y`: the header appears again");
    refused("task,y,x\n,kg,m\na,1,2\nb,2,3\nc,3,3\n", "row of units");
}

#[test]
fn stray_text_among_numbers_is_never_a_category() {
    for cell in ["\"12,5 kg\"", "inf", "-Infinity", "1e999", "\"12,5\"", "#DIV/0!", "1.2.3", "-"] {
        for (before, after) in [(0, 5), (3, 3), (5000, 0)] {
            let rows = |count| "a,0.5\n".repeat(count);
            let text = format!("task,x\n{}a,{cell}\n{}", rows(before), rows(after));
            refused(
                text,
                &format!("line {}, column `x`: `{}`", before + 2, cell.trim_matches('"')),
            );
        }
    }
    let late = format!("task,x\n{}{}", "a,unknown\n".repeat(1500), "a,2.5\n".repeat(2000));
    refused(late, "line 2, column `x`: `unknown` is not a number, but most");
    refused("task,x\na,$1.50\na,$2\n", "remove the unit");
    refused("task,x\na,0\na,1\na,2\na,3+\n", "name the column with --categorical");
    refused("task,x\na,5%\na,7%\n", "--categorical");
    refused("task,x\na,(1.5)\na,2\na,3\n", "leading minus");
    refused(
        (0..20).fold("task,x\n".to_owned(), |text, i| text + &format!("a,{i} kg\n")),
        "remove the unit",
    );
}

#[test]
fn other_formats_are_named() {
    refused("[\n {\"task\": 1}]", "JSON");
    refused("<!DOCTYPE html><p>", "HTML");
    refused([0xd0, 0xcf, 0x11, 0xe0, 0], ".xls");
    refused(Vec::from_iter(0..=255), "not text");
}

#[test]
fn limits_are_stated() {
    refused(
        format!("task,y\na,{}\n", "x".repeat(limits::LINE_BYTES)),
        "line 2: this line is longer than 16 MiB",
    );
    refused(
        format!("task,y\n\"a,1\n{}", "b,2\n".repeat(limits::LINE_BYTES / 2)),
        "line 2: a double quote",
    );
    refused(
        format!("{}\n", "x,".repeat(limits::COLUMNS + 1)).repeat(2),
        "more than 100000 columns",
    );
    let small = options(|o| o.max_memory = Some(1_000_000));
    let error = read_with(format!("task,y\n{}", "a,1\n".repeat(200_000)), &small).unwrap_err();
    assert!(error.contains("more than 1 MB of memory"), "{error}");
}
