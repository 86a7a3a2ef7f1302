//! A later table's own columns, as the ones that an encoding reads: with those that a formula computes, and with
//! each row as often as its frequency says.

use std::borrow::Cow;

use mtrl_data::{ColumnKind, Table};

use super::derived::Derived;
use super::encoding::Encoding;
use super::stated::complete_rows;
use crate::columns::header::Header;
use crate::columns::{cells, frequency};
use crate::error::Error;
use crate::formula::functions::Use;
use crate::notice::Notice;
use crate::screen::codes;

/// A column of a later table that a model reads.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Wanted {
    pub column: String,
    pub kind: ColumnKind,
    pub is_category: bool,
}

impl Encoding {
    fn is_size(&self, derived: &Derived) -> bool {
        self.columns.size().is_some_and(|(name, _)| *name == derived.name)
    }

    /// `table` with the model's codes for "missing" blank.
    pub fn without_codes<'a>(&self, table: &'a Table) -> Result<Cow<'a, Table>, Error> {
        codes::blank(Cow::Borrowed(table), &self.columns)
    }

    /// The same with the computed columns that a prediction needs.
    pub fn with_inputs<'a>(&self, table: &'a Table) -> Result<Cow<'a, Table>, Error> {
        self.derive(Cow::Borrowed(table), |own| own.name != self.columns.target)
    }

    /// `table` with all the computed columns, and with each row as often as any frequency says.
    pub fn with_targets<'a>(&self, table: Cow<'a, Table>) -> Result<Cow<'a, Table>, Error> {
        let table = self.without_taskless_targets(self.derive(table, |_| true)?)?;
        let name =
            self.columns.frequency.as_ref().filter(|name| matches!(table.find(name), Ok(Some(_))));
        Ok(name
            .map(|name| frequency::expand(&table, name))
            .transpose()?
            .flatten()
            .map_or(table, Cow::Owned))
    }

    /// A stated model leaves out a row with no task, as it does one with no target.
    fn without_taskless_targets<'a>(
        &self,
        mut table: Cow<'a, Table>,
    ) -> Result<Cow<'a, Table>, Error> {
        let (Some(_), Ok(tasks), Ok(Some(j))) = (
            &self.columns.formula,
            table.column(&self.columns.task),
            table.find(&self.columns.target),
        ) else {
            return Ok(table);
        };
        if (0..table.n_rows()).any(|row| tasks.is_missing(row)) {
            let targets = cells::blanked(&table.columns()[j], |row| tasks.is_missing(row));
            let name = table.names()[j].clone();
            table.to_mut().set_column(&name, targets)?;
        }
        Ok(table)
    }

    /// The same for rows to learn from. A stated model learns from no row that has a blank.
    pub fn for_learning(&self, table: Table, notices: &mut Vec<Notice>) -> Result<Table, Error> {
        let table = self.with_targets(Cow::Owned(table))?.into_owned();
        if self.columns.formula.is_none() {
            return Ok(table);
        }
        let labels = [&self.columns.task, &self.columns.target]
            .into_iter()
            .chain(self.columns.size().map(|own| own.0));
        complete_rows(
            table,
            &Vec::from_iter(labels.chain(self.features.iter().map(|own| &own.name))),
            None,
            notices,
        )
    }

    /// Trials may be absent.
    fn derive<'a>(
        &self,
        mut table: Cow<'a, Table>,
        is_wanted: impl Fn(&Derived) -> bool,
    ) -> Result<Cow<'a, Table>, Error> {
        table = codes::blank(table, &self.columns)?;
        for derived in self.derived.iter().filter(|own| is_wanted(own)) {
            let is_possible = || {
                derived.sources().iter().all(|(name, _)| matches!(table.find(name), Ok(Some(_))))
            };
            if is_possible() || !(self.is_size(derived) || table.names().contains(&derived.name)) {
                let column = derived.compute(&table)?;
                table.to_mut().set_column(&derived.name, column)?;
            }
        }
        Ok(table)
    }

    /// The table's own columns behind one that the encoding reads.
    pub fn behind(&self, wanted: Wanted) -> Vec<Wanted> {
        let Some(derived) = self.derived.iter().find(|own| own.name == wanted.column) else {
            return vec![wanted];
        };
        let source = |(column, how): (String, Use)| {
            let is_category = how == Use::Level;
            Wanted {
                column,
                kind: if is_category { ColumnKind::Text } else { ColumnKind::Infer },
                is_category,
            }
        };
        derived.sources().into_iter().map(source).collect()
    }

    /// The table's own columns that the features are made of, each once. One that is read in two ways is read as
    /// whatever it holds.
    pub fn wanted(&self) -> Vec<Wanted> {
        let own = self.sources().into_iter().map(|own| Wanted {
            column: own.column.into(),
            kind: own.kind,
            is_category: own.is_category,
        });
        if self.derived.is_empty() {
            return own.collect();
        }
        let mut all: Vec<Wanted> = Vec::new();
        for wanted in own.flat_map(|own| self.behind(own)) {
            match all.iter_mut().find(|known| known.column == wanted.column) {
                Some(known) if known.is_category && !wanted.is_category => *known = wanted,
                Some(_) => {}
                None => all.push(wanted),
            }
        }
        all
    }

    /// How to read each of a table's own columns, given what `find` says of those and of the computed ones.
    pub fn kinds_behind(
        &self,
        names: &[String],
        find: impl FnOnce(&[String]) -> Result<Vec<ColumnKind>, Error>,
    ) -> Result<Vec<ColumnKind>, Error> {
        let header = Header::new(names);
        let is_possible = |own: &&Derived| {
            own.sources().iter().all(|(name, _)| matches!(header.find(name), Ok(Some(_))))
        };
        let absent = self
            .derived
            .iter()
            .filter(|own| !names.contains(&own.name) && (!self.is_size(own) || is_possible(own)));
        let all: Vec<String> = names.iter().chain(absent.map(|own| &own.name)).cloned().collect();
        let mut kinds = find(&all)?;
        for (column, kind) in all[names.len()..]
            .iter()
            .zip(kinds.split_off(names.len()))
            .filter(|own| own.1 != ColumnKind::Skip)
        {
            for Wanted { column, kind, .. } in
                self.behind(Wanted { column: column.clone(), kind, is_category: false })
            {
                let own = &mut kinds[header
                    .get(&column)
                    .map_err(|cause| Error::Needed { name: column.clone(), cause })?];
                let is_feature = self.features.iter().any(|feature| feature.name == column);
                if *own == ColumnKind::Skip
                    || (kind == ColumnKind::Infer && *own == ColumnKind::Text && !is_feature)
                {
                    *own = kind;
                }
            }
        }
        Ok(kinds)
    }
}
