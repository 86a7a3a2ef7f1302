//! Takes in rows of new and known tasks, with the shared part frozen.
//!
//! A known task's stored root R stands in for its earlier rows: as rows of their own, whose targets
//! are the head's present scores, they carry exactly the information that those had. For Gaussian
//! noise nothing is lost. For any other likelihood the earlier rows keep the sites that they ended with.

use std::f64::consts::TAU;

use mtrl_data::Tasks;
use mtrl_family::{Normal, Observation, Origin, Propagator, Site};
use mtrl_linalg::{Matrix, axpy, dot, scale, triangulate};
use mtrl_spec::{Features, NoiseRole, fill};

use super::drift::Drift;
use super::fitted::Model;
use super::predict::MeanVariance;
use super::report::{Fit, Report};
use super::store::{Draft, Store, Stored};
use super::trapezoid;
use crate::error::Error;
use crate::posterior::precision::Precision;
use crate::posterior::residuals::Residuals;
use crate::rows::sample::{Chunk, Observer, Sample};

const MOST_SWEEPS: usize = 200;
/// A task's sites have settled once they are this close to their goals, in log likelihood a row.
const ACCURACY: f64 = 1e-7;

impl Model {
    /// A model of `tasks` alone, each taken as new.
    pub fn adapt(&self, tasks: &Tasks, observer: Observer<'_>) -> Result<Fit, Error> {
        self.update(tasks, &[], observer)
    }

    /// A model of `tasks` alone, in which task t carries on from this model's task `earlier[t]`, if
    /// there is one. [`Model::take_tasks`] brings them back. The report is about the new rows.
    pub fn update(
        &self,
        tasks: &Tasks,
        earlier: &[Option<usize>],
        observer: Observer<'_>,
    ) -> Result<Fit, Error> {
        let sample = Sample::new(tasks, self.spec(), observer)?;
        let learn_chunk = |chunk: &Chunk, ()| {
            let (mut learner, mut store) = (Learner::new(self), Store::new(self.shape()));
            for t in chunk.tasks.clone() {
                sample.poll()?;
                let before = self.stored(earlier.get(t).copied().flatten());
                match (sample.tasks.range(t).is_empty(), before) {
                    (true, Some(before)) => store.push(before),
                    (true, None) => store.push(Draft::empty(self.shape()).stored()),
                    (false, _) => store.push(learner.learn(&sample, t, before)?),
                }
            }
            Ok((store, learner.report, learner.drift))
        };
        let (mut store, mut report) = (Store::new(self.shape()), Learner::new(self).report);
        let mut drift = Drift::new(self);
        sample.fold_with(std::iter::repeat(()), learn_chunk, |(part, own, own_drift)| {
            drift.add(&own_drift);
            part.iter().for_each(|task| store.push(task));
            report.converged &= own.converged;
            report.sweeps = report.sweeps.max(own.sweeps);
            report.objective += own.objective;
            report.gain += own.gain;
            report.tolerance += own.tolerance;
        })?;
        let model =
            Self::from_parts(self.shared.clone(), store.arrays).map_err(|_| Error::Numerical)?;
        let diagnostics = drift.diagnostics();
        if report.objective.is_finite() {
            Ok(Fit { model, report, diagnostics, answers: Vec::new() })
        } else {
            Err(Error::Numerical)
        }
    }
}

/// One score of the task in hand.
#[derive(Default)]
struct Score {
    /// The head so far, and the root of its information.
    head: Vec<f64>,
    root: Matrix,
    /// How far the change of the task means has moved the earlier rows' scores.
    shift: f64,
    /// For each new row: its score under the shared mean and the head so far, with the variance that
    /// the shared mean's uncertainty gives it.
    expected: Vec<Normal>,
    sites: Vec<Site>,
    cavities: Vec<Normal>,
    /// The earlier rows' stand-ins and then the new rows, whitened, with their targets and residuals.
    stacked: Matrix,
    targets: Vec<f64>,
    residuals: Vec<f64>,
    precision: Precision,
    /// The change of the head.
    change: Vec<f64>,
    /// ΦR for the new rows, where RRᵀ is the covariance of the shared mean's dense part.
    mean_roots: Matrix,
}

/// Buffers that one thread reuses from task to task.
struct Learner<'a> {
    model: &'a Model,
    features: Features,
    mean_variance: MeanVariance,
    rows: Vec<Observation>,
    scores: Vec<Score>,
    draft: Draft,
    report: Report,
    drift: Drift,
}

