//! The negative log marginal likelihood of all tasks, its gradient, and the Fisher information.
//!
//! With A = Xᵀ(W⁻¹ + XΣXᵀ)⁻¹X, g = Xᵀa and h the drift of the mode, one task's gradient is h − g in
//! θ and ½(A − ggᵀ + hgᵀ + ghᵀ) in Σ.

use std::ops::Range;

use mtrl_data::Tasks;
use mtrl_linalg::{Matrix, axpy, dot};

use crate::posterior::{Belief, Posterior, Prior, Sample};
use crate::{Error, Loss, Options, parallel};

/// The information is estimated from at most about this many tasks.
const INFORMATIVE_TASKS: usize = 3000;

/// Sums over tasks.
#[derive(Debug, Clone)]
pub(super) struct Sums {
    pub value: f64,
    /// The gradients in θ, D, ψ and the noise variance's logarithm.
    pub by_mean: Vec<f64>,
    pub by_atoms: Matrix,
    pub by_variances: Vec<f64>,
    pub by_noise: f64,
    /// A, and A squared entry by entry: whole, or their diagonals as one row, or empty.
    pub information: Matrix,
    pub squared: Matrix,
    /// The rows' residual degrees of freedom.
    pub freedom: f64,
    /// The posterior covariances of the tasks that went by features, and their number.
    covariances: Matrix,
    by_features: f64,
}

impl Sums {
    fn new(rank: usize, size: usize, information_rows: usize) -> Self {
        let information = Matrix::zeros(information_rows, size);
        Self {
            value: 0.0,
            by_mean: vec![0.0; size],
            by_atoms: Matrix::zeros(rank, size),
            by_variances: vec![0.0; size],
            by_noise: 0.0,
            squared: information.clone(),
            information,
            freedom: 0.0,
            covariances: Matrix::default(),
            by_features: 0.0,
        }
    }

    fn add(&mut self, other: &Self) {
        self.value += other.value;
        self.by_noise += other.by_noise;
        self.freedom += other.freedom;

        axpy(1.0, &other.by_mean, &mut self.by_mean);
        axpy(1.0, &other.by_variances, &mut self.by_variances);
        axpy(1.0, other.by_atoms.values(), self.by_atoms.values_mut());
        axpy(1.0, other.information.values(), self.information.values_mut());
        axpy(1.0, other.squared.values(), self.squared.values_mut());
        self.add_covariances(&other.covariances, other.by_features);
    }

    /// Only a chunk that has a task with more rows than features pays for a p × p sum.
    fn add_covariances(&mut self, covariances: &Matrix, count: f64) {
        if self.by_features == 0.0 {
            self.covariances.clone_from(covariances);
        } else {
            axpy(1.0, covariances.values(), self.covariances.values_mut());
        }
        self.by_features += count;
    }

    /// Adds a solved task. `scratch` is left holding RX if it went by rows.
    fn add_task(
        &mut self,
        posterior: &Posterior,
        prior: &Prior,
        sample: &Sample,
        scratch: &mut Matrix,
    ) {
        let (pull, drift) = (&posterior.pull, &posterior.drift);
        posterior.add_mean_gradient(&mut self.by_mean);
        self.by_variances
            .iter_mut()
            .zip(pull)
            .zip(drift)
            .for_each(|((sum, g), h)| *sum += g * (h - 0.5 * g));
        for (k, atom) in prior.atoms.rows().iter().enumerate() {
            let (with_pull, with_drift) = (dot(atom, pull), dot(atom, drift));
            axpy(with_drift - with_pull, pull, self.by_atoms.row_mut(k));
            axpy(with_pull, drift, self.by_atoms.row_mut(k));
        }
        let freedom = sample.count.0 - posterior.leverages.iter().sum::<f64>();
        let residuals = posterior
            .duals
            .iter()
            .zip(&posterior.curvatures)
            .filter(|(_, w)| **w > 0.0)
            .map(|(a, w)| a * a / w);
        self.by_noise += 0.5 * (freedom - residuals.sum::<f64>());
        self.freedom += freedom;
        if !posterior.by_rows {
            return self.add_covariances(&posterior.inverse, 1.0);
        }
        scratch.set_product(posterior.inverse.view(), sample.inputs.view());
        for (left, right) in scratch.rows().iter().zip(sample.inputs.rows().iter()) {
            self.by_variances
                .iter_mut()
                .zip(left)
                .zip(right)
                .for_each(|((sum, left), right)| *sum += 0.5 * left * right);
        }
        if prior.atoms.n_rows() > 0 {
            posterior.loadings.t().add_product(1.0, scratch.view(), self.by_atoms.values_mut());
        }
    }

