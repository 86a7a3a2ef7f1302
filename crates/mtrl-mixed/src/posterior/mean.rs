//! The posterior of the shared mean θ, with the heads integrated out.
//!
//! With V the rows' covariance and P the prior precision, θ solves (ΦᵀV⁻¹Φ + P)θ = ΦᵀV⁻¹r. The dense
//! coefficients are eliminated exactly. The sparse ones then solve the Schur complement by
//! conjugate gradients, from their last values and preconditioned by the exact diagonal.

use mtrl_linalg::{Matrix, axpy, dot, inverse_root, scale};

use super::problem::{BatchBuffers, Problem, Whitened};
use crate::error::Error;
use crate::rows::buffers::BufferPool;
use crate::rows::index::SparseBlock;
use crate::rows::sample::Chunk;
use mtrl_linalg::{Precision, Precisions};

const MOST_STEPS: usize = 200;
/// A solve within a sweep may stop once it has removed all but this share of its error.
const ROUGH: f64 = 1e-4;
/// One for a standard error stops once its error is this share of the information that is left.
const ACCURATE: f64 = 2e-4;

#[derive(Debug, Clone, Default)]
pub(crate) struct Mean {
    /// The dense coefficients' posterior mean.
    pub dense: Vec<f64>,
    /// The upper triangular R for which RRᵀ is their covariance, given the sparse ones.
    pub root: Matrix,
    /// Their prior standard deviations.
    pub deviations: Vec<f64>,
    /// ΦᵀV⁻¹Φ on the dense columns.
    pub information: Matrix,
    /// The sparse coefficients' posterior mean.
    pub sparse: Vec<f64>,
    /// The diagonal of ΦᵀV⁻¹Φ on the sparse columns.
    pub sparse_information: Vec<f64>,
    /// What θ's uncertainty and its distance from zero add to the negative log marginal likelihood.
    pub occam: f64,
}

impl Mean {
    /// The posterior, from a `start` for the sparse coefficients. `accuracy` is in log likelihood.
    pub fn solve(
        problem: Problem<'_>,
        start: Vec<f64>,
        accuracy: f64,
        buffers: &Buffers,
    ) -> Result<Self, Error> {
        let equations = Equations::gather(problem, &start, buffers)?;
        let mut sparse = start;
        let mut right_side = equations.dense_right_side();
        if !sparse.is_empty() {
            let step = equations.step_from(&sparse, accuracy)?;
            axpy(1.0, &step, &mut sparse);
            axpy(-1.0, &equations.to_dense(&step), &mut right_side);
        }
        let dense = equations.dense_solve(&right_side);
        let occam = equations.occam(&dense, &sparse);
        let Equations { root, mut sums, .. } = equations;
        let information = Matrix::from_fn(dense.len(), dense.len(), |j, k| sums.dense[(j, k)]);
        let sparse_information = std::mem::take(&mut sums.diagonal);
        buffers.sums.put_back(sums);
        let deviations = problem.design.dense_deviations();
        Ok(Self { dense, root, deviations, information, sparse, sparse_information, occam })
    }

    /// Integrates the sparse coefficients out of `information` and `root`. A column that is constant within a category's
    /// levels is known no better than they are. The result is accurate under any prior as wide as these `deviations`.
    ///
    /// Returns X, which has a row for each sparse coefficient: how far it falls as each dense one rises.
    pub fn integrate_sparse(
        &mut self,
        problem: Problem<'_>,
        deviations: &[f64],
    ) -> Result<Matrix, Error> {
        let size = self.dense.len();
        if self.sparse.is_empty() {
            return Ok(Matrix::zeros(0, size));
        }
        // With S the sparse block and C the cross one, X = S⁻¹C. It is solved for columns W that the dense block makes
        // orthonormal, so that no combination of nearly collinear ones is lost in the error.
        let mut equations = Equations::gather(problem, &self.sparse, &Buffers::default())?;
        equations.root.reset(size, size);
        let columns = dense_root(&self.information, deviations)?.0.t().to_matrix();
        let mut crossed = Matrix::zeros(size, self.sparse.len());
        let (mut solved, mut residuals) = (crossed.clone(), crossed.clone());
        for j in 0..size {
            crossed.row_mut(j).copy_from_slice(&equations.to_sparse(columns.row(j)));
            residuals.row_mut(j).copy_from_slice(crossed.row(j));
            let goal = |_, gained: f64| ACCURATE * (1.0 - gained).max(1e-10);
            solved
                .row_mut(j)
                .copy_from_slice(&equations.conjugate_gradients(residuals.row_mut(j), goal)?);
        }
        // CᵀX + Xᵀ(C − SX) is symmetric, and its error is of second order.
        let mut overlaps = crossed.times(solved.t());
        overlaps.add(1.0, &solved.times(residuals.t()));
        let mut precision = self.information.clone();
        deviations.iter().enumerate().for_each(|(j, own)| precision[(j, j)] += own.powi(-2));
        let inverse = columns.times(precision.view());
        self.information.add(-1.0, &inverse.t().times(overlaps.times(inverse.view()).view()));
        self.root = dense_root(&self.information, &self.deviations)?.0;
        Ok(solved.t().times(inverse.view()))
    }
}

