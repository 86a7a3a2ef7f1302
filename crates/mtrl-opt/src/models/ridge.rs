//! The models whose heads act on the inputs themselves: independent, shared-offset and pooled.
//!
//! What the tasks share is at most θ and b̄. For given values of those each head is solved exactly,
//! which leaves a smooth convex function of them for L-BFGS.

use mtrl_data::Tasks;
use mtrl_linalg::{Matrix, axpy, dot, norm};

use super::spectrum::Spectrum;
use super::{Learner, usable};
use crate::error::{require, require_positive};
use crate::learned::{Representation, Rule, Solved};
use crate::loss::Smooth;
use crate::solve::head::{HeadProblem, HeadSolver};
use crate::solve::lbfgs::{self, Objective};
use crate::solve::stages::{self, Staged};
use crate::solve::{Budget, Ending};
use crate::{Error, Fit, Learned, Options};

/// Each task on its own: the paper's ITL. Only the intercepts, if any, are drawn together.
#[derive(Debug, Clone, PartialEq)]
pub struct Independent(Rule);

impl Independent {
    /// Minimises risk + `penalty`/(2T) · Σ‖wₜ‖².
    pub fn ridge(penalty: f64) -> Self {
        Self(Rule::Ridge { penalty })
    }

    /// Minimises the risk with ‖wₜ‖ ≤ `head_norm`.
    pub fn ball(head_norm: f64) -> Self {
        Self(Rule::Ball { radius: head_norm })
    }
}

impl Learner for Independent {
    fn fit_from(
        &self,
        tasks: &Tasks,
        options: &Options,
        start: Option<&Learned>,
    ) -> Result<Fit, Error> {
        match self.0 {
            Rule::Ridge { penalty } => require_positive("the penalty", penalty)?,
            Rule::Ball { radius } => require_positive("the head norm", radius)?,
            _ => {}
        }
        fit_centred(tasks, options, self.0.clone(), None, start)
    }
}

/// Scores ⟨θ + wₜ, x⟩, after Liu, Tao, Song and Maybank (2017). It minimises
/// risk + λ/(2T) · Σ‖wₜ‖² + λ₀/2 · ‖θ‖², and fits a new task by ridge around θ.
#[derive(Debug, Clone, PartialEq)]
pub struct SharedOffset {
    penalty: f64,
    shared_penalty: f64,
}

impl SharedOffset {
    /// The model with λ = `penalty` and λ₀ = `shared_penalty`.
    pub fn new(penalty: f64, shared_penalty: f64) -> Self {
        Self { penalty, shared_penalty }
    }

    /// The θ of norm at most `radius` that minimises the risk with no penalty and each wₜ frozen at
    /// row t of `offsets`. This is the fit that the stability bounds cover. There is no intercept;
    /// the result has θ as the population's coefficients and θ + wₜ as the tasks'.
    pub fn fit_frozen(
        tasks: &Tasks,
        offsets: &Matrix,
        radius: f64,
        options: &Options,
    ) -> Result<Fit, Error> {
        require_positive("the radius", radius)?;
        if (offsets.n_rows(), offsets.n_columns()) != (tasks.n_tasks(), tasks.dim())
            || !offsets.is_finite()
        {
            return Err(Error::Data("the offsets must be finite, with a row for each task and a column for each feature".into()));
        }
        let options = Options { intercept: None, ..options.clone() };
        let mut learned =
            Learned::blank(tasks, &options, Representation::Identity, Rule::Population);
        (0..tasks.n_tasks()).for_each(|t| axpy(1.0, offsets.row(t), learned.heads.row_mut(t)));
        fit_common(tasks, &options, learned, 0.0, radius)
    }
}

