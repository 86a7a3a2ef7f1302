//! The linear algebra of one score of the task that is being updated.

use std::f64::consts::TAU;

use mtrl_family::{Normal, Observation, Site};
use mtrl_linalg::{Matrix, axpy, dot, triangulate};
use mtrl_spec::NoiseRole;

use crate::error::Error;
use crate::model::drift::Drift;
use crate::model::fitted::Model;
use crate::posterior::residuals::Residuals;
use mtrl_linalg::Precision;

/// A row is an outlier at this many standard deviations from what the others predict, and is then weighed as if it lay at these.
const OUTLYING: f64 = 4.0;
const ORDINARY: f64 = 2.0;

/// One score of the task in hand.
#[derive(Default)]
pub(super) struct Score {
    /// The head so far, and the root of its information. Both end with zeros for the levels that are being learned.
    pub head: Vec<f64>,
    pub root: Matrix,
    /// What those entries multiply in each new row.
    pub columns: Matrix,
    /// How far the change of the task means has moved the earlier rows' scores.
    pub shift: f64,
    /// For each new row: its score under the shared mean and the head so far, with the variance that
    /// the shared mean's uncertainty gives it.
    pub expected: Vec<Normal>,
    pub sites: Vec<Site>,
    pub cavities: Vec<Normal>,
    /// The earlier rows' stand-ins and then the new rows, whitened, with their targets and residuals.
    pub stacked: Matrix,
    pub targets: Vec<f64>,
    pub residuals: Vec<f64>,
    pub precision: Precision,
    /// The change of the head.
    pub change: Vec<f64>,
    /// ΦR for the new rows, where RRᵀ is the covariance of the shared mean's dense part.
    pub mean_roots: Matrix,
}

impl Score {
    /// New row `i`'s precision, with the shared mean's uncertainty counted as noise.
    fn precision_of(&self, i: usize) -> f64 {
        1.0 / (1.0 / self.sites[i].precision + self.expected[i].variance)
    }

    /// Finds the head's change and the new rows' cavities, with the earlier rows' precision times
    /// `reweighting`.
    pub fn solve(&mut self, model: &Model, reweighting: f64) -> Result<(), Error> {
        let (n_old, n_new, size) = (self.root.n_rows(), self.sites.len(), self.head.len());
        self.stacked.reset(n_old + n_new, size);
        self.targets.clear();
        let intercept = model.design.task_intercept();
        for (i, row) in self.root.rows().iter().enumerate() {
            axpy(reweighting.sqrt(), row, self.stacked.row_mut(i));
            self.targets.push(intercept.map_or(0.0, |placed| {
                -self.shift / placed.variance.value.sqrt() * self.stacked[(i, placed.columns.start)]
            }));
        }
        for i in 0..n_new {
            let factor = self.precision_of(i).sqrt();
            axpy(factor, self.columns.row(i), self.stacked.row_mut(n_old + i));
            self.targets.push(factor * (self.sites[i].target - self.expected[i].mean));
        }
        // The earlier rows pulled the head to where it is. Reweighted, they pull harder or less hard,
        // which is the same as moving the prior's mean.
        self.change.clear();
        self.change.extend(self.head.iter().map(|entry| (reweighting - 1.0) * entry));
        for (target, row) in self.targets.iter_mut().zip(self.stacked.rows().iter()) {
            *target -= dot(row, &self.change);
        }
        self.precision.factorise(self.stacked.values(), n_old + n_new, size)?;
        self.residuals.resize(n_old + n_new, 0.0);
        self.precision.solve(&self.targets, 1, &mut self.residuals);
        for (residual, row) in self.residuals.iter().zip(self.stacked.rows().iter()) {
            axpy(*residual, row, &mut self.change);
        }
        self.cavities = (0..n_new).map(|i| self.cavity(i)).collect();
        Ok(())
    }

    /// The triangular root of the information on the levels and then on the head, which has this `size`. Its last block is that
    /// of the head with the levels integrated out.
    pub fn joint_root(&self, size: usize) -> Matrix {
        let levels = self.head.len() - size;
        // The levels come first, under the rows of their prior.
        let entry = |i: usize, j: usize| match i.checked_sub(levels) {
            None => f64::from(i == j),
            Some(row) => self.stacked[(row, (j + size) % self.head.len())],
        };
        let mut joint = Matrix::from_fn(levels + self.stacked.n_rows(), self.head.len(), entry);
        triangulate(&mut joint);
        joint
    }

