//! The half-space experiment over a grid of T and n.
//!
//! The unit of work is a column: one trial at one n, for every T. Its cells share their draws,
//! each seeing only its own first T tasks, so the baselines are fitted once for all of them.

mod cell;
mod column;
mod resume;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Mutex;

use rayon::prelude::*;
use serde::Serialize;

use crate::Error;
use crate::error::require_count;
pub use cell::Cell;
use column::{Outcome, Place};
use resume::ResumeFile;

const MOST_FITS: usize = 10_000_000;
/// About how many copies a solver keeps of its parameters, and how many numbers for each row.
const COPIES: f64 = 8.0;

/// Everything but T, n and the trial that an outcome depends on.
#[derive(Debug, Clone, Serialize)]
struct Protocol {
    dim: usize,
    true_rank: usize,
    rank: usize,
    noise: f64,
    as_printed: bool,
    test_points: Option<usize>,
    seed: u64,
}

/// Compares four learners of half-spaces whose normals share a subspace: each task alone (ITL), a
/// dictionary learned from all tasks (MTL), that dictionary frozen on 50 new tasks (LTL), and the
/// true dictionary (the oracle).
///
/// All minimise the hinge with margin 2√(K/n), K being the model's rank, over heads of norm at
/// most 1; the dictionary has ‖D‖²_F ≤ K. A cell depends only on the seed, the settings, T and n,
/// never on the rest of the grid, so shards and resumed runs agree with a whole run.
#[derive(Debug, Clone)]
#[must_use]
pub struct Sweep {
    protocol: Protocol,
    tasks: BTreeSet<usize>,
    samples: BTreeSet<usize>,
    trials: usize,
    shard: (usize, usize),
    resume_file: Option<PathBuf>,
}

impl Sweep {
    /// A sweep over every pair from `tasks` and `samples`, with a model of `rank` atoms for tasks
    /// that share `true_rank`.
    pub fn new(
        true_rank: usize,
        rank: usize,
        tasks: impl IntoIterator<Item = usize>,
        samples: impl IntoIterator<Item = usize>,
    ) -> Self {
        let (as_printed, test_points) = (false, None);
        Self {
            protocol: Protocol {
                dim: 50,
                true_rank,
                rank,
                noise: 0.0,
                as_printed,
                test_points,
                seed: 0,
            },
            tasks: tasks.into_iter().collect(),
            samples: samples.into_iter().collect(),
            trials: 10,
            shard: (1, 1),
            resume_file: None,
        }
    }

    /// The number of features. The default is 50.
    pub fn dim(mut self, dim: usize) -> Self {
        self.protocol.dim = dim;
        self
    }

    /// The standard deviation of the noise added to a score before its sign is taken. The default
    /// is 0.
    pub fn noise(mut self, noise: f64) -> Self {
        self.protocol.noise = noise;
        self
    }

    /// The independent repetitions behind each cell. The default is 10.
    pub fn trials(mut self, trials: usize) -> Self {
        self.trials = trials;
        self
    }

    /// Follows the paper's text literally: a margin of 2/√(K/n) and ‖D‖_F ≤ 1. The hinge is then
    /// linear on nearly every row.
    pub fn as_printed(mut self, as_printed: bool) -> Self {
        self.protocol.as_printed = as_printed;
        self
    }

    /// Measures each task's error on this many fresh points, as the paper's equation (11) does. By
    /// default the error is that equation's exact expectation: the angle to the truth over π.
    pub fn test_points(mut self, test_points: impl Into<Option<usize>>) -> Self {
        self.protocol.test_points = test_points.into();
        self
    }

    /// The seed of every draw. The default is 0.
    pub fn seed(mut self, seed: u64) -> Self {
        self.protocol.seed = seed;
        self
    }

    /// Runs only part `number`, counted from 1, of `count` parts of about equal cost.
    pub fn shard(mut self, number: usize, count: usize) -> Self {
        self.shard = (number, count);
        self
    }

