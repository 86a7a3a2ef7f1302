//! What `mtrl plan DATA` shows.

use mtrl_evaluate::{Growth, SizedError};
use mtrl_plot::{Axis, Figure, Page, Panel, Point, Series};

use crate::text::{Grid, mean_count, number};

const MARK: &str =
    "* is extrapolated. ± is the standard error of the difference from the largest measured size.";

/// The distinct `values`, ascending.
fn ascending(values: impl Iterator<Item = f64>) -> Vec<String> {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    let mut names: Vec<String> = values.into_iter().map(mean_count).collect();
    names.dedup();
    names
}

/// The errors, with a row for each number of tasks and a column for each number of rows.
fn grid(growth: &Growth) -> Grid {
    // Sizes with the same share of the rows differ a little in their mean, by rounding.
    let whole = growth.map[0].rows_per_task;
    let share = |own: &SizedError| (own.rows_per_task / whole).log2().round() as i32;
    let mut shares: Vec<i32> = growth.map.iter().map(share).collect();
    shares.sort_unstable();
    shares.dedup();
    let heading = |wanted: &i32| {
        let first = growth.map.iter().find(|own| share(own) == *wanted);
        first.map(|own| format!("{} rows", mean_count(own.rows_per_task))).unwrap_or_default()
    };
    let cell = |own: &SizedError| match (own.extrapolated, own.standard_error > 0.0) {
        (is_extrapolated, true) => {
            format!(
                "{} ± {}{}",
                number(own.error),
                number(own.standard_error),
                if is_extrapolated { " *" } else { "" }
            )
        }
        (is_extrapolated, false) => number(own.error) + if is_extrapolated { " *" } else { "" },
    };
    let row = |tasks: String| {
        let at = |wanted: &i32| {
            growth.map.iter().find(|own| mean_count(own.tasks) == tasks && share(own) == *wanted)
        };
        let cells: Vec<String> =
            shares.iter().map(|wanted| at(wanted).map(cell).unwrap_or_default()).collect();
        [vec![tasks], cells].concat()
    };
    Grid {
        header: ["tasks".to_owned()].into_iter().chain(shares.iter().map(heading)).collect(),
        rows: ascending(growth.map.iter().map(|own| own.tasks)).into_iter().map(row).collect(),
    }
}

/// The advice and the map, for a terminal.
pub fn growth_text(growth: &Growth) -> String {
    let title =
        format!("The {} of {}, by tasks and rows for each", growth.measure.label(), growth.model);
    format!(
        "{}\n\n{title}\n{}\n{MARK}\n\n{}",
        growth.summary,
        grid(growth).text(),
        growth.notes.join("\n")
    )
}

/// The same as a page. `name` is the table's.
pub fn growth_page(name: Option<&str>, growth: &Growth) -> Page {
    let mut page =
        Page::new(&format!("More tasks or more rows for {}?", name.unwrap_or("this table")));
    page.lead(&growth.summary).paragraph(&format!(
        "The {} model was fitted on parts of the table, with fewer tasks or with fewer rows for each, \
         and every part was scored on the same held-out rows. Both ways of doubling take the same \
         number of new rows. The error is that on tasks which have rows; a task with none gains only \
         from what the tasks share.",
        growth.model
    ));
    let whole = growth.map[0];
    let along_rows = |own: &&SizedError| own.tasks == whole.tasks;
    let along_tasks = |own: &&SizedError| own.rows_per_task == whole.rows_per_task;
    let figures = [
        curve(
            growth,
            "rows for each task",
            growth.map.iter().filter(along_rows).map(|own| (own.rows_per_task, own)),
        ),
        curve(growth, "tasks", growth.map.iter().filter(along_tasks).map(|own| (own.tasks, own))),
    ];
    page.gallery(&figures, "The dashed step is extrapolated. Bars reach one standard error.");
    page.heading(&format!("The {} by tasks and rows", growth.measure.label()));
    grid(growth).add_to(&mut page);
    page.paragraph(MARK).heading("Notes").list(&growth.notes);
    page
}

fn curve<'a>(
    growth: &Growth,
    label: &str,
    sizes: impl Iterator<Item = (f64, &'a SizedError)>,
) -> Figure {
    let mut sizes: Vec<_> = sizes.collect();
    sizes.sort_by(|a, b| a.0.total_cmp(&b.0));
    let point = |(x, own): &(f64, &SizedError)| Point::new(*x, own.error).error(own.standard_error);
    let measured = sizes.iter().filter(|own| !own.1.extrapolated).count();
    // Both figures have one scale, so that their slopes can be compared.
    let ends = growth.map.iter().filter(|own| {
        own.tasks == growth.map[0].tasks || own.rows_per_task == growth.map[0].rows_per_task
    });
    let low = ends.clone().map(|own| own.error - own.standard_error).fold(f64::INFINITY, f64::min);
    let high = ends.map(|own| own.error + own.standard_error).fold(0.0, f64::max);
    let error = Axis::linear(growth.measure.label())
        .range(low - 0.05 * (high - low), high + 0.05 * (high - low));
    let panel = Panel::new(
        Axis::log(label).ticks(sizes.iter().map(|own| (10.0 * own.0).round() / 10.0)),
        error,
    )
    .series(Series::line(sizes[..measured].iter().map(point)).markers().color(0).name("measured"))
    .series(
        Series::line(sizes[measured - 1..].iter().map(point))
            .dashed()
            .color(1)
            .name("extrapolated"),
    );
    Figure::new(1, [panel.size(250, 190)])
}
