//! One trial at one n, for several T.

use std::ops::Range;

use mtrl_data::{Environment, EnvironmentKind, Tasks};
use mtrl_linalg::{Matrix, Random, dot, similarity, span_similarity};
use mtrl_opt::{Dictionary, Fit, Independent, Learned, Learner, Loss, Options};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Protocol;
use crate::Error;

/// Numbered beyond any training task, so that they are the same whatever T is.
pub const NEW_TASKS: Range<usize> = 1 << 30..(1 << 30) + 50;
const TRAINING_ROWS: u64 = 0;
const TEST_ROWS: u64 = 1;

/// One trial of one cell.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    pub tasks: usize,
    pub samples: usize,
    pub trial: usize,
}

/// What one trial measured. [`Cell`](super::Cell) explains the fields.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Outcome {
    pub itl: f64,
    pub mtl: f64,
    pub ltl: f64,
    pub oracle: f64,
    pub itl_new: f64,
    pub train: f64,
    pub similarity: f64,
    pub span_similarity: f64,
    pub converged: bool,
}

/// One learner's weight vectors for consecutive tasks.
struct Weights {
    rows: Vec<Vec<f64>>,
    /// How many of the first tasks come from fits that converged.
    converged: usize,
}

impl Weights {
    fn of(fit: &Fit) -> Self {
        let weights = |t| fit.learned.coefficients(Some(t)).expect("these learners are linear");
        let rows: Vec<_> = (0..fit.learned.n_tasks()).map(weights).collect();
        Self { converged: if fit.report.converged() { rows.len() } else { 0 }, rows }
    }

    /// Fits each task apart, so that no task's result can depend on how many others there are.
    fn one_by_one(
        tasks: &Tasks,
        fit: impl Fn(&Tasks) -> Result<Fit, mtrl_opt::Error> + Sync,
    ) -> Result<Self, Error> {
        let fits = (0..tasks.n_tasks()).into_par_iter();
        let fits = fits.map(|t| Ok(Self::of(&fit(&tasks.subset([t], |_, _| true))?)));
        let fits = fits.collect::<Result<Vec<_>, Error>>()?;
        let converged = fits.iter().take_while(|fit| fit.converged == 1).count();
        Ok(Self { rows: fits.into_iter().flat_map(|fit| fit.rows).collect(), converged })
    }
}

/// A dictionary learned from the first T tasks.
struct Shared {
    atoms: Matrix,
    old: Weights,
    new: Weights,
    train_error: f64,
}

impl Protocol {
    pub(super) fn environment(&self, trial: usize) -> Result<Environment, Error> {
        let seed = Random::new(self.seed, &[trial as u64]).seed();
        Ok(Environment::new(
            EnvironmentKind::Halfspace,
            self.dim,
            self.true_rank,
            self.noise,
            seed,
        )?)
    }

    /// The loss and the dictionary learner at n = `samples`.
    fn method(&self, samples: usize) -> (Loss, Dictionary) {
        let rank = self.rank as f64;
        let epsilon = (rank / samples as f64).sqrt();
        let dictionary = Dictionary::new(self.rank, 1.0);
        match self.as_printed {
            true => {
                (Loss::Hinge { margin: 2.0 / epsilon }, dictionary.atom_norm(1.0 / rank.sqrt()))
            }
            false => (Loss::Hinge { margin: 2.0 * epsilon }, dictionary),
        }
    }

    /// For each learner, its error on each of its tasks, which are the first of `numbers`. All
    /// learners are judged together so that a task's test points are drawn once.
    fn errors(
        &self,
        environment: &Environment,
        numbers: Range<usize>,
        learners: &[&Weights],
    ) -> Result<Vec<Vec<f64>>, Error> {
        let by_task = numbers.into_par_iter().enumerate().map(|(t, number)| {
            let truth = environment.task(number);
            let test =
                self.test_points.map(|n| environment.sample(number..number + 1, n, TEST_ROWS));
            let test = test.transpose()?;
            let error = |weights: &Vec<f64>| match &test {
                None => truth.halfspace_error(weights),
                Some(test) => {
                    let differs = |x: &&[f64]| (truth.score(x) > 0.0) != (dot(weights, x) > 0.0);
                    test.rows().iter().filter(differs).count() as f64 / test.n_rows() as f64
                }
            };
            Ok(learners.iter().map(|learner| learner.rows.get(t).map(error)).collect::<Vec<_>>())
        });
        let by_task = by_task.collect::<Result<Vec<_>, Error>>()?;
        Ok((0..learners.len()).map(|k| by_task.iter().map_while(|all| all[k]).collect()).collect())
    }
}

