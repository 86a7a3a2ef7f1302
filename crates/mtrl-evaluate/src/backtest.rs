//! Forecasts from a rolling origin, beside the naive ones that any forecaster must beat.

use std::sync::Arc;

use mtrl_model::{Family, LossKind, Model, Observer, Outcome, Settings};
use serde::Serialize;

use crate::error::Error;
use crate::result::POOLED;
use crate::sample::{Problem, Sample, Stamps};

/// An origin is followed by at most this many times.
const LONGEST_HORIZON: usize = 12;
/// A task's usual step counts as at least this share of the median task's.
const LEAST_STEP: f64 = 0.05;
const COVERAGE: f64 = 0.9;

/// How the rows after each of some origins were forecast from those before.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Backtest {
    /// The number of origins. The last is one horizon before the table's end, and each other one before the next.
    pub origins: usize,
    /// The times that are forecast from each.
    pub horizon: usize,
    /// How many targets were scored.
    pub rows: usize,
    /// `naive`, any `seasonal naive`, and then the models, with `auto` among them.
    pub methods: Vec<BacktestResult>,
}

/// One way to forecast.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct BacktestResult {
    /// Its name.
    pub method: String,
    /// Each task's RMSE over its usual change from one row to the next, averaged over tasks and origins.
    pub scaled_error: f64,
    /// The RMSE of all rows.
    pub rmse: f64,
    /// The share of the targets in their 90% intervals.
    pub coverage: Option<f64>,
}

/// The cells before an origin, and those that are forecast from it.
struct Window {
    earlier: Vec<usize>,
    ahead: Vec<usize>,
    /// Each task's earlier cells in the order of time, and the root mean square of their changes.
    by_task: Vec<(Vec<usize>, f64)>,
}

/// There is none unless the rows are series of numbers, with some times to spare.
pub(crate) fn run(
    data: &Sample<'_>,
    problem: &Problem,
    origins: usize,
    observer: &Option<Arc<dyn Observer>>,
) -> Result<Option<Backtest>, Error> {
    let (Stamps::Times(stamps), true) = (&data.stamps, problem.has_numbers()) else {
        return Ok(None);
    };
    let times = Vec::from_iter(data.cells.iter().map(|cell| stamps[cell.rank]));
    let mut distinct = stamps.clone();
    distinct.sort_unstable_by(f64::total_cmp);
    distinct.dedup();
    let horizon = (distinct.len() / (3 * origins)).clamp(1, LONGEST_HORIZON);
    let starts = (1..=origins)
        .filter_map(|k| distinct.len().checked_sub(k * horizon))
        .filter(|start| *start >= 3);
    let windows = starts
        .map(|start| Window::new(data, &times, distinct[start], distinct[start + horizon - 1]));
    let windows = Vec::from_iter(windows.filter(|own| !own.ahead.is_empty()));
    if windows.is_empty() {
        return Ok(None);
    }

    let models = models(problem);
    let jobs = Vec::from_iter(
        models.iter().flat_map(|settings| windows.iter().map(move |window| (settings, window))),
    );
    let mut found = data
        .run_fits(&jobs, |(settings, window)| window.forecast(data, problem, settings, observer))?;
    let timeline =
        found.iter_mut().find_map(|own| own.1.take()).and_then(|model| model.timeline().cloned());
    let forecasts = Vec::from_iter(
        found.chunks(windows.len()).map(|own| Vec::from_iter(own.iter().map(|own| own.0.clone()))),
    );

    let position = |cell: usize| {
        timeline.as_ref().and_then(|own| own.grid.position(times[cell])).unwrap_or(times[cell])
    };
    let naive = |period: Option<f64>| {
        Vec::from_iter(
            windows
                .iter()
                .zip(&forecasts[0])
                .map(|(window, like)| window.naive(data, like, position, period)),
        )
    };
    let mut methods = vec![judge("naive", &windows, &naive(None))];
    let period = timeline.as_ref().and_then(|own| own.periods().first().copied());
    methods.extend(
        period.map(|period| judge("seasonal naive", &windows, &naive(Some(period.round())))),
    );
    methods.extend(
        models
            .iter()
            .zip(&forecasts)
            .map(|(settings, own)| judge(settings.model.name(), &windows, own)),
    );
    Ok(Some(Backtest {
        origins: windows.len(),
        horizon,
        rows: windows.iter().map(|own| own.ahead.len()).sum(),
        methods,
    }))
}

/// Those that were named, and `auto`.
fn models(problem: &Problem) -> Vec<Settings> {
    let mut models = problem.models[POOLED + 1..].to_vec();
    if models.iter().all(|own| own.model != Family::Auto) {
        let like = &problem.models[POOLED];
        let mut auto =
            Settings::new(Family::Auto).seed(like.seed).zeros(like.zeros).hurdle(like.hurdle);
        auto.loss = like.loss.filter(|loss| *loss != LossKind::Squared);
        models.push(auto);
    }
    models
}

