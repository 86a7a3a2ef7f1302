//! The columns' means over a task's rows keep their effects only on evidence. Without them, the effects
//! are measured between tasks as well as within them, and so more precisely.

use mtrl_mixed::{Error, Fitter, Stage};

use super::rule::{Moment, Rule};

/// The log Bayes factor that keeps them.
const EVIDENCE: f64 = 2.0;
/// Before the fit has settled, they go only if they have clearly failed.
const EARLY_EVIDENCE: f64 = 0.2;

pub(crate) struct TaskMeans;

impl Rule for TaskMeans {
    fn apply(&mut self, fitter: &mut Fitter<'_>, moment: &Moment<'_>) -> Result<bool, Error> {
        let needed = if moment.stage == Stage::Settled { EVIDENCE } else { EARLY_EVIDENCE };
        let has_any = fitter.spec.fixed.iter().any(|term| term.is_task_mean);
        let fail = has_any && fitter.log_bayes_factor_of_task_means()? < needed;
        if fail {
            fitter.spec.fixed.retain(|term| !term.is_task_mean);
        }
        Ok(fail)
    }
}
