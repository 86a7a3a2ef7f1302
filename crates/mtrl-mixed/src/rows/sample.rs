//! The training rows, cut into batches of whole tasks. The cuts depend only on the data, so that
//! sums come out the same on any number of threads.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use mtrl_data::{Tasks, Team, Whole};
use mtrl_family::Observation;
use mtrl_linalg::{Matrix, Rows};
use mtrl_spec::{Response, Spec, TaskRows};
use rayon::prelude::*;

use crate::error::Error;

/// A batch ends with the task that brings it to this many rows, so that it stays in cache.
const BATCH_ROWS: usize = 192;
/// Input cells below which a chunk is not worth handing to another thread.
const LEAST_CELLS: usize = 20_000;
/// A chunk has at least this share of the rows, since it has sums of its own, as large as the shared mean.
const LEAST_SHARE: f64 = 1.0 / 64.0;
/// It has at most this share of all the rows, and of those that are left. So the last chunks are small,
/// and the threads end together.
const MOST_SHARE: f64 = 1.0 / 16.0;
const MOST_SHARE_OF_REST: f64 = 1.0 / 4.0;

/// Is told, from any thread, that work goes on. It answers whether to proceed.
pub type Observer<'a> = &'a (dyn Fn() -> bool + Sync);

/// Consecutive tasks, and their rows.
#[derive(Debug, Clone)]
pub(crate) struct Batch {
    pub tasks: Range<usize>,
    pub rows: Range<usize>,
}

/// The batches that one thread works through.
#[derive(Debug, Clone)]
pub(crate) struct Chunk {
    pub tasks: Range<usize>,
    pub rows: Range<usize>,
    pub batches: Vec<Batch>,
}

impl Chunk {
    /// All its tasks as one batch.
    pub fn whole(&self) -> Batch {
        Batch { tasks: self.tasks.clone(), rows: self.rows.clone() }
    }
}

pub(crate) struct Sample<'a> {
    pub tasks: Cow<'a, Tasks>,
    /// The size of all the parts, if these tasks are one.
    pub whole: Whole,
    pub chunks: Vec<Chunk>,

    /// For each row, the cells that a kernel and a forest have derived from it.
    pub derived: Matrix,
    pub observer: Observer<'a>,
    /// Says how weights and sizes are read.
    response: Response,
}

impl<'a> Sample<'a> {
    /// The rows of `tasks` that have any weight, if they suit `spec`.
    pub fn new(tasks: &'a Tasks, spec: &Spec, observer: Observer<'a>) -> Result<Self, Error> {
        if tasks.dim() != spec.inputs.count {
            return Err(mtrl_spec::Error::InputCount {
                found: tasks.dim(),
                expected: spec.inputs.count,
            }
            .into());
        }
        let tasks = spec.response.checked(tasks)?;
        let all = tasks.n_rows() as f64;
        let least = (LEAST_SHARE * all).max((LEAST_CELLS / (tasks.dim() + 4)) as f64);
        let chunk_rows = |done: usize| {
            (MOST_SHARE * all).min(MOST_SHARE_OF_REST * (all - done as f64)).max(least) as usize
        };
        let chunk = |whole: Batch| Chunk {
            batches: cut(&tasks, whole.tasks.clone(), |_| BATCH_ROWS),
            tasks: whole.tasks,
            rows: whole.rows,
        };
        let chunks = cut(&tasks, 0..tasks.n_tasks(), chunk_rows).into_iter().map(chunk).collect();
        Ok(Self {
            whole: tasks.whole(),
            tasks,
            chunks,
            derived: Matrix::default(),
            observer,
            response: spec.response.clone(),
        })
    }

    pub fn team(&self) -> &Team {
        self.tasks.team()
    }

    pub fn n_rows(&self) -> usize {
        self.tasks.n_rows()
    }

    pub fn n_tasks(&self) -> usize {
        self.tasks.n_tasks()
    }

