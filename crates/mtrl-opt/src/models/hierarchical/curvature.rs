//! The Fisher information at one point. It preconditions L-BFGS, sets the ridge priors by MacKay's
//! (1992) evidence updates, proposes new atoms, and gives the uncertainty about θ.

use mtrl_linalg::{Eigen, Matrix, Random, View, dot, eigen, invert_positive, pivoted_cholesky};

use super::evidence::Sums;
use super::objective::{ANCHOR, COHESION, INTERCEPT_SCALE};
use crate::Error;
use crate::models::spectrum::{Spectrum, leading_directions};
use crate::posterior::{Prior, Spread};

/// Pivots in the summary of θ's covariance.
const MEAN_PIVOTS: usize = 32;
/// A weak atom's curvature comes from second derivatives that the information leaves out.
const LEAST_SIGNAL: f64 = 0.05;

pub(super) struct Curvature {
    /// Of M = Σ A, the information about θ, in coordinates where the ridge prior is isotropic.
    spectrum: Spectrum,
    /// Of D M Dᵀ / T: how well a typical task's rows determine its code, from 0 to 1.
    signal: Eigen,
    /// The inverse information about ln ψ: whole, or its diagonal as one row.
    by_variances: Matrix,
    by_noise: f64,
    n_tasks: f64,
}

/// Multiplies each row's intercept by `factor`.
fn stretch(rows: &mut [f64], size: usize, factor: f64) {
    rows.chunks_exact_mut(size).for_each(|row| row[size - 1] *= factor);
}

impl Curvature {
    /// `damping` is the part of the mean information that every direction is given.
    pub fn new(sums: &Sums, prior: &Prior, n_tasks: f64, damping: f64) -> Result<Self, Error> {
        let (size, psi) = (prior.variances.len(), &prior.variances);
        let (dim, whole) = (size - 1, sums.information.n_rows() == size);
        let scale = |j: usize| if j == dim { INTERCEPT_SCALE } else { 1.0 };
        let own = |j: usize| 0.5 * psi[j] * psi[j] * sums.squared[(if whole { j } else { 0 }, j)];
        let hyperprior = |j: usize| if j < dim { COHESION } else { ANCHOR };
        let (mut spectrum, by_variances) = if whole {
            let mut information =
                Matrix::from_fn(size, size, |j, k| match (j == k, j < dim && k < dim) {
                    (true, features) => {
                        own(j) + hyperprior(j) - if features { COHESION / dim as f64 } else { 0.0 }
                            + 0.1 / size as f64
                    }
                    (false, features) => {
                        0.5 * psi[j] * psi[k] * sums.squared[(j, k)]
                            - if features { COHESION / dim as f64 } else { 0.0 }
                    }
                });
            invert_positive(&mut information)?;
            (
                Spectrum::of_matrix(&Matrix::from_fn(size, size, |j, k| {
                    scale(j) * scale(k) * sums.information[(j, k)]
                }))?,
                information,
            )
        } else {
            let values = (0..size)
                .map(|j| (scale(j) * scale(j) * sums.information[(0, j)]).max(0.0))
                .collect();
            (
                Spectrum::of_diagonal(values),
                Matrix::from_fn(1, size, |_, j| 1.0 / (own(j) + hyperprior(j))),
            )
        };
        let mean = (0..dim).map(|j| sums.information[(if whole { j } else { 0 }, j)]).sum::<f64>()
            / dim.max(1) as f64;
        spectrum.values.iter_mut().for_each(|value| *value += damping * mean);

        let mut atoms = prior.atoms.clone();
        stretch(atoms.values_mut(), size, 1.0 / INTERCEPT_SCALE);
        spectrum.filter(atoms.values_mut(), |_, value| (value / n_tasks).sqrt());
        Ok(Self {
            spectrum,
            signal: eigen(&atoms.times(atoms.t()))?,
            by_variances,
            by_noise: 1.0 / (0.5 * sums.freedom.max(0.0) + 1.0),
            n_tasks,
        })
    }

    fn size(&self) -> usize {
        self.spectrum.values.len()
    }

    /// Multiplies rows of gradients by `gain(k, eigenvalue)` in the isotropic coordinates.
    fn filter(&self, rows: &mut [f64], gain: impl Fn(usize, f64) -> f64) {
        stretch(rows, self.size(), INTERCEPT_SCALE);
        self.spectrum.filter(rows, gain);
        stretch(rows, self.size(), INTERCEPT_SCALE);
    }

