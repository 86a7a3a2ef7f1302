//! A feature of the training table: a number, a date, a category or an interaction.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};

use mtrl_data::{Column, ColumnKind, Labels, Table, Team};
use serde::{Deserialize, Serialize};

use super::interaction::{self, Factor};
use crate::columns::dates::{self, DateOrder, Reading};
use crate::columns::{cells, label};
use crate::error::{CellProblem, Error};
use crate::notice::Notice;
use crate::scale::Scale;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Feature {
    pub name: String,
    /// The categories, sorted; none for a number.
    pub levels: Vec<String>,
    /// The places in `levels` as a typed column or `--reference` ordered them. It is empty for their natural order.
    pub order: Vec<usize>,
    /// Whether training saw no value, so that it is unknown whether numbers or text belong here.
    pub blank: bool,
    /// One for a number, or one for each level.
    pub scales: Vec<Scale>,
    /// If the cells are dates or times, the order that their fields had in training.
    pub date: Option<DateOrder>,
    /// A number's least and greatest training value, which only a mixed model keeps.
    pub range: Option<[f64; 2]>,
    /// The columns that an interaction is made of.
    pub factors: Vec<Factor>,
}

impl Feature {
    /// Describes column `j` from the training `rows`. It is a category if it was `declared` one, and
    /// may have `most_levels`. The scales are left empty.
    pub fn infer(
        table: &Table,
        (j, declared): (usize, bool),
        rows: &[usize],
        most_levels: usize,
        notices: &mut Vec<Notice>,
    ) -> Result<Self, Error> {
        let (name, column) = (table.names()[j].clone(), &table.columns()[j]);
        let (team, declared) = (table.team(), table.team().any(declared));
        let (holds, blank) =
            Holds::of(column, rows, team).ok_or_else(|| Error::MixedTypes(name.clone()))?;
        if holds == Holds::Numbers && !declared {
            if matches!(column, Column::Numbers(values) if team.is_alone() && counts_rows(values)) {
                notices.push(Notice::RowNumbers { column: name.clone() });
            }
            return Ok(Self { name, blank, ..Self::default() });
        }
        if holds == Holds::Times && !(declared || blank) {
            return Ok(Self { name, date: Some(DateOrder::Year), ..Self::default() });
        }
        let labels = cells::labels(column);
        let (levels, present) = used_levels(&labels, rows, team);
        match if declared { Reading::Other } else { dates::read(&levels) } {
            Reading::Dates(order) => {
                return Ok(Self { name, date: Some(order), ..Self::default() });
            }
            Reading::Stray(level) => {
                let row = rows.iter().find(|row| labels.get(**row) == Some(&levels[level]));
                let problem = CellProblem::NotADate(levels[level].clone());
                return Err(Error::cell(table.place(row.copied().unwrap_or(0)), &name, problem));
            }
            Reading::Ambiguous => {
                notices.push(Notice::AmbiguousDates {
                    column: name.clone(),
                    example: levels[0].clone(),
                });
            }
            Reading::UnclearCentury => return Err(Error::UnclearCentury(name)),
            Reading::Other => {}
        }
        let count = levels.len();
        let n_rows = team.count(rows.len());
        let unique = count == present && present >= 4 && 2 * present > n_rows;
        let nearly = present >= 100 && 10 * count > 9 * present;
        if !declared && (unique || nearly) {
            let ambiguity = notices.pop_if(
                |own| matches!(own, Notice::AmbiguousDates { column, .. } if *column == name),
            );
            return Err(match ambiguity {
                Some(_) => Error::AmbiguousDates { column: name, example: levels[0].clone() },
                None => Error::LikeAnId { column: name, texts: count, rows: present },
            });
        }
        let mut feature = Self { name, levels, blank, ..Self::default() };
        // An order counts only if every part has the same.
        let orders = team.union(vec![labels.order().map(<[String]>::to_vec)]);
        let declared = orders[0]
            .as_ref()
            .filter(|_| orders.len() == 1)
            .map(|order| declared_order(&feature, order));
        feature.order = declared.filter(|order| *order != feature.ordered()).unwrap_or_default();
        feature.within(most_levels)
    }

