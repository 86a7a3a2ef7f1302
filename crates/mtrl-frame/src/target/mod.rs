//! Each kind of target: how it is told from the others, read, and handed to a solver.

mod amount;
mod binary;
mod bounds;
mod classes;
mod count;
mod kind;
mod number;

pub(crate) use amount::check_some_inside;
pub use amount::check_support;
pub use bounds::Bounds;
pub use classes::lone_class;
use kind::FEW;
pub use kind::Target;
use mtrl_data::Table;
pub use number::own_units;

use crate::columns::examples::Examples;
use crate::columns::roles::Roles;
use crate::error::Error;
use crate::notice::Notice;
use crate::options::Options;
use crate::scale::Scale;
use mtrl_family::LossKind;
use mtrl_family::Support;

impl Target {
    /// Decides the loss and what the target is. A number comes back unscaled.
    pub fn infer(
        table: &Table,
        examples: &Examples,
        roles: &Roles,
        options: &Options,
        notices: &mut Vec<Notice>,
    ) -> Result<(Self, LossKind), Error> {
        let values = examples.distinct(FEW + 1);
        let asked = roles.loss(options.loss)?;
        let loss = asked.unwrap_or(match (values.len(), &examples.texts) {
            _ if options.has_zeros => amount::beside_zeros(examples),
            _ if roles.positive.is_some() => LossKind::Logistic,
            (3.., Some(_)) if options.takes_many_classes => LossKind::Multiclass,
            (2, _) | (_, Some(_)) => LossKind::Logistic,
            _ => LossKind::Squared,
        });

        let is_labelled = roles.positive.is_some() || examples.texts.is_some();
        let target = match loss.support() {
            // The squared loss classifies too.
            Support::Number if is_labelled && loss == LossKind::Squared => {
                binary::infer(table, examples, &values, None, roles, notices)?
            }
            Support::Number => number::infer(examples, &values, asked.is_none(), notices),
            Support::TwoClasses => binary::infer(table, examples, &values, asked, roles, notices)?,
            Support::Count => Self::Count,
            Support::Amount | Support::Share => Self::Plain,
            Support::Successes if count::are_answers(examples, roles) => {
                let two = binary::infer(table, examples, &values, asked, roles, notices)?;
                Self::Answers { words: two.classes().to_vec() }
            }
            Support::Successes => Self::Successes { share: count::are_shares(examples) },
            Support::OrderedClasses | Support::Classes => {
                let target = classes::infer(table, examples, loss, &roles.order, notices)?;
                if asked.is_none() {
                    classes::check_cases(target.classes())?;
                }
                target
            }
        };
        Ok((target, loss))
    }

    /// Turns the examples' values into what a solver takes: plain numbers, ±1, counts, or the indices
    /// of classes.
    pub fn read(&self, table: &Table, examples: &mut Examples) -> Result<(), Error> {
        match self {
            Self::Number(_) | Self::Plain => examples.parse(table),
            Self::Classes { classes, is_signed } => {
                classes::read(table, examples, classes, *is_signed)
            }
            Self::Count => count::read_counts(table, examples),
            Self::Answers { words } => {
                classes::read(table, examples, words, true)?;
                examples.convert(table, |sign, _| Ok(f64::from(sign > 0.0)))
            }
            Self::Successes { share } => count::read_successes(table, examples, *share),
        }
    }

    /// Whether a saved target goes with `loss`.
    pub fn suits(&self, loss: LossKind) -> bool {
        match (self, loss.support()) {
            (Self::Classes { classes, is_signed: true }, kind) => {
                classes.len() == 2 && (kind == Support::TwoClasses || loss == LossKind::Squared)
            }
            (Self::Number(scale), kind) => {
                kind == Support::Number && scale.is_valid() && scale.scale > 0.0
            }
            (Self::Plain, kind) => kind.is_numeric() && kind != Support::Number,
            (Self::Answers { words }, kind) => words.len() == 2 && kind == Support::Successes,
            (Self::Count, kind) => kind == Support::Count,
            (Self::Successes { .. }, kind) => kind == Support::Successes,
            (Self::Classes { is_signed: false, .. }, kind) => {
                matches!(kind, Support::OrderedClasses | Support::Classes)
            }
        }
    }

    /// The scale of a number; the identity for anything else.
    pub fn scale(&self) -> Scale {
        if let Self::Number(scale) = self { *scale } else { Scale::IDENTITY }
    }

    /// The classes, if the targets are such.
    pub fn classes(&self) -> &[String] {
        if let Self::Classes { classes, .. } = self { classes } else { &[] }
    }

    pub fn has_classes(&self) -> bool {
        matches!(self, Self::Classes { .. })
    }

    /// Whether a target is known by its spelling, and not by its value.
    pub fn is_spelled(&self) -> bool {
        matches!(self, Self::Classes { .. } | Self::Answers { .. })
    }

    /// The values that the targets take under `loss`. The squared loss classifies too.
    pub fn support(&self, loss: LossKind) -> Support {
        if let Self::Classes { is_signed: true, .. } = self {
            Support::TwoClasses
        } else {
            loss.support()
        }
    }
}
