//! Parquet files, read a batch of rows at a time from only the columns that are wanted.

use std::fs::File;

use mtrl_data::Place;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::errors::{ParquetError, Result as Decoded};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::schema::types::ColumnDescriptor;

use super::date::{NANOSECONDS_A_DAY, since_1970};
use super::{Input, Source, contained};
use crate::read::ReadError;
use crate::read::record::{Cell, Record, Want};

/// About how many cells a batch holds.
const BATCH_CELLS: usize = 1 << 16;

/// What a column's stored integers or bytes stand for.
#[derive(Clone, Copy, PartialEq)]
enum Meaning {
    Plain,
    Unsigned,
    /// A multiple of ten to the minus this.
    Decimal(i32),
    /// A count of so many nanoseconds since 1970.
    Moment(i128),
    Uuid,
    Half,
}

struct Field {
    /// The column in the file, unless the field is a list, a map or a group.
    leaf: Option<usize>,
    meaning: Meaning,
    optional: bool,
    reader: Option<ColumnReader>,
}

struct Parquet {
    name: String,
    file: SerializedFileReader<File>,
    header: Option<Record>,
    fields: Vec<Field>,
    next_group: usize,
    left_in_group: usize,
    /// Decoded rows, of which `used` have been delivered.
    batch: Vec<Record>,
    used: usize,
    rows: u64,
}

fn damaged(name: &str, cause: &str) -> ReadError {
    if cause.ends_with("brotli") {
        return ReadError::file(name, "Brotli is not read; save it with Snappy, zstd, gzip or LZ4");
    }
    ReadError::file(
        name,
        format!("it is a Parquet file that is damaged or cannot be read ({cause})"),
    )
}

pub(super) fn open<'a>(file: File, name: &str) -> Result<Input<'a>, ReadError> {
    let file =
        contained(|| SerializedFileReader::new(file)).map_err(|cause| damaged(name, &cause))?;
    let schema = file.metadata().file_metadata().schema_descr();
    let (mut header, mut fields) = (Record::default(), Vec::new());
    for root in schema.root_schema().get_fields() {
        header.push_text(root.name());
        fields.push(Field { leaf: None, meaning: Meaning::Plain, optional: false, reader: None });
    }
    for (leaf, column) in schema.columns().iter().enumerate() {
        if column.path().parts().len() == 1 && column.max_rep_level() == 0 {
            let (meaning, optional) = (meaning(column), column.max_def_level() > 0);
            fields[schema.get_column_root_idx(leaf)] =
                Field { leaf: Some(leaf), meaning, optional, reader: None };
        }
    }
    let source = Parquet {
        name: name.to_owned(),
        file,
        header: Some(header),
        fields,
        next_group: 0,
        left_in_group: 0,
        batch: Vec::new(),
        used: 0,
        rows: 0,
    };
    Ok(Input { has_schema: true, ..Input::new(source, Place::row(name, 0)) })
}

fn meaning(column: &ColumnDescriptor) -> Meaning {
    match (column.logical_type_ref(), column.converted_type()) {
        (Some(LogicalType::Timestamp(stamp)), _) if stamp.unit == TimeUnit::NANOS => {
            Meaning::Moment(1)
        }
        (Some(LogicalType::Uuid), _) => Meaning::Uuid,
        (Some(LogicalType::Float16), _) => Meaning::Half,
        (_, ConvertedType::TIMESTAMP_MICROS) => Meaning::Moment(1000),
        (_, ConvertedType::TIMESTAMP_MILLIS) => Meaning::Moment(1_000_000),
        (_, ConvertedType::DATE) => Meaning::Moment(NANOSECONDS_A_DAY),
        (_, ConvertedType::DECIMAL) => Meaning::Decimal(column.type_scale()),
        (_, ConvertedType::UINT_32 | ConvertedType::UINT_64) => Meaning::Unsigned,
        _ => Meaning::Plain,
    }
}

impl Parquet {
    /// Decodes the next rows into `batch`, which is left empty at the end of the file.
    fn decode(&mut self, wants: &[Want]) -> Decoded<()> {
        while self.left_in_group == 0 && self.next_group < self.file.num_row_groups() {
            let group = self.file.get_row_group(self.next_group)?;
            self.left_in_group = usize::try_from(group.metadata().num_rows())?;
            self.next_group += 1;
            for field in &mut self.fields {
                field.reader = field.leaf.map(|leaf| group.get_column_reader(leaf)).transpose()?;
            }
        }
        let count = self.left_in_group.min(BATCH_CELLS / self.fields.len().max(1) + 1);
        self.left_in_group -= count;
        self.used = 0;
        self.batch.resize_with(count, Record::default);
        for (record, number) in self.batch.iter_mut().zip(self.rows + 1..) {
            record.clear(number);
        }
        if count == 0 {
            return Ok(());
        }
        for (j, field) in self.fields.iter_mut().enumerate() {
            field.decode(&mut self.batch, wants.get(j) != Some(&Want::Nothing))?;
        }
        Ok(())
    }
}