impl<'a> Learner<'a> {
    fn new(model: &'a Model) -> Self {
        Self {
            model,
            features: Features::new(&model.design),
            mean_variance: MeanVariance::new(model),
            rows: Vec::new(),
            scores: model.shared.means.iter().map(|_| Score::default()).collect(),
            draft: Draft::default(),
            drift: Drift::new(model),
            report: Report {
                converged: true,
                sweeps: 1,
                objective: 0.0,
                gain: 0.0,
                tolerance: 0.0,
            },
        }
    }

    fn learn(
        &mut self,
        sample: &Sample<'_>,
        t: usize,
        before: Option<Stored<'_>>,
    ) -> Result<Stored<'_>, Error> {
        self.load(sample, t, before);
        for k in 0..self.scores.len() {
            self.prepare(sample, t, k, before)?;
        }
        match self.model.likelihood().gaussian_variance() {
            Some(noise) => self.settle_noise(noise, before)?,
            None => self.settle_sites()?,
        }
        for (k, score) in self.scores.iter_mut().enumerate() {
            score.add_drift(&mut self.drift, k);
            self.draft
                .heads
                .extend(score.head.iter().zip(&score.change).map(|(old, change)| old + change));
            triangulate(&mut score.stacked);
            self.draft.roots.extend(trapezoid::pack(&score.stacked));
        }
        Ok(self.draft.stored())
    }

    /// Loads the task's new rows, with the task means over all its rows.
    fn load(&mut self, sample: &Sample<'_>, t: usize, before: Option<Stored<'_>>) {
        let design = &self.model.design;
        self.rows.clear();
        self.rows.extend(sample.observations(t));
        let (new, old) = (self.rows.len(), before.map_or(0, |task| task.rows as usize));
        self.draft.clear(new + old);
        let inputs = sample.inputs(sample.tasks.range(t));
        self.draft.fills.extend_from_slice(before.map_or(&[], |task| task.fills));
        fill::add_rows(&design.inputs.fills, inputs, &mut self.draft.fills);
        self.features.load(design, inputs, &self.draft.fills);
        self.features.task_means(0..new, &mut self.draft.means);
        if let Some(before) = before {
            scale(new as f64 / (new + old) as f64, &mut self.draft.means);
            axpy(old as f64 / (new + old) as f64, before.means, &mut self.draft.means);
        }
        self.features.set_task_means(0..new, &self.draft.means);
    }

    /// Sets up score `k`, and adds the task's reliance on it to the draft.
    fn prepare(
        &mut self,
        sample: &Sample<'_>,
        t: usize,
        k: usize,
        before: Option<Stored<'_>>,
    ) -> Result<(), Error> {
        let (model, score, features) = (self.model, &mut self.scores[k], &self.features);
        let (mean, size) = (&model.shared.means[k], model.design.head_width());
        score.head.clear();
        score.head.extend_from_slice(before.map_or(&[], |task| task.head(k)));
        score.head.resize(size, 0.0);
        trapezoid::unpack(before.map_or(&[], |task| task.root(k)), size, &mut score.root);
        let effects = &mean.dense[model.design.task_mean_columns.clone()];
        score.shift =
            before.map_or(0.0, |task| dot(effects, &self.draft.means) - dot(effects, task.means));

        let origin = Origin { centre: model.design.centre, unit: 1.0 };
        let first_site = |row: &Observation| model.likelihood().first_site(*row, origin, k);
        score.sites = self.rows.iter().map(first_site).collect();
        score.expected.clear();
        score.mean_roots.resize(self.rows.len(), mean.dense.len());
        for (i, row) in sample.inputs(sample.tasks.range(t)).iter().enumerate() {
            let (dense, z) = (features.dense.row(i), features.heads.row(i));
            score.expected.push(Normal {
                mean: model.mean_score(mean, dense, row) + dot(z, &score.head),
                variance: model.sparse_variance(mean, row) + model.unseen_levels(row).variance,
            });
            score.mean_roots.row_mut(i).copy_from_slice(self.mean_variance.whiten(mean, dense));
        }
        score.solve(model, features, 1.0)?;
        let earlier = before.map_or(1.0, |task| task.reliances[k]);
        let reliance = score.count_dense_uncertainty(earlier.into()) as f32;
        self.draft.reliances.push(earlier.min(reliance));
        Ok(())
    }

    /// Solves for Gaussian noise. If the task has its own, that is learned in turn with the head.
    fn settle_noise(&mut self, shared_noise: f64, before: Option<Stored<'_>>) -> Result<(), Error> {
        let (score, prior) =
            (&mut self.scores[0], self.model.spec().response.task_noise_for(NoiseRole::Noise));
        let earlier = before.and_then(|task| task.residuals).unwrap_or_default();
        let old_noise = prior.map_or(shared_noise, |prior| earlier.weighing_variance(prior));
        // The earlier rows' degrees of freedom, as their stand-ins count them.
        let old_rows = before.map_or(0.0, |task| f64::from(task.rows)) - score.root.n_rows() as f64;
        let mut noise = old_noise;
        for _ in 0..MOST_SWEEPS {
            score
                .sites
                .iter_mut()
                .zip(&self.rows)
                .for_each(|(site, row)| site.precision = row.weight / noise);
            score.solve(self.model, &self.features, old_noise / noise)?;
            let Some(prior) = prior else { break };
            self.draft.residuals = score.noise_residuals(&self.rows, earlier, old_noise, old_rows);
            let last = std::mem::replace(&mut noise, self.draft.residuals.weighing_variance(prior));
            if (noise / last).ln().abs() < 1e-4 {
                break;
            }
        }
        if prior.is_none() {
            self.draft.residuals = earlier;
            for ((row, site), cavity) in self.rows.iter().zip(&score.sites).zip(&score.cavities) {
                self.draft.residuals.add(NoiseRole::Intervals, row.weight, *site, *cavity);
            }
        }
        self.report.objective += score.misfit();
        Ok(())
    }

    /// Expectation propagation on the new rows.
    fn settle_sites(&mut self) -> Result<(), Error> {
        let (likelihood, tolerance) = (self.model.likelihood(), ACCURACY * self.rows.len() as f64);
        for sweep in 1.. {
            let (mut distance, mut objective) = (0.0, 0.0);
            for score in &mut self.scores {
                score.solve(self.model, &self.features, 1.0)?;
                objective += score.misfit();
            }
            // A task that keeps oscillating takes ever smaller steps.
            let mut propagator = Propagator::new(&**likelihood, 1.0 / (1 + sweep / 20) as f64);
            for (i, row) in self.rows.iter().enumerate() {
                let update = propagator.update(
                    *row,
                    self.scores.iter().map(|score| (score.sites[i], score.cavities[i])),
                );
                objective +=
                    update.site_log_density - update.log_integral - likelihood.log_constant(*row);
                distance += update.distance;
                self.scores
                    .iter_mut()
                    .zip(&propagator.sites)
                    .for_each(|(score, site)| score.sites[i] = *site);
            }
            if distance <= tolerance || sweep == MOST_SWEEPS {
                self.report.converged &= distance <= 1e3 * tolerance;
                self.report.sweeps = self.report.sweeps.max(sweep);
                self.report.objective += objective;
                self.report.gain += distance;
                self.report.tolerance += 1e3 * tolerance;
                break;
            }
        }
        Ok(())
    }
}

impl Score {
    /// New row `i`'s precision, with the shared mean's uncertainty counted as noise.
    fn precision_of(&self, i: usize) -> f64 {
        1.0 / (1.0 / self.sites[i].precision + self.expected[i].variance)
    }

    /// Finds the head's change and the new rows' cavities, with the earlier rows' precision times
    /// `reweighting`.
    fn solve(&mut self, model: &Model, features: &Features, reweighting: f64) -> Result<(), Error> {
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
            axpy(factor, features.heads.row(i), self.stacked.row_mut(n_old + i));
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
    fn add_drift(&mut self, drift: &mut Drift, k: usize) {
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
    fn count_dense_uncertainty(&mut self, earlier: f64) -> f64 {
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
    fn misfit(&self) -> f64 {
        let spreads: f64 = (0..self.sites.len()).map(|i| (TAU / self.precision_of(i)).ln()).sum();
        0.5 * (dot(&self.targets, &self.residuals) + self.precision.log_determinant + spreads)
    }

    /// The residuals of all the task's rows at the new head, given the `earlier` ones at the old.
    fn noise_residuals(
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
