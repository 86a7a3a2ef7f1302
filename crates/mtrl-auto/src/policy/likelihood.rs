//! Chooses the likelihood of numbers, from rough fits of straight lines to a sample of the tasks.
//!
//! Each row is predicted from all the others, and a likelihood's score is the mean log probability of the rows. The
//! likelihoods are tried from the least demanding to the most, and one takes another's place only if it scores clearly better.
//! What is predicted is the mean, so that must not suffer: a likelihood may fit the shape of the noise, and yet have the wrong
//! link or estimate a median.

use mtrl_data::{Order, Tasks, Team};
use mtrl_family::{LossKind, Normal, Observation, Propagator, Support, Zeros};
use mtrl_mixed::{Error, Fitter};
use mtrl_zeros::{positive_rows, zeros_rows};
use rayon::prelude::*;

use super::auto::fit_lines;
use super::chosen::run_to_end;
use crate::hints::is_symmetric;
use crate::options::{Options, Problem};

/// The sample has about this many targets other than zero, if the table does,
const ENOUGH_ROWS: usize = 2000;
/// and no more than this many for each column of the inputs from one task.
const ROWS_A_COLUMN: usize = 20;
/// A likelihood must gain this much log probability a row, and this many standard errors.
const MATERIAL: f64 = 0.02;
const STANDARD_ERRORS: f64 = 3.0;
/// The squared error of its means may exceed that under normal noise by this share,
const HARMLESS: f64 = 0.01;
/// unless it has a log link and gains this much a row. The targets' spread then grows so with their mean that squared errors
/// are those of a few large rows, which straight lines are too rough for.
const DECISIVE: f64 = 0.25;

/// A likelihood for numbers.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Choice {
    /// The family.
    pub loss: LossKind,
    /// Whether its zeros have a model of their own.
    pub has_hurdle: bool,
}

/// How one row was predicted from the others.
#[derive(Debug, Clone, Copy)]
struct Forecast {
    log_probability: f64,
    mean: f64,
}

/// What the targets' values allow.
#[derive(Debug, Clone, Copy)]
struct Values {
    least: f64,
    most: f64,
    are_whole: bool,
    /// The least distance from zero, and for shares from one, that a target has without lying there.
    margins: [f64; 2],
}

/// The likelihood that suits the targets of `problem`, which must be in their own units. With `weights`, which are the
/// precisions of numbers, only the tails are chosen.
pub fn choose_likelihood(
    problem: &Problem<'_>,
    options: &Options,
    has_weights: bool,
) -> Result<Choice, Error> {
    let (team, values) = (problem.tasks.team(), Values::of(problem.tasks));
    let own = team
        .leads()
        .then(|| choose_on_sample(problem, options, values, has_weights))
        .transpose()?;
    let (loss, has_hurdle) = team
        .first(own.map(|own| (own.loss.to_string(), own.has_hurdle)))
        .ok_or(Error::Cancelled)?;
    Ok(Choice { loss: loss.parse().map_err(|_| Error::Cancelled)?, has_hurdle })
}

/// The choice on a sample of this part's tasks, among the likelihoods that take all these `values`.
fn choose_on_sample(
    problem: &Problem<'_>,
    options: &Options,
    values: Values,
    has_weights: bool,
) -> Result<Choice, Error> {
    let tasks = sample(problem.tasks).with_team(Team::ALONE);
    let problem = Problem { tasks: &tasks, order: Order::Exchangeable, ..problem.clone() };
    let mut options = Options { rank: Some(0), questions: Vec::new(), ..options.clone() };
    options.stopping.tolerance *= 30.0;
    options.stopping.max_sweeps = options.stopping.max_sweeps.min(40);

    let mut fitter = fit(&problem, &tasks, LossKind::Squared, &options)?;
    run_to_end(&mut fitter, &options)?;
    let (normal, may_be_heavy) = (
        values.under_normal_noise(&fitter),
        fitter.diagnose().kurtosis > 3.5 && is_symmetric(&fitter),
    );
    let mut rivals = Vec::from_iter(may_be_heavy.then_some(Choice::plain(LossKind::Student)));
    rivals.extend(values.choices().into_iter().filter(|_| !has_weights));

    let zeros = match rivals.iter().any(|own| own.has_hurdle) {
        true => {
            left_out(&fit(&problem, &zeros_rows(&tasks, |_| 0.0)?, LossKind::Logistic, &options)?)
        }
        false => Vec::new(),
    };
    let forecasts = |choice: &Choice| match choice.has_hurdle {
        true => behind_hurdle(&problem, choice.loss, &zeros, &options),
        false => Ok(left_out(&fit(&problem, &tasks, choice.loss, &options)?)),
    };
    let found: Vec<Result<Vec<Forecast>, Error>> = rivals.par_iter().map(forecasts).collect();
    let mut best = (Choice::plain(LossKind::Squared), normal.clone());
    for (choice, own) in rivals.into_iter().zip(found) {
        let own = match own {
            Err(Error::Cancelled) => return Err(Error::Cancelled),
            // A likelihood that cannot be fitted does not suit.
            Err(_) => continue,
            Ok(own) => own,
        };
        if is_better(&own, &best.1) && keeps_the_mean(choice, &own, &normal, &tasks) {
            best = (choice, own);
        }
    }
    Ok(best.0)
}

