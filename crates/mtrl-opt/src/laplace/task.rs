//! One task's posterior: exact for the squared loss, and Laplace's approximation for the logistic.
//!
//! With curvatures W, everything follows from one inverse, taken in the smaller dimension: of
//! I + W^½ X Σ Xᵀ W^½ (n × n, "by rows") or of Σ⁻¹ + XᵀWX (p × p, "by features"). The notation is
//! that of Rasmussen and Williams (2006), sections 3.4 and 5.5.

use std::f64::consts::TAU;

use mtrl_data::Task;
use mtrl_linalg::{Matrix, axpy, dot, invert_positive, pivoted_cholesky};

use super::prior::Prior;
use super::spread::Spread;
use crate::Error;
use crate::loss::Smooth;

const MOST_STEPS: usize = 100;
/// Newton's method stops once no score moves by more than this.
const ACCURACY: f64 = 1e-6;

/// A task's rows, each with the intercept's constant appended.
#[derive(Debug, Clone, Default)]
pub(crate) struct Sample {
    pub inputs: Matrix,
    pub targets: Vec<f64>,
    pub weights: Vec<f64>,
    /// The number of real rows with weight, and the sum of their weights' logarithms.
    pub count: (f64, f64),
}

impl Sample {
    pub fn load(&mut self, task: Task<'_>, constant: f64) {
        let dim = task.inputs.dim();
        self.inputs.resize(task.len(), dim + 1);
        for (i, x) in task.inputs.iter().enumerate() {
            let row = self.inputs.row_mut(i);
            row[..dim].copy_from_slice(x);
            row[dim] = constant;
        }
        self.targets.clear();
        self.targets.extend_from_slice(task.targets);
        self.weights.clear();
        self.weights.extend(task.shares.iter().map(|share| share * task.total_weight));
        let log =
            |weight: f64| if (weight - 1.0).abs() < 1e-9 { weight - 1.0 } else { weight.ln() };
        self.count = self
            .weights
            .iter()
            .filter(|weight| **weight > 0.0)
            .fold((0.0, 0.0), |(count, logs), weight| (count + 1.0, logs + log(*weight)));
    }
}

/// What all tasks have in common during one pass.
pub(crate) struct Belief<'a> {
    /// θ.
    pub mean: &'a [f64],
    pub prior: &'a Prior,
    /// Σ⁻¹ and ln det Σ. With them, tasks that have more rows than features go by features.
    pub precision: Option<(Matrix, f64)>,
    pub logistic: bool,
}

/// Buffers that one thread reuses from task to task. After a solve they describe its posterior.
#[derive(Debug, Default)]
pub(crate) struct Posterior {
    pub by_rows: bool,
    pub settled: bool,
    /// By rows, R = (W⁻¹ + XΣXᵀ)⁻¹; by features, the posterior covariance.
    pub inverse: Matrix,
    /// By rows: XDᵀ, XΣ and XΣXᵀ.
    pub loadings: Matrix,
    pub covaried: Matrix,
    kernel: Matrix,
    /// W.
    pub curvatures: Vec<f64>,
    /// Wᵢ times the posterior variance of score i.
    pub leverages: Vec<f64>,
    /// a, with w − θ = ΣXᵀa, and Xᵀa.
    pub duals: Vec<f64>,
    pub pull: Vec<f64>,
    /// The gradient of ½ ln det that comes from the mode's moving, carried back to w.
    pub drift: Vec<f64>,
    /// Xθ and X(w − θ).
    base: Vec<f64>,
    offsets: Vec<f64>,
    slopes: Vec<f64>,
    /// A right-hand side b, and what `respond` makes of it.
    load: Vec<f64>,
    next_duals: Vec<f64>,
    next_offsets: Vec<f64>,
    short: [Vec<f64>; 2],
    scratch: Matrix,
}

