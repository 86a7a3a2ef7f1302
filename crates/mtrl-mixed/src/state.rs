//! All that a fit holds between its sweeps, and the steps that bring it up to date.

use crate::design::Survey;
use crate::diagnose::{Diagnostics, Moments};
use crate::index::Index;
use crate::likelihood::{Likelihood, Origin, Site, Tally};
use crate::mean::Mean;
use crate::noise::{self, LEAST_NOISE, NoisePrior, Reach, Residuals};
use crate::posterior::Posterior;
use crate::prior::Prior;
use crate::problem::Problem;
use crate::sample::Sample;
use crate::spares::Workspace;
use crate::{Error, Report, Settings, sites, start};

/// The accuracy that is sought is no finer than for this many rows.
const FEWEST_ROWS: usize = 1000;

pub(crate) struct State<'a> {
    pub sample: Sample<'a>,
    pub settings: &'a Settings,
    pub index: Index,
    pub origin: Origin,
    pub prior: Prior,
    pub likelihood: Likelihood,
    /// With Gaussian noise, each task's residuals, and the tasks' variances if they differ.
    pub residuals: Vec<Residuals>,
    pub noise_prior: Option<NoisePrior>,
    /// One for each score.
    pub sites: Vec<Vec<Site>>,
    pub posteriors: Vec<Posterior>,
    /// The gain in log likelihood that is too small to seek.
    pub gain_tolerance: f64,
    /// The share of each step that is taken. It falls if the sweeps go round in circles.
    pub pace: f64,
    /// The sweeps that have been begun.
    pub sweeps: usize,
}

/// How well the present posterior explains the rows.
pub(crate) struct Assessment {
    /// The negative log marginal likelihood.
    pub objective: f64,
    /// How far the sites are from their goals, in log likelihood.
    pub site_gain: f64,
    /// The evidence on the likelihood's own parameters, unless it is Gaussian.
    pub tally: Option<Tally>,
}

impl<'a> State<'a> {
    pub fn start(
        sample: Sample<'a>,
        mut likelihood: Likelihood,
        settings: &'a Settings,
    ) -> Result<Self, Error> {
        let mut rows = (0..sample.n_tasks()).flat_map(|t| sample.observations(t));
        let origin = likelihood.distribution_mut().start(&mut rows);
        drop(rows);
        let surveys = Survey::of_all(&sample, &settings.inputs)?;
        let prior = start::first_prior(&sample, &surveys, settings, origin);
        Self::new(sample, likelihood, settings, origin, prior)
    }

