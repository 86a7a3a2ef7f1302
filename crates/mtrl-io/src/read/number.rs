//! Numbers and missing values as people write them.

use std::borrow::Cow;

use super::Decimal;
use super::options::shown;

/// Markers that are missing in any column but an id.
pub(super) fn is_missing(text: &str) -> bool {
    matches!(
        text,
        "" | "NA" | "N/A" | "n/a" | "NaN" | "nan" | "#N/A" | "<NA>" | "NULL" | "null" | "\\N"
    )
}

/// Markers that are missing among numbers, though some could be the name of a category.
pub(super) fn is_missing_number(text: &str) -> bool {
    let markers = ["na", "n/a", "n.a.", "nan", "-nan", "null", "none", "missing", ".", "?"];
    // Stata and SAS give the reason for a gap as a letter after the point.
    let has_reason = matches!(text.as_bytes(), [b'.', letter] if letter.is_ascii_alphabetic());
    is_missing(text) || has_reason || markers.iter().any(|marker| text.eq_ignore_ascii_case(marker))
}

/// What a spreadsheet shows, and exports, for a formula that failed, in any language: `#REF!`, `#NAME?`, `#¡VALOR!`. `#N/A` is a
/// missing cell.
pub(super) fn is_failed_formula(text: &str) -> bool {
    let is_shouted = |word: &str| {
        word.contains(char::is_uppercase) && !word.contains(|c: char| c.is_lowercase() || c == ' ')
    };
    text.strip_prefix('#').is_some_and(|word| {
        word == "GETTING_DATA" || word.strip_suffix(['!', '?']).is_some_and(is_shouted)
    })
}

pub(super) fn boolean(text: &str) -> Option<f64> {
    let is = |word: &str| text.eq_ignore_ascii_case(word);
    if is("true") { Some(1.0) } else { is("false").then_some(0.0) }
}

/// The value of `text` under one decimal mark, which may be infinite. Thousands may be grouped by
/// the other mark, spaces or apostrophes, but only in their proper places.
pub(super) fn parse(text: &str, decimal: Decimal) -> Option<f64> {
    let (mark, other) = if decimal == Decimal::Point { ('.', ',') } else { (',', '.') };
    if (mark == '.' || !text.contains('.'))
        && let Ok(value) = fast_float2::parse::<f64, _>(text)
    {
        return (!value.is_nan()).then_some(value);
    }
    if text.len() > 64 || text.starts_with(|c: char| c.is_ascii_alphabetic()) {
        return None;
    }
    let ascii = in_ascii(text);
    let (sign, digits) = ascii.split_at(usize::from(ascii.starts_with(['-', '+'])));
    let (whole, fraction) = digits.split_once(mark).unwrap_or((digits, ""));
    let mut plain: String = match whole.chars().find(|&c| c == other || c == ' ' || c == '\'') {
        Some(group) if is_grouped(whole, group) => {
            [sign].into_iter().chain(whole.split(group)).collect()
        }
        Some(_) => return None,
        None => [sign, whole].concat(),
    };
    if whole.len() < digits.len() {
        plain.push('.');
        plain.push_str(fraction);
    }
    fast_float2::parse(plain).ok().filter(|value: &f64| !value.is_nan())
}

/// Whether `whole` is like `12,345,678`, or `1,23,45,678` as written in India.
fn is_grouped(whole: &str, group: char) -> bool {
    let parts: Vec<&str> = whole.split(group).collect();
    let [first, middle @ .., last] = &parts[..] else { return false };
    let all = |length| middle.iter().all(|part| part.len() == length);
    parts.iter().all(|part| part.bytes().all(|b| b.is_ascii_digit()))
        && (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && (all(3) || (group == ',' && all(2)))
        && last.len() == 3
}

/// `text` with ASCII's signs, spaces and digits for the typographer's.
fn in_ascii(text: &str) -> Cow<'_, str> {
    let plain = |c: char| match c {
        '\u{2212}' | '\u{2013}' => '-',
        '\u{a0}' | '\u{202f}' | '\u{2009}' => ' ',
        '\u{2019}' => '\'',
        // The full-width forms lie at a fixed distance from ASCII.
        '\u{ff01}'..='\u{ff5e}' => char::from((c as u32 - 0xfee0) as u8),
        c => c,
    };
    if text.is_ascii() { text.into() } else { text.chars().map(plain).collect() }
}

/// Whether `text` is a number under either decimal mark.
pub(super) fn is_number(text: &str) -> bool {
    parse(text, Decimal::Point).or_else(|| parse(text, Decimal::Comma)).is_some()
}

/// What stands before and after the number in text such as `$12.50`, `12 kg`, `(3.5)` or `3.5-`.
pub(super) fn decoration(text: &str) -> Option<(&str, &str)> {
    let start = text.find(|c: char| c.is_ascii_digit())?;
    let end = text.rfind(|c: char| c.is_ascii_digit())? + 1;
    let before = text[..start].trim_start_matches(['-', '+']).trim_end_matches(['-', '+', '.']);
    let is_code = before.len() == 4 && before.ends_with(' ') && before == before.to_uppercase();
    let is_sign = before.contains('$') || !before.contains(|c: char| c.is_alphabetic() || c == '#');
    ((is_code || is_sign) && text.len() - end <= 12 && is_number(&text[start..end]))
        .then(|| (before.trim(), text[end..].trim()))
}