    /// Makes the wildest new row no more than ordinary, by giving it more noise. Says whether it was an outlier.
    pub fn discount_outlier(&mut self) -> bool {
        let square = |(site, cavity): (&Site, &Normal)| {
            (site.target - cavity.mean).powi(2) / (cavity.variance + site.precision.recip())
        };
        let squares = self.sites.iter().zip(&self.cavities).map(square).enumerate();
        let wildest =
            squares.max_by(|a, b| a.1.total_cmp(&b.1)).filter(|own| own.1 > OUTLYING.powi(2));
        wildest
            .inspect(|(i, square)| {
                self.sites[*i].precision *= (ORDINARY.powi(2) / square).max(1e-12)
            })
            .is_some()
    }

    fn cavity(&self, i: usize) -> Normal {
        let (row, precision) = (self.root.n_rows() + i, self.precision_of(i));
        let left = self.precision.diagonal(row).clamp(1e-14, 1.0 - 1e-14);
        Normal {
            mean: self.sites[i].target - self.residuals[row] / (precision.sqrt() * left),
            variance: (1.0 - left) / (precision * left) + self.expected[i].variance,
        }
    }

    /// ΦR on the stacked rows, and V⁻¹ times that.
    fn solve_mean_roots(&mut self) -> (Matrix, Matrix) {
        let mut whitened = Matrix::zeros(self.stacked.n_rows(), self.mean_roots.n_columns());
        for (i, row) in self.mean_roots.rows().iter().enumerate() {
            axpy(self.precision_of(i).sqrt(), row, whitened.row_mut(self.root.n_rows() + i));
        }
        let mut solved = whitened.clone();
        self.precision.solve(whitened.values(), whitened.n_columns(), solved.values_mut());
        (whitened, solved)
    }

    /// Adds what the new rows say against the shared part of score `k`.
    pub fn add_drift(&mut self, drift: &mut Drift, k: usize) {
        let (whitened, solved) = self.solve_mean_roots();
        drift.add_task(k, &whitened, &solved, &self.residuals);
        self.sites
            .iter()
            .zip(&self.cavities)
            .for_each(|(site, cavity)| drift.moments.add(*site, *cavity));
    }

    /// Adds to each new row's variance the part of the dense coefficients' uncertainty that the head
    /// cannot make up for, and returns the task's reliance. Earlier rows have made up for all but the
    /// `earlier` reliance.
    pub fn count_dense_uncertainty(&mut self, earlier: f64) -> f64 {
        let (whitened, solved) = self.solve_mean_roots();
        let (mut felt, mut offered) = (0.0, 0.0);
        for i in 0..self.sites.len() {
            let (row, precision) = (self.root.n_rows() + i, self.precision_of(i));
            let whole = dot(whitened.row(row), whitened.row(row));
            let left = (dot(solved.row(row), solved.row(row))
                / self.precision.diagonal(row).powi(2))
            .min(whole);
            felt += left + precision * self.expected[i].variance;
            offered += whole + precision * self.expected[i].variance;
            self.expected[i].variance += left.min(earlier * whole) / precision;
        }
        if offered > 0.0 { (felt / offered).clamp(0.0, 1.0) } else { 1.0 }
    }

    /// The negative log density of the new sites' targets, with the head integrated out.
    pub fn misfit(&self) -> f64 {
        let spreads: f64 = (0..self.sites.len()).map(|i| (TAU / self.precision_of(i)).ln()).sum();
        0.5 * (dot(&self.targets, &self.residuals) + self.precision.log_determinant + spreads)
    }

    /// The residuals of all the task's rows at the new head, given the `earlier` ones at the old.
    pub fn noise_residuals(
        &self,
        rows: &[Observation],
        earlier: Residuals,
        old_noise: f64,
        old_rows: f64,
    ) -> Residuals {
        let n_old = self.root.n_rows();
        let moved: f64 = self.root.rows().iter().map(|row| dot(row, &self.change).powi(2)).sum();
        let squares = earlier.squares + old_noise * (moved - 2.0 * dot(&self.head, &self.change));
        let kept: f64 = (0..n_old).map(|i| self.precision.diagonal(i)).sum();
        let mut all = Residuals { squares: squares.max(0.0), freedom: old_rows + kept };
        for ((row, site), cavity) in rows.iter().zip(&self.sites).zip(&self.cavities) {
            all.add(NoiseRole::Noise, row.weight, *site, *cavity);
        }
        all
    }
}

/// For each of the first `count` entries of a joint `root`, the slopes of its mean in the others: −R₁₁⁻¹R₁₂.
pub(super) fn level_slopes(root: &Matrix, count: usize) -> Vec<Vec<f64>> {
    let mut slopes = vec![Vec::new(); count];
    for i in (0..count).rev() {
        let mut own = root.row(i)[count..].to_vec();
        (i + 1..count).for_each(|j| axpy(root[(i, j)], &slopes[j], &mut own));
        mtrl_linalg::scale(-root[(i, i)].recip(), &mut own);
        slopes[i] = own;
    }
    slopes
}
