//! A forecaster of a model's own rows. It stands beside a model that has no memory, and takes over after each task's last time.

use mtrl_data::Tasks;
use mtrl_linalg::Matrix;
use mtrl_spec::BLANK;

use crate::covariate::Covariate;
use crate::forecaster::{Cancelled, Forecast, Forecaster, Observer, Shape};
use crate::grid::{Grid, tidy};
use crate::population::Row;
use crate::series::Series;

/// A process is learned only if the targets change this often from one of a task's times to the next.
const FEWEST_CHANGES: usize = 8;
/// A common series needs this many tasks at the usual row's time.
const FEWEST_AT_ONCE: usize = 3;

/// Where a row of inputs has its time, which is in standard units there.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Clock {
    /// The input.
    pub input: usize,
    /// The time at which that is zero,
    pub centre: f64,
    /// and the time that one of its units takes.
    pub scale: f64,
}

/// A model's rows.
#[derive(Debug, Clone, Copy)]
pub struct Rows<'a> {
    /// Their inputs and weights.
    pub tasks: &'a Tasks,
    /// Their targets in the table's units, and for one unit of any exposure or for one trial.
    pub rates: &'a [f64],
    /// The input that holds any exposure or trials.
    pub size_input: Option<usize>,
}

/// What forecasts a model's rows.
#[derive(Debug, Clone, PartialEq)]
pub struct Timeline {
    /// Where their time is.
    pub clock: Clock,
    /// The steps that it is counted in.
    pub grid: Grid,
    /// Their other columns.
    pub covariates: Vec<Covariate>,
    /// Each task's last time.
    pub last: Vec<f64>,
    /// The input that holds any exposure or trials, and then each task's mean of that in its first rows. A rate's white noise falls
    /// as that grows.
    pub size_input: Option<usize>,
    /// See `size_input`.
    pub usual_sizes: Vec<f64>,
    /// Whether every target has been a whole number.
    pub is_whole: bool,
    /// Any training times after the common series' end, when too few tasks had rows to move it.
    pub fringe: Option<Fringe>,
    /// The forecaster.
    pub forecaster: Forecaster,
    /// Its share in a forecast. The rest is that of the model beside it.
    pub weight: f64,
}

/// A stretch of time that only the model beside the process has learned from.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Fringe {
    /// The common series' last time.
    pub start: f64,
    /// The last time of any training row.
    pub end: f64,
}

impl Fringe {
    fn new(forecaster: &Forecaster, grid: &Grid, times: &[Vec<f64>]) -> Option<Self> {
        let (last, all) = (forecaster.end_of_common()?, times.iter().flatten().copied());
        let is_known = |time: &f64| grid.position(*time).is_some_and(|own| own <= last);
        let start = all.clone().filter(is_known).reduce(f64::max)?;
        Some(Self { start, end: all.reduce(f64::max).filter(|end| *end > start)? })
    }
}

fn size_of(input: Option<usize>, row: &[f64]) -> Option<f64> {
    row.get(input?).copied().filter(|size| *size != BLANK)
}

impl Rows<'_> {
    fn size(&self, i: usize) -> f64 {
        size_of(self.size_input, self.tasks.inputs().row(self.tasks.input_row(i))).unwrap_or(1.0)
    }

    fn mean_size(&self, t: usize) -> f64 {
        let rows = self.tasks.range(t);
        if rows.is_empty() {
            1.0
        } else {
            rows.clone().map(|i| self.size(i)).sum::<f64>() / rows.len() as f64
        }
    }

    fn are_whole(&self) -> bool {
        (0..self.rates.len())
            .map(|i| self.rates[i] * self.size(i))
            .all(|own| own.abs() < 1e6 && (own - own.round()).abs() < 1e-8)
            && self.rates.iter().any(|own| own.abs() > 0.5 || self.size_input.is_some())
    }
}

impl Clock {
    fn time(self, row: &[f64]) -> Option<f64> {
        (row[self.input] != BLANK).then(|| self.centre + self.scale * row[self.input])
    }

    /// Each task's rows in the order of time, as their times and their places.
    fn order(self, tasks: &Tasks) -> Vec<Vec<(f64, usize)>> {
        let of_task = |t: usize| {
            let rows = tasks.task(t).inputs.iter().zip(tasks.range(t));
            let mut stamped =
                Vec::from_iter(rows.filter_map(|(row, i)| Some((self.time(row)?, i))));
            stamped.sort_by(|a, b| a.0.total_cmp(&b.0));
            stamped
        };
        (0..tasks.n_tasks()).map(of_task).collect()
    }

