//! The rules that fit a head on a frozen representation, and fitting every task's head by one.

use mtrl_data::{Task, Tasks};
use mtrl_linalg::{Matrix, Rows, axpy, dot, project_l1_ball};
use serde::{Deserialize, Serialize};

use super::{Learned, Representation};

use crate::loss::Smooth;
use crate::solve::head::{HeadProblem, HeadSolver};
use crate::solve::proximal::{self, Composite};
use crate::solve::stages::Staged;
use crate::solve::{Budget, Ending};
use crate::{Error, parallel};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Rule {
    /// Every task has the population's head.
    Population,
    /// `penalty`/2 · ‖c‖².
    Ridge { penalty: f64 },
    /// The same, around the population's head.
    Offset { penalty: f64 },
    /// ‖c‖₂ ≤ `radius`.
    Ball { radius: f64 },
    /// ‖c‖₁ ≤ `radius`.
    Sparse { radius: f64 },
}

impl Rule {
    pub fn is_sound(&self) -> bool {
        match self {
            Self::Population => true,

            Self::Ridge { penalty: size }
            | Self::Offset { penalty: size }
            | Self::Ball { radius: size }
            | Self::Sparse { radius: size } => *size > 0.0 && size.is_finite(),
        }
    }
}

/// One task just after its head was fitted.
pub(crate) struct Solved<'a> {
    pub task: Task<'a>,
    pub features: Rows<'a>,
    pub head: &'a [f64],
    /// Each row's share times its loss's slope.
    pub slopes: &'a [f64],
    pub multiplier: f64,
}

/// The means over tasks from one round of head fits.
pub(crate) struct Round {
    /// Of the heads' objectives.
    pub value: f64,
    /// Of what the visitor added up.
    pub means: Vec<f64>,
    pub ending: Ending,
}

