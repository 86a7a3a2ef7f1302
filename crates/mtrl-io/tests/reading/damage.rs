//! Seeded properties: damage never panics, chunks do not matter, and writing reads back.

use std::sync::LazyLock;

use mtrl_data::{Column, ColumnKind, Table};
use mtrl_io::{Reader, Writer};
use parquet::basic::Compression;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::binary::{gzip, parquet, workbook};
use crate::{CLEAN, options, read, show, start};

static FILES: LazyLock<[Vec<u8>; 6]> = LazyLock::new(|| {
    [
        format!("Title\r\n{CLEAN}\"a\nb\",\"1,000.5\",2,\"\"\"\"\nTotal,1005.25,1234.5,\n").into(),
        CLEAN.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        gzip(CLEAN.as_bytes()),
        workbook(&[("s", CLEAN)]),
        parquet(Compression::UNCOMPRESSED),
        parquet(Compression::SNAPPY),
    ]
});

/// Everything that a caller can see of a read.
fn outcome(table: &Table, notices: &str) -> String {
    let places: Vec<_> = (0..table.n_rows()).map(|row| table.place(row).number()).collect();
    format!("{}\n{places:?}\n{notices}", show(table))
}

fn in_chunks(bytes: &[u8], rows: usize) -> Result<String, String> {
    let mut chunks = start(bytes, &options(|_| {})).map_err(|e| e.to_string())?.chunk_rows(rows);
    let mut table = Table::default();
    while let Some(chunk) = chunks.next_chunk().map_err(|e| e.to_string())? {
        assert!(chunk.table.n_rows() <= rows);
        table.append(chunk.table).unwrap();
    }
    Ok(outcome(&table, &chunks.take_notices().join("\n")))
}

fn whole(bytes: &[u8]) -> Result<String, String> {
    read(bytes).map(|(table, notices)| outcome(&table, &notices))
}

fn cell() -> impl Strategy<Value = &'static str> {
    select(
        &[
            "1",
            "-2.5",
            "1e3",
            " 4 ",
            "007",
            "1.234",
            "\"1,234\"",
            "\"2,5\"",
            "",
            "NA",
            "None",
            "inf",
            "nan",
            "tea",
            "Total",
            "\"a\nb\"",
            "1x",
            "true",
            "é",
            "$5",
            "\"",
        ][..],
    )
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1500,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn damage_gives_a_finite_table_or_an_error_that_names_the_file(
        file in 0..6usize,
        edits in prop::collection::vec(
            (any::<Index>(), 0..8, prop_oneof![any::<u8>(), select(&b",;\"\r\n\0 "[..])]),
            1..4,
        ),
    ) {
        let mut bytes = FILES[file].clone();
        for (at, edit, byte) in edits {
            let at = at.index(bytes.len());
            match edit {
                0 => bytes.truncate(at + 1),
                1 => bytes.insert(at, byte),
                _ => bytes[at] = byte,
            }
        }
        match read(&bytes) {
            Ok((table, _)) => for column in table.columns() {
                prop_assert!(!matches!(column, Column::Numbers(v) if v.iter().any(|x| x.is_infinite())));
            },
            Err(error) => prop_assert!(["t:", "t,", "cannot read t:"].iter().any(|s| error.starts_with(s))),
        }
        prop_assert_eq!(in_chunks(&bytes, 2), whole(&bytes));
    }

    /// The odd rows come after the sample, where numbers are read by the fast path.
    #[test]
    fn chunks_change_nothing(
        usual in select(&["a,1,0.5\n", "a,no,\n", "a,,tea\n"][..]),
        count in select(&[0, 3, 3, 3, 3, 1001][..]),
        odd in prop::collection::vec([cell(), cell(), cell()], 1..4),
        rows in 1..400usize,
    ) {
        let odd: String = odd.iter().map(|row| row.join(",") + "\r\n").collect();
        let text = format!("task,y,x\n{}{odd}", usual.repeat(count));
        prop_assert_eq!(in_chunks(text.as_bytes(), rows), whole(text.as_bytes()));
    }

    #[test]
    fn what_is_written_reads_back_here_and_in_the_csv_crate(
        rows in prop::collection::vec(
            ("[a-z=+\"]([ a-z,;\t\"\r\n]{0,6}[a-z\"])?", prop::num::f64::NORMAL | prop::num::f64::SUBNORMAL),
            1..6,
        ),
    ) {
        let mut bytes = Vec::new();
        let mut writer = Writer::new(&mut bytes, "t").raw(true);
        writer.text("name").text("x").end_row().unwrap();
        for (text, value) in &rows {
            writer.text(text).number(*value).end_row().unwrap();
        }
        writer.finish().unwrap();
        let theirs: Vec<(String, f64)> =
            csv::Reader::from_reader(&bytes[..]).deserialize().map(Result::unwrap).collect();
        prop_assert_eq!(&theirs, &rows);
        let reader = Reader::new(&bytes[..], "t", &options(|_| {})).unwrap();
        let table = reader.select(&[ColumnKind::Id, ColumnKind::Number]).unwrap().read_all(|_| {}).unwrap();
        let texts = Column::Text(rows.iter().map(|row| Some(&row.0)).collect());
        prop_assert_eq!(table.columns(), [texts, Column::Numbers(rows.iter().map(|row| row.1).collect())]);
    }
}

/// Shifting the file a byte at a time puts the edge of the reader's buffer everywhere in a row.
#[test]
fn the_buffer_may_end_anywhere() {
    let row = "\"a\"\"\r\nb\",-12.5e1,é\r\n";
    for shift in 0..row.len() {
        let text = format!("task,x,z{}\r\n{}", " ".repeat(shift), row.repeat(14_000));
        let (table, notices) = read(text).unwrap();
        assert_eq!((table.n_rows(), table.place(13_999).number(), &*notices), (14_000, 28_000, ""));
        assert_eq!(table.columns(), table.select(&[0; 14_000]).columns());
        assert!(show(&table.select(&[0])).contains("x: -125"));
    }
}
