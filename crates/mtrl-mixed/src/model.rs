//! A fitted model: the part that the tasks share, and a posterior for each of them.

use serde::{Deserialize, Serialize};

use crate::error::require;
use crate::noise::NoisePrior;
use crate::prior::{Prior, width};
use crate::store::{Shape, Store, Stored, TaskArrays};
use crate::{Error, Likelihood, Trend, trapezoid};

/// A fitted model. Wherever a method takes a task, `None` or a number past the last task means one
/// that was never seen.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Model {
    pub(crate) shared: Shared,
    pub(crate) tasks: Store,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Unchecked {
    shared: Shared,
    tasks: TaskArrays,
}

impl TryFrom<Unchecked> for Model {
    type Error = Error;
    fn try_from(parts: Unchecked) -> Result<Self, Error> {
        Self::from_parts(parts.shared, parts.tasks)
    }
}

/// All of a [`Model`] that does not belong to one task.
#[doc(hidden)]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Shared {
    pub(crate) likelihood: Likelihood,
    /// The column of the inputs that holds exposures or trials.
    pub(crate) size_input: Option<usize>,
    /// The weight that counts as one.
    pub(crate) mean_weight: f64,
    pub(crate) prior: Prior,
    /// One for each score.
    pub(crate) means: Vec<SharedMean>,
    /// For each term of `prior.mean` and then of `prior.indexed`, how its coefficients spread.
    pub(crate) spreads: Vec<Spread>,
    /// The task means of a task that was never seen.
    pub(crate) population_means: Vec<f64>,
    /// The degrees of freedom behind the variances between tasks, and behind the noise.
    pub(crate) task_freedom: f64,
    pub(crate) noise_freedom: f64,
    /// The distribution of the tasks' noise variances, if each has its own.
    pub(crate) noise_prior: Option<NoisePrior>,
    /// For each input, the standard deviation of its part of the score.
    pub(crate) importances: Vec<f64>,
    /// Which trends in time the terms carry on, if the fit chose that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) trend: Option<Trend>,
}

/// The posterior of θ for one score.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SharedMean {
    /// The dense coefficients.
    pub dense: Vec<f64>,
    /// The upper triangular R for which RRᵀ is their covariance, each in units of its prior deviation.
    pub root: Vec<f32>,
    /// For each indexed block, its coefficients, and their variances as shares of the prior's.
    pub indexed: Vec<Vec<f64>>,
    pub indexed_variances: Vec<Vec<f32>>,
    /// The variance between tasks of the task means' effect.
    pub task_means_variance: f64,
}

/// An estimated variance.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Spread {
    pub variance: f64,
    pub freedom: f64,
}

impl Shared {
    pub(crate) fn shape(&self) -> Shape {
        Shape {
            scores: self.means.len(),
            head: self.prior.head_width(),
            task_means: width(&self.prior.task_means),
            fills: 2 * self.prior.fills.len(),
            has_noise: self.noise_prior.is_some(),
        }
    }