/// What the solves of one fit work in.
#[derive(Default)]
pub(crate) struct Buffers {
    pub batches: BufferPool<BatchBuffers>,
    sums: BufferPool<Sums>,
}

/// Sums over tasks. The last column of each matrix is the response's.
#[derive(Default)]
struct Sums {
    /// ΦᵀV⁻¹Φ: its dense block, its cross block with a row for each sparse column, and the
    /// diagonal of its sparse block.
    dense: Matrix,
    cross: Matrix,
    diagonal: Vec<f64>,
}

impl Sums {
    fn clear(&mut self, n_sparse: usize, width: usize) {
        self.dense.reset(width, width);
        self.cross.reset(n_sparse, width);
        self.diagonal = vec![0.0; n_sparse];
    }

    fn add(&mut self, other: &Self) {
        axpy(1.0, other.dense.values(), self.dense.values_mut());
        axpy(1.0, other.cross.values(), self.cross.values_mut());
        axpy(1.0, &other.diagonal, &mut self.diagonal);
    }
}

/// What a product with one chunk's part of the sparse block needs.
struct Kept {
    precisions: Precisions,
    roots: Vec<f64>,
}

/// θ's normal equations.
struct Equations<'a> {
    problem: Problem<'a>,
    sums: Sums,
    kept: Vec<Kept>,
    /// The prior variances of the sparse coefficients.
    variances: Vec<f64>,
    root: Matrix,
    /// ln det(I + P⁻¹ΦᵀV⁻¹Φ) on the dense columns.
    log_determinant: f64,
}

impl<'a> Equations<'a> {
    fn gather(problem: Problem<'a>, sparse: &[f64], buffers: &Buffers) -> Result<Self, Error> {
        let (mut total, mut kept): (Option<Sums>, _) = (None, Vec::new());
        let gather = |chunk: &Chunk, ()| {
            let sums = buffers.sums.take();
            buffers.batches.lend(|batch| gather_chunk(problem, chunk, sparse, sums, batch))
        };
        problem.sample.fold_with(std::iter::repeat(()), gather, |(sums, own)| {
            kept.push(own);
            let Some(total) = &mut total else { return total = Some(sums) };
            total.add(&sums);
            buffers.sums.put_back(sums);
        })?;
        let mut sums = total.unwrap_or_default();
        if kept.is_empty() {
            sums.clear(sparse.len(), problem.design.dense_width() + 1);
        }
        let Sums { dense, cross, diagonal } = &mut sums;
        problem
            .sample
            .team()
            .add_up(dense.values_mut().iter_mut().chain(cross.values_mut()).chain(diagonal));
        let (root, log_determinant) = dense_root(&sums.dense, &problem.design.dense_deviations())?;
        let blocks = problem.design.sparse.iter();
        let variances = blocks
            .flat_map(|placed| placed.columns.clone().map(|_| placed.variance.value))
            .collect();
        Ok(Self { problem, sums, kept, variances, root, log_determinant })
    }

    fn dense_right_side(&self) -> Vec<f64> {
        let size = self.root.n_rows();
        self.sums.dense.row(size)[..size].to_vec()
    }

    /// The dense block's inverse times `vector`.
    fn dense_solve(&self, vector: &[f64]) -> Vec<f64> {
        let (mut half, mut whole) = (vec![0.0; vector.len()], vec![0.0; vector.len()]);
        self.root.rows().accumulate(vector, &mut half);
        self.root.rows().scores(&half, &mut whole);
        whole
    }

    /// The cross block's transpose times a vector over the sparse columns.
    fn to_dense(&self, sparse: &[f64]) -> Vec<f64> {
        let mut dense = vec![0.0; self.sums.cross.n_columns()];
        self.sums.cross.rows().accumulate(sparse, &mut dense);
        dense.pop();
        dense
    }

