//! Stored dates as ISO 8601 text, which sorts in time order and matches an export to CSV.

use std::fmt::Write;

#[cfg(feature = "parquet")]
pub(super) const NANOSECONDS_A_DAY: i128 = 86_400_000_000_000;

/// A date, with its time of day unless that is midnight.
pub(super) fn iso(year: i64, month: i64, day: i64, nanoseconds: i64) -> String {
    let mut text = format!("{year:04}-{month:02}-{day:02}");
    let (seconds, fraction) = (nanoseconds / 1_000_000_000, nanoseconds % 1_000_000_000);
    if nanoseconds > 0 {
        let _ = write!(text, " {:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    }
    if fraction > 0 {
        text.push_str(format!(".{fraction:09}").trim_end_matches('0'));
    }
    text
}

/// The moment so many nanoseconds after 1970 began.
#[cfg(feature = "parquet")]
pub(super) fn since_1970(nanoseconds: i128) -> String {
    // Counting years from 1 March puts the leap day last, and 400 years are 146,097 days.
    let days = nanoseconds.div_euclid(NANOSECONDS_A_DAY) as i64 + 719_468;
    let (era, day) = (days.div_euclid(146_097), days.rem_euclid(146_097));
    let year = (day - day / 1460 + day / 36_524 - day / 146_096) / 365;
    let day = day - (365 * year + year / 4 - year / 100);
    let month = (5 * day + 2) / 153;
    iso(
        400 * era + year + i64::from(month >= 10),
        (month + 2) % 12 + 1,
        day - (153 * month + 2) / 5 + 1,
        nanoseconds.rem_euclid(NANOSECONDS_A_DAY) as i64,
    )
}
