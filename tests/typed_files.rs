//! Parquet and xlsx: a file's own types, units, zones and metadata are the truth.

use std::io::{Cursor, Write};
use std::sync::Arc;

use arrow_array::types::{ArrowPrimitiveType, Decimal256Type, Int32Type, IntervalDayTimeType};
use arrow_array::*;
use mtrl_linalg::Random;
use parquet::arrow::ArrowWriter;
use parquet::file::metadata::{
    ColumnChunkMetaData, KeyValue, ParquetMetaDataReader, ParquetMetaDataWriter,
};
use parquet::file::properties::WriterProperties;
use rust_xlsxwriter::{ExcelDateTime, Format, Formula, Workbook, Worksheet};

use crate::util::{Csv, Scratch};

const ROWS: usize = 24;
const FIT: &str = "--model pooled --penalty 0.01 -o m.json";

fn rows<T>(cell: impl Fn(usize) -> T) -> Vec<T> {
    (0..ROWS).map(cell).collect()
}

fn task(row: usize) -> &'static str {
    ["a", "b", "c"][row / 8]
}

fn target(row: usize) -> f64 {
    (row % 3) as f64 + 0.125 * (row % 5) as f64
}

fn array(array: impl Array + 'static) -> ArrayRef {
    Arc::new(array)
}

fn write_columns(scratch: &Scratch, name: &str, columns: Vec<(&str, ArrayRef)>, index: &[&str]) {
    let pandas = serde_json::json!({"index_columns": index}).to_string();
    let properties = WriterProperties::builder()
        .set_dictionary_enabled(false)
        .set_key_value_metadata(Some(vec![KeyValue::new("pandas".into(), pandas)]));
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let mut writer =
        ArrowWriter::try_new(vec![], batch.schema(), Some(properties.build())).unwrap();
    writer.write(&batch).unwrap();
    scratch.write(name, writer.into_inner().unwrap());
}

fn labelled(x: ArrayRef) -> Vec<(&'static str, ArrayRef)> {
    let (task, y) = (StringArray::from(rows(task)), Float64Array::from(rows(target)));
    vec![("task", array(task)), ("y", array(y)), ("x", x)]
}

/// Writes `task`, `y` and `x` as `t.parquet`.
fn parquet(scratch: &Scratch, x: impl Array + 'static) {
    write_columns(scratch, "t.parquet", labelled(array(x)), &[]);
}

/// Writes `task`, `y` and `x` as `t.csv`.
fn csv(scratch: &Scratch, x: impl Fn(usize) -> String) {
    let lines = rows(|row| format!("{},{},{}\n", task(row), target(row), x(row)));
    scratch.write("t.csv", format!("task,y,x\n{}", lines.concat()));
}

/// Writes `task`, `y` and a category `x` as `t.xlsx`, with the changes of `edit`.
fn xlsx(scratch: &Scratch, edit: impl FnOnce(&mut Worksheet)) {
    let mut workbook = Workbook::new();
    let sheet = workbook.add_worksheet();
    sheet.write_row(1, 0, ["task", "y", "x"]).unwrap();
    sheet.write_column(2, 0, rows(task)).unwrap();
    sheet.write_column(2, 1, rows(target)).unwrap();
    sheet.write_column(2, 2, rows(|row| ["u", "v", "w"][row % 3])).unwrap();
    edit(sheet);
    scratch.write("t.xlsx", workbook.save_to_buffer().unwrap());
}

/// What a model that is fitted on `file` predicts for it, with `x` kept.
#[track_caller]
fn fitted(scratch: &Scratch, file: &str) -> Csv {
    scratch.run(&format!("fit {file} {FIT}"));
    predicted(scratch, file)
}

#[track_caller]
fn predicted(scratch: &Scratch, file: &str) -> Csv {
    Csv::parse(&scratch.run(&format!("predict m.json {file} --keep x --unknown-task error")).stdout)
}

/// The names of the features of `m.json`, with each level of a category.
fn features(scratch: &Scratch) -> Vec<String> {
    scratch.run("inspect m.json --coefficients c.csv");
    scratch.csv("c.csv").header.into_iter().filter(|n| n != "task" && n != "intercept").collect()
}