    fn check(&self) -> Result<(), Error> {
        let (prior, distribution) = (&self.prior, self.likelihood.distribution());
        prior.check()?;
        require(distribution.is_sound(), "the likelihood's parameters are out of range")?;
        let size = prior.dense_width();
        let widths = || prior.indexed.iter().map(|term| term.block.width());
        let fits = |mean: &SharedMean| {
            mean.dense.len() == size
                && mean.root.len() == trapezoid::size(size, size)
                && mean.indexed.iter().map(Vec::len).eq(widths())
                && mean.indexed_variances.iter().map(Vec::len).eq(widths())
        };
        require(
            self.means.len() == distribution.scores()
                && self.means.iter().all(fits)
                && prior.forest.iter().all(|forest| forest.width() == self.means.len())
                && self.spreads.len() == prior.mean.len() + prior.indexed.len()
                && self.population_means.len() == width(&prior.task_means)
                && self.size_input.is_none_or(|input| input < prior.n_inputs),
            "the shared mean does not fit the terms",
        )?;
        let in_range = |mean: &SharedMean| {
            mean.dense.iter().chain(mean.indexed.iter().flatten()).all(|x| x.is_finite())
                && mean.root.iter().all(|x| x.is_finite())
                && mean.indexed_variances.iter().flatten().all(|share| (0.0..=1.0).contains(share))
                && (0.0..f64::INFINITY).contains(&mean.task_means_variance)
        };
        let noise = self.noise_prior.iter().flat_map(|own| [own.scale, own.freedom]);
        let spreads = self.spreads.iter().flat_map(|own| [own.variance, own.freedom]);
        let mut positive =
            noise.chain(spreads).chain([self.mean_weight, self.task_freedom, self.noise_freedom]);
        require(
            self.means.iter().all(in_range) && positive.all(|x| x > 0.0 && x.is_finite()),
            "a coefficient or a variance is out of range",
        )
    }
}

impl Model {
    /// Puts a model together from what [`Model::parts`] gives, or says why they do not make one.
    #[doc(hidden)]
    pub fn from_parts(shared: Shared, tasks: TaskArrays) -> Result<Self, Error> {
        shared.check()?;
        Ok(Self { tasks: Store::from_arrays(tasks, shared.shape())?, shared })
    }

    /// What the tasks share, and their own arrays, for saving in a format that has raw arrays.
    #[doc(hidden)]
    pub fn parts(&self) -> (&Shared, &TaskArrays) {
        (&self.shared, &self.tasks.arrays)
    }

    /// The likelihood, with its learned parameters.
    pub fn likelihood(&self) -> &Likelihood {
        &self.shared.likelihood
    }

    /// The number of cells in a row of inputs.
    pub fn n_inputs(&self) -> usize {
        self.shared.prior.n_inputs
    }

    /// The number of tasks that have a posterior.
    pub fn n_tasks(&self) -> usize {
        self.tasks.len()
    }

    /// The number of atoms.
    pub fn rank(&self) -> usize {
        self.shared.prior.dictionary.rank()
    }

    /// The mean weight of the training rows. Every weight is taken relative to it.
    pub fn mean_weight(&self) -> f64 {
        self.shared.mean_weight
    }

    /// For each input, the standard deviation of its part of the score over the training rows.
    pub fn importances(&self) -> &[f64] {
        &self.shared.importances
    }

    /// The posterior of `task`, if it has had any rows.
    pub(crate) fn stored(&self, task: Option<usize>) -> Option<Stored<'_>> {
        self.tasks.get(task?).filter(|own| own.rows > 0)
    }

    /// Copies tasks of `source`, which must share this model's shared part. Each of `moves` is a task
    /// there and the task that it replaces here, or `None` to come after the last.
    pub fn take_tasks(
        &mut self,
        source: &Self,
        moves: &[(usize, Option<usize>)],
    ) -> Result<(), Error> {
        let exist = |(from, to): &(usize, Option<usize>)| {
            *from < source.n_tasks() && to.is_none_or(|to| to < self.n_tasks())
        };
        if source.shared != self.shared || !moves.iter().all(exist) {
            return Err(Error::Data("the task does not exist, or belongs to another model".into()));
        }
        if moves.iter().any(|(_, to)| to.is_some()) {
            let mut picks: Vec<Option<Stored<'_>>> = self.tasks.iter().map(Some).collect();
            for (from, to) in moves {
                to.inspect(|to| picks[*to] = source.tasks.get(*from));
            }
            let mut tasks = Store::new(self.shared.shape());
            picks.into_iter().flatten().for_each(|task| tasks.push(task));
            self.tasks = tasks;
        }
        let added = moves.iter().filter(|(_, to)| to.is_none());
        added
            .filter_map(|(from, _)| source.tasks.get(*from))
            .for_each(|task| self.tasks.push(task));
        Ok(())
    }
}
