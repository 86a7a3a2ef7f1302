//! A dictionary whose atoms lie in the Hilbert space of a Gaussian kernel.
//!
//! Each row is given its coordinates in the span of the landmarks (Williams and Seeger, 2001), and
//! the linear dictionary is fitted to those. When every distinct row is a landmark this is exact.

use mtrl_data::Tasks;
use mtrl_linalg::{Matrix, Random, Rows, axpy, eigen, scale};
use rayon::prelude::*;

use super::Learner;
use crate::error::require;
use crate::learned::{Layer, Representation, gaussian_kernel};
use crate::{Activation, Dictionary, Error, Fit, Learned, Options};

/// Rows mapped at a time, unless that takes more than `BLOCK_WORK` multiplications.
const BLOCK: usize = 512;
/// A fraction of a second's work, after which the observer is asked again.
const BLOCK_WORK: usize = 1 << 30;

/// [`Dictionary`] with atoms in the space of the kernel exp(−‖x − x′‖² / (2 · bandwidth²)).
/// The model keeps its landmarks, which are training rows.
#[derive(Debug, Clone, PartialEq)]
pub struct Kernel {
    dictionary: Dictionary,
    bandwidth: f64,
    landmarks: usize,
}

impl Kernel {
    /// The number of landmarks unless [`Kernel::landmarks`] sets another.
    pub const DEFAULT_LANDMARKS: usize = 400;

    /// The most landmarks that may be drawn. Their Gram matrix is decomposed, in cubic time.
    pub const MOST_LANDMARKS: usize = 10_000;

    /// K = `rank` atoms and B = `head_norm`.
    pub fn new(rank: usize, head_norm: f64, bandwidth: f64) -> Self {
        Self {
            dictionary: Dictionary::new(rank, head_norm),
            bandwidth,
            landmarks: Self::DEFAULT_LANDMARKS,
        }
    }

    /// Sets the most distinct training rows to draw as landmarks.
    pub fn landmarks(self, landmarks: usize) -> Self {
        Self { landmarks, ..self }
    }

    /// `tasks` in the kernel's coordinates, centred if there are intercepts. Fitting a
    /// [`Dictionary`] to these is fitting this model, so a search over ranks and norms needs to
    /// pay for the kernel only once.
    #[doc(hidden)]
    pub fn lift(&self, tasks: &Tasks, options: &Options) -> Result<Tasks, Error> {
        Ok(self.coordinates(tasks, options)?.tasks)
    }

    fn coordinates(&self, tasks: &Tasks, options: &Options) -> Result<Coordinates, Error> {
        require(
            (1e-100..1e100).contains(&self.bandwidth),
            "the bandwidth",
            format!("{:e}", self.bandwidth),
            "from 1e-100 to 1e100",
        )?;
        options.check(tasks)?;
        let landmarks = draw_landmarks(tasks, self.landmarks, options.seed);
        let count = landmarks.n_rows();
        require(
            (1..=Self::MOST_LANDMARKS).contains(&count),
            "the number of landmarks",
            count,
            format!("from 1 to {}", Self::MOST_LANDMARKS),
        )?;
        let (points, bandwidth) = (landmarks.clone(), self.bandwidth);
        let basis = options.watch(move || orthonormal_basis(&points, bandwidth))??;

        let (inputs, width) = (tasks.inputs(), basis.n_rows());
        let mut lifted = Matrix::zeros(inputs.n_rows(), width);
        let length = (BLOCK_WORK / (count * (width + tasks.dim())).max(1)).clamp(1, BLOCK);
        let lift = |(block, out): (usize, &mut [f64])| {
            let rows = Rows::range(inputs, block * length..block * length + out.len() / width);
            gaussian_kernel(rows, &landmarks, bandwidth).view().write_product(basis.t(), out);
            options.poll(0)
        };
        lifted.values_mut().par_chunks_mut(length * width.max(1)).enumerate().try_for_each(lift)?;
        let mut mean = vec![0.0; width];
        if options.intercept.is_some() {
            (0..tasks.n_rows()).for_each(|example| {
                axpy(1.0 / tasks.n_rows() as f64, lifted.row(tasks.input_row(example)), &mut mean)
            });
            options.poll(0)?;
            (0..lifted.n_rows()).for_each(|i| axpy(-1.0, &mean, lifted.row_mut(i)));
            options.poll(0)?;
        }
        Ok(Coordinates { tasks: tasks.with_inputs(lifted)?, landmarks, basis, mean })
    }
}

/// x ↦ `basis` · k(x, `landmarks`) − `mean`, and the tasks under that map.
struct Coordinates {
    tasks: Tasks,
    landmarks: Matrix,
    basis: Matrix,
    mean: Vec<f64>,
}

/// An orthonormal basis of the landmarks' span in the kernel's space, as a row of weights on them for
/// each vector.
fn orthonormal_basis(landmarks: &Matrix, bandwidth: f64) -> Result<Matrix, Error> {
    let parts = eigen(&gaussian_kernel(landmarks.rows(), landmarks, bandwidth))?;
    let rank = parts.values.iter().filter(|value| **value > 1e-10 * parts.values[0]).count();
    let mut basis = parts.vectors.top(rank);
    (0..rank).for_each(|k| scale(parts.values[k].sqrt().recip(), basis.row_mut(k)));
    Ok(basis)
}

/// Distinct rows, drawn in a way that does not depend on their order.
fn draw_landmarks(tasks: &Tasks, count: usize, seed: u64) -> Matrix {
    let inputs = tasks.inputs();
    let mut index: Vec<u32> =
        (0..tasks.n_rows()).map(|example| tasks.input_row(example) as u32).collect();
    index.sort_unstable_by(|a, b| {
        inputs
            .row(*a as usize)
            .partial_cmp(inputs.row(*b as usize))
            .unwrap_or(std::cmp::Ordering::Equal)
    });
    index.dedup_by_key(|row| inputs.row(*row as usize));
    Random::new(seed, &[]).shuffle(&mut index);
    index.truncate(count);
    Rows::indexed(inputs, &index).to_matrix()
}

impl Learner for Kernel {
    fn fit_from(
        &self,
        tasks: &Tasks,
        options: &Options,
        _start: Option<&Learned>,
    ) -> Result<Fit, Error> {
        let Coordinates { tasks: lifted, landmarks, basis, mean } =
            self.coordinates(tasks, options)?;
        let mut fit = self.dictionary.fit(&lifted, options)?;
        let atoms = fit.learned.atoms().unwrap_or_default();
        let biases = atoms.rows().iter().map(|atom| -mtrl_linalg::dot(atom, &mean)).collect();
        let layer =
            Layer { weights: atoms.times(basis.view()), biases, activation: Activation::Identity };
        fit.learned.representation =
            Representation::Kernel { landmarks, bandwidth: self.bandwidth, layer };
        fit.learned.dim = tasks.dim();
        Ok(fit)
    }
}
