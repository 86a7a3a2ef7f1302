//! One pass over the rows that measures the variance of each estimate by clusters of them: by single rows, by task, and
//! by each other grouping.
//!
//! An estimate's error is aᵀr for the whitened rows' errors r, with a = V⁻¹Φh. A cluster's part s of that sum has a
//! variance v under the model. The fit has taken a share of it, the cluster's leverage, so s²/(1 − leverage) is an
//! unbiased measure of v, as in Bell and McCaffrey's (2002) CR2.

use std::ops::Range;

use mtrl_linalg::{Matrix, View, axpy, dot};
use mtrl_spec::Sparse;

use super::estimator::{Estimator, random_category, weight_columns};
use crate::error::Error;
use crate::posterior::mean::Mean;
use crate::posterior::problem::{BatchBuffers, Problem};
use crate::rows::sample::{Batch, Chunk};

/// Levels beyond this many are joined into as many clusters, which is ample for a variance.
const MOST_CLUSTERS: usize = 256;
/// A cluster that all but decides an estimate has no residual to measure it by.
const MOST_LEVERAGE: f64 = 0.98;

/// What some clusters show of one estimate's variance.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Clustered {
    /// Their part of it, by their residuals and under the model.
    pub observed: f64,
    pub expected: f64,
    /// Half the variance of `observed`, if the model is right.
    doubt: f64,
}

impl Clustered {
    /// Adds a cluster with this `sum`, whose `variance` the fit has lowered to what is `left`.
    fn add(&mut self, sum: f64, variance: f64, left: f64) {
        if variance > 0.0 {
            let share = (left / variance).clamp(1.0 - MOST_LEVERAGE, 1.0);
            self.merge(&Self {
                observed: sum * sum / share,
                expected: variance,
                doubt: variance * variance / share,
            });
        }
    }

    fn merge(&mut self, other: &Self) {
        self.observed += other.observed;
        self.expected += other.expected;
        self.doubt += other.doubt;
    }

    /// The degrees of freedom of `observed`. Among K equal clusters and p effects between them, they are K − p.
    pub fn freedom(&self) -> f64 {
        if self.doubt > 0.0 { self.expected.powi(2) / self.doubt } else { 0.0 }
    }
}

/// The sums of one pass. Each has an entry, or a column, for each estimator.
pub(crate) struct Sandwich {
    pub by_row: Vec<Clustered>,
    pub by_task: Vec<Clustered>,
    /// For each entry of a head, its part of the variance under the model.
    pub from_heads: Matrix,
    pub groupings: Vec<Grouping>,
}

/// Sums for each cluster of a category's levels.
pub(crate) struct Grouping {
    pub input: usize,
    /// aᵀα for the residuals α that the heads leave, aᵀa, and aᵀV⁻¹a.
    sums: Matrix,
    variances: Matrix,
    lefts: Matrix,
}

impl Grouping {
    /// What its clusters show of the noise's part of the variance of estimator `e`.
    pub fn clustered(&self, e: usize, estimator: &Estimator) -> Clustered {
        let mut clustered = Clustered::default();
        for level in 0..self.sums.n_rows() {
            let variance = self.variances[(level, e)];
            clustered.add(
                self.sums[(level, e)],
                variance,
                self.lefts[(level, e)] - variance * variance / estimator.variance,
            );
        }
        clustered
    }
}

impl Sandwich {
    /// `mean` must have its sparse part integrated out, which gave these `loadings`.
    pub fn measure(
        problem: Problem<'_>,
        mean: &Mean,
        loadings: &Matrix,
        estimators: &[Estimator],
    ) -> Result<Self, Error> {
        let weights = weight_columns(estimators, mean.dense.len());
        let of_chunk = |chunk: &Chunk, ()| {
            let (sums, buffers) = (Self::new(problem, estimators.len()), BatchBuffers::default());
            let mut pass = Pass {
                problem,
                mean,
                loadings,
                weights: &weights,
                sums,
                buffers,
                task: TaskRows::default(),
            };
            pass.buffers.prepare(problem);
            chunk.batches.iter().try_for_each(|batch| pass.add_batch(batch)).map(|()| pass.sums)
        };
        let mut total = Self::new(problem, estimators.len());
        problem.sample.fold_with(std::iter::repeat(()), of_chunk, |part| total.merge(&part))?;
        problem.sample.team().add_up(total.numbers());
        Ok(total)
    }

