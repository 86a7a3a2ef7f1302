//! The type in which each column is read. Parquet has no durations, categories or zones but UTC, so writers store an Arrow
//! schema beside its own. That is taken field by field, so that a type which Arrow lacks costs no other column its own.

use arrow_schema::{DataType, Field, TimeUnit};
use base64::prelude::{BASE64_STANDARD, Engine};
use parquet::arrow::{ARROW_SCHEMA_META_KEY, parquet_to_arrow_schema};
use parquet::basic::{LogicalType, Type};
use parquet::errors::Result as Decoded;
use parquet::file::metadata::FileMetaData;
use parquet::schema::types::TypePtr;
use serde_json::Value;

use crate::read::record::Stored;

pub(super) struct Column {
    pub field: Field,
    pub stored: Stored,
    /// Whether its dictionary's order was meant. The categories of pandas and R have one even if they are not called ordered,
    /// while other dictionaries list their levels as the rows first had them.
    pub is_ordered: bool,
    pub is_uuid: bool,
    /// If it counts periods of pandas, their frequency, such as `Q-DEC`.
    pub period: Option<String>,
}

fn entry<'a>(about: &'a FileMetaData, key: &str) -> Option<&'a str> {
    about.key_value_metadata()?.iter().find(|own| own.key == key)?.value.as_deref()
}

/// The columns that pandas or Dask wrote for a frame's index. One that only counts the rows has none.
pub(super) fn index(about: &FileMetaData) -> Option<Vec<String>> {
    let pandas: Value = serde_json::from_str(entry(about, "pandas")?).ok()?;
    let names = pandas["index_columns"].as_array()?.iter().filter_map(Value::as_str);
    Some(names.map(|name| mtrl_data::tidy(name).into_owned()).collect())
}

/// The stored schema's fields that are flat, and of a type that Arrow has.
fn stored_fields(about: &FileMetaData) -> Option<Vec<Option<Field>>> {
    let bytes = BASE64_STANDARD.decode(entry(about, ARROW_SCHEMA_META_KEY)?).ok()?;
    // A mark and a length may come first.
    let message = arrow_ipc::root_as_message(if bytes.starts_with(&[255; 4]) {
        bytes.get(8..)?
    } else {
        &bytes
    })
    .ok()?;
    let is_known = |own: &arrow_ipc::Field<'_>| {
        own.children().is_none_or(|all| all.is_empty())
            && own.type_as_int().is_none_or(|int| int.bitWidth() <= 64)
    };
    Some(
        message
            .header_as_schema()?
            .fields()?
            .iter()
            .map(|own| is_known(&own).then(|| own.into()))
            .collect(),
    )
}

pub(super) fn columns(about: &FileMetaData) -> Decoded<Vec<Column>> {
    let (plain, hints) = (
        parquet_to_arrow_schema(about.schema_descr(), None)?,
        stored_fields(about).unwrap_or_default(),
    );
    let has_factors = entry(about, "pandas").or(entry(about, "r")).is_some();
    let column = |(j, (field, root)): (usize, (&arrow_schema::FieldRef, &TypePtr))| {
        let hint = hints.get(j).and_then(Option::as_ref).filter(|own| own.name() == field.name());
        let is_category =
            hint.is_some_and(|own| matches!(own.data_type(), DataType::Dictionary(..)));
        let (kind, period) =
            (read_as(field.data_type(), hint.map(Field::data_type), root), hint.and_then(period));
        let stored = match kind {
            DataType::Time32(_)
            | DataType::Time64(_)
            | DataType::Duration(_)
            | DataType::Interval(_) => Stored::Duration,
            _ if kind.is_temporal() || period.is_some() => Stored::Date,
            // These become `True` and `False`, which are read as they are from any other file.
            DataType::Boolean | DataType::Null if !is_category => Stored::Unknown,
            _ if kind.is_numeric() && !is_category => Stored::Number,
            _ => Stored::Text,
        };
        Column {
            is_ordered: is_category
                && (has_factors || hint.is_some_and(|own| own.dict_is_ordered() == Some(true))),
            is_uuid: root.get_basic_info().logical_type_ref() == Some(&LogicalType::Uuid),
            field: Field::clone(field).with_data_type(kind),
            stored,
            period,
        }
    };
    Ok(plain.fields().iter().zip(about.schema().get_fields()).enumerate().map(column).collect())
}

/// The `plain` type that Parquet's own schema gives, with what the `hint` adds to its meaning.
fn read_as(plain: &DataType, hint: Option<&DataType>, root: &TypePtr) -> DataType {
    use DataType::*;
    match (plain, hint) {
        (Utf8, Some(Dictionary(..))) => Dictionary(Int32.into(), Utf8.into()),
        (_, Some(Dictionary(_, values))) => read_as(plain, Some(values), root),
        (Timestamp(unit, zone), _) => {
            // In nanoseconds, the old 96-bit stamps would not reach the year 9999, which often stands for "never".
            let unit =
                if root.get_physical_type() == Type::INT96 { TimeUnit::Microsecond } else { *unit };
            Timestamp(
                unit,
                if let Some(Timestamp(_, own @ Some(_))) = hint {
                    own.clone()
                } else {
                    zone.clone()
                },
            )
        }
        (Int64, Some(own @ (Timestamp(..) | Date64 | Time64(_) | Duration(_))))
        | (Int32, Some(own @ Time32(_))) => own.clone(),
        _ => plain.clone(),
    }
}

fn period(field: &Field) -> Option<String> {
    field.extension_type_name().filter(|name| *name == "pandas.period")?;
    Some(
        serde_json::from_str::<Value>(field.extension_type_metadata()?).ok()?["freq"]
            .as_str()?
            .to_owned(),
    )
}
