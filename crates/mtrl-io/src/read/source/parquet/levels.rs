//! The order of a category's levels, which is that of its column's dictionary.

use std::fs::File;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_schema::{DataType, Field};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::file::metadata::FileMetaData;

/// Whether the order was meant. The categories of pandas and R have one even if they are not called ordered, while
/// other dictionaries list their levels as the rows first had them.
pub(super) fn are_ordered(field: &Field, about: &FileMetaData) -> bool {
    let mut entries = about.key_value_metadata().into_iter().flatten();
    matches!(field.data_type(), DataType::Dictionary(..))
        && (field.dict_is_ordered() == Some(true)
            || entries.any(|own| ["pandas", "r"].contains(&&*own.key)))
}

/// The levels of column `root`, if they are text.
pub(super) fn read(file: &File, root: usize) -> Option<Arc<[String]>> {
    let builder = ParquetRecordBatchReaderBuilder::try_new(file.try_clone().ok()?).ok()?;
    let column = ProjectionMask::roots(builder.parquet_schema(), [root]);
    let first_row =
        builder.with_projection(column).with_batch_size(1).build().ok()?.next()?.ok()?;
    let levels = first_row.column(0).as_any_dictionary_opt()?.values();
    let texts: Vec<Option<&str>> = match levels.data_type() {
        DataType::Utf8 => levels.as_string::<i32>().iter().collect(),
        _ => levels.as_string_opt::<i64>()?.iter().collect(),
    };
    Some(texts.into_iter().flatten().map(|text| mtrl_data::tidy(text).into_owned()).collect())
}
