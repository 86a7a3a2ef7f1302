//! The risk of one linear predictor for each task, and its gradient.
//!
//! Predictors come as T rows of d + 1 numbers, the last being the intercept.

use std::ops::Range;

use mtrl_data::Tasks;
use mtrl_linalg::{Matrix, Rows, View, axpy, dot};

use crate::loss::{Local, Smooth};
use crate::parallel;

pub(crate) struct Risk<'a> {
    tasks: &'a Tasks,
    loss: Smooth,
    chunks: Vec<Range<usize>>,
    moments: Option<Moments>,
}

impl<'a> Risk<'a> {
    pub fn new(tasks: &'a Tasks, loss: Smooth) -> Self {
        let common = matches!(loss, Smooth::Squared)
            && tasks.has_common_inputs()
            && tasks.dim() < 4 * tasks.task(0).len();
        let work = tasks.dim() + if matches!(loss, Smooth::Logistic) { 100 } else { 10 };
        Self {
            tasks,
            loss,
            chunks: parallel::chunks(tasks, work),
            moments: common.then(|| Moments::new(tasks)),
        }
    }

    /// The risk at `weights`. Its gradient overwrites `gradient`.
    pub fn evaluate(&self, weights: &[f64], gradient: &mut [f64]) -> f64 {
        if let Some(moments) = &self.moments {
            return moments.evaluate(weights, gradient);
        }
        let (width, part) = (self.tasks.dim() + 1, 1.0 / self.tasks.n_tasks() as f64);
        let sums = parallel::map(&self.chunks, gradient, width, |chunk, gradient| {
            gradient.fill(0.0);
            let each = chunk.zip(gradient.chunks_exact_mut(width)).map(|(t, gradient)| {
                let (task, w) = (self.tasks.task(t), &weights[t * width..][..width]);
                let task = (task.inputs, task.targets, task.shares);
                // One copy of the loop for each loss, so that the choice is made once a task.
                match self.loss {
                    Smooth::Squared => {
                        pass(task, w, part, gradient, |s, y| Smooth::Squared.at(s, y))
                    }
                    Smooth::Logistic => {
                        pass(task, w, part, gradient, |s, y| Smooth::Logistic.at(s, y))
                    }
                    Smooth::Hinge(hinge) => {
                        pass(task, w, part, gradient, move |s, y| hinge.at(s, y))
                    }
                }
            });
            each.sum::<f64>()
        });
        sums.iter().sum()
    }
}

/// `part` times one task's risk. Its gradient is added to `gradient`, which starts at zero.
#[inline(always)]
pub(crate) fn pass(
    (inputs, targets, shares): (Rows<'_>, &[f64], &[f64]),
    w: &[f64],
    part: f64,
    gradient: &mut [f64],
    loss: impl Fn(f64, f64) -> Local,
) -> f64 {
    let dim = inputs.dim();
    let intercept = w[dim];
    let (value, total) = inputs.loss_pass(w, (targets, shares), gradient, move |score, target| {
        let local = loss(score + intercept, target);
        (local.value, part * local.slope)
    });
    gradient[dim] = total;
    part * value
}

/// All that the squared loss needs when the tasks have the same inputs, divided by T.
struct Moments {
    /// The second moment of (x, 1).
    gram: Matrix,
    /// Each task's mean of y · (x, 1).
    cross: Matrix,
    /// The risk of zero.
    null: f64,
}

impl Moments {
    fn new(tasks: &Tasks) -> Self {
        let (first, dim, count) = (tasks.task(0), tasks.dim(), tasks.n_tasks());
        let roots: Vec<f64> =
            first.shares.iter().map(|share| (share / count as f64).sqrt()).collect();
        let x = Matrix::from_fn(first.len(), dim + 1, |i, j| {
            roots[i] * first.inputs.row(i).get(j).unwrap_or(&1.0)
        });
        let y = Matrix::from_fn(count, first.len(), |t, i| {
            roots[i] * tasks.targets()[t * first.len() + i]
        });
        Self {
            gram: x.t().times(x.view()),
            cross: y.times(x.view()),
            null: 0.5 * dot(y.values(), y.values()),
        }
    }

    fn evaluate(&self, weights: &[f64], gradient: &mut [f64]) -> f64 {
        let (count, width) = (self.cross.n_rows(), self.cross.n_columns());
        // Features that no task uses add nothing to the product.
        let used: Vec<u32> = (0..width)
            .filter(|j| (0..count).any(|t| weights[t * width + j] != 0.0))
            .map(|j| j as u32)
            .collect();
        if 4 * used.len() > 3 * width {
            View::new(weights, count, width).write_product(self.gram.view(), gradient);
        } else {
            let narrow =
                Matrix::from_fn(count, used.len(), |t, k| weights[t * width + used[k] as usize]);
            narrow
                .view()
                .write_product(Rows::indexed(&self.gram, &used).view(&mut Vec::new()), gradient);
        }
        axpy(-1.0, self.cross.values(), gradient);
        (self.null + 0.5 * (dot(weights, gradient) - dot(weights, self.cross.values()))).max(0.0)
    }
}

/// The intercepts' cost ρ/(2T) · Σ(bₜ − b̄)², on heads whose last entry is bₜ. Without a penalty
/// there are no intercepts, and they are held at zero.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Intercepts {
    pub penalty: Option<f64>,
    pub width: usize,
}