/// How one file writes its numbers.
#[derive(Debug)]
pub(super) struct Notation {
    /// `None` if no cell in the first rows told the two marks apart.
    decimal: Option<Decimal>,
    /// Whether `1.234` may well be a thousand and more, as in files separated by semicolons.
    doubts_point: bool,
    missing: Vec<String>,
    missing_values: Vec<f64>,
}

impl Notation {
    /// Lets the cells that are numbers under only one mark vote, unless `decimal` is given.
    pub fn detect<'a>(
        cells: impl Iterator<Item = Cow<'a, str>>,
        decimal: Option<Decimal>,
        doubts_point: bool,
        missing: &[String],
    ) -> Self {
        let decimal = decimal.or_else(|| {
            let (mut points, mut commas) = (0, 0);
            for cell in cells.filter(|cell| cell.contains(['.', ','])) {
                match (parse(&cell, Decimal::Point), parse(&cell, Decimal::Comma)) {
                    (Some(_), None) => points += 1,
                    (None, Some(_)) => commas += 1,
                    _ => {}
                }
            }
            (points + commas > 0).then_some(if commas > points {
                Decimal::Comma
            } else {
                Decimal::Point
            })
        });
        let missing: Vec<String> = missing.iter().map(|text| text.trim().to_owned()).collect();
        let value = |text: &String| text.parse().ok().or_else(|| parse(text, Decimal::Comma));
        let missing_values = missing.iter().filter_map(value).collect();
        Self { decimal, doubts_point, missing, missing_values }
    }

    /// Whether whatever a programming language would read as a number is that number here.
    pub fn is_plain(&self) -> bool {
        self.decimal.map_or(!self.doubts_point, |decimal| decimal == Decimal::Point)
    }

    /// Whether the caller named `text` as a missing cell.
    pub fn is_declared_missing(&self, text: &str) -> bool {
        self.missing.iter().any(|marker| marker == text)
    }

    /// Whether the caller named `value` as a missing cell, under any spelling.
    pub fn is_declared_missing_value(&self, value: f64) -> bool {
        self.missing_values.contains(&value)
    }

    /// A number as it goes into a column: NaN if it is missing, an error if it is infinite.
    #[inline]
    pub fn accept(&self, value: f64) -> Option<f64> {
        if self.is_declared_missing_value(value) {
            Some(f64::NAN)
        } else {
            (!value.is_infinite()).then_some(value)
        }
    }

    /// Whether `text` would be another number under the other decimal mark.
    pub fn is_guess(&self, text: &str) -> bool {
        let grouping = if self.decimal == Some(Decimal::Comma) { '.' } else { ',' };
        text.contains(grouping)
            && parse(text, Decimal::Point).and(parse(text, Decimal::Comma)).is_some()
    }

    /// The cell's number, NaN if it is missing, or why it is neither.
    pub fn read(&self, text: &str) -> Result<f64, String> {
        if self.is_declared_missing(text) {
            return Ok(f64::NAN);
        }
        let value = match self.decimal {
            Some(decimal) => parse(text, decimal),
            None if !text.contains(',') && (!self.doubts_point || !text.contains('.')) => {
                parse(text, Decimal::Point).or_else(|| parse(text, Decimal::Comma))
            }
            None => match (parse(text, Decimal::Point), parse(text, Decimal::Comma)) {
                (Some(a), Some(b)) if a != b => {
                    return Err(format!(
                        "{} is {a} with a decimal point but {b} with a decimal comma; pass \
                         `--decimal point` or `--decimal comma`",
                        shown(text)
                    ));
                }
                (a, b) => a.or(b),
            },
        };
        match value {
            Some(value) => self.accept(value).ok_or_else(|| infinite(text)),
            None if is_missing_number(text) => Ok(f64::NAN),
            None => boolean(text).ok_or_else(|| self.explain(text)),
        }
    }

    fn explain(&self, text: &str) -> String {
        let cell = shown(text);
        if is_number(text) {
            let mark = if self.decimal == Some(Decimal::Comma) { "comma" } else { "point" };
            return format!(
                "{cell} is not a number with a decimal {mark}, by which this file is being read; \
                 correct the cell or set --decimal"
            );
        }
        match decoration(text) {
            Some(("(", ")") | ("", "-")) => {
                format!("{cell} is not a number; write negative numbers with a leading minus sign")
            }
            Some(("", "+") | ("<" | ">" | "<=" | ">=" | "≤" | "≥", "")) => format!(
                "{cell} is a range and not a number; put one number in its place, or name the column with --categorical"
            ),
            Some(_) => format!("{cell} is not a number; remove the unit or sign beside it"),
            None => format!(
                "{cell} is not a number; correct it, or name it with --missing if it marks a \
                 missing value"
            ),
        }
    }
}

pub(super) fn infinite(text: &str) -> String {
    format!(
        "{} is not a finite number; correct it, or name it with --missing to treat it as missing",
        shown(text)
    )
}
