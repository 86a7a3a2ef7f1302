//! Which targets are fitted on, adapted on and scored. Folds ignore the targets' values, classes
//! included, since the certificates need held-out rows that are independent of the fit.

use std::collections::HashSet;

use mtrl_data::{Folds, Matrix, Tasks};
use mtrl_linalg::Random;

use crate::error::Error;
use crate::options::EvaluateOptions;
use crate::sample::{Sample, Stamps};

/// With fewer tasks, a fold of them would leave too few to share anything.
const FEWEST_TASKS: usize = 4;
const MOST_POINTS: usize = 8;
/// The random streams of one seed.
const TASK_STREAM: u64 = 1 << 40;
const ROW_STREAM: u64 = TASK_STREAM + 1;

/// One fit of each model, and what it is scored on.
pub(crate) struct Round {
    /// Cells of the training table.
    pub train: Vec<usize>,
    /// For each new task, the cells of [`Plan::sample`] to adapt on, in the order of their use.
    pub pools: Vec<Vec<usize>>,
    /// Cells of [`Plan::sample`], in the order of [`Sample::sort`].
    pub scored: Vec<usize>,
}

pub(crate) struct Plan<'a> {
    /// The table that is adapted on and scored.
    pub sample: &'a Sample<'a>,
    pub rounds: Vec<Round>,
    /// The limits on the rows that a new task is adapted on; none for known tasks.
    pub sizes: Vec<usize>,
    pub method: String,
}

/// A task's cells to adapt on, and those to score.
struct Newcomer {
    task: usize,
    pool: Vec<usize>,
    scored: Vec<usize>,
}

impl<'a> Plan<'a> {
    /// The plans for known tasks and for new ones. Where there is none, a note says why.
    pub fn both(
        data: &'a Sample<'a>,
        test: Option<&'a Sample<'a>>,
        options: &EvaluateOptions,
        notes: &mut Vec<String>,
    ) -> Result<[Option<Self>; 2], Error> {
        let (count, seed) = (options.folds, options.settings.seed);
        let Some(test) = test else {
            return Ok([
                Self::row_folds(data, count, seed, notes)?,
                Self::task_folds(data, count, seed, notes)?,
            ]);
        };
        let is_known: Vec<bool> =
            test.tasks.iter().map(|name| data.tasks.binary_search(name).is_ok()).collect();
        let everything = || (0..data.cells.len()).collect();
        let scored = (0..test.cells.len()).filter(|c| is_known[test.cells[*c].task]).collect();
        let round = Round { train: everything(), pools: Vec::new(), scored };
        let method = "Fitted on the whole table, and scored on the test table.".into();
        let known = Self::new(test, vec![round], method);
        if known.is_none() {
            notes.push("The test table has none of the training table's tasks.".into());
        }

        let strangers = is_known.iter().filter(|known| !**known).count();
        let mut fresh = if strangers > 0 { newcomers(test, seed)? } else { Vec::new() };
        fresh.retain(|newcomer| !is_known[newcomer.task]);
        notes.extend(too_small(test, strangers - fresh.len()));
        if fresh.is_empty() {
            // A verdict on the training table would not answer a question about the test table.
            let new = known.is_some().then(|| Self::task_folds(data, count, seed, notes));
            return Ok([known, new.transpose()?.flatten()]);
        }
        let method = format!(
            "Fitted on the whole table; each task that only the test table has is {}.",
            adapting(test)
        );
        Ok([known, Self::new(test, vec![welcome(everything(), fresh.iter())], method)])
    }

    /// The plan of those `rounds` that score something, if any does.
    fn new(sample: &'a Sample<'a>, mut rounds: Vec<Round>, method: String) -> Option<Self> {
        rounds.retain(|round| !round.scored.is_empty());
        rounds.iter_mut().for_each(|round| sample.sort(&mut round.scored));
        let sizes = sizes(rounds.iter().flat_map(|round| &round.pools).map(Vec::len).collect());
        (!rounds.is_empty()).then_some(Self { sample, rounds, sizes, method })
    }

