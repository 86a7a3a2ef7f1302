//! The hierarchical model of format 1, as far as it takes to predict and to adapt. Nothing fits one.
//!
//! Heads have a Gaussian prior w ~ N(θ, Σ), where Σ = DᵀD + diag ψ. Vectors have p = d + 1 entries,
//! the last being the intercept.

mod prior;
mod spread;
mod task;

use mtrl_data::Tasks;
use mtrl_linalg::Matrix;
pub(crate) use prior::Prior;
pub(crate) use spread::Spread;
use task::{Belief, Posterior, Sample};

use crate::solve::{Budget, Ending};
use crate::{Error, Loss, Options, Stop, parallel};

/// Pivots in a task's [`Spread`], beyond one for each atom.
const SPARE_PIVOTS: usize = 3;

/// The posteriors of some tasks' heads.
pub(crate) struct Posteriors {
    /// The means, one a row.
    pub heads: Matrix,
    pub spreads: Vec<Spread>,
    /// The negative log marginal likelihood.
    pub objective: f64,
    pub ending: Ending,
}

/// The posterior of each task's head, under `prior` around `mean`.
pub(crate) fn fit_heads(
    mean: &[f64],
    prior: &Prior,
    tasks: &Tasks,
    options: &Options,
    budget: &Budget<'_>,
) -> Result<Posteriors, Error> {
    let (size, constant) = (mean.len(), f64::from(options.intercept.is_some()));
    let precision =
        tasks.iter().any(|task| task.len() > size).then(|| prior.precision()).transpose()?;
    let belief = Belief { mean, prior, precision, logistic: options.loss == Loss::Logistic };
    let mut heads = Matrix::zeros(tasks.n_tasks(), size);
    let chunks = parallel::chunks(tasks, 20 * size);
    let parts = parallel::map(&chunks, heads.values_mut(), size, |chunk, heads| {
        budget.poll()?;
        let (mut value, mut settled, mut spreads) = (0.0, true, Vec::new());
        let (mut sample, mut posterior) = (Sample::default(), Posterior::default());
        for (t, head) in chunk.zip(heads.chunks_exact_mut(size)) {
            sample.load(tasks.task(t), constant);
            value += posterior.solve(&belief, &sample)?;
            posterior.write_mean(&belief, head);
            settled &= posterior.settled;
            spreads.push(posterior.spread(prior, &sample, prior.atoms.n_rows() + SPARE_PIVOTS));
        }
        Ok::<_, Error>((value, settled, spreads))
    });
    let mut all = Posteriors { heads, spreads: Vec::new(), objective: 0.0, ending: Ending::EXACT };
    for part in parts {
        let (value, settled, spreads) = part?;
        all.objective += value;
        all.ending.stop = if settled { all.ending.stop } else { Stop::Stalled };
        all.spreads.extend(spreads);
    }
    Ok(all)
}
