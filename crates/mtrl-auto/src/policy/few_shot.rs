//! Where tasks have fewer rows than numbers, held-out rows choose between a policy's own model and that of an embedding.

use mtrl_data::{Order, Tasks};
use mtrl_family::Support;
use mtrl_linalg::Random;
use mtrl_mixed::{AsStated, Calibration, Error, Fitter, Model};
use mtrl_spec::{Block, KernelColumn, Spec};

use super::chosen::Chosen;
use crate::options::{Input, Options, Problem, Sharing};
use crate::rules::embedding;
use crate::start::first_spec;

/// Fewer numbers can each have a variance of its own, and the metric of more takes too long.
const NUMBERS: std::ops::RangeInclusive<usize> = 128..=2048;
/// One row of each class in this many is held out.
const HELD_OUT: usize = 5;
/// The factors on the scores that are tried are these powers of the root of two.
const POWERS: std::ops::RangeInclusive<i32> = -4..=10;
/// Held-out rows that are all right would call for an infinite factor. So each counts as this much of the other class.
const DOUBT: f64 = 0.01;

/// The model of an embedding if the table calls for one, or else the `usual` one.
pub(super) fn or_else(
    problem: &Problem<'_>,
    options: &Options,
    usual: impl Fn(&Problem<'_>) -> Result<Chosen, Error>,
) -> Result<Chosen, Error> {
    let (tasks, count) =
        (problem.tasks, options.inputs.iter().filter(|input| **input == Input::Number).count());
    let is_open = options.sharing == Sharing::Partial
        && options.intercept
        && options.rank.is_none()
        && options.slopes.is_none();
    let suits = problem.likelihood.support() == Support::TwoClasses
        && NUMBERS.contains(&count)
        && tasks.n_rows() <= count * tasks.n_tasks();
    if !(is_open && suits && matches!(problem.order, Order::Exchangeable)) {
        return usual(problem);
    }
    let (training, held_out) = split(tasks, options.seed);
    let part = Problem { tasks: &training, ..problem.clone() };
    let Some(trial) = fit(&part, options)?.filter(|_| held_out.n_rows() > 0) else {
        return usual(problem);
    };
    let calibration = calibrate(&trial.fit.model, &held_out);
    let mut model = trial.fit.model;
    model.calibrate(calibration)?;
    if usual(&part)?.fit.model.loss(&held_out) < model.loss(&held_out) {
        return usual(problem);
    }
    let Some(mut chosen) = fit(problem, options)? else { return usual(problem) };
    let shift = chosen.fit.model.spec().centre() * (calibration.slope - 1.0);
    chosen.fit.model.calibrate(Calibration { shift, ..calibration })?;
    Ok(chosen)
}

fn fit(problem: &Problem<'_>, options: &Options) -> Result<Option<Chosen>, Error> {
    let spec = first_spec(problem, options)?;
    let numbers = numbers(&spec, options);
    let restated = (!numbers.is_empty())
        .then(|| embedding::restate(spec, &numbers, problem.tasks))
        .transpose()?;
    let Some(spec) = restated.flatten() else { return Ok(None) };
    let mut fitter = Fitter::new(problem.tasks, spec, options.stopping, problem.observer)?;
    let run = fitter.run(&mut AsStated, 1.0)?;
    Chosen::new(fitter, run, options).map(Some)
}

/// The numbers that have an effect, ascending.
fn numbers(spec: &Spec, options: &Options) -> Vec<KernelColumn> {
    let mut all = Vec::new();
    for term in spec.fixed.iter().filter(|term| !term.is_task_mean) {
        match term.block {
            Block::Line { input, centre, slope } if options.inputs[input] == Input::Number => {
                all.push(KernelColumn { input, centre, slope })
            }
            Block::Lines { ref inputs, ref centres, ref slopes } => {
                all.extend((0..inputs.len()).map(|j| KernelColumn {
                    input: inputs[j],
                    centre: centres[j],
                    slope: slopes[j],
                }));
            }
            _ => {}
        }
    }
    all.sort_by_key(|own| own.input);
    all
}

/// Holds out the same share of each class, so that the rest keep their balance. A task that can ill spare a row of each
/// does so every other time.
fn split(tasks: &Tasks, seed: u64) -> (Tasks, Tasks) {
    let mut is_held = vec![false; tasks.n_rows()];
    let mut order: Vec<usize> =
        (0..tasks.n_tasks()).filter(|t| !tasks.range(*t).is_empty()).collect();
    order.sort_by(|a, b| {
        tasks
            .task(*a)
            .inputs
            .row(0)
            .partial_cmp(tasks.task(*b).inputs.row(0))
            .unwrap_or(std::cmp::Ordering::Equal)
    });
    for (turn, t) in order.into_iter().enumerate() {
        let (positive, negative): (Vec<usize>, Vec<usize>) =
            tasks.range(t).partition(|i| tasks.targets()[*i] > 0.0);
        for mut class in [positive, negative] {
            Random::new(seed, &[5, turn as u64]).shuffle(&mut class);
            let count = if class.len() > 2 {
                class.len().div_ceil(HELD_OUT)
            } else {
                class.len() / 2 * (turn % 2)
            };
            class[..count].iter().for_each(|i| is_held[*i] = true);
        }
    }
    let part = |held: bool| tasks.subset(0..tasks.n_tasks(), |_, i| is_held[i] == held);
    (part(false), part(true))
}

/// The factor on the scores that gives the `held_out` rows their best probabilities.
fn calibrate(model: &Model, held_out: &Tasks) -> Calibration {
    let (mut predictor, mut margins) = (model.predictor(), Vec::new());
    for (t, task) in held_out.iter().enumerate() {
        margins.extend(
            task.inputs
                .iter()
                .zip(task.targets)
                .map(|(row, y)| y * predictor.locate(Some(t), row)[0].mean),
        );
    }
    let surprise = |margin: f64| (-margin.abs()).exp().ln_1p() + (-margin).max(0.0);
    let loss = |slope: f64| {
        margins
            .iter()
            .map(|own| (1.0 - DOUBT) * surprise(slope * own) + DOUBT * surprise(-slope * own))
            .sum::<f64>()
    };
    let slope = POWERS
        .map(|power| std::f64::consts::SQRT_2.powi(power))
        .min_by(|a, b| loss(*a).total_cmp(&loss(*b)))
        .unwrap_or(1.0);
    Calibration {
        slope,
        shift: model.spec().centre() * (slope - 1.0),
        variance_share: 0.0,
        ..Calibration::NONE
    }
}
