//! A fitted model: a shared representation, a head for each task, and a rule for new heads.

mod mixed;
mod representation;
mod rule;

use mixed::Mixed;
pub use mixed::Source;
pub(crate) use mixed::watched;
use mtrl_data::Tasks;
use mtrl_linalg::{Matrix, Rows, axpy, dot};
pub use representation::Activation;
pub(crate) use representation::{Layer, Representation, gaussian_kernel};
pub(crate) use rule::{Rule, Solved};
use serde::{Deserialize, Serialize};

use crate::error::require_positive;
use crate::laplace::{self, Spread};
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
    /// Each head's posterior covariance, if a hierarchical model of format 1 keeps them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) spreads: Vec<Spread>,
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
            spreads: Vec::new(),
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

    /// The linear part of a mixed model's first score, on the dense inputs that `sources` describe.
    #[doc(hidden)]
    pub fn of_mixed(
        model: mtrl_mixed::Model,
        sources: Vec<Source>,
        intercept_penalty: Option<f64>,
        uncertainty: bool,
    ) -> Self {
        Self::around(Mixed { model, sources, uncertainty }, intercept_penalty)
    }

    fn around(mixed: Mixed, intercept_penalty: Option<f64>) -> Self {
        let is_logistic = matches!(mixed.model.likelihood(), mtrl_mixed::Likelihood::Logistic(_));
        Self {
            loss: if is_logistic { Loss::Logistic } else { Loss::Squared },
            dim: mixed.dim(),
            representation: Representation::Identity,
            intercept_penalty,
            population: mixed.head(&mixed.model.linear(None, 0)),
            heads: mixed.heads(),
            spreads: Vec::new(),
            rule: Rule::Mixed(Box::new(mixed)),
        }
    }

    /// Whether this is a view of a mixed model.
    #[doc(hidden)]
    pub fn is_mixed(&self) -> bool {
        matches!(self.rule, Rule::Mixed(_))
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
        let counted = self.spreads.is_empty() || self.spreads.len() == self.n_tasks();
        sound(
            counted && self.spreads.iter().all(|spread| spread.is_sound(width + 1)),
            "the posteriors do not fit the heads",
        )?;
        let on_inputs = self.representation == Representation::Identity;
        sound(
            on_inputs || !matches!(self.rule, Rule::Posterior(_) | Rule::Mixed(_)),
            "the prior does not fit the representation",
        )?;
        if let Rule::Mixed(mixed) = &self.rule {
            sound(mixed.model.n_tasks() == self.n_tasks(), "the posteriors do not fit the heads")?;
        }
        sound(self.rule.is_sound(width), "the rule for new heads is out of range")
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
        match (&self.representation, &self.rule) {
            (_, Rule::Posterior(prior)) => Some(prior.atoms.n_rows()),
            (_, Rule::Mixed(mixed)) => Some(mixed.model.rank()),
            (Representation::Identity, _) => None,
            (representation, _) => Some(representation.width(self.dim)),
        }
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
    /// such: a dictionary's atoms, the kept inputs as unit vectors, θ, or θ and then D.
    pub fn atoms(&self) -> Option<Matrix> {
        match (&self.representation, &self.rule) {
            (Representation::Dictionary { atoms, .. }, _) => Some(atoms.clone()),
            (Representation::Selection { features, .. }, _) => {
                Some(Matrix::from_fn(features.len(), self.dim, |k, j| f64::from(features[k] == j)))
            }
            (_, Rule::Posterior(prior)) => {
                Some(Matrix::from_fn(prior.atoms.n_rows() + 1, self.dim, |k, j| {
                    if k == 0 { self.population[j] } else { prior.atoms[(k - 1, j)] }
                }))
            }
            (_, Rule::Mixed(mixed)) => {
                let atoms: Vec<_> =
                    mixed.model.atoms().iter().map(|atom| mixed.head(atom)).collect();
                Some(Matrix::from_fn(atoms.len() + 1, self.dim, |k, j| {
                    if k == 0 { self.population[j] } else { atoms[k - 1][j] }
                }))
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

    /// What `job` makes of a mixed model's predictor at `input`, and of its score's variance.
    fn forecast<R>(
        &self,
        task: Option<usize>,
        input: &[f64],
        job: impl FnOnce(mtrl_mixed::Predictor<'_>, f64) -> R,
    ) -> Option<R> {
        let Rule::Mixed(mixed) = &self.rule else { return None };
        let (predictor, variance) =
            self.with_input(input, |input| mixed.forecast(task, input.row(0)))?;
        Some(job(predictor, variance))
    }

    /// The probability of the label 1, if the loss is logistic. Where the head's uncertainty is
    /// known it is integrated out: by quadrature or, in a model of format 1, by MacKay's (1992)
    /// approximation.
    pub fn probability(&self, task: Option<usize>, input: &[f64]) -> Option<f64> {
        (self.loss == Loss::Logistic).then(|| {
            if let Some(exact) = self.forecast(task, input, |mut own, _| own.expectations()[0]) {
                return exact;
            }
            let deviation = self.score_deviation(task, input).unwrap_or(0.0);
            sigmoid(
                self.score(task, input)
                    / (deviation * std::f64::consts::FRAC_PI_8.sqrt()).hypot(1.0),
            )
        })
    }

    /// The standard deviation of the score, which only the hierarchical model knows.
    pub fn score_deviation(&self, task: Option<usize>, input: &[f64]) -> Option<f64> {
        let Rule::Posterior(prior) = &self.rule else {
            return self.forecast(task, input, |_, variance| variance.sqrt());
        };
        let spread = match task.filter(|t| *t < self.n_tasks()) {
            Some(t) => Some(self.spreads.get(t)?),
            None => None,
        };
        let constant = f64::from(self.intercept_penalty.is_some());
        Some(
            self.with_input(input, |input| {
                prior.score_variance(spread, &[input.row(0), &[constant]].concat())
            })
            .sqrt(),
        )
    }

    /// The standard deviation of a target around its true score, which only the hierarchical
    /// model with the squared loss knows.
    pub fn noise_deviation(&self) -> Option<f64> {
        match &self.rule {
            Rule::Posterior(prior) if self.loss == Loss::Squared => Some(prior.noise.sqrt()),
            Rule::Mixed(mixed) => mixed.model.likelihood().noise_deviation(),
            _ => None,
        }
    }

    /// A central interval with probability `level`, which only the hierarchical model gives. For
    /// the squared loss it holds a new target; for the logistic loss, the true probability.
    pub fn interval(&self, task: Option<usize>, input: &[f64], level: f64) -> Option<(f64, f64)> {
        let quantile = crate::normal::central_quantile(level)?;
        let of_mixed = self.forecast(task, input, |own, _| own.interval(level, None));
        if let Some([lower, upper]) = of_mixed.flatten() {
            return Some((lower, upper));
        }
        let deviation =
            self.score_deviation(task, input)?.hypot(self.noise_deviation().unwrap_or(0.0));
        let (score, reach) = (self.score(task, input), deviation * quantile);
        let link = if self.loss == Loss::Logistic { sigmoid } else { std::convert::identity };
        Some((link(score - reach), link(score + reach)))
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
        if let Rule::Mixed(mixed) = &self.rule {
            let (mixed, report) = mixed.adapt(tasks, &options)?;
            return Ok(Fit { learned: Self::around(mixed, self.intercept_penalty), report });
        }
        let mut budget = Budget::new(tasks, &options)?;
        let mut adapted =
            Self::blank(tasks, &options, self.representation.clone(), self.rule.clone());
        adapted.population.clone_from(&self.population);
        if self.rule == Rule::Population {
            (0..tasks.n_tasks())
                .for_each(|t| adapted.heads.row_mut(t).copy_from_slice(&self.population));
        }
        let report = if let Rule::Posterior(prior) = &self.rule {
            budget.spend()?;
            let found = laplace::fit_heads(&self.population, prior, tasks, &options, &budget)?;
            adapted.heads = found.heads;
            if !self.spreads.is_empty() {
                adapted.spreads = found.spreads;
            }
            budget.report(found.ending, found.objective, None)?
        } else {
            stages::minimise(&mut adapted, tasks, self.loss, &mut budget)?
        };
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
        let alike = source.population == self.population
            && source.spreads.is_empty() == self.spreads.is_empty();
        if !alike || task >= source.n_tasks() || slot.is_some_and(|slot| slot >= self.n_tasks()) {
            return Err(Error::Data("the task does not exist, or belongs to another model".into()));
        }
        match (&mut self.rule, &source.rule) {
            (Rule::Mixed(own), Rule::Mixed(other)) => {
                own.model.take_tasks(&other.model, &[(task, slot)])?
            }
            (Rule::Mixed(_), _) => {
                return Err(Error::Data("the task belongs to another model".into()));
            }
            _ => {}
        }
        match (slot, source.spreads.get(task)) {
            (Some(slot), Some(spread)) => self.spreads[slot].clone_from(spread),
            (_, spread) => self.spreads.extend(spread.cloned()),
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