impl Choice {
    fn plain(loss: LossKind) -> Self {
        Self { loss, has_hurdle: false }
    }
}

/// Evenly spread tasks, each with evenly spread rows. They are taken in the order of their targets, so that names do not matter.
fn sample(tasks: &Tasks) -> Tasks {
    let others = tasks.targets().iter().filter(|y| **y != 0.0).count();
    let (share, most) =
        (ENOUGH_ROWS as f64 / others.max(1) as f64, ROWS_A_COLUMN * (tasks.dim() + 2));
    let kept = |t: usize| {
        tasks.range(t).len().min(most.max((share * tasks.range(t).len() as f64) as usize))
    };
    let total: usize = (0..tasks.n_tasks()).map(kept).sum();
    let stride = (total as f64 / (share * tasks.n_rows() as f64)).max(1.0) as usize;
    let mut order = Vec::from_iter(
        tasks.iter().enumerate().map(|(t, task)| (task.targets.iter().sum::<f64>(), task.len(), t)),
    );
    order.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    tasks.subset(order.iter().skip(stride / 2).step_by(stride).map(|own| own.2), |t, i| {
        let (place, count) = (i - tasks.range(t).start, tasks.range(t).len());
        (place + 1) * kept(t) / count > place * kept(t) / count
    })
}

impl Values {
    fn of(tasks: &Tasks) -> Self {
        let (team, targets) = (tasks.team(), tasks.targets());
        let margin = |end: f64| {
            team.range(targets.iter().map(|y| (y - end).abs()).filter(|distance| *distance > 0.0))
                [0]
        };
        let [least, most] = team.range(targets.iter().copied());
        let are_whole = team.all(targets.iter().all(|y| y.fract() == 0.0));
        Self { least, most, are_whole, margins: [margin(0.0), margin(1.0)] }
    }

    /// The likelihoods of counts, amounts and shares that take these values.
    fn choices(self) -> Vec<Choice> {
        let has_zeros = self.least == 0.0;
        let of_sizes = |loss| Choice { loss, has_hurdle: has_zeros };
        let mut all = match (self.least >= 0.0, self.are_whole, has_zeros) {
            (false, ..) => return Vec::new(),
            (_, true, true) => vec![
                Choice::plain(LossKind::NegativeBinomial),
                of_sizes(LossKind::NegativeBinomial),
            ],
            (_, true, false) => {
                vec![Choice::plain(LossKind::NegativeBinomial), of_sizes(LossKind::Lognormal)]
            }
            (_, false, true) => vec![
                Choice::plain(LossKind::Tweedie),
                of_sizes(LossKind::Gamma),
                of_sizes(LossKind::Lognormal),
            ],
            (_, false, false) => vec![of_sizes(LossKind::Gamma), of_sizes(LossKind::Lognormal)],
        };
        all.extend((self.most <= 1.0).then_some(Choice::plain(LossKind::Beta)));
        all
    }

    /// A target that lies on a limit has all the probability beyond it, as the other likelihoods' zeros have.
    fn under_normal_noise(self, fitter: &Fitter<'_>) -> Vec<Forecast> {
        let forecast = |(row, site, cavity): (Observation, mtrl_family::Site, Normal)| {
            let target = Normal { variance: cavity.variance + site.precision.recip(), ..cavity };
            let log_probability = match row.target {
                0.0 if self.least == 0.0 => target.cdf(0.5 * self.margins[0]).max(1e-300).ln(),
                1.0 if self.least >= 0.0 && self.most == 1.0 => {
                    (1.0 - target.cdf(1.0 - 0.5 * self.margins[1])).max(1e-300).ln()
                }
                y if self.are_whole => target.log_density(y).min(0.0),
                y => target.log_density(y),
            };
            Forecast { log_probability, mean: cavity.mean }
        };
        (0..fitter.tasks().n_tasks()).flat_map(|t| fitter.rows_left_out(t)).map(forecast).collect()
    }
}

