//! How the labels of classes sort and match.

use std::cmp::Ordering;

use crate::columns::cells;

/// A label's value, if it is a number with either decimal mark.
pub(super) fn number(label: &str) -> Option<f64> {
    cells::number(&label.replace(',', "."))
}

/// Numbers by value, then words without regard to case.
pub(super) fn order(a: &str, b: &str) -> Ordering {
    let key = |label: &str| {
        let value = number(label);
        (value.is_none(), value, label.to_lowercase(), label.to_owned())
    };
    key(a).partial_cmp(&key(b)).unwrap_or(Ordering::Equal)
}

/// The index of `label`, by the strictest rule under which it is just one of `classes`.
pub(super) fn find(label: &str, classes: &[impl AsRef<str>]) -> Option<usize> {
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
