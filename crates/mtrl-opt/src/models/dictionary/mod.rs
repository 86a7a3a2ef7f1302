//! The paper's model: K shared atoms, and for each task a bounded code on them.

mod alternating;
mod projected;
mod start;

use mtrl_data::Tasks;
use mtrl_linalg::{Matrix, axpy, project_ball, project_orthonormal};
use serde::{Deserialize, Serialize};

use super::spectrum::Spectrum;
use super::{Learner, usable};
use crate::error::{require, require_positive};
use crate::learned::{Representation, Rule, Solved};
use crate::loss::Smooth;
use crate::solve::stages::{self, Staged};
use crate::solve::{Budget, Ending};
use crate::{Activation, Error, Fit, Learned, Options, Report};

/// The most atoms that a dictionary may have.
const MOST_ATOMS: usize = 10_000;

/// The set in which a dictionary's atoms lie.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Constraint {
    /// Their squared norms add up to at most K.
    #[default]
    Ball,
    /// They are orthonormal.
    Orthonormal,
}

/// How a dictionary is fitted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Solver {
    /// Solves every head exactly, then takes a preconditioned L-BFGS step in the atoms. It copes
    /// with correlated features, and is the default for the smooth losses.
    Alternating,
    /// Accelerated projected gradient in atoms and heads together. An iteration reads the data
    /// once. It is the default for the hinges.
    Projected,
}

/// Scores ⟨cₜ, φ(Dᵀx)⟩ and minimises the risk with ‖cₜ‖ ≤ B and the atoms constrained, as in
/// section 3 of Maurer, Pontil and Romera-Paredes (2016). The problem is not convex, so a fit finds
/// a stationary point.
#[derive(Debug, Clone, PartialEq)]
pub struct Dictionary {
    rank: usize,
    head_norm: f64,
    constraint: Constraint,
    activation: Activation,
    solver: Option<Solver>,
    atom_norm: f64,
}

impl Dictionary {
    /// K = `rank` linear atoms in the ball, and B = `head_norm`.
    pub fn new(rank: usize, head_norm: f64) -> Self {
        Self {
            rank,
            head_norm,
            constraint: Constraint::Ball,
            activation: Activation::Identity,
            solver: None,
            atom_norm: 1.0,
        }
    }

    /// Sets the atoms' constraint.
    pub fn constraint(self, constraint: Constraint) -> Self {
        Self { constraint, ..self }
    }

    /// Sets φ.
    pub fn activation(self, activation: Activation) -> Self {
        Self { activation, ..self }
    }

    /// Sets the solver.
    pub fn solver(self, solver: Solver) -> Self {
        Self { solver: Some(solver), ..self }
    }

    /// Makes the ball ‖D‖_F² ≤ K · `atom_norm`². The default is 1, and the paper's text, read
    /// literally, has 1/√K. Orthonormal atoms are not affected.
    pub fn atom_norm(self, atom_norm: f64) -> Self {
        Self { atom_norm, ..self }
    }
}

impl Learner for Dictionary {
    fn fit_from(
        &self,
        tasks: &Tasks,
        options: &Options,
        start: Option<&Learned>,
    ) -> Result<Fit, Error> {
        require_positive("the atom norm", self.atom_norm)?;
        let set = match self.constraint {
            Constraint::Ball => AtomSet::Ball(self.atom_norm * (self.rank as f64).sqrt()),
            Constraint::Orthonormal => {
                let allowed = format!(
                    "at most the number of features, {}, for orthonormal atoms",
                    tasks.dim()
                );
                require(self.rank <= tasks.dim(), "the rank", self.rank, allowed)?;
                AtomSet::Orthonormal
            }
        };
        let usual =
            if options.loss.margin().is_some() { Solver::Projected } else { Solver::Alternating };
        let plan = Plan {
            rank: self.rank,
            head_norm: self.head_norm,
            set,
            activation: self.activation,
            solver: self.solver.unwrap_or(usual),
        };
        plan.fit(tasks, options, start)
    }
}

/// Where the atoms may lie. Unit atoms go with heads in an ℓ1 ball.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum AtomSet {
    /// The Frobenius ball of this radius.
    Ball(f64),
    Orthonormal,
    Unit,
}

