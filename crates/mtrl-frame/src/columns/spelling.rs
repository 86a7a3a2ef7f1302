//! Finds a task or a level under another spelling. Programs differ on whether the code 3 is written
//! `3` or `3.0`, on the letter case of `TRUE`, and on whether midnight is written after a date.

use std::collections::HashMap;
use std::sync::OnceLock;

use unicode_normalization::UnicodeNormalization;

use crate::columns::cells;
use crate::columns::dates::{self, DateOrder};
use crate::notice::Notice;

/// What all the spellings of a name have in common.
pub fn canonical(name: &str) -> String {
    let name = mtrl_data::tidy(name);
    if ["true", "false"].iter().any(|truth| name.eq_ignore_ascii_case(truth)) {
        return name.to_lowercase();
    }
    if let Some(value) = cells::number(&name) {
        if let Some((whole, _)) = name.split_once('.').filter(|n| n.1.bytes().all(|b| b == b'0')) {
            return whole.to_owned();
        }
        // A single-precision 0.1 is written 0.10000000149011612 by a program that widens it first.
        if value.fract() != 0.0 && f64::from(value as f32) == value && cells::spell(value) == name {
            return (value as f32).to_string();
        }
    }
    // Only a date in full, since a month is not its first day.
    let is_full = name.len() >= 10 && name.as_bytes()[4] == b'-' && name.as_bytes()[7] == b'-';
    let days = is_full.then(|| dates::days(&name, DateOrder::Year)).flatten();
    days.map_or_else(|| name.into_owned(), |days| format!("\0{days}"))
}

/// A notice if two of a column's `names` differ only in letter case, width or a final point. They may
/// truly differ, as the genotypes `Aa` and `AA` do, so they are not joined.
pub fn lookalikes(column: &str, names: &[String]) -> Option<Notice> {
    let outline = |name: &str| match name.trim_end_matches('.') {
        name if name.is_ascii() => name.to_ascii_lowercase(),
        name => name.nfkc().flat_map(char::to_lowercase).collect(),
    };
    let mut seen = HashMap::with_capacity(names.len());
    let names = names.iter().find_map(|name| Some([seen.insert(outline(name), name)?, name]))?;
    Some(Notice::Lookalikes { column: column.into(), names: names.map(String::clone) })
}

/// Some names by their canonical spelling, worked out when one is first missed.
#[derive(Debug, Clone, Default)]
pub struct Aliases(OnceLock<HashMap<String, Option<usize>>>);

impl Aliases {
    /// The index of the one of `names` that is another spelling of `name`, if there is just one.
    pub fn find(&self, names: &[String], name: &str) -> Option<usize> {
        let all = self.0.get_or_init(|| {
            let mut all = HashMap::with_capacity(names.len());
            for (index, name) in names.iter().enumerate() {
                all.entry(canonical(name)).and_modify(|own| *own = None).or_insert(Some(index));
            }
            all
        });
        *all.get(&canonical(name))?
    }
}
