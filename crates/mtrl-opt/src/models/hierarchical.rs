//! The hierarchical model on dense inputs: a front for `mtrl-mixed`.

use mtrl_data::Tasks;
use mtrl_mixed::{Gaussian, Input, Likelihood, Logistic, Settings};

use super::Learner;
use crate::error::require;
use crate::learned::{Source, watched};
use crate::{Error, Fit, Learned, Loss, Options};

/// Task t's weights and intercept are drawn from N(θ, DDᵀ + diag ψ), and its head is their
/// posterior mean. θ is integrated out, and D, ψ and the noise variance maximise the marginal
/// likelihood, by expectation propagation for the logistic loss. `mtrl-mixed` has the details, and
/// models with categories and other likelihoods.
///
/// Rows weigh equally, not tasks, and a row's weight over the mean weight scales its precision. The
/// reported objective is the negative log marginal likelihood at the fitted θ, and the tolerance is
/// scaled by the number of rows to match. A fit takes few sweeps, and makes no use of a start.
#[derive(Debug, Clone, PartialEq)]
pub struct Hierarchical {
    rank: usize,
    uncertainty: bool,
}

impl Hierarchical {
    /// The model with `rank` atoms in D. With none, it is a mixed model with uncorrelated slopes.
    pub fn new(rank: usize) -> Self {
        Self { rank, uncertainty: true }
    }

    /// Whether predictions count each task's uncertainty, as by default. If not, known tasks have no
    /// intervals, and their probabilities take the head as known.
    pub fn uncertainty(self, uncertainty: bool) -> Self {
        Self { uncertainty, ..self }
    }
}

impl Learner for Hierarchical {
    fn fit_from(
        &self,
        tasks: &Tasks,
        options: &Options,
        _start: Option<&Learned>,
    ) -> Result<Fit, Error> {
        options.require_smooth()?;
        let size = tasks.dim() + 1;
        let allowed = format!("at most {size}, the number of features plus one");
        require(self.rank <= size, "the rank", self.rank, allowed)?;
        options.check(tasks)?;
        let mut settings = Settings::new(vec![Input::Number; tasks.dim()]);
        settings.rank = Some(self.rank);
        settings.intercept = options.intercept.is_some();
        settings.task_traits = false;
        settings.tolerance = options.tolerance.unwrap_or(settings.tolerance);
        settings.max_sweeps = options.max_iterations;
        settings.seed = options.seed;
        let likelihood = match options.loss {
            Loss::Logistic => Likelihood::Logistic(Logistic::default()),
            _ => Likelihood::Gaussian(Gaussian::default()),
        };
        let fit =
            watched(options, |observer| mtrl_mixed::fit(tasks, likelihood, &settings, observer))?;
        let sources = vec![Source::Number; tasks.dim()];
        let learned = Learned::of_mixed(fit.model, sources, options.intercept, self.uncertainty);
        learned.check().map_err(|_| Error::Numerical)?;
        Ok(Fit { learned, report: (&fit.report).into() })
    }
}
