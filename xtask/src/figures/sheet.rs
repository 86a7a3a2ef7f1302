//! The panels of one figure, with the numbers behind them.

use mtrl_experiments::Cell;
use mtrl_plot::{Axis, HeatMap, Panel};

use super::sweeps::Grid;

pub const SAMPLES: &str = "rows per task, n";
pub const TASKS: &str = "tasks, T";

/// Panels, and the CSV rows behind them.
#[derive(Default)]
pub struct Sheet {
    pub panels: Vec<Panel>,
    pub rows: String,
}

impl Sheet {
    /// A heat map of `value` for each grid.
    pub fn maps<'a>(
        grids: impl IntoIterator<Item = &'a Grid>,
        value: fn(&Cell) -> f64,
        style: impl Fn(HeatMap) -> HeatMap,
    ) -> Self {
        let mut sheet = Self::default();
        for grid in grids {
            let (ns, ts) = (grid.sizes(|cell| cell.samples), grid.sizes(|cell| cell.tasks));
            let [xs, ys] = [&ns, &ts].map(|sizes| Vec::from_iter(sizes.iter().map(|s| *s as f64)));
            let map =
                HeatMap::from_fn(&xs, &ys, |i, j| grid.cell(ts[j], ns[i]).map_or(f64::NAN, value));
            let axis = |label| Axis::linear(label).ticks((1..=6).map(|k| f64::from(25 * k)));
            let panel = Panel::new(axis(SAMPLES), axis(TASKS)).title(&grid.title).size(300, 300);
            sheet.panels.push(panel.heat_map(style(map)));
            for cell in grid.cells() {
                sheet.rows +=
                    &format!("{},{},{},{:.5}\n", grid.name, cell.tasks, cell.samples, value(cell));
            }
        }
        sheet
    }
}
