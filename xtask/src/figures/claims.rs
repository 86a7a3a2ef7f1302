//! The measurements that docs/figures.md sets beside the paper's claims.

use std::io::{self, Write};

use mtrl_experiments::Cell;

use super::paper::SLICES;
use super::sweeps::{Grid, Sweeps, ltl_gain, mtl_gain};

/// Prints Markdown tables.
pub fn print(out: &mut impl Write, sweeps: &Sweeps) -> io::Result<()> {
    writeln!(
        out,
        "| Sweep | Cells where MTL wins | Mean ITL − MTL | Largest, at (T, n) \
         | Cells where LTL wins | Mean ITL − LTL | Training error: mean, worst cell |"
    )?;
    writeln!(out, "|---|---|---|---|---|---|---|")?;
    for grid in sweeps.all() {
        let wins = |gain: fn(&Cell) -> f64| {
            let share = mean(grid, |cell| f64::from(gain(cell) > 0.0));
            format!("{:.1}% | {:.3}", 100.0 * share, mean(grid, gain))
        };
        let (mtl, ltl, train) = (wins(mtl_gain), wins(ltl_gain), |cell: &Cell| cell.train_error);
        let (best, usual, worst) =
            (largest(grid, mtl_gain), mean(grid, train), largest(grid, train));
        writeln!(out, "| {} | {mtl} | {best} | {ltl} | {usual:.3}, {worst} |", grid.title)?;
    }

    writeln!(out, "\n| Sweep | n | T | ITL | MTL | LTL | Oracle | Similarity |")?;
    writeln!(out, "|---|---|---|---|---|---|---|---|")?;
    for grid in &sweeps.matched {
        for cell in [10, 50, 150].iter().filter_map(|tasks| grid.cell(*tasks, SLICES[0])) {
            let Cell { itl_error, mtl_error, ltl_error, oracle_error, similarity, .. } = *cell;
            let values = [itl_error, mtl_error, ltl_error, oracle_error, similarity];
            let values = values.map(|value| format!("{value:.3}")).join(" | ");
            writeln!(out, "| {} | {} | {} | {values} |", grid.title, cell.samples, cell.tasks)?;
        }
    }

    let total = |count: fn(&Cell) -> usize| sweeps.all().flat_map(Grid::cells).map(count).sum();
    let (unconverged, trials): (usize, usize) = (total(|c| c.unconverged), total(|c| c.trials));
    writeln!(out, "\nA fit stopped short of its tolerance in {unconverged} of {trials} trials.")
}

fn mean(grid: &Grid, value: impl Fn(&Cell) -> f64) -> f64 {
    grid.cells().map(value).sum::<f64>() / grid.cells().count() as f64
}

fn largest(grid: &Grid, value: impl Fn(&Cell) -> f64) -> String {
    let cell = grid.cells().max_by(|a, b| value(a).total_cmp(&value(b)));
    cell.map_or(String::new(), |c| format!("{:.3} at ({}, {})", value(c), c.tasks, c.samples))
}