#[test]
fn times_and_durations_do_not_depend_on_their_unit() {
    let scratch = Scratch::new();
    let seconds = |row| 3600 * (2 + 7 * (row as i64 % 3));
    let scaled = |unit: i64| rows(|row| seconds(row) * unit);
    csv(&scratch, |row| format!("{:02}:00:00", seconds(row) / 3600));
    let expected = fitted(&scratch, "t.csv").rows;
    let milliseconds = rows(|row| 1000 * seconds(row) as i32);
    let intervals = milliseconds.iter().map(|part| IntervalDayTimeType::make_value(0, *part));
    for x in [
        array(IntervalDayTimeArray::from_iter_values(intervals)),
        array(Time32MillisecondArray::from(milliseconds)),
        array(Time64MicrosecondArray::from(scaled(1_000_000))),
        array(Time64NanosecondArray::from(scaled(1_000_000_000))),
        array(DurationSecondArray::from(scaled(1))),
        array(DurationMillisecondArray::from(scaled(1000))),
        array(DurationMicrosecondArray::from(scaled(1_000_000))),
        array(DurationNanosecondArray::from(scaled(1_000_000_000))),
    ] {
        write_columns(&scratch, "t.parquet", labelled(x.clone()), &[]);
        assert_eq!(predicted(&scratch, "t.parquet").rows, expected, "{}", x.data_type());
    }
    parquet(&scratch, DurationSecondArray::from(rows(|row| 21_600 * (row as i64 - 1))));
    let kept = fitted(&scratch, "t.parquet");
    // The apostrophe keeps a spreadsheet from running the first as a formula.
    assert_eq!([0, 10].map(|row| kept.column("x")[row]), ["'-1 days +18:00:00", "2 days 06:00:00"]);
    let as_target = scratch.json(&format!("fit t.parquet --target x {FIT}"));
    assert_eq!(as_target["loss"], "squared");
}

#[test]
fn months_and_bytes_are_refused() {
    let scratch = Scratch::new();
    parquet(&scratch, IntervalYearMonthArray::from(rows(|row| 1 + row as i32 % 3)));
    scratch.fails(1, &format!("fit t.parquet {FIT}"), "row 1, column `x`: a duration in months");
    parquet(&scratch, BinaryArray::from_iter_values(rows(|row| [1, 0, 1 + row as u8 % 3])));
    scratch.fails(1, &format!("fit t.parquet {FIT}"), "binary data cannot be read");
}

#[test]
fn single_precision_is_the_number_that_was_typed() {
    let scratch = Scratch::new();
    let x = |row: usize| [0.1f32, -999.9, 2.7][row % 3];
    csv(&scratch, |row| x(row).to_string());
    parquet(&scratch, Float32Array::from(rows(x)));
    let [text, typed] =
        ["t.csv", "t.parquet"].map(|file| fitted(&scratch, &format!("{file} --missing -999.9")));
    assert_eq!(typed.rows, text.rows);
    scratch.run(&format!("fit t.parquet --categorical x --missing -999.9 {FIT}"));
    assert_eq!(features(&scratch), ["x=0.1", "x=2.7"]);

    // A model that has the widened number as a name still knows it.
    csv(&scratch, |row| f64::from(x(row)).to_string());
    scratch.run(&format!("fit t.csv --task x --features task {FIT}"));
    assert_eq!(predicted(&scratch, "t.parquet").column("task")[0], "0.1");
}

#[test]
fn typed_text_is_text() {
    let scratch = Scratch::new();
    for levels in [["10", "20", "35"], ["APAC", "NA", "null"], ["1.5", "#REF!", "$5"]] {
        let cells = rows(|row| (row > 0).then_some(levels[row % 3]));
        let coded: DictionaryArray<Int32Type> = cells.iter().copied().collect();
        for x in [array(StringArray::from(cells)), array(coded)] {
            write_columns(&scratch, "t.parquet", labelled(x), &[]);
            scratch.run(&format!("fit t.parquet {FIT}"));
            assert_eq!(features(&scratch), levels.map(|level| format!("x={level}")));
        }
    }
}

