//! A target with extra zeros. The policy chooses the model of the zeros and that of the sizes, each for itself.
//!
//! Under inflation each needs the chance that the other made a zero. Rough fits of straight lines first take turns to settle
//! those chances, from rows that are left out one at a time.

use mtrl_data::{Order, Tasks};
use mtrl_family::{Distribution, Likelihood, Logistic, Normal, WithZeros, Zeros};
use mtrl_mixed::{Error, Fitter};
use mtrl_zeros::{chance_of_zero, inflated_rows, positive_rows, zeros_rows};

use super::auto::fit_lines;
use super::chosen::{Chosen, Policy};
use crate::hints::Hint;
use crate::options::{Options, Problem};

const MOST_TURNS: usize = 12;
/// The turns end once the mean log odds of an extra zero move less than this.
const SETTLED: f64 = 0.02;
/// Turns creep along a ridge, so every other one leaps to where they are heading, but no further than this.
const LONGEST_LEAP: f64 = 1.0;

/// Chooses and fits a model with extra `zeros`, by a `policy` such as [`hierarchical`](crate::hierarchical).
pub fn with_zeros(
    policy: Policy,
    problem: &Problem<'_>,
    options: &Options,
    zeros: Zeros,
) -> Result<Chosen, Error> {
    let (tasks, likelihood) = (problem.tasks, problem.likelihood.clone().beside(zeros));
    let of_zeros = |tasks: &Tasks| {
        policy(
            &Problem { tasks, likelihood: Likelihood::Logistic(Logistic {}), ..problem.clone() },
            options,
        )
    };
    let (mut sizes, zeros) = match likelihood.zeros() {
        Zeros::Hurdle => {
            let (times, groups);
            let order = match problem.order {
                Order::Exchangeable => Order::Exchangeable,
                Order::Time(all) => {
                    times = on_positive_rows(tasks, all);
                    Order::Time(&times)
                }
                Order::Groups(all) => {
                    groups = on_positive_rows(tasks, all);
                    Order::Groups(&groups)
                }
            };
            let sizes = policy(
                &Problem { tasks: &positive_rows(tasks), likelihood, order, ..*problem },
                options,
            )?;
            (sizes, of_zeros(&zeros_rows(tasks, |_| 0.0)?)?)
        }
        Zeros::Inflation => {
            let turn =
                settle(&Problem { likelihood: likelihood.clone(), ..problem.clone() }, options)?;
            let rows = inflated_rows(tasks, |i| mean_chance(turn.zeros[i]))?;
            let mut both = (
                policy(&Problem { tasks: &rows, likelihood, ..*problem }, options)?,
                of_zeros(&zeros_rows(tasks, |i| turn.plain[i])?)?,
            );
            for answer in both
                .0
                .fit
                .answers
                .iter_mut()
                .chain(&mut both.1.fit.answers)
                .flat_map(|own| &mut own.answers)
            {
                answer.estimate.standard_error *= turn.variance_inflation.sqrt();
            }
            // A zero that may be an extra one has no residual to go by.
            both.0.hints.retain(|hint| !matches!(hint, Hint::Overdispersed { .. }));
            both
        }
    };
    sizes.fit.report.converged &= zeros.fit.report.converged;
    sizes.fit.report.objective += zeros.fit.report.objective;
    Ok(Chosen { zeros: Some(zeros.fit), ..sizes })
}

fn on_positive_rows<T: Copy>(tasks: &Tasks, values: &[T]) -> Vec<T> {
    values.iter().zip(tasks.targets()).filter(|own| *own.1 != 0.0).map(|own| *own.0).collect()
}

/// What one turn of both models leaves.
struct Turn {
    /// Each row's score in the model of zeros,
    zeros: Vec<Normal>,
    /// and its chance of being a zero of the counts' own.
    plain: Vec<f64>,
    /// Each model takes the other as known. This factor on its effects' variances allows for how far they can stand in for
    /// each other.
    variance_inflation: f64,
}

fn settle(problem: &Problem<'_>, options: &Options) -> Result<Turn, Error> {
    let options = Options { rank: Some(0), questions: Vec::new(), ..options.clone() };
    let (team, n_rows) = (problem.tasks.team(), problem.tasks.whole().n_rows as f64);
    let share =
        team.sum(problem.tasks.targets().iter().filter(|y| **y == 0.0).count() as f64) / n_rows;
    let start = Normal { mean: ((share + 0.01) / (2.0 - share)).ln(), variance: 0.0 };
    let level = |scores: &[Normal]| team.sum(scores.iter().map(|own| own.mean).sum()) / n_rows;
    let mut turn = Turn::new(problem, &options, &vec![start; problem.tasks.n_rows()])?;
    let mut last_move = None;
    for _ in 1..MOST_TURNS {
        let before = level(&turn.zeros);
        turn = Turn::new(problem, &options, &turn.zeros)?;
        let moved = level(&turn.zeros) - before;
        if moved.abs() < SETTLED {
            break;
        }
        match last_move.take().map(|last: f64| (moved / last).clamp(0.0, 0.9)) {
            Some(rate) => {
                let leap = (moved * rate / (1.0 - rate)).clamp(-LONGEST_LEAP, LONGEST_LEAP);
                turn.zeros.iter_mut().for_each(|score| score.mean += leap);
            }
            None => last_move = Some(moved),
        }
    }
    Ok(turn)
}

impl Turn {
    /// Fits the counts given these scores of the `zeros`, and then the zeros given the counts.
    fn new(problem: &Problem<'_>, options: &Options, zeros: &[Normal]) -> Result<Self, Error> {
        let left_out = |fitter: &Fitter<'_>| {
            Vec::from_iter((0..fitter.tasks().n_rows()).map(|i| fitter.leave_one_out(i).1))
        };
        let tasks = &inflated_rows(problem.tasks, |i| mean_chance(zeros[i]))?;
        let counts = fit_lines(&Problem { tasks, ..problem.clone() }, options)?;
        let (response, scores) = (&counts.spec.response, left_out(&counts));
        let rows =
            Vec::from_iter(problem.tasks.iter().flat_map(|task| response.observations(task)));
        let plain = Vec::from_iter(
            rows.iter()
                .zip(&scores)
                .map(|(row, score)| chance_of_zero(&response.likelihood, *score, row.size)),
        );

        let tasks = &zeros_rows(problem.tasks, |i| plain[i])?;
        let zeros = left_out(&fit_lines(
            &Problem { tasks, likelihood: Likelihood::Logistic(Logistic {}), ..problem.clone() },
            options,
        )?);

        let (joint, mut sums, mut curvatures) =
            (WithZeros::new(response.likelihood.clone()), [0.0; 4], [0.0; 4]);
        for ((row, count), zero) in rows.iter().zip(&scores).zip(&zeros) {
            joint.expand_jointly(&[count.mean, zero.mean], *row, &mut [0.0; 2], &mut curvatures);
            mtrl_linalg::axpy(1.0, &curvatures, &mut sums);
        }
        tasks.team().add_up(&mut sums);
        let overlap = (sums[1] * sums[2] / (sums[0] * sums[3])).abs().min(0.9);
        Ok(Self { zeros, plain, variance_inflation: (1.0 - overlap).recip() })
    }
}

fn mean_chance(score: Normal) -> f64 {
    let mut chance = Vec::new();
    Logistic {}.expectations(&[score], 1.0, &mut chance);
    chance[0]
}
