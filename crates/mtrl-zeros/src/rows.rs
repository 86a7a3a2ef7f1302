//! The rows as each of the two models sees them.

use mtrl_data::{Error, Tasks};
use mtrl_family::{Likelihood, Normal, nodes};

/// No zero is taken to be surer than this to come from one model.
const SUREST: f64 = 1.0 - 1e-9;

/// The rows for the model of zeros. `rival` gives, for a row's place, the chance that the other model makes a zero there.
pub fn zeros_rows(tasks: &Tasks, rival: impl Fn(usize) -> f64) -> Result<Tasks, Error> {
    let leaning = |rival: f64| (1.0 - rival) / (1.0 + rival);
    let target =
        |(i, y): (usize, &f64)| if *y == 0.0 { leaning(rival(i).min(SUREST)) } else { -1.0 };
    tasks.with_targets(tasks.targets().iter().enumerate().map(target).collect())
}

/// The rows for the model of sizes under inflation, with `rival` as in [`zeros_rows`].
pub fn inflated_rows(tasks: &Tasks, rival: impl Fn(usize) -> f64) -> Result<Tasks, Error> {
    let target = |(i, y): (usize, &f64)| if *y == 0.0 { -rival(i).min(SUREST) } else { *y };
    tasks.with_targets(tasks.targets().iter().enumerate().map(target).collect())
}

/// The rows for the model of sizes behind a hurdle. A task may be left with none.
pub fn positive_rows(tasks: &Tasks) -> Tasks {
    tasks.subset(0..tasks.n_tasks(), |_, i| tasks.targets()[i] != 0.0)
}

/// The chance that a count with this `score` and this exposure is zero by itself.
pub fn chance_of_zero(likelihood: &Likelihood, score: Normal, exposure: f64) -> f64 {
    let deviation = score.variance.sqrt();
    let given = |point: f64| likelihood.log_zero(score.mean + deviation * point, exposure).exp();
    nodes(2.0 * deviation).iter().map(|node| node.weight * given(node.point)).sum()
}