#[test]
fn an_index_is_no_feature_unless_it_is_asked_for() {
    let scratch = Scratch::new();
    for name in ["__null_dask_index__", "__index_level_0__", "id"] {
        let mut columns = labelled(array(Float64Array::from(rows(|row| (row as f64).sin()))));
        columns.push((name, array(Int64Array::from(rows(|row| 3 * row as i64)))));
        write_columns(&scratch, "t.parquet", columns, &["task", name]);
        assert!(scratch.run(&format!("fit t.parquet {FIT}")).stderr.contains("left out"));
        assert_eq!(features(&scratch), ["x"]);
    }
    scratch.run(&format!("fit t.parquet --features x,id {FIT}"));
    assert_eq!(features(&scratch), ["x", "id"]);
}

#[test]
fn a_zone_is_kept() {
    let scratch = Scratch::new();
    // Midnight in UTC on 1 March 2024, and then every 61 days.
    let moments = rows(|row| (19_783 + 61 * (row as i64 % 3)) * 86_400_000_000);
    let moments = TimestampMicrosecondArray::from(moments);
    parquet(&scratch, moments.clone());
    let plain = fitted(&scratch, "t.parquet");
    for (zone, expected) in [
        ("Europe/Berlin", ["2024-03-01 01:00:00+01:00", "2024-05-01 02:00:00+02:00"]),
        ("-03:30", ["2024-02-29 20:30:00-03:30", "2024-04-30 20:30:00-03:30"]),
        ("UTC", ["2024-03-01 00:00:00+00:00", "2024-05-01 00:00:00+00:00"]),
    ] {
        parquet(&scratch, moments.clone().with_timezone(zone));
        let zoned = predicted(&scratch, "t.parquet");
        assert_eq!(zoned.column("x")[..2], expected);
        assert_eq!(zoned.column("prediction"), plain.column("prediction"));
    }
}

#[test]
fn decimals_keep_every_digit() {
    let scratch = Scratch::new();
    let ids = rows(|row| (12_345_678_901_234_567 + row as i128 % 3) * 1_000_000_000);
    parquet(&scratch, Decimal128Array::from(ids).with_precision_and_scale(38, 9).unwrap());
    assert_eq!(scratch.json(&format!("fit t.parquet --task x --features task {FIT}"))["tasks"], 3);
    assert_eq!(predicted(&scratch, "t.parquet").column("task")[1], "12345678901234568");

    type Wide = <Decimal256Type as ArrowPrimitiveType>::Native;
    let thousandths = |row: usize| [-1234, 5, 70_000][row % 3];
    let wide = |row| Wide::from_i128(thousandths(row)) * Wide::from_i128(10i128.pow(35));
    parquet(&scratch, Decimal256Array::from(rows(wide)).with_precision_and_scale(76, 38).unwrap());
    csv(&scratch, |row| (thousandths(row) as f64 / 1000.0).to_string());
    assert_eq!(fitted(&scratch, "t.parquet --decimal comma").rows, fitted(&scratch, "t.csv").rows);
}

/// Rewrites `t.parquet` with what `edit` makes of its last column's bytes and description.
fn edit_last_column(
    scratch: &Scratch,
    edit: impl FnOnce(&mut Vec<u8>, ColumnChunkMetaData) -> ColumnChunkMetaData,
) {
    let path = scratch.path("t.parquet");
    let file = std::fs::File::open(&path).unwrap();
    let mut metadata = ParquetMetaDataReader::new().parse_and_finish(&file).unwrap().into_builder();
    let mut groups = metadata.take_row_groups();
    let last = groups[0].columns_mut().last_mut().unwrap();
    let (mut bytes, (start, length)) = (std::fs::read(&path).unwrap(), last.byte_range());
    let mut column = bytes.split_off(start as usize)[..length as usize].to_vec();
    let edited = edit(&mut column, last.clone()).into_builder();
    *last = edited.set_total_compressed_size(column.len() as i64).build().unwrap();
    bytes.extend(column);
    let metadata = metadata.set_row_groups(groups).build();
    ParquetMetaDataWriter::new(&mut bytes, &metadata).finish().unwrap();
    scratch.write("t.parquet", bytes);
}

