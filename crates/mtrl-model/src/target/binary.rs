//! Two classes, which a solver takes as −1 and 1.

use mtrl_data::Table;

use super::kind::{FEW, Target};
use super::label;
use crate::error::quoted;
use crate::examples::Examples;
use crate::{Error, LossKind, Notice, Roles};

/// `values` are the first few distinct targets, and `asked` the loss that demands classes, if one does.
pub(super) fn infer(
    table: &Table,
    examples: &Examples,
    values: &[f64],
    asked: Option<LossKind>,
    roles: &Roles,
    notices: &mut Vec<Notice>,
) -> Result<Target, Error> {
    let mut classes: Vec<_> = values.iter().map(|y| examples.spelling(table, *y)).collect();
    classes.sort_by(|a, b| label::order(a, b));
    let [first, last] = <[String; 2]>::try_from(classes).map_err(|classes| {
        let demand = match (asked, &roles.positive) {
            (Some(loss), _) => format!("--loss {loss}"),
            (_, Some(_)) => "--positive".into(),
            _ => "a text target".into(),
        };
        not_two(&demand, &classes)
    })?;
    let (negative, positive) =
        match roles.positive.as_ref().map(|name| (name, label::find(name, &[&first, &last]))) {
            None | Some((_, Some(1))) => (first, last),
            Some((_, Some(_))) => (last, first),
            Some((name, None)) => {
                return Err(Error::Data(format!(
                    "--positive is `{name}`, but the classes are `{first}` and `{last}`"
                )));
            }
        };
    notices.push(Notice::Classes { positive: positive.clone(), negative: negative.clone() });
    Ok(Target::Classes { negative, positive })
}

fn not_two(demand: &str, classes: &[String]) -> Error {
    let count = match classes.len() {
        1 => "only one value".into(),
        count if count > FEW => format!("more than {FEW} values"),
        count => format!("{count} values"),
    };
    let advice = if classes.len() > 2 {
        "; merge them into two, or make a yes/no column for each and use --targets, or use --loss \
         multiclass with --model hierarchical"
    } else {
        ""
    };
    Error::Data(format!(
        "{demand} needs exactly two classes, but the target has {count}: {}{advice}",
        quoted(&classes[..classes.len().min(FEW)])
    ))
}

pub(super) fn read(
    table: &Table,
    examples: &mut Examples,
    negative: &str,
    positive: &str,
) -> Result<(), Error> {
    examples.relabel(table, |text| match label::find(text, &[negative, positive]) {
        Some(class) => Ok([-1.0, 1.0][class]),
        None => Err(format!("neither class, `{negative}` or `{positive}`")),
    })
}