    /// The features of the interaction of some `columns`, each of which may have been declared a
    /// category. `mains` are the plain features.
    pub fn interactions(
        table: &Table,
        columns: &[(usize, bool)],
        mains: &[Self],
        rows: &[usize],
        most_levels: usize,
    ) -> Result<Vec<Self>, Error> {
        let part = |column: &(usize, bool)| {
            let own = Self::infer(table, *column, rows, most_levels, &mut Vec::new())?;

            let main = mains.iter().find(|main| main.name == own.name);
            let levels = main
                .unwrap_or(&own)
                .ordered()
                .into_iter()
                .map(|level| own.levels[level].clone())
                .collect();
            let is_main = main.is_some();
            Ok(interaction::Part { column: own.name, levels, date: own.date, is_main })
        };
        let parts = columns.iter().map(part).collect::<Result<Vec<_>, Error>>()?;
        let indices: Vec<usize> = columns.iter().map(|column| column.0).collect();
        let feature = |factors: Vec<Factor>| {
            let mut feature =
                Self { name: interaction::name(&factors), factors, ..Self::default() };
            if let Column::Text(labels) = &*feature.column(table, &indices)? {
                feature.levels = used_levels(labels, rows, table.team()).0;
                feature.blank = feature.levels.is_empty();
            }
            feature.within(most_levels)
        };
        interaction::expand(&parts)?.into_iter().map(feature).collect()
    }

    fn within(self, limit: usize) -> Result<Self, Error> {
        let count = self.levels.len();
        if count > limit {
            Err(Error::TooManyLevels { column: self.name, count, limit })
        } else {
            Ok(self)
        }
    }

    pub fn is_category(&self) -> bool {
        !self.levels.is_empty()
    }

    /// The places in `levels` in the order that a reader expects, with the reference first. Numbers sort as numbers.
    pub fn ordered(&self) -> Vec<usize> {
        if !self.order.is_empty() {
            return self.order.clone();
        }
        let mut order: Vec<usize> = (0..self.levels.len()).collect();
        order.sort_by_cached_key(|level| label::key(&self.levels[*level]));
        order
    }

    /// Makes `level` the one that the others are given against.
    pub(super) fn set_reference(&mut self, level: &str) -> Result<(), Error> {
        self.order = self.ordered();
        let Some(place) = label::find(level, &self.levels) else {
            let levels = self.order.iter().map(|own| self.levels[*own].clone()).collect();
            return Err(Error::ReferenceLevel {
                column: self.name.clone(),
                level: level.into(),
                levels,
            });
        };
        self.order.sort_by_key(|own| *own != place);
        Ok(())
    }

    /// How many numbers the column becomes if each level has one.
    pub fn width(&self) -> usize {
        self.levels.len().max(1)
    }

    /// A name for each of them.
    pub fn names(&self) -> impl Iterator<Item = String> {
        let own = self.levels.is_empty().then(|| self.name.clone());
        own.into_iter().chain(self.levels.iter().map(|level| format!("{}={level}", self.name)))
    }

    /// Its name as `--features` takes it.
    pub fn listed(&self) -> String {
        self.sources().iter().map(|source| source.column).collect::<Vec<_>>().join(":")
    }