impl Posterior {
    /// Finds the mode. Returns the negative log marginal likelihood.
    pub fn solve(&mut self, belief: &Belief<'_>, sample: &Sample) -> Result<f64, Error> {
        let (x, prior) = (&sample.inputs, belief.prior);
        let (count, size) = (x.n_rows(), x.n_columns());
        let Self {
            curvatures,
            leverages,
            duals,
            base,
            offsets,
            slopes,
            load,
            next_duals,
            next_offsets,
            ..
        } = self;
        for buffer in
            [curvatures, leverages, duals, base, offsets, slopes, load, next_duals, next_offsets]
        {
            buffer.resize(count, 0.0);
        }
        for buffer in self.short.iter_mut().chain([&mut self.pull, &mut self.drift]) {
            buffer.clear();
            buffer.resize(size, 0.0);
        }
        self.by_rows = count <= size || belief.precision.is_none();
        if self.by_rows {
            self.covaried.resize(count, size);
            for (out, row) in self.covaried.values_mut().chunks_exact_mut(size).zip(x.rows().iter())
            {
                out.iter_mut()
                    .zip(row)
                    .zip(&prior.variances)
                    .for_each(|((out, x), variance)| *out = x * variance);
            }
            if prior.atoms.n_rows() > 0 {
                self.loadings.set_product(x.view(), prior.atoms.t());
                self.loadings.view().add_product(
                    1.0,
                    prior.atoms.view(),
                    self.covaried.values_mut(),
                );
            }
            self.kernel.set_product(self.covaried.view(), x.t());
        }
        x.rows().scores(belief.mean, &mut self.base);
        let value = if belief.logistic {
            self.laplace(belief, sample)?
        } else {
            self.exact(belief, sample)?
        };
        x.rows().accumulate(&self.duals, &mut self.pull);
        Ok(value)
    }

    fn exact(&mut self, belief: &Belief<'_>, sample: &Sample) -> Result<f64, Error> {
        let noise = belief.prior.noise;
        for (i, weight) in sample.weights.iter().enumerate() {
            self.curvatures[i] = weight / noise;
            self.offsets[i] = sample.targets[i] - self.base[i];
            self.load[i] = self.curvatures[i] * self.offsets[i];
        }
        let log_determinant = self.factorise(belief, &sample.inputs)?;
        self.respond(&sample.inputs);
        self.find_leverages(&sample.inputs);
        std::mem::swap(&mut self.duals, &mut self.next_duals);
        self.settled = true;
        let (count, log_weights) = sample.count;
        Ok(0.5
            * (dot(&self.offsets, &self.duals) + log_determinant + count * (TAU * noise).ln()
                - log_weights))
    }

    fn laplace(&mut self, belief: &Belief<'_>, sample: &Sample) -> Result<f64, Error> {
        let (x, count) = (&sample.inputs, sample.targets.len());
        self.offsets.fill(0.0);
        let mut misfit = self.measure(sample);
        let (mut objective, mut log_determinant) = (f64::INFINITY, 0.0);
        for _ in 0..MOST_STEPS {
            log_determinant = self.factorise(belief, x)?;
            (0..count)
                .for_each(|i| self.load[i] = self.curvatures[i] * self.offsets[i] - self.slopes[i]);
            self.respond(x);
            let reach = self
                .next_offsets
                .iter()
                .zip(&self.offsets)
                .fold(0.0f64, |most, (new, old)| most.max((new - old).abs()));
            self.settled = reach <= ACCURACY;
            if self.settled {
                break;
            }
            // Only a long step can overshoot, as curvature changes by at most e^reach.
            if reach > 2.0 && objective == f64::INFINITY {
                self.duals.fill(0.0);
                self.offsets.fill(0.0);
                objective = self.measure(sample);
            }
            std::mem::swap(&mut self.duals, &mut self.next_duals);
            std::mem::swap(&mut self.offsets, &mut self.next_offsets);
            for halvings in 0.. {
                misfit = self.measure(sample);
                let reached = misfit + 0.5 * dot(&self.duals, &self.offsets);
                if reached <= objective || reach < 0.5 || halvings == 30 {
                    objective = reached;
                    break;
                }
                for (new, old) in self
                    .duals
                    .iter_mut()
                    .zip(&self.next_duals)
                    .chain(self.offsets.iter_mut().zip(&self.next_offsets))
                {
                    *new = 0.5 * (*new + old);
                }
            }
        }
        if !self.settled {
            self.next_duals.clone_from(&self.duals);
            self.next_offsets.clone_from(&self.offsets);
        }

        // Carry the misfit and the determinant over the last, tiny step by their derivatives.
        self.find_leverages(x);
        let mut value =
            misfit + 0.5 * (dot(&self.next_duals, &self.next_offsets) + log_determinant);
        for i in 0..count {
            let wrong = if sample.weights[i] > 0.0 {
                self.slopes[i].abs() / sample.weights[i]
            } else {
                0.0
            };
            self.load[i] = 0.5 * self.leverages[i] * sample.targets[i] * (2.0 * wrong - 1.0);
            let step = self.next_offsets[i] - self.offsets[i];
            value += step * (self.slopes[i] + 0.5 * self.curvatures[i] * step + self.load[i]);
        }
        std::mem::swap(&mut self.duals, &mut self.next_duals);
        self.respond(x);
        x.rows().accumulate(&self.next_duals, &mut self.drift);
        Ok(value)
    }

