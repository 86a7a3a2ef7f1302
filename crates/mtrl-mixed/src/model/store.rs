//! What a model keeps of each task: enough to predict with its uncertainty and to take in more rows,
//! in a space that does not grow once the task has as many rows as its head has entries.

use mtrl_spec::{Design, Error, Spec, require};

use super::trapezoid;
use crate::posterior::residuals::Residuals;

/// The sizes of a task's parts.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Shape {
    pub scores: usize,
    pub head: usize,
    pub task_means: usize,
    pub fills: usize,
    pub has_noise: bool,
}

impl Shape {
    pub fn new(spec: &Spec, design: &Design) -> Self {
        Self {
            scores: spec.response.likelihood.scores(),
            head: design.head_width(),
            task_means: design.task_mean_columns.len(),
            fills: 2 * spec.inputs.fills.len(),
            has_noise: spec.response.task_noise.is_some(),
        }
    }

    /// The entries of one score's information root, for a task with this many rows.
    fn root(self, rows: u32) -> usize {
        trapezoid::size(self.head.min(rows as usize), self.head)
    }
}

/// The tasks' arrays. Each holds the first task's entries, then the second's, and so on.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct TaskArrays {
    /// How many rows the task has had.
    pub rows: Vec<u32>,
    /// For each score, the posterior mean of the head.
    pub heads: Vec<f64>,
    /// For each score, the upper trapezoidal R for which I + RᵀR is the head's posterior precision.
    pub roots: Vec<f32>,
    /// For each score, the share of the shared mean's variance that reaches the task's predictions.
    pub reliances: Vec<f32>,
    /// The means over the task's rows of the columns whose means have effects.
    pub means: Vec<f64>,
    /// For each column whose blanks get the task's mean, the sum of the task's cells less the column's
    /// mean, and their number.
    pub fills: Vec<f64>,
    /// If tasks have their own noise, the sum of the squared residuals and their degrees of freedom.
    pub residuals: Vec<f64>,
    /// The levels that it has learned since the fit, ascending.
    pub levels: Vec<OwnLevel>,
}

/// A level that the fit did not have.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct NewLevel {
    /// The place of its term among the sparse ones.
    pub term: usize,
    /// What its cells hold: see [`mtrl_spec::unseen`].
    pub key: u32,
}

/// What a task has learned of such a level.
#[derive(Debug, Clone, PartialEq)]
pub struct OwnLevel {
    /// The task.
    pub task: usize,
    /// The level.
    pub level: NewLevel,
    /// One for each score.
    pub effects: Vec<LevelEffect>,
}

/// A level's effect given its task's head, in units of the prior's deviation.
#[derive(Debug, Clone, PartialEq)]
pub struct LevelEffect {
    /// Its mean, where the head is at its own.
    pub mean: f64,
    /// Its variance.
    pub variance: f64,
    /// How that mean moves with each entry of the head. The two explain the same rows, so what one gains the other loses.
    pub slopes: Vec<f64>,
}

impl OwnLevel {
    fn is_sound(&self, shape: Shape) -> bool {
        self.effects.len() == shape.scores
            && self.effects.iter().all(|own| {
                own.slopes.len() == shape.head
                    && own.slopes.iter().chain([&own.mean]).all(|x| x.is_finite())
                    && (0.0..=1.0).contains(&own.variance)
            })
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Store {
    pub arrays: TaskArrays,
    shape: Shape,
    /// Where each task's roots end.
    ends: Vec<usize>,
}

/// One task's parts.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Stored<'a> {
    pub rows: u32,
    pub heads: &'a [f64],
    pub roots: &'a [f32],
    pub reliances: &'a [f32],
    pub means: &'a [f64],
    pub fills: &'a [f64],
    pub residuals: Option<Residuals>,
    pub levels: &'a [OwnLevel],
}

impl<'a> Stored<'a> {
    pub fn head(&self, score: usize) -> &'a [f64] {
        part(self.heads, score, self.heads.len() / self.reliances.len())
    }

    pub fn root(&self, score: usize) -> &'a [f32] {
        part(self.roots, score, self.roots.len() / self.reliances.len())
    }
}

fn part<T>(all: &[T], index: usize, length: usize) -> &[T] {
    &all[index * length..][..length]
}

impl Store {
    pub fn new(shape: Shape) -> Self {
        Self { shape, ..Self::default() }
    }

