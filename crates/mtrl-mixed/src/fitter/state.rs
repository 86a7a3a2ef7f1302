//! All that a fit holds between its sweeps.

use std::ops::Range;
use std::sync::Arc;

use mtrl_data::{Tasks, Whole};
use mtrl_family::{Normal, Observation, Site};
use mtrl_linalg::Matrix;
use mtrl_spec::{Design, Forest, Kernel, NoiseRole, Spec};

use crate::error::Error;
use crate::model::diagnose::{Diagnostics, Moments};
use crate::posterior::heads::Posterior;
use crate::posterior::problem::Problem;
use crate::posterior::residuals::{self, Residuals};
use crate::posterior::sites;
use crate::rows::index::Index;
use crate::rows::sample::{Observer, Sample};

/// The accuracy that is sought is no finer than for this many rows.
const FEWEST_ROWS: usize = 1000;

/// How closely to fit.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Stopping {
    /// The fit has converged once a sweep promises less than this times half the number of rows, or of a
    /// thousand, in log likelihood; 1e-5 by default.
    pub tolerance: f64,
    /// The most sweeps; 500 by default.
    pub max_sweeps: usize,
}

impl Default for Stopping {
    fn default() -> Self {
        Self { tolerance: 1e-5, max_sweeps: 500 }
    }
}

/// A fit in progress. Its model may be amended between sweeps, and the fit goes on from where it was.
pub struct Fitter<'a> {
    /// The model, at the parameters that the next sweep will start from. Its kernel and its trees are
    /// changed through [`Fitter::set_kernel`] and [`Fitter::add_forest`].
    pub spec: Spec,
    /// The model of the last sweep, which `posteriors` go with.
    pub(crate) design: Design,
    pub(crate) sample: Sample<'a>,
    pub(crate) index: Index,
    /// One for each score.
    pub(crate) sites: Vec<Vec<Site>>,
    pub(crate) posteriors: Vec<Posterior>,
    /// With Gaussian noise, each task's residuals.
    pub(crate) residuals: Vec<Residuals>,
    pub(crate) stopping: Stopping,
    /// The share of each step that is taken. It falls if the sweeps go round in circles.
    pub(crate) step_size: f64,
    pub(crate) sweeps: usize,
}

impl<'a> Fitter<'a> {
    /// Starts on the rows of `tasks` that have any weight. The `observer` can cancel the fit.
    pub fn new(
        tasks: &'a Tasks,
        spec: Spec,
        stopping: Stopping,
        observer: Observer<'a>,
    ) -> Result<Self, Error> {
        spec.check()?;
        let (design, mut sample) = (Design::new(&spec)?, Sample::new(tasks, &spec, observer)?);
        sample.derived = spec.inputs.derive(sample.tasks.rows());
        Ok(Self {
            index: Index::new(&sample, &design)?,
            sites: sites::first(&sample, &spec.response),
            posteriors: vec![Posterior::default(); spec.response.likelihood.scores()],
            residuals: Vec::new(),
            step_size: 1.0,
            sweeps: 0,
            spec,
            design,
            sample,
            stopping,
        })
    }

    /// The rows that are being fitted.
    pub fn tasks(&self) -> &Tasks {
        &self.sample.tasks
    }

    /// Their size, with that of any other parts of their table.
    pub fn whole(&self) -> Whole {
        self.sample.whole
    }

    /// The sweeps that have been begun.
    pub fn sweeps(&self) -> usize {
        self.sweeps
    }

    /// Gives a model that has no trees this `kernel`, or takes its own away.
    pub fn set_kernel(&mut self, kernel: Option<Kernel>) {
        self.spec.inputs.kernel = kernel.map(Arc::new);
        self.sample.derived = self.spec.inputs.derive(self.sample.tasks.rows());
    }

    /// Gives a model that has no trees this `forest`. The training rows get these `values` in place of its
    /// sums, so that each can have those of trees which did not see it.
    pub fn add_forest(&mut self, forest: Forest, values: &Matrix) {
        let (old, before) = (&self.sample.derived, self.sample.derived.n_columns());
        let entry = |i, j: usize| if j < before { old[(i, j)] } else { values[(i, j - before)] };
        self.sample.derived = Matrix::from_fn(values.n_rows(), before + values.n_columns(), entry);
        self.spec.inputs.forest = Some(Arc::new(forest));
    }