impl Intercepts {
    pub fn of(self, heads: &[f64]) -> impl ExactSizeIterator<Item = f64> {
        heads.chunks_exact(self.width).map(move |head| head[self.width - 1])
    }

    pub fn of_mut(self, heads: &mut [f64]) -> impl ExactSizeIterator<Item = &mut f64> {
        heads.chunks_exact_mut(self.width).map(move |head| &mut head[self.width - 1])
    }

    pub fn mean(self, heads: &[f64]) -> f64 {
        self.of(heads).sum::<f64>() / self.of(heads).len() as f64
    }

    /// ρ/T, the curvature of the cost in one intercept.
    pub fn stiffness(self, heads: &[f64]) -> f64 {
        self.penalty.unwrap_or(0.0) / self.of(heads).len() as f64
    }

    pub fn cost(self, heads: &[f64]) -> f64 {
        let mean = self.mean(heads);
        0.5 * self.stiffness(heads) * self.of(heads).map(|b| (b - mean).powi(2)).sum::<f64>()
    }

    /// Removes the intercepts' slopes from `gradient` if there are no intercepts.
    pub fn hold(self, gradient: &mut [f64]) {
        if self.penalty.is_none() {
            self.of_mut(gradient).for_each(|slope| *slope = 0.0);
        }
    }

    /// Adds the cost's gradient to the risk's.
    pub fn add_gradient(self, heads: &[f64], gradient: &mut [f64]) {
        let (mean, stiffness) = (self.mean(heads), self.stiffness(heads));
        for (slope, b) in self.of_mut(gradient).zip(self.of(heads)) {
            *slope = if self.penalty.is_some() { *slope + stiffness * (b - mean) } else { 0.0 };
        }
    }

    /// The proximal step of the cost, which keeps the mean and shrinks the rest.
    pub fn shrink(self, heads: &mut [f64], step: f64) {
        let (mean, kept) = (self.mean(heads), 1.0 / (1.0 + step * self.stiffness(heads)));
        self.of_mut(heads).for_each(|b| {
            *b = if self.penalty.is_some() { mean + kept * (*b - mean) } else { 0.0 }
        });
    }
}

/// The (K + 1) × (d + 1) matrix that turns heads on K atoms into predictors, intercepts included.
pub(crate) fn bordered(atoms: &[f64], rank: usize, dim: usize) -> Matrix {
    let mut bordered = Matrix::zeros(rank + 1, dim + 1);
    (0..rank).for_each(|k| bordered.row_mut(k)[..dim].copy_from_slice(&atoms[k * dim..][..dim]));
    bordered[(rank, dim)] = 1.0;
    bordered
}

/// The risk of the predictors `heads · atoms`, as a function of both factors.
pub(crate) struct FactoredRisk<'a> {
    risk: Risk<'a>,
    rank: usize,
    weights: Matrix,
    slopes: Matrix,
}

impl<'a> FactoredRisk<'a> {
    pub fn new(tasks: &'a Tasks, loss: Smooth, rank: usize) -> Self {
        let weights = Matrix::zeros(tasks.n_tasks(), tasks.dim() + 1);
        Self { risk: Risk::new(tasks, loss), rank, slopes: weights.clone(), weights }
    }

    /// `point` is K × d atoms, then T × (K + 1) heads; `gradient` is overwritten likewise.
    pub fn evaluate(&mut self, point: &[f64], gradient: &mut [f64]) -> f64 {
        let (rank, dim, count) = (self.rank, self.risk.tasks.dim(), self.risk.tasks.n_tasks());
        let (atoms, heads) =
            (bordered(point, rank, dim), View::new(&point[rank * dim..], count, rank + 1));
        self.weights.set_product(heads, atoms.view());
        let value = self.risk.evaluate(self.weights.values(), self.slopes.values_mut());
        self.slopes.view().write_product(atoms.t(), &mut gradient[rank * dim..]);
        let by_atom = heads.t().times(self.slopes.view());
        (0..rank).for_each(|k| gradient[k * dim..][..dim].copy_from_slice(&by_atom.row(k)[..dim]));
        value
    }
}
