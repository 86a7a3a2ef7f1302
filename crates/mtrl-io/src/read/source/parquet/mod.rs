//! Parquet files, read a batch of rows at a time from only the columns that are wanted.

mod levels;
mod meaning;

use std::fs::File;
use std::sync::Arc;

use mtrl_data::Place;
use parquet::arrow::parquet_to_arrow_schema;
use parquet::column::reader::{ColumnReader, ColumnReaderImpl, get_column_reader};
use parquet::data_type::DataType;
use parquet::errors::{ParquetError, Result as Decoded};
use parquet::file::metadata::{
    FileMetaData, ParquetMetaData, ParquetMetaDataReader, RowGroupMetaData,
};
use parquet::file::serialized_reader::SerializedPageReader;

use self::meaning::{Meaning, from_single};
use super::{Input, Source, contained};
use crate::read::ReadError;
use crate::read::record::{Cell, NESTED, Record, Stored, Want};

/// About how many cells a batch holds.
const BATCH_CELLS: usize = 1 << 16;

struct Field {
    /// The column in the file, unless the field is a list, a map or a group.
    leaf: Option<usize>,
    meaning: Meaning,
    optional: bool,
    reader: Option<ColumnReader>,
}

struct Parquet {
    name: String,
    file: Arc<File>,
    metadata: ParquetMetaData,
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
    let metadata = contained(|| ParquetMetaDataReader::new().parse_and_finish(&file))
        .map_err(|cause| damaged(name, &cause))?;
    let about = metadata.file_metadata();
    let schema = about.schema_descr();
    // One column that Arrow has no type for is no reason to refuse the others.
    let hints = contained(|| parquet_to_arrow_schema(schema, about.key_value_metadata())).ok();
    let (mut header, mut fields) = (Record::default(), Vec::new());
    for root in schema.root_schema().get_fields() {
        header.push_text(root.name());
        fields.push(Field { leaf: None, meaning: Meaning::Plain, optional: false, reader: None });
    }
    let mut stored = vec![Stored::Unknown; fields.len()];
    for (leaf, column) in schema.columns().iter().enumerate() {
        if column.path().parts().len() == 1 && column.max_rep_level() == 0 {
            let root = schema.get_column_root_idx(leaf);
            let hint = hints.as_ref().and_then(|hints| hints.fields().get(root));
            let meaning = Meaning::of(column, hint.map(|field| field.data_type()));
            let optional = column.max_def_level() > 0;
            fields[root] = Field { leaf: Some(leaf), meaning, optional, reader: None };
            stored[root] = meaning.stored(column.physical_type());
        }
    }
    let order = |(root, field): (usize, &arrow_schema::FieldRef)| {
        let found = levels::are_ordered(field, about)
            .then(|| contained(|| levels::read(&file, root).ok_or("")));
        found?.ok()
    };
    let orders = hints.iter().flat_map(|hints| hints.fields()).enumerate().map(order).collect();
    let index = index_columns(about).unwrap_or_default();
    let source = Parquet {
        name: name.to_owned(),
        file: Arc::new(file),
        metadata,
        header: Some(header),
        fields,
        next_group: 0,
        left_in_group: 0,
        batch: Vec::new(),
        used: 0,
        rows: 0,
    };
    Ok(Input { has_schema: true, stored, orders, index, ..Input::new(source, Place::row(name, 0)) })
}

/// The columns that pandas or Dask wrote for a frame's index.
fn index_columns(about: &FileMetaData) -> Option<Vec<String>> {
    let entry = about.key_value_metadata()?.iter().find(|entry| entry.key == "pandas")?;
    let pandas: serde_json::Value = serde_json::from_str(entry.value.as_ref()?).ok()?;
    // An index that only counts the rows is described by an object, and has no column.
    let names = pandas["index_columns"].as_array()?.iter().filter_map(|name| name.as_str());
    Some(names.map(|name| mtrl_data::tidy(name).into_owned()).collect())
}

fn column_reader(file: &Arc<File>, group: &RowGroupMetaData, leaf: usize) -> Decoded<ColumnReader> {
    let chunk = group.column(leaf);
    // Some writers say that there is no dictionary with an offset of zero, where no page can be.
    let dictionary = chunk.dictionary_page_offset().filter(|offset| *offset > 0);
    let chunk = chunk.clone().into_builder().set_dictionary_page_offset(dictionary).build()?;
    let pages =
        SerializedPageReader::new(file.clone(), &chunk, group.num_rows().try_into()?, None)?;
    Ok(get_column_reader(chunk.column_descr_ptr(), Box::new(pages)))
}

impl Parquet {
    /// Decodes the next rows into `batch`, which is left empty at the end of the file.
    fn decode(&mut self, wants: &[Want]) -> Decoded<()> {
        while self.left_in_group == 0 && self.next_group < self.metadata.num_row_groups() {
            let group = self.metadata.row_group(self.next_group);
            self.left_in_group = usize::try_from(group.num_rows())?;
            self.next_group += 1;
            for field in &mut self.fields {
                field.reader =
                    field.leaf.map(|leaf| column_reader(&self.file, group, leaf)).transpose()?;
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
            let cell = if wanted { Cell::Unreadable(NESTED) } else { Cell::Blank };
            rows.iter_mut().for_each(|row| row.cells.push(cell));
            return Ok(());
        };
        let unsigned = matches!(meaning, Meaning::Unsigned);
        match reader {
            ColumnReader::BoolColumnReader(reader) => {
                each(reader, optional, rows, |row, &value| {
                    row.push_text(if value { "True" } else { "False" });
                })
            }
            ColumnReader::Int32ColumnReader(reader) => {
                each(reader, optional, rows, |row, &value| {
                    meaning.push_integer(
                        row,
                        if unsigned { (value as u32).into() } else { value.into() },
                    );
                })
            }
            ColumnReader::Int64ColumnReader(reader) => {
                each(reader, optional, rows, |row, &value| {
                    meaning.push_integer(
                        row,
                        if unsigned { (value as u64).into() } else { value.into() },
                    );
                })
            }
            ColumnReader::Int96ColumnReader(reader) => {
                each(reader, optional, rows, |row, value| {
                    meaning.push_integer(row, value.to_micros().into());
                })
            }
            ColumnReader::FloatColumnReader(reader) => {
                each(reader, optional, rows, |row, &value| {
                    row.cells.push(Cell::Number(from_single(value)))
                })
            }
            ColumnReader::DoubleColumnReader(reader) => {
                each(reader, optional, rows, |row, &value| row.cells.push(Cell::Number(value)))
            }
            ColumnReader::ByteArrayColumnReader(reader) => {
                each(reader, optional, rows, |row, value| meaning.push_bytes(row, value.data()))
            }
            ColumnReader::FixedLenByteArrayColumnReader(reader) => {
                each(reader, optional, rows, |row, value| meaning.push_bytes(row, value.data()))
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
        Some(self.rows as f64 / self.metadata.file_metadata().num_rows().max(1) as f64)
    }
}
