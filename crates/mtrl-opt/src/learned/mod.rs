//! A fitted model: a shared representation, a head for each task, and a rule for new heads.

mod representation;
mod rule;

use mtrl_data::Tasks;
use mtrl_linalg::{Matrix, Rows, axpy, dot};
pub use representation::Activation;
pub(crate) use representation::{Layer, Representation, gaussian_kernel};
pub(crate) use rule::{Rule, Solved};
use serde::{Deserialize, Serialize};

use crate::error::require_positive;

use crate::loss::sigmoid;
use crate::solve::Budget;
use crate::solve::stages::{self, Staged};
use crate::{Error, Fit, Loss, Options};

/// A fitted model. Task t scores an input x as ⟨cₜ, h(x)⟩ + bₜ.
///
/// Wherever a method takes a task, `None` or a number past the last task means a task that was
/// never seen, which gets the population's head. Inputs have [`Learned::dim`] entries; missing
/// ones count as zero and extra ones are ignored.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Learned {
    pub(crate) loss: Loss,
    pub(crate) dim: usize,
    pub(crate) representation: Representation,
    pub(crate) rule: Rule,
    pub(crate) intercept_penalty: Option<f64>,
    /// The head of an unseen task. Its intercept is b̄.
    pub(crate) population: Vec<f64>,
    /// One row a task: cₜ, then bₜ.
    pub(crate) heads: Matrix,
}

impl Serialize for Learned {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, serializer)
    }
}

impl<'de> Deserialize<'de> for Learned {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let learned = Self::deserialize(deserializer)?;
        learned.check().map_err(serde::de::Error::custom)?;
        Ok(learned)
    }
}

impl Learned {
    /// A model of `tasks` whose heads are all zero.
    pub(crate) fn blank(
        tasks: &Tasks,
        options: &Options,
        representation: Representation,
        rule: Rule,
    ) -> Self {
        let size = representation.width(tasks.dim()) + 1;
        Self {
            loss: options.loss,
            dim: tasks.dim(),
            representation,
            rule,
            intercept_penalty: options.intercept,
            population: vec![0.0; size],
            heads: Matrix::zeros(tasks.n_tasks(), size),
        }
    }

    /// A linear dictionary that is given, not learned, with one atom a row and no tasks yet.
    /// [`Learned::adapt`] then fits heads of norm at most `head_norm`: the paper's oracle.
    pub fn from_atoms(atoms: Matrix, head_norm: f64, loss: Loss) -> Result<Self, Error> {
        require_positive("the head norm", head_norm)?;
        let none = Tasks::new(Matrix::zeros(0, atoms.n_columns()), Vec::new(), &[])?;
        let representation = Representation::Dictionary { atoms, activation: Activation::Identity };
        let learned = Self::blank(
            &none,
            &Options::new(loss),
            representation,
            Rule::Ball { radius: head_norm },
        );
        learned.check().map(|()| learned)
    }

    /// Checks that the parts fit together and are finite. Deserialising does this too.
    pub fn check(&self) -> Result<(), Error> {
        let sound = |holds, fault| if holds { Ok(()) } else { Err(Error::Inconsistent(fault)) };
        let positive =
            |value: Option<f64>| value.is_none_or(|value| value > 0.0 && value.is_finite());
        sound(
            self.dim < u32::MAX as usize && self.representation.is_sound(self.dim),
            "the representation does not fit the inputs",
        )?;
        let width = self.representation.width(self.dim);
        sound(
            self.population.len().checked_sub(1) == Some(width),
            "the population's head does not fit the representation",
        )?;
        sound(self.heads.n_columns() == width + 1, "the heads do not fit the representation")?;
        sound(
            self.heads.is_finite() && self.population.iter().all(|c| c.is_finite()),
            "a head is not finite",
        )?;
        sound(
            positive(self.intercept_penalty) && positive(self.loss.margin()),
            "a penalty or margin is not positive",
        )?;
        sound(self.rule.is_sound(), "the rule for new heads is out of range")
    }

    /// Ends a fit: the population takes the mean code where the rule has no centre of its own, and
    /// tasks without rows take the population's head.
    pub(crate) fn finish(mut self, tasks: &Tasks, report: crate::Report) -> Result<Fit, Error> {
        if matches!(self.rule, Rule::Ridge { .. } | Rule::Ball { .. } | Rule::Sparse { .. }) {
            let width = self.population.len() - 1;
            let seen: Vec<usize> =
                (0..tasks.n_tasks()).filter(|t| tasks.task(*t).total_weight > 0.0).collect();
            self.population[..width].fill(0.0);
            seen.iter().for_each(|t| {
                axpy(1.0 / seen.len() as f64, &self.heads.row(*t)[..width], &mut self.population)
            });
        }
        self.settle(tasks, report)
    }

    fn settle(mut self, tasks: &Tasks, report: crate::Report) -> Result<Fit, Error> {
        for t in (0..tasks.n_tasks()).filter(|t| tasks.task(*t).total_weight == 0.0) {
            self.heads.row_mut(t).copy_from_slice(&self.population);
        }
        self.check().map_err(|_| Error::Numerical)?;
        Ok(Fit { learned: self, report })
    }

    /// The loss that the model was fitted with.
    pub fn loss(&self) -> Loss {
        self.loss
    }

    /// The length of an input.
    pub fn dim(&self) -> usize {
        self.dim
    }

    /// The number of tasks that have a head.
    pub fn n_tasks(&self) -> usize {
        self.heads.n_rows()
    }

    /// The number of learned atoms, features or kept inputs, for the models that have such.
    pub fn rank(&self) -> Option<usize> {
        (self.representation != Representation::Identity)
            .then(|| self.representation.width(self.dim))
    }