    /// A `time` without the rounding errors of standard units.
    fn exact(self, time: f64) -> f64 {
        if time.abs() < 1e-12 * self.scale { 0.0 } else { tidy(time, 13) }
    }
}

impl Timeline {
    /// Learns from `rows`, unless they are too few or too still to be series. Their times `are_days` or else numbers. `levels`
    /// has each feature's number of levels, and `season` any period that the dates do not give.
    pub fn learn(
        rows: Rows<'_>,
        (clock, are_days): (Clock, bool),
        levels: &[usize],
        season: Option<f64>,
        observer: Observer<'_>,
    ) -> Result<Option<Self>, Cancelled> {
        let order = clock.order(rows.tasks);
        let has_changed = |pair: &&[(f64, usize)]| {
            pair[0].0 < pair[1].0 && rows.rates[pair[0].1] != rows.rates[pair[1].1]
        };
        let changes = order.iter().flat_map(|own| own.windows(2)).filter(has_changed).count();
        let times =
            Vec::from_iter(order.iter().map(|own| Vec::from_iter(own.iter().map(|row| row.0))));
        let Some(grid) = Grid::new(&times, are_days).filter(|_| changes >= FEWEST_CHANGES) else {
            return Ok(None);
        };

        let shape = shape(&grid, &times, season);
        // Without a common series, a line in time carries the movement that tasks share.
        let inputs = levels
            .iter()
            .copied()
            .enumerate()
            .filter(|own| own.0 != clock.input || !shape.has_common_times);
        let covariates = Covariate::list(rows.tasks, inputs);
        let usual_sizes = Vec::from_iter((0..order.len()).map(|t| rows.mean_size(t)));
        let forecaster = Forecaster::learn(
            &series(rows, &order, &grid, &covariates, &usual_sizes),
            &shape,
            observer,
        )?;
        let last = times
            .iter()
            .map(|own| clock.exact(own.last().copied().unwrap_or(clock.centre)))
            .collect();
        Ok(Some(Self {
            fringe: Fringe::new(&forecaster, &grid, &times),
            clock,
            grid,
            covariates,
            last,
            size_input: rows.size_input,
            usual_sizes,
            is_whole: rows.are_whole(),
            forecaster,
            weight: 1.0,
        }))
    }

    /// Takes in more `rows`, whose tasks have these `places`. Unless they `go_on`, those tasks' earlier rows are forgotten.
    pub fn advance(&mut self, rows: Rows<'_>, places: &[usize], go_on: bool) {
        let order = self.clock.order(rows.tasks);
        self.is_whole &= rows.are_whole();
        for (t, (place, stamped)) in places.iter().zip(&order).enumerate() {
            let earlier = self.last.get(*place).copied().filter(|_| go_on);
            self.usual_sizes.resize(self.usual_sizes.len().max(place + 1), 1.0);
            // A task that had no rows has no last time of its own.
            let earlier =
                earlier.filter(|_| self.forecaster.levels.get(*place).is_some_and(Option::is_some));
            if earlier.is_none() {
                self.usual_sizes[*place] = rows.mean_size(t);
                self.forecaster.forget(*place);
            }
            self.last.resize(self.last.len().max(place + 1), self.clock.centre);
            let latest = stamped.last().map(|own| self.clock.exact(own.0));
            self.last[*place] =
                earlier.into_iter().chain(latest).reduce(f64::max).unwrap_or(self.clock.centre);
        }
        let usual_sizes = Vec::from_iter(places.iter().map(|place| self.usual_sizes[*place]));
        self.forecaster
            .advance(&series(rows, &order, &self.grid, &self.covariates, &usual_sizes), places);
        let end = self.forecaster.end_of_common();
        self.fringe = self.fringe.filter(|own| end <= self.grid.position(own.start));
    }

    /// A `row` of a `task` as it would be at both ends of the part of the fringe that its forecast crosses, if there is one.
    pub fn across_fringe(&self, task: usize, row: &[f64]) -> Option<[Vec<f64>; 2]> {
        let Fringe { start, end } = self.fringe?;
        let ends = [start.max(*self.last.get(task)?), end.min(self.clock.time(row)?)];
        let at = |time: f64| {
            let mut moved = row.to_vec();
            moved[self.clock.input] = (time - self.clock.centre) / self.clock.scale;
            moved
        };
        (ends[0] < ends[1]).then(|| ends.map(at))
    }