impl Learner for SharedOffset {
    fn fit_from(
        &self,
        tasks: &Tasks,
        options: &Options,
        start: Option<&Learned>,
    ) -> Result<Fit, Error> {
        require_positive("the penalty", self.penalty)?;
        let shared = self.shared_penalty;
        require(
            shared >= 0.0 && shared.is_finite(),
            "the shared penalty",
            shared,
            "finite and not negative",
        )?;
        fit_centred(
            tasks,
            options,
            Rule::Offset { penalty: self.penalty },
            Some(self.shared_penalty),
            start,
        )
    }
}

/// One predictor for all tasks. It minimises risk + λ/2 · ‖w‖².
#[derive(Debug, Clone, PartialEq)]
pub struct Pooled {
    penalty: f64,
}

impl Pooled {
    /// The model with λ = `penalty`.
    pub fn new(penalty: f64) -> Self {
        Self { penalty }
    }
}

impl Learner for Pooled {
    fn fit_from(
        &self,
        tasks: &Tasks,
        options: &Options,
        _start: Option<&Learned>,
    ) -> Result<Fit, Error> {
        require_positive("the penalty", self.penalty)?;
        let learned = Learned::blank(tasks, options, Representation::Identity, Rule::Population);
        fit_common(tasks, options, learned, self.penalty, f64::INFINITY)
    }
}

/// Each task's gradient of its own risk, with the intercept's slope last.
fn task_gradients(learned: &Learned, tasks: &Tasks, loss: Smooth) -> Matrix {
    let mut gradients = Matrix::zeros(tasks.n_tasks(), tasks.dim() + 1);
    crate::risk::Risk::new(tasks, loss).evaluate(learned.heads.values(), gradients.values_mut());
    mtrl_linalg::scale(tasks.n_tasks() as f64, gradients.values_mut());
    gradients
}

fn mean_row(rows: &Matrix) -> Vec<f64> {
    let mut mean = vec![0.0; rows.n_columns()];
    rows.rows().iter().for_each(|row| axpy(1.0 / rows.n_rows() as f64, row, &mut mean));
    mean
}

/// The Fenchel gap of `penalty`/2 · ‖w‖², or of the ball if that is zero, against the risk's gradient.
fn fenchel_gap(weights: &[f64], gradient: &[f64], penalty: f64, radius: f64) -> f64 {
    if penalty > 0.0 {
        return weights.iter().zip(gradient).map(|(w, g)| (penalty * w + g).powi(2)).sum::<f64>()
            / (2.0 * penalty);
    }
    (dot(weights, gradient) + radius * norm(gradient)).max(0.0)
}

/// One head, added to the frozen heads of every task.
struct Common {
    learned: Learned,
    offsets: Vec<f64>,
    frozen: Matrix,
    penalty: f64,
    radius: f64,
}

fn fit_common(
    tasks: &Tasks,
    options: &Options,
    learned: Learned,
    penalty: f64,
    radius: f64,
) -> Result<Fit, Error> {
    let mut budget = Budget::new(tasks, options)?;
    let mut model = Common {
        offsets: learned.fitted(tasks),
        frozen: learned.heads.clone(),
        learned,
        penalty,
        radius,
    };
    let report = stages::minimise(&mut model, tasks, options.loss, &mut budget)?;
    model.learned.finish(tasks, report)
}

impl Staged for Common {
    fn improve(
        &mut self,
        tasks: &Tasks,
        loss: Smooth,
        tolerance: f64,
        budget: &mut Budget<'_>,
    ) -> Result<Ending, Error> {
        budget.spend()?;
        let shares: Vec<f64> =
            tasks.shares().iter().map(|share| share / tasks.n_tasks() as f64).collect();
        let problem = HeadProblem {
            features: tasks.rows(),
            targets: tasks.targets(),
            shares: &shares,
            offsets: &self.offsets,
            loss,
            penalty: self.penalty,
            radius: self.radius,
            intercept: self.learned.intercept_penalty.map(|_| (0.0, 0.0)),
        };
        let ending = HeadSolver::default().solve(
            &problem,
            &mut self.learned.population,
            1e-3 * tolerance,
        )?;
        self.learned.heads.clone_from(&self.frozen);
        (0..tasks.n_tasks())
            .for_each(|t| axpy(1.0, &self.learned.population, self.learned.heads.row_mut(t)));
        Ok(ending)
    }

