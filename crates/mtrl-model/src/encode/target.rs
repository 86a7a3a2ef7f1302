//! Whether a target is a number or one of two classes, and its values as a solver takes them.

use std::cmp::Ordering;

use mtrl_data::Table;
use serde::{Deserialize, Serialize};

use super::cells;
use super::examples::Examples;
use super::scale::Scale;
use crate::error::quoted;
use crate::{Error, LossKind, Notice, Settings};

/// A regression target with at most this many whole values earns a notice.
const FEW: usize = 10;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Target {
    Number(Scale),
    /// Spelled as in the training table.
    Classes {
        negative: String,
        positive: String,
    },
}

impl Target {
    /// Decides what the target is. A number comes back unscaled.
    pub fn infer(
        table: &Table,
        examples: &Examples,
        positive: Option<&str>,
        settings: &Settings,
        notices: &mut Vec<Notice>,
    ) -> Result<Self, Error> {
        let mut values = Vec::new();
        for example in &examples.examples {
            if !values.contains(&example.value) {
                values.push(example.value);
                if values.len() > FEW {
                    break;
                }
            }
        }
        let demand = match (settings.loss, positive) {
            (Some(loss), _) if loss != LossKind::Squared => Some(format!("--loss {loss}")),
            (_, Some(_)) => Some("--positive".into()),
            _ => examples.texts.as_ref().map(|_| "a text target".into()),
        };
        if demand.is_none() && (values.len() != 2 || settings.loss.is_some()) {
            let whole = values.iter().all(|value| value.fract() == 0.0);
            match values.len() {
                1 => notices.push(Notice::ConstantTarget),
                count @ 3..=FEW if whole && settings.loss.is_none() => {
                    notices.push(Notice::FewValues { count });
                }
                _ => {}
            }
            return Ok(Self::Number(Scale { mean: 0.0, center: 0.0, scale: 1.0 }));
        }
        let mut classes: Vec<_> = values.iter().map(|y| examples.spelling(table, *y)).collect();
        classes.sort_by(|a, b| order(a, b));
        let [first, last] = <[String; 2]>::try_from(classes).map_err(|classes| {
            let count = match classes.len() {
                1 => "only one value".into(),
                count if count > FEW => format!("more than {FEW} values"),
                count => format!("{count} values"),
            };
            let advice = if classes.len() > 2 {
                "; merge them into two, or make a yes/no column for each and use --targets"
            } else {
                ""
            };
            Error::Data(format!(
                "{} needs exactly two classes, but the target has {count}: {}{advice}",
                demand.unwrap_or_default(),
                quoted(&classes[..classes.len().min(FEW)])
            ))
        })?;
        let (negative, positive) = match positive.map(|name| (name, sign(name, &first, &last))) {
            None | Some((_, Some(1.0))) => (first, last),
            Some((_, Some(_))) => (last, first),
            Some((name, None)) => {
                return Err(Error::Data(format!(
                    "--positive is `{name}`, but the classes are `{first}` and `{last}`"
                )));
            }
        };
        notices.push(Notice::Classes { positive: positive.clone(), negative: negative.clone() });
        Ok(Self::Classes { negative, positive })
    }

    /// Turns the examples' values into ±1 for classes, and into plain numbers otherwise.
    pub fn read(&self, table: &Table, examples: &mut Examples) -> Result<(), Error> {
        let mut known: Vec<(f64, f64)> = Vec::new();
        for k in 0..examples.examples.len() {
            let value = examples.examples[k].value;
            let text = || examples.spelling(table, value);
            let refuse = |why: String| examples.refuse(table, k, format!("`{}` is {why}", text()));
            examples.examples[k].value = match self {
                Self::Number(_) if examples.texts.is_none() => value,
                Self::Number(_) => {
                    cells::number(&text()).ok_or_else(|| refuse("not a finite number".into()))?
                }
                Self::Classes { negative, positive } => {
                    if let Some((_, sign)) = known.iter().find(|(seen, _)| *seen == value) {
                        *sign
                    } else {
                        let sign = sign(&text(), negative, positive).ok_or_else(|| {
                            refuse(format!("neither class, `{negative}` or `{positive}`"))
                        })?;
                        known.push((value, sign));
                        sign
                    }
                }
            };
        }
        examples.texts = None;
        Ok(())
    }

    /// The scale of a number; the identity for classes.
    pub fn scale(&self) -> Scale {
        match self {
            Self::Number(scale) => *scale,
            Self::Classes { .. } => Scale { mean: 0.0, center: 0.0, scale: 1.0 },
        }
    }

    /// The negative class and the positive one.
    pub fn classes(&self) -> Option<[&str; 2]> {
        match self {
            Self::Number(_) => None,
            Self::Classes { negative, positive } => Some([negative, positive]),
        }
    }
}

/// A label's value, if it is a number with either decimal mark.
fn number(label: &str) -> Option<f64> {
    cells::number(&label.replace(',', "."))
}

/// Numbers by value, then words without regard to case.
fn order(a: &str, b: &str) -> Ordering {
    let key = |label: &str| {
        let value = number(label);
        (value.is_none(), value, label.to_lowercase(), label.to_owned())
    };
    key(a).partial_cmp(&key(b)).unwrap_or(Ordering::Equal)
}

/// −1 or 1, by the strictest rule under which `label` is one class and not the other.
fn sign(label: &str, negative: &str, positive: &str) -> Option<f64> {
    let rules: [fn(&str, &str) -> bool; 3] = [
        |a, b| a == b,
        |a, b| number(a).is_some_and(|a| Some(a) == number(b)),
        |a, b| a.trim().to_lowercase() == b.trim().to_lowercase(),
    ];
    rules.iter().find_map(|same| match (same(label, negative), same(label, positive)) {
        (true, false) => Some(-1.0),
        (false, true) => Some(1.0),
        _ => None,
    })
}
