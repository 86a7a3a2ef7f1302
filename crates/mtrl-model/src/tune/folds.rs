//! The rows that settings are compared on.

use mtrl_data::{Folds, Tasks};

use crate::encode::Order;
use crate::{Error, Notice};

/// Beyond this many rows, settings are compared on a sample of the tasks.
const MOST_ROWS: usize = 150_000;
const FEWEST_TASKS: usize = 1000;

/// The tasks that settings are compared on, and `count` folds of them that respect `order`.
pub(super) fn deal(
    all: &Tasks,
    order: Order<'_>,
    count: usize,
    seed: u64,
    notices: &mut Vec<Notice>,
) -> Result<(Tasks, Folds), Error> {
    let stride = (all.n_rows() / MOST_ROWS).min(all.n_tasks() / FEWEST_TASKS).max(1);
    let sampled = || (0..all.n_tasks()).step_by(stride);
    let examples = || sampled().flat_map(|t| all.range(t));
    let tasks = all.subset(sampled(), |_, _| true);
    let mut folds = match order {
        Order::Exchangeable => Folds::random(&tasks, count, seed),
        Order::Time(times) => {
            Folds::by_time(&tasks, &examples().map(|i| times[i]).collect::<Vec<_>>(), 3)?
        }
        Order::Groups(groups) => Folds::by_group(
            &tasks,
            &examples().map(|i| groups[i]).collect::<Vec<_>>(),
            count,
            seed,
        )?,
    };
    // A held-out row says nothing about its task's head unless that task has training rows too.
    let divided = |(train, test): &(Tasks, Tasks)| {
        train.iter().zip(test.iter()).any(|(train, test)| !train.is_empty() && !test.is_empty())
    };
    if !matches!(order, Order::Exchangeable) && !split(&tasks, &folds).iter().any(divided) {
        notices.push(Notice::RandomFolds);
        folds = Folds::random(&tasks, count, seed);
    }
    Ok((tasks, folds))
}

/// The training and held-out rows of each fold that has both.
pub(super) fn split(tasks: &Tasks, folds: &Folds) -> Vec<(Tasks, Tasks)> {
    let has_rows = |tasks: &Tasks| tasks.iter().any(|task| task.total_weight > 0.0);
    (0..folds.count())
        .map(|fold| folds.split(tasks, fold))
        .filter(|(train, test)| has_rows(train) && has_rows(test))
        .collect()
}

/// [`split`] of what [`deal`] gives.
pub(crate) fn splits(
    all: &Tasks,
    order: Order<'_>,
    count: usize,
    seed: u64,
    notices: &mut Vec<Notice>,
) -> Result<Vec<(Tasks, Tasks)>, Error> {
    deal(all, order, count, seed, notices).map(|(tasks, folds)| split(&tasks, &folds))
}