#[test]
fn a_dictionary_offset_of_zero_means_no_dictionary() {
    let scratch = Scratch::new();
    parquet(&scratch, Float64Array::from(rows(|row| (row as f64).sin())));
    let expected = fitted(&scratch, "t.parquet").rows;
    edit_last_column(&scratch, |_, column| {
        column.into_builder().set_dictionary_page_offset(Some(0)).build().unwrap()
    });
    assert_eq!(predicted(&scratch, "t.parquet").rows, expected);
}

/// Adds the checksum, which the writer leaves out, to a page of `ROWS` doubles. In the header's
/// compact Thrift it is field 4, after eight bytes of type and sizes.
fn add_checksum(page: &mut Vec<u8>) {
    const NEXT_INTEGER: u8 = 0x15;
    const NEXT_STRUCT: u8 = 0x1c;
    const STRUCT_AFTER_NEXT: u8 = 0x2c;
    assert_eq!(page[8], STRUCT_AFTER_NEXT);
    let sum = crc32fast::hash(&page[page.len() - 8 * ROWS..]) as i32;
    let zigzag = ((sum << 1) ^ (sum >> 31)) as u32;
    let varint = (0..5).map(|k| (zigzag >> (7 * k)) as u8 & 0x7f | if k < 4 { 0x80 } else { 0 });
    page.splice(8..9, [NEXT_INTEGER].into_iter().chain(varint).chain([NEXT_STRUCT]));
}

#[test]
fn a_page_is_held_to_its_checksum() {
    let scratch = Scratch::new();
    parquet(&scratch, Float64Array::from(rows(|row| (row as f64).sin())));
    let expected = fitted(&scratch, "t.parquet").rows;
    edit_last_column(&scratch, |page, column| {
        add_checksum(page);
        column
    });
    assert_eq!(predicted(&scratch, "t.parquet").rows, expected);
    edit_last_column(&scratch, |page, column| {
        *page.last_mut().unwrap() ^= 0x80;
        column
    });
    scratch.fails(1, "predict m.json t.parquet", "checksum");
}

#[test]
fn tasks_match_whether_or_not_they_have_a_decimal_point() {
    let scratch = Scratch::new();
    parquet(&scratch, Float64Array::from(rows(|row| (row % 3) as f64)));
    for zeros in [".0", ".00"] {
        csv(&scratch, |row| format!("{}{zeros}", row % 3));
        for [first, second] in [["t.csv", "t.parquet"], ["t.parquet", "t.csv"]] {
            scratch.run(&format!("fit {first} --task x --features task -o m.json"));
            let [own, other] = [first, second].map(|file| predicted(&scratch, file));
            assert_eq!(own.column("prediction"), other.column("prediction"));
        }
    }
}

#[test]
fn a_formula_that_failed_is_an_error_with_its_place() {
    let scratch = Scratch::new();
    for (column, name) in [(0, "task"), (2, "x")] {
        let failed = Formula::new("=Gone!A1").set_result("#REF!");
        xlsx(&scratch, |sheet| _ = sheet.write(6, column, failed).unwrap());
        let words = format!("row 7, column `{name}`: `#REF!`");
        scratch.fails(1, &format!("fit t.xlsx {FIT}"), &words);
    }
    scratch.run(&format!("fit t.xlsx --missing #REF! {FIT}"));
    assert_eq!(features(&scratch), ["x=u", "x=v", "x=w"]);
    csv(&scratch, |row| ["u", "v", "#VALUE!"][row % 3].into());
    scratch.fails(1, &format!("fit t.csv {FIT}"), "line 4, column `x`: `#VALUE!`");
}