    fn fitted(&self, tasks: &Tasks) -> Vec<f64> {
        self.learned.fitted(tasks)
    }

    fn penalty(&self) -> f64 {
        0.5 * self.penalty * norm(self.learned.code(None)).powi(2)
    }

    fn gap(&self, tasks: &Tasks, loss: Smooth) -> Option<f64> {
        let gradient = mean_row(&task_gradients(&self.learned, tasks, loss));
        Some(fenchel_gap(
            self.learned.code(None),
            &gradient[..tasks.dim()],
            self.penalty,
            self.radius,
        ))
    }
}

/// Heads around a centre: b̄ if there are intercepts, and θ if it has a penalty.
struct Centred {
    learned: Learned,
    shared: Option<(f64, Spectrum)>,
}

fn fit_centred(
    tasks: &Tasks,
    options: &Options,
    rule: Rule,
    shared_penalty: Option<f64>,
    start: Option<&Learned>,
) -> Result<Fit, Error> {
    let mut budget = Budget::new(tasks, options)?;
    let mut learned = Learned::blank(tasks, options, Representation::Identity, rule);
    let alike = |start: &&Learned| {
        start.representation == learned.representation
            && start.intercept_penalty.is_some() == options.intercept.is_some()
    };
    if let Some(start) = usable(start, tasks).filter(alike) {
        (learned.heads, learned.population) = (start.heads.clone(), start.population.clone());
    }
    let shared = shared_penalty
        .map(|penalty| Spectrum::new(tasks).map(|spectrum| (penalty, spectrum)))
        .transpose()?;
    let mut model = Centred { learned, shared };
    let report = stages::minimise(&mut model, tasks, options.loss, &mut budget)?;
    model.learned.finish(tasks, report)
}

impl Centred {
    fn own_penalty(&self) -> f64 {
        match self.learned.rule {
            Rule::Ridge { penalty } | Rule::Offset { penalty } => penalty,
            _ => 0.0,
        }
    }

    fn shared_cost(&self) -> f64 {
        self.shared
            .as_ref()
            .map_or(0.0, |(penalty, _)| 0.5 * penalty * norm(self.learned.code(None)).powi(2))
    }
}

impl Staged for Centred {
    fn improve(
        &mut self,
        tasks: &Tasks,
        loss: Smooth,
        tolerance: f64,
        budget: &mut Budget<'_>,
    ) -> Result<Ending, Error> {
        if self.shared.is_none() && self.learned.intercept_penalty.is_none() {
            return self.learned.improve(tasks, loss, tolerance, budget);
        }
        let mut centre = self.learned.population.clone();
        let mut envelope = Envelope {
            model: self,
            tasks,
            loss,
            budget: budget.clone(),
            tolerance: 1e-4 * tolerance,
            heads: Ending::EXACT,
        };
        let ending = lbfgs::minimise(&mut envelope, &mut centre, 0.1 * tolerance, budget)?;
        Ok(ending.and(envelope.heads))
    }

    fn fitted(&self, tasks: &Tasks) -> Vec<f64> {
        self.learned.fitted(tasks)
    }

    fn penalty(&self) -> f64 {
        self.learned.penalty() + self.shared_cost()
    }

