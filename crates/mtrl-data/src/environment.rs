//! Environments draw related tasks, and tasks draw samples.

use std::f64::consts::{FRAC_1_SQRT_2, PI};
use std::ops::Range;

use mtrl_linalg::{Matrix, Random, dot, haar_atoms, norm};

use crate::{Error, Tasks, require_memory};

/// The most numbers that one draw may hold: 32 GB.
const MOST_VALUES: usize = 4_000_000_000;
/// Making atoms orthonormal takes about this many copies of them.
const ORTHONORMAL_COPIES: f64 = 8.0;
/// The numbers that [`Tasks`] holds for a row beside its features.
const ROW_EXTRAS: f64 = 3.0;
const SHARED_STREAM: u64 = 0;
const TASK_STREAM: u64 = 1;
const SAMPLE_STREAM: u64 = 2;

/// How the tasks of an [`Environment`] are related. Except in `Halfspace`, inputs are standard
/// normal and the target is the score plus normal noise.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum EnvironmentKind {
    /// The paper's: the label is the sign of ⟨Dc, x⟩ plus noise, with D orthonormal, c uniform on
    /// the unit sphere and x uniform on the sphere of radius √d.
    #[default]
    Halfspace,
    /// ⟨Dc, x⟩ with D orthonormal and c standard normal.
    Linear,
    /// ⟨c, relu(Dᵀx)⟩ with D orthonormal and c standard normal.
    Relu,
    /// ⟨Dc, x⟩ with random unit atoms and two entries of c equal to ±1/√2.
    Sparse,
    /// ⟨θ + w, x⟩ with θ a unit vector and w of norm 0.3. The rank plays no part.
    Offset,
    /// ⟨w, x⟩ with w standard normal on the same few features in every task.
    Support,
}

impl EnvironmentKind {
    /// Every kind.
    pub const ALL: &[Self] =
        &[Self::Halfspace, Self::Linear, Self::Relu, Self::Sparse, Self::Offset, Self::Support];

    /// The kind's name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Halfspace => "halfspace",
            Self::Linear => "linear",
            Self::Relu => "relu",
            Self::Sparse => "sparse",
            Self::Offset => "offset",
            Self::Support => "support",
        }
    }
}

/// A seeded distribution over tasks. Task t and its rows depend only on the seed and t, so a
/// smaller sample is a prefix of a larger one.
#[derive(Debug, Clone)]
pub struct Environment {
    kind: EnvironmentKind,
    atoms: Matrix,
    noise: f64,
    seed: u64,
}

impl Environment {
    /// Draws what the tasks share: `rank` atoms in `dim` dimensions. `noise` is the standard
    /// deviation added to each score.
    pub fn new(
        kind: EnvironmentKind,
        dim: usize,
        rank: usize,
        noise: f64,
        seed: u64,
    ) -> Result<Self, Error> {
        use EnvironmentKind::*;
        let refuse =
            |name, value: String, allowed: String| Err(Error::Setting { name, value, allowed });
        if !(1..=100_000).contains(&dim) {
            return refuse("the dimension", dim.to_string(), "from 1 to 100000".into());
        }
        let ranks = match kind {
            Sparse => 2..=10_000,
            Offset => 0..=usize::MAX,
            _ => 1..=dim.min(10_000),
        };
        if !ranks.contains(&rank) {
            return refuse(
                "the true rank",
                rank.to_string(),
                format!("from {} to {}", ranks.start(), ranks.end()),
            );
        }
        if !(0.0..1e100).contains(&noise) {
            return refuse("the noise", noise.to_string(), "finite and not negative".into());
        }
        let atoms = match kind {
            Halfspace | Linear | Relu => ORTHONORMAL_COPIES * rank as f64,
            Sparse | Support => rank as f64,
            Offset => 1.0,
        };
        let size = || format!("{rank} atoms × {dim} features");
        require_memory("the environment", size, atoms * dim as f64)?;
        let mut random = Random::new(seed, &[SHARED_STREAM]);
        let atoms = match kind {
            Halfspace | Linear | Relu => haar_atoms(rank, dim, &mut random)?,
            Sparse | Offset => {
                let mut atoms = Matrix::zeros(if kind == Offset { 1 } else { rank }, dim);
                (0..atoms.n_rows()).for_each(|k| random.sphere(1.0, atoms.row_mut(k)));
                atoms
            }
            Support => {
                let mut features: Vec<usize> = (0..dim).collect();
                random.shuffle(&mut features);
                Matrix::from_fn(rank, dim, |k, j| f64::from(features[k] == j))
            }
        };
        Ok(Self { kind, atoms, noise, seed })
    }

