//! Finding a column by name, and the one form that all names are kept in.

use std::borrow::Cow;

use unicode_normalization::{UnicodeNormalization, is_nfc};

use crate::Error;

/// How many names an error lists.
const LISTED: usize = 12;

/// A cell's text without the spaces and invisible marks around it, and with its accents composed (NFC).
#[inline]
pub fn tidy(text: &str) -> Cow<'_, str> {
    let is_padding =
        |c: char| c.is_whitespace() || matches!(c, '\0' | '\u{1a}' | '\u{200b}' | '\u{feff}');
    if text.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Cow::Borrowed(text);
    }
    let text = text.trim_matches(is_padding);
    if text.is_ascii() || is_nfc(text) {
        Cow::Borrowed(text)
    } else {
        Cow::Owned(text.nfc().collect())
    }
}

fn fold(name: &str) -> String {
    name.trim().to_lowercase()
}

/// The index of `name` in `names`: an exact match, or else the one match that ignores letter case
/// and surrounding spaces. Several such matches are an error.
pub fn find_name(names: &[String], name: &str) -> Result<Option<usize>, Error> {
    if let Some(index) = names.iter().position(|candidate| candidate == name) {
        return Ok(Some(index));
    }
    let folded = fold(name);
    let mut matches = (0..names.len()).filter(|&index| fold(&names[index]) == folded);
    match (matches.next(), matches.next()) {
        (Some(a), Some(b)) => Err(Error::Column(format!(
            "the column name `{name}` could mean `{}` or `{}`; spell it exactly",
            names[a], names[b]
        ))),
        (found, _) => Ok(found),
    }
}

/// As [`find_name`], but a miss is an error that suggests other names.
pub fn require_name(names: &[String], name: &str) -> Result<usize, Error> {
    find_name(names, name)?.ok_or_else(|| {
        let mut listed: Vec<_> = names.iter().take(LISTED).map(|n| format!("`{n}`")).collect();
        if names.len() > LISTED {
            listed.push(format!("and {} more", names.len() - LISTED));
        }
        let folded = fold(name);
        let nearest = names
            .iter()
            .map(|candidate| {
                (strsim::normalized_damerau_levenshtein(&folded, &fold(candidate)), candidate)
            })
            .filter(|(similarity, _)| *similarity > 0.6)
            .min_by(|a, b| b.0.total_cmp(&a.0));
        let hint = match nearest {
            _ if names.is_empty() => "the table has no columns".to_owned(),
            Some((_, near)) => {
                format!("did you mean `{near}`? The columns are {}", listed.join(", "))
            }
            None => format!("the columns are {}", listed.join(", ")),
        };
        Error::Column(format!("there is no column `{name}`; {hint}"))
    })
}