/// The outcome for each T in `counts`. `fitted` is called with a T once its dictionary is learned.
pub fn run(
    protocol: &Protocol,
    counts: &[usize],
    samples: usize,
    trial: usize,
    fitted: &(dyn Fn(usize) -> Result<(), Error> + Sync),
) -> Result<Vec<(Place, Outcome)>, Error> {
    let environment = protocol.environment(trial)?;
    let numbers = 0..counts.iter().copied().max().unwrap_or(0);
    let old = environment.sample(numbers.clone(), samples, TRAINING_ROWS)?;
    let new = environment.sample(NEW_TASKS, samples, TRAINING_ROWS)?;
    let (loss, dictionary) = protocol.method(samples);
    let options = Options::new(loss).seed(protocol.seed);

    let truth = Learned::from_atoms(environment.atoms().clone(), 1.0, loss)?;
    let oracle = Weights::one_by_one(&old, |task| truth.adapt(task, &options))?;
    let alone =
        |tasks| Weights::one_by_one(tasks, |task| Independent::ball(1.0).fit(task, &options));
    let (itl, itl_new) = (alone(&old)?, alone(&new)?);
    let shared = counts.par_iter().map(|count| {
        let tasks = old.prefix(*count, samples);
        let fit = dictionary.fit(&tasks, &options)?;
        let (old, new) = (Weights::of(&fit), Weights::of(&fit.learned.adapt(&new, &options)?));
        let atoms = fit.learned.atoms().expect("a dictionary has atoms");
        fitted(*count)?;
        Ok(Shared { atoms, train_error: training_error(&tasks, &old), old, new })
    });
    let shared = shared.collect::<Result<Vec<_>, Error>>()?;

    let on_old: Vec<_> = [&itl, &oracle].into_iter().chain(shared.iter().map(|s| &s.old)).collect();
    let on_new: Vec<_> = [&itl_new].into_iter().chain(shared.iter().map(|s| &s.new)).collect();
    let on_old = protocol.errors(&environment, numbers, &on_old)?;
    let on_new = protocol.errors(&environment, NEW_TASKS, &on_new)?;
    let outcomes = counts.iter().zip(&shared).enumerate().map(|(k, (&tasks, shared))| {
        let outcome = Outcome {
            itl: mean(&on_old[0][..tasks]),
            oracle: mean(&on_old[1][..tasks]),
            mtl: mean(&on_old[2 + k]),
            itl_new: mean(&on_new[0]),
            ltl: mean(&on_new[1 + k]),
            train: shared.train_error,
            similarity: similarity(environment.atoms(), &shared.atoms)?,
            span_similarity: span_similarity(environment.atoms(), &shared.atoms)?,
            converged: [&itl, &oracle, &shared.old].iter().all(|w| w.converged >= tasks)
                && [&itl_new, &shared.new].iter().all(|w| w.converged == NEW_TASKS.len()),
        };
        Ok((Place { tasks, samples, trial }, outcome))
    });
    outcomes.collect()
}

/// The share of rows whose label the weights do not give.
fn training_error(tasks: &Tasks, weights: &Weights) -> f64 {
    let wrong = tasks.iter().zip(&weights.rows).map(|(task, weights)| {
        task.inputs.iter().zip(task.targets).filter(|(x, y)| *y * dot(weights, x) <= 0.0).count()
    });
    wrong.sum::<usize>() as f64 / tasks.n_rows() as f64
}

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}