    /// Records finished work in `path`, and skips what an earlier run recorded there. The grid
    /// and the trials may differ from that run's; other settings, the version and the solvers may
    /// not. Remove the file once the cells are saved.
    pub fn resume_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.resume_file = Some(path.into());
        self
    }

    /// Returns the cells in order of T, then n. `proceed` is told the share of this run's work
    /// that is done, one call at a time, and cancels the run by returning `false`.
    pub fn run(&self, proceed: impl FnMut(f64) -> bool + Send) -> Result<Vec<Cell>, Error> {
        self.check()?;
        let cells = self.cells_of_shard();
        let (file, mut outcomes) = match &self.resume_file {
            Some(path) => ResumeFile::open(path, &self.protocol).map(|(f, old)| (Some(f), old))?,
            None => (None, BTreeMap::new()),
        };
        let places = |&(tasks, samples): &(usize, usize)| {
            (0..self.trials).map(move |trial| Place { tasks, samples, trial })
        };

        let (mut columns, mut total) = (BTreeMap::<_, Vec<usize>>::new(), 0.0);
        for place in cells.iter().flat_map(places).filter(|place| !outcomes.contains_key(place)) {
            columns.entry((place.samples, place.trial)).or_default().push(place.tasks);
            total += cost(place.tasks, place.samples);
        }
        let progress = Mutex::new((0.0, proceed));
        let advance = |work: f64| {
            let mut progress = progress.lock().map_err(|_| Error::Cancelled)?;
            let (done, proceed) = &mut *progress;
            *done += work;
            proceed(*done / total).then_some(()).ok_or(Error::Cancelled)
        };
        // The costliest columns go first, so that the threads finish together.
        let fresh = columns.iter().rev().par_bridge().map(|(&(samples, trial), tasks)| {
            let fitted = |tasks| advance(cost(tasks, samples));
            let outcomes = column::run(&self.protocol, tasks, samples, trial, &fitted)?;
            file.as_ref().map_or(Ok(()), |file| file.record(&outcomes))?;
            Ok(outcomes)
        });
        outcomes.extend(fresh.collect::<Result<Vec<_>, Error>>()?.into_iter().flatten());

        let summarise = |cell| {
            let trials: Vec<&Outcome> = places(cell).map(|place| &outcomes[&place]).collect();
            Cell::summarise(&self.protocol, *cell, &trials)
        };
        Ok(cells.iter().map(summarise).collect())
    }

    fn check(&self) -> Result<(), Error> {
        self.protocol.environment(0)?;
        require_count("the rank", self.protocol.rank, 1..=self.protocol.dim)?;
        let counts = [
            ("the number of tasks", *self.tasks.first().unwrap_or(&0)),
            ("the number of tasks", *self.tasks.last().unwrap_or(&0)),
            ("the number of samples", *self.samples.first().unwrap_or(&0)),
            ("the number of samples", *self.samples.last().unwrap_or(&0)),
            ("the number of trials", self.trials),
            ("the number of test points", self.protocol.test_points.unwrap_or(1)),
            ("the number of shards", self.shard.1),
        ];
        counts
            .into_iter()
            .try_for_each(|(name, count)| require_count(name, count, 1..=1_000_000))?;
        require_count("the shard", self.shard.0, 1..=self.shard.1)?;
        let fits = self.tasks.len().saturating_mul(self.samples.len()).saturating_mul(self.trials);
        require_count("the number of cells times trials", fits, 1..=MOST_FITS)?;
        self.check_memory()
    }

    /// Each thread works on a column, which holds its rows and a head for each task at each T.
    fn check_memory(&self) -> Result<(), Error> {
        let Protocol { dim, rank, test_points, .. } = self.protocol;
        let [tasks, samples] = [&self.tasks, &self.samples].map(|set| *set.last().unwrap_or(&0));
        let threads = rayon::current_num_threads();
        let columns = threads.min(self.samples.len() * self.trials) as f64;
        let rows = (tasks + column::NEW_TASKS.len()) as f64 * samples as f64;
        let heads =
            self.tasks.iter().map(|count| *count as f64 + COPIES * rank as f64).sum::<f64>()
                + COPIES * tasks as f64;
        let tested = (threads * test_points.unwrap_or(0)) as f64;
        let numbers = (columns * (rows + heads) + tested) * (dim as f64 + COPIES);
        let size = || format!("{tasks} tasks × {samples} rows × {dim} features");
        Ok(mtrl_data::require_memory("the largest cell", size, numbers)?)
    }

    /// This shard's (T, n), sorted. Shards cut the grid into runs of whole or partial columns, so
    /// that few baselines are fitted twice.
    fn cells_of_shard(&self) -> BTreeSet<(usize, usize)> {
        let grid = || self.samples.iter().flat_map(|n| self.tasks.iter().map(|t| (*t, *n)));
        let total: f64 = grid().map(|(t, n)| cost(t, n)).sum();
        let ((number, count), mut before) = (self.shard, 0.0);
        let is_mine = |&(t, n): &(usize, usize)| {
            let middle = before + cost(t, n) / 2.0;
            before += cost(t, n);
            ((middle / total * count as f64) as usize).min(count - 1) == number - 1
        };
        grid().filter(is_mine).collect()
    }
}

/// The rough cost of one trial of a cell: its rows, and an allowance for the new tasks and for
/// the slower convergence of small problems.
fn cost(tasks: usize, samples: usize) -> f64 {
    (tasks as f64 + 30.0) * (samples as f64 + 30.0)
}