    /// The weighted logistic loss at the current offsets; sets the slopes and curvatures.
    fn measure(&mut self, sample: &Sample) -> f64 {
        let mut misfit = 0.0;
        for (i, weight) in sample.weights.iter().enumerate() {
            let local = Smooth::Logistic.at(self.base[i] + self.offsets[i], sample.targets[i]);
            misfit += weight * local.value;
            (self.slopes[i], self.curvatures[i]) =
                (weight * local.slope, weight * local.curvature.max(1e-12));
        }
        misfit
    }

    /// Takes the inverse for the current curvatures, and returns ln det(I + WXΣXᵀ).
    fn factorise(&mut self, belief: &Belief<'_>, x: &Matrix) -> Result<f64, Error> {
        match belief.precision.as_ref().filter(|_| !self.by_rows) {
            Some((precision, log_determinant)) => {
                self.scratch.clone_from(x);
                self.curvatures.iter().enumerate().for_each(|(i, curvature)| {
                    mtrl_linalg::scale(*curvature, self.scratch.row_mut(i))
                });
                self.inverse.clone_from(precision);
                self.scratch.t().add_product(1.0, x.view(), self.inverse.values_mut());
                Ok(invert_positive(&mut self.inverse)? + log_determinant)
            }
            None => {
                self.short[0].clear();
                self.short[0].extend(self.curvatures.iter().map(|curvature| curvature.sqrt()));
                self.inverse.clone_from(&self.kernel);
                scale_both_sides(&mut self.inverse, &self.short[0]);
                self.inverse.add_diagonal(1.0);
                let log_determinant = invert_positive(&mut self.inverse)?;
                (0..x.n_rows())
                    .for_each(|i| self.leverages[i] = (1.0 - self.inverse[(i, i)]).max(0.0));
                scale_both_sides(&mut self.inverse, &self.short[0]);
                Ok(log_determinant)
            }
        }
    }

    /// For the load b, sets the next offsets e = X(Σ⁻¹ + XᵀWX)⁻¹Xᵀb and duals a = b − We.
    fn respond(&mut self, x: &Matrix) {
        let [first, second] = &mut self.short;
        if self.by_rows {
            first.clear();
            first.extend(
                self.load
                    .iter()
                    .zip(&self.curvatures)
                    .map(|(load, w)| if *w > 0.0 { load / w } else { 0.0 }),
            );
            self.inverse.rows().scores(first, &mut self.next_duals);
            self.kernel.rows().scores(&self.next_duals, &mut self.next_offsets);
        } else {
            first.fill(0.0);
            x.rows().accumulate(&self.load, first);
            self.inverse.rows().scores(first, second);
            x.rows().scores(second, &mut self.next_offsets);
            self.next_duals.copy_from_slice(&self.load);
            self.next_duals
                .iter_mut()
                .zip(&self.curvatures)
                .zip(&self.next_offsets)
                .for_each(|((dual, w), e)| *dual -= w * e);
        }
    }

