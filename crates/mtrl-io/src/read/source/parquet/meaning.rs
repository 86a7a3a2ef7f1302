//! What a Parquet column's integers and bytes stand for, by the types that the file declares.

use arrow_array::timezone::Tz;
use arrow_schema::{DataType, TimeUnit as ArrowUnit};
use chrono::{DateTime, Offset};
use half::f16;
use num_bigint::BigInt;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type};
use parquet::schema::types::ColumnDescriptor;

use crate::read::record::{Cell, NESTED, Record, Stored};
use crate::read::source::date;

const NANOSECONDS_A_SECOND: i128 = 1_000_000_000;
const NANOSECONDS_A_DAY: i128 = 86_400 * NANOSECONDS_A_SECOND;
/// The most digits after a decimal's point that are written out. Arrow's widest type has 76.
const MOST_PLACES: usize = 1000;

const MONTHS: &str = "a duration in months has no fixed length; store it as a number, or leave it \
                      out with --ignore";
const FAR_DATE: &str = "the date is infinite or too far from today; make it a null, or leave the \
                        column out with --ignore";

/// Each `unit` is in nanoseconds.
#[derive(Clone, Copy)]
pub(super) enum Meaning {
    Plain,
    Unsigned,
    /// A multiple of ten to the minus `places`.
    Decimal {
        places: usize,
    },
    /// A count since 1970 began: in UTC if there is a zone, and otherwise on a local clock.
    Moment {
        unit: i128,
        zone: Option<Tz>,
    },
    /// A length of time, or the time since midnight.
    Duration {
        unit: i128,
    },
    /// Months, days and milliseconds.
    Interval,
    /// Bytes that are declared to be text.
    Text,
    Uuid,
    Half,
}

impl Meaning {
    /// Parquet itself has no durations and no zones but UTC, so writers put them in an Arrow schema,
    /// which gives this column the type `hint`.
    pub fn of(column: &ColumnDescriptor, hint: Option<&DataType>) -> Self {
        let hint = match hint {
            Some(DataType::Dictionary(_, values)) => Some(&**values),
            hint => hint,
        };
        let local = |unit| Self::Moment { unit, zone: None };
        match (column.logical_type_ref(), column.converted_type(), hint) {
            (Some(LogicalType::Timestamp(stamp)), ..) => {
                let named = match hint {
                    Some(DataType::Timestamp(_, Some(name))) => name.parse().ok(),
                    _ => None,
                };
                let zone = named.or("+00:00".parse().ok()).filter(|_| stamp.is_adjusted_to_u_t_c);
                Self::Moment { unit: nanoseconds(&stamp.unit), zone }
            }
            (Some(LogicalType::Time(time)), ..) => Self::Duration { unit: nanoseconds(&time.unit) },
            (Some(LogicalType::Uuid), ..) => Self::Uuid,
            (Some(LogicalType::Float16), ..) => Self::Half,
            (_, ConvertedType::TIMESTAMP_MICROS, _) => local(1000),
            (_, ConvertedType::TIMESTAMP_MILLIS, _) => local(1_000_000),
            (_, ConvertedType::DATE, _) => local(NANOSECONDS_A_DAY),
            (_, ConvertedType::TIME_MICROS, _) => Self::Duration { unit: 1000 },
            (_, ConvertedType::TIME_MILLIS, _) => Self::Duration { unit: 1_000_000 },
            (_, ConvertedType::INTERVAL, _) => Self::Interval,
            (_, ConvertedType::DECIMAL, _) => {
                Self::Decimal { places: column.type_scale().try_into().unwrap_or(0) }
            }
            (_, ConvertedType::UINT_32 | ConvertedType::UINT_64, _) => Self::Unsigned,
            (_, ConvertedType::UTF8 | ConvertedType::ENUM | ConvertedType::JSON, _) => Self::Text,
            (.., Some(DataType::Duration(unit))) => Self::Duration {
                unit: match unit {
                    ArrowUnit::Second => NANOSECONDS_A_SECOND,
                    ArrowUnit::Millisecond => 1_000_000,
                    ArrowUnit::Microsecond => 1000,
                    ArrowUnit::Nanosecond => 1,
                },
            },
            _ if column.physical_type() == Type::INT96 => local(1000),
            _ => Self::Plain,
        }
    }

    /// What the cells of a column with this meaning and this physical type are.
    pub fn stored(self, physical: Type) -> Stored {
        match (self, physical) {
            (Self::Duration { .. } | Self::Interval, _) => Stored::Duration,
            (Self::Moment { .. } | Self::Text | Self::Uuid, _)
            | (Self::Plain, Type::BYTE_ARRAY | Type::FIXED_LEN_BYTE_ARRAY) => Stored::Text,
            // These become `True` and `False`, which are read as they are from any other file.
            (_, Type::BOOLEAN) => Stored::Unknown,
            _ => Stored::Number,
        }
    }

