//! The posterior of every head and every row's score, given the posterior of the shared mean, and
//! the sums from which the variances and the atoms are learned.
//!
//! With θ's covariance RRᵀ integrated out, the rows have the precision V⁻¹ − YYᵀ for Y = V⁻¹ΦR.
//! Using that in place of V⁻¹ is what makes these the estimates of restricted maximum likelihood.

use std::f64::consts::TAU;
use std::iter::repeat_n;
use std::ops::Range;

use mtrl_family::{Normal, Site};
use mtrl_linalg::{Matrix, View, axpy, dot};
use mtrl_spec::Design;

use super::evidence::{AtomSums, Evidence};
use super::levels::{BeliefPropagation, Messages, TaskLeverages};
use super::mean::{self, Mean};
use super::problem::{BatchBuffers, Problem};
use crate::error::Error;
use crate::rows::buffers::BufferPool;
use crate::rows::sample::{Batch, Chunk};
use mtrl_linalg::column_dots;

/// Leverages are kept this far from 0 and 1.
const MARGIN: f64 = 1e-14;

/// One score's posterior.
#[derive(Debug, Clone, Default)]
pub(crate) struct Posterior {
    pub mean: Mean,
    pub messages: Messages,
    /// For each row, the belief about its score given every other row.
    pub cavities: Vec<Normal>,
    /// For each task, its head's mean and then its reliance: the share of the shared mean's
    /// variance that its own head has not made up for.
    pub heads: Matrix,
    /// For each task, the share of its codes' prior covariance that its rows remove, as a square matrix.
    pub reliabilities: Vec<f32>,
    /// For each entry of a head.
    pub head_evidence: Vec<Evidence>,
    /// What its `expected` would be if the shared mean were known.
    pub head_reliabilities: Vec<f64>,
    pub atom_sums: AtomSums,
    /// The negative log density of the sites' targets at θ's mean.
    pub misfit: f64,
}

/// What the sweeps of one fit work in.
#[derive(Default)]
pub(crate) struct Workspace {
    mean: mean::Buffers,
    tasks: BufferPool<TaskBuffers>,
}

impl Posterior {
    /// Solves for the shared mean, with the heads integrated out. `accuracy` is in log likelihood.
    pub fn infer_mean(
        &mut self,
        problem: Problem<'_>,
        accuracy: f64,
        workspace: &Workspace,
    ) -> Result<(), Error> {
        let mut start = std::mem::take(&mut self.mean.sparse);
        start.resize(problem.index.width(), 0.0);
        self.mean = Mean::solve(problem, start, accuracy, &workspace.mean)?;
        Ok(())
    }

    /// Updates all but `mean`, which must be solved for the same problem.
    pub fn infer_heads(
        &mut self,
        problem: Problem<'_>,
        workspace: &Workspace,
    ) -> Result<(), Error> {
        let Problem { sample, design, index, .. } = problem;
        let Self { mean, messages, cavities, heads, reliabilities, .. } = self;
        messages.totals.resize(index.width(), 0.0);
        messages.sent.resize(index.blocks.len() * sample.n_rows(), 0.0);
        cavities.resize(sample.n_rows(), Normal::default());
        heads.reset(sample.n_tasks(), design.head_width() + 1);
        let squared_rank = design.rank().pow(2);
        *reliabilities = vec![0.0; sample.n_tasks() * squared_rank];

        let (projection, clips) = (projection(mean), clips(design));
        let outputs = (sample.split_rows(cavities, 1).into_iter())
            .zip(sample.split_tasks(heads.values_mut(), design.head_width() + 1))
            .zip(sample.split_tasks(reliabilities, squared_rank))
            .zip(sample.split_rows(&mut messages.sent, index.blocks.len()));
        let shared = Shared {
            problem,
            mean,
            projection: &projection,
            clips: &clips,
            last_totals: &messages.totals,
        };
        let infer = |chunk: &Chunk, (((cavities, heads), reliabilities), sent)| {
            let outputs = Outputs { chunk, cavities, heads, reliabilities, sent };
            let sums = Sums::new(problem);
            workspace.mean.batches.lend(|batch| {
                workspace.tasks.lend(|task| Pass { shared, outputs, sums, batch, task }.run())
            })
        };
        let mut total = Sums::new(problem);
        sample.fold_with(outputs, infer, |sums| total.add(&sums))?;
        sample.team().add_up(total.numbers());
        (self.messages.totals, self.head_reliabilities) = (total.totals, total.reliabilities);
        (self.head_evidence, self.atom_sums, self.misfit) =
            (total.heads, total.atoms, total.misfit);
        Ok(())
    }
}

