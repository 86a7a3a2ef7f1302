//! An average of a few models of the panel, each on a scale of its own.

use mtrl_family::{Normal, t_quantile};
use rayon::prelude::*;

use crate::member::{Member, Task};
use crate::population::Row;
use crate::process::Process;
use crate::series::Series;
use crate::transform::Transform;
use crate::{backtest, sample};

/// The most harmonics of a task's shortest season, and of each other one.
const HARMONICS: [usize; 2] = [12, 6];
/// A launch is this many rows running at this many times a task's level.
const LAUNCH: usize = 3;
const SURGE: f64 = 10.0;

/// It is asked now and then whether to go on.
pub type Observer<'a> = &'a (dyn Fn() -> bool + Sync);

/// The observer said to stop.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Cancelled;

/// What the times say of a panel.
#[derive(Debug, Clone, PartialEq)]
pub struct Shape {
    /// The steps that each season takes, shortest first.
    pub periods: Vec<f64>,
    /// Whether enough tasks have rows at the same times to show a movement that is common to them.
    pub has_common_times: bool,
}

/// What forecasts the later rows of each task.
#[derive(Debug, Clone, PartialEq)]
pub struct Forecaster {
    /// The targets are divided by this.
    pub unit: f64,
    /// Each task's mean target in that unit, once it has had a row.
    pub levels: Vec<Option<f64>>,
    /// The least that a level may be. If there is none, targets have no natural zero, and every level is one.
    pub least_level: Option<f64>,
    /// How many of each task's latest rows lie far above its level.
    pub surges: Vec<usize>,
    /// The models that are averaged.
    pub members: Vec<Member>,
    /// Whether the fit of each converged.
    pub converged: bool,
}

/// The distribution of one later target.
#[derive(Debug, Clone)]
pub struct Forecast {
    unit: f64,
    level: f64,
    parts: Vec<Part>,
}

/// One member's: Student's t on the scale of its transform.
#[derive(Debug, Clone, Copy)]
struct Part {
    weight: f64,
    transform: Transform,
    belief: Normal,
    freedom: f64,
}

fn mean(values: &[f64]) -> f64 {
    values.iter().map(|own| own / values.len() as f64).sum()
}

impl Forecaster {
    /// Learns from each task's series, of which some must vary, and takes in their rows.
    pub fn learn(all: &[Series], shape: &Shape, observer: Observer<'_>) -> Result<Self, Cancelled> {
        let mut forecaster = Self::with_units_of(all);
        let places = Vec::from_iter(0..all.len());
        let scaled = forecaster.in_units(all, &places);
        let tasks = forecaster.tasks(&scaled, &places);

        let harmonics = |(k, period): (usize, &f64)| {
            (*period, HARMONICS[k.min(1)].min((0.5 * period) as usize))
        };
        let usual =
            Process::usual(&Vec::from_iter(shape.periods.iter().enumerate().map(harmonics)));
        let drawn = sample::draw(&tasks, usual.size());
        let sample = Vec::from_iter(drawn.iter().map(|(k, series)| Task { series, ..tasks[*k] }));
        let has_columns = all.iter().any(|series| series.columns.n_columns() > 0);
        let transforms = match (forecaster.least_level, has_columns || !shape.has_common_times) {
            (None, _) => &[Transform::Plain][..],
            (_, false) => &[Transform::Ratio, Transform::Logarithm],
            (_, true) => &[Transform::Ratio, Transform::Logarithm, Transform::Plain],
        };
        let learn = |transform: &Transform| {
            observer()
                .then(|| Member::learn(*transform, &tasks, &sample, &usual, shape.has_common_times))
                .ok_or(Cancelled)
        };
        let learned: Vec<(Member, bool)> =
            transforms.par_iter().map(learn).collect::<Result<_, _>>()?;
        forecaster.converged = learned.iter().all(|own| own.1);
        forecaster.members = learned.into_iter().map(|own| own.0).collect();

        backtest::weigh(&mut forecaster.members, &tasks);
        for member in &mut forecaster.members {
            observer().then(|| member.advance(&tasks)).ok_or(Cancelled)?;
        }
        Ok(forecaster)
    }

    /// The last position of any common series.
    pub(crate) fn end_of_common(&self) -> Option<f64> {
        self.members.iter().find_map(|member| member.common.as_ref()?.positions.last().copied())
    }

    /// The unit is the median task's mean or, where targets can be negative, its mean size.
    fn with_units_of(all: &[Series]) -> Self {
        let size = |series: &Series| {
            series.targets.iter().map(|y| y.abs() / series.len() as f64).sum::<f64>()
        };
        let mut sizes = Vec::from_iter(all.iter().map(size).filter(|own| own.is_normal()));
        sizes.sort_unstable_by(f64::total_cmp);
        let unit = sizes.get(sizes.len() / 2).copied().unwrap_or(1.0);
        let has_zero = all.iter().flat_map(|series| &series.targets).all(|y| *y >= 0.0);
        let least_level = sizes.first().filter(|_| has_zero).map(|least| (least / unit).max(1e-9));
        Self {
            unit,
            levels: Vec::new(),
            surges: Vec::new(),
            least_level,
            members: Vec::new(),
            converged: true,
        }
    }

