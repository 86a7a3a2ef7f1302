//! gzip, xlsx and Parquet.

use std::io::Write;
use std::sync::Arc;

use parquet::basic::{Compression, ZstdLevel};
use parquet::data_type::{ByteArrayType, DataType, DoubleType, Int32Type, Int64Type};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use rust_xlsxwriter::{ExcelDateTime, Format, Workbook};

use crate::{CLEAN, SHOWN, options, read, read_with, show};

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// A workbook of the given sheets, each with its table one row down and one column in.
pub fn workbook(sheets: &[(&str, &str)]) -> Vec<u8> {
    let mut workbook = Workbook::new();
    for (name, text) in sheets {
        let sheet = workbook.add_worksheet().set_name(*name).unwrap();
        for (line, row) in text.lines().zip(1..) {
            for (cell, column) in line.split(',').zip(1..) {
                match (cell.parse::<f64>(), ExcelDateTime::parse_from_str(cell)) {
                    (Ok(value), _) if value.to_string() == cell => sheet.write(row, column, value),
                    (_, Ok(date)) => sheet.write_with_format(
                        row,
                        column,
                        &date,
                        &Format::new().set_num_format("d/m/yy"),
                    ),
                    _ => sheet.write(row, column, cell),
                }
                .unwrap();
            }
        }
    }
    workbook.save_to_buffer().unwrap()
}

/// Two row groups with the same two rows.
pub fn parquet(compression: Compression) -> Vec<u8> {
    fn put<T: DataType>(
        group: &mut SerializedRowGroupWriter<'_, &mut Vec<u8>>,
        values: &[T::T],
        defined: Option<&[i16]>,
        repeated: Option<&[i16]>,
    ) {
        let mut column = group.next_column().unwrap().unwrap();
        column.typed::<T>().write_batch(values, defined, repeated).unwrap();
        column.close().unwrap();
    }
    let schema = "message m { required int64 task; optional double y; repeated int32 skip;
        optional binary drink (STRING); required int32 price (DECIMAL(5,2));
        required int32 day (DATE); required int64 at (TIMESTAMP(NANOS,false));
        required int64 __index_level_0__; }";
    let schema = Arc::new(parquet::schema::parser::parse_message_type(schema).unwrap());
    let properties = Arc::new(WriterProperties::builder().set_compression(compression).build());
    let mut bytes = Vec::new();
    let mut writer = SerializedFileWriter::new(&mut bytes, schema, properties).unwrap();
    for _ in 0..2 {
        let mut group = writer.next_row_group().unwrap();
        put::<Int64Type>(&mut group, &[(1 << 53) + 1, 7], None, None);
        put::<DoubleType>(&mut group, &[1.234], Some(&[0, 1]), None);
        put::<Int32Type>(&mut group, &[1, 2, 3], Some(&[1, 1, 1]), Some(&[0, 1, 0]));
        put::<ByteArrayType>(&mut group, &["café".into()], Some(&[1, 0]), None);
        put::<Int32Type>(&mut group, &[-1999, 7], None, None);
        put::<Int32Type>(&mut group, &[19_782, -1], None, None);
        put::<Int64Type>(&mut group, &[1_000_000_000_500_000_000, 0], None, None);
        put::<Int64Type>(&mut group, &[5, 6], None, None);
        group.close().unwrap();
    }
    writer.close().unwrap();
    bytes
}

#[test]
fn gzip_is_read_to_its_last_member_and_checked() {
    let (head, tail) = CLEAN.as_bytes().split_at(20);
    let bytes = [gzip(head), gzip(tail)].concat();
    assert_eq!(show(&read(&bytes).unwrap().0), SHOWN);
    assert!(read(&bytes[..bytes.len() - 3]).unwrap_err().contains("cut short"));
}

#[test]
fn the_sheet_with_the_table_is_found() {
    let bytes = workbook(&[("Notes", "Read me\nfirst"), ("Data", &format!("Title\n\n{CLEAN}"))]);
    let (table, _) = read(&bytes).unwrap();
    assert_eq!(show(&table), SHOWN);
    assert_eq!(table.place(0).to_string(), "t, sheet `Data`, row 5");
}

#[test]
fn two_tables_need_a_choice() {
    let bytes = workbook(&[("train", CLEAN), ("test", "task,y,day\na,1,2024-02-29\nb,2,\n")]);
    assert!(read(&bytes).unwrap_err().contains("`train`, `test`; choose with --sheet"));
    for sheet in ["Test", "2"] {
        let (table, _) = read_with(&bytes, &options(|o| o.sheet = Some(sheet.into()))).unwrap();
        assert_eq!(show(&table), "task: \"a\" \"b\"\ny: 1 2\nday: 2024-02-29 _");
    }
    assert!(
        read_with(&bytes, &options(|o| o.sheet = Some("0".into())))
            .unwrap_err()
            .contains("no sheet")
    );
}

#[test]
fn a_long_sheet_loses_no_row() {
    let text = (0..20_000).fold("task,y\n".to_owned(), |text, i| text + &format!("a,{i}\n"));
    assert_eq!(show(&read(workbook(&[("s", &text)])).unwrap().0), show(&read(&text).unwrap().0));
}

#[test]
fn parquet_keeps_its_types() {
    for compression in [Compression::SNAPPY, Compression::ZSTD(ZstdLevel::default())] {
        let (table, _) = read(parquet(compression)).unwrap();
        assert_eq!(table.n_rows(), 4);
        assert_eq!(table.place(3).to_string(), "t, row 4");
        let expected = r#"task: "9007199254740993" "7"
y: _ 1.234
drink: "café" _
price: -19.99 0.07
day: 2024-02-29 1969-12-31
at: 2001-09-09 01:46:40.5 1970-01-01"#;
        assert_eq!(show(&table.select(&[2, 3])), expected);
    }
}