    /// Multiplies a gradient by the inverse of the information and the hyperpriors' curvature.
    pub fn solve(&self, ridges: [f64; 2], vector: &mut [f64]) {
        let (size, rank) = (self.size(), self.signal.values.len());
        let (mean, rest) = vector.split_at_mut(size);
        let (atoms, logs) = rest.split_at_mut(rank * size);
        self.filter(mean, |_, value| 1.0 / (value + ridges[0]));
        let mut turned = self.signal.vectors.times(View::new(atoms, rank, size));
        self.filter(turned.values_mut(), |k, value| {
            1.0 / ((self.signal.values[k].min(1.0) + LEAST_SIGNAL) * value + ridges[1])
        });
        self.signal.vectors.t().write_product(turned.view(), atoms);
        if self.by_variances.n_rows() == size {
            let slopes = logs[..size].to_vec();
            self.by_variances.rows().scores(&slopes, logs);
        } else {
            logs.iter_mut()
                .zip(self.by_variances.values())
                .for_each(|(slope, gain)| *slope *= gain);
        }
        logs[size] *= self.by_noise;
    }

    /// The ridge on θ that maximises the evidence when the likelihood is taken to be quadratic
    /// around `mean`, where its gradient is `slope`; `mean` moves to the mode under that ridge.
    pub fn update_mean(&self, mean: &mut [f64], slope: &[f64], mut ridge: f64, most: f64) -> f64 {
        let size = self.size();
        let mut load = mean.to_vec();
        stretch(&mut load, size, 1.0 / INTERCEPT_SCALE);
        self.spectrum.filter(&mut load, |_, value| value);
        stretch(&mut load, size, 1.0 / INTERCEPT_SCALE);
        mtrl_linalg::axpy(-1.0, slope, &mut load);
        for round in 0..=12 {
            mean.copy_from_slice(&load);
            self.filter(mean, |_, value| 1.0 / (value + ridge));
            if round < 12 {
                ridge =
                    evidence_ridge(self.determined(1.0, ridge), dot(&mean[..size - 1], mean), most);
            }
        }
        ridge
    }

    /// One evidence update of the ridge on D.
    pub fn atom_ridge(&self, atoms: &Matrix, ridge: f64, most: f64) -> f64 {
        let determined = self
            .signal
            .values
            .iter()
            .map(|signal| self.determined(signal.clamp(0.0, 1.0), ridge))
            .sum();
        evidence_ridge(
            determined,
            atoms.rows().iter().map(|atom| dot(&atom[..self.size() - 1], atom)).sum(),
            most,
        )
    }

    /// How many of a row's feature weights the data determines, at this part of the information.
    fn determined(&self, signal: f64, ridge: f64) -> f64 {
        let parts =
            self.spectrum.values.iter().map(|value| signal * value / (signal * value + ridge));
        let (sum, intercept) =
            parts.fold((0.0, 0.0f64), |(sum, most), part| (sum + part, most.max(part)));
        sum - if intercept > 0.999 { intercept } else { 0.0 }
    }

    /// `count` atoms along which the tasks' `pulls` vary more than the model expects.
    pub fn propose_atoms(
        &self,
        mut pulls: Matrix,
        count: usize,
        ridge: f64,
        random: &mut Random,
    ) -> Result<Matrix, Error> {
        let whiten = |_, value: f64| (value + ridge).sqrt().recip();
        stretch(pulls.values_mut(), self.size(), INTERCEPT_SCALE);
        self.spectrum.filter(pulls.values_mut(), whiten);
        let directions = leading_directions(&pulls, count, random)?;
        let along = directions.times(pulls.t());
        let mut atoms = Matrix::zeros(count, self.size());
        for (k, (direction, along)) in directions.rows().iter().zip(along.rows().iter()).enumerate()
        {
            let excess = (dot(along, along) - 1.0).clamp(0.1, 3.0);
            mtrl_linalg::axpy((0.5 * self.n_tasks * excess).sqrt(), direction, atoms.row_mut(k));
        }
        self.spectrum.filter(atoms.values_mut(), whiten);
        stretch(atoms.values_mut(), self.size(), INTERCEPT_SCALE);
        Ok(atoms)
    }

    /// The covariance of θ.
    pub fn mean_spread(&self, ridge: f64, has_intercept: bool) -> Spread {
        let size = self.size();
        let gain = |_, value: f64| 1.0 / (value + ridge);
        let whole = self.by_variances.n_rows() == size;
        let mut covariance =
            if whole { Matrix::identity(size) } else { Matrix::from_fn(1, size, |_, _| 1.0) };
        self.filter(covariance.values_mut(), gain);
        let mut rest: Vec<f64> =
            (0..size).map(|j| covariance[(if whole { j } else { 0 }, j)]).collect();
        rest[size - 1] *= f64::from(has_intercept);
        let factor =
            pivoted_cholesky(&mut rest, if whole { MEAN_PIVOTS } else { 0 }, 0.0, |j, out| {
                out.copy_from_slice(covariance.row(j))
            });
        Spread::new(&factor, &rest)
    }
}

/// Determined weights over their squared norm, which tends to `most` as both vanish.
fn evidence_ridge(determined: f64, square: f64, most: f64) -> f64 {
    ((determined.max(0.0) + 0.1) / (square + 0.1 / most)).min(most)
}
