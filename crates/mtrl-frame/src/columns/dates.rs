//! Dates, times of day and durations that are written as text, as numbers of days.

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, NaiveTime, Timelike};

const SECONDS_A_DAY: f64 = 86_400.0;
const DAYS_A_CENTURY: f64 = 36_525.0;
/// A year of two digits lies in the hundred that end with this one.
const LAST_YEAR: i32 = 2039;

/// The order of the fields of a date that is all digits and does not start with its year.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DateOrder {
    /// Training had no such date.
    Year,
    Day,
    Month,
}

impl DateOrder {
    fn formats(self) -> &'static [&'static str] {
        match self {
            Self::Year => &[],
            Self::Day => &["%d-%m-%y", "%d-%m-%Y"],
            Self::Month => &["%m-%d-%y", "%m-%d-%Y"],
        }
    }
}

/// What some texts are as dates.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    Dates(DateOrder),
    /// They are dates whichever of the day and the month comes first, and not the same ones.
    Ambiguous,
    /// Their years have two digits, and would lie closer together in other centuries than they are given.
    UnclearCentury,
    /// Nearly all are dates, but not the one with this index.
    Stray(usize),
    Other,
}

/// Decides from all of a column's distinct `texts`.
pub fn read(texts: &[impl AsRef<str>]) -> Reading {
    /// A column is no date unless one of its first few texts is.
    const GLANCE: usize = 3;
    let orders = [DateOrder::Year, DateOrder::Day, DateOrder::Month];
    let texts = || texts.iter().map(AsRef::as_ref);
    if !texts().take(GLANCE).any(|text| orders.iter().any(|order| days(text, *order).is_some())) {
        return Reading::Other;
    }
    let under = |order| texts().map(|text| days(text, order)).collect::<Vec<_>>();
    let misses = |found: &[Option<f64>]| found.iter().filter(|own| own.is_none()).count();
    let year_first = under(DateOrder::Year);
    if misses(&year_first) == 0 {
        return if is_torn(texts(), &year_first) {
            Reading::UnclearCentury
        } else {
            Reading::Dates(DateOrder::Year)
        };
    }
    let (day_first, month_first) = (under(DateOrder::Day), under(DateOrder::Month));
    // Dates with points between their fields start with the day wherever they are written so.
    let dotted = texts().all(|text| text.split(' ').next().is_some_and(|date| date.contains('.')));
    match (misses(&day_first), misses(&month_first)) {
        (0, 0) if day_first != month_first && !dotted => Reading::Ambiguous,
        (0, _) if is_torn(texts(), &day_first) => Reading::UnclearCentury,
        (_, 0) if is_torn(texts(), &month_first) => Reading::UnclearCentury,
        (0, _) => Reading::Dates(DateOrder::Day),
        (_, 0) => Reading::Dates(DateOrder::Month),
        (day, month) => {
            let best = if day <= month { day_first } else { month_first };
            let stray =
                best.iter().position(Option::is_none).filter(|_| 10 * misses(&best) <= best.len());
            stray.map_or(Reading::Other, Reading::Stray)
        }
    }
}

/// Whether the `days` of those `texts` that have two digits for a year leave a longer gap within their century than round its ends.
fn is_torn<'a>(texts: impl Iterator<Item = &'a str>, days: &[Option<f64>]) -> bool {
    let is_short = |text: &str| {
        text.split(|c: char| !c.is_ascii_digit()).all(|run| run.len() != 4)
            && duration(text).is_none()
    };
    let mut days: Vec<f64> =
        texts.zip(days).filter(|(text, _)| is_short(text)).filter_map(|(_, own)| *own).collect();
    days.sort_unstable_by(f64::total_cmp);
    days.windows(2)
        .any(|pair| pair[1] - pair[0] > DAYS_A_CENTURY - (days[days.len() - 1] - days[0]))
}