    /// The Gaussian row that stood in for row `i` in the last sweep, and the belief about its first score
    /// from all the other rows.
    pub fn leave_one_out(&self, i: usize) -> (Site, Normal) {
        (self.sites[0][i], self.posteriors[0].cavities[i])
    }

    /// The rows of task `t`, each with what [`Fitter::leave_one_out`] gives.
    pub fn rows_left_out(&self, t: usize) -> impl Iterator<Item = (Observation, Site, Normal)> {
        let left_out = self.sample.tasks.range(t).map(|i| self.leave_one_out(i));
        self.sample.observations(t).zip(left_out).map(|(row, (site, cavity))| (row, site, cavity))
    }

    /// What the last sweep's leave-one-out residuals show.
    pub fn diagnose(&self) -> Diagnostics {
        let (mut moments, noise) =
            (Moments::default(), self.spec.response.task_noise_for(NoiseRole::Noise));
        for t in 0..self.sample.n_tasks() {
            let freedom =
                noise.map_or(f64::INFINITY, |noise| noise.freedom + self.residuals[t].freedom);
            let excess = noise.map_or(1.0, |noise| {
                self.residuals[t].variance(noise) / self.residuals[t].weighing_variance(noise)
            });
            for (mut site, mut cavity) in self.sample.tasks.range(t).map(|i| self.leave_one_out(i))
            {
                (site.precision, cavity.variance) =
                    (site.precision / excess, cavity.variance * excess);
                moments.add_within(site, cavity, freedom);
            }
        }
        moments.add_up(self.sample.team());
        moments.diagnostics()
    }

    /// The gain in log likelihood that is too small to seek.
    pub(crate) fn gain_tolerance(&self) -> f64 {
        0.5 * self.stopping.tolerance * self.sample.whole.n_rows.max(FEWEST_ROWS) as f64
    }

    /// The error in log likelihood that the shared mean is solved to.
    pub(crate) fn solve_accuracy(&self) -> f64 {
        self.gain_tolerance().min(0.1)
    }

    /// Brings the design up to date with the model.
    pub(crate) fn lay_out(&mut self) -> Result<(), Error> {
        self.design = Design::new(&self.spec)?;
        if !self.index.suits(&self.design) {
            self.index = Index::new(&self.sample, &self.design)?;
            self.posteriors.fill(Posterior::default());
        }
        Ok(())
    }

    /// Calls `job` with each score's Gaussian problem under `design`, and its entry of `posteriors`.
    pub(crate) fn each_score(
        &self,
        design: &Design,
        negligible: Range<usize>,
        posteriors: &mut [Posterior],
        mut job: impl FnMut(Problem<'_>, &mut Posterior) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (sample, index, negligible) = (&self.sample, &self.index, &negligible);
        let mut scores = self.sites.iter().zip(posteriors);
        scores.try_for_each(|(sites, posterior)| {
            job(Problem { sample, design, index, sites, negligible }, posterior)
        })
    }

    /// The same for the fit's own design and posteriors.
    pub(crate) fn each_own_score(
        &mut self,
        job: impl FnMut(Problem<'_>, &mut Posterior) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut posteriors = std::mem::take(&mut self.posteriors);
        let outcome = self.each_score(&self.design, 0..0, &mut posteriors, job);
        self.posteriors = posteriors;
        outcome
    }

    pub(crate) fn measure_residuals(&self, role: NoiseRole) -> Vec<Residuals> {
        residuals::residuals(&self.sample, &self.sites[0], &self.posteriors[0].cavities, role)
    }

    /// Gives a Gaussian likelihood's sites the present noise. Returns how far that moved them, in log
    /// likelihood, if the tasks have their own.
    pub(crate) fn apply_noise(&mut self) -> f64 {
        let Some(common) = self.spec.response.likelihood.gaussian_variance() else { return 0.0 };
        let (by_task, mut distance) = (self.spec.response.task_noise_for(NoiseRole::Noise), 0.0);
        for (t, residuals) in self.residuals.iter().enumerate() {
            let variance = by_task.map_or(common, |noise| residuals.weighing_variance(noise));
            let sites = &mut self.sites[0][self.sample.tasks.range(t)];
            for (i, (site, row)) in sites.iter_mut().zip(self.sample.observations(t)).enumerate() {
                let before = std::mem::replace(&mut site.precision, row.weight / variance);
                if i == 0 && by_task.is_some() {
                    distance += 0.25 * residuals.freedom * (site.precision / before).ln().powi(2);
                }
            }
        }
        self.sample.team().sum(distance)
    }
}
