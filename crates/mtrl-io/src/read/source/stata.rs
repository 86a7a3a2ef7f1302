//! Stata's .dta files, through the `dta` crate. Every kind of missing value, from `.` to `.z`, is a blank.

use std::fs::File;

use chrono::{NaiveDate, TimeDelta};
use dta::stata::dta::dta_error::Result as Decoded;
use dta::stata::dta::dta_reader::DtaReader;
use dta::stata::dta::long_string_table::LongStringTable;
use dta::stata::dta::value::Value;
use dta::stata::dta::value_label_table::ValueLabelTable;
use dta::stata::dta::variable::Variable;
use dta::stata::dta::variable_type::VariableType;
use dta::stata::temporal::TemporalKind;
use mtrl_data::Time;

use super::batches::{self, Batches};
use super::{Input, typed};
use crate::read::ReadError;
use crate::read::record::{Cell, Declared, Record, Stored};

const FORMAT: &str = "a Stata file";

pub(super) fn open<'a>(file: File, name: &str) -> Result<Input<'a>, ReadError> {
    let (mut strings, mut labels) = (LongStringTable::for_reading(), ValueLabelTable::new());
    // Long strings and labels come after the rows.
    let mut reader = typed::decoding(name, FORMAT, || {
        let mut notes = DtaReader::new().from_file(file).read_header()?.read_schema()?;
        notes.skip_to_end()?;
        let mut later = notes.into_record_reader()?.seek_long_strings()?;
        later.read_remaining_into(&mut strings)?;
        let mut later = later.seek_value_labels()?;
        later.read_remaining_into(&mut labels)?;
        later.seek_records()
    })?;
    let (variables, encoding, total) =
        (reader.schema().variables(), reader.encoding(), reader.header().observation_count());
    let columns =
        variables.iter().map(|own| (own.name().to_owned(), declared(own, &labels))).collect();
    let calendars: Vec<_> = variables.iter().map(calendar).collect();
    let mut read = move || -> Decoded<Vec<Record>> {
        let mut rows = Vec::new();
        while rows.len() < batches::rows(calendars.len())
            && let Some(values) = reader.read_record()?
        {
            let mut row = Record::default();
            for (value, calendar) in values.values().iter().zip(&calendars) {
                match value {
                    Value::String(text) => row.push_text(text),
                    Value::LongStringRef(place) => row.push_text(
                        &strings
                            .get(place)
                            .and_then(|own| Some(own.data_str(encoding)?.into_owned()))
                            .unwrap_or_default(),
                    ),
                    _ => row.cells.push(match (number(value), calendar) {
                        (Some(Cell::Number(count)), Some(kind)) => {
                            typed::time(moment(count, *kind))
                        }
                        (cell, _) => cell.unwrap_or(Cell::Blank),
                    }),
                }
            }
            rows.push(row);
        }
        Ok(rows)
    };
    let own_name = name.to_owned();
    Ok(Batches::new(move |_: &[_]| typed::decoding(&own_name, FORMAT, &mut read)).under(
        columns,
        name,
        Some(total),
    ))
}

/// What a variable's numbers count, if it is shown as a date. A year stays a number.
fn calendar(variable: &Variable) -> Option<TemporalKind> {
    TemporalKind::from_format(variable.format()).filter(|kind| *kind != TemporalKind::Year)
}

fn declared(variable: &Variable, labels: &ValueLabelTable) -> Declared {
    let stored = match variable.variable_type() {
        VariableType::FixedString(_) | VariableType::LongString => Stored::Text,
        _ if calendar(variable).is_some() => Stored::Date,
        _ => Stored::Number,
    };
    // The codes above this label kinds of missing value.
    const LARGEST: i32 = 2_147_483_620;
    let entries = labels.get(variable.value_label_name()).into_iter().flat_map(|own| own.entries());
    let mut entries = Vec::from_iter(entries.filter(|own| own.value() <= LARGEST));
    entries.sort_by_key(|own| own.value());
    typed::labelled(
        stored,
        &Vec::from_iter(entries.iter().map(|own| (own.value().to_string(), own.label()))),
    )
}

fn number(value: &Value<'_>) -> Option<Cell> {
    Some(Cell::Number(match value {
        Value::Byte(own) => own.present()?.into(),
        Value::Int(own) => own.present()?.into(),
        Value::Long(own) => own.present()?.into(),
        Value::Float(own) => return own.present().map(typed::single),
        Value::Double(own) => own.present()?,
        Value::String(_) | Value::LongStringRef(_) => return None,
    }))
}

/// The start of the period that is this `count` of its `kind` after 1960 began. Leap seconds are not taken off.
fn moment(count: f64, kind: TemporalKind) -> Option<Time> {
    let whole = count.floor() as i64;
    // The periods in a year, and the months or else the days in each.
    let (each_year, months, days) = match kind {
        TemporalKind::Week => (52, 0, 7),
        TemporalKind::Month => (12, 1, 0),
        TemporalKind::Quarter => (4, 3, 0),
        TemporalKind::HalfYear => (2, 6, 0),
        _ => {
            let unit =
                if kind == TemporalKind::Date { typed::NANOSECONDS_A_DAY } else { 1_000_000 };
            return Time::moment(i128::from(whole) * unit - 3653 * typed::NANOSECONDS_A_DAY, None);
        }
    };
    let (year, period) =
        (i32::try_from(1960 + whole.div_euclid(each_year)).ok()?, whole.rem_euclid(each_year));
    let day = NaiveDate::from_ymd_opt(year, (1 + months * period) as u32, 1)?
        .checked_add_signed(TimeDelta::days(days * period))?;
    Some(Time::Local(day.into()))
}