impl AtomSet {
    fn project(self, atoms: &mut [f64], rank: usize) -> Result<(), Error> {
        let dim = atoms.len() / rank;
        match self {
            Self::Ball(radius) => project_ball(atoms, radius),
            Self::Unit => {
                atoms.chunks_exact_mut(dim.max(1)).for_each(|atom| project_ball(atom, 1.0))
            }
            Self::Orthonormal => atoms.copy_from_slice(
                project_orthonormal(&Matrix::new(rank, dim, atoms.to_vec())?)?.values(),
            ),
        }
        Ok(())
    }
}

/// The settings of any model that is a dictionary with bounded codes.
#[derive(Debug, Clone, Copy)]
pub(super) struct Plan {
    pub rank: usize,
    pub head_norm: f64,
    pub set: AtomSet,
    pub activation: Activation,
    pub solver: Solver,
}

impl Plan {
    pub fn fit(
        self,
        tasks: &Tasks,
        options: &Options,
        start: Option<&Learned>,
    ) -> Result<Fit, Error> {
        require(
            (1..=MOST_ATOMS).contains(&self.rank),
            "the rank",
            self.rank,
            format!("from 1 to {MOST_ATOMS}"),
        )?;
        require_positive("the head norm", self.head_norm)?;
        let mut budget = Budget::new(tasks, options)?;
        let spectrum =
            (self.solver == Solver::Alternating).then(|| Spectrum::new(tasks)).transpose()?;
        let learned = start::begin(self, tasks, options, spectrum.as_ref(), usable(start, tasks))?;
        let mut model = Fitting { plan: self, learned, spectrum: spectrum.as_ref() };
        let mut report = model.minimise(tasks, &mut budget)?;
        if self.activation == Activation::Relu {
            report = start::try_mirror_images(&mut model, report, tasks, &mut budget)?;
        }
        model.learned.finish(tasks, report)
    }

    fn representation(self, atoms: &[f64], dim: usize) -> Representation {
        Representation::Dictionary {
            atoms: Matrix::from_fn(self.rank, dim, |k, j| atoms[k * dim + j]),
            activation: self.activation,
        }
    }

    fn rule(self) -> Rule {
        if self.set == AtomSet::Unit {
            Rule::Sparse { radius: self.head_norm }
        } else {
            Rule::Ball { radius: self.head_norm }
        }
    }
}

/// A dictionary part-way through its fit. It has a spectrum when its solver is the alternating one.
#[derive(Clone)]
struct Fitting<'a> {
    plan: Plan,
    learned: Learned,
    spectrum: Option<&'a Spectrum>,
}

impl Fitting<'_> {
    fn minimise(&mut self, tasks: &Tasks, budget: &mut Budget<'_>) -> Result<Report, Error> {
        let loss = self.learned.loss;
        stages::minimise(self, tasks, loss, budget)
    }

    fn atoms(&self) -> Vec<f64> {
        self.learned.atoms().unwrap_or_default().into_values()
    }
}

impl Staged for Fitting<'_> {
    fn improve(
        &mut self,
        tasks: &Tasks,
        loss: Smooth,
        tolerance: f64,
        budget: &mut Budget<'_>,
    ) -> Result<Ending, Error> {
        match self.spectrum {
            Some(spectrum) => alternating::improve(self, spectrum, tasks, loss, tolerance, budget),
            None => projected::improve(self, tasks, loss, tolerance, budget),
        }
    }

    fn fitted(&self, tasks: &Tasks) -> Vec<f64> {
        self.learned.fitted(tasks)
    }

    fn penalty(&self) -> f64 {
        self.learned.penalty()
    }
}

/// Adds one task's gradient in the atoms to the start of `sum`.
fn add_atom_gradient(solved: &Solved<'_>, activation: Activation, sum: &mut [f64]) {
    let (inputs, rank) = (solved.task.inputs, solved.features.dim());
    if activation == Activation::Identity {
        let mut pull = vec![0.0; inputs.dim()];
        inputs.accumulate(solved.slopes, &mut pull);
        return (0..rank).for_each(|k| axpy(solved.head[k], &pull, &mut sum[k * inputs.dim()..]));
    }
    let back = Matrix::from_fn(inputs.len(), rank, |i, k| {
        solved.slopes[i] * solved.head[k] * activation.slope(solved.features.row(i)[k])
    });
    back.t().add_product(1.0, inputs.view(&mut Vec::new()), sum);
}
