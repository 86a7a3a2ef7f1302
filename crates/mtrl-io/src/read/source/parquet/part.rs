//! One Parquet file, read by Arrow's reader from only the columns that are wanted.

use std::fs::File;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::IntervalYearMonthType;
use arrow_schema::{DataType, IntervalUnit, Schema};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader,
    ParquetRecordBatchReaderBuilder,
};
use parquet::errors::Result as Decoded;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};

use super::cells;
use super::schema::{self, Column};
use crate::read::ReadError;
use crate::read::record::{Cell, Declared, Record, Want};
use crate::read::source::{batches, typed};

const MONTHS: Cell = Cell::Unreadable(
    "a duration in months has no fixed length; store it as a number, or leave it out with --ignore",
);

pub(super) struct Part {
    name: String,
    file: File,
    metadata: Arc<ParquetMetaData>,
    /// The file's own columns.
    columns: Vec<Column>,
    /// Each column of the table by its name, and where its cells come from.
    table: Vec<(String, Origin)>,
    /// The file's columns that are being read, ascending, and their reader.
    reader: Option<(Vec<usize>, ParquetRecordBatchReader)>,
    rows_read: usize,
}

enum Origin {
    Column(usize),
    Constant(String),
    Unreadable(Cell),
}

fn decoding<T>(name: &str, decode: impl FnOnce() -> Decoded<T>) -> Result<T, ReadError> {
    typed::decoding(name, "a Parquet file", decode).map_err(|error| {
        match error.to_string().contains("brotli") {
            true => {
                ReadError::file(name, "Brotli is not read; save it with Snappy, zstd, gzip or LZ4")
            }
            false => error,
        }
    })
}

/// Some writers say that there is no dictionary with an offset of zero, where no page can be.
fn read_metadata(file: &File) -> Decoded<ParquetMetaData> {
    let mut metadata = ParquetMetaDataReader::new().parse_and_finish(file)?.into_builder();
    let mut groups = metadata.take_row_groups();
    for chunk in groups
        .iter_mut()
        .flat_map(|group| group.columns_mut())
        .filter(|own| own.dictionary_page_offset() == Some(0))
    {
        *chunk = chunk.clone().into_builder().set_dictionary_page_offset(None).build()?;
    }
    Ok(metadata.set_row_groups(groups).build())
}

impl Part {
    pub fn open(file: File, name: &str) -> Result<Self, ReadError> {
        decoding(name, || {
            let metadata = Arc::new(read_metadata(&file)?);
            let columns = schema::columns(metadata.file_metadata())?;
            let mut part = Self {
                name: name.into(),
                file,
                metadata,
                columns,
                table: Vec::new(),
                reader: None,
                rows_read: 0,
            };
            for j in 0..part.columns.len() {
                let origin = match part.columns[j].field.data_type().clone() {
                    nested if nested.is_nested() => Origin::Unreadable(typed::NESTED),
                    DataType::Interval(_) if part.has_months(j)? => Origin::Unreadable(MONTHS),
                    _ => Origin::Column(j),
                };
                part.table.push((part.columns[j].field.name().clone(), origin));
            }
            Ok(part)
        })
    }

    /// Arrow reads either an interval's months or its days, and drops the others.
    fn has_months(&mut self, j: usize) -> Decoded<bool> {
        let days = self.columns[j].field.clone();
        self.columns[j].field.set_data_type(DataType::Interval(IntervalUnit::YearMonth));
        let batches = self.start(&[j], batches::rows(1))?.collect::<Result<Vec<_>, _>>()?;
        self.columns[j].field = days;
        Ok(batches
            .iter()
            .flat_map(|own| own.column(0).as_primitive::<IntervalYearMonthType>())
            .flatten()
            .any(|months| months != 0))
    }

    /// A reader of the `listed` columns, from the next row on.
    fn start(&self, listed: &[usize], batch_rows: usize) -> Decoded<ParquetRecordBatchReader> {
        let schema = Schema::new(Vec::from_iter(self.columns.iter().map(|own| own.field.clone())));
        let metadata = ArrowReaderMetadata::try_new(
            self.metadata.clone(),
            ArrowReaderOptions::new().with_schema(schema.into()),
        )?;
        let mask = ProjectionMask::roots(metadata.parquet_schema(), listed.iter().copied());
        let builder =
            ParquetRecordBatchReaderBuilder::new_with_metadata(self.file.try_clone()?, metadata);
        builder
            .with_projection(mask)
            .with_offset(self.rows_read)
            .with_batch_size(batch_rows)
            .build()
    }

