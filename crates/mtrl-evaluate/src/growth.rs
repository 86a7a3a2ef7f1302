//! More tasks, or more rows for each? The error on subsamples of a table, and what it suggests of
//! twice as much.
//!
//! Every subsample is scored on the same held-out rows. For a share of the tasks, they are dealt into
//! groups that are each fitted alone. For a share of the rows, each task keeps that share of its own.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use mtrl_data::Table;
use mtrl_linalg::Random;
use mtrl_model::{Family, Model, Notice, Observer, Roles, Settings};
use serde::Serialize;

use crate::compare::{Board, MATERIAL, Mean};
use crate::error::Error;
use crate::options::EvaluateOptions;
use crate::plan::{Plan, Round, can_fit};
use crate::result::{Gain, Measure};
use crate::sample::{Problem, Sample, Stamps};
use crate::trial::{Trial, score};

/// The table is divided by these, in tasks and in rows.
const DIVISORS: [usize; 3] = [1, 2, 4];
const FOLDS: usize = 4;
/// Folds are fitted until this many rows have been scored.
const ENOUGH_ROWS: usize = 5000;
/// A group must have this many tasks to share anything.
const FEWEST_TASKS: usize = 2;
/// Each doubling gains this share of what the last one did, unless two doublings show otherwise.
/// That is so when the error above the noise is inverse to the data.
const DECAY: f64 = 0.5;
const DECAYS: [f64; 2] = [0.35, 0.9];
/// No rule gives the next gain exactly, even from exact errors. This share of it is added to its standard error.
const RULE_ERROR: f64 = 0.3;
/// Where a fit of the whole has the outcomes of its own training rows.
const IN_SAMPLE: usize = 1;

/// What more data of each kind would do for the error on a table's own tasks.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Growth {
    /// What to collect.
    pub advice: Advice,
    /// The same in one sentence.
    pub summary: String,
    /// The model that was fitted.
    pub model: Family,
    /// What every `error` measures.
    pub measure: Measure,
    /// The error at each size, the largest that was measured first.
    pub map: Vec<SizedError>,
    /// The fall in error that twice the tasks promise. It is extrapolated.
    pub twice_the_tasks: Gain,
    /// The same for twice the rows in each task.
    pub twice_the_rows: Gain,
    /// How the errors were measured, and what deserves caution, a sentence each.
    pub notes: Vec<String>,
    /// What was assumed, filled in or left out in reading the table.
    pub notices: Vec<Notice>,
}

/// What to collect.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Advice {
    /// More tasks gain clearly more.
    MoreTasks,
    /// More rows for each task gain clearly more.
    MoreRows,
    /// Neither gains as much as 2%.
    Neither,
    /// The table cannot tell the two apart.
    Undecided,
}

/// The error of fits of one size.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SizedError {
    /// The tasks in a fit.
    pub tasks: f64,
    /// The mean number of rows in each.
    pub rows_per_task: f64,
    /// The [`Measure`].
    pub error: f64,
    /// The standard error of its difference from the largest measured size's.
    pub standard_error: f64,
    /// Whether this is a projection, and not a measurement.
    pub extrapolated: bool,
}

/// The divisors of the tasks and of the rows.
type Size = (usize, usize);

impl Growth {
    /// Fits `settings` on subsamples of `table`.
    pub fn measure(
        table: &Table,
        roles: &Roles,
        settings: &Settings,
        observer: Option<Arc<dyn Observer>>,
    ) -> Result<Self, Error> {
        let (mut notices, mut notes) = (Vec::new(), Vec::new());
        let options = EvaluateOptions::new().settings(settings.clone());
        let spelled = roles.spell_out(Cow::Borrowed(table), &mut notices)?;
        let (table, roles) = (&*spelled.table, &spelled.roles);
        let problem = Problem::new(table, roles, &options, &mut notices)?;
        let data = Sample::read(table, &problem, &mut Vec::new())?;
        let too_small = |why: &str| Error::TooSmall(why.into());
        if data.tasks.len() < 2 * FEWEST_TASKS {
            return Err(too_small(&format!("it takes at least {} tasks", 2 * FEWEST_TASKS)));
        }
        let plan = Plan::row_folds(&data, FOLDS, settings.seed, &mut notes)?;
        let mut plan = plan.ok_or_else(|| too_small("no task has rows to hold out"))?;
        plan.rounds.reverse();
        plan.rounds.truncate(ENOUGH_ROWS.div_ceil(plan.rounds[0].scored.len()));

        let own = problem.models.iter().find(|own| own.model == settings.model).unwrap_or(settings);
        let subsampler = Subsampler::new(&data, problem.roles_for(own), own, observer);
        let sizes: Vec<Size> = DIVISORS.iter().flat_map(|t| DIVISORS.map(|n| (*t, n))).collect();
        let sizes: Vec<Size> =
            sizes.into_iter().filter(|size| subsampler.allows(&plan, *size)).collect();
        if !(sizes.contains(&(2, 1)) && sizes.contains(&(1, 2))) {
            return Err(too_small("half of its tasks or rows leave nothing to fit"));
        }
        let of_size =
            |size: &Size| plan.rounds.iter().map(|round| subsampler.trial(round, *size)).collect();
        let board = Board::new(&plan, data.run_fits(&sizes, of_size)?, problem.measure())?;
        if board.trials.iter().flatten().any(|trial| !trial.converged) {
            notes.push("Some of the fits did not converge.".into());
        }
        let curves = Curves { board: &board, sizes: &sizes };
        let (tasks, rows) = (curves.project(|step| (step, 1)), curves.project(|step| (1, step)));
        let advice = curves.advise(&tasks, &rows);
        notes.insert(0, format!("{} Each size is scored on the same held-out rows.", plan.method));
        Ok(Self {
            summary: sentence(advice, &tasks, &rows, problem.measure()),
            map: curves.map(&subsampler, &tasks, &rows),
            model: settings.model,
            measure: problem.measure(),
            twice_the_tasks: tasks,
            twice_the_rows: rows,
            advice,
            notes,
            notices,
        })
    }
}

