//! The page that `mtrl evaluate --report` writes.

use std::sync::Arc;

use mtrl_evaluate::{Checks, Comparison, Error, Evaluation, Finding, Review};
use mtrl_model::{Model, Observer, Roles, SettingError, Table};
use mtrl_plot::{Axis, Figure, Page, Panel, Point, Series};

use super::tables;
use crate::Inspection;
use crate::text::counted;

const MOST_HURT: usize = 50;

/// The page on an `evaluation` of `table`, which is called `name`. The verdict's model is fitted again,
/// on the whole table for its effects and on a part of it for the checks.
pub fn evaluation_page(
    name: Option<&str>,
    evaluation: &Evaluation,
    table: &Table,
    roles: &Roles,
    observer: Option<Arc<dyn Observer>>,
) -> Result<Page, Error> {
    let settings = evaluation.settings.iter().find(|settings| settings.model == evaluation.model);
    let settings =
        settings.ok_or(SettingError::Conflict("the verdict is on none of the models"))?;
    let fitted = Model::fit(table.clone(), roles, settings, observer.clone())?;
    let mut review = Review::new(&fitted.model, table, observer.clone())?;
    review.checks = Checks::held_out(table, roles, settings, observer)?.unwrap_or(review.checks);
    let inspection = Inspection::new(&fitted.model);

    let mut page = Page::new(&format!("Does sharing help on {}?", name.unwrap_or("this table")));
    page.lead(&evaluation.summary);
    inspection.add_findings(&mut page);
    add_comparisons(&mut page, evaluation);
    let hurt = evaluation.by_task.iter().filter(|task| task.gain.finding == Finding::Hurts);
    inspection.add_details(
        &mut page,
        Some(&review),
        &hurt.map(|task| task.task.as_str()).collect::<Vec<_>>(),
    );

    let unfinished = "The fit to the whole table did not converge.";
    let notes: Vec<String> = (evaluation.notes.iter().cloned())
        .chain((!fitted.report.converged).then(|| unfinished.to_owned()))
        .chain(inspection.notes())
        .chain(evaluation.notices.iter().map(|notice| format!("Reading the table: {notice}.")))
        .collect();
    if !notes.is_empty() {
        page.heading("Notes").list(notes);
    }
    Ok(page)
}

fn add_comparisons(page: &mut Page, evaluation: &Evaluation) {
    page.heading("How it was measured").paragraph(&format!(
        "The table has {} in {}. The independent model fits each task alone, and the pooled model \
         fits all tasks as one. A gain is the fall in {}, ± one standard error of the paired \
         difference, clustered by task. It counts from 2%, if its 95% interval is above zero.",
        counted(evaluation.rows, "target"),
        counted(evaluation.tasks, "task"),
        evaluation.measure.label()
    ));
    if let Some((sentence, grid)) = evaluation.forecasts.as_ref().map(tables::backtest) {
        grid.add_to(page.heading("Forecasts").paragraph(&sentence));
    }
    if let Some(known) = &evaluation.known_tasks {
        comparison(page.heading("Known tasks"), known, evaluation);
    }
    if let Some(new) = &evaluation.new_tasks {
        comparison(page.heading("New tasks"), new, evaluation);
    }
    if evaluation.curve.len() > 1 {
        curve(page.heading("Error against rows per new task"), evaluation);
    }
    hurt(page.heading("Tasks that sharing hurt"), evaluation);
    if !evaluation.certificates.is_empty() {
        page.heading("Certificates").paragraph(
            "A certificate is a limit on the error rate that follows from the held-out errors by \
             probability theory alone, whether or not the model is right.",
        );
        page.paragraph(&tables::certified(evaluation));
        page.list(evaluation.certificates.iter().map(tables::claim));
    }
    if let Some((title, lines)) = evaluation.training_bounds.as_ref().map(tables::training_bounds) {
        page.heading("Bounds from the training rows").paragraph(title).list(lines);
    }
}

fn comparison(page: &mut Page, comparison: &Comparison, evaluation: &Evaluation) {
    page.paragraph(&tables::scope(comparison));
    tables::comparison(comparison, evaluation.measure).add_to(page);
    let gains = || {
        let models = comparison.models.iter().enumerate();
        models.filter_map(|(m, result)| Some((m, result.model.name(), result.over_independent?)))
    };
    let names = Axis::categories("", gains().map(|(_, name, _)| name));
    let mut panel = Panel::new(Axis::linear("gain over independent (%)"), names).rule_x(0.0);
    for (line, (m, _, gain)) in gains().enumerate() {
        let reach = gain.interval.map_or(0.0, |[lower, upper]| 50.0 * (upper - lower));
        let point = Point::new(100.0 * gain.relative, line as f64).error(reach);
        panel = panel.series(Series::scatter([point]).color(m));
    }
    let panel = panel.size(280, 20 + 26 * gains().count() as u32);
    page.figure(&Figure::new(1, [panel]), "Bars are 95% intervals.");
}

fn curve(page: &mut Page, evaluation: &Evaluation) {
    let sizes = evaluation.curve.iter().map(|point| crate::text::mean_count(point.rows_per_task));
    let rows = Axis::categories("rows per new task", sizes);
    let mut panel = Panel::new(rows, Axis::linear(evaluation.measure.label())).size(330, 230);
    for (m, settings) in evaluation.settings.iter().enumerate() {
        let points = evaluation.curve.iter().enumerate().map(|(place, point)| {
            let result = &point.models[m];
            Point::new(place as f64, result.error).error(result.standard_error.unwrap_or(0.0))
        });
        panel = panel.series(Series::line(points).markers().band().name(settings.model.name()));
    }
    page.figure(
        &Figure::new(1, [panel]),
        "Every point scores the same rows, and bands reach one standard error. Tuned penalties \
         of independent are scaled to the number of rows; other models adapt as with mtrl adapt.",
    );
    tables::curve(evaluation).add_to(page);
}

fn hurt(page: &mut Page, evaluation: &Evaluation) {
    let (sentence, grid) = tables::hurt(evaluation, MOST_HURT);
    page.paragraph(&sentence);
    if let Some(grid) = grid {
        grid.add_to(page);
    }
}
