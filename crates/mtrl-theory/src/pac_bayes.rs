//! A bound on the risk of a randomised predictor from its training rows alone (Maurer, 2004).

use crate::bound::{Bound, INDEPENDENT_ROWS, Quantity};
use crate::certificate::kl_inverse;
use crate::error::{Error, Result, at_least, check_delta, unit_interval};

const FIXED_PRIOR: &str = "each part's prior was fixed without that part's rows";
const GIBBS: &str = "each prediction uses a head drawn afresh from its task's posterior, and tasks weigh by their rows";

/// A posterior over the heads of some tasks, and how it does on their rows.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Posterior {
    /// The number of rows.
    pub rows: f64,
    /// The mean loss on them of heads that are drawn from it.
    pub training_error: f64,
    /// Its Kullback–Leibler divergence from the prior.
    pub kl: f64,
}

/// Bounds the risk of heads that are drawn from the posteriors of some `parts` of the tasks. A part with n ≥ 8 rows has a risk q
/// with kl(training error ‖ q) ≤ (KL + ln(2√n / δ′)) / n, where δ′ is its share of `delta`. The parts weigh by their rows.
pub fn pac_bayes(parts: &[Posterior], delta: f64) -> Result<Bound> {
    if parts.is_empty() {
        return Err(Error::Data("a PAC-Bayes bound needs a posterior".into()));
    }
    let (share, total) =
        (check_delta(delta)? / parts.len() as f64, parts.iter().map(|own| own.rows).sum::<f64>());
    let (mut training_error, mut risk) = (0.0, 0.0);
    for part in parts {
        let (rows, error) = (
            at_least("rows", part.rows, 8.0)?,
            unit_interval("training_error", part.training_error)?,
        );
        let budget = (at_least("kl", part.kl, 0.0)? + (2.0 * rows.sqrt()).ln() - share.ln()) / rows;
        training_error += rows / total * error;
        risk += rows / total * kl_inverse(error, budget);
    }
    let terms = [("training_error", training_error), ("complexity", risk - training_error)];
    Ok(Bound::new("PAC-Bayes-kl", Quantity::Risk, Some(delta), &terms)?.assuming(&[
        INDEPENDENT_ROWS,
        FIXED_PRIOR,
        GIBBS,
    ]))
}
