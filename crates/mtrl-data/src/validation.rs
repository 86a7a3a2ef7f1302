//! The rows that models are compared on.

use crate::{Error, Folds, Tasks};

/// Beyond this many rows, models are compared on a sample of the tasks.
const MOST_ROWS: usize = 150_000;
const FEWEST_TASKS: usize = 1000;

/// How rows depend on one another. A slice has an entry for each row.
#[derive(Debug, Clone, Copy)]
pub enum Order<'a> {
    /// They do not.
    Exchangeable,
    /// They come in time, and a model is for later ones.
    Time(&'a [f64]),
    /// They come in groups, and a model is for new groups.
    Groups(&'a [u32]),
}

/// Folds that respect an [`Order`], of all the tasks or of an even sample of them.
#[derive(Debug, Clone)]
pub struct Validation {
    /// The tasks.
    pub tasks: Tasks,
    /// Their folds.
    pub folds: Folds,
    /// Whether the order divided no task, so that the folds are random after all.
    pub ignores_order: bool,
}

impl Validation {
    /// `count` folds, or three in time.
    pub fn new(all: &Tasks, order: Order<'_>, count: usize, seed: u64) -> Result<Self, Error> {
        let whole = all.whole();
        let stride = (whole.n_rows / MOST_ROWS).min(whole.n_tasks / FEWEST_TASKS).max(1);
        let sampled = || (0..all.n_tasks()).filter(|t| all.number(*t).is_multiple_of(stride));
        let rows = || sampled().flat_map(|t| all.range(t));
        let tasks = all.subset(sampled(), |_, _| true);
        let folds = match order {
            Order::Exchangeable => {
                let folds = Folds::random(&tasks, count, seed);
                return Ok(Self { tasks, folds, ignores_order: false });
            }
            Order::Time(times) => {
                Folds::by_time(&tasks, &Vec::from_iter(rows().map(|i| times[i])), 3)?
            }
            Order::Groups(groups) => {
                Folds::by_group(&tasks, &Vec::from_iter(rows().map(|i| groups[i])), count, seed)?
            }
        };
        // A held-out row says nothing about its task's head unless that task has training rows too.
        let divides = |(train, test): &(Tasks, Tasks)| {
            train.iter().zip(test.iter()).any(|(train, test)| !train.is_empty() && !test.is_empty())
        };
        let ignores_order = !all.team().any(folds.splits(&tasks).iter().any(divides));
        let folds = if ignores_order { Folds::random(&tasks, count, seed) } else { folds };
        Ok(Self { tasks, folds, ignores_order })
    }
}