    /// The position of a `row` of inputs, if it has a time.
    pub fn position(&self, row: &[f64]) -> Option<f64> {
        self.grid.position(self.clock.time(row)?)
    }

    /// How many steps a `time` lies after the last of a `task`.
    pub fn steps_ahead(&self, task: usize, time: f64) -> Option<f64> {
        Some(self.grid.position(time)? - self.grid.position(*self.last.get(task)?)?)
    }

    /// The forecast of a `row` of a `task`, if it comes after all of that task's.
    pub fn forecast(&self, task: usize, row: &[f64]) -> Option<Forecast> {
        let (position, ahead) =
            (self.position(row)?, self.steps_ahead(task, self.clock.time(row)?)?);
        let columns = Vec::from_iter(self.covariates.iter().map(|own| own.value(row)));
        let weight = size_of(self.size_input, row)
            .zip(self.usual_sizes.get(task))
            .map_or(1.0, |(size, usual)| tidy_weight(size / usual));
        (ahead > 1e-6).then(|| {
            self.forecaster
                .forecast_row(task, Row { position, value: 0.0, weight, columns: &columns })
        })?
    }

    /// The steps that each season takes.
    pub fn periods(&self) -> Vec<f64> {
        self.forecaster.members[0].population.process.seasons.iter().map(|own| own.period).collect()
    }

    /// Whether one that was read from a file goes with this many inputs and tasks.
    pub fn suits(&self, n_inputs: usize, n_tasks: usize) -> bool {
        self.covariates
            .iter()
            .map(|own| own.input())
            .chain([self.clock.input])
            .all(|input| input < n_inputs)
            && self.size_input.is_none_or(|input| input == n_inputs)
            && self.usual_sizes.iter().all(|own| *own > 0.0 && own.is_finite())
            && self.last.len() == n_tasks
            && self
                .last
                .iter()
                .chain([&self.clock.centre, &self.clock.scale])
                .all(|own| own.is_finite())
            && self.fringe.is_none_or(|own| (own.end - own.start).is_finite())
            && self.grid.is_sound()
            && self.forecaster.is_sound(self.covariates.len())
            && (0.0..=1.0).contains(&self.weight)
    }
}

fn shape(grid: &Grid, times: &[Vec<f64>], season: Option<f64>) -> Shape {
    let mut positions = Vec::new();
    for own in times {
        positions
            .extend(own.chunk_by(|a, b| a == b).filter_map(|at_once| grid.position(at_once[0])));
    }
    positions.sort_unstable_by(f64::total_cmp);
    let in_company: usize = positions
        .chunk_by(|a, b| a == b)
        .map(<[f64]>::len)
        .filter(|count| *count >= FEWEST_AT_ONCE)
        .sum();
    let mut periods = grid.periods(positions[positions.len() - 1] - positions[0]);
    // A period that is given stands for one of the dates' that is nearly the same.
    periods.retain(|own| season.is_none_or(|given| (own / given - 1.0).abs() > 0.05));
    periods.extend(season);
    periods.sort_unstable_by(f64::total_cmp);
    Shape { periods, has_common_times: 5 * in_company >= 4 * positions.len() }
}

/// Each task's series. Its weights are relative to their mean, and grow with any exposure or trials.
fn series(
    rows @ Rows { tasks, rates, .. }: Rows<'_>,
    order: &[Vec<(f64, usize)>],
    grid: &Grid,
    covariates: &[Covariate],
    usual_sizes: &[f64],
) -> Vec<Series> {
    let of_task = |(t, stamped): (usize, &Vec<(f64, usize)>)| {
        let (positions, places): (Vec<f64>, Vec<usize>) =
            stamped.iter().filter_map(|(time, i)| Some((grid.position(*time)?, *i))).unzip();
        let weight = |i: &usize| {
            tidy_weight(
                tasks.shares()[*i] * tasks.range(t).len() as f64 * rows.size(*i) / usual_sizes[t],
            )
        };
        Series {
            positions,
            targets: places.iter().map(|i| rates[*i]).collect(),
            weights: places.iter().map(weight).collect(),
            columns: Matrix::from_fn(places.len(), covariates.len(), |k, j| {
                covariates[j].value(tasks.inputs().row(tasks.input_row(places[k])))
            }),
        }
    };
    order.iter().enumerate().map(of_task).collect()
}

/// Series share their work if their weights are the same to the last digit.
fn tidy_weight(weight: f64) -> f64 {
    f64::from(weight as f32).max(1e-6)
}