fn fit<'a>(
    problem: &Problem<'a>,
    tasks: &'a Tasks,
    loss: LossKind,
    options: &Options,
) -> Result<Fitter<'a>, Error> {
    fit_lines(
        &Problem {
            tasks,
            likelihood: loss.likelihood().ok_or(Error::Numerical)?,
            ..problem.clone()
        },
        options,
    )
}

fn left_out(fitter: &Fitter<'_>) -> Vec<Forecast> {
    let likelihood = &*fitter.spec.response.likelihood;
    let (mut propagator, mut means) = (Propagator::new(likelihood, 1.0), Vec::new());
    let rows = (0..fitter.tasks().n_tasks()).flat_map(|t| fitter.rows_left_out(t));
    rows.map(|(row, site, cavity)| {
        means.clear();
        likelihood.expectations(&[cavity], row.size, &mut means);
        let log_integral = propagator.update(row, std::iter::once((site, cavity))).log_integral;
        Forecast { log_probability: log_integral + likelihood.log_constant(row), mean: means[0] }
    })
    .collect()
}

/// The forecasts of a family behind a hurdle, given those of the `zeros`.
fn behind_hurdle(
    problem: &Problem<'_>,
    loss: LossKind,
    zeros: &[Forecast],
    options: &Options,
) -> Result<Vec<Forecast>, Error> {
    let (tasks, likelihood) = (
        &positive_rows(problem.tasks),
        loss.likelihood().ok_or(Error::Numerical)?.beside(Zeros::Hurdle),
    );
    let mut fitter = fit_lines(&Problem { tasks, likelihood, ..problem.clone() }, options)?;
    let run = fitter.run(&mut mtrl_mixed::AsStated, f64::MAX)?;
    let (mut sizes, model) = (left_out(&fitter).into_iter(), fitter.into_model(&run)?);
    let mut predictor = model.predictor();
    let rows = problem
        .tasks
        .iter()
        .enumerate()
        .flat_map(|(t, task)| task.inputs.iter().zip(task.targets).map(move |own| (t, own)));
    let forecast = |((t, (inputs, target)), zero): ((usize, (&[f64], &f64)), &Forecast)| {
        let size = (*target != 0.0).then(|| sizes.next()).flatten().unwrap_or_else(|| {
            predictor.forecast(Some(t), inputs);
            Forecast { log_probability: 0.0, mean: predictor.expectations()[0] }
        });
        Forecast {
            log_probability: zero.log_probability + size.log_probability,
            mean: (1.0 - zero.mean) * size.mean,
        }
    };
    Ok(rows.zip(zeros).map(forecast).collect())
}

/// The mean gain in log probability a row. One row's counts for at most a factor of a thousand, so that a few wild ones do not
/// hide what the rest show.
fn gain(own: &[Forecast], other: &[Forecast]) -> Normal {
    const MOST: f64 = 7.0;
    let gains = Vec::from_iter(
        own.iter()
            .zip(other)
            .map(|(a, b)| (a.log_probability - b.log_probability).clamp(-MOST, MOST)),
    );
    let (count, mean) = (gains.len() as f64, gains.iter().sum::<f64>() / gains.len() as f64);
    Normal {
        mean,
        variance: gains.iter().map(|own| (own - mean).powi(2)).sum::<f64>() / (count * count),
    }
}

fn is_better(own: &[Forecast], other: &[Forecast]) -> bool {
    let Normal { mean, variance } = gain(own, other);
    mean > MATERIAL.max(STANDARD_ERRORS * variance.sqrt())
}

fn squared_error(forecasts: &[Forecast], tasks: &Tasks) -> f64 {
    forecasts.iter().zip(tasks.targets()).map(|(own, target)| (own.mean - target).powi(2)).sum()
}

fn keeps_the_mean(choice: Choice, own: &[Forecast], normal: &[Forecast], tasks: &Tasks) -> bool {
    let allowed = if choice.loss == LossKind::Student { 1.0 } else { 1.0 + HARMLESS };
    // Counts are judged by their deviance, for which a mean near zero must be right by a factor.
    choice.loss.support() == Support::Count
        || squared_error(own, tasks) < allowed * squared_error(normal, tasks)
        || (choice.loss.support().has_log_link() && gain(own, normal).mean > DECISIVE)
}