    pub fn row_folds(
        data: &'a Sample<'a>,
        count: usize,
        seed: u64,
        notes: &mut Vec<String>,
    ) -> Result<Option<Self>, Error> {
        let folds = folds(data, count, seed)?;
        let (mut rounds, mut orphans, mut lopsided) = (Vec::new(), 0, 0);
        for fold in 0..folds.count() {
            let cells = 0..data.cells.len();
            let train: Vec<usize> = cells.clone().filter(|c| folds.trains_on(fold, *c)).collect();
            let mut fitted = vec![false; data.tasks.len()];
            train.iter().for_each(|cell| fitted[data.cells[*cell].task] = true);
            // Without a row of its own, a task has no independent model to be compared with.
            let held = cells.filter(|cell| folds.holds_out(fold, *cell));
            let (scored, left): (Vec<_>, Vec<_>) = held.partition(|c| fitted[data.cells[*c].task]);
            orphans += left.len();
            if can_fit(data, &train) {
                rounds.push(Round { train, pools: Vec::new(), scored });
            } else {
                lopsided += usize::from(!scored.is_empty());
            }
        }
        if orphans > 0 {
            notes.push(format!(
                "{} not scored, because no other {} of the same task was left to fit on.",
                counted(orphans, "held-out row was", "held-out rows were"),
                unit(data)
            ));
        }
        notes.extend(one_class(lopsided, "rows"));
        let count = rounds.iter().filter(|round| !round.scored.is_empty()).count();
        let folds = counted(count, "fold", "folds");
        let method = match (&data.stamps, data.is_wide()) {
            (Stamps::Times(_), wide) => format!(
                "The later half of {} in {}, each predicted from the rows before it.",
                if wide { "the table" } else { "each task" },
                counted(count, "period", "periods")
            ),
            (Stamps::Groups(_), _) => format!("Cross-validation on {folds} of whole groups."),
            (_, true) => format!("Cross-validation on {folds} of whole rows."),
            _ => format!("Cross-validation on {folds} of each task's rows."),
        };
        Ok(Self::new(data, rounds, method))
    }

    fn task_folds(
        data: &'a Sample<'a>,
        count: usize,
        seed: u64,
        notes: &mut Vec<String>,
    ) -> Result<Option<Self>, Error> {
        if data.tasks.len() < FEWEST_TASKS {
            notes.push(format!("Holding out whole tasks takes at least {FEWEST_TASKS} of them."));
            return Ok(None);
        }
        let mut all = newcomers(data, seed)?;
        notes.extend(too_small(data, data.tasks.len() - all.len()));
        Random::new(seed, &[TASK_STREAM]).shuffle(&mut all);
        let (mut rounds, mut lopsided) = (Vec::new(), 0);
        for fold in 0..count.min(all.len()) {
            let own = || all.iter().skip(fold).step_by(count);
            let tasks: HashSet<usize> = own().map(|newcomer| newcomer.task).collect();
            let scored = || own().flat_map(|newcomer| &newcomer.scored);
            // Other tasks' targets on a scored row or in a scored group would give it away.
            let units: HashSet<usize> = scored().map(|cell| data.unit(*cell)).collect();
            let apart = |c: &usize| {
                !tasks.contains(&data.cells[*c].task) && !units.contains(&data.unit(*c))
            };
            let train: Vec<usize> = (0..data.cells.len()).filter(apart).collect();
            if can_fit(data, &train) {
                rounds.push(welcome(train, own()));
            } else {
                lopsided += 1;
            }
        }
        notes.extend(one_class(lopsided, "tasks"));
        let method = format!(
            "Cross-validation on {} of whole tasks; each held-out task is {}.",
            counted(rounds.len(), "fold", "folds"),
            adapting(data)
        );
        Ok(Self::new(data, rounds, method))
    }
}

fn welcome<'n>(train: Vec<usize>, tasks: impl Iterator<Item = &'n Newcomer> + Clone) -> Round {
    let pools = tasks.clone().map(|newcomer| newcomer.pool.clone()).collect();
    let scored = tasks.flat_map(|newcomer| &newcomer.scored).copied().collect();
    Round { train, pools, scored }
}

