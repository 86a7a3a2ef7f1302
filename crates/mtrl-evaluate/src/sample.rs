//! A table as a list of targets, in an order that depends only on their content.

use std::cmp::Ordering;
use std::ops::Range;

use mtrl_data::{Column, Table, Time};
use mtrl_frame::{Draft, Encoding, cells};
use mtrl_model::{Family, LossKind, Notice, Roles, SettingError, Settings, Support, check_refit};
use rayon::prelude::*;

use crate::error::Error;
use crate::options::EvaluateOptions;
use crate::result::{Measure, POOLED};

/// Beyond this many more levels than features, a baseline with a column for each level is too slow.
const MOST_SPREAD_LEVELS: usize = 300;
/// Each fit copies its rows, so on a table with more numbers than this they take turns.
const SIDE_BY_SIDE: usize = 4_000_000;

/// What is the same in every fold: which columns are features, and what kind the target is.
pub(crate) struct Problem {
    /// Only reads targets and finds columns. It has no scales, and no fit sees its categories.
    reader: Encoding,
    /// The roles of a model that has no formula, and those of one that has.
    pub roles: Roles,
    stated: Option<Roles>,
    pub models: Vec<Settings>,
    loss: LossKind,
}

impl Problem {
    /// Reads the whole table once, so that a bad cell is refused before any fit. It must be spelled out.
    pub fn new(
        table: &Table,
        roles: &Roles,
        options: &EvaluateOptions,
        notices: &mut Vec<Notice>,
    ) -> Result<Self, Error> {
        let mut models = options.each_model()?;
        check_refit(table)?;
        let stated = models.iter().find(|own| own.model == Family::Hierarchical);
        match stated {
            Some(settings) => drop(settings.validate_with(roles)?),
            None if roles.formula.is_some() => {
                return Err(SettingError::Conflict(
                    "--formula states a hierarchical model, so --models must have that",
                )
                .into());
            }
            None => {}
        }
        let given = roles;
        let mut roles = given.clone();
        (roles.formula, roles.zeros_formula, roles.reference) = Default::default();
        models.iter_mut().for_each(|settings| settings.zeros |= given.zeros_formula.is_some());
        let Draft { encoding: reader, loss, examples, .. } =
            Draft::new(table, &roles, &models[models.len() - 1].encoding_options(), notices)?;
        let mut tallies = reader.tallies();
        reader.cells(table, &examples.rows, &mut tallies)?;
        notices.extend(reader.notices(&tallies));
        for settings in &mut models {
            // `auto` chooses among the likelihoods of numbers anew in each fold.
            if !(settings.model == Family::Auto && loss == LossKind::Squared) {
                settings.loss = settings.loss.or(Some(loss));
            }
            settings.validate()?;
        }
        roles = reader.roles();
        roles.is_screened = true;
        let stated = given.formula.as_ref().map(|formula| {
            let mut stated = roles.clone().formula(formula).task(&roles.task);
            stated.zeros_formula.clone_from(&given.zeros_formula);
            stated
        });
        Ok(Self { roles, stated, reader, models, loss })
    }

    /// A formula's columns are the features of the models that it does not state.
    pub fn roles_for(&self, settings: &Settings) -> &Roles {
        self.stated
            .as_ref()
            .filter(|_| settings.model == Family::Hierarchical)
            .unwrap_or(&self.roles)
    }

    /// The number of inputs that the features become if each level has one.
    pub fn width(&self) -> usize {
        self.reader.width()
    }

    /// Whether the targets are no classes.
    pub fn has_numbers(&self) -> bool {
        !self.reader.target.has_classes()
    }

    pub fn measure(&self) -> Measure {
        match self.loss.support() {
            Support::Number if self.roles.positive.is_none() => Measure::Nmse,
            Support::Amount | Support::Share => Measure::Nmse,
            Support::Count => Measure::Deviance,
            Support::Successes | Support::OrderedClasses | Support::Classes => Measure::LogLoss,
            Support::TwoClasses if self.loss == LossKind::Logistic => Measure::LogLoss,
            Support::Number | Support::TwoClasses => Measure::ErrorRate,
        }
    }

    /// Whether a baseline must be fitted by the mixed-model engine, because its categories are large.
    pub fn forces(&self, settings: &Settings) -> bool {
        let is_large = self.reader.width() > self.reader.features.len() + MOST_SPREAD_LEVELS;
        let is_open = settings.clone().sift(|_| true).is_empty()
            && matches!(self.loss, LossKind::Squared | LossKind::Logistic);
        self.reader.indexed && is_large && is_open && settings.model.has_mixed_form()
    }

    /// What a reader should know about the baselines.
    pub fn note(&self) -> Option<String> {
        (self.forces(&self.models[POOLED]) || self.loss.needs_mixed_model()).then(|| {
            "The baselines' penalties come from the marginal likelihood, and independent leaves out \
             categories of more than 32 levels."
                .into()
        })
    }

    /// The index of the model that the verdict is on.
    pub fn subject(&self) -> usize {
        (POOLED + 1).min(self.models.len() - 1)
    }
}

/// One target.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Cell {
    pub task: usize,
    /// The place of its row in [`Sample::rows`].
    pub rank: usize,
    pub target: f64,
}

/// How rows depend on one another, with an entry for each of [`Sample::rows`].
pub(crate) enum Stamps {
    None,
    Times(Vec<f64>),
    Groups(Vec<u32>),
    /// The roles name this column, which a test table lacks.
    Absent(String),
}

