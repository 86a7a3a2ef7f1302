//! Ordered classes and classes with no order, which the engine takes by their indices.

use mtrl_data::{Column, Table};
use mtrl_family::LossKind;

use super::kind::Target;
use crate::columns::examples::Examples;
use crate::columns::label;
use crate::error::{Error, TargetProblem};
use crate::limits::MAX_CLASSES;
use crate::notice::Notice;

/// The classes that `order` lists, or else those that the examples have.
pub(super) fn infer(
    table: &Table,
    examples: &Examples,
    loss: LossKind,
    order: &[String],
    notices: &mut Vec<Notice>,
) -> Result<Target, Error> {
    let mut classes = if order.is_empty() { found(table, examples, loss)? } else { order.to_vec() };
    if loss == LossKind::Multiclass {
        classes.sort_by(|a, b| label::order(a, b));
    }
    if let [only] = &classes[..] {
        return Err(Error::OneClass { loss, only: only.clone() });
    }
    notices.push(Notice::Classes {
        classes: classes.clone(),
        positive: None,
        ordered: loss == LossKind::Ordinal,
    });
    Ok(Target::Classes { classes, is_signed: false })
}

/// Refuses classes that may be one class typed in two ways.
pub(super) fn check_cases(classes: &[String]) -> Result<(), Error> {
    match classes.windows(2).find(|pair| pair[0].to_lowercase() == pair[1].to_lowercase()) {
        Some(pair) => Err(Error::ClassSpellings(pair[0].clone(), pair[1].clone())),
        None => Ok(()),
    }
}

/// A notice for the first class that has a single row, once the examples hold the classes' indices.
pub fn lone_class(table: &Table, examples: &Examples, classes: &[String]) -> Option<Notice> {
    let mut counts = vec![0.0; classes.len()];
    examples.values().for_each(|y| counts[y as usize] += 1.0);
    examples.team.add_up(&mut counts);
    let at = examples.examples.iter().position(|own| counts[own.value as usize] == 1.0)?;
    let class = classes[examples.examples[at].value as usize].clone();
    Some(Notice::LoneClass { class, place: examples.locate(table, at).0.to_string() })
}

fn found(table: &Table, examples: &Examples, loss: LossKind) -> Result<Vec<String>, Error> {
    let values = examples.distinct(MAX_CLASSES + 1);
    let mut classes: Vec<String> = values.iter().map(|y| examples.spelling(table, *y)).collect();
    classes.sort_by(|a, b| label::order(a, b));
    if classes.len() > MAX_CLASSES {
        return Err(Error::TooManyClasses(classes[..3].to_vec()));
    }
    match in_typed_order(table, examples, &classes) {
        Some(ordered) => Ok(ordered),
        None if loss == LossKind::Ordinal
            && classes.iter().any(|class| label::number(class).is_none()) =>
        {
            Err(Error::Unordered(classes))
        }
        None => Ok(classes),
    }
}

/// The `classes` in the order that the target's type gives them. An alphabetical one is what programs make up, and says nothing.
pub(super) fn in_typed_order(
    table: &Table,
    examples: &Examples,
    classes: &[String],
) -> Option<Vec<String>> {
    let own = match &table.columns()[examples.columns.targets[0]] {
        Column::Text(labels) => labels.order(),
        _ => None,
    };
    let [order] = &examples.team.union(vec![own.map(<[String]>::to_vec)])[..] else { return None };
    let ordered: Vec<String> =
        order.as_ref()?.iter().filter(|own| classes.contains(own)).cloned().collect();
    let is_alphabetical = ordered.is_sorted() || ordered.is_sorted_by_key(|own| own.to_lowercase());
    (ordered.len() == classes.len() && !is_alphabetical).then_some(ordered)
}

pub(super) fn read(
    table: &Table,
    examples: &mut Examples,
    classes: &[String],
    is_signed: bool,
) -> Result<(), Error> {
    examples.relabel(table, |text| match (label::find(text, classes), is_signed) {
        (Some(class), true) => Ok([-1.0, 1.0][class]),
        (Some(class), false) => Ok(class as f64),
        (None, true) => Err(TargetProblem::NeitherClass(classes[0].clone(), classes[1].clone())),
        (None, false) => Err(TargetProblem::NoClass(classes.to_vec())),
    })
}
