//! Where the evidence cannot be trusted, held-out rows may prefer a simpler model.

use mtrl_data::{Order, Tasks};
use mtrl_mixed::{Error, Fit};

use super::dispersion::wider_loss;
use crate::options::{Options, Problem};

/// Among fewer tasks than this, held-out rows must confirm the atoms.
const FEW_TASKS: usize = 10;

/// The options that give the model of `fit`, and then those of the simpler ones that must be tried.
pub(crate) fn rivals(problem: &Problem<'_>, options: &Options, fit: &Fit) -> Vec<Options> {
    if options.rank.is_some() {
        return Vec::new();
    }
    let whole = problem.tasks.whole();
    let of_rank = |rank: usize| Options { rank: Some(rank), ..options.clone() };

    // The evidence takes rows as independent and tasks as many. Rows that are not can pass for atoms, and
    // so can the peculiarities of a few tasks.
    let trusts_rank = matches!(problem.order, Order::Exchangeable) && whole.n_tasks >= FEW_TASKS;
    let halved = |rank: &usize| (*rank > 0 && !trusts_rank).then_some(rank / 2);
    let mut rivals: Vec<_> =
        std::iter::successors(Some(fit.model.rank()), halved).map(of_rank).collect();

    // It also takes the likelihood at its word.
    let wider = wider_loss(problem.likelihood.kind(), &fit.diagnostics, whole.n_rows);
    if options.slopes.is_none() && wider.is_some() {
        rivals.push(Options { slopes: Some(Vec::new()), ..of_rank(0) });
    }
    rivals
}

/// The place of the first of `rivals` that has the least loss on the held-out rows of `splits`.
pub(crate) fn best(
    rivals: &[Options],
    splits: &[(Tasks, Tasks)],
    fit: impl Fn(&Tasks, &Options) -> Result<Fit, Error>,
) -> Result<usize, Error> {
    let mut best = (f64::INFINITY, 0);
    for (place, rival) in rivals.iter().enumerate() {
        let losses = splits.iter().map(|(train, test)| Ok(fit(train, rival)?.model.loss(test)));
        let loss = losses.sum::<Result<f64, Error>>()?;
        if loss < best.0 {
            best = (loss, place);
        }
    }
    Ok(best.1)
}
