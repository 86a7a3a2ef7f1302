//! Measured replace-one stability against n and T, beside the bound.

use mtrl_data::{Environment, EnvironmentKind};
use mtrl_experiments::ReplaceOne;
use mtrl_plot::{Axis, Figure, Panel, Series};

use super::Args;
use super::sheet::{SAMPLES, TASKS};

const DIM: usize = 10;
const NOISE: f64 = 0.5;
const SIZES: [usize; 7] = [5, 10, 20, 40, 80, 160, 320];
/// The size that a panel holds fixed.
const FIXED: usize = 40;
/// Rows of each task that serve as replacements and probes.
const HELD_OUT: usize = 20;

/// The bound, the frozen fit's figure and the full model's, each a mean over trials.
fn cell(args: &Args, tasks: usize, samples: usize) -> anyhow::Result<[f64; 3]> {
    let (trials, replacements) = if args.quick { (1, 10) } else { (10, 50) };
    let mut means = [0.0; 3];
    for trial in 0..trials {
        let seed = args.compute.seed.wrapping_mul(trials).wrapping_add(trial);
        let world = Environment::new(EnvironmentKind::Offset, DIM, 0, NOISE, seed)?;
        let rows = world.sample(0..tasks, samples + HELD_OUT, 0)?;
        let held: Vec<_> =
            (0..rows.n_rows()).map(|i| i % (samples + HELD_OUT) < HELD_OUT).collect();
        let probe = ReplaceOne::new(1.0, 0.01).radius(2.0).replacements(replacements).seed(seed);
        let measured = probe.measure(&rows, &held, |_| true)?;
        anyhow::ensure!(measured.converged, "a fit at T = {tasks}, n = {samples} did not converge");
        for (mean, value) in means.iter_mut().zip([measured.bound, measured.frozen, measured.full])
        {
            *mean += value / trials as f64;
        }
    }
    Ok(means)
}

pub fn draw(args: &Args) -> anyhow::Result<()> {
    let mut csv = String::from("panel,tasks,samples,bound,frozen,full\n");
    let mut panels = Vec::new();
    for (varied, label, fixed) in [("samples", SAMPLES, "T"), ("tasks", TASKS, "n")] {
        let mut cells = Vec::new();
        for size in SIZES {
            let (tasks, samples) = if varied == "tasks" { (size, FIXED) } else { (FIXED, size) };
            let values @ [bound, frozen, full] = cell(args, tasks, samples)?;
            csv += &format!("{varied},{tasks},{samples},{bound:.3e},{frozen:.3e},{full:.3e}\n");
            cells.push((size as f64, values));
        }
        let line = |i: usize| Series::line(cells.iter().map(|(size, values)| (*size, values[i])));
        let x = Axis::log(label).ticks(SIZES.map(|size| size as f64));
        let panel = Panel::new(x, Axis::log("largest change in the loss").range(1e-3, 1e3))
            .title(format!("{fixed} = {FIXED}, d = {DIM}"))
            .series(line(0).color(0).dashed().name("bound, weights frozen"))
            .series(line(1).color(0).markers().name("measured, weights frozen"))
            .series(line(2).color(1).markers().name("measured, full model (no bound)"));
        panels.push(panel);
    }
    let figure = Figure::new(2, panels).title("Replace-one stability of the shared-offset model");
    args.save("stability", &figure, &csv)
}
