//! Screens more rows for a model to learn from, by what its training rows showed.

use std::borrow::Cow;

use mtrl_data::{Column, Table};

use super::encoding::Encoding;
use crate::columns::cells;
use crate::columns::examples::Examples;
use crate::error::Error;
use crate::notice::Notice;
use crate::scale::Scale;
use crate::screen::{codes, wild};
use crate::target::Target;

/// A target is wild at this many standard deviations from the training mean, which is three times a normal column's range
/// beyond its end.
const WILD_DEVIATIONS: f64 = 25.0;

/// The targets that are not wild, unless the scale says nothing of them.
fn tame(scale: Scale) -> Option<[f64; 2]> {
    (scale.center == scale.mean && scale != Scale::IDENTITY)
        .then(|| [-1.0, 1.0].map(|side| scale.invert(side * WILD_DEVIATIONS)))
}

impl Encoding {
    /// As [`Roles::screen`](crate::Roles::screen), and the encoding remembers any new codes. `targets` are the tasks of a
    /// wide table.
    pub fn screen(
        &mut self,
        table: Table,
        targets: &[String],
        notices: &mut Vec<Notice>,
    ) -> Result<Table, Error> {
        let mut roles = self.roles();
        roles.targets.extend_from_slice(targets);
        // It is for the training rows to show what is a code, even one that comes only once. Features do so as they are read.
        let column = table.column(&roles.target).ok().filter(|_| !self.is_wide());
        let is_literal = mtrl_data::find_name(&roles.literal, &roles.target)?.is_some();
        roles.literal = table.names().to_vec();
        let least = match self.target {
            Target::Number(scale) => self.bounds.floor.or(tame(scale).map(|limits| limits[0])),
            Target::Classes { .. } => None,
            Target::Plain | Target::Count | Target::Successes { .. } | Target::Answers { .. } => {
                Some(0.0)
            }
        };
        if let (Some(Column::Numbers(values)), Some(least), false) = (column, least, is_literal) {
            let known = roles.codes.entry(roles.target.clone()).or_default();
            for value in values.iter().filter(|y| **y < least.min(0.0) && codes::is_nines(**y)) {
                let code = cells::spell(*value);
                if !known.contains(&code) && !roles.missing.contains(&code) {
                    let count = values.iter().filter(|own| *own == value).count();
                    notices.push(Notice::MissingCode {
                        column: roles.target.clone(),
                        code: code.clone(),
                        count,
                    });
                    known.push(code);
                }
            }
            roles.codes.retain(|_, codes| !codes.is_empty());
        }
        let table = roles.screen(Cow::Owned(table), notices)?.into_owned();
        self.columns.codes = roles.codes;
        Ok(table)
    }

    /// A notice if targets of `examples` lie far from the others, or from those of training.
    pub fn wild_targets(&self, table: &Table, examples: &Examples) -> Option<Notice> {
        (matches!(self.target, Target::Number(_)) && self.units.is_empty()).then_some(())?;
        let (values, place) =
            (examples.examples.iter().map(|own| own.value), |k| examples.locate(table, k));
        let against_training = || {
            let limits = tame(self.target.scale())?;
            let others = values.clone().filter(|y| (limits[0]..=limits[1]).contains(y));
            let mean = self.target.scale().mean;
            wild::outside(
                values.clone(),
                limits,
                others.fold([mean; 2], |[least, most], y| [least.min(y), most.max(y)]),
                place,
            )
        };
        wild::find(values.clone(), place).or_else(against_training)
    }
}
