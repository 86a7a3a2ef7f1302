//! Each task gets a Gaussian noise of its own if their levels clearly differ, and if that predicts better.
//!
//! A task's residuals may also be large because its own effects are, as when its curve is rough. To shrink
//! it more would then be wrong. Its variance is then a factor on its intervals, and the fit keeps one noise
//! for all.

use mtrl_mixed::{Error, Fitter, Stage};
use mtrl_spec::{NoiseRole, Spec, TaskNoise};

use super::rule::{Moment, Rule};
use crate::options::Options;

/// The log variances must spread by this many standard errors more than chance would make them,
const STANDARD_ERRORS: f64 = 4.0;
/// and by this variance, since heavy tails alone spread them a little.
const LEAST_SPREAD: f64 = 0.25;
/// The first fit of the tasks' noise is blurred by residuals that had a common one, and a few more mend
/// that. Going on would feed on itself: a task that seems quiet is fitted ever more closely.
const REFITS: usize = 3;

pub(crate) enum Noise {
    Untried,
    /// The tasks' own noise is on trial against the `common` model, which had this `squared_error`.
    OnTrial {
        refits_left: usize,
        squared_error: f64,
        common: Box<Spec>,
    },
    Decided,
}

impl Noise {
    pub fn new(spec: &Spec, options: &Options) -> Self {
        let is_open = options.task_traits && spec.response.likelihood.gaussian_variance().is_some();
        if is_open { Self::Untried } else { Self::Decided }
    }
}

impl Rule for Noise {
    fn apply(&mut self, fitter: &mut Fitter<'_>, moment: &Moment<'_>) -> Result<bool, Error> {
        let is_due =
            moment.stage == Stage::Settled && moment.are_others_decided && !moment.is_amended;
        let is_amended;
        (*self, is_amended) = match std::mem::replace(self, Self::Decided) {
            Self::Untried if is_due => match clearly_different(fitter, NoiseRole::Noise) {
                None => (Self::Decided, false),
                noise => {
                    let (squared_error, common) =
                        (fitter.squared_error(), Box::new(fitter.spec.clone()));
                    fitter.spec.response.task_noise = noise;
                    (Self::OnTrial { refits_left: REFITS, squared_error, common }, true)
                }
            },
            Self::OnTrial { refits_left: 0, squared_error, common } => {
                let has_failed = fitter.squared_error() >= squared_error;
                if has_failed {
                    fitter.spec = *common;
                }
                (Self::Decided, has_failed)
            }
            Self::OnTrial { refits_left, squared_error, common } => {
                if let Some(spread) = fitter.noise_spread(NoiseRole::Noise) {
                    fitter.spec.response.task_noise = Some(spread.distribution);
                }
                (Self::OnTrial { refits_left: refits_left - 1, squared_error, common }, false)
            }
            unchanged => (unchanged, false),
        };
        Ok(is_amended)
    }

    fn is_decided(&self) -> bool {
        matches!(self, Self::Decided)
    }

    fn is_on_trial(&self) -> bool {
        matches!(self, Self::OnTrial { .. })
    }
}

/// After the last sweep, gives tasks with a common noise their own widths of intervals, if their errors
/// clearly differ.
pub(crate) fn scale_intervals(fitter: &mut Fitter<'_>, options: &Options) {
    if options.task_traits && fitter.spec.response.task_noise.is_none() {
        fitter.spec.response.task_noise = clearly_different(fitter, NoiseRole::Intervals);
    }
}

fn clearly_different(fitter: &Fitter<'_>, role: NoiseRole) -> Option<TaskNoise> {
    let spread = fitter.noise_spread(role)?;
    (spread.log_variance > LEAST_SPREAD.max(STANDARD_ERRORS * spread.standard_error))
        .then_some(spread.distribution)
}
