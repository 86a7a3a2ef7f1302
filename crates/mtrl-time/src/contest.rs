//! How much of a forecast is the process's, where a model of the other columns stands beside it.

use mtrl_data::Tasks;
use mtrl_family::poisson_deviance;

use crate::timeline::{Rows, Timeline};

/// A task's latest quarter is held out, but no more than this many times.
const MOST_TIMES: usize = 12;
/// Tasks are left out until about this many rows are left.
const ENOUGH_ROWS: usize = 40_000;
/// The shares that are tried are multiples of one over this.
const SHARES: u32 = 20;

/// The rows of some tasks, split in time.
#[derive(Debug, Clone)]
pub struct Contest {
    /// Each task's place among all.
    pub places: Vec<usize>,
    /// What both sides learn from.
    pub earlier: Tasks,
    /// What both forecast.
    pub latest: Tasks,
}

/// One held-out row.
struct Entry {
    target: f64,
    process: f64,
    rival: f64,
}

impl Contest {
    /// There is none if no task has two times.
    pub fn new(timeline: &Timeline, tasks: &Tasks) -> Option<Self> {
        let position = |i: usize| {
            timeline.position(tasks.inputs().row(tasks.input_row(i))).unwrap_or(f64::MIN)
        };
        let first_held_out = |t: usize| {
            let mut times = Vec::from_iter(tasks.range(t).map(position));
            times.sort_unstable_by(f64::total_cmp);
            times.dedup();
            if times.len() < 2 {
                f64::MAX
            } else {
                times[times.len() - times.len().div_ceil(4).min(MOST_TIMES)]
            }
        };
        let starts = Vec::from_iter((0..tasks.n_tasks()).map(first_held_out));
        let mut places = Vec::from_iter(0..tasks.n_tasks());
        // By their levels, so that their names do not matter.
        places.sort_by(|a, b| {
            tasks
                .task(*a)
                .targets
                .iter()
                .sum::<f64>()
                .total_cmp(&tasks.task(*b).targets.iter().sum())
        });
        let places =
            Vec::from_iter(places.into_iter().step_by(tasks.n_rows().div_ceil(ENOUGH_ROWS)));
        let [earlier, latest] = [false, true].map(|is_late| {
            tasks.subset(places.iter().copied(), |t, i| (position(i) >= starts[t]) == is_late)
        });
        (latest.n_rows() > 0).then_some(Self { places, earlier, latest })
    }

    /// The process's share in the best average of it and a `rival`, which forecasts the rate of a task's row. `rates` are those
    /// of the earlier rows and of the latest. Two losses count alike: that of all rows together, which is a deviance if they
    /// `are_amounts`, and the mean of each task's error in its own units.
    pub fn weight(
        &self,
        timeline: &Timeline,
        rates: &[Vec<f64>; 2],
        are_amounts: bool,
        mut rival: impl FnMut(usize, &[f64]) -> f64,
    ) -> f64 {
        let mut process =
            Timeline { forecaster: timeline.forecaster.without_rows(), ..timeline.clone() };
        process.advance(
            Rows { tasks: &self.earlier, rates: &rates[0], size_input: timeline.size_input },
            &self.places,
            false,
        );
        let mut of_task = |t: usize| {
            let rows = self.latest.task(t).inputs.iter().zip(&rates[1][self.latest.range(t)]);
            let entry = |(row, target): (&[f64], &f64)| {
                Some(Entry {
                    target: *target,
                    process: process.forecast(self.places[t], row)?.mean(),
                    rival: rival(t, row),
                })
            };
            Vec::from_iter(rows.filter_map(entry))
        };
        let entries = Vec::from_iter((0..self.places.len()).map(&mut of_task));

        let floor = if are_amounts { 0.0 } else { f64::MIN };
        let mean =
            |own: &Entry, share: f64| share * own.process.max(floor) + (1.0 - share) * own.rival;
        let loss = |own: &Entry, share: f64| match are_amounts {
            true => poisson_deviance(own.target, mean(own, share).max(1e-3 * own.rival)),
            false => (mean(own, share) - own.target).powi(2),
        };
        let together =
            |share: f64| entries.iter().flatten().map(|own| loss(own, share)).sum::<f64>().sqrt();
        let error = |task: &[Entry], share: f64| {
            task.iter().map(|own| (mean(own, share) - own.target).powi(2)).sum::<f64>().sqrt()
        };
        let apart = |share: f64| {
            let relative = entries
                .iter()
                .map(|task| error(task, share) / (error(task, 0.0) + error(task, 1.0)));
            relative.filter(|own| own.is_finite()).sum::<f64>()
        };
        let scores = (0..=SHARES)
            .rev()
            .map(|k| f64::from(k) / f64::from(SHARES))
            .map(|share| (together(share) * apart(share), share));
        scores
            .filter(|own| own.0.is_finite())
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .map_or(1.0, |own| own.1)
    }
}
