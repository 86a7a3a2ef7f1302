//! Ways of saving a table that must all read alike.

use mtrl_data::ColumnKind;
use mtrl_io::{Decimal, ReadOptions, Reader};

use crate::{CLEAN, SHOWN, options, read, read_with, show};

fn each_line(change: impl Fn(usize, &str) -> String) -> String {
    CLEAN.lines().enumerate().map(|(i, line)| change(i, line) + "\n").collect()
}

#[test]
fn harmless_differences_change_nothing_and_say_nothing() {
    let european = CLEAN.replace(',', ";").replace('.', ",");
    for text in [
        CLEAN.to_owned(),
        CLEAN.trim_end().to_owned(),
        format!("\u{feff}{CLEAN}"),
        format!("\n\n{CLEAN}\n,,,\n  \n\u{1a}"),
        format!("sep=;\n{european}"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', "\r\r\n"),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', "|"),
        CLEAN.replace(',', " , "),
        CLEAN.replace(",,", ",NA,").replace(',', "   "),
        CLEAN.replace(",,", ",NaN,"),
        CLEAN.replace(",,", ",#N/A,"),
        CLEAN.replace('é', "e\u{301}"),
        CLEAN.replace("-2", "\u{2212}２"),
        CLEAN.replace("0.25", "2.5E-01"),
        CLEAN.replace("1234.5", "\"1,234.5\""),
        CLEAN.replace("1234.5", "1'234.5"),
        european.replace("1234", "1.234"),
        european.replace("1234", "1\u{202f}234"),
        european.clone(),
        each_line(|_, line| format!("\"{}\"", line.replace(',', "\",\"").replace('.', ","))),
    ] {
        let (table, notices) = read(&text).unwrap_or_else(|error| panic!("{text:?}: {error}"));
        assert_eq!((show(&table).as_str(), notices.as_str()), (SHOWN, ""), "{text:?}");
    }
}

#[test]
fn what_is_left_out_is_reported() {
    let indexed = |name: &str| {
        each_line(|i, line| if i == 0 { format!("{name}{line}") } else { format!("{i},{line}") })
    };
    for (text, notice) in [
        (format!("Results\n\n{CLEAN}"), "line 3: took this row as the header"),
        (format!("\"Q3\" results,,,\n,,,\n{CLEAN}"), "line 3: took"),
        (format!("Exported,2024\n# by hand; checked\n{CLEAN}"), "line 3: took"),
        (format!("Who,Measured,,\n{CLEAN}"), "line 2: took"),
        (format!("```csv\n{CLEAN}```\n"), "line 2: took"),
        (format!("{CLEAN}Total,4.75,1232.5,\n\n"), "line 5: left out this row"),
        (indexed(","), "left out column 1"),
        (indexed("\"\","), "left out column 1"),
        (indexed("Unnamed: 0,"), "left out column 1"),
        (indexed(""), "left out column 1"),
    ] {
        let (table, notices) = read(&text).unwrap_or_else(|error| panic!("{text:?}: {error}"));
        assert_eq!(show(&table), SHOWN, "{text:?}");
        assert!(notices.contains(notice), "{text:?}: {notices}");
    }
}

#[test]
fn the_habits_of_r_and_numpy() {
    let expected = options(|o| o.expected = vec!["task".into(), "y".into()]);
    for text in
        ["\"task\" \"y\"\n\"row\" \"a\" 1\n", "\"task\",\"y\"\n\"9\",\"a\",1\n", "# task,y\na,1\n"]
    {
        assert_eq!(show(&read_with(text, &expected).unwrap().0), "task: \"a\"\ny: 1", "{text}");
    }
    assert_eq!(read_with("# of visits,y\n2,1\n", &expected).unwrap().0.names()[0], "# of visits");
    assert!(read("\"task\",\"y\"\n\"a\",1,5\n").unwrap_err().contains("3 cells"));
}

#[test]
fn a_task_may_be_called_total() {
    for tail in ["Total,9,1,tea\n", "Total,4.75,1232.5,tea\nb,1,1,tea\n"] {
        let (table, _) = read(format!("{CLEAN}{tail}")).unwrap();
        assert_eq!(table.n_rows(), 3 + tail.lines().count());
    }
}

#[test]
fn a_column_that_is_left_out_can_still_fill_a_row_or_label_a_total() {
    let rows = format!("skip,x\n{}", "7.5,2\n".repeat(1500));
    let (table, notices) = read(format!("{rows}Total,3000\n")).unwrap();
    assert_eq!(table.n_rows(), 1500);
    assert!(notices.contains("totals the rows above"), "{notices}");
    let (table, _) = read(format!("{rows},\n8,\n9 in total,3000\n")).unwrap();
    assert_eq!(table.n_rows(), 1502);
}

