//! Arrow's arrays as cells.

use arrow_array::cast::AsArray;
use arrow_array::timezone::Tz;
use arrow_array::types::{
    Decimal128Type, Decimal256Type, Float16Type, Float32Type, Float64Type, IntervalDayTimeType,
};
use arrow_array::{Array, downcast_integer_array};
use arrow_schema::{DataType, TimeUnit};
use chrono::{DateTime, Month, NaiveDate, Offset, Weekday};
use half::f16;
use mtrl_data::Time;

use super::schema::Column;
use crate::read::record::{Cell, Record};
use crate::read::source::typed::{self, NANOSECONDS_A_DAY, NESTED};

/// Adds a cell to each of the `rows`.
pub(super) fn push(rows: &mut [Record], array: &dyn Array, column: &Column) {
    let nulls = array.logical_nulls();
    let mut each = |push: &dyn Fn(&mut Record, usize)| {
        for (i, row) in rows.iter_mut().enumerate() {
            if nulls.as_ref().is_some_and(|own| own.is_null(i)) {
                row.cells.push(Cell::Blank)
            } else {
                push(row, i)
            }
        }
    };
    match array.data_type() {
        DataType::Boolean => each(&|row, i| {
            row.push_text(if array.as_boolean().value(i) { "True" } else { "False" })
        }),
        DataType::Float64 => each(&|row, i| {
            row.cells.push(Cell::Number(array.as_primitive::<Float64Type>().value(i)))
        }),
        DataType::Float32 => each(&|row, i| {
            row.cells.push(typed::single(array.as_primitive::<Float32Type>().value(i)))
        }),
        DataType::Float16 => {
            each(&|row, i| row.cells.push(half(array.as_primitive::<Float16Type>().value(i))))
        }
        DataType::Decimal128(..) => each(&|row, i| {
            push_decimal(row, &array.as_primitive::<Decimal128Type>().value_as_string(i))
        }),
        DataType::Decimal256(..) => each(&|row, i| {
            push_decimal(row, &array.as_primitive::<Decimal256Type>().value_as_string(i))
        }),
        DataType::Utf8 => each(&|row, i| row.push_text(array.as_string::<i32>().value(i))),
        DataType::Binary => {
            each(&|row, i| push_bytes(row, array.as_binary::<i32>().value(i), false))
        }
        DataType::FixedSizeBinary(_) => {
            each(&|row, i| push_bytes(row, array.as_fixed_size_binary().value(i), column.is_uuid))
        }
        DataType::Dictionary(..) => {
            let levels = array.as_dictionary::<arrow_array::types::Int32Type>();
            each(&|row, i| {
                row.push_text(
                    levels.values().as_string::<i32>().value(levels.keys().value(i) as usize),
                )
            });
        }
        DataType::Interval(_) => each(&|row, i| {
            let own = array.as_primitive::<IntervalDayTimeType>().value(i);
            row.cells.push(typed::time(Time::span(
                i128::from(own.days) * NANOSECONDS_A_DAY + i128::from(own.milliseconds) * 1_000_000,
            )));
        }),
        kind if kind.is_temporal() || column.period.is_some() => {
            let (data, time) = (array.to_data(), timer(kind, column.period.as_deref()));
            let count = |i: usize| {
                if kind.primitive_width() == Some(4) {
                    data.buffer::<i32>(0)[i].into()
                } else {
                    data.buffer::<i64>(0)[i]
                }
            };
            each(&|row, i| row.cells.push(time(count(i))));
        }
        _ => downcast_integer_array! {
            array => each(&|row, i| match i64::try_from(i128::from(array.value(i))) {
                Ok(value) => row.cells.push(Cell::Integer(value)),
                Err(_) => row.push_text(&array.value(i).to_string()),
            }),
            _ => each(&|row, _| row.cells.push(NESTED))
        },
    }
}