    /// With intercepts, this is the gap at the fitted b̄.
    fn gap(&self, tasks: &Tasks, loss: Smooth) -> Option<f64> {
        let (learned, dim) = (&self.learned, tasks.dim());
        let gradients = task_gradients(learned, tasks, loss);
        let radius = if let Rule::Ball { radius } = learned.rule { radius } else { f64::INFINITY };
        let own =
            learned.heads.rows().iter().zip(gradients.rows().iter()).map(|(head, gradient)| {
                let mut away = head.to_vec();
                let from = if self.shared.is_some() { 0 } else { dim };
                axpy(-1.0, &learned.population[from..], &mut away[from..]);
                let intercept = learned
                    .intercept_penalty
                    .map_or(0.0, |rho| fenchel_gap(&away[dim..], &gradient[dim..], rho, 0.0));
                fenchel_gap(&away[..dim], &gradient[..dim], self.own_penalty(), radius) + intercept
            });
        let shared = |(penalty, _): &(f64, Spectrum)| {
            fenchel_gap(learned.code(None), &mean_row(&gradients), *penalty, 0.0)
        };
        let gap =
            own.sum::<f64>() / tasks.n_tasks() as f64 + self.shared.as_ref().map_or(0.0, shared);
        // With θ free, the slopes would be a dual point only if they cancelled exactly.
        self.shared.as_ref().is_none_or(|(penalty, _)| *penalty > 0.0).then_some(gap)
    }
}

/// The objective as a function of (θ, b̄), with every head at its best.
struct Envelope<'a> {
    model: &'a mut Centred,
    tasks: &'a Tasks,
    loss: Smooth,
    budget: Budget<'a>,
    tolerance: f64,
    heads: Ending,
}

impl Objective for Envelope<'_> {
    fn evaluate(&mut self, centre: &[f64], gradient: &mut [f64]) -> Result<f64, Error> {
        let (dim, penalty) = (self.tasks.dim(), self.model.own_penalty());
        let learned = &mut self.model.learned;
        learned.population.copy_from_slice(centre);
        let add = |solved: Solved<'_>, sums: &mut [f64]| axpy(1.0, solved.head, sums);
        let round = learned.fit_heads(
            self.tasks,
            (self.loss, self.tolerance),
            &self.budget,
            dim + 1,
            &add,
        )?;
        gradient.fill(0.0);
        gradient[dim] = learned.intercept_penalty.unwrap_or(0.0) * (centre[dim] - round.means[dim]);
        if let Some((shared, _)) = &self.model.shared {
            (0..dim).for_each(|j| {
                gradient[j] = penalty * (centre[j] - round.means[j]) + shared * centre[j]
            });
        }
        self.heads = round.ending;
        Ok(round.value + self.model.shared_cost())
    }

    fn precondition(&self, vector: &mut [f64]) {
        // A head is a spring to the centre in series with a spring to its data.
        let series = |penalty: f64, power: f64| {
            1.0 / (1.0 / penalty + 1.0 / (power * self.loss.typical_curvature()))
        };
        let (weights, intercept) = vector.split_at_mut(self.tasks.dim());
        intercept[0] /= series(self.model.learned.intercept_penalty.unwrap_or(1.0), 1.0);
        if let Some((shared, spectrum)) = &self.model.shared {
            spectrum.filter(weights, |_, power| {
                1.0 / (shared + series(self.model.own_penalty(), power + 1e-6 * spectrum.mean()))
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_gradient, each_smooth_loss, gaussian};

    #[test]
    fn the_envelope_gradient_matches_finite_differences() {
        each_smooth_loss(|tasks, options, loss| {
            let learned = Learned::blank(
                tasks,
                options,
                Representation::Identity,
                Rule::Offset { penalty: 0.3 },
            );
            let mut model = Centred { learned, shared: Some((0.1, Spectrum::new(tasks).unwrap())) };
            let budget = Budget::new(tasks, options).unwrap();
            let mut envelope = Envelope {
                model: &mut model,
                tasks,
                loss,
                budget,
                tolerance: 1e-14,
                heads: Ending::EXACT,
            };
            assert_gradient(&gaussian(tasks.dim() + 1), |x, g| envelope.evaluate(x, g).unwrap());
        });
    }
}