    fn new(Problem { design, .. }: Problem<'_>, count: usize) -> Self {
        let dense = design
            .row_blocks()
            .filter_map(|placed| Some((random_category(placed)?, placed.columns.len())));
        let sparse = design.sparse.iter().filter_map(|placed| match placed.block {
            Sparse::Levels { input, count } => Some((input, count)),
            _ => None,
        });
        let grouping = |(input, levels): (usize, usize)| {
            let zeros = Matrix::zeros(levels.min(MOST_CLUSTERS), count);
            Grouping { input, sums: zeros.clone(), variances: zeros.clone(), lefts: zeros }
        };
        Self {
            by_row: vec![Clustered::default(); count],
            by_task: vec![Clustered::default(); count],
            from_heads: Matrix::zeros(design.head_width(), count),
            groupings: dense.chain(sparse).map(grouping).collect(),
        }
    }

    fn numbers(&mut self) -> impl Iterator<Item = &mut f64> {
        let clusters = self.by_row.iter_mut().chain(&mut self.by_task);
        let groupings = self
            .groupings
            .iter_mut()
            .flat_map(|own| [&mut own.sums, &mut own.variances, &mut own.lefts]);
        let matrices = groupings.chain([&mut self.from_heads]).flat_map(Matrix::values_mut);
        clusters
            .flat_map(|own| [&mut own.observed, &mut own.expected, &mut own.doubt])
            .chain(matrices)
    }

    fn merge(&mut self, other: &Self) {
        let clusters = self.by_row.iter_mut().chain(&mut self.by_task);
        clusters
            .zip(other.by_row.iter().chain(&other.by_task))
            .for_each(|(own, other)| own.merge(other));
        self.from_heads.add(1.0, &other.from_heads);
        for (own, other) in self.groupings.iter_mut().zip(&other.groupings) {
            own.sums.add(1.0, &other.sums);
            own.variances.add(1.0, &other.variances);
            own.lefts.add(1.0, &other.lefts);
        }
    }
}

/// One thread's way through a chunk.
struct Pass<'a> {
    problem: Problem<'a>,
    mean: &'a Mean,
    loadings: &'a Matrix,
    /// h, one a column.
    weights: &'a Matrix,
    sums: Sandwich,
    buffers: BatchBuffers,
    task: TaskRows,
}

/// The task in hand.
#[derive(Default)]
struct TaskRows {
    /// ΦR, where RRᵀ is the covariance of the shared mean; Φh; and the residuals r from that mean.
    whitened: Matrix,
    scores: Matrix,
    residuals: Vec<f64>,
    /// V⁻¹ times each of those. The second is a, and the third α.
    solved_whitened: Matrix,
    row_weights: Matrix,
    alphas: Vec<f64>,
    product: Matrix,
    /// Each row's cluster in one grouping, and its place.
    cells: Vec<(usize, u32)>,
}

