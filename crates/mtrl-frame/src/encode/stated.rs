//! A formula's model frame: the table with the columns that the formula computes, and without the rows that
//! have a blank in any column that it uses.

use std::collections::HashSet;

use mtrl_data::{Column, ColumnKind, Table};

use super::derived::Derived;
use crate::columns::frequency;
use crate::columns::header::Header;
use crate::columns::roles::{Found, LabelColumns, Roles};
use crate::error::{Error, RoleError};
use crate::formula::functions::{self, Use};
use crate::formula::syntax::{Expression, Kind};
use crate::formula::terms::{Formula, Grouping};
use crate::notice::Notice;

/// The column of the one task of a model that has no grouping, and of the one feature of a model that has none.
const ONLY_TASK: &str = "(all)";
const CONSTANT: &str = "(constant)";

/// Where a formula's parts are in a model frame.
#[derive(Debug, Clone)]
pub struct Framing {
    pub formula: Formula,
    /// The column of each of the formula's groupings.
    pub groupings: Vec<String>,
    /// The frame's roles. They suit a model that has no formula too, once that is taken away.
    pub roles: Roles,
    /// Each column of the frame that the model reads, and how it is computed.
    columns: Vec<(String, Expression)>,
    /// Each feature, and whether it is a category whatever it holds.
    features: Vec<(String, bool)>,
}

/// A training table as a stated model sees it.
pub struct ModelFrame {
    pub table: Table,
    pub framing: Framing,
    pub derived: Vec<Derived>,
}

impl Framing {
    /// For `roles` that have this formula, on a table with these column `names`.
    pub fn new(text: &str, roles: &Roles, names: &[String]) -> Result<Self, Error> {
        roles.validate()?;
        let (header, mut roles) = (Header::new(names), roles.clone());
        let mut taken = Vec::new();
        for (name, flag) in roles.other_columns() {
            *name = names[header.require(name, flag)?].clone();
            taken.push(name.clone());
        }
        for name in &roles.ignore {
            taken.extend(header.find(name)?.map(|j| names[j].clone()));
        }
        taken.extend(header.find(&roles.task)?.map(|j| names[j].clone()));
        let taken = Vec::from_iter(&taken);
        let mut formula = Formula::resolve(text, names, &taken)?;
        roles.zeros_formula.iter().try_for_each(|zeros| formula.add_zeros(zeros, names, &taken))?;

        let mut framing = Self {
            formula,
            groupings: Vec::new(),
            roles,
            columns: Vec::new(),
            features: Vec::new(),
        };
        framing.place_groupings();
        framing.place_task(&header)?;
        framing.place_features(&header)?;
        framing.roles.target = framing.add(framing.formula.target.clone());
        if let Some(trials) = framing.formula.trials.clone() {
            framing.roles.trials = Some(framing.add(trials));
        }
        framing.roles.formula = Some(framing.formula.text.clone());
        framing.roles.ignore.clear();
        Ok(framing)
    }

    /// Makes `expression` a column, and returns its name.
    fn add(&mut self, expression: Expression) -> String {
        self.add_as(expression.label(), expression)
    }

    fn add_as(&mut self, name: String, expression: Expression) -> String {
        self.columns.push((name.clone(), expression));
        name
    }

    /// A column that groups the rows. If it is a variable too, it does so under another name.
    fn add_levels(&mut self, part: Expression) -> String {
        let (formula, label) = (&self.formula, part.label());
        let others = formula
            .variables
            .iter()
            .chain(&formula.offsets)
            .chain([&formula.target])
            .chain(&formula.trials);
        let is_value = others
            .flat_map(functions::sources)
            .any(|source| source == (label.as_str(), Use::Value));
        let is_levels =
            matches!(&part.kind, Kind::Call(function, _) if functions::makes_levels(function));
        let is_plain = is_levels || (matches!(part.kind, Kind::Name(_)) && !is_value);
        self.add(if is_plain { part } else { Expression::call("factor", part) })
    }

    fn place_groupings(&mut self) {
        for Grouping { label, mut parts } in self.formula.groupings.clone() {
            let first = parts.remove(0);
            let column = if parts.is_empty() {
                self.add_levels(first)
            } else {
                self.add_as(label, Expression::chain(first, ":", parts))
            };
            self.groupings.push(column);
        }
    }

