//! How much tasks still differ from what a newcomer predicts for them.

use mtrl_family::Support;
use mtrl_linalg::Matrix;
use mtrl_mixed::{Doubt, Model};

use super::examples::{Examples, Expansions};

const LEVEL: f64 = 0.9;
const ENOUGH_ROWS: usize = 1000;
/// The share of the variance is sought up to this, by so many bisections.
const MOST_SHARE: f64 = 30.0;
const BISECTIONS: usize = 6;
/// A newcomer is never taken to explain more than all but this share.
const LEAST_UNEXPLAINED: f64 = 0.03;
/// The share counts as one before any task is seen, as firmly as this many tasks would show it.
const PRIOR_TASKS: f64 = 5.0;

/// The mean and the variance of the tasks' own levels around these `scores`. The variance is the covariance between two
/// halves of each task's rows, which their noise does not enter.
fn levels(examples: &Examples, scores: &Matrix) -> [f64; 2] {
    let (Expansions { slopes, curvatures }, mut first) = (examples.expand(scores), 0);
    let (mut weight, mut sums, mut products) = (0.0, [0.0; 2], 0.0);
    for task in examples.rows.chunk_by(|a, b| a.task == b.task) {
        let rows = first..first + task.len();
        first = rows.end;
        let [even, odd] = [0, 1].map(|half| {
            let [slope, curvature] = [&slopes, &curvatures]
                .map(|all| rows.clone().skip(half).step_by(2).map(|i| all[(i, 0)]).sum::<f64>());
            // Half an event keeps a level finite.
            match examples.likelihood.support() {
                Support::Number => slope / curvature.max(1e-300),
                Support::Count => (slope / (curvature + 0.5)).ln_1p(),
                _ => slope / (curvature + 0.5),
            }
        });
        let own = task.len() as f64 - 1.0;
        (weight, sums, products) = (
            weight + own,
            [sums[0] + own * even, sums[1] + own * odd],
            products + own * even * odd,
        );
    }
    examples.team.add_up([&mut weight, &mut products].into_iter().chain(&mut sums));
    let [even, odd, product] = [sums[0], sums[1], products].map(|sum| sum / f64::max(weight, 1.0));
    [even.midpoint(odd), product - even * odd]
}

/// The variance between tasks around their `held_out` scores, over that around the `shared` mean.
pub(super) fn unexplained(examples: &Examples, held_out: &Matrix, shared: &Matrix) -> f64 {
    let [left, whole] = [held_out, shared].map(|scores| levels(examples, scores)[1]);
    if left < whole && whole > 0.0 { (left / whole).max(LEAST_UNEXPLAINED) } else { 1.0 }
}

/// The doubt under which the intervals hold on tasks with these `held_out` scores. Without a share that is `unexplained`, the
/// newcomer is the shared mean, and so are its intervals.
pub(super) fn doubt(
    model: &Model,
    examples: &Examples,
    derived: &Matrix,
    held_out: &Matrix,
    unexplained: Option<f64>,
) -> Doubt {
    let Some(unexplained) = unexplained else {
        let own = examples.shared_scores().values().first().map(|score| score - held_out[(0, 0)]);
        return Doubt { shift: examples.team.first(own).unwrap_or(0.0), variance_share: 1.0 };
    };
    let shift = if examples.likelihood.support() == Support::Count {
        levels(examples, held_out)[0]
    } else {
        0.0
    };
    let mut predictor = model.predictor();
    let mut coverage = |share: f64| {
        let (mut count, mut inside) = (0.0, 0.0);
        let stride = examples.whole.n_rows.div_ceil(ENOUGH_ROWS);
        for (i, row) in
            examples.rows.iter().enumerate().filter(|own| own.1.turn.is_multiple_of(stride))
        {
            predictor.forecast_shared(examples.inputs(i), derived.band(row.place..row.place + 1));
            predictor.assume(held_out.row(i), Doubt { shift, variance_share: share });
            let weight = row.observation.weight * model.spec().response.unit_weight;
            let Some([lower, upper]) = predictor.interval(LEVEL, Some(weight)) else { break };
            (count, inside) = (
                count + 1.0,
                inside
                    + f64::from(
                        (lower..=upper).contains(&(row.observation.target * examples.unit)),
                    ),
            );
        }
        let [count, inside] = examples.team.sums([count, inside]);
        (count > 0.0).then(|| inside / count)
    };
    // Small counts are covered more often than asked however small the share is, so the search has a floor.
    let mut range = [0.5 * unexplained, MOST_SHARE];
    for _ in 0..BISECTIONS {
        let middle = (range[0] * range[1]).sqrt();
        let Some(found) = coverage(middle) else {
            return Doubt { shift, variance_share: unexplained };
        };
        range[usize::from(found >= LEVEL)] = middle;
    }
    let tasks = examples.whole.n_tasks as f64;
    Doubt {
        shift,
        variance_share: (tasks * (range[0] * range[1]).sqrt() + PRIOR_TASKS)
            / (tasks + PRIOR_TASKS),
    }
}