/// Takes the type off each formula's result in `t.xlsx`, which leaves an empty one as a program that
/// computes nothing writes it.
fn untype_results(scratch: &Scratch) {
    let bytes = std::fs::read(scratch.path("t.xlsx")).unwrap();
    let mut old = zip::ZipArchive::new(Cursor::new(bytes)).unwrap();
    let mut new = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for index in 0..old.len() {
        let part = old.by_index(index).unwrap();
        new.start_file(part.name().unwrap(), zip::write::SimpleFileOptions::default()).unwrap();
        let text = std::io::read_to_string(part).unwrap();
        new.write_all(text.replace(" t=\"str\"", "").as_bytes()).unwrap();
    }
    scratch.write("t.xlsx", new.finish().unwrap().into_inner());
}

#[test]
fn a_formula_that_never_ran_is_an_error_but_an_empty_result_is_a_blank() {
    let scratch = Scratch::new();
    xlsx(&scratch, |sheet| {
        sheet.set_formula_result_default("").write(1, 3, "z").unwrap();
        sheet.write_column(2, 3, rows(|_| Formula::new("=B3*2"))).unwrap();
    });
    assert!(scratch.run(&format!("fit t.xlsx {FIT}")).stderr.contains("empty in training"));
    untype_results(&scratch);
    let words = "row 3, column `z`: the cell holds a formula that was never computed";
    scratch.fails(1, &format!("fit t.xlsx {FIT}"), words);
    scratch.run(&format!("fit t.xlsx --ignore z {FIT}"));
}

#[test]
fn merged_cells_are_filled() {
    let scratch = Scratch::new();
    xlsx(&scratch, |sheet| {
        sheet.write(1, 3, "z").unwrap().write_column(2, 3, rows(|_| "v")).unwrap();
        sheet.write(2, 3, "u").unwrap();
    });
    let expected = fitted(&scratch, "t.xlsx").rows;
    xlsx(&scratch, |sheet| {
        let plain = Format::new();
        sheet.merge_range(0, 0, 0, 3, "A title", &plain).unwrap().write(1, 3, "z").unwrap();
        for first in [0, 8, 16] {
            sheet.merge_range(2 + first, 0, 9 + first, 0, task(first as usize), &plain).unwrap();
        }
        sheet.merge_range(2, 2, 2, 3, "u", &plain).unwrap();
        sheet.merge_range(3, 3, 25, 3, "v", &plain).unwrap();
    });
    assert_eq!(fitted(&scratch, "t.xlsx").rows, expected);
}

/// One row with a cell of every kind, any of which but the first two may be blank.
struct Row {
    task: i64,
    y: f64,
    x: Option<f32>,
    cents: Option<i64>,
    colour: Option<&'static str>,
    flag: Option<bool>,
    /// The day of March 2024, and an hour of it.
    day: Option<u8>,
    hour: Option<u8>,
}

const NAMES: [&str; 9] = ["task", "y", "x", "price", "colour", "flag", "day", "moment", "clock"];
/// The days from 1970 to the end of February 2024.
const FEBRUARY: i32 = 19_782;

impl Row {
    fn draw(random: &mut Random) -> Self {
        let (task, y) = (random.below(4) as i64, random.normal());
        let mut below = |most| (random.below(8) > 0).then(|| random.below(most));
        Self {
            task,
            y,
            x: below(2000).map(|x| x as f32 / 1000.0),
            cents: below(9000).map(|cents| cents as i64 - 4000),
            colour: below(3).map(|k| ["red", "grün", "sky, blue"][k]),
            flag: below(2).map(|k| k == 1),
            day: below(31).map(|day| day as u8 + 1),
            hour: below(24).map(|hour| hour as u8),
        }
    }

    fn as_csv(&self) -> String {
        let cells = [
            Some(self.task.to_string()),
            Some(self.y.to_string()),
            self.x.map(|x| x.to_string()),
            self.cents.map(|cents| format!("{:.2}", cents as f64 / 100.0)),
            self.colour.map(|colour| format!("\"{colour}\"")),
            self.flag.map(|flag| flag.to_string()),
            self.day.map(|day| format!("2024-03-{day:02}")),
            self.hour.map(|hour| format!("2024-03-01T{hour:02}:00:00")),
            self.hour.map(|hour| format!("{:02}:30:00", hour % 7)),
        ];
        cells.map(Option::unwrap_or_default).join(",") + "\n"
    }

