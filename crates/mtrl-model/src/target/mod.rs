//! Each kind of target: how it is told from the others, read, and handed to a solver.

mod binary;
mod classes;
mod count;
mod kind;
mod label;
mod number;

pub(crate) use classes::lone_class;
use kind::FEW;
pub(crate) use kind::Target;
use mtrl_data::Table;
use mtrl_mixed::{
    BetaBinomial, Binomial, Gaussian, Likelihood, Logistic, Multiclass, NegativeBinomial, Ordinal,
    Poisson, Student,
};
pub(crate) use number::own_units;

use crate::examples::Examples;
use crate::family::TargetKind;
use crate::scale::Scale;
use crate::{Error, LossKind, Notice, Roles, Settings};

impl Target {
    /// Decides the loss and what the target is. A number comes back unscaled.
    pub fn infer(
        table: &Table,
        examples: &Examples,
        roles: &Roles,
        settings: &Settings,
        notices: &mut Vec<Notice>,
    ) -> Result<(Self, LossKind), Error> {
        let values = examples.distinct(FEW + 1);
        let asked = roles.loss(settings.loss)?;
        let loss = asked.unwrap_or(match (values.len(), &examples.texts) {
            _ if roles.positive.is_some() => LossKind::Logistic,
            (3.., Some(_)) if settings.model.supports(LossKind::Multiclass) => LossKind::Multiclass,
            (2, _) | (_, Some(_)) => LossKind::Logistic,
            _ => LossKind::Squared,
        });
        settings.clone().loss(loss).validate()?;
        let is_labelled = roles.positive.is_some() || examples.texts.is_some();
        let target = match loss.target() {
            // The squared loss classifies too.
            TargetKind::Number if is_labelled && loss == LossKind::Squared => {
                binary::infer(table, examples, &values, None, roles, notices)?
            }
            TargetKind::Number => number::infer(examples, &values, asked.is_none(), notices),
            TargetKind::TwoClasses => {
                binary::infer(table, examples, &values, asked, roles, notices)?
            }
            TargetKind::Count => Self::Count,
            TargetKind::Successes => Self::Successes { share: count::are_shares(examples) },
            TargetKind::OrderedClasses | TargetKind::Classes => {
                let target = classes::infer(table, examples, loss, &roles.order, notices)?;
                if asked.is_none() {
                    classes::check_cases(target.many_classes())?;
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
            Self::Number(_) => examples.parse(table),
            Self::Classes { negative, positive } => {
                binary::read(table, examples, negative, positive)
            }
            Self::Count => count::read_counts(table, examples),
            Self::Successes { share } => count::read_successes(table, examples, *share),
            Self::Many { classes } => classes::read(table, examples, classes),
        }
    }

    /// Whether a saved target goes with `loss`.
    pub fn suits(&self, loss: LossKind) -> bool {
        match (self, loss.target()) {
            (Self::Classes { negative, positive }, kind) => {
                negative != positive
                    && (kind == TargetKind::TwoClasses || loss == LossKind::Squared)
            }
            (Self::Number(scale), kind) => {
                kind == TargetKind::Number && scale.is_valid() && scale.scale > 0.0
            }
            (Self::Count, kind) => kind == TargetKind::Count,
            (Self::Successes { .. }, kind) => kind == TargetKind::Successes,
            (Self::Many { .. }, kind) => {
                matches!(kind, TargetKind::OrderedClasses | TargetKind::Classes)
            }
        }
    }

    /// The engine's likelihood for `loss`, which the hinges do not have.
    pub fn likelihood(&self, loss: LossKind) -> Option<Likelihood> {
        let classes = self.many_classes().len();
        Some(match loss {
            LossKind::Squared => Likelihood::Gaussian(Gaussian::default()),
            LossKind::Logistic => Likelihood::Logistic(Logistic::default()),
            LossKind::Hinge | LossKind::TruncatedHinge => return None,
            LossKind::Poisson => Likelihood::Poisson(Poisson::default()),
            LossKind::NegativeBinomial => Likelihood::NegativeBinomial(NegativeBinomial::default()),
            LossKind::BetaBinomial => Likelihood::BetaBinomial(BetaBinomial::default()),
            LossKind::Binomial => Likelihood::Binomial(Binomial::default()),
            LossKind::Ordinal => Likelihood::Ordinal(Ordinal::new(classes)),
            LossKind::Multiclass => Likelihood::Multiclass(Multiclass::new(classes)),
            LossKind::Student => Likelihood::Student(Student::default()),
        })
    }

    /// The scale of a number; the identity for anything else.
    pub fn scale(&self) -> Scale {
        if let Self::Number(scale) = self { *scale } else { Scale::IDENTITY }
    }

    /// The negative class and the positive one.
    pub fn classes(&self) -> Option<[&str; 2]> {
        if let Self::Classes { negative, positive } = self {
            Some([negative, positive])
        } else {
            None
        }
    }

    /// The classes of an ordinal or multiclass target.
    pub fn many_classes(&self) -> &[String] {
        if let Self::Many { classes } = self { classes } else { &[] }
    }

    pub fn is_labelled(&self) -> bool {
        matches!(self, Self::Classes { .. } | Self::Many { .. })
    }
}
