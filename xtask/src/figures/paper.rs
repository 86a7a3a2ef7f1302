//! Figures 1 to 5 of Maurer, Pontil and Romera-Paredes, and two that the paper leaves out.

use mtrl_experiments::Cell;
use mtrl_plot::{Axis, Figure, HeatMap, Panel, Point, Series};

use super::sheet::{Sheet, TASKS};
use super::sweeps::{Grid, Sweeps, ltl_gain, mtl_gain};
use super::{Args, phase};

/// The n at which error is drawn against T: one below the dimension and one above.
pub const SLICES: [usize; 2] = [30, 90];
/// The header over the cells of heat maps.
const HEADER: &str = "panel,tasks,samples,value\n";

pub fn draw(args: &Args, sweeps: &Sweeps) -> anyhow::Result<()> {
    let save = |name, title: &str, columns, header: &str, sheet: Sheet| {
        let suffix = if args.as_printed { " (protocol as printed)" } else { "" };
        let figure = Figure::new(columns, sheet.panels).title(format!("{title}{suffix}"));
        args.save(name, &figure, &format!("{header}{}", sheet.rows))
    };
    // One colour scale serves every difference, so that figures can be compared.
    let gains =
        sweeps.all().flat_map(Grid::cells).flat_map(|cell| [mtl_gain(cell), ltl_gain(cell)]);
    let limit = (20.0 * gains.map(f64::abs).fold(0.01, f64::max)).ceil() / 20.0;
    let difference = |label: &'static str| {
        move |map: HeatMap| {
            let map = map.diverging().limits(-limit, limit).label(label);
            map.boundary(0.0).contours([-0.1, 0.1, 0.2])
        }
    };
    let (mtl, ltl) = (difference("ITL − MTL test error"), difference("ITL − LTL test error"));

    let sheet = Sheet::maps(&sweeps.matched, mtl_gain, mtl);
    save("figure-1", "Multitask against independent learning", 2, HEADER, sheet)?;
    let sheet = Sheet::maps(&sweeps.mismatched, mtl_gain, mtl);
    save("figure-2", "Multitask learning with the wrong rank", 2, HEADER, sheet)?;
    let sheet = Sheet::maps([&sweeps.noisy], mtl_gain, mtl);
    save("figure-3", "Multitask learning with noisy labels", 1, HEADER, sheet)?;

    let mut sheet = Sheet::maps(&sweeps.matched, ltl_gain, ltl);
    [2, 5].into_iter().try_for_each(|rank| phase::add(&mut sheet, rank))?;
    save(
        "figure-4",
        "Transfer to new tasks: experiment (top) and bounds (bottom)",
        2,
        HEADER,
        sheet,
    )?;

    let style = |map: HeatMap| {
        map.limits(0.0, 1.0).label("similarity").contours([0.5, 0.8, 0.9, 0.95, 0.99])
    };
    let sheet = Sheet::maps(&sweeps.matched, |cell| cell.similarity, style);
    save("figure-5", "Similarity of the learned and true dictionaries", 2, HEADER, sheet)?;

    let sheet = Sheet::maps(sweeps.mismatched.iter().chain([&sweeps.noisy]), ltl_gain, ltl);
    save(
        "transfer",
        "Transfer to new tasks with the wrong rank or noisy labels",
        3,
        HEADER,
        sheet,
    )?;
    let header = "panel,tasks,samples,learner,error,standard_error\n";
    save(
        "oracle",
        "Error against tasks, with bands of two standard errors",
        2,
        header,
        slices(sweeps),
    )
}

/// Every learner's error against T, at each n of `SLICES`.
fn slices(sweeps: &Sweeps) -> Sheet {
    type Measure = fn(&Cell) -> (f64, Option<f64>);
    let learners: [(&str, Measure); 4] = [
        ("ITL", |cell| (cell.itl_error, cell.itl_sd)),
        ("MTL", |cell| (cell.mtl_error, cell.mtl_sd)),
        ("LTL", |cell| (cell.ltl_error, cell.ltl_sd)),
        ("oracle", |cell| (cell.oracle_error, cell.oracle_sd)),
    ];
    let mut sheet = Sheet::default();
    for (n, grid) in SLICES.iter().flat_map(|n| sweeps.matched.iter().map(move |grid| (*n, grid))) {
        let mut panel =
            Panel::new(Axis::linear(TASKS), Axis::linear("test error").range(0.0, 0.42))
                .title(format!("{}, n = {n}", grid.title))
                .size(340, 220);
        for (name, measure) in learners {
            let points = grid.cells().filter(|cell| cell.samples == n).map(|cell| {
                let (error, spread) = measure(cell);
                let standard_error = spread.unwrap_or(0.0) / (cell.trials as f64).sqrt();
                let place = format!("{},{},{n}", grid.name, cell.tasks);
                sheet.rows += &format!("{place},{name},{error:.5},{standard_error:.5}\n");
                Point::new(cell.tasks as f64, error).error(2.0 * standard_error)
            });
            let line = Series::line(points).band().name(name);
            panel = panel.series(if name == "oracle" { line.black().dashed() } else { line });
        }
        sheet.panels.push(panel);
    }
    sheet
}
