//! Fits a model by restricted maximum likelihood (REML), with expectation propagation for any likelihood
//! that is not Gaussian.
//!
//! Effects of every kind are integrated out. The variances, the atoms and the likelihood's own parameters
//! maximise the marginal likelihood, under their weak priors.

use mtrl_data::Tasks;
use mtrl_spec::Spec;

use super::state::{Fitter, Stopping};
use super::step::Step;
use crate::error::Error;
use crate::learn::progress::{EARLY_SWEEPS, Progress, Stage};
use crate::model::report::{Fit, Report};
use crate::posterior::heads::Workspace;
use crate::rows::sample::Observer;
use mtrl_linalg::Accelerator;

/// Fits `spec` as it is stated, starting from the values that it holds. The `observer` can cancel the fit.
pub fn fit(
    tasks: &Tasks,
    spec: Spec,
    stopping: Stopping,
    observer: Observer<'_>,
) -> Result<Fit, Error> {
    let mut fitter = Fitter::new(tasks, spec, stopping, observer)?;
    let run = fitter.run(&mut AsStated, 1.0)?;
    fitter.finish(run, &[])
}

/// What may amend a model between the sweeps of its fit.
pub trait Policy {
    /// Amends [`Fitter::spec`] just after `step` was taken, and says whether it did.
    fn revise(&mut self, fitter: &mut Fitter<'_>, step: &Step, stage: Stage)
    -> Result<bool, Error>;

    /// Whether nothing is left to decide, so that the fit may stop.
    fn is_final(&self) -> bool;
}

/// The policy that changes nothing.
#[derive(Debug, Clone, Copy)]
pub struct AsStated;

impl Policy for AsStated {
    fn revise(&mut self, _: &mut Fitter<'_>, _: &Step, _: Stage) -> Result<bool, Error> {
        Ok(false)
    }

    fn is_final(&self) -> bool {
        true
    }
}

/// How some sweeps ended.
pub struct Run {
    /// Whether they converged, and where.
    pub report: Report,
    /// The step that the last one proposed, which has not been taken.
    pub last_step: Step,
}

impl Fitter<'_> {
    /// Sweeps until a step promises at most `slack` times the tolerance in log likelihood, or the sweeps
    /// run out. The posterior then goes with the model's parameters.
    pub fn run(&mut self, policy: &mut dyn Policy, slack: f64) -> Result<Run, Error> {
        let (mut progress, mut accelerator) = (Progress::default(), Accelerator::default());
        let (mut noise_gain, workspace, tolerance) =
            (0.0, Workspace::default(), self.gain_tolerance());
        self.step_size = 1.0;
        self.spec.check()?;
        loop {
            self.sweeps += 1;
            self.sample.team().count_step();

            // 1. The objective and its gradient.
            let found = self.evaluate(&workspace)?;
            let (objective, site_gain) = (found.value, found.site_gain);

            // 2. A step of Fisher scoring on the variances, the atoms and the likelihood's parameters.
            let step = Step::propose(self, found)?;

            // The log likelihood still to gain: by that step, by the sites, and by the tasks' own noise.
            let gain = step.gain() + site_gain + noise_gain;
            if !(gain.is_finite() && objective.is_finite()) {
                return Err(Error::Numerical);
            }

            // 3. Stop if the step promises next to nothing, and the model is decided.
            let converged =
                gain <= slack * tolerance && self.sweeps >= EARLY_SWEEPS && policy.is_final();
            if converged || self.sweeps >= self.stopping.max_sweeps {
                let report = Report { converged, sweeps: self.sweeps, objective, gain, tolerance };
                return Ok(Run { report, last_step: step });
            }

            // 4. Take the step. If progress has stalled, shorten it when the objective oscillates, and
            //    lengthen it again when the objective creeps.
            if let Some(step_size) = progress.new_step_size(self.step_size, gain, objective) {
                self.step_size = step_size;
                accelerator.forget();
            }
            step.take(self, &mut accelerator);

            // 5. Let the policy amend the model. After a change, the earlier steps are no guide.
            if policy.revise(self, &step, progress.stage(self.sweeps, gain / tolerance))? {
                self.spec.check()?;
                (progress, accelerator) = Default::default();
            }

            // 6. With Gaussian noise, weigh each row by the new variance, common or its task's own.
            noise_gain = self.apply_noise();
        }
    }
}