struct Subsampler<'a> {
    data: &'a Sample<'a>,
    roles: &'a Roles,
    settings: &'a Settings,
    observer: Option<Arc<dyn Observer>>,
    /// For each task and for each row or group, its place in a random order.
    task_turns: Vec<usize>,
    unit_turns: Vec<usize>,
}

impl<'a> Subsampler<'a> {
    fn new(
        data: &'a Sample<'a>,
        roles: &'a Roles,
        settings: &'a Settings,
        observer: Option<Arc<dyn Observer>>,
    ) -> Self {
        let shuffled = |count: usize, stream: u64| {
            let mut turns: Vec<usize> = (0..count).collect();
            Random::new(settings.seed, &[stream]).shuffle(&mut turns);
            turns
        };
        let units = (0..data.cells.len()).map(|cell| data.unit(cell) + 1).max().unwrap_or(0);
        Self {
            data,
            roles,
            settings,
            observer,
            task_turns: shuffled(data.tasks.len(), 1),
            unit_turns: shuffled(units, 2),
        }
    }

    /// The round's training cells for each group of tasks.
    fn groups(&self, round: &Round, (tasks, rows): Size) -> Vec<Vec<usize>> {
        let (data, mut groups) = (self.data, vec![Vec::new(); tasks]);
        for own in round.train.chunk_by(|a, b| data.cells[*a].task == data.cells[*b].task) {
            let mut own = own.to_vec();
            own.sort_by_key(|cell| self.unit_turns[data.unit(*cell)]);
            if let Stamps::Times(times) = &data.stamps {
                own.sort_by(|a, b| {
                    times[data.cells[*b].rank].total_cmp(&times[data.cells[*a].rank])
                });
            }
            // Tasks take turns at rounding up, so that the share is right on average.
            let turn = self.task_turns[data.cells[own[0]].task];
            own.truncate(((own.len() + turn / tasks % rows) / rows).max(1));
            groups[turn % tasks].extend(own);
        }
        groups
    }

    fn rows(&self, round: &Round, size: Size) -> usize {
        self.groups(round, size).iter().map(Vec::len).sum()
    }

    /// Whether every fit of this size can be made, and has clearly fewer rows than one twice as large.
    fn allows(&self, plan: &Plan<'_>, size: Size) -> bool {
        let fits =
            |round: &Round| self.groups(round, size).iter().all(|group| can_fit(self.data, group));
        let shrinks = size.1 == 1
            || 10 * self.rows(&plan.rounds[0], size)
                < 8 * self.rows(&plan.rounds[0], (size.0, size.1 / 2));
        self.data.tasks.len() >= FEWEST_TASKS * size.0 && shrinks && plan.rounds.iter().all(fits)
    }

    fn trial(&self, round: &Round, size: Size) -> Result<Trial, Error> {
        let (data, mut found, mut converged) = (self.data, HashMap::new(), true);
        let mut in_sample = Vec::new();
        for (g, group) in self.groups(round, size).iter().enumerate() {
            let in_group = |cell: &usize| self.task_turns[data.cells[*cell].task] % size.0 == g;
            let scored: Vec<usize> = round.scored.iter().copied().filter(in_group).collect();
            if scored.is_empty() {
                continue;
            }
            let fitted =
                Model::fit(data.select(group)?, self.roles, self.settings, self.observer.clone())?;
            converged &= fitted.report.converged;
            let outcomes = score(&fitted.model, data, &data.select(&scored)?, &scored)?.0;
            found.extend(scored.into_iter().zip(outcomes));
            if size == (1, 1) {
                let mut cells = group.clone();
                data.sort(&mut cells);
                in_sample = score(&fitted.model, data, &data.select(&cells)?, &cells)?.0;
            }
        }
        let outcomes = vec![round.scored.iter().map(|cell| found[cell]).collect(), in_sample];
        Ok(Trial { outcomes, rank: None, converged, notices: Vec::new() })
    }
}

