//! The tasks' own slopes go if they would change no prediction that matters. That makes the model smaller
//! and quicker, and costs nothing.

use mtrl_mixed::{Error, Fitter, Stage, Step};
use mtrl_spec::{Block, Grouping, RandomTerm, Spec, TermId};

use super::rule::{Moment, Rule};
use crate::options::{Options, Sharing};

/// Slopes go if each is measured less reliably than this,
const UNRELIABLE: f64 = 0.03;
/// if its log variance is rising by less than this a sweep,
const GROWING: f64 = 0.05;
/// and if all together would lower the squared error by less than this share of the noise.
const NEGLIGIBLE: f64 = 3e-4;

/// More faint slopes than this are judged as a block, with their overlaps. Among hundreds of related columns each is faint,
/// and together they may be everything.
const MANY: usize = 64;

#[derive(Default)]
pub(crate) struct Slopes {
    were_judged: bool,
}

impl Rule for Slopes {
    fn apply(&mut self, fitter: &mut Fitter<'_>, moment: &Moment<'_>) -> Result<bool, Error> {
        // A slope may be faint only because an atom that comes or goes has its variance.
        if moment.stage < Stage::Settled || moment.is_amended {
            return Ok(false);
        }
        self.were_judged = true;
        let n_rows = fitter.whole().n_rows;
        Ok(drop_faint(&mut fitter.spec, moment.step, moment.options, n_rows))
    }

    fn is_decided(&self) -> bool {
        self.were_judged
    }
}

/// Drops the faint terms by task that the user did not ask for, and says whether there were any.
pub(crate) fn drop_faint(spec: &mut Spec, step: &Step, options: &Options, n_rows: usize) -> bool {
    let is_optional = |term: &RandomTerm| match term.blocks.first() {
        _ if term.grouping != Grouping::Task || options.sharing != Sharing::Partial => false,
        None | Some(Block::Constant) => false,
        Some(Block::Curve { .. }) => true,
        Some(_) => options.slopes.is_none(),
    };
    let (mut losses, mut together): (Vec<(f64, usize)>, f64) = (Vec::new(), 0.0);
    for j in (0..spec.random.len()).filter(|j| is_optional(&spec.random[*j])) {
        let Some(change) = step.on_variance(TermId::Random(j)) else { continue };
        let (evidence, ratio) = (change.evidence(), change.log_ratio.exp());
        if ratio * evidence.own_curvature <= UNRELIABLE * evidence.expected
            && change.log_ratio < GROWING
        {
            losses.push((ratio * ratio * evidence.own_curvature, j));
            together += ratio * ratio * evidence.curvature;
        }
    }
    if losses.len() > MANY && together > NEGLIGIBLE * n_rows as f64 {
        return false;
    }
    losses.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut budget = NEGLIGIBLE * n_rows as f64;
    let is_affordable = |(loss, _): &(f64, usize)| {
        budget -= loss;
        budget >= 0.0
    };
    let faint: Vec<usize> = losses.into_iter().take_while(is_affordable).map(|(_, j)| j).collect();
    spec.remove_random(&faint);
    !faint.is_empty()
}
