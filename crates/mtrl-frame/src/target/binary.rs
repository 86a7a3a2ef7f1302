//! Two classes, which a solver takes as −1 and 1.

use mtrl_data::Table;
use mtrl_family::LossKind;

use super::classes::in_typed_order;
use super::kind::{FEW, Target};
use crate::columns::examples::Examples;
use crate::columns::label;
use crate::columns::roles::Roles;
use crate::error::Error;
use crate::notice::Notice;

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
    let classes = in_typed_order(table, examples, &classes).unwrap_or(classes);
    let [first, last] = <[String; 2]>::try_from(classes).map_err(|classes| {
        let demand = match (asked, &roles.positive) {
            (Some(loss), _) => format!("--loss {loss}"),
            (_, Some(_)) => "--positive".into(),
            _ => "a text target".into(),
        };
        not_two(demand, classes)
    })?;
    let classes =
        match roles.positive.as_ref().map(|name| (name, label::find(name, &[&first, &last]))) {
            None | Some((_, Some(1))) => vec![first, last],
            Some((_, Some(_))) => vec![last, first],
            Some((name, None)) => return Err(Error::Positive { given: name.clone(), first, last }),
        };
    notices.push(Notice::Classes {
        classes: classes.clone(),
        ordered: false,
        positive: classes.last().cloned(),
    });
    Ok(Target::Classes { classes, is_signed: true })
}

fn not_two(demand: String, mut classes: Vec<String>) -> Error {
    let count = match classes.len() {
        1 => return Error::OneOfTwoClasses { demand, only: classes.remove(0) },
        count if count > FEW => format!("more than {FEW}"),
        count => count.to_string(),
    };
    classes.truncate(FEW);
    Error::NotTwoClasses { demand, count, classes }
}
