//! A fitted model: the part that the tasks share, and a posterior for each of them.

use std::sync::Arc;

use mtrl_family::Likelihood;
use mtrl_related::{Relations, Revised};
use mtrl_spec::{Design, Spec, require};

use super::calibration::Calibration;
use super::newcomer::Newcomer;
use super::store::{Shape, Store, Stored, TaskArrays};
use super::trapezoid;
use crate::error::Error;

/// A fitted model. Wherever a method takes a task, `None` or a number past the last task means one
/// that was never seen.
#[derive(Debug, Clone)]
pub struct Model {
    pub(crate) shared: Shared,
    pub(crate) design: Design,
    pub(crate) tasks: Store,
    pub(crate) related: Option<Related>,
}

/// A prior in place of the normal one, and what it makes of the tasks.
#[derive(Debug, Clone)]
pub(crate) struct Related {
    pub relations: Arc<Relations>,
    pub revised: Revised,
}

/// All of a [`Model`] that does not belong to one task.
#[derive(Debug, Clone, PartialEq)]
pub struct Shared {
    /// The model, with the parameters that were learned.
    pub spec: Spec,
    /// One for each score.
    pub means: Vec<SharedMean>,
    /// For each of [`Design::row_blocks`] and then of [`Design::sparse`], how its coefficients spread.
    pub spreads: Vec<Spread>,
    /// The task means of a task that was never seen.
    pub population_means: Vec<f64>,
    /// The degrees of freedom behind the variances between tasks.
    pub task_freedom: f64,
    /// The same for the noise.
    pub noise_freedom: f64,
    /// For each input, the standard deviation of its part of the score.
    pub importances: Vec<f64>,
    /// Whether the training rows had outliers, so that one of a young task's few rows may be such too.
    pub has_outliers: bool,
    /// Any correction of its predictions.
    pub calibration: Option<Calibration>,
    /// What predicts for unseen tasks, unless the shared mean does.
    pub newcomer: Option<Newcomer>,
}

/// The posterior of θ for one score.
#[derive(Debug, Clone, PartialEq)]
pub struct SharedMean {
    /// The dense coefficients.
    pub dense: Vec<f64>,
    /// The upper triangular R for which RRᵀ is their covariance, each in units of its prior deviation.
    pub root: Vec<f64>,
    /// For each sparse block, its coefficients.
    pub sparse: Vec<Vec<f64>>,
    /// Their variances, as shares of the prior's.
    pub sparse_variances: Vec<Vec<f32>>,
    /// The variance between tasks of the task means' effect.
    pub task_means_variance: f64,
}

/// An estimated variance.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Spread {
    /// The estimate.
    pub variance: f64,
    /// The degrees of freedom behind it.
    pub freedom: f64,
}

impl Shared {
    fn check(&self, design: &Design) -> Result<(), mtrl_spec::Error> {
        let size = design.dense_width();
        let widths = || design.sparse.iter().map(|placed| placed.columns.len());
        let fits = |mean: &SharedMean| {
            mean.dense.len() == size
                && mean.root.len() == trapezoid::size(size, size)
                && mean.sparse.iter().map(Vec::len).eq(widths())
                && mean.sparse_variances.iter().map(Vec::len).eq(widths())
        };
        require(
            self.means.len() == self.spec.response.likelihood.scores()
                && self.means.iter().all(fits)
                && self.spreads.len() == design.row_blocks().count() + design.sparse.len()
                && self.population_means.len() == design.task_mean_columns.len()
                && self.importances.len() <= self.spec.inputs.count,
            "the shared mean does not fit the terms",
        )?;
        let suits =
            |own: &Newcomer| own.suits(&self.spec.response.likelihood, self.spec.inputs.count);
        require(
            self.newcomer.iter().all(suits),
            "the model of unseen tasks does not fit the inputs",
        )?;
        let in_range = |mean: &SharedMean| {
            mean.dense.iter().chain(mean.sparse.iter().flatten()).all(|x| x.is_finite())
                && mean.root.iter().all(|x| x.is_finite())
                && mean.sparse_variances.iter().flatten().all(|share| (0.0..=1.0).contains(share))
                && (0.0..f64::INFINITY).contains(&mean.task_means_variance)
        };

        let spreads = self.spreads.iter().map(|spread| spread.freedom);
        let mut positive = spreads.chain([self.task_freedom, self.noise_freedom]);
        require(
            self.means.iter().all(in_range)
                && self.calibration.is_none_or(|own| own.is_sound() && self.means.len() == 1)
                && self
                    .spreads
                    .iter()
                    .all(|spread| (0.0..f64::INFINITY).contains(&spread.variance))
                && positive.all(|x| x > 0.0 && x.is_finite()),
            "a coefficient or a variance is out of range",
        )
    }
}

