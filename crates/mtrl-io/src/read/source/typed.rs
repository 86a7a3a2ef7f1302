//! What the formats that have types share.

use std::collections::{BTreeMap, HashMap};

use mtrl_data::Time;

use crate::read::ReadError;
use crate::read::record::{Cell, Declared, Stored};

pub(super) const NANOSECONDS_A_DAY: i128 = 86_400_000_000_000;
pub(super) const NESTED: Cell =
    Cell::Unreadable("lists, maps and binary data cannot be read; leave it out with --ignore");

/// Runs another crate's decoder of a `format`, which may panic on a damaged file.
pub(super) fn decoding<T, E: ToString>(
    name: &str,
    format: &str,
    decode: impl FnOnce() -> Result<T, E>,
) -> Result<T, ReadError> {
    let cause = match std::panic::catch_unwind(std::panic::AssertUnwindSafe(decode)) {
        Ok(Ok(found)) => return Ok(found),
        Ok(Err(error)) => error.to_string(),
        Err(_) => "its contents contradict themselves".into(),
    };
    Err(ReadError::file(
        name,
        format!("it is {format} that is damaged or cannot be read ({cause})"),
    ))
}

/// The cell of a time, which is `None` if no calendar reaches it.
pub(super) fn time(time: Option<Time>) -> Cell {
    time.map_or(Cell::Unreadable("the date is infinite or too far from today; make it a null, or leave the column out with --ignore"), Cell::Time)
}

/// The shortest decimal that rounds to `value`, which is what was typed and what an export to CSV
/// holds: 0.1, and not 0.10000000149011612.
pub(super) fn single(value: f32) -> Cell {
    let typed =
        (value.fract() != 0.0).then(|| fast_float2::parse(zmij::Buffer::new().format(value)).ok());
    Cell::Number(typed.flatten().unwrap_or(value.into()))
}

/// A column whose codes have `labels`, ascending by code. A label that several codes share gets each one's after it.
pub(super) fn labelled(stored: Stored, labels: &[(String, &str)]) -> Declared {
    let mut counts = BTreeMap::new();
    labels.iter().for_each(|(_, label)| *counts.entry(mtrl_data::tidy(label)).or_insert(0) += 1);
    let name = |(code, label): &(String, &str)| match mtrl_data::tidy(label) {
        label if label.is_empty() => code.clone(),
        label if counts[&label] > 1 => format!("{label} ({code})"),
        label => label.into_owned(),
    };
    let order = (!labels.is_empty()).then(|| labels.iter().map(name).collect());
    Declared {
        stored,
        order,
        labels: HashMap::from_iter(labels.iter().map(|own| (own.0.clone(), name(own)))),
    }
}