    fn head(&self, task: Option<usize>) -> &[f64] {
        task.filter(|t| *t < self.n_tasks()).map_or(&self.population, |t| self.heads.row(t))
    }

    /// A task's weights on the features h(x).
    pub fn code(&self, task: Option<usize>) -> &[f64] {
        &self.head(task)[..self.population.len() - 1]
    }

    /// A task's intercept.
    pub fn intercept(&self, task: Option<usize>) -> f64 {
        self.head(task)[self.population.len() - 1]
    }

    /// A task's weights on the inputs, if the model is linear in them.
    pub fn coefficients(&self, task: Option<usize>) -> Option<Vec<f64>> {
        self.representation.weights(self.code(task), self.dim)
    }

    /// The directions in input space that the tasks share, one a row, for the models that have
    /// such: a dictionary's atoms, the kept inputs as unit vectors, or θ.
    pub fn atoms(&self) -> Option<Matrix> {
        match (&self.representation, &self.rule) {
            (Representation::Dictionary { atoms, .. }, _) => Some(atoms.clone()),
            (Representation::Selection { features, .. }, _) => {
                Some(Matrix::from_fn(features.len(), self.dim, |k, j| f64::from(features[k] == j)))
            }
            (Representation::Identity, Rule::Offset { .. }) => {
                Some(Matrix::from_fn(1, self.dim, |_, j| self.population[j]))
            }
            _ => None,
        }
    }

    fn with_input<R>(&self, input: &[f64], job: impl FnOnce(Rows<'_>) -> R) -> R {
        if input.len() >= self.dim {
            return job(Rows::new(input, 1, self.dim));
        }
        job(Matrix::from_fn(1, self.dim, |_, j| input.get(j).copied().unwrap_or(0.0)).rows())
    }

    /// The learned features of `input`, unless the model learns nothing in common.
    pub fn transform(&self, input: &[f64]) -> Option<Vec<f64>> {
        self.with_input(input, |input| match &self.representation {
            Representation::Identity => {
                Some(self.atoms()?.rows().iter().map(|atom| dot(atom, input.row(0))).collect())
            }
            Representation::Selection { features, .. } => {
                Some(features.iter().map(|j| input.row(0)[*j]).collect())
            }
            representation => {
                Some(representation.features(input, &mut Matrix::default()).row(0).to_vec())
            }
        })
    }

    /// A task's score for `input`.
    pub fn score(&self, task: Option<usize>, input: &[f64]) -> f64 {
        let product = |input: Rows<'_>| {
            dot(self.code(task), self.representation.features(input, &mut Matrix::default()).row(0))
        };
        self.with_input(input, product) + self.intercept(task)
    }

    /// The score of every example in `tasks`, task t being scored by head t.
    pub fn scores(&self, tasks: &Tasks) -> Result<Vec<f64>, Error> {
        self.check_dim(tasks)?;
        if tasks.n_tasks() > self.n_tasks() || tasks.n_tasks() == 0 {
            return Err(Error::Data(format!(
                "there are {} tasks for {} heads",
                tasks.n_tasks(),
                self.n_tasks()
            )));
        }
        Ok(self.fitted(tasks))
    }

    /// The mean over `tasks` of each one's mean loss, task t being scored by head t.
    pub fn risk(&self, tasks: &Tasks, loss: Loss) -> Result<f64, Error> {
        Ok(stages::average(tasks, &self.scores(tasks)?, |score, target| loss.value(score, target)))
    }

    /// The probability of the label 1, if the loss is logistic.
    pub fn probability(&self, task: Option<usize>, input: &[f64]) -> Option<f64> {
        (self.loss == Loss::Logistic).then(|| sigmoid(self.score(task, input)))
    }

    fn check_dim(&self, tasks: &Tasks) -> Result<(), Error> {
        if tasks.dim() == self.dim {
            return Ok(());
        }
        Err(Error::Data(format!(
            "the tasks have {} features, but the model has {}",
            tasks.dim(),
            self.dim
        )))
    }

    /// A model of `tasks` alone, with heads fitted by this model's rule and all that is shared
    /// frozen. The loss and the intercepts are this model's, whatever `options` says.
    pub fn adapt(&self, tasks: &Tasks, options: &Options) -> Result<Fit, Error> {
        self.check_dim(tasks)?;
        let options =
            Options { loss: self.loss, intercept: self.intercept_penalty, ..options.clone() };
        let mut budget = Budget::new(tasks, &options)?;
        let mut adapted =
            Self::blank(tasks, &options, self.representation.clone(), self.rule.clone());
        adapted.population.clone_from(&self.population);
        if self.rule == Rule::Population {
            (0..tasks.n_tasks())
                .for_each(|t| adapted.heads.row_mut(t).copy_from_slice(&self.population));
        }
        let report = stages::minimise(&mut adapted, tasks, self.loss, &mut budget)?;
        adapted.settle(tasks, report)
    }

    /// Copies task `task` of `source`, which must have been adapted from this model, over task
    /// `slot` here, or after the last task if `slot` is `None`.
    pub fn take_task(
        &mut self,
        slot: Option<usize>,
        source: &Learned,
        task: usize,
    ) -> Result<(), Error> {
        let alike = source.population == self.population;
        if !alike || task >= source.n_tasks() || slot.is_some_and(|slot| slot >= self.n_tasks()) {
            return Err(Error::Data("the task does not exist, or belongs to another model".into()));
        }
        match slot {
            Some(slot) => self.heads.row_mut(slot).copy_from_slice(source.heads.row(task)),
            None => {
                let (count, size) = (self.n_tasks(), self.population.len());
                let mut values = std::mem::take(&mut self.heads).into_values();
                values.extend_from_slice(source.heads.row(task));
                self.heads = Matrix::new(count + 1, size, values)?;
            }
        }
        Ok(())
    }
}