impl Window {
    fn new(data: &Sample<'_>, times: &[f64], first: f64, last: f64) -> Self {
        let of_task = |task: usize| {
            let mut cells = Vec::from_iter(data.range(task).filter(|cell| times[*cell] < first));
            cells.sort_by(|a, b| times[*a].total_cmp(&times[*b]));
            let squares: f64 = cells
                .windows(2)
                .map(|pair| (data.cells[pair[1]].target - data.cells[pair[0]].target).powi(2))
                .sum();
            let step = (squares / (cells.len().max(2) - 1) as f64).sqrt();
            (cells, step)
        };
        let mut by_task = Vec::from_iter((0..data.tasks.len()).map(of_task));
        let mut steps = Vec::from_iter(by_task.iter().map(|own| own.1).filter(|step| *step > 0.0));
        steps.sort_unstable_by(f64::total_cmp);
        let least = steps.get(steps.len() / 2).map_or(1.0, |median| LEAST_STEP * median);
        by_task.iter_mut().for_each(|own| own.1 = own.1.max(least));

        let is_ahead = |cell: &usize| {
            (first..=last).contains(&times[*cell]) && by_task[data.cells[*cell].task].0.len() > 1
        };
        let mut ahead = Vec::from_iter((0..times.len()).filter(is_ahead));
        data.sort(&mut ahead);
        Self {
            earlier: (0..times.len()).filter(|cell| times[*cell] < first).collect(),
            ahead,
            by_task,
        }
    }

    /// The outcome of each cell ahead, and the model if it has a process in time.
    fn forecast(
        &self,
        data: &Sample<'_>,
        problem: &Problem,
        settings: &Settings,
        observer: &Option<Arc<dyn Observer>>,
    ) -> Result<(Vec<Outcome>, Option<Model>), Error> {
        let model = Model::fit(
            data.select(&self.earlier)?,
            problem.roles_for(settings),
            settings,
            observer.clone(),
        )?
        .model;
        let mut found = model
            .outcomes_with(
                &data.select(&self.ahead)?,
                &data.targets,
                model.has_intervals().then_some(COVERAGE),
            )?
            .outcomes;
        found.sort_by_key(|outcome| (outcome.row, outcome.task));
        found
            .iter_mut()
            .zip(&self.ahead)
            .for_each(|(outcome, cell)| outcome.task = data.cells[*cell].task);
        Ok((found, model.timeline().is_some().then_some(model)))
    }

    /// Outcomes `like` a model's, from each task's last time or, with a `period`, its last in the same season.
    fn naive(
        &self,
        data: &Sample<'_>,
        like: &[Outcome],
        position: impl Fn(usize) -> f64,
        period: Option<f64>,
    ) -> Vec<Outcome> {
        let forecast = |(outcome, cell): (&Outcome, &usize)| {
            let earlier = &self.by_task[outcome.task].0;
            let is_in_season = |other: &&usize| {
                period.is_some_and(|period| {
                    (position(*cell) - position(**other) + 0.5) % period < 1.0
                })
            };
            let time = position(
                *earlier.iter().rfind(is_in_season).unwrap_or(&earlier[earlier.len() - 1]),
            );
            let end = earlier.partition_point(|own| position(*own) <= time);
            let at_once = &earlier[earlier.partition_point(|own| position(*own) < time)..end];
            let mut naive = *outcome;
            naive.score =
                at_once.iter().map(|own| data.cells[*own].target / at_once.len() as f64).sum();
            naive.interval = None;
            naive
        };
        like.iter().zip(&self.ahead).map(forecast).collect()
    }
}

fn judge(method: &str, windows: &[Window], forecasts: &[Vec<Outcome>]) -> BacktestResult {
    let rmse = |outcomes: &[Outcome]| {
        (outcomes.iter().map(|own| (own.score - own.target).powi(2)).sum::<f64>()
            / outcomes.len() as f64)
            .sqrt()
    };
    let mut scaled = Vec::new();
    for (window, outcomes) in windows.iter().zip(forecasts) {
        let mut outcomes = outcomes.clone();
        outcomes.sort_by_key(|own| own.task);
        scaled.extend(
            outcomes
                .chunk_by(|a, b| a.task == b.task)
                .map(|own| rmse(own) / window.by_task[own[0].task].1),
        );
    }
    let all = forecasts.concat();
    let covered = all.iter().map(|own| {
        own.interval.map(|[lower, upper]| f64::from((lower..=upper).contains(&own.target)))
    });
    BacktestResult {
        method: method.into(),
        scaled_error: scaled.iter().sum::<f64>() / scaled.len() as f64,
        rmse: rmse(&all),
        coverage: covered.sum::<Option<f64>>().map(|count| count / all.len() as f64),
    }
}
