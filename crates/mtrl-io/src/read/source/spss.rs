//! SPSS's .sav and .zsav files, through the `ambers` crate. A value that a file declares missing is a blank.

use std::fs::File;
use std::io::BufReader;

use ambers::{MissingSpec, Scanner, Value};
use ambers_arrays::Array;
use ambers_arrays::cast::AsArray;
use ambers_arrays::types::{
    Date32Type, DurationMicrosecondType, Float64Type, TimestampMicrosecondType,
};
use mtrl_data::Time;

use super::batches::{self, Batches};
use super::{Input, typed};
use crate::read::ReadError;
use crate::read::record::{Cell, Record, Stored};
use crate::write::shortest;

const FORMAT: &str = "an SPSS file";
/// The scanner's batches are set before the width is known.
const USUAL_WIDTH: usize = 64;

pub(super) fn open<'a>(file: File, name: &str) -> Result<Input<'a>, ReadError> {
    let mut scanner = typed::decoding(name, FORMAT, || {
        Scanner::open(BufReader::new(file), batches::rows(USUAL_WIDTH))
    })?;
    let (about, mut columns, mut missing) = (scanner.metadata(), Vec::new(), Vec::new());
    for field in scanner.schema().fields() {
        let labels = about.variable_value_labels.get(field.name()).into_iter().flatten();
        let mut labels = Vec::from_iter(labels);
        labels.sort_by(|a, b| a.0.cmp(b.0));
        let code = |value: &Value| match value {
            Value::Numeric(value) => shortest(&mut zmij::Buffer::new(), *value).to_owned(),
            Value::String(text) => mtrl_data::tidy(text).into_owned(),
        };
        // Dates are known by their cells.
        let stored = match field.data_type() {
            own if own.is_floating() => Stored::Number,
            own if own.is_temporal() => Stored::Unknown,
            _ => Stored::Text,
        };
        columns.push((
            field.name().clone(),
            typed::labelled(
                stored,
                &Vec::from_iter(labels.iter().map(|own| (code(own.0), own.1.as_str()))),
            ),
        ));
        missing.push(about.variable_missing_values.get(field.name()).cloned().unwrap_or_default());
    }
    let (total, own_name, mut count) =
        (about.number_rows.and_then(|own| own.try_into().ok()), name.to_owned(), 0);
    let mut read = move || {
        let Some(batch) = scanner.next_batch().map_err(|error| error.to_string())? else {
            return if total.is_some_and(|total| count < total) {
                Err("it has been cut short".to_owned())
            } else {
                Ok(Vec::new())
            };
        };
        let mut rows = vec![Record::default(); batch.num_rows()];
        for (array, missing) in batch.columns().iter().zip(&missing) {
            rows.iter_mut().enumerate().for_each(|(i, row)| push(row, array, i, missing));
        }
        count += rows.len() as u64;
        Ok(rows)
    };
    Ok(Batches::new(move |_: &[_]| typed::decoding(&own_name, FORMAT, &mut read))
        .under(columns, name, total))
}

fn push(row: &mut Record, array: &dyn Array, i: usize, missing: &[MissingSpec]) {
    /// SPSS counts seconds from 14 October 1582, which is this many days before 1970.
    const ORIGIN: f64 = 141_428.0;
    if let Some(texts) = array.as_string_view_opt() {
        let is_missing = |own: &MissingSpec| matches!(own, MissingSpec::StringValue(code) if code.trim() == texts.value(i).trim());
        return row.push_text(if missing.iter().any(is_missing) { "" } else { texts.value(i) });
    }
    let moment = |nanoseconds| Time::moment(nanoseconds, None);
    let cell = array
        .as_primitive_opt::<Float64Type>()
        .map(|own| Cell::Number(own.value(i)))
        .unwrap_or_else(|| {
            let date = array
                .as_primitive_opt::<Date32Type>()
                .and_then(|own| moment(i128::from(own.value(i)) * typed::NANOSECONDS_A_DAY));
            let stamp = array
                .as_primitive_opt::<TimestampMicrosecondType>()
                .and_then(|own| moment(1000 * i128::from(own.value(i))));
            let span = array
                .as_primitive_opt::<DurationMicrosecondType>()
                .and_then(|own| Time::span(1000 * i128::from(own.value(i))));
            typed::time(date.or(stamp).or(span))
        });
    let value = match cell {
        Cell::Number(value) => value,
        Cell::Time(time) => {
            (86_400.0 * (time.days() + if time.is_span() { 0.0 } else { ORIGIN })).round()
        }
        _ => f64::NAN,
    };
    let is_missing = |own: &MissingSpec| match *own {
        MissingSpec::Value(code) => code == value,
        MissingSpec::Range { lo, hi } => (lo..=hi).contains(&value),
        MissingSpec::StringValue(_) => false,
    };
    row.cells.push(if array.is_null(i) || missing.iter().any(is_missing) {
        Cell::Blank
    } else {
        cell
    });
}
