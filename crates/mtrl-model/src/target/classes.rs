//! Ordered classes and classes with no order, which the engine takes by their indices.

use mtrl_data::Table;

use super::kind::Target;
use super::label;
use crate::error::quoted;
use crate::examples::Examples;
use crate::limits::MAX_CLASSES;
use crate::{Error, LossKind, Notice};

/// The classes that `order` lists, or else those that the examples have.
pub(super) fn infer(
    table: &Table,
    examples: &Examples,
    loss: LossKind,
    order: &[String],
    notices: &mut Vec<Notice>,
) -> Result<Target, Error> {
    let mut classes = if order.is_empty() { found(table, examples, loss)? } else { order.to_vec() };
    if order.is_empty() || loss == LossKind::Multiclass {
        classes.sort_by(|a, b| label::order(a, b));
    }
    if let [only] = &classes[..] {
        return Err(Error::Data(format!(
            "--loss {loss} needs two classes or more, but the target has only one value: `{only}`"
        )));
    }
    notices
        .push(Notice::ManyClasses { classes: classes.clone(), ordered: loss == LossKind::Ordinal });
    Ok(Target::Many { classes })
}

/// Refuses classes that may be one class typed in two ways.
pub(super) fn check_cases(classes: &[String]) -> Result<(), Error> {
    match classes.windows(2).find(|pair| pair[0].to_lowercase() == pair[1].to_lowercase()) {
        Some(pair) => Err(Error::Data(format!(
            "the target has both `{}` and `{}`; spell them alike if they are one class, or give \
             --loss multiclass if they are two",
            pair[0], pair[1]
        ))),
        None => Ok(()),
    }
}

/// A notice for the first class that has a single row, once the examples hold the classes' indices.
pub(crate) fn lone_class(table: &Table, examples: &Examples, classes: &[String]) -> Option<Notice> {
    let mut counts = vec![0; classes.len()];
    examples.examples.iter().for_each(|own| counts[own.value as usize] += 1);
    let at = examples.examples.iter().position(|own| counts[own.value as usize] == 1)?;
    let class = classes[examples.examples[at].value as usize].clone();
    Some(Notice::LoneClass { class, place: examples.locate(table, at).0.to_string() })
}

fn found(table: &Table, examples: &Examples, loss: LossKind) -> Result<Vec<String>, Error> {
    let values = examples.distinct(MAX_CLASSES + 1);
    let mut classes: Vec<String> = values.iter().map(|y| examples.spelling(table, *y)).collect();
    classes.sort_by(|a, b| label::order(a, b));
    if classes.len() > MAX_CLASSES {
        return Err(Error::Limit(format!(
            "the target has more than {MAX_CLASSES} classes, which is the limit, such as {}; merge rare \
             ones, or check --target",
            quoted(&classes[..3])
        )));
    }
    if loss == LossKind::Ordinal && classes.iter().any(|class| label::number(class).is_none()) {
        return Err(Error::Data(format!(
            "--loss ordinal cannot tell the order of {}; list them with --order, lowest first",
            quoted(&classes)
        )));
    }
    Ok(classes)
}

pub(super) fn read(
    table: &Table,
    examples: &mut Examples,
    classes: &[String],
) -> Result<(), Error> {
    examples.relabel(table, |text| {
        let index = label::find(text, classes).map(|class| class as f64);
        index.ok_or_else(|| {
            format!("none of the classes, {}; --order lists them for a fit", quoted(classes))
        })
    })
}