/// The matrix that turns (Φ, response) into (ΦR, residual).
fn projection(mean: &Mean) -> Matrix {
    let size = mean.dense.len();
    Matrix::from_fn(size + 1, size + 1, |j, k| match (j < size, k < size) {
        (true, true) => mean.root[(j, k)],
        (true, false) => -mean.dense[j],
        (false, _) => f64::from(k == size),
    })
}

fn clips(design: &Design) -> Vec<Option<f64>> {
    let terms =
        design.heads.iter().flat_map(|own| repeat_n(own.variance.prior.clip, own.block.width()));
    terms.chain(repeat_n(None, design.rank())).collect()
}

#[derive(Clone, Copy)]
struct Shared<'a> {
    problem: Problem<'a>,
    mean: &'a Mean,
    projection: &'a Matrix,
    /// For each entry of a head, its term's [`Hyperprior::clip`](mtrl_spec::Hyperprior::clip).
    clips: &'a [Option<f64>],
    /// The last sweep's [`Messages::totals`].
    last_totals: &'a [f64],
}

/// One chunk's parts of the posterior.
struct Outputs<'a> {
    chunk: &'a Chunk,
    cavities: &'a mut [Normal],
    heads: &'a mut [f64],
    reliabilities: &'a mut [f32],
    sent: &'a mut [f32],
}

struct Sums {
    heads: Vec<Evidence>,
    reliabilities: Vec<f64>,
    atoms: AtomSums,
    misfit: f64,
    totals: Vec<f64>,
}

impl Sums {
    fn new(problem: Problem<'_>) -> Self {
        let heads = vec![Evidence::default(); problem.design.head_width()];
        Self {
            reliabilities: vec![0.0; heads.len()],
            heads,
            atoms: AtomSums::new(problem.design),
            misfit: 0.0,
            totals: vec![0.0; problem.index.width()],
        }
    }

    fn numbers(&mut self) -> impl Iterator<Item = &mut f64> {
        let Self { heads, reliabilities, atoms, misfit, totals } = self;
        heads
            .iter_mut()
            .flat_map(Evidence::numbers)
            .chain(reliabilities)
            .chain(atoms.numbers())
            .chain([misfit])
            .chain(totals)
    }

    fn add(&mut self, other: &Self) {
        self.heads.iter_mut().zip(&other.heads).for_each(|(own, other)| *own += *other);
        axpy(1.0, &other.reliabilities, &mut self.reliabilities);
        self.atoms.add(&other.atoms);
        self.misfit += other.misfit;
        axpy(1.0, &other.totals, &mut self.totals);
    }
}

/// One thread's way through a chunk.
struct Pass<'a> {
    shared: Shared<'a>,
    outputs: Outputs<'a>,
    sums: Sums,
    /// Its `product` is (ΦR, residual).
    batch: &'a mut BatchBuffers,
    task: &'a mut TaskBuffers,
}

/// Buffers that describe the task in hand.
#[derive(Default)]
struct TaskBuffers {
    propagation: BeliefPropagation,
    /// V⁻¹(ΦR, residual), which is Y and then the scaled residual α.
    solved: Matrix,
    /// V⁻¹Z.
    solved_features: Matrix,
    /// Zᵀ(Y, α), whose last column is the head's mean.
    overlaps: Matrix,
    head: Vec<f64>,
    /// The diagonals of V⁻¹, of ZᵀV⁻¹Z and of ZᵀV⁻²Z.
    own_rows: Vec<f64>,
    own_features: Vec<f64>,
    squared_features: Vec<f64>,
    /// The factors by which the sparse blocks' uncertainty shrinks the first two.
    row_factors: Vec<f64>,
    feature_factors: Vec<f64>,
    /// ZᵀV⁻¹Z on the atoms' features.
    reliability: Matrix,
    /// The weights in the atoms' gradient of its rows, and of the others in its batch.
    atom_weights: Matrix,
}

