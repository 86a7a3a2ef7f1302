//! The page of fan charts that `mtrl forecast --report` writes.

use mtrl_model::{Error, Forecasts, Model, PredictOptions, ProcessUsed, Table};
use mtrl_plot::{Axis, Figure, Page, Panel, Point, Series};

use crate::text::{counted, number};

/// The tasks that are drawn.
const MOST_TASKS: usize = 48;
/// The ends of the bands, from the outside in.
const FAN: [f64; 4] = [0.05, 0.95, 0.25, 0.75];

/// A process in plain words.
pub(crate) fn process(ProcessUsed { step, seasons, common, weight, .. }: &ProcessUsed) -> String {
    let mut parts = vec![format!("a level and a trend for each task, in steps of {step}")];
    parts.extend(
        seasons
            .iter()
            .map(|period| format!("a season of {} steps", (period * 100.0).round() / 100.0)),
    );
    parts.extend(common.then(|| "a movement common to all".into()));
    parts.extend((*weight < 1.0).then(|| {
        format!(
            "these count for {:.0}%, and the model of the other columns for the rest",
            100.0 * weight
        )
    }));
    parts.join("; ")
}

/// The next `horizon` steps of a model's largest tasks, each after its latest rows of any `table`.
pub fn forecast_page(model: &Model, horizon: usize, table: Option<&Table>) -> Result<Page, Error> {
    let forecasts = model.forecast(horizon, &PredictOptions::new().quantiles(FAN))?;
    let history = table.map(|table| model.history(table)).transpose()?;
    let total =
        |rows: &[usize]| rows.iter().map(|row| forecasts.predictions.scores[*row]).sum::<f64>();
    let rows = Vec::from_iter(0..forecasts.tasks.len());
    let mut by_task =
        Vec::from_iter(rows.chunk_by(|a, b| forecasts.tasks[*a] == forecasts.tasks[*b]));
    by_task.sort_by(|a, b| total(b).total_cmp(&total(a)));

    let mut page = Page::new(&format!(
        "The next {} of {}",
        counted(horizon, "step"),
        counted(by_task.len(), "task")
    ));
    if let Some(used) = model.used().and_then(|used| used.process) {
        page.lead(&format!("The forecasts have {}.", process(&used)));
    }
    let shown = &by_task[..by_task.len().min(MOST_TASKS)];
    let earlier =
        |rows: &[usize]| history.as_ref().map_or(&[][..], |all| &all[forecasts.tasks[rows[0]]]);
    let charts =
        Vec::from_iter(shown.iter().map(|rows| fan(model, &forecasts, rows, earlier(rows))));
    let which = if shown.len() < by_task.len() {
        format!(" These are the {MOST_TASKS} largest tasks.")
    } else {
        String::new()
    };
    page.gallery(&charts, &format!("The line is the mean. The dark band holds a target half the time, and the light one nine times in ten.{which}"));
    let line = |rows: &&[usize]| {
        let [first, last] =
            [rows[0], rows[rows.len() - 1]].map(|row| forecasts.spell(forecasts.times[row]));
        vec![
            model.tasks()[forecasts.tasks[rows[0]]].clone(),
            first,
            last,
            number(total(rows) / rows.len() as f64),
        ]
    };
    let header = ["task", "from", "to", "mean forecast"].map(String::from).to_vec();
    crate::text::Grid { header, rows: shown.iter().map(line).collect() }.add_to(&mut page);
    Ok(page)
}

/// The chart of one task's `rows` of the forecasts.
fn fan(model: &Model, forecasts: &Forecasts, rows: &[usize], history: &[(f64, f64)]) -> Figure {
    let (task, all) = (forecasts.tasks[rows[0]], &forecasts.predictions);
    let steps = |row: usize| {
        model.timeline().and_then(|own| own.steps_ahead(task, forecasts.times[row])).unwrap_or(0.0)
    };
    let last = model.timeline().map(|own| forecasts.spell(own.last[task])).unwrap_or_default();
    let mut panel = Panel::new(Axis::linear(format!("steps after {last}")), Axis::linear(""))
        .title(&model.tasks()[task])
        .size(205, 130);
    for lower in [0, 2] {
        let point = |row: &usize| {
            let ends = &all.quantiles[row * FAN.len() + lower..];
            Point::new(steps(*row), all.scores[*row]).between(ends[0], ends[1])
        };
        let line = Series::line(rows.iter().map(point)).color(0);
        panel = panel.series(if rows.len() > 1 { line.band() } else { line });
    }
    let recent = history.iter().copied().filter(|own| own.0 > -(4.0 * rows.len() as f64).max(24.0));
    Figure::new(
        1,
        [if history.is_empty() { panel } else { panel.series(Series::line(recent).black()) }],
    )
}
