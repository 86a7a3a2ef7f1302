//! A date, a time of day or a duration, as a typed file or a data frame holds it.

use std::fmt;

use chrono::{DateTime, FixedOffset, NaiveDateTime, NaiveTime, Offset, TimeDelta, Utc};

const NANOSECONDS_A_SECOND: i128 = 1_000_000_000;
const SECONDS_A_DAY: i64 = 86_400;

/// A point in time, or a length of it. It displays as ISO 8601 does, or a span as pandas does.
///
/// ```
/// let noon = mtrl_data::Time::moment(36 * 3_600_000_000_000, None).unwrap();
/// assert_eq!((noon.to_string().as_str(), noon.days()), ("1970-01-02 12:00:00", 1.5));
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Time {
    /// A date and a time on a clock with no zone.
    Local(NaiveDateTime),
    /// A moment, and how far its own clock is from UTC.
    Zoned(DateTime<FixedOffset>),
    /// A duration, or a time of day since midnight.
    Span(TimeDelta),
}

impl Time {
    /// The moment so many `nanoseconds` after 1970 began, unless no calendar reaches it. With an `offset`, which is the seconds
    /// that its clock is ahead, they count in UTC.
    pub fn moment(nanoseconds: i128, offset: Option<i32>) -> Option<Self> {
        let (seconds, fraction) = split(nanoseconds)?;
        let utc = DateTime::from_timestamp(seconds, fraction)?;
        let Some(offset) = offset else { return Some(Self::Local(utc.naive_utc())) };
        // Before time zones an offset could have seconds, which ISO 8601 has no place for.
        let zone = FixedOffset::east_opt(offset).filter(|_| offset % 60 == 0).unwrap_or(Utc.fix());
        utc.naive_utc().checked_add_offset(zone).map(|_| Self::Zoned(utc.with_timezone(&zone)))
    }

    /// A span of so many `nanoseconds`, to the nearest microsecond.
    pub fn span(nanoseconds: i128) -> Option<Self> {
        let (seconds, fraction) = split((nanoseconds + 500).div_euclid(1000) * 1000)?;
        TimeDelta::new(seconds, fraction).map(Self::Span)
    }

    /// Whether it is a duration or a time of day.
    pub fn is_span(self) -> bool {
        matches!(self, Self::Span(_))
    }

    /// Its length in days, or the days since 1970 began, in UTC if it has a zone.
    pub fn days(self) -> f64 {
        let span = match self {
            Self::Local(moment) => moment - NaiveDateTime::default(),
            Self::Zoned(moment) => moment.naive_utc() - NaiveDateTime::default(),
            Self::Span(span) => span,
        };
        span.as_seconds_f64() / SECONDS_A_DAY as f64
    }
}

/// Whole seconds, and the nanoseconds after them.
fn split(nanoseconds: i128) -> Option<(i64, u32)> {
    Some((
        nanoseconds.div_euclid(NANOSECONDS_A_SECOND).try_into().ok()?,
        nanoseconds.rem_euclid(NANOSECONDS_A_SECOND) as u32,
    ))
}

/// With no zeros at the end of a fraction of a second.
fn with_clock(moment: NaiveDateTime) -> String {
    let text = moment.to_string();
    if text.contains('.') { text.trim_end_matches('0').to_owned() } else { text }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Local(moment) if moment.time() == NaiveTime::MIN => {
                write!(f, "{}", moment.date())
            }
            Self::Local(moment) => write!(f, "{}", with_clock(moment)),
            Self::Zoned(moment) => {
                write!(f, "{}{}", with_clock(moment.naive_local()), moment.offset())
            }
            Self::Span(span) => {
                let days = (span.num_seconds() - i64::from(span.subsec_nanos() < 0))
                    .div_euclid(SECONDS_A_DAY);
                // A clock wraps round at midnight.
                let clock = (NaiveTime::MIN + span).format(if span.subsec_nanos() == 0 {
                    "%T"
                } else {
                    "%T%.6f"
                });
                match days {
                    0 => write!(f, "{clock}"),
                    1.. => write!(f, "{days} days {clock}"),
                    _ => write!(f, "{days} days +{clock}"),
                }
            }
        }
    }
}
