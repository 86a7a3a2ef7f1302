//! Fits the model by restricted maximum likelihood (REML), with expectation propagation for any
//! likelihood that is not Gaussian.
//!
//! In a mixed model's words, a task is a level of the grouping factor, and its head is its random
//! intercept and slopes. The shared mean θ is the fixed effects together with any crossed or nested
//! random effects, and the atoms are a reduced-rank part of the slopes' covariance. A site is the
//! Gaussian pseudo-observation that stands in for a row.
//!
//! Effects of every kind are integrated out. The variance components, the atoms and the likelihood's
//! own parameters maximise the marginal likelihood, under weak priors.

use mtrl_data::Tasks;

use crate::accelerate::Accelerator;
use crate::pace::{EARLY_SWEEPS, Progress};
use crate::sample::{Observer, Sample};
use crate::select::Selection;
use crate::spares::Workspace;
use crate::state::State;
use crate::step::Step;
use crate::{Error, Fit, Likelihood, Report, Settings};

/// The slack of a fit that is final.
pub(crate) const NO_SLACK: f64 = 1.0;

/// Fits `tasks`. Only the kind of `likelihood` counts, since its parameters are learned. The
/// `observer` can cancel the fit.
pub fn fit(
    tasks: &Tasks,
    likelihood: Likelihood,
    settings: &Settings,
    observer: Observer<'_>,
) -> Result<Fit, Error> {
    let tasks =
        crate::sample::checked(tasks, &likelihood, settings.inputs.len(), settings.size_input())?;
    let sample = Sample::new(&tasks, settings.size_input(), None, observer);
    let mut state = State::start(sample, likelihood, settings)?;
    let mut selection = Selection::new(&state);
    let (report, last_step) = iterate(&mut state, &mut selection, NO_SLACK)?;
    // If trees can predict the residuals, the caller suggests a flexible model.
    let nonlinearity = crate::probe::nonlinearity(&state);
    let mut fit = finish(state, report, &last_step)?;
    fit.diagnostics.nonlinearity = nonlinearity;
    Ok(fit)
}

/// The model of a state that [`iterate`] has left. The `last_step` gives the variances' degrees of
/// freedom, and the order of the atoms.
pub(crate) fn finish(state: State<'_>, report: Report, last_step: &Step) -> Result<Fit, Error> {
    let (diagnostics, tasks) = (state.diagnose(), state.sample.tasks);
    let mut model = crate::finish::into_model(state, last_step)?;
    model.shared.importances = crate::importance::measure(&model, tasks);
    Ok(Fit { model, report, diagnostics })
}

/// Sweeps until a step promises at most `slack` times the tolerance in log likelihood, or the sweeps
/// run out. The state is left with the posterior that goes with its parameters, so the step that is
/// returned has not been taken.
pub(crate) fn iterate(
    state: &mut State<'_>,
    selection: &mut Selection,
    slack: f64,
) -> Result<(Report, Step), Error> {
    let (mut progress, mut accelerator) = (Progress::default(), Accelerator::default());
    let (mut noise_gain, workspace) = (0.0, Workspace::default());
    state.pace = 1.0;
    loop {
        state.sweeps += 1;

        // 1. The posterior of the effects, given the variances and the rows' Gaussian sites.
        state.infer_mean(&workspace)?;
        state.infer_heads(&workspace)?;

        // 2. Each row against its leave-one-out prediction. With Gaussian noise that sums the
        //    residuals, and otherwise it updates the row's site.
        let assessment = state.assess_rows()?;

        // 3. A step of Fisher scoring on the variances, the atoms and the likelihood's parameters.
        let step = Step::propose(state, &assessment)?;
        // The log likelihood still to gain: by that step, by the sites, and by the tasks' own noise.
        let gain = step.gain() + assessment.site_gain + noise_gain;
        if !(gain.is_finite() && assessment.objective.is_finite()) {
            return Err(Error::Numerical);
        }

        // 4. Stop if the step promises next to nothing, and the structure is decided.
        let is_small = gain <= slack * state.gain_tolerance;
        let converged = is_small && state.sweeps >= EARLY_SWEEPS && selection.is_final();
        if converged || state.sweeps >= state.settings.max_sweeps {
            return Ok((state.report(converged, assessment.objective, gain), step));
        }

        // 5. Take the step. If progress has stalled, shorten it when the objective oscillates, and
        //    lengthen it again when the objective creeps.
        if let Some(pace) = progress.new_pace(state.pace, gain, assessment.objective) {
            state.pace = pace;
            accelerator.forget();
        }
        step.take(state, &mut accelerator);

        // 6. Drop faint terms and atoms, add atoms, and try a noise variance for each task. After a
        //    change, the earlier steps are no guide.
        let stage = progress.stage(state.sweeps, gain / state.gain_tolerance);
        if selection.revise(state, &step, stage)? {
            (progress, accelerator) = Default::default();
        }

        // 7. With Gaussian noise, weigh each row by the new variance, common or its task's own.
        noise_gain = state.apply_noise();
    }
}