    /// The table's columns that it is made of.
    pub fn sources(&self) -> Vec<Source<'_>> {
        let own = || Source {
            column: &self.name,
            kind: if self.is_category() {
                ColumnKind::Text
            } else if self.blank || self.date.is_some() {
                ColumnKind::Time
            } else {
                ColumnKind::Number
            },
            is_category: self.is_category(),
        };
        if self.factors.is_empty() {
            vec![own()]
        } else {
            self.factors.iter().map(Source::of_factor).collect()
        }
    }

    /// Its cells in `table`, where its sources have these `indices`.
    pub fn column<'a>(
        &self,
        table: &'a Table,
        indices: &[usize],
    ) -> Result<Cow<'a, Column>, Error> {
        if self.factors.is_empty() {
            return Ok(Cow::Borrowed(&table.columns()[indices[0]]));
        }
        interaction::column(&self.factors, table, indices).map(Cow::Owned)
    }

    /// Whether a feature that was read from a file is consistent.
    pub fn is_sound(&self) -> bool {
        let is_number = self.date.is_some() || self.range.is_some();
        (!self.is_category() || !(self.blank || is_number))
            && self.levels.is_sorted_by(|a, b| a < b)
            && (self.order.is_empty()
                || self
                    .order
                    .iter()
                    .copied()
                    .collect::<BTreeSet<_>>()
                    .into_iter()
                    .eq(0..self.levels.len()))
            && [0, self.levels.len()].contains(&self.order.len())
            && self.scales.len() == self.width()
            && self.scales.iter().all(Scale::is_valid)
            && self.range.is_none_or(|[least, most]| least <= most)
    }
}

/// A column that a feature is made of, and how to read it.
pub struct Source<'a> {
    pub column: &'a str,
    pub kind: ColumnKind,
    pub is_category: bool,
}

impl<'a> Source<'a> {
    fn of_factor(Factor { column, role }: &'a Factor) -> Self {
        let kind = match role {
            interaction::Role::Number => ColumnKind::Number,
            _ if role.is_category() => ColumnKind::Text,
            _ => ColumnKind::Time,
        };
        Self { column, kind, is_category: role.is_category() }
    }
}

/// What a column's cells are.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Holds {
    Numbers,
    Times,
    Text,
}

impl Holds {
    /// What they are in every part that has any among its `rows`, if those agree, and whether no part has.
    fn of(column: &Column, rows: &[usize], team: &Team) -> Option<(Self, bool)> {
        let own = match column {
            Column::Numbers(_) => Self::Numbers,
            Column::Times(_) => Self::Times,
            Column::Text(_) => Self::Text,
        };
        let all = team.union(vec![(rows.iter().all(|row| column.is_missing(*row)), own)]);
        let (is_blank, holds) = all[0];
        all[1..].iter().all(|other| other.0).then_some((holds, is_blank))
    }
}

/// The levels that `rows` have, sorted, and how many of those rows have one.
fn used_levels(labels: &Labels, rows: &[usize], team: &Team) -> (Vec<String>, usize) {
    let (mut used, mut present) = (vec![false; labels.levels().len()], 0);
    for code in rows.iter().map(|row| labels.codes()[*row]).filter(|c| *c != Labels::MISSING) {
        used[code as usize] = true;
        present += 1;
    }
    let levels = labels.levels().iter().zip(used).filter(|(_, used)| *used);
    (team.union(levels.map(|(level, _)| level.clone()).collect()), team.count(present))
}

/// The places of the levels as they come in `declared`. Any that it lacks come last, in their natural order.
fn declared_order(feature: &Feature, declared: &[String]) -> Vec<usize> {
    let places: HashMap<&String, usize> = declared.iter().zip(0..).collect();
    let mut order = feature.ordered();
    order.sort_by_key(|level| places.get(&feature.levels[*level]).copied().unwrap_or(usize::MAX));
    order
}

/// Whether `values` are consecutive whole numbers, in any order.
fn counts_rows(values: &[f64]) -> bool {
    if values.len() < 20 || values.iter().any(|x| x.fract() != 0.0) {
        return false;
    }
    let least = values.iter().copied().fold(f64::INFINITY, f64::min);
    let mut seen = vec![false; values.len()];
    values
        .iter()
        .all(|x| seen.get_mut((x - least) as usize).is_some_and(|s| !std::mem::replace(s, true)))
}