/// What makes a cell of a count, in a column of this `kind` or of periods.
fn timer<'a>(kind: &DataType, period: Option<&'a str>) -> impl Fn(i64) -> Cell + use<'a> {
    let (unit, zone) = match kind {
        DataType::Timestamp(unit, zone) => (
            nanoseconds(*unit),
            zone.as_ref().and_then(|own| own.parse::<Tz>().or("+00:00".parse()).ok()),
        ),
        DataType::Time32(unit) | DataType::Time64(unit) | DataType::Duration(unit) => {
            (nanoseconds(*unit), None)
        }
        DataType::Date64 => (1_000_000, None),
        _ => (NANOSECONDS_A_DAY, None),
    };
    let is_span = matches!(kind, DataType::Time32(_) | DataType::Time64(_) | DataType::Duration(_));
    move |count| {
        let ticks = i128::from(count) * unit;
        let offset = |zone: Tz| {
            Some(
                DateTime::from_timestamp(ticks.div_euclid(1_000_000_000).try_into().ok()?, 0)?
                    .with_timezone(&zone)
                    .offset()
                    .fix()
                    .local_minus_utc(),
            )
        };
        match period {
            Some(frequency) => period_start(count, frequency).map_or(
                Cell::Unreadable("such periods cannot be read; store them as dates"),
                Cell::Time,
            ),
            None => typed::time(if is_span {
                Time::span(ticks)
            } else {
                Time::moment(ticks, zone.and_then(offset))
            }),
        }
    }
}

fn nanoseconds(unit: TimeUnit) -> i128 {
    match unit {
        TimeUnit::Second => 1_000_000_000,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1000,
        TimeUnit::Nanosecond => 1,
    }
}

/// pandas counts periods from 1970. A `frequency` names the month or the weekday with which its years, quarters or weeks end.
fn period_start(count: i64, frequency: &str) -> Option<Time> {
    let (unit, end) = frequency.split_once('-').unwrap_or((frequency, "DEC"));
    let (count, hour) = (i128::from(count), NANOSECONDS_A_DAY / 24);
    let months = match unit.trim_start_matches(|c: char| c.is_ascii_digit()) {
        "Y" | "A" => 12,
        "Q" => 3,
        "M" => 1,
        "W" => {
            return Time::moment(
                (7 * count + i128::from(end.parse::<Weekday>().ok()?.num_days_from_sunday()) - 10)
                    * NANOSECONDS_A_DAY,
                None,
            );
        }
        "D" => return Time::moment(count * NANOSECONDS_A_DAY, None),
        "h" | "H" => return Time::moment(count * hour, None),
        "min" | "T" => return Time::moment(count * hour / 60, None),
        "s" | "S" => return Time::moment(count * hour / 3600, None),
        _ => return None,
    };
    let month = months * count + i128::from(end.parse::<Month>().ok()?.number_from_month()) - 12;
    Some(Time::Local(
        NaiveDate::from_ymd_opt(
            (1970 + month.div_euclid(12)).try_into().ok()?,
            1 + month.rem_euclid(12) as u32,
            1,
        )?
        .into(),
    ))
}

/// As exact text, since an id may have more digits than a double does.
fn push_decimal(row: &mut Record, text: &str) {
    row.push_text(if text.contains('.') {
        text.trim_end_matches('0').trim_end_matches('.')
    } else {
        text
    });
}

/// Older writers do not mark their text as such, and some pad it with zeros.
fn push_bytes(row: &mut Record, bytes: &[u8], is_uuid: bool) {
    let hex = |(at, byte): (usize, &u8)| {
        format!("{}{byte:02x}", if matches!(at, 4 | 6 | 8 | 10) { "-" } else { "" })
    };
    match std::str::from_utf8(bytes) {
        _ if is_uuid => row.push_text(&bytes.iter().enumerate().map(hex).collect::<String>()),
        Ok(text)
            if !text
                .trim_end_matches('\0')
                .contains(|c: char| c.is_control() && !c.is_whitespace()) =>
        {
            row.push_text(text)
        }
        _ => row.cells.push(NESTED),
    }
}

/// As [`typed::single`]. Half precision never needs more than five digits.
fn half(value: f16) -> Cell {
    let exact = value.to_f64();
    let mut rounded = (0..5).filter_map(|places| format!("{exact:.places$e}").parse().ok());
    Cell::Number(
        rounded
            .find(|short| exact.fract() != 0.0 && f16::from_f64(*short) == value)
            .unwrap_or(exact),
    )
}