impl Pass<'_> {
    fn add_batch(&mut self, batch: &Batch) -> Result<(), Error> {
        let (problem, size) = (self.problem, self.mean.dense.len());
        problem.sample.poll()?;
        self.buffers.rows.load(problem, batch, &self.mean.sparse);
        let (dense, roots) = (&mut self.buffers.rows.features.dense, &self.buffers.rows.roots);
        for i in 0..dense.n_rows() {
            dense[(i, size)] -= dot(&dense.row(i)[..size], &self.mean.dense);
        }
        // Φ becomes what the sparse columns leave of it.
        problem.index.entries(problem.sample, batch.rows.clone(), |i, j, value| {
            axpy(-value * roots[i], self.loadings.row(j), &mut dense.row_mut(i)[..size]);
        });
        for (t, rows) in problem.sample.tasks_in(batch) {
            self.solve_task(rows.clone())?;
            self.add_rows();
            self.add_task(rows);
            (0..self.sums.groupings.len()).for_each(|g| self.add_cells(t, g));
        }
        Ok(())
    }

    fn solve_task(&mut self, rows: Range<usize>) -> Result<(), Error> {
        let (BatchBuffers { rows: batch, precision, .. }, task) =
            (&mut self.buffers, &mut self.task);
        let (features, size) = (&batch.features, self.mean.dense.len());
        precision.factorise(
            features.heads.band(rows.clone()),
            rows.len(),
            features.heads.n_columns(),
        )?;
        let columns = features.dense.block(rows.clone(), 0..size);
        task.whitened.set_product(columns.view(), self.mean.root.view());
        task.scores.set_product(columns.view(), self.weights.view());
        task.residuals = rows.clone().map(|i| features.dense[(i, size)]).collect();
        for (given, solved) in
            [(&task.whitened, &mut task.solved_whitened), (&task.scores, &mut task.row_weights)]
        {
            solved.resize(rows.len(), given.n_columns());
            precision.solve(given.values(), given.n_columns(), solved.values_mut());
        }
        task.alphas.resize(rows.len(), 0.0);
        precision.solve(&task.residuals, 1, &mut task.alphas);
        Ok(())
    }

    fn add_rows(&mut self) {
        let task = &self.task;
        for (i, (weights, through_mean)) in
            task.row_weights.rows().iter().zip(task.solved_whitened.rows().iter()).enumerate()
        {
            let left = self.buffers.precision.diagonal(i) - dot(through_mean, through_mean);
            for (clustered, a) in self.sums.by_row.iter_mut().zip(weights) {
                clustered.add(a * task.alphas[i], a * a, a * a * left);
            }
        }
    }

    fn add_task(&mut self, rows: Range<usize>) {
        let (task, heads) = (&mut self.task, &self.buffers.rows.features.heads);
        task.product.set_product(task.whitened.t(), task.row_weights.view());
        for (e, clustered) in self.sums.by_task.iter_mut().enumerate() {
            let with_weights = |column: &dyn Fn(usize) -> f64| {
                (0..rows.len()).map(|i| task.row_weights[(i, e)] * column(i)).sum::<f64>()
            };
            let (sum, variance) =
                (with_weights(&|i| task.residuals[i]), with_weights(&|i| task.scores[(i, e)]));
            let taken: f64 = task.product.rows().iter().map(|row| row[e] * row[e]).sum();
            clustered.add(sum, variance, variance - taken);
        }
        task.product.set_product(
            View::new(heads.band(rows.clone()), rows.len(), heads.n_columns()).t(),
            task.row_weights.view(),
        );
        let parts = self.sums.from_heads.values_mut().iter_mut();
        parts.zip(task.product.values()).for_each(|(part, overlap)| *part += overlap * overlap);
    }

    /// Adds the cells of task `t` to grouping `g`.
    fn add_cells(&mut self, t: usize, g: usize) {
        let (sample, task, grouping) =
            (self.problem.sample, &mut self.task, &mut self.sums.groupings[g]);
        let levels =
            sample.inputs(sample.tasks.range(t)).iter().map(|row| row[grouping.input]).zip(0..);
        task.cells.clear();
        task.cells.extend(
            levels
                .filter(|own| own.0 != mtrl_spec::BLANK)
                .map(|(level, i)| (level as usize % grouping.sums.n_rows(), i)),
        );
        task.cells.sort_unstable();
        let mut rows = Vec::new();
        for cell in task.cells.chunk_by(|a, b| a.0 == b.0) {
            let cluster = cell[0].0;
            rows.clear();
            rows.extend(cell.iter().map(|own| own.1));
            for i in rows.iter().map(|i| *i as usize) {
                let weights = task.row_weights.row(i);
                axpy(task.alphas[i], weights, grouping.sums.row_mut(cluster));
                grouping
                    .variances
                    .row_mut(cluster)
                    .iter_mut()
                    .zip(weights)
                    .for_each(|(sum, a)| *sum += a * a);
            }
            self.buffers.precision.add_squares_within(
                &rows,
                &task.row_weights,
                grouping.lefts.row_mut(cluster),
            );
        }
    }
}
