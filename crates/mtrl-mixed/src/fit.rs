//! Fits the model by restricted maximum likelihood (REML), with expectation propagation for any
//! likelihood that is not Gaussian.
//!
//! In a mixed model's words, the shared mean θ is the fixed effects together with any crossed or
//! nested random effects, a task's head is its random intercept and slopes, and the atoms are a
//! reduced-rank part of the slopes' covariance. Effects of every kind are integrated out. The
//! variance components, the atoms and the likelihood's own parameters maximise what is left.

use mtrl_data::Tasks;

use crate::accelerate::Accelerator;
use crate::pace::Progress;
use crate::sample::{Observer, Sample};
use crate::select::Selection;
use crate::state::State;
use crate::step::Step;
use crate::{Error, Fit, Likelihood, Report, Settings};

/// Fits `tasks`. The `likelihood`'s own parameters are learned, whatever their values.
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
    let (report, last_step) = iterate(&mut state, &mut selection, 1.0)?;
    let nonlinearity = crate::probe::nonlinearity(&state);
    let mut fit = finish(state, report, &last_step)?;
    fit.diagnostics.nonlinearity = nonlinearity;
    Ok(fit)
}

/// The model of a state that [`iterate`] has left.
pub(crate) fn finish(state: State<'_>, report: Report, last_step: &Step) -> Result<Fit, Error> {
    let diagnostics = state.diagnose();
    Ok(Fit { model: crate::finish::into_model(state, last_step)?, report, diagnostics })
}

/// Sweeps until the parameters stop moving, to within `slack` times the accuracy. The state is left
/// with the posterior that goes with its parameters, and the step that is returned has not been taken.
pub(crate) fn iterate(
    state: &mut State<'_>,
    selection: &mut Selection,
    slack: f64,
) -> Result<(Report, Step), Error> {
    let (mut progress, mut accelerator) = (Progress::default(), Accelerator::default());
    let mut noise_distance = 0.0;
    state.pace = 1.0;
    loop {
        state.sweeps += 1;

        // 1. The posterior of the effects, given the variances and the rows' Gaussian sites.
        state.infer_mean()?;
        state.infer_heads()?;

        // 2. Each row against its leave-one-out prediction, which improves its site.
        let assessment = state.assess_rows()?;

        // 3. A step of Fisher scoring on the variances, the atoms and the likelihood's parameters.
        let step = Step::propose(state, &assessment)?;
        let gain = step.gain() + assessment.site_distance + noise_distance;
        if !(gain.is_finite() && assessment.objective.is_finite()) {
            return Err(Error::Numerical);
        }

        // 4. Stop if the step promises next to nothing, and the structure is decided.
        let converged = gain <= slack * state.accuracy && state.sweeps > 2 && selection.is_final();
        if converged || state.sweeps >= state.settings.max_sweeps {
            return Ok((state.report(converged, assessment.objective, gain), step));
        }

        // 5. Take the step, more cautiously if the last few have led nowhere.
        if let Some(pace) = progress.new_pace(state.pace, gain, assessment.objective) {
            state.pace = pace;
            accelerator.forget();
        }
        step.take(state, &mut accelerator);

        // 6. Drop the terms and atoms that have faded, and add those that the residuals call for.
        let stage = progress.stage(state.sweeps, gain / state.accuracy);
        if selection.revise(state, &step, stage)? {
            (progress, accelerator) = Default::default();
        }

        // 7. With Gaussian noise, weigh each row by the new noise of its task.
        noise_distance = state.apply_noise();
    }
}
