//! How the labels of classes and levels sort and match.

use std::cmp::Ordering;

use crate::columns::cells;

/// A label's value, if it is a number with either decimal mark.
pub fn number(label: &str) -> Option<f64> {
    cells::number(&label.replace(',', "."))
}

/// Numbers by value, then words without regard to case.
pub fn order(a: &str, b: &str) -> Ordering {
    key(a).cmp(&key(b))
}

/// What labels are sorted by.
pub fn key(label: &str) -> (bool, i64, String, &str) {
    let value = number(label).map(|own| own + 0.0);
    (value.is_none(), value.map_or(0, mtrl_data::sort_key), label.to_lowercase(), label)
}

/// The index of `label`, by the strictest rule under which it is just one of `classes`.
pub fn find(label: &str, classes: &[impl AsRef<str>]) -> Option<usize> {
    let rules: [fn(&str, &str) -> bool; 3] = [
        |a, b| a == b,
        |a, b| number(a).is_some_and(|a| Some(a) == number(b)),
        |a, b| mtrl_data::tidy(a).to_lowercase() == mtrl_data::tidy(b).to_lowercase(),
    ];
    rules.iter().find_map(|same| {
        let mut matches = (0..classes.len()).filter(|k| same(label, classes[*k].as_ref()));
        matches.next().filter(|_| matches.next().is_none())
    })
}