    pub fn push_integer(self, row: &mut Record, value: i128) {
        match (self, i64::try_from(value)) {
            (Self::Moment { unit, zone }, _) => match moment(value * unit, zone) {
                Some(text) => row.push_text(&text),
                None => row.cells.push(Cell::Unreadable(FAR_DATE)),
            },
            (Self::Duration { unit }, _) => row.cells.push(duration(value * unit)),
            (Self::Decimal { places }, _) => push_decimal(row, &value.to_string(), places),
            (_, Ok(value)) => row.cells.push(Cell::Integer(value)),
            (_, Err(_)) => row.push_text(&value.to_string()),
        }
    }

    pub fn push_bytes(self, row: &mut Record, bytes: &[u8]) {
        let is_binary = |text: &str| text.contains(|c: char| c.is_control() && !c.is_whitespace());
        match (self, bytes) {
            (Self::Decimal { places }, _) => {
                push_decimal(row, &BigInt::from_signed_bytes_be(bytes).to_string(), places);
            }
            (Self::Uuid, _) => {
                let hex = |(at, b): (usize, &u8)| {
                    format!("{}{b:02x}", if matches!(at, 4 | 6 | 8 | 10) { "-" } else { "" })
                };
                row.push_text(&bytes.iter().enumerate().map(hex).collect::<String>());
            }
            (Self::Half, &[low, high]) => {
                row.cells.push(Cell::Number(from_half(f16::from_le_bytes([low, high]))));
            }
            (Self::Interval, _) => row.cells.push(interval(bytes)),
            _ => match (self, std::str::from_utf8(bytes)) {
                (Self::Text, Ok(text)) => row.push_text(text),
                // Older writers do not mark their text as such, and some pad it with zeros.
                (Self::Plain, Ok(text)) if !is_binary(text.trim_end_matches('\0')) => {
                    row.push_text(text);
                }
                _ => row.cells.push(Cell::Unreadable(NESTED)),
            },
        }
    }
}

fn nanoseconds(unit: &TimeUnit) -> i128 {
    match unit {
        TimeUnit::MILLIS => 1_000_000,
        TimeUnit::MICROS => 1000,
        TimeUnit::NANOS => 1,
    }
}

/// The moment so many nanoseconds after 1970 began, on the clocks of `zone` and with their offset.
fn moment(nanoseconds: i128, zone: Option<Tz>) -> Option<String> {
    let seconds = nanoseconds.div_euclid(NANOSECONDS_A_SECOND).try_into().ok()?;
    let utc =
        DateTime::from_timestamp(seconds, nanoseconds.rem_euclid(NANOSECONDS_A_SECOND) as u32)?;
    let Some(zone) = zone else { return Some(date::iso(utc.naive_utc())) };
    let offset = utc.with_timezone(&zone).offset().fix();
    // Before time zones an offset could have seconds, which ISO 8601 has no place for.
    let offset = if offset.local_minus_utc() % 60 == 0 { offset } else { utc.offset().fix() };
    Some(format!("{}{offset}", date::with_clock(utc.naive_utc().checked_add_offset(offset)?)))
}

fn duration(nanoseconds: i128) -> Cell {
    Cell::Days(nanoseconds as f64 / NANOSECONDS_A_DAY as f64)
}

fn interval(bytes: &[u8]) -> Cell {
    match bytes.as_chunks().0 {
        [[0, 0, 0, 0], days, milliseconds] => {
            let [days, milliseconds] =
                [days, milliseconds].map(|field| i128::from(i32::from_le_bytes(*field)));
            duration(days * NANOSECONDS_A_DAY + milliseconds * 1_000_000)
        }
        _ => Cell::Unreadable(MONTHS),
    }
}

/// Adds the whole number `integer` over 10^`places` as exact text, since an id may have more digits
/// than a double does. As a number it is then rounded once, as it would be from a CSV file.
fn push_decimal(row: &mut Record, integer: &str, places: usize) {
    if places > MOST_PLACES {
        return row.push_text(&format!("{integer}e-{places}"));
    }
    let (sign, digits) = integer.split_at(usize::from(integer.starts_with('-')));
    let digits = format!("{digits:0>width$}", width = places + 1);
    let (whole, fraction) = digits.split_at(digits.len() - places);
    let text = format!("{sign}{whole}.{}", fraction.trim_end_matches('0'));
    row.push_text(text.trim_end_matches('.'));
}

/// The shortest decimal that rounds to `value`, which is what was typed and what an export to CSV
/// holds: 0.1, and not 0.10000000149011612.
pub(super) fn from_single(value: f32) -> f64 {
    if value.fract() == 0.0 || !value.is_finite() {
        return value.into();
    }
    fast_float2::parse(zmij::Buffer::new().format(value)).unwrap_or(value.into())
}

/// Likewise for half precision, which never needs more than five digits.
fn from_half(value: f16) -> f64 {
    let exact = value.to_f64();
    let rounded = (0..5).filter_map(|places| format!("{exact:.places$e}").parse().ok());
    let mut same = rounded.filter(|short| exact.fract() != 0.0 && f16::from_f64(*short) == value);
    same.next().unwrap_or(exact)
}
