//! The settings that a search may move, and the values that it may give them.

use mtrl_data::Tasks;
use mtrl_opt::{GroupLasso, Kernel, Loss, Trace};

use super::learner::Context;
use crate::error::Error;
use crate::limits::DEFAULT_LAYERS;
use crate::names::{Activation, Family};
use crate::settings::family::Setting;
use crate::settings::values::Settings;

const RANKS: [usize; 12] = [1, 2, 3, 4, 6, 8, 11, 16, 22, 32, 45, 64];

/// One open setting: a ladder of values, and the rung to start on.
pub(super) struct Axis {
    pub values: Vec<f64>,
    pub start: usize,
    /// Rungs in a step of the first sweep. Later sweeps take one.
    pub stride: usize,
    /// Steps without gain before a direction is given up.
    pub patience: usize,
    pub set: fn(&mut Settings, f64),
}

impl Axis {
    /// `centre` times the powers of `ratio` up to `rungs` each way, to two significant digits.
    fn geometric(centre: f64, ratio: f64, rungs: i32, set: fn(&mut Settings, f64)) -> Self {
        let rounded = |value: f64| format!("{value:.1e}").parse().unwrap_or(value);
        let values = (-rungs..=rungs)
            .map(|rung| rounded(centre.clamp(1e-90, 1e90) * ratio.powi(rung)))
            .collect();
        Self { values, start: rungs as usize, stride: 2, patience: 1, set }
    }

    fn ranks(least: usize, start: usize, most: usize) -> Self {
        let most = most.clamp(least, RANKS[RANKS.len() - 1]);
        let values: Vec<f64> = RANKS
            .into_iter()
            .filter(|rank| (least..most).contains(rank))
            .chain([most])
            .map(|rank| rank as f64)
            .collect();
        let start = values.iter().rposition(|rank| *rank <= start as f64).unwrap_or(0);
        Self {
            values,
            start,
            stride: 1,
            patience: 2,
            set: |settings, rank| settings.rank = Some(rank as usize),
        }
    }
}

/// The sizes from which starting values are worked out, so that they follow the data's units.
struct Scales {
    /// Rows in a task.
    samples: f64,
    /// A feature's mean square.
    power: f64,
    /// The size of a good score.
    score: f64,
    /// The loss's curvature, roughly.
    curvature: f64,
}

impl Scales {
    fn new(tasks: &Tasks, loss: Loss) -> Self {
        let rows = tasks.n_rows().max(1) as f64;
        let positive = |value: f64| if value > 0.0 && value.is_finite() { value } else { 1.0 };
        let squares: f64 =
            tasks.rows().iter().map(|row| row.iter().map(|x| x * x).sum::<f64>()).sum();
        let mean = tasks.targets().iter().sum::<f64>() / rows;
        let deviation =
            (tasks.targets().iter().map(|y| (y - mean).powi(2)).sum::<f64>() / rows).sqrt();
        let (score, curvature) = match loss {
            Loss::Hinge { margin } | Loss::TruncatedHinge { margin } => {
                (margin, 1.0 / (margin * margin))
            }
            Loss::Logistic => (2.0, 0.2),
            _ => (positive(deviation), 1.0),
        };
        Self {
            samples: rows / tasks.n_tasks().max(1) as f64,
            power: positive(squares / rows / tasks.dim() as f64),
            score,
            curvature,
        }
    }
}

/// `settings` with defaults and starting values filled in, and an axis for each starting value.
pub(super) fn open(
    tasks: &Tasks,
    settings: &Settings,
    context: &Context,
) -> Result<(Settings, Vec<Axis>), Error> {
    let (mut filled, model) = (settings.clone(), settings.model);
    let Scales { samples, power, score, curvature } = Scales::new(tasks, context.loss);
    let (dim, count) = (tasks.dim().max(1), tasks.n_tasks());
    let mut axes = Vec::new();
    if model == Family::Kernel {
        filled.landmarks.get_or_insert(Kernel::DEFAULT_LANDMARKS);
    }
    if model == Family::Network {
        filled.layers.get_or_insert(DEFAULT_LAYERS.to_vec());
    }

    let ridge = curvature * power * dim as f64 / samples;
    if model.takes(Setting::Penalty) && settings.penalty.is_none() && settings.head_norm.is_none() {
        let options = context.options(settings);
        let (centre, ratio) = match model {
            Family::Trace => (0.1 * Trace::largest_penalty(tasks, &options)?, 1.5),
            Family::GroupLasso => (0.1 * GroupLasso::largest_penalty(tasks, &options)?, 1.5),
            Family::Pooled => (ridge / count as f64, 2.0),
            Family::Network => (10.0 * curvature * score / tasks.n_rows() as f64, 2.0),
            _ => (ridge, 2.0),
        };
        axes.push(Axis::geometric(centre, ratio, 16, |settings, value| {
            settings.penalty = Some(value)
        }));
    } else if model.takes(Setting::HeadNorm)
        && settings.head_norm.is_none()
        && settings.penalty.is_none()
    {
        let centre = if model == Family::Kernel { 4.0 * score } else { score / power.sqrt() };
        axes.push(Axis::geometric(centre, 1.3, 16, |settings, value| {
            settings.head_norm = Some(value)
        }));
    }
    if model.takes(Setting::Rank) && settings.rank.is_none() {
        let linear =
            settings.activation.is_none_or(|activation| activation == Activation::Identity);
        let free = !linear && settings.constraint != Some(crate::Constraint::Orthonormal);
        axes.push(match model {
            Family::SparseCoding => Axis::ranks(1, dim.min(8), (3 * dim).min(count)),
            Family::Kernel => Axis::ranks(1, 4, count),
            Family::Network => Axis { stride: 2, patience: 1, ..Axis::ranks(1, 16, count) },
            _ => Axis::ranks(1, 2, if free { 2 * dim } else { dim.min(count) }),
        });
    }
    if model == Family::SharedOffset && settings.shared_penalty.is_none() {
        axes.push(Axis::geometric(ridge / count as f64, 3.0, 8, |settings, value| {
            settings.shared_penalty = Some(value)
        }));
    }
    if model.takes(Setting::InterceptPenalty)
        && settings.intercept
        && settings.intercept_penalty.is_none()
    {
        axes.push(Axis::geometric(2.0 * curvature / samples, 2.0, 12, |settings, value| {
            settings.intercept_penalty = Some(value)
        }));
    }
    if model == Family::Kernel && settings.bandwidth.is_none() {
        axes.push(Axis::geometric((power * dim as f64).sqrt(), 1.25, 10, |settings, value| {
            settings.bandwidth = Some(value)
        }));
    }
    axes.iter().for_each(|axis| (axis.set)(&mut filled, axis.values[axis.start]));
    axes.retain(|axis| axis.values.len() > 1);
    Ok((filled, axes))
}
