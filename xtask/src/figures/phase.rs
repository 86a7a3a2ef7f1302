//! The bottom row of Figure 4: Theorem 7's floor for ITL minus bound (9) for LTL.

use mtrl_plot::{Axis, HeatMap, Panel, Series};
use mtrl_theory::Halfspace;

use super::sheet::{SAMPLES, Sheet, TASKS};

const DIM: usize = 100_000;
const DELTA: f64 = 1e-4;
const MOST_TASKS: f64 = 1e11;

/// The centres of `count` equal steps in the logarithm from 1 to `last`.
fn log_grid(last: f64, count: u32) -> Vec<f64> {
    (0..count).map(|i| last.powf((f64::from(i) + 0.5) / f64::from(count))).collect()
}

/// Adds the diagram for one rank. Its colours are the printed bound's, as in the paper.
pub fn add(sheet: &mut Sheet, rank: usize) -> anyhow::Result<()> {
    let corrected = Halfspace::new(DIM, rank, DELTA);
    let printed = corrected.as_printed(true);
    let (ns, ts) = (log_grid(DIM as f64, 50), log_grid(MOST_TASKS, 44));
    let mut values = Vec::new();
    for (t, n) in ts.iter().flat_map(|t| ns.iter().map(move |n| (*t, *n))) {
        let value = printed.advantage(n, t)?.value;
        sheet.rows += &format!("bounds-{rank},{t:.3e},{n:.3e},{value:.4}\n");
        values.push(value);
    }
    let map = HeatMap::from_fn(&ns, &ts, |i, j| values[j * ns.len() + i]);
    let map = map.diverging().limits(-0.3, 0.3).contours([-1.0, -10.0]);
    let mut panel = Panel::new(Axis::log(SAMPLES), Axis::log(TASKS))
        .title(format!("K = {rank}, d = 10⁵, δ = 10⁻⁴"))
        .size(300, 300)
        .heat_map(map.label("Theorem 7 − bound (9) as printed"));

    for (bounds, name) in [(printed, "printed"), (corrected, "corrected")] {
        let mut points = Vec::new();
        for n in log_grid(DIM as f64, 600) {
            if let Some(t) = bounds.crossing_tasks(n)? {
                sheet.rows += &format!("boundary-{name}-{rank},{t:.3e},{n:.3e},0\n");
                points.push((n, t));
            }
        }
        let visible = points.iter().any(|(_, t)| *t < MOST_TASKS);
        let remark = if visible { "" } else { " (above 10¹¹)" };
        let line = Series::line(points).black().name(format!("zero, {name} bound{remark}"));
        panel = panel.series(if bounds.as_printed { line } else { line.dashed() });
    }
    sheet.panels.push(panel);
    Ok(())
}
