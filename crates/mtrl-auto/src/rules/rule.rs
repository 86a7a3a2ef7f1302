//! A rule that amends a model between the sweeps of its fit.

use mtrl_mixed::{Error, Fitter, Stage, Step};

use crate::options::Options;

/// Where a fit stands when a rule is asked.
pub(crate) struct Moment<'a> {
    pub options: &'a Options,
    /// The step that was just taken, with the evidence behind it. Its terms are numbered as they were
    /// before any rule amended the model.
    pub step: &'a Step,
    /// It is never [`Stage::Early`].
    pub stage: Stage,
    /// Whether an earlier rule has amended the model since that step.
    pub is_amended: bool,
    /// Whether the earlier rules have nothing left to decide.
    pub are_others_decided: bool,
}

pub(crate) trait Rule {
    /// Amends `fitter.spec` if that is due, and says whether it did.
    fn apply(&mut self, fitter: &mut Fitter<'_>, moment: &Moment<'_>) -> Result<bool, Error>;

    /// Whether the fit may stop. A rule that waits for a later [`Stage`], or for a sweep in which no other
    /// has amended the model, says no until it has acted.
    fn is_decided(&self) -> bool {
        true
    }

    /// Whether it is comparing two models, so that the other rules must wait.
    fn is_on_trial(&self) -> bool {
        false
    }
}
