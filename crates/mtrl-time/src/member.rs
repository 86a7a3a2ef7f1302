//! One model of the panel: a transform, a population on that scale, and perhaps a common series.

use mtrl_family::Normal;
use mtrl_linalg::{Matrix, dot};
use rayon::prelude::*;

use crate::common::{Common, Vote};
use crate::evidence::Sample;
use crate::learn::learn;
use crate::memory::Memory;
use crate::population::{Population, Row, State};
use crate::process::Process;
use crate::series::Series;
use crate::transform::Transform;

/// The deviation of the prior on a process's parameters, on scales where a change of one is large.
const DEVIATION: f64 = 3.0;

/// One model of the panel.
#[derive(Debug, Clone, PartialEq)]
pub struct Member {
    /// What it makes of the targets.
    pub transform: Transform,
    /// What the tasks share. Its last effect is that of any common series.
    pub population: Population,
    /// The common series.
    pub common: Option<Common>,
    /// Each task's distance from that, once it has had a row.
    pub distances: Vec<Option<f64>>,
    /// Each task's state.
    pub memory: Memory,
    /// Its share in a forecast.
    pub weight: f64,
}

/// A task's rows, with its place and its level.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Task<'a> {
    pub place: usize,
    pub level: f64,
    pub series: &'a Series,
}

impl Member {
    /// Learns the population from a `sample` of the `tasks`, and says whether that converged. If it `has_common`, all the tasks
    /// have a say in that series. It has had none of their rows yet.
    pub(crate) fn learn(
        transform: Transform,
        tasks: &[Task<'_>],
        sample: &[Task<'_>],
        usual: &Process,
        has_common: bool,
    ) -> (Self, bool) {
        let (population, mut converged) = learn_population(transform, sample, None, usual);
        let mut member = Self {
            transform,
            population,
            common: None,
            distances: Vec::new(),
            memory: Memory::default(),
            weight: 1.0,
        };
        if has_common {
            let (common, path) =
                Common::learn(&member.votes(tasks), n_places(tasks), &member.population.process);
            let known =
                Common { positions: path.positions, values: path.targets, ..common.clone() };
            (member.population, converged) =
                learn_population(transform, sample, Some(&known), usual);
            member.common = Some(common);
        }
        (member, converged)
    }

    /// The same member before any row.
    pub(crate) fn without_rows(&self) -> Self {
        let fresh =
            |own: &Common| Common { positions: Vec::new(), values: Vec::new(), ..own.clone() };
        Self {
            common: self.common.as_ref().map(fresh),
            distances: Vec::new(),
            memory: Memory::default(),
            population: self.population.clone(),
            ..*self
        }
    }

    pub(crate) fn forget(&mut self, task: usize) {
        self.memory.states.get_mut(task).map(Option::take);
        self.distances.get_mut(task).map(Option::take);
    }

    /// Whether one that was read from a file is in range, for rows with this many columns.
    pub(crate) fn is_sound(&self, n_columns: usize) -> bool {
        self.population.is_sound()
            && self.population.effects.len() == n_columns + usize::from(self.common.is_some())
            && self.common.iter().all(Common::is_sound)
            && self.distances.iter().flatten().all(|own| own.is_finite())
            && self.memory.is_sound(self.population.size())
            && (0.0..=1.0).contains(&self.weight)
    }

    /// The rows' says in the common series, in the order of time.
    fn votes(&self, tasks: &[Task<'_>]) -> Vec<Vote> {
        let effects = Vec::from_iter(self.population.effects.iter().map(|own| own.mean));
        let of_task = |Task { place, level, series }: &Task<'_>| {
            let weight = self.population.scales.of_level(*level).recip();
            let vote = |i: usize| {
                let columns = series.columns.row(i);
                let value = self.transform.apply(series.targets[i], *level)
                    - dot(&effects[..columns.len()], columns);
                Vote { position: series.positions[i], task: *place, value, weight }
            };
            (0..series.len()).map(vote).collect::<Vec<_>>()
        };
        let mut votes = Vec::from_iter(tasks.iter().flat_map(of_task));
        votes.par_sort_by(|a, b| a.position.total_cmp(&b.position));
        votes
    }

    /// Takes in more rows of `tasks`.
    pub(crate) fn advance(&mut self, tasks: &[Task<'_>]) {
        if self.common.is_some() {
            let votes = self.votes(tasks);
            self.distances.resize(self.distances.len().max(n_places(tasks)), None);
            self.common.iter_mut().for_each(|common| common.extend(&votes, &mut self.distances));
        }
        let advance = |Task { place, level, series }: &Task<'_>| {
            let (series, mut filter) = (
                on_scale(self.transform, series, *level, self.common.as_ref()),
                self.population.filter(),
            );
            let mut rows = (0..series.len()).map(|i| Row {
                position: series.positions[i],
                value: series.targets[i],
                weight: series.weights[i],
                columns: series.columns.row(i),
            });
            let mut state =
                self.memory.state(*place).or_else(|| Some(filter.start(rows.next()?)))?;
            rows.for_each(|row| filter.advance(&mut state, row, *level));
            Some((*place, state))
        };
        let states: Vec<(usize, State)> = tasks.par_iter().filter_map(advance).collect();
        self.memory.keep(states);
    }

    /// The belief about the transform of a later row of a task with this `level`, and the degrees of freedom of its scale.
    pub(crate) fn forecast(&self, task: usize, level: f64, row: Row<'_>) -> Option<(Normal, f64)> {
        let (state, common) =
            (self.memory.state(task)?, self.common.as_ref().map(|own| own.at(row.position)));
        let columns = Vec::from_iter(row.columns.iter().copied().chain(common.map(|own| own.mean)));
        let own =
            self.population.filter().forecast(&state, level, Row { columns: &columns, ..row });
        let of_common =
            common.map_or(0.0, |common| common.variance * state.mean[state.mean.len() - 1].powi(2));
        Some((
            Normal { variance: own.variance + of_common, ..own },
            self.population.scales.freedom + state.count,
        ))
    }
}

fn n_places(tasks: &[Task<'_>]) -> usize {
    tasks.iter().map(|task| task.place + 1).max().unwrap_or(0)
}

/// A `series` with its targets transformed, and with any `common` one as its last column.
fn on_scale(transform: Transform, series: &Series, level: f64, common: Option<&Common>) -> Series {
    let width = series.columns.n_columns();
    let cell = |i: usize, j: usize| match common {
        Some(common) if j == width => common.at(series.positions[i]).mean,
        _ => series.columns[(i, j)],
    };
    Series {
        targets: series.targets.iter().map(|y| transform.apply(*y, level)).collect(),
        columns: Matrix::from_fn(series.len(), width + usize::from(common.is_some()), cell),
        ..series.clone()
    }
}

fn learn_population(
    transform: Transform,
    tasks: &[Task<'_>],
    common: Option<&Common>,
    usual: &Process,
) -> (Population, bool) {
    let all = Vec::from_iter(
        tasks.iter().map(|task| (on_scale(transform, task.series, task.level, common), task.level)),
    );
    let sample = Sample::new(all.iter().map(|(series, level)| (series, *level)).collect());
    let n_columns = sample.width().saturating_sub(usize::from(common.is_some()));
    let blocks =
        Vec::from_iter((0..sample.width()).map(|j| usize::from(j >= n_columns && n_columns > 0)));
    learn(&sample, usual, DEVIATION, &blocks)
}