    /// What the tasks share, one atom a row: D, θ, or the unit vectors of the support.
    pub fn atoms(&self) -> &Matrix {
        &self.atoms
    }

    /// Task number `number`.
    pub fn task(&self, number: usize) -> TrueTask<'_> {
        let mut random = Random::new(self.seed, &[TASK_STREAM, number as u64]);
        let rank = self.atoms.n_rows();
        let (mut code, mut weights) = (vec![0.0; rank], vec![0.0; self.atoms.n_columns()]);
        match self.kind {
            EnvironmentKind::Halfspace => random.sphere(1.0, &mut code),
            EnvironmentKind::Sparse => {
                let first = random.below(rank);
                for k in [first, (first + 1 + random.below(rank - 1)) % rank] {
                    code[k] = FRAC_1_SQRT_2.copysign(random.normal());
                }
            }
            EnvironmentKind::Offset => {
                code[0] = 1.0;
                random.sphere(0.3, &mut weights);
            }
            _ => code.iter_mut().for_each(|c| *c = random.normal()),
        }
        self.atoms.rows().accumulate(&code, &mut weights);
        TrueTask { environment: self, number, code, weights }
    }

    /// `samples` rows for each task numbered in `tasks`. Different values of `draw` give
    /// independent rows of the same tasks: 0 to train on and 1 to test on, say.
    pub fn sample(&self, tasks: Range<usize>, samples: usize, draw: u64) -> Result<Tasks, Error> {
        let dim = self.atoms.n_columns();
        let size = || format!("{} tasks × {samples} rows × {dim} features", tasks.len());
        if tasks.len().saturating_mul(samples.max(1)).saturating_mul(dim + 2) > MOST_VALUES {
            return Err(Error::Setting {
                name: "the sample",
                value: size(),
                allowed: format!("at most {MOST_VALUES} numbers"),
            });
        }
        let rows = tasks.len() as f64 * samples as f64;
        require_memory("the sample", size, rows * (dim as f64 + ROW_EXTRAS))?;
        let mut inputs = Matrix::zeros(tasks.len() * samples, dim);
        let mut targets = Vec::with_capacity(inputs.n_rows());
        for number in tasks.clone() {
            let task = self.task(number);
            let mut random = Random::new(self.seed, &[SAMPLE_STREAM, task.number as u64, draw]);
            for _ in 0..samples {
                targets.push(task.draw(&mut random, inputs.row_mut(targets.len())));
            }
        }
        Tasks::new(inputs, targets, &vec![samples; tasks.len()])
    }
}

/// One task of an [`Environment`], with its true parameters.
#[derive(Debug, Clone)]
pub struct TrueTask<'a> {
    environment: &'a Environment,
    number: usize,
    code: Vec<f64>,
    weights: Vec<f64>,
}

impl TrueTask<'_> {
    /// The true weight vector; in the relu environment, Dc.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// The noiseless score of `input`.
    pub fn score(&self, input: &[f64]) -> f64 {
        if self.environment.kind != EnvironmentKind::Relu {
            return dot(&self.weights, input);
        }
        self.environment
            .atoms
            .rows()
            .iter()
            .zip(&self.code)
            .map(|(atom, c)| c * dot(atom, input).max(0.0))
            .sum()
    }

    /// How often the half-space of `weights` disagrees with the true one on rotation-invariant
    /// inputs: their angle over π. The zero vector errs half the time.
    pub fn halfspace_error(&self, weights: &[f64]) -> f64 {
        let lengths = norm(weights) * norm(&self.weights);
        if lengths > 0.0 {
            (dot(weights, &self.weights) / lengths).clamp(-1.0, 1.0).acos() / PI
        } else {
            0.5
        }
    }

    /// Fills `input` and returns its target.
    fn draw(&self, random: &mut Random, input: &mut [f64]) -> f64 {
        let halfspace = self.environment.kind == EnvironmentKind::Halfspace;
        if halfspace {
            random.sphere((input.len() as f64).sqrt(), input);
        } else {
            input.iter_mut().for_each(|x| *x = random.normal());
        }
        let target = self.score(input) + self.environment.noise * random.normal();
        if halfspace { 1f64.copysign(target) } else { target }
    }
}
