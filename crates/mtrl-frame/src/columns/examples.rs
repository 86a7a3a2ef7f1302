//! The labelled cells of a long or wide table, as one list.

use std::borrow::Cow;
use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap};

use mtrl_data::{Column, Place, Table, Team};

use crate::columns::cells;
use crate::columns::roles::LabelColumns;
use crate::error::{CellProblem, Error, TargetProblem};
use crate::notice::Notice;

/// One target.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub struct Example {
    /// An index into [`Examples::tasks`].
    pub task: u32,
    /// The target: a number, or an index into [`Examples::texts`].
    pub value: f64,
}

/// Every target with a weight above zero, by ascending row.
pub struct Examples {
    /// The tasks that have an example, sorted.
    pub tasks: Vec<String>,
    /// The rows that have an example.
    pub rows: Vec<usize>,
    /// Where the examples of each of `rows` start, and where the last ends.
    starts: Vec<usize>,
    pub examples: Vec<Example>,
    /// The weight of each of `rows`.
    pub weights: Option<Vec<f64>>,
    /// The exposure or the trials of each of `rows`.
    pub sizes: Option<Vec<f64>>,
    /// How many rows each of `rows` stands for, if the solver is to count them so.
    pub frequencies: Option<Vec<f64>>,
    /// The distinct targets, if they are text.
    pub texts: Option<Vec<String>>,
    pub columns: LabelColumns,
    pub left_out: LeftOut,
    pub team: Team,
}

/// What a table had that gave no example.
#[derive(Debug, Clone, Default)]
pub struct LeftOut {
    /// Rows with no target, with no weight, and with no exposure or trials.
    pub unlabelled: usize,
    pub weightless: usize,
    pub sizeless: usize,
    /// Tasks with no example, sorted.
    pub tasks: Vec<String>,
}

impl LeftOut {
    fn of_all_parts(&self, team: &Team) -> Self {
        let [unlabelled, weightless, sizeless] =
            [self.unlabelled, self.weightless, self.sizeless].map(|own| team.count(own));
        Self { unlabelled, weightless, sizeless, tasks: team.union(self.tasks.clone()) }
    }

    /// What to tell, if `any` example is left, and otherwise an error.
    pub fn notices(&self, any: bool) -> Result<Vec<Notice>, Error> {
        let Self { unlabelled, weightless, sizeless, tasks } = self.clone();
        if !any {
            return Err(match (unlabelled, weightless, sizeless) {
                (0, 0, 0) => Error::NoRows,
                (_, 0, 0) => Error::NoTargets,
                (_, _, 0) => Error::NoWeights,
                _ => Error::NoSizes,
            });
        }
        let notices = [
            (unlabelled > 0).then_some(Notice::MissingTarget { count: unlabelled }),
            (weightless > 0).then_some(Notice::ZeroWeight { count: weightless }),
            (sizeless > 0).then_some(Notice::ZeroSize { count: sizeless }),
            (!tasks.is_empty()).then_some(Notice::EmptyTasks { tasks }),
        ];
        Ok(notices.into_iter().flatten().collect())
    }
}

/// Why a weight that is not zero cannot be used, if it cannot.
pub fn check_weight(weight: f64) -> Result<(), CellProblem> {
    match weight {
        1e-100..=1e100 => Ok(()),
        _ if weight.is_nan() => Err(CellProblem::Missing("weight")),
        _ => Err(CellProblem::Weight(weight)),
    }
}

/// Why an exposure or a number of trials cannot be used, if it cannot. `flag` says which it is.
pub fn check_size(size: f64, flag: &'static str) -> Result<(), CellProblem> {
    let what = if flag == "trials" { "number of trials" } else { flag };
    match size {
        _ if size.is_nan() => Err(CellProblem::Missing(what)),
        _ if flag == "trials" && size.fract() != 0.0 => Err(CellProblem::PartTrials(size)),
        0.0 | 1e-100..=1e100 => Ok(()),
        _ => Err(CellProblem::Size(what, size)),
    }
}

impl Examples {
    /// Reads a whole table, which must have an example.
    pub fn read(
        table: &Table,
        columns: LabelColumns,
        notices: &mut Vec<Notice>,
    ) -> Result<Self, Error> {
        let (mut examples, team) = (Self::read_part(table, columns)?, table.team());
        notices.extend(
            examples.left_out.of_all_parts(team).notices(team.any(!examples.rows.is_empty()))?,
        );
        if examples.rows.is_empty() {
            return Err(Error::EmptyPart);
        }
        team.elect(examples.examples.len());
        if !team.is_alone() {
            examples.share_texts(table)?;
        }
        Ok(examples)
    }

    /// Makes the texts those of all the parts.
    fn share_texts(&mut self, table: &Table) -> Result<(), Error> {
        let own = self.texts.take();
        if self.team.union(vec![own.is_some()]).len() > 1 {
            return Err(Error::MixedTypes(table.names()[self.columns.targets[0]].clone()));
        }
        let Some(own) = own else { return Ok(()) };
        let all = self.team.union(own.clone());
        let places =
            Vec::from_iter(own.iter().map(|text| all.partition_point(|other| other < text) as f64));
        self.examples.iter_mut().for_each(|example| example.value = places[example.value as usize]);
        self.texts = Some(all);
        Ok(())
    }