impl Field {
    fn decode(&mut self, rows: &mut [Record], wanted: bool) -> Decoded<()> {
        let (meaning, optional) = (self.meaning, self.optional);
        let Some(reader) = self.reader.as_mut().filter(|_| wanted) else {
            let cell = if wanted { Cell::Unreadable } else { Cell::Blank };
            rows.iter_mut().for_each(|row| row.cells.push(cell));
            return Ok(());
        };
        let unsigned = meaning == Meaning::Unsigned;
        match reader {
            ColumnReader::BoolColumnReader(reader) => {
                each(reader, optional, rows, |row, &value| {
                    row.push_text(if value { "True" } else { "False" });
                })
            }
            ColumnReader::Int32ColumnReader(reader) => {
                each(reader, optional, rows, |row, &value| {
                    push_integer(
                        row,
                        if unsigned { (value as u32).into() } else { value.into() },
                        meaning,
                    );
                })
            }
            ColumnReader::Int64ColumnReader(reader) => {
                each(reader, optional, rows, |row, &value| {
                    push_integer(
                        row,
                        if unsigned { (value as u64).into() } else { value.into() },
                        meaning,
                    );
                })
            }
            ColumnReader::Int96ColumnReader(reader) => {
                each(reader, optional, rows, |row, value| {
                    push_integer(row, value.to_micros().into(), Meaning::Moment(1000));
                })
            }
            ColumnReader::FloatColumnReader(reader) => {
                each(reader, optional, rows, |row, &value| {
                    row.cells.push(Cell::Number(value.into()))
                })
            }
            ColumnReader::DoubleColumnReader(reader) => {
                each(reader, optional, rows, |row, &value| row.cells.push(Cell::Number(value)))
            }
            ColumnReader::ByteArrayColumnReader(reader) => {
                each(reader, optional, rows, |row, value| push_bytes(row, value.data(), meaning))
            }
            ColumnReader::FixedLenByteArrayColumnReader(reader) => {
                each(reader, optional, rows, |row, value| push_bytes(row, value.data(), meaning))
            }
        }
    }
}

/// Reads one value for each row and has `push` add it, or adds a blank for a null.
fn each<T: DataType>(
    reader: &mut ColumnReaderImpl<T>,
    optional: bool,
    rows: &mut [Record],
    push: impl Fn(&mut Record, &T::T),
) -> Decoded<()> {
    let (mut levels, mut values) = (Vec::new(), Vec::new());
    let (read, ..) =
        reader.read_records(rows.len(), optional.then_some(&mut levels), None, &mut values)?;
    let short =
        || ParquetError::General("a column has fewer values than the table has rows".into());
    if read != rows.len() {
        return Err(short());
    }
    let mut values = values.iter();
    for (i, row) in rows.iter_mut().enumerate() {
        match levels.get(i) {
            Some(0) => row.cells.push(Cell::Blank),
            _ => push(row, values.next().ok_or_else(short)?),
        }
    }
    Ok(())
}

fn push_integer(row: &mut Record, value: i128, meaning: Meaning) {
    match (meaning, i64::try_from(value)) {
        (Meaning::Moment(unit), _) => row.push_text(&since_1970(value.saturating_mul(unit))),
        // Going through text rounds once, as reading the same number from a CSV file would.
        (Meaning::Decimal(scale @ 1..), _) => {
            row.cells
                .push(format!("{value}e-{scale}").parse().map_or(Cell::Unreadable, Cell::Number));
        }
        (_, Ok(value)) => row.cells.push(Cell::Integer(value)),
        (_, Err(_)) => row.push_text(&value.to_string()),
    }
}

fn push_bytes(row: &mut Record, bytes: &[u8], meaning: Meaning) {
    match (meaning, bytes) {
        (Meaning::Decimal(_), [first, rest @ ..]) if bytes.len() <= 16 => {
            let value =
                rest.iter().fold(i128::from(*first as i8), |value, &b| value << 8 | i128::from(b));
            push_integer(row, value, meaning);
        }
        (Meaning::Uuid, _) => {
            let hex = |(at, b): (usize, &u8)| {
                format!("{}{b:02x}", if matches!(at, 4 | 6 | 8 | 10) { "-" } else { "" })
            };
            row.push_text(&bytes.iter().enumerate().map(hex).collect::<String>());
        }
        (Meaning::Half, &[low, high]) => {
            let fraction = f64::from(u16::from_le_bytes([low, high & 3])) / 1024.0;
            let size = match i32::from(high >> 2 & 31) {
                0 => fraction * 2f64.powi(-14),
                31 if fraction == 0.0 => f64::INFINITY,
                31 => f64::NAN,
                exponent => (1.0 + fraction) * 2f64.powi(exponent - 15),
            };
            row.cells.push(Cell::Number(if high >> 7 == 1 { -size } else { size }));
        }
        _ => match std::str::from_utf8(bytes) {
            Ok(text) if meaning == Meaning::Plain => row.push_text(text),
            _ => row.cells.push(Cell::Unreadable),
        },
    }
}

impl Source for Parquet {
    fn next(&mut self, record: &mut Record, wants: &[Want]) -> Result<bool, ReadError> {
        if let Some(header) = self.header.take() {
            *record = header;
            return Ok(true);
        }
        if self.used == self.batch.len() {
            contained(|| self.decode(wants)).map_err(|cause| damaged(&self.name, &cause))?;
        }
        let Some(next) = self.batch.get_mut(self.used) else { return Ok(false) };
        std::mem::swap(record, next);
        self.used += 1;
        self.rows += 1;
        Ok(true)
    }

    fn fraction(&self) -> Option<f64> {
        Some(self.rows as f64 / self.file.metadata().file_metadata().num_rows().max(1) as f64)
    }
}
