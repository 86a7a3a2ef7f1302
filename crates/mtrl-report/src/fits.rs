//! A model beside rows: a few tasks' fits, the residuals, and whether its uncertainty is honest.

use mtrl_evaluate::{Checks, Profile, ProfilePoint, Review};
use mtrl_plot::{Axis, Figure, Page, Panel, Point, Series};

use crate::effects::{is_calendar, position};
use crate::text::{Grid, counted, short};

const MOST_DOTS: usize = 1500;

pub(crate) fn add_sections(page: &mut Page, review: &Review) {
    page.heading("A few tasks").paragraph(
        "Dots are a task's rows, and each line joins one model's predictions for them. The pooled \
         model is the same for every task, and the lone one has seen only this task's rows. This \
         model lies near the pooled one where a task has few rows, and near the lone one where it has \
         many.",
    );
    let figures: Vec<Figure> = review.profiles.iter().map(|own| profile(review, own)).collect();
    page.gallery(&figures, "From a task with few rows to the one with most. Other columns differ from row to row, which makes a line jump.");
    checks(page, &review.checks);
}

fn profile(review: &Review, profile: &Profile) -> Figure {
    let (label, is_date) =
        review.axis.as_ref().map_or(("row, by pooled prediction", false), |own| (&own.0, own.1));
    let in_years = is_calendar(is_date, profile.points.last().map_or(0.0, |own| own.x));
    let points = |value: fn(&ProfilePoint) -> f64| {
        profile.points.iter().map(move |own| (position(own.x, in_years), value(own)))
    };
    let panel = Panel::new(Axis::linear(short(label)), Axis::linear(short(&review.quantity)))
        .title(format!("{} ({})", short(&profile.task), counted(profile.rows, "row")))
        .series(Series::scatter(points(|own| own.target)).black())
        .series(Series::line(points(|own| own.pooled)).color(2).dashed().name("pooled"))
        .series(Series::line(points(|own| own.lone)).color(1).dashed().name("lone"))
        .series(Series::line(points(|own| own.own)).color(0).name("this model"));
    Figure::new(1, [panel.size(215, 150)])
}

fn checks(page: &mut Page, checks: &Checks) {
    let rows = match checks.held_out {
        true => "These rows were held out of a fit to the other three quarters of the table.",
        false => "If the model was fitted on these rows, they flatter it.",
    };
    if !checks.residuals.is_empty() {
        let dots = checks.residuals.iter().step_by(checks.residuals.len().div_ceil(MOST_DOTS));
        let panel = Panel::new(Axis::linear("prediction"), Axis::linear("target less prediction"));
        let panel = panel.series(Series::scatter(dots.map(|[x, y]| (*x, *y)))).rule_y(0.0);
        page.heading("Residuals").paragraph(rows).figure(
            &Figure::new(1, [panel.size(320, 220)]),
            "The dots should lie evenly around zero. A bend means a missed curve; a fan is natural for \
             counts, and otherwise means noise that grows with the prediction.",
        );
    }
    if !checks.coverage.is_empty() {
        page.heading("Coverage").paragraph(
            "An interval should hold the share of the targets that it claims. One for counts holds \
             more, since its ends are whole numbers.",
        );
        let percent = |share: f64| Some(format!("{:.1}%", 100.0 * share));
        Grid::new(
            &checks.coverage,
            &[("claimed", &|own| percent(own[0])), ("held", &|own| percent(own[1]))],
        )
        .add_to(page);
    }
    if !checks.calibration.is_empty() {
        let top = checks
            .calibration
            .iter()
            .fold(0.0, |top: f64, [said, seen, _]| top.max(*said).max(*seen));
        let dots = checks
            .calibration
            .iter()
            .map(|[said, seen, error]| Point::new(*said, *seen).error(2.0 * error));
        let panel = Panel::new(Axis::linear("predicted chance"), Axis::linear("observed share"))
            .series(Series::line([(0.0, 0.0), (top, top)]).black().dashed())
            .series(Series::scatter(dots).color(0));
        page.heading("Calibration").paragraph(rows).figure(
            &Figure::new(1, [panel.size(260, 240)]),
            "Rows are grouped by their predicted chance. If the chances are honest, the dots lie on the \
             line, within their bars of two standard errors.",
        );
    }
}
