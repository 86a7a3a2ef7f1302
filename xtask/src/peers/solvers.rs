//! Two solvers against Python, on simulated data that both sides hold in memory.

#[path = "../../../benches/support/mod.rs"]
mod support;

use anyhow::Context;
use mtrl_data::{Environment, EnvironmentKind, Matrix, Tasks};
use mtrl_opt::{GroupLasso, Loss, Options};
use support::{MARGIN, RANK, fit_cell, median_seconds, over_seeds, paper_cell};

use super::Row;
use crate::process::{Bench, in_turns};

const TOLERANCE: f64 = 1e-6;

/// 1,000 rows of 500 features, each correlated 0.5 with the next, and 50 tasks that use 25 of them.
fn wide_table() -> anyhow::Result<Tasks> {
    let (rows, dim, count) = (1000, 500, 50);
    let environment = Environment::new(EnvironmentKind::Support, dim, 25, 0.0, 0)?;
    let (mut inputs, noise): (Matrix, _) =
        (environment.sample(0..1, rows, 0)?.inputs().clone(), environment.sample(0..1, rows, 1)?);
    for (i, j) in (0..rows).flat_map(|i| (1..dim).map(move |j| (i, j))) {
        inputs[(i, j)] = 0.5 * inputs[(i, j - 1)] + 0.75f64.sqrt() * inputs[(i, j)];
    }
    let mut targets = Vec::new();
    for t in 0..count {
        let task = environment.task(t);
        targets.extend((0..rows).map(|i| task.score(inputs.row(i)) + 2.0 * noise.inputs()[(i, t)]));
    }
    Ok(Tasks::indexed(
        inputs,
        (0..rows * count).map(|i| (i % rows) as u32).collect(),
        targets,
        &vec![rows; count],
    )?)
}

pub fn group_lasso(bench: &Bench) -> anyhow::Result<Vec<Row>> {
    let (tasks, options) = (wide_table()?, Options::new(Loss::Squared).tolerance(TOLERANCE));
    let largest = GroupLasso::largest_penalty(&tasks, &options)?;
    let penalties: Vec<f64> =
        (0..20).map(|step| largest * 0.01f64.powf(f64::from(step) / 19.0)).collect();
    bench.write_raw("inputs", tasks.inputs().values())?;
    bench.write_raw("targets", tasks.targets())?;
    let alphas: Vec<String> = penalties
        .iter()
        .map(|penalty| (penalty * (tasks.n_tasks() as f64).sqrt()).to_string())
        .collect();
    let arguments =
        format!("inputs targets {} {TOLERANCE} {}", tasks.inputs().n_rows(), alphas.join(" "));
    let [theirs, their_objective, their_gap] =
        bench.python("multitask_lasso.py", ("sklearn", "scikit-learn"), &arguments)?;

    // Its own rule stops scikit-learn short of the tolerance, so aim at the gap that it reached.
    let null = 0.5 * tasks.targets().iter().map(|y| y * y).sum::<f64>() / tasks.n_rows() as f64;
    let options = options.tolerance(their_gap / null);
    let fits = GroupLasso::path(&tasks, &penalties, &options)?;
    let gap = fits.iter().filter_map(|fit| fit.report.duality_gap).fold(0.0, f64::max);
    let objective = fits.last().context("the path is empty")?.report.objective;
    Ok(vec![Row {
        work: "`group-lasso`, 20-step path on 1,000 × 500 × 50, in-process".into(),
        against: "scikit-learn",
        seconds: [median_seconds(3, || GroupLasso::path(&tasks, &penalties, &options)), theirs],
        quality: format!(
            "largest gap {gap:.1e}, {their_gap:.1e}; last objective {objective:.6}, {their_objective:.6}"
        ),
        fair: gap <= 1.001 * their_gap && (objective - their_objective).abs() <= their_gap,
    }])
}

pub fn hinge(bench: &Bench) -> anyhow::Result<Vec<Row>> {
    let (tasks, cost) = (paper_cell(0), over_seeds());
    bench.write_raw("inputs", tasks.inputs().values())?;
    bench.write_raw("targets", tasks.targets())?;
    let arguments =
        format!("inputs targets {} {} {RANK} {MARGIN}", tasks.n_tasks(), tasks.task(0).len());
    let mut their_objective = f64::NAN;
    let seconds = in_turns(9, || {
        let theirs;
        [theirs, their_objective] =
            bench.python("hinge_dictionary.py", ("numpy", "numpy"), &arguments)?;
        Ok([median_seconds(41, || fit_cell(&tasks, None)), theirs])
    })?;
    let objective = fit_cell(&tasks, None).report.objective;
    Ok(vec![Row {
        work: format!("Hinge dictionary, d = 50, K = 5, T = n = 80, in-process ({cost})"),
        against: "NumPy",
        seconds,
        quality: format!("objective {objective:.4}, {their_objective:.4}"),
        fair: objective - their_objective <= 1e-3 && cost.excess <= 1e-3,
    }])
}