    /// Adds `weight` times the information of the task that was just added.
    fn add_information(
        &mut self,
        weight: f64,
        posterior: &Posterior,
        belief: &Belief<'_>,
        sample: &Sample,
        scratch: &Matrix,
    ) {
        let (x, whole) = (&sample.inputs, self.information.n_rows() == sample.inputs.n_columns());
        let own = match belief.precision.as_ref().filter(|_| !posterior.by_rows) {
            Some((precision, _)) => {
                let own = absorbed(precision, &posterior.inverse, 1.0);
                if whole { own } else { Matrix::from_fn(1, x.n_columns(), |_, j| own[(j, j)]) }
            }
            None if whole => x.t().times(scratch.view()),
            None => Matrix::from_fn(1, x.n_columns(), |_, j| {
                (0..x.n_rows()).map(|i| x[(i, j)] * scratch[(i, j)]).sum()
            }),
        };
        axpy(weight, own.values(), self.information.values_mut());
        self.squared
            .values_mut()
            .iter_mut()
            .zip(own.values())
            .for_each(|(sum, entry)| *sum += weight * entry * entry);
    }
}

/// The sum of A = Σ⁻¹ − Σ⁻¹SΣ⁻¹ over `count` tasks whose posterior covariances S add up to `covariances`.
fn absorbed(precision: &Matrix, covariances: &Matrix, count: f64) -> Matrix {
    let mut left = Matrix::zeros(precision.n_rows(), precision.n_rows());
    left.add_diagonal(count);
    precision.view().add_product(-1.0, covariances.view(), left.values_mut());
    left.times(precision.view())
}

pub(super) struct Evidence<'a> {
    tasks: &'a Tasks,
    /// For the squared loss, the tasks that are shorter as a factor of their Gram matrix.
    compressed: Vec<Option<Box<Sample>>>,
    chunks: Vec<Range<usize>>,
    constant: f64,
    logistic: bool,
    any_by_features: bool,
    accuracy: f64,
    /// For each task, w − θ and then g, from the last pass.
    pub state: Matrix,
}

impl<'a> Evidence<'a> {
    pub fn new(tasks: &'a Tasks, options: &Options, accuracy: f64) -> Self {
        let (size, logistic) = (tasks.dim() + 1, options.loss == Loss::Logistic);
        let constant = f64::from(options.intercept.is_some());
        let chunks = parallel::chunks(tasks, 20 * size);
        let mut compressed = vec![None; tasks.n_tasks()];
        parallel::map(&chunks, &mut compressed, 1, |chunk, slots| {
            let mut sample = Sample::default();
            for (t, slot) in
                chunk.zip(slots).filter(|(t, _)| !logistic && 3 * tasks.task(*t).len() > 2 * size)
            {
                sample.load(tasks.task(t), constant);
                *slot = Some(Box::new(sample.compressed()))
                    .filter(|short| 10 * short.targets.len() <= 7 * sample.targets.len());
            }
        });
        let any_by_features = logistic && tasks.iter().any(|task| task.len() > size);
        Self {
            tasks,
            compressed,
            chunks,
            constant,
            logistic,
            any_by_features,
            accuracy,
            state: Matrix::zeros(tasks.n_tasks(), 2 * size),
        }
    }

    /// Whether the information comes from a sample of the tasks.
    pub fn is_sampled(&self) -> bool {
        self.tasks.n_tasks() >= 2 * INFORMATIVE_TASKS
    }

    /// One pass over the tasks. The information gets `information_rows` rows: p, 1 or 0.
    pub fn pass(
        &mut self,
        mean: &[f64],
        prior: &Prior,
        information_rows: usize,
    ) -> Result<Sums, Error> {
        let (rank, size) = (prior.atoms.n_rows(), mean.len());
        let precision = self.any_by_features.then(|| prior.precision()).transpose()?;
        let belief =
            Belief { mean, prior, precision, logistic: self.logistic, accuracy: self.accuracy };
        let stride = (self.tasks.n_tasks() / INFORMATIVE_TASKS).max(1);
        let blank = || Sums::new(rank, size, information_rows);
        let parts =
            parallel::map(&self.chunks, self.state.values_mut(), 2 * size, |chunk, state| {
                let (mut sums, mut loaded, mut posterior, mut scratch) =
                    (blank(), Sample::default(), Posterior::default(), Matrix::default());
                for (t, state) in chunk.zip(state.chunks_exact_mut(2 * size)) {
                    let sample = self.compressed[t].as_deref().unwrap_or_else(|| {
                        loaded.load(self.tasks.task(t), self.constant);
                        &loaded
                    });
                    let (away, pull) = state.split_at_mut(size);
                    sums.value += posterior.solve(&belief, sample, away)?;
                    pull.copy_from_slice(&posterior.pull);
                    sums.add_task(&posterior, prior, sample, &mut scratch);
                    if information_rows > 0 && t % stride == 0 {
                        sums.add_information(stride as f64, &posterior, &belief, sample, &scratch);
                    }
                }
                Ok::<_, Error>(sums)
            });
        let mut sums = blank();
        for part in parts {
            sums.add(&part?);
        }
        if let Some((precision, _)) = &belief.precision {
            let information = absorbed(precision, &sums.covariances, sums.by_features);
            (0..size).for_each(|j| sums.by_variances[j] += 0.5 * information[(j, j)]);
            prior.atoms.view().add_product(1.0, information.view(), sums.by_atoms.values_mut());
        }
        Ok(sums)
    }
}