    /// The targets' values.
    pub fn values(&self) -> impl Iterator<Item = f64> + Clone {
        self.examples.iter().map(|example| example.value)
    }

    /// Whether something `holds` for every target of every part.
    pub fn are_all(&self, holds: impl Fn(f64) -> bool) -> bool {
        self.team.all(self.values().all(holds))
    }

    /// Reads a part of a table, which may have no example.
    pub fn read_part(table: &Table, columns: LabelColumns) -> Result<Self, Error> {
        let (targets, texts) = targets(table, &columns.targets)?;
        let weights = columns.weight.map(|j| cells::numbers_in(table, j)).transpose()?;
        let sizes = columns.size.map(|(j, _)| cells::numbers_in(table, j)).transpose()?;
        let ids = columns.task.map(|j| (j, cells::labels(&table.columns()[j])));
        let (mut rows, mut starts, mut examples) = (Vec::new(), vec![0], Vec::new());
        let mut left_out = LeftOut::default();
        let is_zero = |value: f64| match &texts {
            Some(texts) => cells::number(&texts[value as usize]) == Some(0.0),
            None => value == 0.0,
        };
        for row in 0..table.n_rows() {
            if targets.iter().all(|values| values[row].is_nan()) {
                left_out.unlabelled += 1;
                continue;
            }
            let refuse = |j: usize, why| Error::cell(table.place(row), &table.names()[j], why);
            if let Some((j, weights)) = columns.weight.zip(weights.as_ref()) {
                if weights[row] == 0.0 {
                    left_out.weightless += 1;
                    continue;
                }
                check_weight(weights[row]).map_err(|why| refuse(j, why))?;
            }
            if let Some(((j, flag), sizes)) = columns.size.zip(sizes.as_ref()) {
                check_size(sizes[row], flag).map_err(|why| refuse(j, why))?;
                if sizes[row] == 0.0 {
                    if !targets.iter().all(|y| y[row].is_nan() || is_zero(y[row])) {
                        return Err(refuse(j, CellProblem::ZeroSize(flag)));
                    }
                    // No events in no time say nothing, and neither do no successes out of no trials.
                    left_out.sizeless += 1;
                    continue;
                }
            }
            if let Some((j, ids)) = &ids {
                ids.get(row).ok_or_else(|| refuse(*j, CellProblem::Missing("task")))?;
                examples.push(Example { task: ids.codes()[row], value: targets[0][row] });
            } else {
                let cells = (0..).zip(&targets).map(|(task, y)| Example { task, value: y[row] });
                examples.extend(cells.filter(|example| !example.value.is_nan()));
            }
            rows.push(row);
            starts.push(examples.len());
        }
        let names: Vec<&String> = match &ids {
            Some((_, ids)) => ids.levels().iter().collect(),
            None => columns.targets.iter().map(|j| &table.names()[*j]).collect(),
        };
        let tasks = sort_tasks(&names, &mut examples, &mut left_out.tasks);
        let [weights, sizes] =
            [weights, sizes].map(|own| own.map(|all| rows.iter().map(|row| all[*row]).collect()));
        Ok(Self {
            tasks,
            rows,
            starts,
            examples,
            weights,
            sizes,
            frequencies: None,
            texts,
            columns,
            left_out,
            team: table.team().clone(),
        })
    }

    /// Gives the tasks new `names`. Those that now share one become one task.
    pub fn rename_tasks(&mut self, names: Vec<String>) {
        let mut sorted = names.clone();
        sorted.sort_unstable();
        sorted.dedup();
        let number: Vec<u32> =
            names.iter().map(|name| sorted.partition_point(|own| own < name) as u32).collect();
        self.examples.iter_mut().for_each(|example| example.task = number[example.task as usize]);
        self.tasks = sorted;
    }

    /// The number of examples in each task.
    pub fn task_sizes(&self) -> Vec<usize> {
        let mut sizes = vec![0; self.tasks.len()];
        self.examples.iter().for_each(|example| sizes[example.task as usize] += 1);
        sizes
    }

    /// The distinct targets in the order of their rows, up to `most` of them.
    pub fn distinct(&self, most: usize) -> Vec<f64> {
        let first = |all: &mut dyn Iterator<Item = f64>| {
            let mut values = Vec::new();
            for value in all {
                if values.len() == most {
                    break;
                }
                values.extend((!values.contains(&value)).then_some(value));
            }
            values
        };
        let mut own = first(&mut self.values());
        if self.team.any(own.len() == most) {
            // That there are so many is all that the other parts need to hear.
            own.resize(most, own.last().copied().unwrap_or(0.0));
            return own;
        }
        first(&mut self.team.concat(own).into_iter())
    }

    /// Turns targets that are text into numbers.
    pub fn parse(&mut self, table: &Table) -> Result<(), Error> {
        if self.texts.is_none() {
            return Ok(());
        }
        self.relabel(table, |text| cells::number(text).ok_or(TargetProblem::NotANumber))
    }