    /// The task is the grouping or the column that the roles name, and else the first grouping.
    fn place_task(&mut self, header: &Header<'_>) -> Result<(), Error> {
        let labels: Vec<String> =
            self.formula.groupings.iter().map(|own| own.label.clone()).collect();
        let wanted = self.roles.task.clone();
        let named = Header::new(&labels)
            .find(&wanted)?
            .or(self.groupings.iter().position(|own| *own == wanted));
        self.roles.task = match (named, wanted.as_str(), self.groupings.first()) {
            (Some(g), ..) => self.groupings[g].clone(),
            (_, "", Some(first)) => first.clone(),
            (_, "" | ONLY_TASK, _) => {
                self.add_as(ONLY_TASK.into(), Expression::new(Kind::Text("all".into())))
            }
            _ => {
                let own = wanted
                    .strip_prefix("factor(")
                    .and_then(|rest| rest.strip_suffix(')'))
                    .unwrap_or(&wanted)
                    .trim_matches('`');
                self.add_levels(Expression::new(Kind::Name(
                    header.names[header.require(own, "task")?].clone(),
                )))
            }
        };
        Ok(())
    }

    fn place_features(&mut self, header: &Header<'_>) -> Result<(), Error> {
        for variable in [self.formula.variables.clone(), self.formula.offsets.clone()].concat() {
            let is_levels = matches!(&variable.kind, Kind::Call(function, _) if functions::makes_levels(function));
            let name = self.add(variable);
            self.add_feature(name, is_levels);
        }
        for name in self
            .groupings
            .clone()
            .into_iter()
            .filter(|name| *name != self.roles.task)
            .collect::<Vec<_>>()
        {
            self.add_feature(name, true);
        }
        let others = self
            .roles
            .other_columns()
            .filter(|own| !["time", "group"].contains(&own.1))
            .map(|own| own.0.clone());
        let taken: Vec<String> = others
            .collect::<Vec<_>>()
            .into_iter()
            .chain([self.roles.task.clone()])
            .chain(self.formula.trials.as_ref().map(Expression::label))
            .collect();
        if self.features.iter().all(|own| taken.contains(&own.0)) {
            let name = self.add_as(CONSTANT.into(), Expression::new(Kind::Number(1.0)));
            self.add_feature(name, false);
        }
        for name in &self.roles.categorical {
            let own = match self.features.iter().any(|own| own.0 == *name) {
                true => name,
                false => &header.names[header.require(name, "categorical")?],
            };
            self.features
                .iter_mut()
                .filter(|feature| feature.0 == *own)
                .for_each(|feature| feature.1 = true);
        }
        let free = || self.features.iter().filter(|own| !taken.contains(&own.0));
        (self.roles.features, self.roles.categorical) = (
            free().map(|own| own.0.clone()).collect(),
            free().filter(|own| own.1).map(|own| own.0.clone()).collect(),
        );
        Ok(())
    }

    fn add_feature(&mut self, name: String, is_category: bool) {
        match self.features.iter_mut().find(|own| own.0 == name) {
            Some(known) => known.1 |= is_category,
            None => self.features.push((name, is_category)),
        }
    }

    /// The table's columns that say which task a row has, unless the formula has no grouping.
    pub fn task_sources(&self) -> Vec<String> {
        let own = self.columns.iter().find(|own| own.0 == self.roles.task);
        own.iter().flat_map(|own| functions::sources(&own.1)).map(|own| own.0.into()).collect()
    }

    /// How a reader should read each of the table's columns.
    pub fn column_kinds(&self, names: &[String]) -> Result<Vec<ColumnKind>, Error> {
        let (header, mut kinds) = (Header::new(names), vec![ColumnKind::Skip; names.len()]);
        let is_category = |name: &str| {
            self.roles.task == name || self.features.iter().any(|own| own.0 == name && own.1)
        };
        for (name, expression) in &self.columns {
            let own =
                vec![(name.as_str(), if is_category(name) { Use::Level } else { Use::Value })];
            for (source, how) in
                if names.contains(name) { own } else { functions::sources(expression) }
            {
                let kind = &mut kinds[header.require(source, "formula")?];
                *kind = if how == Use::Value || *kind == ColumnKind::Infer {
                    ColumnKind::Infer
                } else {
                    ColumnKind::Text
                };
            }
        }
        for (name, flag) in self.roles.clone().other_columns() {
            let Some(kind) =
                header.find(name)?.map(|j| &mut kinds[j]).filter(|kind| **kind == ColumnKind::Skip)
            else {
                continue;
            };
            *kind = match flag {
                "time" => ColumnKind::Infer,
                "group" => ColumnKind::Id,
                _ => ColumnKind::Number,
            };
        }
        // As in R, TRUE and FALSE are the two levels of a category, which is how a target is read.
        for variable in
            self.formula.variables.iter().filter(|own| matches!(own.kind, Kind::Name(_)))
        {
            let kind = &mut kinds[header.require(&variable.label(), "formula")?];
            *kind = if *kind == ColumnKind::Infer { ColumnKind::Target } else { *kind };
        }
        if let Some(j) = names.iter().position(|name| *name == self.roles.target) {
            kinds[j] =
                if self.roles.order.is_empty() { ColumnKind::Target } else { ColumnKind::Text };
        }
        Ok(kinds)
    }

