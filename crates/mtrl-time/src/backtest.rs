//! Each member's share in a forecast, from how it forecast the latest rows.

use crate::member::{Member, Task};
use crate::population::Row;

const ORIGINS: usize = 12;
/// The steps ahead that count.
const HORIZON: usize = 8;
/// So many tasks are enough to tell.
const MOST_TASKS: usize = 200;
/// A share falls with this power of the error: one that is 2% larger halves it. Members that are alike are averaged.
const SHARPNESS: f64 = 30.0;
/// A member with less than this share of the best one's weight is dropped.
const NEGLIGIBLE: f64 = 0.05;

/// Sets the weights of `members` that have had no rows yet.
pub(crate) fn weigh(members: &mut Vec<Member>, tasks: &[Task<'_>]) {
    if members.len() < 2 {
        return;
    }
    let mut tasks = tasks.to_vec();
    tasks.sort_by(|a, b| a.level.total_cmp(&b.level));
    let tasks = Vec::from_iter(tasks.iter().copied().step_by(tasks.len().div_ceil(MOST_TASKS)));
    let windows = windows(&tasks);
    let errors = Vec::from_iter(
        members.iter().map(|member| error(member.clone(), &tasks, &windows).max(1e-100)),
    );
    let least = errors.iter().copied().fold(f64::INFINITY, f64::min);
    members.iter_mut().zip(errors).for_each(|(member, error)| {
        member.weight = if error > least { (least / error).powf(SHARPNESS) } else { 1.0 }
    });
    members.retain(|member| member.weight > NEGLIGIBLE);
    let total: f64 = members.iter().map(|member| member.weight).sum();
    members.iter_mut().for_each(|member| member.weight /= total);
}

/// Each origin, and the last position that is forecast from it. The first third of the steps is never forecast.
fn windows(tasks: &[Task<'_>]) -> Vec<[f64; 2]> {
    let mut steps =
        Vec::from_iter(tasks.iter().flat_map(|task| &task.series.positions).map(|own| own.ceil()));
    steps.sort_unstable_by(f64::total_cmp);
    steps.dedup();
    let horizon = (steps.len() / 5).clamp(1, HORIZON);
    let origins =
        (1..=ORIGINS).rev().filter_map(|k| steps.len().checked_sub(1 + k * horizon.div_ceil(2)));
    origins
        .filter(|own| *own >= (steps.len() / 3).max(1))
        .map(|own| [steps[own], steps[(own + horizon).min(steps.len() - 1)]])
        .collect()
}

/// The sum over the tasks of each one's root mean squared error, in units of its usual step.
fn error(mut member: Member, tasks: &[Task<'_>], windows: &[[f64; 2]]) -> f64 {
    let (mut sums, mut seen) = (vec![(0.0, 0.0); tasks.len()], f64::MIN);
    for [origin, end] in windows {
        let parts = Vec::from_iter(tasks.iter().map(|task| task.series.between(seen, *origin)));
        member.advance(&Vec::from_iter(
            tasks.iter().zip(&parts).map(|(task, series)| Task { series, ..*task }),
        ));
        seen = *origin;
        for (Task { place, level, series }, (squares, count)) in tasks.iter().zip(&mut sums) {
            let ahead = series.between(*origin, *end);
            for i in (0..ahead.len()).step_by(ahead.len().div_ceil(2 * HORIZON).max(1)) {
                let Some((belief, _)) = member.forecast(
                    *place,
                    *level,
                    Row {
                        position: ahead.positions[i],
                        value: 0.0,
                        weight: 1.0,
                        columns: ahead.columns.row(i),
                    },
                ) else {
                    break;
                };
                *squares += (member.transform.mean(belief, *level) - ahead.targets[i]).powi(2);
                *count += 1.0;
            }
        }
    }
    let scaled = tasks.iter().zip(sums).map(|(task, (squares, count)): (_, (f64, f64))| {
        (squares / count).sqrt() / task.series.usual_step()
    });
    scaled.filter(|own| own.is_finite()).sum()
}