    /// Replaces each target by what `meaning` makes of its spelling.
    pub fn relabel(
        &mut self,
        table: &Table,
        meaning: impl Fn(&str) -> Result<f64, TargetProblem>,
    ) -> Result<(), Error> {
        let mut known: BTreeMap<u64, f64> = BTreeMap::new();
        for k in 0..self.examples.len() {
            let value = self.examples[k].value;
            self.examples[k].value = match known.entry(value.to_bits()) {
                Entry::Occupied(entry) => *entry.get(),
                Entry::Vacant(entry) => *entry.insert(
                    meaning(&self.spelling(table, value))
                        .map_err(|why| self.refuse(table, k, why))?,
                ),
            };
        }
        self.texts = None;
        Ok(())
    }

    /// Replaces each numeric target by what `meaning` makes of it and of its exposure or trials.
    pub fn convert(
        &mut self,
        table: &Table,
        meaning: impl Fn(f64, Option<f64>) -> Result<f64, TargetProblem>,
    ) -> Result<(), Error> {
        for i in 0..self.rows.len() {
            for k in self.starts[i]..self.starts[i + 1] {
                let found =
                    meaning(self.examples[k].value, self.sizes.as_ref().map(|sizes| sizes[i]));
                self.examples[k].value = found.map_err(|why| self.refuse(table, k, why))?;
            }
        }
        Ok(())
    }

    /// The examples on the i-th of [`Examples::rows`].
    pub fn on(&self, i: usize) -> &[Example] {
        &self.examples[self.starts[i]..self.starts[i + 1]]
    }

    /// The weight of the i-th of [`Examples::rows`].
    pub fn weight(&self, i: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[i])
    }

    /// Its frequency.
    pub fn frequency(&self, i: usize) -> f64 {
        self.frequencies.as_ref().map_or(1.0, |all| all[i])
    }

    /// The place and the column of the k-th example.
    pub fn locate(&self, table: &Table, k: usize) -> (Place, String) {
        let row = self.rows[self.starts.partition_point(|start| *start <= k) - 1];
        let column = match self.columns.task {
            Some(_) => &table.names()[self.columns.targets[0]],
            None => &self.tasks[self.examples[k].task as usize],
        };
        (table.place(row), column.clone())
    }

    /// An error that says what the target of the k-th example is.
    fn refuse(&self, table: &Table, k: usize, what: TargetProblem) -> Error {
        let ((place, column), text) =
            (self.locate(table, k), self.spelling(table, self.examples[k].value));
        Error::cell(place, &column, CellProblem::Target(text, what))
    }

    /// A target as the table wrote it.
    pub fn spelling(&self, table: &Table, value: f64) -> String {
        if let Some(texts) = &self.texts {
            return texts[value as usize].clone();
        }
        let written = self.columns.targets.iter().find_map(|j| table.spelling(*j, value));
        written.map_or_else(|| cells::spell(value), str::to_owned)
    }
}

/// Renumbers the examples' tasks in the order of their names, and moves those with no example to
/// `empty`.
fn sort_tasks(names: &[&String], examples: &mut [Example], empty: &mut Vec<String>) -> Vec<String> {
    let mut used = vec![false; names.len()];
    examples.iter().for_each(|example| used[example.task as usize] = true);
    let mut order: Vec<usize> = (0..names.len()).collect();
    order.sort_unstable_by_key(|t| names[*t]);
    let (mut tasks, mut number) = (Vec::new(), vec![0; names.len()]);
    for t in order {
        number[t] = tasks.len() as u32;
        if used[t] { &mut tasks } else { &mut *empty }.push(names[t].clone());
    }
    examples.iter_mut().for_each(|example| example.task = number[example.task as usize]);
    tasks
}

type Targets<'a> = (Vec<Cow<'a, [f64]>>, Option<Vec<String>>);

/// The target columns as numbers or, if any holds text, as indices into one list of texts.
fn targets<'a>(table: &'a Table, columns: &[usize]) -> Result<Targets<'a>, Error> {
    let is_text =
        |j: &usize| matches!(&table.columns()[*j], Column::Text(x) if !x.levels().is_empty());
    if !columns.iter().any(is_text) {
        let values = columns.iter().map(|j| cells::numbers_in(table, *j));
        return Ok((values.collect::<Result<_, _>>()?, None));
    }
    let (mut texts, mut known) = (Vec::new(), HashMap::new());
    let mut encode = |j: &usize| {
        let labels = cells::labels(&table.columns()[*j]);
        let mut index = |level: &String| {
            *known.entry(level.clone()).or_insert_with(|| {
                texts.push(level.clone());
                (texts.len() - 1) as f64
            })
        };
        let indices: Vec<f64> = labels.levels().iter().map(&mut index).collect();
        let value = |code: &u32| indices.get(*code as usize).copied().unwrap_or(f64::NAN);
        labels.codes().iter().map(value).collect()
    };
    let values = columns.iter().map(&mut encode).collect();
    Ok((values, Some(texts)))
}