    /// The roles as indices into the frame's columns.
    pub fn find(&self, names: &[String]) -> Result<Found, Error> {
        let (header, roles) = (Header::new(names), &self.roles);
        let optional =
            |name: &Option<String>| name.as_ref().map(|name| header.get(name)).transpose();
        let labels = LabelColumns {
            task: Some(header.get(&roles.task)?),
            targets: vec![header.get(&roles.target)?],
            weight: optional(&roles.weight)?,
            size: roles
                .size()
                .map(|(name, flag)| header.get(name).map(|j| (j, flag)))
                .transpose()?,
        };
        let features = self
            .features
            .iter()
            .map(|(name, is_category)| header.get(name).map(|j| (j, *is_category)));
        Ok(Found {
            labels,
            features: features.collect::<Result<_, _>>()?,
            interactions: Vec::new(),
            time: optional(&roles.time)?,
            group: optional(&roles.group)?,
            frequency: optional(&roles.frequency)?,
        })
    }
}

impl ModelFrame {
    /// For `roles` that have this formula. A column that the table already has under a computed one's name is
    /// taken as that, so the frame of a frame is the same.
    pub fn new(
        text: &str,
        roles: &Roles,
        mut table: Table,
        notices: &mut Vec<Notice>,
    ) -> Result<Self, Error> {
        let mut roles = roles.clone();
        roles.ignore.retain(|name| !table.skipped().contains(name));
        let (framing, mut derived) = (Framing::new(text, &roles, table.names())?, Vec::new());
        if framing.formula.trials.is_some()
            && roles.trials.as_ref().is_some_and(|own| Some(own) != framing.roles.trials.as_ref())
        {
            return Err(RoleError::Alternatives("trials", "formula with cbind").into());
        }
        let frequencies = framing
            .roles
            .frequency
            .as_ref()
            .map(|name| frequency::read(&table, name))
            .transpose()?;
        for (name, expression) in &framing.columns {
            if !table.names().contains(name) {
                let (own, column) =
                    Derived::learn(name.clone(), expression, &table, frequencies.as_deref())?;
                table.set_column(name, column)?;
                derived.push(own);
            }
        }
        let sizes = framing.roles.weight.iter().chain(framing.roles.size().map(|own| own.0));
        let used: Vec<&String> = framing.columns.iter().map(|own| &own.0).chain(sizes).collect();
        Ok(Self {
            table: complete_rows(table, &used, frequencies.as_deref(), notices)?,
            framing,
            derived,
        })
    }
}

/// `table` without the rows that have a blank in one of the `used` columns, or a frequency of zero.
pub(super) fn complete_rows(
    table: Table,
    used: &[&String],
    frequencies: Option<&[f64]>,
    notices: &mut Vec<Notice>,
) -> Result<Table, Error> {
    let (mut is_complete, mut columns) = (vec![true; table.n_rows()], Vec::new());
    for name in used {
        let column: &Column = table.column(name)?;
        let blanks = (0..table.n_rows())
            .filter(|row| column.is_missing(*row))
            .inspect(|row| is_complete[*row] = false)
            .count();
        columns.extend((blanks > 0).then(|| (*name).clone()));
    }
    let count = is_complete.iter().filter(|own| !**own).count();
    let (count, n_rows) = (table.team().count(count), table.team().count(table.n_rows()));
    let (mut seen, mut columns) = (HashSet::new(), table.team().concat(columns));
    columns.retain(|name| seen.insert(name.clone()));
    if count == n_rows && count > 0 {
        return Err(Error::NoCompleteRows(columns));
    }
    notices.extend((count > 0).then_some(Notice::IncompleteRows { count, columns }));
    let is_kept = |row: &usize| is_complete[*row] && frequencies.is_none_or(|all| all[*row] > 0.0);
    let kept: Vec<usize> = (0..table.n_rows()).filter(is_kept).collect();
    Ok(if kept.len() == table.n_rows() { table } else { table.select(&kept) })
}
