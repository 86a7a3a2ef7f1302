//! Fits what predicts for unseen tasks. Everything about it is validated on folds of whole tasks, since rows of known tasks
//! say nothing of how well it does.

mod boost;
mod examples;
mod lines;
mod spread;

use std::borrow::Cow;
use std::sync::Arc;

use mtrl_mixed::{Error, Fit, HandOver, Newcomer};

use self::examples::Examples;
use self::lines::Lines;
use crate::options::{Options, Problem, Sharing};

/// It takes the shared mean's place if it lowers the loss of held-out tasks by this share, and by a standard error.
const MATERIAL: f64 = 0.01;
/// This share is enough even if it all comes from one task, since the shared mean can then fail badly.
const LARGE: f64 = 0.1;
/// It has a part in young tasks if it leaves less than this share of their variance, or tames the mean of their counts.
const EXPLAINS: f64 = 0.9;
/// Its cost grows with the square of the scores.
const MOST_SCORES: usize = 12;
/// A rate may be this many times the highest that a training row has or is given. Lines in a skewed column know no such limit.
const HIGHEST_RATE: f64 = 2.0;

/// What it may be made of.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Form {
    Lines,
    Trees,
}

/// Gives the model of `fit` a newcomer, if that helps.
pub(crate) fn add(
    fit: &mut Fit,
    problem: &Problem<'_>,
    options: &Options,
    form: Form,
) -> Result<(), Error> {
    let (derived, likelihood) = (std::mem::take(&mut fit.derived), fit.model.likelihood());
    if options.sharing != Sharing::Partial
        || !options.intercept
        || likelihood.scores() > MOST_SCORES
    {
        return Ok(());
    }
    // Trees are no sums over rows, so of a table in parts the lead grows them alone.
    let tasks = match form {
        Form::Lines => Cow::Borrowed(problem.tasks),
        Form::Trees if problem.tasks.team().leads() => problem.tasks.alone(),
        Form::Trees => return Ok(()),
    };
    let tasks = fit.model.spec().response.checked(&tasks)?;
    let examples = Examples::gather(&fit.model, &tasks, &derived, form == Form::Trees);
    let mut lines = Lines::fit(&examples, problem.observer)?;
    let trees = match form {
        Form::Trees => boost::grow(&examples, &mut lines, options, problem.observer)?,
        Form::Lines => None,
    };
    let (gain, loss) = (examples.gain(&lines.held_out, &lines.start), examples.loss(&lines.start));
    let helps = examples.n_folds > 1
        && gain.mean > gain.variance.sqrt().clamp(MATERIAL * loss.abs(), LARGE * loss.abs());

    // The mean of counts or amounts over tasks depends on the far tail of their rates, which is never taken on trust.
    let is_count = likelihood.support().has_log_link();
    if !helps && !is_count {
        return Ok(());
    }
    let (lines, forest) =
        if helps { (lines, trees) } else { (Lines::shift_alone(&examples), None) };
    let highest = examples.team.range(lines.held_out.values().iter().copied())[1]
        .min(examples.highest_log_rate());
    let unexplained =
        spread::unexplained(&examples, &lines.held_out, &Lines::shift_alone(&examples).held_out);
    let newcomer = Newcomer {
        doubt: spread::doubt(
            &fit.model,
            &examples,
            &derived,
            &lines.held_out,
            helps.then_some(unexplained),
        ),
        ceiling: is_count.then(|| highest + HIGHEST_RATE.ln()),
        hand_over: (form == Form::Trees
            && !likelihood.is_truncated()
            && (is_count || unexplained < EXPLAINS))
            .then(|| HandOver { first_task: fit.model.n_tasks(), unexplained }),
        forest: forest.map(Arc::new),
        weights: lines.weights,
        blocks: examples.blocks,
        levels: examples.levels,
        likelihood: examples.likelihood,
    };
    fit.model.set_newcomer(newcomer)
}
