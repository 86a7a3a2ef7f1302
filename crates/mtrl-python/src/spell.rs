//! Typed values as the text that the command makes of them when it reads a typed file.

use chrono::{DateTime, FixedOffset, NaiveTime, Offset, Utc};
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

use crate::convert::value_error;

const NANOSECONDS_A_SECOND: i128 = 1_000_000_000;
const MICROSECONDS_A_DAY: i128 = 86_400_000_000;

/// Texts without the spaces around them, and with their accents composed.
#[pyfunction]
pub fn tidy(texts: Vec<String>) -> Vec<String> {
    texts.iter().map(|text| mtrl_data::tidy(text).into_owned()).collect()
}

/// The shortest digits that give each number back: `7`, not `7.0`. If the numbers were of `single`
/// precision, the digits need give back no more than that.
#[pyfunction]
pub fn spell_numbers(values: PyReadonlyArray1<'_, f64>, single: bool) -> Vec<String> {
    let mut buffer = zmij::Buffer::new();
    let spell = |&value: &f64| {
        let is_widened = single && value.fract() != 0.0;
        let typed = is_widened.then(|| buffer.format(value as f32).parse().ok()).flatten();
        // Adding zero turns −0 into 0.
        let text = buffer.format(typed.unwrap_or(value) + 0.0);
        text.strip_suffix(".0").unwrap_or(text).to_owned()
    };
    values.as_array().iter().map(spell).collect()
}

/// Moments that lie `ticks` of so many nanoseconds after 1970 began in UTC, as ISO 8601 text. If they
/// have a zone, `offsets` are its seconds ahead of UTC.
#[pyfunction]
pub fn spell_moments(
    ticks: Vec<i64>,
    tick: i64,
    offsets: Option<Vec<i32>>,
) -> PyResult<Vec<String>> {
    let spell = |(k, count): (usize, &i64)| {
        let offset = offsets.as_ref().and_then(|all| all.get(k).copied());
        moment(i128::from(*count) * i128::from(tick), offset)
            .ok_or_else(|| value_error("a date is too far from today; make it a missing value"))
    };
    ticks.iter().enumerate().map(spell).collect()
}

fn moment(nanoseconds: i128, offset: Option<i32>) -> Option<String> {
    let seconds = nanoseconds.div_euclid(NANOSECONDS_A_SECOND).try_into().ok()?;
    let fraction = nanoseconds.rem_euclid(NANOSECONDS_A_SECOND) as u32;
    let utc = DateTime::from_timestamp(seconds, fraction)?.naive_utc();
    let trim = |text: String| if fraction > 0 { text.trim_end_matches('0').into() } else { text };
    let Some(offset) = offset else {
        let is_midnight = utc.time() == NaiveTime::MIN;
        return Some(if is_midnight { utc.date().to_string() } else { trim(utc.to_string()) });
    };
    // ISO 8601 has no place for the seconds of an offset.
    let zone = FixedOffset::east_opt(offset).filter(|_| offset % 60 == 0).unwrap_or(Utc.fix());
    Some(format!("{}{zone}", trim(utc.checked_add_offset(zone)?.to_string())))
}

/// Durations or times of day, in `ticks` of so many nanoseconds, to the microsecond: `06:00:00` or
/// `2 days 06:00:00`.
#[pyfunction]
pub fn spell_durations(ticks: Vec<i64>, tick: i64) -> Vec<String> {
    let spell = |count: &i64| {
        let all = (i128::from(*count) * i128::from(tick) + 500).div_euclid(1000);
        let (days, part) = (all.div_euclid(MICROSECONDS_A_DAY), all.rem_euclid(MICROSECONDS_A_DAY));
        let time = NaiveTime::MIN + chrono::TimeDelta::microseconds(part as i64);
        let time = time.format(if part % 1_000_000 == 0 { "%T" } else { "%T%.6f" });
        match days {
            0 => time.to_string(),
            1.. => format!("{days} days {time}"),
            _ => format!("{days} days +{time}"),
        }
    };
    ticks.iter().map(spell).collect()
}
