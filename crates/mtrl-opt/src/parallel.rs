//! Work over tasks in chunks that depend only on the data, so that sums come out the same on any
//! number of threads.

use std::ops::Range;

use mtrl_data::Tasks;
use rayon::prelude::*;

const MOST_CHUNKS: usize = 32;
/// Multiplications below which a chunk is not worth handing to another thread.
const LEAST_WORK: usize = 250_000;

/// Runs of tasks with about equal numbers of rows. `work` is the multiplications that a row costs.
pub(crate) fn chunks(tasks: &Tasks, work: usize) -> Vec<Range<usize>> {
    let wanted = (tasks.n_rows().saturating_mul(work) / LEAST_WORK).clamp(1, MOST_CHUNKS);
    let (mut chunks, mut start) = (Vec::with_capacity(wanted), 0);
    for t in 0..tasks.n_tasks() {
        let full = chunks.len() + 1 < wanted
            && tasks.range(t).end * wanted >= (chunks.len() + 1) * tasks.n_rows();
        if full || t + 1 == tasks.n_tasks() {
            chunks.push(start..t + 1);
            start = t + 1;
        }
    }
    chunks
}

/// Calls `job` on each chunk and its part of `state`, which has `width` items a task, and returns
/// the results in order.
pub(crate) fn map<S: Send, R: Send>(
    chunks: &[Range<usize>],
    mut state: &mut [S],
    width: usize,
    job: impl Fn(Range<usize>, &mut [S]) -> R + Sync,
) -> Vec<R> {
    let parts = chunks.iter().map(|chunk| {
        let (part, rest) = std::mem::take(&mut state).split_at_mut(chunk.len() * width);
        state = rest;
        (chunk.clone(), part)
    });
    if chunks.len() == 1 || rayon::current_num_threads() == 1 {
        return parts.map(|(chunk, part)| job(chunk, part)).collect();
    }
    parts.collect::<Vec<_>>().into_par_iter().map(|(chunk, part)| job(chunk, part)).collect()
}

/// As [`map`], with no state.
pub(crate) fn read<R: Send>(
    chunks: &[Range<usize>],
    job: impl Fn(Range<usize>) -> R + Sync,
) -> Vec<R> {
    map(chunks, &mut [(); 0], 0, |chunk, _| job(chunk))
}