    /// The cross block times a vector over the dense columns.
    fn to_sparse(&self, dense: &[f64]) -> Vec<f64> {
        let mut sparse = vec![0.0; self.variances.len()];
        self.sums.cross.rows().scores(&[dense, &[0.0]].concat(), &mut sparse);
        sparse
    }

    /// The change of the `sparse` coefficients that solves the equations.
    fn step_from(&self, sparse: &[f64], accuracy: f64) -> Result<Vec<f64>, Error> {
        let response = self.root.n_rows();
        let gradient = |j| self.sums.cross[(j, response)] - sparse[j] / self.variances[j];
        let mut right_side: Vec<f64> = (0..sparse.len()).map(gradient).collect();
        let eliminated = self.to_sparse(&self.dense_solve(&self.dense_right_side()));
        axpy(-1.0, &eliminated, &mut right_side);
        self.conjugate_gradients(&mut right_side, |first, _| (ROUGH * first).max(0.01 * accuracy))
    }

    /// The Schur complement's inverse times `residual`, of which the unsolved part is left. It stops at the error that
    /// `goal` gives for the first error, and for the product of the solution so far with the right side.
    fn conjugate_gradients(
        &self,
        residual: &mut [f64],
        goal: impl Fn(f64, f64) -> f64,
    ) -> Result<Vec<f64>, Error> {
        let precondition = |residual: &[f64]| -> Vec<f64> {
            let entries = residual.iter().zip(&self.sums.diagonal).zip(&self.variances);
            entries
                .map(|((own, information), variance)| own / (information + 1.0 / variance))
                .collect()
        };
        let mut solution = vec![0.0; residual.len()];
        let mut direction = precondition(residual);
        let mut error = dot(residual, &direction);
        let (first, mut gained) = (error, 0.0);
        for _ in 0..MOST_STEPS {
            if error <= goal(first, gained) {
                break;
            }
            let product = self.schur_times(&direction)?;
            let curvature = dot(&direction, &product);
            if curvature <= 0.0 || curvature.is_nan() {
                break;
            }
            axpy(error / curvature, &direction, &mut solution);
            axpy(-error / curvature, &product, residual);
            gained += error * error / curvature;
            let preconditioned = precondition(residual);
            let before = std::mem::replace(&mut error, dot(residual, &preconditioned));
            scale(error / before, &mut direction);
            axpy(1.0, &preconditioned, &mut direction);
        }
        Ok(solution)
    }

    fn schur_times(&self, vector: &[f64]) -> Result<Vec<f64>, Error> {
        let Problem { sample, index, .. } = self.problem;
        let mut product = vec![0.0; vector.len()];
        let chunk_product = |chunk: &Chunk, Kept { precisions, roots }: &Kept| {
            sample.poll()?;
            let (mut scores, mut solved) = (vec![0.0; roots.len()], vec![0.0; roots.len()]);
            index.entries(sample, chunk.rows.clone(), |i, j, x| {
                scores[i] += roots[i] * x * vector[j]
            });
            precisions.solve(&scores, &mut solved);
            let mut sum = vec![0.0; vector.len()];
            index.entries(sample, chunk.rows.clone(), |i, j, x| sum[j] += roots[i] * x * solved[i]);
            Ok(sum)
        };
        sample.fold_with(&self.kept, chunk_product, |sum| axpy(1.0, &sum, &mut product))?;
        sample.team().add_up(&mut product);
        product.iter_mut().zip(vector).zip(&self.variances).for_each(|((sum, x), v)| *sum += x / v);
        axpy(-1.0, &self.to_sparse(&self.dense_solve(&self.to_dense(vector))), &mut product);
        Ok(product)
    }

    fn occam(&self, dense: &[f64], sparse: &[f64]) -> f64 {
        let deviations = self.problem.design.dense_deviations();
        let distance: f64 = dense.iter().zip(deviations).map(|(own, sd)| (own / sd).powi(2)).sum();
        let each = |j: usize| {
            sparse[j].powi(2) / self.variances[j]
                + (self.variances[j] * self.sums.diagonal[j]).ln_1p()
        };
        0.5 * (distance + self.log_determinant + (0..sparse.len()).map(each).sum::<f64>())
    }
}