    /// The series of the tasks at these `places`, in units. A task that has had no row gets its level.
    fn in_units(&mut self, all: &[Series], places: &[usize]) -> Vec<Series> {
        let scale = |(series, place): (&Series, &usize)| {
            let targets = Vec::from_iter(series.targets.iter().map(|y| y / self.unit));
            self.levels.resize(self.levels.len().max(place + 1), None);
            let first = (!targets.is_empty())
                .then(|| self.least_level.map_or(1.0, |least| mean(&targets).max(least)));
            self.levels[*place] = self.levels[*place].or(first);
            Series { targets, ..series.clone() }
        };
        all.iter().zip(places).map(scale).collect()
    }

    fn tasks<'a>(&self, scaled: &'a [Series], places: &[usize]) -> Vec<Task<'a>> {
        scaled
            .iter()
            .zip(places)
            .filter_map(|(series, place)| {
                Some(Task { place: *place, level: self.levels[*place]?, series })
            })
            .collect()
    }

    /// Takes in more rows: a series for each of these `places` among the tasks, which may be new.
    pub fn advance(&mut self, all: &[Series], places: &[usize]) {
        let all = Vec::from_iter(
            all.iter().zip(places).map(|(series, place)| self.after_any_launch(series, *place)),
        );
        let scaled = self.in_units(&all, places);
        let tasks = self.tasks(&scaled, places);
        self.members.iter_mut().for_each(|member| member.advance(&tasks));
    }

    /// A task that has left its level far behind, as a product does at its launch, starts anew. Returns the rows to take in.
    fn after_any_launch(&mut self, series: &Series, task: usize) -> Series {
        let Some(level) = self.least_level.and(self.levels.get(task).copied().flatten()) else {
            return series.clone();
        };
        let run =
            series.targets.iter().rev().take_while(|y| **y > SURGE * level * self.unit).count();
        self.surges.resize(self.surges.len().max(task + 1), 0);
        self.surges[task] =
            if run == series.len() { self.surges[task].saturating_add(run) } else { run };
        if run == 0 || self.surges[task] < LAUNCH {
            return series.clone();
        }
        self.forget(task);
        series.tail(run)
    }

    /// Forgets the rows of one task.
    pub fn forget(&mut self, task: usize) {
        self.levels.get_mut(task).map(Option::take);
        self.surges.get_mut(task).map(std::mem::take);
        self.members.iter_mut().for_each(|member| member.forget(task));
    }

    /// The same before any row.
    pub fn without_rows(&self) -> Self {
        Self {
            levels: self.levels.clone(),
            surges: Vec::new(),
            members: self.members.iter().map(Member::without_rows).collect(),
            ..*self
        }
    }

    /// The forecast of a row with these `columns` and a weight of one, unless its task has had no row.
    pub fn forecast(&self, task: usize, position: f64, columns: &[f64]) -> Option<Forecast> {
        self.forecast_row(task, Row { position, value: 0.0, weight: 1.0, columns })
    }

    pub(crate) fn forecast_row(&self, task: usize, row: Row<'_>) -> Option<Forecast> {
        let level = (*self.levels.get(task)?)?;
        let part = |member: &Member| {
            let (belief, freedom) = member.forecast(task, level, row)?;
            Some(Part { weight: member.weight, transform: member.transform, belief, freedom })
        };
        Some(Forecast {
            unit: self.unit,
            level,
            parts: self.members.iter().map(part).collect::<Option<_>>()?,
        })
    }

    /// Whether one that was read from a file is in range, for rows with this many columns.
    pub(crate) fn is_sound(&self, n_columns: usize) -> bool {
        self.levels
            .iter()
            .chain([&self.least_level])
            .flatten()
            .chain([&self.unit])
            .all(|own| *own > 0.0 && own.is_finite())
            && !self.members.is_empty()
            && self.members.iter().all(|member| member.is_sound(n_columns))
    }
}

impl Forecast {
    /// The mean.
    pub fn mean(&self) -> f64 {
        self.average(|part| part.transform.mean(part.belief, self.level))
    }

    /// The value that the target stays at or below with this `probability`.
    pub fn quantile(&self, probability: f64) -> f64 {
        self.average(|Part { transform, belief, freedom, .. }| {
            transform.invert(
                belief.mean + t_quantile(probability, freedom) * belief.variance.sqrt(),
                self.level,
            )
        })
    }

    fn average(&self, value: impl Fn(Part) -> f64) -> f64 {
        self.unit * self.parts.iter().map(|part| part.weight * value(*part)).sum::<f64>()
    }
}