    /// A fit to other rows, which starts from `prior` and from this one's likelihood.
    pub fn moved_to<'b>(&self, sample: Sample<'b>, prior: Prior) -> Result<State<'b>, Error>
    where
        'a: 'b,
    {
        let own = State::new(sample, self.likelihood.clone(), self.settings, self.origin, prior)?;
        Ok(State { gain_tolerance: self.gain_tolerance, ..own })
    }

    fn new(
        sample: Sample<'a>,
        likelihood: Likelihood,
        settings: &'a Settings,
        origin: Origin,
        prior: Prior,
    ) -> Result<Self, Error> {
        let index = Index::new(&sample, &prior)?;
        let mut posterior = Posterior::default();
        posterior.mean.indexed = vec![0.0; index.width()];
        Ok(Self {
            sites: sites::first(&sample, &likelihood, origin),
            posteriors: vec![posterior; likelihood.scores()],
            gain_tolerance: 0.5 * settings.tolerance * sample.n_rows().max(FEWEST_ROWS) as f64,
            pace: 1.0,
            sweeps: 0,
            residuals: Vec::new(),
            noise_prior: None,
            sample,
            settings,
            index,
            origin,
            prior,
            likelihood,
        })
    }

    /// Whether a term with this `variance` still has the flat prior that it started from.
    pub fn is_flat(&self, variance: f64) -> bool {
        variance > 0.01 * start::FLAT * self.origin.unit
    }

    /// Calls `job` with each score's Gaussian problem and its posterior.
    pub fn each_score(
        &mut self,
        mut job: impl FnMut(Problem<'_>, &mut Posterior) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let Self { sample, prior, index, sites, posteriors, .. } = self;
        let mut scores = sites.iter().zip(posteriors);
        scores.try_for_each(|(sites, own)| job(Problem { sample, prior, index, sites }, own))
    }

    /// Solves for the shared mean, with the heads integrated out.
    pub fn infer_mean(&mut self, workspace: &Workspace) -> Result<(), Error> {
        let accuracy = self.gain_tolerance.min(0.1);
        self.each_score(|problem, posterior| {
            let start = std::mem::take(&mut posterior.mean.indexed);
            posterior.mean = Mean::solve(problem, start, accuracy, workspace)?;
            Ok(())
        })
    }

    /// Solves for each head and each row's cavity, given the shared mean's posterior.
    pub fn infer_heads(&mut self, workspace: &Workspace) -> Result<(), Error> {
        self.each_score(|problem, posterior| posterior.infer_heads(problem, workspace))
    }

    /// Compares each row with its cavity. A Gaussian likelihood gives residuals, and any other
    /// moves its sites.
    pub fn assess_rows(&mut self) -> Result<Assessment, Error> {
        let objective = self.posteriors.iter().map(|own| own.misfit + own.mean.occam).sum();
        if self.likelihood.noise().is_some() {
            self.residuals = noise::residuals(
                &self.sample,
                &self.sites[0],
                &self.posteriors[0].cavities,
                Reach::Noise,
            );
            return Ok(Assessment { objective, site_gain: 0.0, tally: None });
        }
        let found = sites::refine(
            &self.sample,
            &self.likelihood,
            self.prior.centre,
            self.pace,
            &self.posteriors,
            &mut self.sites,
        )?;
        Ok(Assessment {
            objective: objective + found.site_predictive - found.predictive,
            site_gain: found.distance,
            tally: Some(found.tally),
        })
    }

    pub fn diagnose(&self) -> Diagnostics {
        let mut moments = Moments::default();
        for t in 0..self.sample.n_tasks() {
            let own_freedom = |prior: NoisePrior| prior.freedom + self.residuals[t].freedom;
            let freedom = self.noise_prior.map_or(f64::INFINITY, own_freedom);
            for i in self.sample.tasks.range(t) {
                moments.add_within(self.sites[0][i], self.posteriors[0].cavities[i], freedom);
            }
        }
        moments.diagnostics()
    }

    pub fn report(&self, converged: bool, objective: f64, gain: f64) -> Report {
        let occam = self.posteriors.iter().map(|posterior| posterior.mean.occam).sum();
        Report {
            converged,
            sweeps: self.sweeps,
            objective,
            occam,
            gain,
            tolerance: self.gain_tolerance,
        }
    }

    /// The distribution of the tasks' noise variances, and whether they clearly differ.
    pub fn fit_noise_prior(&self) -> Option<(NoisePrior, bool)> {
        NoisePrior::fit(&self.residuals, LEAST_NOISE * self.origin.unit, Reach::Noise)
    }

    /// After the last sweep, gives Gaussian tasks with a common noise their own widths of intervals,
    /// if their errors clearly differ.
    pub fn scale_intervals(&mut self) {
        if self.likelihood.noise().is_some()
            && self.noise_prior.is_none()
            && self.settings.task_traits
        {
            let (reach, least) = (Reach::Intervals, LEAST_NOISE * self.origin.unit);
            self.residuals =
                noise::residuals(&self.sample, &self.sites[0], &self.posteriors[0].cavities, reach);
            self.noise_prior =
                NoisePrior::fit(&self.residuals, least, reach).filter(|own| own.1).map(|own| own.0);
        }
    }

    /// The weighted sum of the rows' squared leave-one-out errors, for Gaussian noise.
    pub fn squared_error(&self) -> f64 {
        let rows = (0..self.sample.n_tasks()).flat_map(|t| self.sample.observations(t));
        rows.zip(&self.posteriors[0].cavities)
            .map(|(row, cavity)| row.weight * (row.target - cavity.mean).powi(2))
            .sum()
    }

    /// Gives a Gaussian likelihood's sites the present noise. Returns how far that moved them, in log
    /// likelihood, if the tasks have their own.
    pub fn apply_noise(&mut self) -> f64 {
        let Some(shared) = self.likelihood.noise() else { return 0.0 };
        let mut distance = 0.0;
        for (t, residuals) in self.residuals.iter().enumerate() {
            let variance = self.noise_prior.map_or(shared, |prior| prior.variance(*residuals));
            let sites = &mut self.sites[0][self.sample.tasks.range(t)];
            for (i, (site, row)) in sites.iter_mut().zip(self.sample.observations(t)).enumerate() {
                let before = std::mem::replace(&mut site.precision, row.weight / variance);
                if i == 0 && self.noise_prior.is_some() {
                    distance += 0.25 * residuals.freedom * (site.precision / before).ln().powi(2);
                }
            }
        }
        distance
    }
}
