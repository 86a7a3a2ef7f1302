//! Splits of each task's rows into training and held-out parts.

use std::cmp::Ordering;
use std::collections::HashMap;

use mtrl_linalg::Random;

use crate::{Error, Tasks};

/// The fold of a row that is never held out.
const NEVER: u8 = u8::MAX;
const MOST_FOLDS: usize = 100;

/// An assignment of examples to folds. It does not depend on the order of a task's rows.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Folds {
    count: usize,
    fold: Vec<u8>,
    /// Whether a fold may only train on the folds before it.
    forward: bool,
}

impl Folds {
    /// `count` folds (2 to 100) that take turns within each task. A task's only row is held out
    /// like any other, and where targets are ±1 each class is spread evenly.
    pub fn random(tasks: &Tasks, count: usize, seed: u64) -> Self {
        let count = count.clamp(2, MOST_FOLDS);
        let classes = tasks.targets().iter().all(|y| y.abs() == 1.0);
        let mut fold = vec![NEVER; tasks.n_rows()];
        let mut turn = 0;
        let sorted = |t: usize| {
            let mut examples: Vec<usize> = tasks.range(t).collect();
            examples.sort_by(|a, b| by_content(tasks, *a, *b));
            examples
        };
        // The tasks too come in the order of their content, so that their names do not matter.
        let mut each: Vec<Vec<usize>> = (0..tasks.n_tasks()).map(sorted).collect();
        each.sort_by(|a, b| {
            let differences = a.iter().zip(b).map(|(a, b)| by_content(tasks, *a, *b));
            differences.into_iter().find(|own| own.is_ne()).unwrap_or(a.len().cmp(&b.len()))
        });
        for (rank, mut examples) in each.into_iter().enumerate() {
            Random::new(seed, &[rank as u64]).shuffle(&mut examples);
            if classes {
                examples.sort_by_key(|example| tasks.targets()[*example] > 0.0);
            }
            for example in examples {
                fold[example] = (turn % count) as u8;
                turn += 1;
            }
        }
        Self { count, fold, forward: false }
    }

    /// Folds that keep together the examples with the same entry in `groups`, across tasks too.
    /// Groups are dealt so as to even out each task's folds.
    pub fn by_group(tasks: &Tasks, groups: &[u32], count: usize, seed: u64) -> Result<Self, Error> {
        check_length(tasks, groups.len(), "groups")?;
        let count = count.clamp(2, MOST_FOLDS);
        let mut members: HashMap<u32, Vec<usize>> = HashMap::new();
        for t in 0..tasks.n_tasks() {
            tasks.range(t).for_each(|example| members.entry(groups[example]).or_default().push(t));
        }
        let mut members: Vec<_> = members.into_iter().collect();
        members.sort_unstable();
        Random::new(seed, &[]).shuffle(&mut members);
        let (mut in_task, mut in_all) =
            (vec![0usize; tasks.n_tasks() * count], vec![0usize; count]);
        let mut fold_of = HashMap::new();
        for (group, owners) in members {
            let load = |fold: usize| {
                (owners.iter().map(|t| in_task[t * count + fold]).sum::<usize>(), in_all[fold])
            };
            let fold = (0..count).min_by_key(|fold| load(*fold)).unwrap_or(0);
            owners.iter().for_each(|t| in_task[t * count + fold] += 1);
            in_all[fold] += owners.len();
            fold_of.insert(group, fold as u8);
        }
        Ok(Self {
            count,
            fold: groups.iter().map(|group| fold_of[group]).collect(),
            forward: false,
        })
    }

    /// Folds that hold out each task's latest rows. The later half of a task is cut into `count`
    /// periods, and each is predicted from the rows before it alone. Rows with equal times stay
    /// together, and a task's earliest rows are never held out.
    pub fn by_time(tasks: &Tasks, times: &[f64], count: usize) -> Result<Self, Error> {
        check_length(tasks, times.len(), "times")?;
        if let Some(row) = times.iter().position(|time| !time.is_finite()) {
            return Err(Error::Value(format!("the time in row {row} is not finite")));
        }
        let count = count.clamp(1, MOST_FOLDS);
        let mut fold = vec![NEVER; tasks.n_rows()];
        for t in 0..tasks.n_tasks() {
            let mut distinct = times[tasks.range(t)].to_vec();
            distinct.sort_by(f64::total_cmp);
            distinct.dedup();
            let held = distinct.len() / 2;
            for example in tasks.range(t) {
                let later =
                    distinct.len() - 1 - distinct.partition_point(|time| *time < times[example]);
                if later < held {
                    fold[example] = (count - 1 - later * count / held) as u8;
                }
            }
        }
        Ok(Self { count, fold, forward: true })
    }

    /// The number of folds.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Whether `fold` holds `example` out.
    pub fn holds_out(&self, fold: usize, example: usize) -> bool {
        self.fold.get(example).is_some_and(|own| *own != NEVER && usize::from(*own) == fold)
    }

    /// Whether `fold` trains on `example`.
    pub fn trains_on(&self, fold: usize, example: usize) -> bool {
        self.fold.get(example).is_some_and(|own| match usize::from(*own).cmp(&fold) {
            _ if *own == NEVER => true,
            Ordering::Less => true,
            Ordering::Equal => false,
            Ordering::Greater => !self.forward,
        })
    }

    /// The training and held-out rows of `fold`. Both list every task, perhaps with no rows.
    pub fn split(&self, tasks: &Tasks, fold: usize) -> (Tasks, Tasks) {
        let all = 0..tasks.n_tasks();
        (
            tasks.subset(all.clone(), |_, example| self.trains_on(fold, example)),
            tasks.subset(all, |_, example| self.holds_out(fold, example)),
        )
    }

    /// The [`Folds::split`] of each fold that has both kinds of row.
    pub fn splits(&self, tasks: &Tasks) -> Vec<(Tasks, Tasks)> {
        let has_rows =
            |tasks: &Tasks| tasks.team().any(tasks.iter().any(|task| task.total_weight > 0.0));
        let all = (0..self.count()).map(|fold| self.split(tasks, fold));
        all.filter(|(train, test)| has_rows(train) && has_rows(test)).collect()
    }
}

fn check_length(tasks: &Tasks, length: usize, what: &str) -> Result<(), Error> {
    if length == tasks.n_rows() {
        return Ok(());
    }
    Err(Error::Shape(format!("there are {length} {what} for {} rows", tasks.n_rows())))
}

fn by_content(tasks: &Tasks, a: usize, b: usize) -> Ordering {
    let key = |i: usize| {
        [&tasks.targets()[i]].into_iter().chain(tasks.rows().row(i)).chain([&tasks.shares()[i]])
    };
    key(a).partial_cmp(key(b)).unwrap_or(Ordering::Equal)
}
