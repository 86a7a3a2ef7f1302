//! Gathers a table's cells into Arrow's columns, and writes those as Parquet.

use arrow_array::RecordBatch;
use arrow_array::builder::{ArrayBuilder, Float64Builder, StringBuilder};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::errors::{ParquetError, Result};
use parquet::file::properties::WriterProperties;

use crate::AtomicFile;

/// About how many cells are held before they are written.
const GROUP_CELLS: usize = 1 << 22;

pub(super) struct Columns {
    /// The file, until the first rows show its types, and then its writer.
    file: Option<AtomicFile>,
    writer: Option<ArrowWriter<AtomicFile>>,
    names: Vec<String>,
    /// Each column's numbers and texts, of which it has only one kind.
    cells: Vec<(Float64Builder, StringBuilder)>,
    /// The cells since the last write.
    count: usize,
}

impl Columns {
    pub fn new(file: AtomicFile) -> Self {
        Self { file: Some(file), writer: None, names: Vec::new(), cells: Vec::new(), count: 0 }
    }

    fn next(&mut self) -> Option<&mut (Float64Builder, StringBuilder)> {
        let column = self.count.checked_rem(self.cells.len())?;
        self.count += 1;
        self.cells.get_mut(column)
    }

    pub fn text(&mut self, text: &str) {
        match self.next() {
            Some((_, texts)) => texts.append_option(Some(text).filter(|own| !own.is_empty())),
            None => self.names.push(text.into()),
        }
    }

    pub fn number(&mut self, value: f64) {
        self.next().into_iter().for_each(|(numbers, _)| {
            numbers.append_option(Some(value).filter(|own| !own.is_nan()))
        });
    }

    pub fn end_row(&mut self) -> Result<()> {
        self.cells.resize_with(self.names.len(), Default::default);
        if self.count >= GROUP_CELLS { self.write() } else { Ok(()) }
    }

    fn write(&mut self) -> Result<()> {
        let column = |(name, (numbers, texts)): (&String, &mut (Float64Builder, StringBuilder))| {
            (
                name.clone(),
                if numbers.is_empty() {
                    ArrayBuilder::finish(texts)
                } else {
                    ArrayBuilder::finish(numbers)
                },
                true,
            )
        };
        let batch = RecordBatch::try_from_iter_with_nullable(
            self.names.iter().zip(&mut self.cells).map(column),
        )?;
        if let Some(file) = self.file.take() {
            let properties =
                WriterProperties::builder().set_compression(Compression::SNAPPY).build();
            self.writer = Some(ArrowWriter::try_new(file, batch.schema(), Some(properties))?);
        }
        self.count = 0;
        self.writer
            .iter_mut()
            .try_for_each(|writer| writer.write(&batch).and_then(|()| writer.flush()))
    }

    pub fn finish(mut self) -> Result<AtomicFile> {
        if self.count > 0 || self.writer.is_none() {
            self.write()?;
        }
        self.writer
            .ok_or_else(|| ParquetError::General("an earlier write failed".into()))?
            .into_inner()
    }
}
