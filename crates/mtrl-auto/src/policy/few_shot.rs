//! Where tasks have fewer rows than numbers, held-out rows choose between a policy's own model and that of an embedding.

use mtrl_data::{Order, Tasks, Team};
use mtrl_family::Support;
use mtrl_linalg::Random;
use mtrl_mixed::{AsStated, Calibration, Error, Fitter, Model};
use mtrl_spec::{BLANK, Block, KernelColumn, Spec};

use super::chosen::Chosen;
use crate::options::{Input, Options, Problem, Sharing};
use crate::rules::embedding;
use crate::start::first_spec;

/// Fewer numbers can each have a variance of its own, and the metric of more takes too long.
const NUMBERS: std::ops::RangeInclusive<usize> = 128..=2048;
/// One row of each class in this many is held out.
const HELD_OUT: usize = 5;
/// Rows are held out anew until there are this many, or so many times. A few dozen could choose anything.
const ENOUGH_ROWS: usize = 200;
const MOST_ROUNDS: usize = 6;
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
    let (team, whole) = (tasks.team(), tasks.whole());
    let is_open = options.sharing == Sharing::Partial
        && options.intercept
        && options.rank.is_none()
        && options.slopes.is_none();
    let suits = problem.likelihood.support() == Support::TwoClasses
        && NUMBERS.contains(&count)
        && whole.n_rows <= count * whole.n_tasks;
    if !(is_open && suits && matches!(problem.order, Order::Exchangeable)) {
        return usual(problem);
    }
    let (mut margins, mut usual_loss) = (Vec::new(), 0.0);
    for round in 0..MOST_ROUNDS {
        let (training, held_out) = split(tasks, options.seed, round);
        let part = Problem { tasks: &training, ..problem.clone() };
        let Some(trial) = fit(&part, options)? else { return usual(problem) };
        margins.extend(margins_of(&trial.fit.model, &held_out));
        usual_loss += log_loss(&usual(&part)?.fit.model, &held_out);
        if team.count(margins.len()) >= ENOUGH_ROWS {
            break;
        }
    }
    let slope = best_slope(&margins, team);
    if usual_loss <= team.sum(margins.iter().map(|own| surprise(slope * own)).sum()) {
        return usual(problem);
    }
    let Some(mut chosen) = fit(problem, options)? else { return usual(problem) };
    let shift = chosen.fit.model.spec().centre() * (slope - 1.0);
    chosen.fit.model.calibrate(Calibration {
        slope,
        shift,
        variance_share: 0.0,
        ..Calibration::NONE
    })?;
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
fn split(tasks: &Tasks, seed: u64, round: usize) -> (Tasks, Tasks) {
    let mut is_held = vec![false; tasks.n_rows()];
    // The tasks take turns in the order of their content, so that their names do not matter.
    let with_rows = || (0..tasks.n_tasks()).filter(|t| !tasks.range(*t).is_empty());
    let key = |t: usize| {
        (
            tasks.task(t).inputs.iter().flatten().filter(|x| **x != BLANK).sum::<f64>(),
            tasks.number(t),
        )
    };
    let keys = Vec::from_iter(with_rows().map(|t| (key(t), 1)));
    let turns = tasks.team().offsets(&keys, |a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    for (t, turn) in with_rows().zip(turns) {
        let (positive, negative): (Vec<usize>, Vec<usize>) =
            tasks.range(t).partition(|i| tasks.targets()[*i] > 0.0);
        for mut class in [positive, negative] {
            Random::new(seed, &[5, turn as u64, round as u64]).shuffle(&mut class);
            let count = if class.len() > 2 {
                class.len().div_ceil(HELD_OUT)
            } else {
                class.len() / 2 * ((turn + round) % 2)
            };
            class[..count].iter().for_each(|i| is_held[*i] = true);
        }
    }
    let part = |held: bool| tasks.subset(0..tasks.n_tasks(), |_, i| is_held[i] == held);
    (part(false), part(true))
}

/// Each row's score, with the sign of its class.
fn margins_of(model: &Model, tasks: &Tasks) -> Vec<f64> {
    let (mut predictor, mut margins) = (model.predictor(), Vec::new());
    for (t, task) in tasks.iter().enumerate() {
        margins.extend(
            task.inputs
                .iter()
                .zip(task.targets)
                .map(|(row, y)| y * predictor.locate(Some(t), row)[0].mean),
        );
    }
    margins
}

/// The sum over the rows, which count alike here as their margins do.
fn log_loss(model: &Model, tasks: &Tasks) -> f64 {
    let weight =
        tasks.iter().map(|task| task.total_weight).sum::<f64>() / model.spec().response.unit_weight;
    let [n_rows, weight] = tasks.team().sums([tasks.n_rows() as f64, weight]);
    model.loss(tasks) * n_rows / weight.max(f64::MIN_POSITIVE)
}

fn surprise(margin: f64) -> f64 {
    (-margin.abs()).exp().ln_1p() + (-margin).max(0.0)
}

/// The factor on the held-out `margins` that gives the best probabilities.
fn best_slope(margins: &[f64], team: &Team) -> f64 {
    let loss = |slope: f64| {
        let each = margins
            .iter()
            .map(|own| (1.0 - DOUBT) * surprise(slope * own) + DOUBT * surprise(-slope * own));
        team.sum(each.sum())
    };
    POWERS
        .map(|power| std::f64::consts::SQRT_2.powi(power))
        .min_by(|a, b| loss(*a).total_cmp(&loss(*b)))
        .unwrap_or(1.0)
}