    /// By rows, `factorise` has found them already.
    fn find_leverages(&mut self, x: &Matrix) {
        if !self.by_rows {
            self.scratch.set_product(x.view(), self.inverse.view());
            (0..x.n_rows()).for_each(|i| {
                self.leverages[i] = self.curvatures[i] * dot(self.scratch.row(i), x.row(i))
            });
        }
    }

    /// Writes the posterior mean of w. A logistic posterior is skewed, and its mean lies −Σ · drift
    /// from its mode to second order (Tierney and Kadane, 1986).
    pub fn write_mean(&self, belief: &Belief<'_>, mean: &mut [f64]) {
        let pull: Vec<f64> =
            self.pull.iter().zip(&self.drift).map(|(pull, drift)| pull - drift).collect();
        belief.prior.apply(&pull, mean);
        axpy(1.0, belief.mean, mean);
    }

    /// The posterior covariance, exact along `pivots` columns.
    ///
    /// Among correlated features a diagonal overstates the rest, so it is scaled down until the
    /// task's own rows have, on average, no more than their exact leave-one-out variance.
    pub fn spread(&self, prior: &Prior, sample: &Sample, pivots: usize) -> Spread {
        let (x, size) = (&sample.inputs, sample.inputs.n_columns());
        let mut rest: Vec<f64>;
        let factor = if self.by_rows {
            let (covaried, explained) = (&self.covaried, self.inverse.times(self.covaried.view()));
            rest = prior.variances.clone();
            prior
                .atoms
                .rows()
                .iter()
                .for_each(|atom| rest.iter_mut().zip(atom).for_each(|(sum, d)| *sum += d * d));
            for (left, right) in covaried.rows().iter().zip(explained.rows().iter()) {
                rest.iter_mut()
                    .zip(left)
                    .zip(right)
                    .for_each(|((sum, left), right)| *sum -= left * right);
            }
            pivoted_cholesky(&mut rest, pivots, 0.0, |j, out| {
                out.fill(0.0);
                out[j] = prior.variances[j];
                prior.atoms.rows().iter().for_each(|atom| axpy(atom[j], atom, out));
                covaried
                    .rows()
                    .iter()
                    .enumerate()
                    .for_each(|(i, row)| axpy(-explained[(i, j)], row, out));
            })
        } else {
            rest = (0..size).map(|j| self.inverse[(j, j)]).collect();
            pivoted_cholesky(&mut rest, pivots, 0.0, |j, out| {
                out.copy_from_slice(self.inverse.row(j))
            })
        };

        let along = x.times(factor.t());
        let (mut before, mut left_out, mut exact, mut diagonal) = (0.0, 0.0, 0.0, 0.0);
        for (i, row) in x.rows().iter().enumerate().filter(|(i, _)| self.curvatures[*i] > 0.0) {
            let (leverage, prior_variance) = (self.leverages[i], prior.variance(row));
            before += prior_variance;
            left_out +=
                (leverage / (self.curvatures[i] * (1.0 - leverage).max(1e-12))).min(prior_variance);
            exact += dot(along.row(i), along.row(i));
            diagonal += rest.iter().zip(row).map(|(variance, x)| variance * x * x).sum::<f64>();
        }
        if diagonal > 0.0 {
            mtrl_linalg::scale(((left_out - exact) / diagonal).clamp(0.0, 1.0), &mut rest);
        }
        let reliance = if before > 0.0 { (left_out / before).powi(2) } else { 1.0 };
        Spread::new(&factor, &rest, reliance)
    }
}

fn scale_both_sides(matrix: &mut Matrix, scales: &[f64]) {
    for (i, left) in scales.iter().enumerate() {
        matrix.row_mut(i).iter_mut().zip(scales).for_each(|(entry, right)| *entry *= left * right);
    }
}
