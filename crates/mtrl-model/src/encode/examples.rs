//! The labelled cells of a long or wide table, as one list.

use std::borrow::Cow;
use std::collections::HashMap;

use mtrl_data::{Column, Table};

use super::cells;
use crate::roles::LabelColumns;
use crate::{Error, Notice};

/// One target.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub(crate) struct Example {
    /// An index into [`Examples::tasks`].
    pub task: u32,
    /// The target: a number, or an index into [`Examples::texts`].
    pub value: f64,
}

/// Every target with a weight above zero, by ascending row.
pub(crate) struct Examples {
    /// The tasks that have an example, sorted.
    pub tasks: Vec<String>,
    /// The rows that have an example.
    pub rows: Vec<usize>,
    /// Where the examples of each of `rows` start, and where the last ends.
    starts: Vec<usize>,
    pub examples: Vec<Example>,
    /// The weight of each of `rows`.
    pub weights: Option<Vec<f64>>,
    /// The distinct targets, if they are text.
    pub texts: Option<Vec<String>>,
    pub columns: LabelColumns,
}

impl Examples {
    pub fn read(
        table: &Table,
        columns: LabelColumns,
        notices: &mut Vec<Notice>,
    ) -> Result<Self, Error> {
        let (targets, texts) = targets(table, &columns.targets)?;
        let weights = columns.weight.map(|j| cells::numbers_in(table, j)).transpose()?;
        let ids = columns.task.map(|j| (j, cells::labels(&table.columns()[j])));
        let (mut rows, mut starts, mut examples) = (Vec::new(), vec![0], Vec::new());
        let (mut unlabelled, mut weightless) = (0, 0);
        for row in 0..table.n_rows() {
            if targets.iter().all(|values| values[row].is_nan()) {
                unlabelled += 1;
                continue;
            }
            let refuse =
                |j: usize, why: String| Error::cell(table.place(row), &table.names()[j], why);
            if let Some((j, weights)) = columns.weight.zip(weights.as_ref()) {
                match weights[row] {
                    0.0 => {
                        weightless += 1;
                        continue;
                    }
                    weight if (1e-100..=1e100).contains(&weight) => {}
                    weight if weight.is_nan() => {
                        return Err(refuse(j, "the weight is missing".into()));
                    }
                    weight => {
                        let why = format!("a weight must be 0, or 1e-100 to 1e100, not {weight:?}");
                        return Err(refuse(j, why));
                    }
                }
            }
            if let Some((j, ids)) = &ids {
                ids.get(row).ok_or_else(|| refuse(*j, "the task is missing".into()))?;
                examples.push(Example { task: ids.codes()[row], value: targets[0][row] });
            } else {
                let cells = (0..).zip(&targets).map(|(task, y)| Example { task, value: y[row] });
                examples.extend(cells.filter(|example| !example.value.is_nan()));
            }
            rows.push(row);
            starts.push(examples.len());
        }
        if examples.is_empty() {
            return Err(Error::Data(match (table.n_rows(), weightless) {
                (0, _) => "the table has no rows".into(),
                (_, 0) => "no row has a target".into(),
                _ => "every row with a target has a weight of zero".into(),
            }));
        }
        notices.extend((unlabelled > 0).then_some(Notice::MissingTarget { count: unlabelled }));
        notices.extend((weightless > 0).then_some(Notice::ZeroWeight { count: weightless }));
        let names: Vec<&String> = match &ids {
            Some((_, ids)) => ids.levels().iter().collect(),
            None => columns.targets.iter().map(|j| &table.names()[*j]).collect(),
        };
        let tasks = sort_tasks(&names, &mut examples, notices);
        let weights = weights.map(|all| rows.iter().map(|row| all[*row]).collect());
        Ok(Self { tasks, rows, starts, examples, weights, texts, columns })
    }

    /// The examples on the i-th of [`Examples::rows`].
    pub fn on(&self, i: usize) -> &[Example] {
        &self.examples[self.starts[i]..self.starts[i + 1]]
    }

    /// The weight of the i-th of [`Examples::rows`].
    pub fn weight(&self, i: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[i])
    }

    /// An error about the target of the k-th example.
    pub fn refuse(&self, table: &Table, k: usize, problem: String) -> Error {
        let row = self.rows[self.starts.partition_point(|start| *start <= k) - 1];
        let column = match self.columns.task {
            Some(_) => &table.names()[self.columns.targets[0]],
            None => &self.tasks[self.examples[k].task as usize],
        };
        Error::cell(table.place(row), column, problem)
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

/// Renumbers the examples' tasks in the order of their names, and drops tasks with no example.
fn sort_tasks(
    names: &[&String],
    examples: &mut [Example],
    notices: &mut Vec<Notice>,
) -> Vec<String> {
    let mut used = vec![false; names.len()];
    examples.iter().for_each(|example| used[example.task as usize] = true);
    let mut order: Vec<usize> = (0..names.len()).collect();
    order.sort_unstable_by_key(|t| names[*t]);
    let (mut tasks, mut empty, mut number) = (Vec::new(), Vec::new(), vec![0; names.len()]);
    for t in order {
        number[t] = tasks.len() as u32;
        if used[t] { &mut tasks } else { &mut empty }.push(names[t].clone());
    }
    examples.iter_mut().for_each(|example| example.task = number[example.task as usize]);
    notices.extend((!empty.is_empty()).then_some(Notice::EmptyTasks { tasks: empty }));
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