impl Learned {
    /// Refits every head by the rule, from where it is, to `tolerance`. After each, `visit` may add
    /// to `width` running sums.
    pub(crate) fn fit_heads(
        &mut self,
        tasks: &Tasks,
        (loss, tolerance): (Smooth, f64),
        budget: &Budget<'_>,
        width: usize,
        visit: &(dyn Fn(Solved<'_>, &mut [f64]) + Sync),
    ) -> Result<Round, Error> {
        let Self { representation, rule, population, heads, intercept_penalty, .. } = self;
        let size = population.len();
        let intercept = intercept_penalty.map(|penalty| (penalty, population[size - 1]));
        let chunks = parallel::chunks(tasks, 200 + size * (size + tasks.dim()));
        let rounds = parallel::map(&chunks, heads.values_mut(), size, |chunk, heads| {
            budget.poll()?;
            let mut round = Round { value: 0.0, means: vec![0.0; width], ending: Ending::EXACT };
            let (mut solver, mut buffer, mut offsets) =
                (HeadSolver::default(), Matrix::default(), Vec::new());
            for (t, head) in chunk.zip(heads.chunks_exact_mut(size)) {
                let task = tasks.task(t);
                let features = representation.features(task.inputs, &mut buffer);
                let (targets, shares) = (task.targets, task.shares);
                let free = HeadProblem {
                    features,
                    targets,
                    shares,
                    offsets: &[],
                    loss,
                    penalty: 0.0,
                    radius: f64::INFINITY,
                    intercept,
                };
                let ending = match *rule {
                    Rule::Ridge { penalty } => {
                        solver.solve(&HeadProblem { penalty, ..free }, head, tolerance)?
                    }
                    Rule::Ball { radius } => {
                        solver.solve(&HeadProblem { radius, ..free }, head, tolerance)?
                    }
                    Rule::Offset { penalty } => {
                        offsets.resize(task.len(), 0.0);
                        features.scores(population, &mut offsets);
                        axpy(-1.0, &population[..size - 1], head);
                        let ending = solver.solve(
                            &HeadProblem { penalty, offsets: &offsets, ..free },
                            head,
                            tolerance,
                        )?;
                        axpy(1.0, &population[..size - 1], head);
                        ending
                    }
                    Rule::Sparse { radius } => proximal::minimise(
                        &mut SparseHead(HeadProblem { radius, ..free }),
                        head,
                        tolerance,
                        &mut budget.clone(),
                    )?,
                    Rule::Population => Ending::EXACT,
                };
                round.value += solver.value;
                round.ending = round.ending.and(ending);
                visit(
                    Solved {
                        task,
                        features,
                        head,
                        slopes: &solver.slopes,
                        multiplier: solver.multiplier,
                    },
                    &mut round.means,
                );
            }
            Ok::<_, Error>(round)
        });
        let part = 1.0 / tasks.n_tasks() as f64;
        rounds.into_iter().try_fold(
            Round { value: 0.0, means: vec![0.0; width], ending: Ending::EXACT },
            |mut total, round| {
                let round = round?;
                axpy(part, &round.means, &mut total.means);
                Ok(Round {
                    value: total.value + part * round.value,
                    ending: total.ending.and(round.ending),
                    ..total
                })
            },
        )
    }
}

/// A model on its own is a problem in its heads, with all that they share frozen.
impl Staged for Learned {
    fn improve(
        &mut self,
        tasks: &Tasks,
        loss: Smooth,
        tolerance: f64,
        budget: &mut Budget<'_>,
    ) -> Result<Ending, Error> {
        // A round of exact head fits counts as one iteration, and is always allowed to finish.
        budget.spend()?;
        Ok(self.fit_heads(tasks, (loss, 0.1 * tolerance), budget, 0, &|_, _| {})?.ending)
    }

    fn fitted(&self, tasks: &Tasks) -> Vec<f64> {
        let width = self.population.len() - 1;
        let linear = matches!(self.representation, Representation::Dictionary { .. });
        let parts = parallel::read(&parallel::chunks(tasks, self.dim), |chunk| {
            let (mut scores, mut buffer) = (Vec::new(), Matrix::default());
            for t in chunk {
                let (inputs, head, start) = (tasks.task(t).inputs, self.heads.row(t), scores.len());
                scores.resize(start + inputs.len(), 0.0);
                match linear
                    .then(|| self.representation.weights(&head[..width], self.dim))
                    .flatten()
                {
                    Some(weights) => inputs.scores(&weights, &mut scores[start..]),
                    None => self
                        .representation
                        .features(inputs, &mut buffer)
                        .scores(head, &mut scores[start..]),
                }
                scores[start..].iter_mut().for_each(|score| *score += head[width]);
            }
            scores
        });
        parts.concat()
    }

    fn penalty(&self) -> f64 {
        let width = self.population.len() - 1;
        let each = self.heads.rows().iter().map(|head| {
            let code = &head[..width];
            let own = match self.rule {
                Rule::Ridge { penalty } => penalty * dot(code, code),
                Rule::Offset { penalty } => {
                    penalty
                        * code
                            .iter()
                            .zip(&self.population)
                            .map(|(c, centre)| (c - centre).powi(2))
                            .sum::<f64>()
                }
                _ => 0.0,
            };
            own + self.intercept_penalty.unwrap_or(0.0)
                * (head[width] - self.population[width]).powi(2)
        });
        0.5 * each.sum::<f64>() / self.n_tasks() as f64
    }
}

/// One head in an ℓ1 ball.
struct SparseHead<'a>(HeadProblem<'a>);

impl Composite for SparseHead<'_> {
    fn evaluate(&mut self, head: &[f64], gradient: &mut [f64]) -> f64 {
        let HeadProblem { features, targets, shares, loss, .. } = self.0;
        let task = (features, targets, shares);
        gradient.fill(0.0);
        crate::risk::pass(task, head, 1.0, gradient, |score, target| loss.at(score, target))
    }

    fn metric(&self, head: &[f64]) -> Vec<f64> {
        let HeadProblem { features, shares, loss, .. } = self.0;
        let power: f64 = features.iter().zip(shares).map(|(z, share)| share * dot(z, z)).sum();
        let mut metric = vec![loss.typical_curvature() * power.max(1e-100); head.len()];
        metric[features.dim()] = loss.typical_curvature();
        metric
    }

    fn shrink(&self, head: &mut [f64], metric: &[f64], stiffness: f64) -> Result<f64, Error> {
        let last = head.len() - 1;
        project_l1_ball(&mut head[..last], self.0.radius);
        let Some((penalty, centre)) = self.0.intercept else {
            head[last] = 0.0;
            return Ok(0.0);
        };
        head[last] = centre + (head[last] - centre) / (1.0 + penalty / (stiffness * metric[last]));
        Ok(0.5 * penalty * (head[last] - centre).powi(2))
    }
}