/// The days since 1970 began, in UTC if the text has a zone. A time of day counts from midnight, and
/// a duration is its length.
pub fn days(text: &str, order: DateOrder) -> Option<f64> {
    let text = text.trim();
    if text.len() > 48 || !text.contains(|c: char| c.is_ascii_digit()) {
        return None;
    }
    duration(text).or_else(|| {
        // The clock starts after the last space or `T` before the first colon.
        let start = text.find(':').and_then(|colon| text[..colon].rfind([' ', 'T']));
        let (day, clock) = start.map_or((text, ""), |at| (&text[..at], &text[at + 1..]));
        let day = date(day.trim_end_matches([' ', ',']), order)?;
        let midnight = day.and_time(NaiveTime::MIN).and_utc().timestamp() as f64;
        Some((midnight + if clock.is_empty() { 0.0 } else { seconds(clock)? }) / SECONDS_A_DAY)
    })
}

fn date(text: &str, order: DateOrder) -> Option<NaiveDate> {
    const NAMED: [&str; 5] = ["%d-%B-%y", "%d-%B-%Y", "%B-%d-%Y", "%A-%B-%d-%Y", "%A-%d-%B-%Y"];
    let fields: Vec<&str> =
        text.split(['-', '/', '.', ' ', ',']).filter(|own| !own.is_empty()).collect();
    let parse = |text: &str, formats: &[&str]| {
        formats.iter().find_map(|format| NaiveDate::parse_from_str(text, format).ok())
    };
    let is_year = |field: &str| field.len() == 4 && field.bytes().all(|byte| byte.is_ascii_digit());
    let joined = fields.join("-");
    match fields[..] {
        [year, quarter] if is_year(year) && quarter.starts_with('Q') => {
            let quarter = quarter[1..].parse::<u32>().ok().filter(|own| (1..=4).contains(own))?;
            NaiveDate::from_ymd_opt(year.parse().ok()?, 3 * quarter - 2, 1)
        }
        // With a point, a year and a month would be a decimal number.
        [year, _] if is_year(year) && !text.contains('.') => {
            parse(&format!("{joined}-1"), &["%Y-%m-%d", "%Y-%B-%d", "%G-W%V-%u"])
        }
        [_, year] if is_year(year) && !text.contains('.') => {
            parse(&format!("1-{joined}"), &["%d-%B-%Y", "%d-%m-%Y"])
        }
        [year, _, _] if is_year(year) => parse(&joined, &["%Y-%m-%d", "%Y-%B-%d"]),
        // A year has two digits or four, and with points or dashes two would also spell a version.
        [_, middle, year]
            if is_year(year) || (year.len() == 2 && (text.contains('/') || middle.len() > 1)) =>
        {
            let found = parse(&joined, &NAMED).or_else(|| parse(&joined, order.formats()))?;
            if year.len() == 2 && found.year() > LAST_YEAR {
                found.with_year(found.year() - 100)
            } else {
                Some(found)
            }
        }
        [_, _, _, year] if is_year(year) => parse(&joined, &NAMED),
        _ => None,
    }
}

/// The seconds after midnight, in UTC if there is a zone.
fn seconds(clock: &str) -> Option<f64> {
    let clock = clock.trim_end_matches("UTC").trim_end();
    let local = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p"];
    if let Some(time) =
        local.iter().find_map(|format| NaiveTime::parse_from_str(clock, format).ok())
    {
        return Some(
            f64::from(time.num_seconds_from_midnight()) + 1e-9 * f64::from(time.nanosecond()),
        );
    }
    let dated = format!("1970-01-01 {clock}");
    let zoned = ["%F %H:%M:%S%.f%#z", "%F %H:%M%#z"];
    let moment = zoned.iter().find_map(|format| DateTime::parse_from_str(&dated, format).ok())?;
    Some((moment.naive_utc() - NaiveDateTime::default()).as_seconds_f64())
}