/// The root of (information + P)⁻¹, and ln det(I + P⁻¹ · information).
pub(crate) fn dense_root(information: &Matrix, deviations: &[f64]) -> Result<(Matrix, f64), Error> {
    /// Exactly collinear columns leave rounding errors of this relative size in the information.
    const ROUNDING: f64 = 1e-13;
    let size = deviations.len();
    let mut root = Matrix::from_fn(size, size, |j, k| {
        0.5 * (information[(j, k)] + information[(k, j)]) * deviations[j] * deviations[k]
    });
    let scaled = root.clone();
    let mut outcome = Err(mtrl_linalg::Error::NotPositive);
    for jitter in [ROUNDING, 1e3 * ROUNDING, 1e6 * ROUNDING, 1e9 * ROUNDING] {
        (0..size).for_each(|j| root[(j, j)] = 1.0 + (1.0 + jitter) * scaled[(j, j)].max(0.0));
        outcome = inverse_root(&mut root);
        if outcome.is_ok() {
            break;
        }
    }
    root.scale_rows(deviations);
    Ok((root, outcome?))
}

/// A chunk's part of the equations. What `sums` held is overwritten.
fn gather_chunk(
    problem: Problem<'_>,
    chunk: &Chunk,
    sparse: &[f64],
    mut sums: Sums,
    buffers: &mut BatchBuffers,
) -> Result<(Sums, Kept), Error> {
    let Problem { sample, design, index, .. } = problem;
    let (width, head_width) = (design.dense_width() + 1, design.head_width());
    sums.clear(sparse.len(), width);
    buffers.prepare(problem);
    let BatchBuffers { rows: batch_rows, product: solved, precision } = buffers;
    let lengths = sample.tasks_in(&chunk.whole()).map(|(_, rows)| rows.len());
    let entries = lengths.map(|n| n * n.min(head_width) * usize::from(!sparse.is_empty())).sum();
    let mut kept = Kept { precisions: Precisions::with_capacity(entries), roots: Vec::new() };
    let mut scratch = [Vec::new(), Vec::new()];
    for batch in &chunk.batches {
        sample.poll()?;
        batch_rows.load(problem, batch, sparse);
        let Whitened { features, roots } = &*batch_rows;
        solved.resize(roots.len(), width);
        for (t, rows) in sample.tasks_in(batch) {
            precision.factorise(features.heads.band(rows.clone()), rows.len(), head_width)?;
            let out = solved.band_mut(rows.clone());
            precision.solve(features.dense.band(rows.clone()), width, out);
            for block in &index.blocks {
                let task = TaskRows { problem, t, roots: &roots[rows.clone()] };
                let diagonal = &mut sums.diagonal[block.coefficients.clone()];
                task.add_diagonal(block, precision, diagonal, &mut scratch);
            }
            if !sparse.is_empty() {
                kept.precisions.push(precision);
            }
        }
        features.dense.t().add_product(1.0, solved.view(), sums.dense.values_mut());
        index.entries(sample, batch.rows.clone(), |i, j, value| {
            axpy(value * roots[i], solved.row(i), sums.cross.row_mut(j));
        });
        if !sparse.is_empty() {
            kept.roots.extend_from_slice(roots);
        }
    }
    Ok((sums, kept))
}

struct TaskRows<'a> {
    problem: Problem<'a>,
    t: usize,
    roots: &'a [f64],
}

impl TaskRows<'_> {
    /// Adds the task's part of the diagonal of ΦᵀV⁻¹Φ on one sparse block. For numbers, only the
    /// diagonal of V⁻¹ is used.
    fn add_diagonal(
        &self,
        block: &SparseBlock,
        precision: &mut Precision,
        diagonal: &mut [f64],
        [values, solved]: &mut [Vec<f64>; 2],
    ) {
        let rows = self.problem.sample.tasks.range(self.t);
        let Some(cells) = &block.cells else {
            for (i, row) in self.problem.sample.inputs(rows).iter().enumerate() {
                let weight = self.roots[i].powi(2) * precision.diagonal(i);
                block.block.entries(row, |j, value| diagonal[j] += weight * value * value);
            }
            return;
        };
        for cell in cells.of_task(rows) {
            if let Some(i) = cell.only_row() {
                diagonal[cell.level] += self.roots[i].powi(2) * precision.diagonal(i);
                continue;
            }
            values.clear();
            values.extend(cell.rows.iter().map(|i| self.roots[*i as usize]));
            precision.solve_within(cell.rows, values, solved);
            diagonal[cell.level] += dot(values, solved).max(0.0);
        }
    }
}