struct Curves<'a> {
    /// It has a list of trials for each of `sizes`, the first of which is the whole.
    board: &'a Board<'a>,
    sizes: &'a [Size],
}

impl Curves<'_> {
    fn place(&self, size: Size) -> Option<usize> {
        self.sizes.iter().position(|own| *own == size)
    }

    /// The gain of the next doubling along one axis, where `size` gives the size at each divisor.
    fn project(&self, size: impl Fn(usize) -> Size) -> Gain {
        let (whole, half) = (self.board.error(0, 0).mean, self.place(size(2)).unwrap_or(0));
        let last = self.board.fall(0, half, 0);
        let before = self.place(size(4)).map(|quarter| self.board.fall(half, quarter, 0));
        let is_clear =
            |fall: &Mean| fall.standard_error.is_some_and(|error| fall.mean > 3.0 * error);
        let measured =
            before.filter(|own| is_clear(own) && is_clear(&last)).map(|own| last.mean / own.mean);
        let decay = measured.map_or(DECAY, |own| own.clamp(DECAYS[0], DECAYS[1]));
        // The error above the noise cannot fall by a larger factor than it last did.
        let excess = whole - self.noise();
        let mut next =
            last.scaled(decay.min(excess / (excess + last.mean.max(0.0)).max(f64::MIN_POSITIVE)));
        next.standard_error = next.standard_error.map(|own| own.hypot(RULE_ERROR * next.mean));
        Gain::new(whole, next)
    }

    /// The error that no data removes. A fit does as much better than that on its own rows as it does worse on others.
    fn noise(&self) -> f64 {
        let [held_out, in_sample] = [0, IN_SAMPLE].map(|point| self.board.error(0, point).mean);
        (held_out * in_sample.min(held_out)).sqrt()
    }

    /// The two are told apart if their last doublings are, on the same rows.
    fn advise(&self, tasks: &Gain, rows: &Gain) -> Advice {
        let [fewer_tasks, fewer_rows] = [(2, 1), (1, 2)].map(|size| self.place(size).unwrap_or(0));
        let lead =
            Gain::new(self.board.error(0, 0).mean, self.board.fall(fewer_tasks, fewer_rows, 0));
        let is_small = |gain: &Gain| gain.interval.is_some_and(|[_, upper]| upper < MATERIAL);
        match lead.interval {
            _ if is_small(tasks) && is_small(rows) => Advice::Neither,
            Some([lower, _]) if lower > 0.0 && rows.relative > tasks.relative => Advice::MoreRows,
            Some([_, upper]) if upper < 0.0 && tasks.relative > rows.relative => Advice::MoreTasks,
            _ => Advice::Undecided,
        }
    }

    fn map(&self, subsampler: &Subsampler<'_>, tasks: &Gain, rows: &Gain) -> Vec<SizedError> {
        let (rounds, count) = (&self.board.plan.rounds, subsampler.data.tasks.len() as f64);
        let measured = |(k, size): (usize, &Size)| SizedError {
            tasks: count / size.0 as f64,
            rows_per_task: rounds.iter().map(|round| subsampler.rows(round, *size)).sum::<usize>()
                as f64
                / (count * rounds.len() as f64),
            error: self.board.error(k, 0).mean,
            standard_error: self.board.fall(0, k, 0).standard_error.unwrap_or(0.0),
            extrapolated: false,
        };
        let mut map: Vec<SizedError> = self.sizes.iter().enumerate().map(measured).collect();
        let whole = map[0];
        let projected = |gain: &Gain| SizedError {
            error: whole.error * (1.0 - gain.relative),
            standard_error: whole.error * gain.standard_error.unwrap_or(0.0),
            extrapolated: true,
            ..whole
        };
        map.push(SizedError { tasks: 2.0 * whole.tasks, ..projected(tasks) });
        map.push(SizedError { rows_per_task: 2.0 * whole.rows_per_task, ..projected(rows) });
        map
    }
}

fn sentence(advice: Advice, tasks: &Gain, rows: &Gain, measure: Measure) -> String {
    let opening = match advice {
        Advice::MoreTasks => "Collect more tasks",
        Advice::MoreRows => "Collect more rows for each task",
        Advice::Neither => "More data of either kind will do little",
        Advice::Undecided => "This table cannot tell whether more tasks or more rows help more",
    };
    let percent = |gain: &Gain| {
        format!(
            "{:.1}% ± {:.1}%",
            100.0 * gain.relative,
            100.0 * gain.standard_error.unwrap_or(0.0)
        )
    };
    format!(
        "{opening}: by extrapolation, twice the rows for each task would lower the {} by {}, and twice \
         the tasks by {}.",
        measure.in_words(),
        percent(rows),
        percent(tasks)
    )
}