    fn write(&self, sheet: &mut Worksheet, row: u32) {
        let (task, x) = (self.task as f64, self.x.map(|x| x.to_string().parse().unwrap()));
        let price = self.cents.map(|cents| cents as f64 / 100.0);
        sheet.write_row(row, 0, [Some(task), Some(self.y), x, price]).unwrap();
        sheet.write(row, 4, self.colour).unwrap().write(row, 5, self.flag).unwrap();
        let march = |day| ExcelDateTime::from_ymd(2024, 3, day).unwrap();
        let times = [
            (self.day.map(march), "d/m/yy"),
            (self.hour.map(|hour| march(1).and_hms(hour.into(), 0, 0).unwrap()), "d/m/yy h:mm"),
            (self.hour.map(|h| ExcelDateTime::from_hms((h % 7).into(), 30, 0).unwrap()), "h:mm"),
        ];
        for (column, (time, format)) in (6..).zip(times) {
            let Some(time) = time else { continue };
            let format = Format::new().set_num_format(format);
            sheet.write_with_format(row, column, &time, &format).unwrap();
        }
    }
}

fn as_arrays(rows: &[Row]) -> [ArrayRef; 9] {
    let each = || rows.iter();
    let hours = || each().map(|row| row.hour.map(i64::from));
    let prices: Decimal128Array = each().map(|row| row.cents.map(i128::from)).collect();
    let moment = |hour| (24 * i64::from(FEBRUARY + 1) + hour) * 3_600_000;
    let clock = |hour| (60 * (hour % 7) + 30) * 60_000_000_000;
    [
        array(Int64Array::from_iter_values(each().map(|row| row.task))),
        array(Float64Array::from_iter_values(each().map(|row| row.y))),
        array(Float32Array::from_iter(each().map(|row| row.x))),
        array(prices.with_precision_and_scale(9, 2).unwrap()),
        array(StringArray::from_iter(each().map(|row| row.colour))),
        array(BooleanArray::from_iter(each().map(|row| row.flag))),
        array(Date32Array::from_iter(each().map(|row| Some(FEBRUARY + i32::from(row.day?))))),
        array(TimestampMillisecondArray::from_iter(hours().map(|hour| hour.map(moment)))),
        array(Time64NanosecondArray::from_iter(hours().map(|hour| hour.map(clock)))),
    ]
}

#[test]
fn one_table_gives_the_same_predictions_in_every_format() {
    let scratch = Scratch::new();
    let files = ["t.csv", "t.parquet", "t.xlsx"];
    for seed in 0..8 {
        let mut random = Random::new(seed, &[]);
        let rows: Vec<Row> = (0..60).map(|_| Row::draw(&mut random)).collect();
        let lines: String = rows.iter().map(Row::as_csv).collect();
        scratch.write("t.csv", format!("{}\n{lines}", NAMES.join(",")));
        write_columns(
            &scratch,
            "t.parquet",
            NAMES.into_iter().zip(as_arrays(&rows)).collect(),
            &[],
        );
        let mut workbook = Workbook::new();
        let sheet = workbook.add_worksheet().write_row(0, 0, NAMES).unwrap();
        (1..).zip(&rows).for_each(|(number, row)| row.write(sheet, number));
        scratch.write("t.xlsx", workbook.save_to_buffer().unwrap());

        let expected = fitted(&scratch, "t.csv").numbers("prediction");
        let applied = files.map(|file| predicted(&scratch, file));
        for found in applied.into_iter().chain(files.map(|file| fitted(&scratch, file))) {
            assert_eq!(found.rows.len(), expected.len());
            for (found, expected) in found.numbers("prediction").iter().zip(&expected) {
                assert!((found - expected).abs() < 1e-9, "seed {seed}: {found} and {expected}");
            }
        }
    }
}
