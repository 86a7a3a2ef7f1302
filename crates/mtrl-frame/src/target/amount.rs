//! Amounts and shares, which stay in their own units.

use mtrl_data::Table;
use mtrl_family::{LossKind, Observation, Support};

use crate::columns::examples::Examples;
use crate::error::{Error, TargetProblem};

/// The loss for targets with extra zeros, if none is given.
pub(super) fn beside_zeros(examples: &Examples) -> LossKind {
    let are_whole = examples.are_all(|y| y.fract() == 0.0);
    if are_whole { LossKind::NegativeBinomial } else { LossKind::Gamma }
}

/// Refuses the first target that `loss` cannot learn from, beside a model of zeros if there is one.
pub fn check_support(
    table: &Table,
    examples: &mut Examples,
    loss: LossKind,
    has_zeros: bool,
) -> Result<(), Error> {
    let Some(likelihood) = loss.likelihood() else { return Ok(()) };
    examples.convert(table, |target, _| {
        if likelihood.admits(Observation { target, weight: 1.0, size: 1.0 })
            || (has_zeros && target == 0.0)
        {
            return Ok(target);
        }
        let (what, remedy) = match (target, loss.support()) {
            (..0.0, _) => ("negative", "--loss squared"),
            (0.0, _) => ("zero", "--zeros or --loss tweedie"),
            (_, Support::Share) => {
                ("above 1", "--loss gamma or --loss tweedie, or divide percentages by 100")
            }
            _ => ("too large or too small", "--loss squared"),
        };
        Err(TargetProblem::Outside { what, loss, remedy })
    })
}

/// Refuses targets that leave a part of the model with no row.
pub(crate) fn check_some_inside(
    examples: &Examples,
    loss: LossKind,
    has_zeros: bool,
) -> Result<(), Error> {
    match loss {
        _ if has_zeros && examples.are_all(|y| y == 0.0) => Err(Error::OnlyZeros),
        LossKind::Beta if examples.are_all(|y| y.fract() == 0.0) => Err(Error::OnlyEnds),
        _ => Ok(()),
    }
}