/// A time of day, `36:15`, `-1:30:00`, or pandas' `2 days 01:30:00`.
fn duration(text: &str) -> Option<f64> {
    if let Some((days, clock)) = text.split_once(" day") {
        let clock = clock.trim_start_matches(['s', ',', ' ', '+']);
        let part = if clock.is_empty() { 0.0 } else { seconds(clock)? };
        return Some(f64::from(days.parse::<i32>().ok()?) + part / SECONDS_A_DAY);
    }
    // `1:2` is a ratio or a score.
    let (hours, rest) = text
        .split_once(':')
        .filter(|(_, rest)| rest.bytes().take(2).filter(u8::is_ascii_digit).count() == 2)?;
    let long = || {
        let (sign, hours) = hours.strip_prefix('-').map_or((1.0, hours), |hours| (-1.0, hours));
        Some(
            sign * (3600.0 * f64::from(hours.parse::<u32>().ok()?)
                + seconds(&format!("0:{rest}"))?),
        )
    };
    Some(seconds(text).or_else(long)? / SECONDS_A_DAY)
}

/// The date so many `days` after 1970 began, for a message or an axis.
pub fn spell(days: f64) -> String {
    let moment = DateTime::from_timestamp((days * SECONDS_A_DAY).round() as i64, 0);
    moment.map_or_else(
        || days.to_string(),
        |own| own.naive_utc().to_string().replace(" 00:00:00", ""),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_moment_is_the_same_number() {
        // 13 March 2024 is 19,795 days after 1970 began.
        for (text, expected) in [
            ("2024-03-13", 19795.0),
            ("2024/3/13", 19795.0),
            ("13.03.2024", 19795.0),
            ("13/03/24", 19795.0),
            ("13-Mar-24", 19795.0),
            ("13 March 2024", 19795.0),
            ("March 13, 2024", 19795.0),
            ("Wednesday, March 13, 2024", 19795.0),
            ("2024-03-13 06:00", 19795.25),
            ("2024-03-13T06:00:00.000Z", 19795.25),
            ("2024-03-13 08:00:00+02:00", 19795.25),
            ("2024-03-13 06:00:00 UTC", 19795.25),
            ("13/03/2024 6:00 PM", 19795.75),
            ("2024-03", 19783.0),
            ("Mar 2024", 19783.0),
            ("2024-Q1", 19723.0),
            ("2024-W11", 19793.0),
            ("18:00:00", 0.75),
            ("36:00:00", 1.5),
            ("36:00", 1.5),
            ("-6:00", -0.25),
            ("01/01/69", -365.0),
            ("2 days 06:00:00", 2.25),
            ("-1 days +18:00:00", -0.25),
        ] {
            assert_eq!(days(text, DateOrder::Day), Some(expected), "{text}");
        }
        for other in
            ["2024", "2024.03", "1.2.10", "1:2", "2019-20", "March", "a-1", "2024-02-30", ""]
        {
            assert_eq!(days(other, DateOrder::Day), None, "{other}");
        }
    }

    #[test]
    fn the_order_of_day_and_month_comes_from_the_whole_column() {
        assert_eq!(read(&["01/02/2024", "13/02/2024"]), Reading::Dates(DateOrder::Day));
        assert_eq!(read(&["01/02/2024", "02/13/2024"]), Reading::Dates(DateOrder::Month));
        assert_eq!(read(&["01/02/2024", "01/03/2024"]), Reading::Ambiguous);
        assert_eq!(read(&["01.02.2024", "01.03.2024"]), Reading::Dates(DateOrder::Day));
        assert_eq!(read(&["2024-01-02", "north"]), Reading::Other);
        assert_eq!(
            read(&["20/01/45", "20/01/67", "20/01/89", "20/01/05"]),
            Reading::Dates(DateOrder::Day)
        );
        assert_eq!(read(&["20-Jan-32", "20-Jan-45", "20-Jan-60"]), Reading::UnclearCentury);
        let mostly: Vec<String> =
            (1..=12).map(|day| format!("2024-01-{day:02}")).chain(["soon".into()]).collect();
        assert_eq!(read(&mostly), Reading::Stray(12));
    }
}