pub(crate) struct Sample<'a> {
    table: &'a Table,
    /// The tasks' names.
    pub tasks: Vec<String>,
    /// The table's labelled rows, sorted by content.
    pub rows: Vec<usize>,
    /// By task, then by rank.
    pub cells: Vec<Cell>,
    pub stamps: Stamps,
    pub classes: bool,
    /// A wide table's target columns, in the order of `tasks`.
    pub targets: Vec<String>,
    /// The number of inputs that the features become.
    pub width: usize,
}

impl<'a> Sample<'a> {
    pub fn read(
        table: &'a Table,
        problem: &Problem,
        notices: &mut Vec<Notice>,
    ) -> Result<Self, Error> {
        let Problem { reader, roles, .. } = problem;
        let examples = reader.examples(table, &[], notices)?;
        let name = roles.time.as_ref().or(roles.group.as_ref());
        let stamp = name.map(|name| table.find(name)).transpose()?.flatten();
        let labels = &examples.columns;

        // Targets come last, so that they only order rows that are otherwise alike.
        let keys = labels
            .task
            .into_iter()
            .chain(reader.feature_columns(table.names())?.into_iter().flatten());
        let keys = keys
            .chain(stamp)
            .chain(labels.weight)
            .chain(labels.size.map(|own| own.0))
            .chain(labels.targets.iter().copied());
        let keys: Vec<&Column> = keys.map(|j| &table.columns()[j]).collect();
        let mut order: Vec<usize> = (0..examples.rows.len()).collect();
        order.par_sort_by(|a, b| by_content(&keys, examples.rows[*a], examples.rows[*b]));

        let mut cells = Vec::with_capacity(examples.examples.len());
        for (rank, i) in order.iter().enumerate() {
            let on_row = examples.on(*i).iter();
            cells.extend(on_row.map(|e| Cell { task: e.task as usize, rank, target: e.value }));
        }
        cells.sort_by_key(|cell| cell.task);
        let rows: Vec<usize> = order.iter().map(|i| examples.rows[*i]).collect();
        let stamps = match (name, stamp) {
            (None, _) => Stamps::None,
            (Some(name), None) => Stamps::Absent(name.clone()),
            (_, Some(j)) if roles.time.is_some() => Stamps::Times(cells::times(table, j, &rows)?),
            (_, Some(j)) => Stamps::Groups(cells::groups(table, j, &rows)?),
        };
        let spelled = |task: &String| Ok(table.names()[table.require(task)?].clone());
        let wide = examples.tasks.iter().filter(|_| labels.task.is_none());
        let targets = wide.map(spelled).collect::<Result<_, Error>>()?;
        let (classes, width) = (roles.positive.is_some(), reader.n_inputs());
        Ok(Self { table, tasks: examples.tasks, rows, cells, stamps, classes, targets, width })
    }

    pub fn is_wide(&self) -> bool {
        !self.targets.is_empty()
    }

    /// Where a task lies in `cells`.
    pub fn range(&self, task: usize) -> Range<usize> {
        let start = |task| self.cells.partition_point(|cell| cell.task < task);
        start(task)..start(task + 1)
    }

    /// What a cell must stay together with: its group, or else its row.
    pub fn unit(&self, cell: usize) -> usize {
        let rank = self.cells[cell].rank;
        if let Stamps::Groups(groups) = &self.stamps { groups[rank] as usize } else { rank }
    }

    /// Puts `cells` in the order in which a model scores [`Sample::select`] of them.
    pub fn sort(&self, cells: &mut [usize]) {
        cells.sort_unstable_by_key(|cell| (self.cells[*cell].rank, self.cells[*cell].task));
    }

    /// What `fit` makes of each of `jobs`, in order. They run in parallel unless the table is large.
    pub fn run_fits<J: Sync, T: Send>(
        &self,
        jobs: &[J],
        fit: impl Fn(&J) -> Result<T, Error> + Send + Sync,
    ) -> Result<Vec<T>, Error> {
        if self.cells.len().saturating_mul(self.width) > SIDE_BY_SIDE {
            return jobs.iter().map(fit).collect();
        }
        // Gathered first, so that the error does not depend on which thread met one first.
        jobs.par_iter().map(fit).collect::<Vec<_>>().into_iter().collect()
    }

    /// The rows of `cells`, with no target but theirs.
    pub fn select(&self, cells: &[usize]) -> Result<Table, Error> {
        let mut ranks: Vec<usize> = cells.iter().map(|cell| self.cells[*cell].rank).collect();
        ranks.sort_unstable();
        ranks.dedup();
        let table = self.table.select(&ranks.iter().map(|r| self.rows[*r]).collect::<Vec<_>>());
        if !self.is_wide() {
            return Ok(table);
        }
        let mut kept = vec![vec![false; ranks.len()]; self.tasks.len()];
        for Cell { task, rank, .. } in cells.iter().map(|cell| self.cells[*cell]) {
            kept[task][ranks.partition_point(|other| *other < rank)] = true;
        }
        let (mut columns, places) = table.into_parts();
        for (name, kept) in self.targets.iter().zip(kept) {
            let column = &mut columns[self.table.require(name)?].1;
            *column = cells::blanked(column, |row| !kept[row]);
        }
        Ok(Table::new(columns)?.with_places(places))
    }
}

fn by_content(columns: &[&Column], a: usize, b: usize) -> Ordering {
    let number = |x: f64| (!x.is_nan()).then_some(x);
    let compare = |column: &&Column| match column {
        Column::Numbers(values) => number(values[a]).partial_cmp(&number(values[b])),
        Column::Times(times) => times[a].map(Time::days).partial_cmp(&times[b].map(Time::days)),
        Column::Text(labels) => labels.get(a).partial_cmp(&labels.get(b)),
    };
    columns.iter().filter_map(compare).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}