    pub fn n_rows(&self) -> u64 {
        self.metadata.file_metadata().num_rows().unsigned_abs()
    }

    pub fn index(&self) -> Vec<String> {
        schema::index(self.metadata.file_metadata()).unwrap_or_default()
    }

    /// Adds a column with one `value`, unless the file has it.
    pub fn add_constant(&mut self, name: String, value: String) {
        if self.table.iter().all(|own| own.0 != name) {
            self.table.push((name, Origin::Constant(value)));
        }
    }

    /// Puts the columns in the order of the first part's `names`.
    pub fn arrange(&mut self, names: &[String]) -> Result<(), ReadError> {
        self.table.sort_by_cached_key(|own| names.iter().position(|name| *name == own.0));
        let is_same = self.table.iter().map(|own| &own.0).eq(names);
        is_same.then_some(()).ok_or_else(|| {
            ReadError::file(
                &self.name,
                format!(
                    "its columns are not those of the folder's first part, `{}`",
                    names.join("`, `")
                ),
            )
        })
    }

    /// The table's columns. A category's order is that of the first row's dictionary.
    pub fn declared(&self) -> Result<Vec<(String, Declared)>, ReadError> {
        let ordered =
            Vec::from_iter((0..self.columns.len()).filter(|j| self.columns[*j].is_ordered));
        let first = decoding(&self.name, || Ok(self.start(&ordered, 1)?.next().transpose()?))?;
        let order = |j: &usize| {
            let levels = first
                .as_ref()?
                .column(ordered.binary_search(j).ok()?)
                .as_any_dictionary_opt()?
                .values();
            Some(
                levels
                    .as_string_opt::<i32>()?
                    .iter()
                    .flatten()
                    .map(|own| mtrl_data::tidy(own).into_owned())
                    .collect(),
            )
        };
        let declared = |origin: &Origin| match origin {
            Origin::Column(j) => {
                Declared { stored: self.columns[*j].stored, order: order(j), ..Declared::default() }
            }
            _ => Declared::default(),
        };
        Ok(self.table.iter().map(|(name, origin)| (name.clone(), declared(origin))).collect())
    }

    /// The next rows, and none at the end.
    pub fn next_rows(&mut self, wants: &[Want]) -> Result<Vec<Record>, ReadError> {
        let is_wanted = |place: usize| wants.get(place) != Some(&Want::Nothing);
        let own = |(place, (_, origin)): (usize, &(String, Origin))| match origin {
            Origin::Column(j) if is_wanted(place) => Some(*j),
            _ => None,
        };
        let mut listed: Vec<usize> = self.table.iter().enumerate().filter_map(own).collect();
        listed.sort_unstable();
        decoding(&self.name.clone(), || {
            if self.reader.as_ref().is_none_or(|own| own.0 != listed) {
                self.reader =
                    Some((listed.clone(), self.start(&listed, batches::rows(self.table.len()))?));
            }
            let Some(batch) = self.reader.as_mut().and_then(|own| own.1.next()).transpose()? else {
                return Ok(Vec::new());
            };
            let mut rows = vec![Record::default(); batch.num_rows()];
            for (_, origin) in &self.table {
                match origin {
                    Origin::Column(j) => match listed.binary_search(j) {
                        Ok(at) => cells::push(&mut rows, batch.column(at), &self.columns[*j]),
                        Err(_) => rows.iter_mut().for_each(|row| row.cells.push(Cell::Blank)),
                    },
                    Origin::Constant(text) => rows.iter_mut().for_each(|row| row.push_text(text)),
                    Origin::Unreadable(cell) => {
                        rows.iter_mut().for_each(|row| row.cells.push(*cell))
                    }
                }
            }
            self.rows_read += rows.len();
            Ok(rows)
        })
    }
}