#[test]
fn encodings() {
    let units = |text: &str, bytes: fn(u16) -> [u8; 2]| {
        text.encode_utf16().flat_map(bytes).collect::<Vec<_>>()
    };
    for text in [CLEAN.to_owned(), format!("\u{feff}{CLEAN}")] {
        for order in [u16::to_le_bytes, u16::to_be_bytes] {
            assert_eq!(show(&read(units(&text, order)).unwrap().0), SHOWN);
        }
    }
    let (table, notices) = read(CLEAN.chars().map(|c| c as u8).collect::<Vec<_>>()).unwrap();
    assert_eq!(show(&table), SHOWN);
    assert!(notices.contains("line 2") && notices.contains("Windows-1252"), "{notices}");

    let japanese = options(|o| o.encoding = Some("shift_jis".into()));
    let (table, _) = read_with(b"task,y\n\x83\x7c,1\n", &japanese).unwrap();
    assert_eq!(show(&table), "task: \"ポ\"\ny: 1");
    let error = read_with(b"task,y\n\x83,1\n", &japanese).unwrap_err();
    assert!(error.contains("line 2: this is not valid Shift_JIS"), "{error}");
}

#[test]
fn settings_settle_what_is_ambiguous() {
    let text = "task;y\na;1.234\nb;12.500\n";
    assert!(read(text).unwrap_err().contains("--decimal"));
    let with = |decimal| show(&read_with(text, &options(|o| o.decimal = Some(decimal))).unwrap().0);
    assert!(with(Decimal::Point).ends_with("1.234 12.5"));
    assert!(with(Decimal::Comma).ends_with("1234 12500"));

    let (table, notices) = read("task,y\na,\"1,234\"\nb,0.5\n").unwrap();
    assert!(show(&table).ends_with("1234 0.5") && notices.contains("read `1,234` as 1234"));

    let missing = options(|o| o.missing = vec!["-999".into(), "refused".into()]);
    let text = format!("task,x\n{}", "a,-999.0\na,refused\na,1\n".repeat(2000));
    let (table, _) = read_with(text, &missing).unwrap();
    assert!((0..6000).all(|row| table.columns()[1].is_missing(row) == (row % 3 < 2)));

    let text = "a,b\r\ntask,y\r\nc,1\r\n";
    for settings in [
        options(|o| o.header_row = Some(2)),
        options(|o| o.expected = vec!["Task".into(), "y".into()]),
    ] {
        let (table, _) = read_with(text, &settings).unwrap();
        assert_eq!((show(&table).as_str(), table.place(0).number()), ("task: \"c\"\ny: 1", 3));
    }
}

#[test]
fn categories_that_resemble_numbers_stay_text() {
    let (table, _) = read(
        "term,place,age,pain,flag\n36 months,1st,18-24,None,TRUE\n60 months,2nd,25-34,Mild,false\n",
    )
    .unwrap();
    let shown = show(&table);
    assert!(
        shown.contains("\"36 months\"") && shown.contains("\"2nd\"") && shown.contains("\"18-24\"")
    );
    assert!(shown.ends_with("pain: \"None\" \"Mild\"\nflag: 1 0"), "{shown}");
    assert_eq!(show(&read("task\nNew York\nArea 51\nLos Angeles\n").unwrap().0).lines().count(), 1);
}

#[test]
fn a_target_keeps_the_spelling_of_its_classes() {
    let (table, _) = read(format!("task,y\n{}a,+1\n", "a,-1.0\n".repeat(3000))).unwrap();
    assert_eq!((table.spelling(1, -1.0), table.spelling(1, 1.0)), (Some("-1.0"), Some("+1")));
    assert!(show(&read("task,y\na,0\na,0\na,event\n").unwrap().0).ends_with("\"0\" \"event\""));
    assert!(show(&read("task,y\na,TRUE\na,FALSE\n").unwrap().0).ends_with("\"TRUE\" \"FALSE\""));
}

#[test]
fn a_column_can_be_read_and_also_kept_as_written() {
    let text = format!("id,x\n{}", "007,1.50\n".repeat(3000));
    let reader = Reader::new(text.as_bytes(), "t", &ReadOptions::default()).unwrap();
    let chunks = reader.select_and_keep(&[ColumnKind::Skip, ColumnKind::Number], &[1, 0]);
    let chunk = chunks.unwrap().next_chunk().unwrap().unwrap();
    assert_eq!(show(&chunk.table.select(&[2999])), "x: 1.5");
    assert_eq!((chunk.kept[0].get(2999), chunk.kept[1].get(2999)), (Some("1.50"), Some("007")));
}

#[test]
fn padding_may_stand_around_quotes_and_mix_spaces_with_tabs() {
    for text in [
        "task, x, z\n \"a, b\" , 1,\t\"c\td\ne\"\nf, 2, 5\" pipe\n",
        "task  x\tz\n\"a, b\"\t1  \"c\td\ne\"\n  f \t 2 \"5\"\" pipe\" \n",
    ] {
        let settings = options(|o| o.separator = Some(text.as_bytes()[4]));
        let (table, _) = read_with(text, &settings).unwrap();
        let expected = r#"task: "a, b" "f"
x: 1 2
z: "c\td\ne" "5\" pipe""#;
        assert_eq!((show(&table).as_str(), table.place(1).number()), (expected, 4), "{text}");
    }
}
