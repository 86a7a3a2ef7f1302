//! Takes in rows of new and known tasks, with the shared part frozen.
//!
//! A known task's stored root R stands in for its earlier rows: as rows of their own, whose targets
//! are the head's present scores, they carry exactly the information that those had. For Gaussian
//! noise nothing is lost. For any other likelihood the earlier rows keep the sites that they ended with.

mod score;

use mtrl_data::Tasks;
use mtrl_family::{Normal, Observation, Origin, Propagator};
use mtrl_linalg::{Matrix, axpy, dot, scale};
use mtrl_spec::{Features, NoiseRole, fill};

use self::score::{Score, level_slopes};
use super::drift::Drift;
use super::fitted::Model;
use super::report::{Fit, Report};
use super::store::{Draft, LevelEffect, NewLevel, OwnLevel, Store, Stored};
use super::trapezoid;
use super::variance::MeanVariance;
use crate::error::Error;
use crate::rows::sample::{Chunk, Observer, Sample};

const MOST_SWEEPS: usize = 200;
/// One outlier can spoil a task that has no more rows than this.
const YOUNG_ROWS: u32 = 8;
/// A task's sites have settled once they are this close to their goals, in log likelihood a row.
const ACCURACY: f64 = 1e-7;

impl Model {
    /// A model of `tasks` alone, each taken as new.
    pub fn adapt(&self, tasks: &Tasks, observer: Observer<'_>) -> Result<Fit, Error> {
        self.update(tasks, &[], observer)
    }

    /// What [`Model::update`] would give for this `count` of tasks if it took no rows at all.
    pub fn unchanged(&self, count: usize, earlier: &[Option<usize>]) -> Self {
        let (mut tasks, empty) = (Store::new(self.shape()), Draft::empty(self.shape()));
        (0..count).for_each(|t| {
            tasks.push(
                self.normal_posterior(earlier.get(t).copied().flatten()).unwrap_or(empty.stored()),
            )
        });
        Self { shared: self.shared.clone(), design: self.design.clone(), tasks, related: None }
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
                let before = self.normal_posterior(earlier.get(t).copied().flatten());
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
            Ok(Fit { model, report, diagnostics, answers: Vec::new(), derived: Matrix::default() })
        } else {
            Err(Error::Numerical)
        }
    }
}

/// Buffers that one thread reuses from task to task.
struct Learner<'a> {
    model: &'a Model,
    features: Features,
    mean_variance: MeanVariance,
    rows: Vec<Observation>,
    levels: Vec<NewLevel>,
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
            levels: Vec::new(),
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
        let size = self.model.design.head_width();
        let roots: Vec<Matrix> = self.scores.iter().map(|score| score.joint_root(size)).collect();
        self.keep_levels(before, &roots);
        for (k, score) in self.scores.iter_mut().enumerate() {
            score.add_drift(&mut self.drift, k);
            self.draft.heads.extend(
                score.head[..size].iter().zip(&score.change).map(|(old, change)| old + change),
            );
            let (root, first) = (&roots[k], self.levels.len());
            self.draft.roots.extend(trapezoid::pack(
                &root.block(first..root.n_rows(), first..root.n_columns()),
            ));
        }
        Ok(self.draft.stored())
    }

    /// Adds to the draft the levels from `before` and those that were just learned. `roots` has each score's joint one.
    fn keep_levels(&mut self, before: Option<Stored<'_>>, roots: &[Matrix]) {
        let (size, all) = (self.model.design.head_width(), &mut self.draft.levels);
        all.extend_from_slice(before.map_or(&[], |task| task.levels));
        let prior = vec![
            LevelEffect { mean: 0.0, variance: 1.0, slopes: vec![0.0; size] };
            self.scores.len()
        ];
        let unmet = self.levels.iter().filter(|level| level.effect(before, 0).is_none());
        all.extend(unmet.map(|level| OwnLevel { task: 0, level: *level, effects: prior.clone() }));
        all.sort_by_key(|own| own.level);
        for (k, (score, root)) in self.scores.iter().zip(roots).enumerate() {
            let slopes = level_slopes(root, self.levels.len());
            for OwnLevel { level, effects, .. } in all.iter_mut() {
                let effect = &mut effects[k];
                effect.mean += dot(&effect.slopes, &score.change[..size]);
                if let Ok(j) = self.levels.binary_search(level) {
                    let (deviation, column) =
                        (effect.variance.sqrt(), score.stacked.column(size + j));
                    effect.mean += deviation * score.change[size + j];
                    effect.variance /= 1.0 + dot(&column, &column);
                    axpy(deviation, &slopes[j], &mut effect.slopes);
                }
            }
        }
    }

    /// Loads the task's new rows, with the task means over all its rows.
    fn load(&mut self, sample: &Sample<'_>, t: usize, before: Option<Stored<'_>>) {
        let design = &self.model.design;
        self.rows.clear();
        self.rows.extend(sample.observations(t));
        let (new, old) = (self.rows.len(), before.map_or(0, |task| task.rows as usize));
        self.draft.clear(new + old);
        let inputs = sample.inputs(sample.tasks.range(t));
        self.levels = self.model.levels_to_learn(inputs);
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
        score.head.resize(size + self.levels.len(), 0.0);
        trapezoid::unpack(before.map_or(&[], |task| task.root(k)), size, &mut score.root);
        if !self.levels.is_empty() {
            score.root = Matrix::from_fn(score.root.n_rows(), score.head.len(), |i, j| {
                if j < size { score.root[(i, j)] } else { 0.0 }
            });
        }
        score.columns.reset(self.rows.len(), score.head.len());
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
            let (of_head, of_levels) = score.columns.row_mut(i).split_at_mut(size);
            of_head.copy_from_slice(z);
            model.add_level_slopes(before, k, row, of_head);
            for (level, factor) in model.new_levels(row) {
                if let Ok(j) = self.levels.binary_search(&level) {
                    of_levels[j] =
                        factor * level.effect(before, k).map_or(1.0, |own| own.variance.sqrt());
                }
            }
            let known = model.own_levels(before, k, row);
            let unlearned =
                model.unseen_levels(row).variance + known.variance - dot(of_levels, of_levels);
            score.expected.push(Normal {
                mean: model.mean_score(mean, dense, row) + dot(z, &score.head[..size]) + known.mean,
                variance: model.sparse_variance(mean, row) + unlearned.max(0.0),
            });
            score.mean_roots.row_mut(i).copy_from_slice(self.mean_variance.whiten(mean, dense));
        }
        score.solve(model, 1.0)?;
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
            score.solve(self.model, old_noise / noise)?;
            let Some(prior) = prior else { break };
            self.draft.residuals = score.noise_residuals(&self.rows, earlier, old_noise, old_rows);
            let last = std::mem::replace(&mut noise, self.draft.residuals.weighing_variance(prior));
            if (noise / last).ln().abs() < 1e-4 {
                break;
            }
        }
        if self.model.shared.has_outliers
            && self.draft.rows <= YOUNG_ROWS
            && score.discount_outlier()
        {
            score.solve(self.model, old_noise / noise)?;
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
                score.solve(self.model, 1.0)?;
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