    /// A store of loaded arrays, if they have this shape.
    pub fn from_arrays(arrays: TaskArrays, shape: Shape) -> Result<Self, Error> {
        let TaskArrays { rows, heads, roots, reliances, means, fills, residuals, levels } = &arrays;
        let mut end = 0usize;
        let mut advance = |rows: &u32| {
            end = end.saturating_add(shape.scores.saturating_mul(shape.root(*rows)));
            end
        };
        let ends: Vec<usize> = rows.iter().map(&mut advance).collect();
        let widths = [
            shape.scores * shape.head,
            shape.scores,
            shape.task_means,
            shape.fills,
            2 * usize::from(shape.has_noise),
        ];
        let lengths = [heads.len(), reliances.len(), means.len(), fills.len(), residuals.len()];
        require(
            roots.len() == end && widths.map(|width| width.saturating_mul(rows.len())) == lengths,
            "the tasks' arrays do not fit the terms",
        )?;
        let finite =
            heads.iter().chain(means).chain(fills).fold(true, |all, x| all & x.is_finite())
                && roots.iter().fold(true, |all, x| all & x.is_finite());
        require(
            finite
                && levels.iter().all(|own| own.task < rows.len() && own.is_sound(shape))
                && levels.is_sorted_by_key(|own| (own.task, own.level))
                && reliances.iter().all(|share| (0.0..=1.0).contains(share))
                && residuals.iter().all(|sum| (0.0..f64::INFINITY).contains(sum)),
            "a task's posterior is out of range",
        )?;
        Ok(Self { arrays, shape, ends })
    }

    pub fn len(&self) -> usize {
        self.arrays.rows.len()
    }

    pub fn get(&self, task: usize) -> Option<Stored<'_>> {
        let (arrays, shape) = (&self.arrays, self.shape);
        let rows = *arrays.rows.get(task)?;
        let residuals = arrays.residuals.get(2 * task..2 * task + 2);
        let levels_before = |task| arrays.levels.partition_point(|own| own.task < task);
        Some(Stored {
            levels: &arrays.levels[levels_before(task)..levels_before(task + 1)],
            rows,
            heads: part(&arrays.heads, task, shape.scores * shape.head),
            roots: &arrays.roots
                [self.ends[task] - shape.scores * shape.root(rows)..self.ends[task]],
            reliances: part(&arrays.reliances, task, shape.scores),
            means: part(&arrays.means, task, shape.task_means),
            fills: part(&arrays.fills, task, shape.fills),
            residuals: residuals.map(|own| Residuals { squares: own[0], freedom: own[1] }),
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = Stored<'_>> {
        (0..self.len()).filter_map(|task| self.get(task))
    }

    pub fn push(&mut self, task: Stored<'_>) {
        let arrays = &mut self.arrays;
        arrays.levels.extend(
            task.levels.iter().map(|own| OwnLevel { task: arrays.rows.len(), ..own.clone() }),
        );
        arrays.rows.push(task.rows);
        arrays.heads.extend_from_slice(task.heads);
        arrays.roots.extend_from_slice(task.roots);
        arrays.reliances.extend_from_slice(task.reliances);
        arrays.means.extend_from_slice(task.means);
        arrays.fills.extend_from_slice(task.fills);
        let residuals = task.residuals.filter(|_| self.shape.has_noise);
        arrays.residuals.extend(residuals.iter().flat_map(|own| [own.squares, own.freedom]));
        self.ends.push(arrays.roots.len());
    }
}

/// One task's parts while they are being worked out.
#[derive(Debug, Default)]
pub(crate) struct Draft {
    pub rows: u32,
    pub heads: Vec<f64>,
    pub roots: Vec<f32>,
    pub reliances: Vec<f32>,
    pub means: Vec<f64>,
    pub fills: Vec<f64>,
    pub residuals: Residuals,
    pub levels: Vec<OwnLevel>,
}

impl Draft {
    /// Starts on a task with this many `rows`.
    pub fn clear(&mut self, rows: usize) {
        self.rows = u32::try_from(rows).unwrap_or(u32::MAX);
        self.heads.clear();
        self.roots.clear();
        self.reliances.clear();
        self.means.clear();
        self.fills.clear();
        self.levels.clear();
        self.residuals = Residuals::default();
    }

    /// A task with no rows.
    pub fn empty(shape: Shape) -> Self {
        Self {
            heads: vec![0.0; shape.scores * shape.head],
            reliances: vec![1.0; shape.scores],
            means: vec![0.0; shape.task_means],
            fills: vec![0.0; shape.fills],
            ..Self::default()
        }
    }

    pub fn stored(&self) -> Stored<'_> {
        let Self { rows, heads, roots, reliances, means, fills, residuals, levels } = self;
        Stored {
            rows: *rows,
            heads,
            roots,
            reliances,
            means,
            fills,
            residuals: Some(*residuals),
            levels,
        }
    }
}