impl Pass<'_> {
    fn run(mut self) -> Result<Sums, Error> {
        self.batch.prepare(self.shared.problem);
        self.task.propagation.precision.negligible = self.shared.problem.negligible.clone();
        self.outputs.chunk.batches.iter().try_for_each(|batch| self.infer_batch(batch))?;
        Ok(self.sums)
    }

    fn infer_batch(&mut self, batch: &Batch) -> Result<(), Error> {
        let Shared { problem, mean, projection, .. } = self.shared;
        let rank = problem.design.rank();
        problem.sample.poll()?;
        self.batch.rows.load(problem, batch, &mean.sparse);
        self.batch.product.set_product(self.batch.rows.features.dense.view(), projection.view());
        self.task.atom_weights.resize(batch.rows.len(), rank);
        for (t, rows) in problem.sample.tasks_in(batch) {
            self.solve_task(rows.clone())?;
            let sparse_variance = self.pass_messages(t, rows.clone())?;
            self.add_head_evidence();
            self.write_task(t, rows.clone(), sparse_variance);
            if rank > 0 {
                self.weigh_for_atoms(rows);
                self.write_reliability(t);
            }
        }
        if rank > 0 {
            self.sums.atoms.add_batch(problem, batch, &self.batch.rows, &self.task.atom_weights);
        }
        Ok(())
    }

    fn solve_task(&mut self, rows: Range<usize>) -> Result<(), Error> {
        let (task, n_rows) = (&mut *self.task, rows.len());
        let (width, n_features) =
            (self.batch.product.n_columns(), self.batch.rows.features.heads.n_columns());
        let z = self.batch.rows.features.heads.band(rows.clone());
        self.batch.precision.factorise(z, n_rows, n_features)?;
        task.solved.resize(n_rows, width);
        self.batch.precision.solve(self.batch.product.band(rows), width, task.solved.values_mut());
        self.batch.precision.solve_features(z, &mut task.solved_features);
        task.overlaps.set_product(View::new(z, n_rows, n_features).t(), task.solved.view());

        refill(&mut task.head, (0..n_features).map(|j| task.overlaps[(j, width - 1)]));
        refill(&mut task.own_rows, (0..n_rows).map(|i| self.batch.precision.diagonal(i)));
        let solved = task.solved_features.values();
        column_dots(z, solved, n_features, &mut task.own_features);
        column_dots(solved, solved, n_features, &mut task.squared_features);
        Ok(())
    }

    /// Returns the whitened variance of the sparse blocks' scores, summed over the task's rows.
    fn pass_messages(&mut self, t: usize, rows: Range<usize>) -> Result<f64, Error> {
        let (Shared { problem, last_totals, .. }, task) = (self.shared, &mut *self.task);
        refill(&mut task.row_factors, repeat_n(1.0, rows.len()));
        refill(&mut task.feature_factors, repeat_n(1.0, task.head.len()));
        let (blocks, in_sample) = (problem.index.blocks.len(), problem.sample.tasks.range(t));
        let first = in_sample.start - self.outputs.chunk.rows.start;
        let mut leverages = TaskLeverages {
            sent: &mut self.outputs.sent[blocks * first..][..blocks * rows.len()],
            totals: &mut self.sums.totals,
            rows: in_sample,
            roots: &self.batch.rows.roots[rows.clone()],
            features: self.batch.rows.features.heads.band(rows),
            own_rows: &task.own_rows,
            own_features: &task.own_features,
            row_factors: &mut task.row_factors,
            feature_factors: &mut task.feature_factors,
        };
        task.propagation.pass(problem, last_totals, &mut leverages)
    }

    fn add_head_evidence(&mut self) {
        let task = &*self.task;
        let last = task.overlaps.n_columns() - 1;
        axpy(1.0, &task.own_features, &mut self.sums.reliabilities);
        for (j, evidence) in self.sums.heads.iter_mut().enumerate() {
            let (own, through_mean) = (task.own_features[j], &task.overlaps.row(j)[..last]);
            let expected =
                ((own - dot(through_mean, through_mean)) * task.feature_factors[j]).max(0.0);
            // Row j of ZᵀV⁻¹Z has this sum of squares, since V⁻¹ZZᵀV⁻¹ = V⁻¹ − V⁻².
            let coupled = (own - task.squared_features[j]).max(own * own);
            let curvature = if own > 0.0 { coupled * (expected / own).powi(2) } else { 0.0 };
            let most = self.shared.clips[j].map_or(f64::INFINITY, |clip| clip * clip * expected);
            let observed = task.head[j].powi(2).min(most);
            *evidence += Evidence {
                observed,
                expected,
                curvature: curvature.max(expected * expected),
                own_curvature: expected * expected,
                scatter: 0.5 * (observed - expected).powi(2),
            };
        }
    }

    /// Writes the task's head and its rows' cavities, and adds its misfit.
    fn write_task(&mut self, t: usize, rows: Range<usize>, sparse_variance: f64) {
        let (problem, task) = (self.shared.problem, &*self.task);
        let (last, in_sample) = (self.batch.product.n_columns() - 1, problem.sample.tasks.range(t));
        let uncertainties = problem.design.dictionary.factor.uncertainty.iter().rev();
        let atom_variance: f64 =
            uncertainties.zip(task.head.iter().rev()).map(|(u, c)| u * c * c).sum();
        let cavities =
            &mut self.outputs.cavities[in_sample.start - self.outputs.chunk.rows.start..];
        let sites = &problem.sites[in_sample];
        let (mut felt, mut offered, mut misfit) =
            (0.0, sparse_variance, self.batch.precision.log_determinant + log_normaliser(sites));
        for (i, site) in sites.iter().enumerate() {
            let (through_mean, alpha) = (&task.solved.row(i)[..last], task.solved[(i, last)]);
            let (projected, own) = (self.batch.product.row(rows.start + i), task.own_rows[i]);
            let left = (own - dot(through_mean, through_mean)).max(MARGIN) * task.row_factors[i];
            felt += (own - left) / (own * own);
            offered += dot(&projected[..last], projected);
            misfit += projected[last] * alpha;
            // One minus the row's leverage.
            let left =
                (left / (1.0 + left * site.precision * atom_variance)).clamp(MARGIN, 1.0 - MARGIN);
            let predictive_variance = (site.precision * left).recip();
            cavities[i] = Normal {
                mean: site.target
                    - alpha * self.batch.rows.roots[rows.start + i] * predictive_variance,
                variance: (1.0 - left) * predictive_variance,
            };
        }
        self.sums.misfit += 0.5 * misfit;
        let size = task.head.len() + 1;
        let out = &mut self.outputs.heads[(t - self.outputs.chunk.tasks.start) * size..][..size];
        out[..size - 1].copy_from_slice(&task.head);
        out[size - 1] = if offered > 0.0 { (felt / offered).clamp(0.0, 1.0) } else { 1.0 };
    }

    /// The gradient of the log likelihood in an atom is Φᵀ(αc − (V⁻¹ − YYᵀ)z), where z is the atom's
    /// feature and c the head's entry for it. This sets the bracket, and adds to the atoms' sums.
    fn weigh_for_atoms(&mut self, rows: Range<usize>) {
        let (task, rank) = (&mut *self.task, self.shared.problem.design.rank());
        let (first, last) = (task.head.len() - rank, task.solved.n_columns() - 1);
        let (codes, factors) = (&task.head[first..], &task.feature_factors[first..]);
        let weights = task.atom_weights.band_mut(rows.clone());
        let overlaps = View::new(task.overlaps.band(first..first + rank), rank, last + 1);
        task.solved.view().write_product(overlaps.t(), weights);
        let mut information = 0.0;
        for (i, weights) in weights.chunks_exact_mut(rank).enumerate() {
            let (alpha, solved) = (task.solved[(i, last)], &task.solved_features.row(i)[first..]);
            for k in 0..rank {
                let observed = alpha * codes[k];
                weights[k] = observed + factors[k] * (weights[k] - observed - solved[k]);
            }
            information += self.batch.rows.roots[rows.start + i].powi(2) * task.own_rows[i];
        }
        task.reliability.reset(rank, rank);
        for (i, row) in rows.enumerate() {
            let z = &self.batch.rows.features.heads.row(row)[first..];
            let solved = &task.solved_features.row(i)[first..];
            for (k, z) in z.iter().enumerate() {
                axpy(*z, solved, task.reliability.row_mut(k));
            }
        }
        self.sums.atoms.add_task(&task.reliability, information);
    }

    fn write_reliability(&mut self, t: usize) {
        let own = self.task.reliability.values();
        let out =
            &mut self.outputs.reliabilities[(t - self.outputs.chunk.tasks.start) * own.len()..];
        out.iter_mut().zip(own).for_each(|(out, own)| *out = *own as f32);
    }
}

/// Σ ln(2π / precision). Neighbours often have one precision, and then share a logarithm.
fn log_normaliser(sites: &[Site]) -> f64 {
    let runs = sites.chunk_by(|a, b| a.precision == b.precision);
    runs.map(|run| run.len() as f64 * (TAU / run[0].precision).ln()).sum()
}

fn refill(buffer: &mut Vec<f64>, values: impl Iterator<Item = f64>) {
    buffer.clear();
    buffer.extend(values);
}