/// Folds of a sample's cells. The targets on one row of a wide table stay together.
fn folds(sample: &Sample<'_>, count: usize, seed: u64) -> Result<Folds, Error> {
    let total = sample.cells.len();
    let places = |sizes: &[usize]| {
        Tasks::new(Matrix::from_fn(total, 1, |cell, _| cell as f64), vec![0.0; total], sizes)
    };
    let sizes: Vec<usize> = (0..sample.tasks.len()).map(|t| sample.range(t).len()).collect();
    Ok(match &sample.stamps {
        Stamps::Absent(name) => {
            return Err(Error::NoOrder(name.clone()));
        }
        Stamps::Times(times) => {
            let times: Vec<f64> = sample.cells.iter().map(|cell| times[cell.rank]).collect();
            let tasks = if sample.is_wide() { places(&[total])? } else { places(&sizes)? };
            Folds::by_time(&tasks, &times, count)?
        }
        Stamps::None if !sample.is_wide() => Folds::random(&places(&sizes)?, count, seed),
        Stamps::None | Stamps::Groups(_) => {
            let units: Vec<u32> = (0..total).map(|cell| sample.unit(cell) as u32).collect();
            Folds::by_group(&places(&sizes)?, &units, count, seed)?
        }
    })
}

/// Splits each task that can be split into cells to adapt on and cells to score.
fn newcomers(sample: &Sample<'_>, seed: u64) -> Result<Vec<Newcomer>, Error> {
    let timed = matches!(sample.stamps, Stamps::Times(_));
    let folds = folds(sample, if timed { 1 } else { 3 }, seed)?;
    let units = (0..sample.cells.len()).map(|cell| sample.unit(cell) + 1).max().unwrap_or(0);
    let mut turns: Vec<usize> = (0..units.max(sample.rows.len())).collect();
    Random::new(seed, &[ROW_STREAM]).shuffle(&mut turns);
    let split = |task: usize| {
        // A short task may have nothing in the first fold. Where tasks share rows or groups, all
        // must score the same fold, or one would be adapted on what another is scored on.
        let tried = if matches!(sample.stamps, Stamps::None) && !sample.is_wide() { 3 } else { 1 };
        let fold = (0..tried).find(|f| sample.range(task).any(|c| folds.holds_out(*f, c)))?;
        let (scored, mut pool): (Vec<_>, Vec<_>) =
            sample.range(task).partition(|cell| folds.holds_out(fold, *cell));
        pool.sort_by_key(|cell| (turns[sample.unit(*cell)], turns[sample.cells[*cell].rank]));
        if let Stamps::Times(times) = &sample.stamps {
            let time = |cell: &usize| times[sample.cells[*cell].rank];
            pool.sort_by(|a, b| time(b).total_cmp(&time(a)));
        }
        (!pool.is_empty()).then_some(Newcomer { task, pool, scored })
    };
    Ok((0..sample.tasks.len()).filter_map(split).collect())
}

/// Those of 0, 1, 3, 10, 30, 100 and so on that most pools clearly exceed, and then no limit.
fn sizes(mut pools: Vec<usize>) -> Vec<usize> {
    pools.sort_unstable();
    let Some(&median) = pools.get(pools.len() / 2) else { return Vec::new() };
    let steps = (0..).flat_map(|power| [1, 3].map(|lead| lead * 10usize.pow(power)));
    let below = steps.take_while(|size| size + size / 10 < median).take(MOST_POINTS - 2);
    [0].into_iter().chain(below).chain([usize::MAX]).collect()
}

/// Whether `cells` hold a target and, for a classifier, both classes.
pub(crate) fn can_fit(data: &Sample<'_>, cells: &[usize]) -> bool {
    let has = |target: f64| cells.iter().any(|cell| data.cells[*cell].target == target);
    !cells.is_empty() && (!data.classes || has(1.0) && has(-1.0))
}

fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

fn unit(sample: &Sample<'_>) -> &'static str {
    match sample.stamps {
        Stamps::Times(_) => "time",
        Stamps::Groups(_) => "group",
        _ => "row",
    }
}

fn adapting(sample: &Sample<'_>) -> String {
    match sample.stamps {
        Stamps::Times(_) => "adapted on its earlier half and scored on the later".into(),
        _ => format!("adapted on about two thirds of its {}s and scored on the rest", unit(sample)),
    }
}

fn too_small(sample: &Sample<'_>, count: usize) -> Option<String> {
    (count > 0).then(|| {
        format!(
            "{} too few {}s to be tried as new, which takes some to adapt on and some to score.",
            counted(count, "task has", "tasks have"),
            unit(sample)
        )
    })
}

fn one_class(count: usize, kind: &str) -> Option<String> {
    (count > 0).then(|| {
        format!(
            "Skipped {} of {kind}, which left nothing or only one class to fit on.",
            counted(count, "fold", "folds")
        )
    })
}
