//! A number that may vary by rounding alone keeps its effect only on strong evidence. A chance effect of
//! it would be huge on any row with another value.

use mtrl_mixed::{Error, Fitter, Stage};
use mtrl_spec::{Block, TermId};

use super::rule::{Moment, Rule};
use crate::options::Input;

/// The log Bayes factor that keeps it.
const EVIDENCE: f64 = 4.0;

pub(crate) struct FaintNumbers;

impl Rule for FaintNumbers {
    fn apply(&mut self, fitter: &mut Fitter<'_>, moment: &Moment<'_>) -> Result<bool, Error> {
        let before = fitter.spec.fixed.len();
        for j in (0..before).rev().filter(|_| moment.stage == Stage::Settled) {
            if let Block::Line { input, .. } = fitter.spec.fixed[j].block
                && moment.options.inputs.get(input) == Some(&Input::FaintNumber)
                && fitter.log_bayes_factor(TermId::Fixed(j))? < EVIDENCE
            {
                fitter.spec.fixed.remove(j);
            }
        }
        Ok(fitter.spec.fixed.len() < before)
    }
}