impl Model {
    /// Puts a model together from what [`Model::parts`] gives, or says why they do not make one.
    pub fn from_parts(shared: Shared, tasks: TaskArrays) -> Result<Self, Error> {
        shared.spec.check()?;
        let design = Design::new(&shared.spec)?;
        shared.check(&design)?;
        Ok(Self {
            tasks: Store::from_arrays(tasks, Shape::new(&shared.spec, &design))?,
            shared,
            design,
            related: None,
        })
    }

    /// What the tasks share, and their own arrays, for saving in a format that has raw arrays.
    pub fn parts(&self) -> (&Shared, &TaskArrays) {
        (&self.shared, &self.tasks.arrays)
    }

    /// Corrects its predictions from now on.
    pub fn calibrate(&mut self, calibration: Calibration) -> Result<(), Error> {
        self.shared.calibration = Some(calibration);
        Ok(self.shared.check(&self.design)?)
    }

    /// Predicts unseen tasks by `newcomer` from now on.
    pub fn set_newcomer(&mut self, newcomer: Newcomer) -> Result<(), Error> {
        self.shared.newcomer = Some(newcomer);
        Ok(self.shared.check(&self.design)?)
    }

    /// What was fitted, with the parameters that were learned.
    pub fn spec(&self) -> &Spec {
        &self.shared.spec
    }

    /// The likelihood, with its learned parameters.
    pub fn likelihood(&self) -> &Likelihood {
        &self.shared.spec.response.likelihood
    }

    /// The number of cells in a row of inputs.
    pub fn n_inputs(&self) -> usize {
        self.shared.spec.inputs.count
    }

    /// The number of tasks that have a posterior.
    pub fn n_tasks(&self) -> usize {
        self.tasks.len()
    }

    /// The number of atoms.
    pub fn rank(&self) -> usize {
        self.design.rank()
    }

    /// For each input, the standard deviation of its part of the score over the training rows.
    pub fn importances(&self) -> &[f64] {
        &self.shared.importances
    }

    pub(crate) fn shape(&self) -> Shape {
        Shape::new(&self.shared.spec, &self.design)
    }

    /// What predicts for `task`, if it or its neighbours have had any rows.
    pub(crate) fn stored(&self, task: Option<usize>) -> Option<Stored<'_>> {
        let Some(related) = self.related_to(task) else { return self.normal_posterior(task) };
        let own = self.tasks.get(task?)?;
        let means = if own.rows > 0 { own.means } else { &self.shared.population_means };
        Some(Stored { heads: related.revised.heads.row(task?), means, ..own })
    }

    /// The posterior of `task` under the normal prior, if it has had any rows.
    pub(crate) fn normal_posterior(&self, task: Option<usize>) -> Option<Stored<'_>> {
        self.tasks.get(task?).filter(|own| own.rows > 0)
    }

    /// The model with the tasks of all the `parts` of one fit, in place of its own. Each of `order` is a part and a task of it.
    pub fn joined(&self, parts: &[&Self], order: &[(usize, usize)]) -> Result<Self, Error> {
        let (mut tasks, mut shared) = (Store::new(self.shape()), self.shared.clone());
        let parts = Vec::from_iter(
            parts.iter().map(|own| (own.shape() == self.shape()).then_some(&own.tasks)),
        );
        for (part, t) in order {
            tasks.push(parts.get(*part).and_then(|own| (*own)?.get(*t)).ok_or(Error::ForeignTask)?);
        }
        shared
            .newcomer
            .iter_mut()
            .flat_map(|own| &mut own.hand_over)
            .for_each(|own| own.first_task = order.len());
        let mut whole = Self { shared, design: self.design.clone(), tasks, related: None };
        self.related.iter().try_for_each(|own| whole.relate(own.relations.clone()))?;
        Ok(whole)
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
            return Err(Error::ForeignTask);
        }
        if moves.iter().any(|(_, to)| to.is_some()) {
            let mut picks: Vec<Option<Stored<'_>>> = self.tasks.iter().map(Some).collect();
            for (from, to) in moves {
                to.inspect(|to| picks[*to] = source.tasks.get(*from));
            }
            let mut tasks = Store::new(self.shape());
            picks.into_iter().flatten().for_each(|task| tasks.push(task));
            self.tasks = tasks;
        }
        let added = moves.iter().filter(|(_, to)| to.is_none());
        added
            .filter_map(|(from, _)| source.tasks.get(*from))
            .for_each(|task| self.tasks.push(task));
        self.related.take().map_or(Ok(()), |own| self.relate(own.relations))
    }
}
