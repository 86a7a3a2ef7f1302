//! Stored dates as ISO 8601 text, which sorts in time order and matches an export to CSV.

use chrono::{NaiveDateTime, NaiveTime};

/// A date, with its time of day unless that is midnight.
pub(super) fn iso(moment: NaiveDateTime) -> String {
    if moment.time() == NaiveTime::MIN { moment.date().to_string() } else { with_clock(moment) }
}

/// A date and its time of day, with no zeros at the end of a fraction of a second.
pub(super) fn with_clock(moment: NaiveDateTime) -> String {
    let text = moment.to_string();
    if text.contains('.') { text.trim_end_matches('0').to_owned() } else { text }
}
