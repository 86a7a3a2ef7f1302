//! The series that a process is learned from. It has a dozen parameters, so a bounded amount of work is enough for any table.

use std::collections::HashSet;

use crate::evidence::LONGEST;
use crate::member::Task;
use crate::series::Series;

/// About the products that one evaluation of the likelihood may take,
const BUDGET: usize = 12_000_000;
/// unless that leaves fewer series than this.
const FEWEST: usize = 12;

/// The latest rows of some of the `tasks` whose targets vary, each with its place in the list. They are spread evenly over the
/// tasks' levels. The process has `size` states.
pub(crate) fn draw(tasks: &[Task<'_>], size: usize) -> Vec<(usize, Series)> {
    let mut by_level = Vec::from_iter(0..tasks.len());
    by_level.sort_by(|a, b| tasks[*a].level.total_cmp(&tasks[*b].level));
    let mut ranks = Vec::from_iter(0..tasks.len());
    ranks.sort_by_key(|rank| rank.reverse_bits());

    let (mut drawn, mut patterns, mut work) = (Vec::new(), HashSet::new(), 0);
    for place in ranks.into_iter().map(|rank| by_level[rank]) {
        let series = tasks[place].series.tail(LONGEST);
        let pattern =
            Vec::from_iter(series.positions.iter().chain(&series.weights).map(|own| own.to_bits()));
        let width = series.columns.n_columns() + 2;
        let of_gains = if patterns.contains(&pattern) { 0 } else { 2 * size * size + 200 };
        let cost = series.len() * (of_gains + width * (2 * size + width)) + 100 * width * width;
        if series.targets.iter().any(|y| *y != series.targets[0])
            && (work + cost <= BUDGET || drawn.len() < FEWEST)
        {
            patterns.insert(pattern);
            drawn.push((place, series));
            work += cost;
        }
    }
    drawn
}