    pub fn inputs(&self, rows: Range<usize>) -> Rows<'_> {
        self.tasks.rows().slice(rows)
    }

    /// The targets of task `t`, with their weights and sizes.
    pub fn observations(&self, t: usize) -> impl Iterator<Item = Observation> {
        self.response.observations(self.tasks.task(t))
    }

    /// The same for all the tasks.
    pub fn all_observations(&self) -> impl Iterator<Item = Observation> {
        (0..self.n_tasks()).flat_map(|t| self.observations(t))
    }

    /// `batch` as a design takes it.
    pub fn task_rows(
        &self,
        batch: &Batch,
    ) -> TaskRows<'_, impl Iterator<Item = Range<usize>> + Clone + use<'_>> {
        TaskRows {
            inputs: self.inputs(batch.rows.clone()),
            derived: self.derived.band(batch.rows.clone()),
            tasks: self.tasks_in(batch).map(|(_, rows)| rows),
        }
    }

    /// Each task of `batch` that has rows, with the place of those among the batch's.
    pub fn tasks_in(
        &self,
        batch: &Batch,
    ) -> impl Iterator<Item = (usize, Range<usize>)> + Clone + use<'_> {
        let (tasks, first) = (&*self.tasks, batch.rows.start);
        let place = move |t| (t, tasks.range(t).start - first..tasks.range(t).end - first);
        batch.tasks.clone().map(place).filter(|(_, rows)| !rows.is_empty())
    }

    /// Lets the observer cancel.
    pub fn poll(&self) -> Result<(), Error> {
        if (self.observer)() { Ok(()) } else { Err(Error::Cancelled) }
    }

    /// Divides `values`, which has `width` items for each row, among the chunks.
    pub fn split_rows<'v, T>(&self, values: &'v mut [T], width: usize) -> Vec<&'v mut [T]> {
        split(values, self.chunks.iter().map(|chunk| width * chunk.rows.len()))
    }

    /// Divides `values`, which has `width` items for each task, among the chunks.
    pub fn split_tasks<'v, T>(&self, values: &'v mut [T], width: usize) -> Vec<&'v mut [T]> {
        split(values, self.chunks.iter().map(|chunk| width * chunk.tasks.len()))
    }

    /// Runs `job` on each chunk and its entry of `parts`, and hands the results to `merge` in order.
    /// A result is held only until those before it are done.
    pub fn fold_with<P: Send, R: Send>(
        &self,
        parts: impl IntoIterator<Item = P>,
        job: impl Fn(&Chunk, P) -> Result<R, Error> + Sync,
        mut merge: impl FnMut(R) + Send,
    ) -> Result<(), Error> {
        let mut jobs = self.chunks.iter().zip(parts);
        if self.chunks.len() == 1 || rayon::current_num_threads() == 1 {
            return jobs.try_for_each(|(chunk, part)| job(chunk, part).map(&mut merge));
        }
        let queue = Mutex::new(Queue { next: 0, waiting: BTreeMap::new(), merge });
        // The bridge hands the chunks out in order, so few results have to wait.
        let jobs: Vec<_> = jobs.enumerate().collect();
        jobs.into_iter().par_bridge().try_for_each(|(place, (chunk, part))| {
            let result = job(chunk, part)?;
            queue.lock().unwrap_or_else(PoisonError::into_inner).join(place, result);
            Ok(())
        })
    }

    /// Runs `job` on each chunk and its entry of `parts`, and returns the results in order.
    pub fn map_with<P: Send, R: Send>(
        &self,
        parts: impl IntoIterator<Item = P>,
        job: impl Fn(&Chunk, P) -> Result<R, Error> + Sync,
    ) -> Result<Vec<R>, Error> {
        let mut results = Vec::new();
        self.fold_with(parts, job, |result| results.push(result))?;
        Ok(results)
    }

    /// Runs `job` on each chunk, and returns the results in order.
    pub fn map<R: Send>(
        &self,
        job: impl Fn(&Chunk) -> Result<R, Error> + Sync,
    ) -> Result<Vec<R>, Error> {
        self.map_with(std::iter::repeat(()), |chunk, ()| job(chunk))
    }
}

/// Results that arrive in any order, and are merged in the order of their places.
struct Queue<R, M> {
    next: usize,
    waiting: BTreeMap<usize, R>,
    merge: M,
}

impl<R, M: FnMut(R)> Queue<R, M> {
    fn join(&mut self, place: usize, result: R) {
        self.waiting.insert(place, result);
        while let Some(result) = self.waiting.remove(&self.next) {
            (self.merge)(result);
            self.next += 1;
        }
    }
}

/// Cuts `range` into runs of tasks, each of which ends once it has as many rows as `rows` gives for
/// its first.
fn cut(tasks: &Tasks, range: Range<usize>, rows: impl Fn(usize) -> usize) -> Vec<Batch> {
    let (mut batches, mut first) = (Vec::new(), range.start);
    for t in range.clone() {
        let held = tasks.range(first).start..tasks.range(t).end;
        if held.len() >= rows(held.start) || t + 1 == range.end {
            batches.push(Batch { tasks: first..t + 1, rows: held });
            first = t + 1;
        }
    }
    batches
}

fn split<T>(mut values: &mut [T], lengths: impl Iterator<Item = usize>) -> Vec<&mut [T]> {
    lengths.map(|length| values.split_off_mut(..length).unwrap_or_default()).collect()
}
