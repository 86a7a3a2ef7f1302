//! Heads with a Gaussian prior w ~ N(θ, Σ), where Σ = DᵀD + diag ψ: the rule of the hierarchical
//! model. Vectors have p = d + 1 entries, the last being the intercept.

mod spread;
mod task;

use mtrl_data::Tasks;
use mtrl_linalg::{Matrix, dot, invert_positive};
use serde::{Deserialize, Serialize};
pub(crate) use spread::Spread;
pub(crate) use task::{Belief, Posterior, Sample};

use crate::solve::{Budget, Ending};
use crate::{Error, Learned, Loss, Stop, parallel};

/// Pivots in a task's [`Spread`], beyond one for each atom.
const SPARE_PIVOTS: usize = 3;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Prior {
    /// D, one atom a row.
    pub atoms: Matrix,
    /// ψ.
    pub variances: Vec<f64>,
    /// The variance of a target around its score, or 1 for the logistic loss.
    pub noise: f64,
    /// The uncertainty about θ.
    pub mean_spread: Spread,
    /// The precisions of the ridge priors on θ and on D, kept for warm starts.
    pub ridges: [f64; 2],
}

impl Prior {
    pub fn is_sound(&self, size: usize) -> bool {
        let shaped = self.atoms.n_columns() == size
            && self.variances.len() == size
            && self.mean_spread.is_sound(size);
        let mut scales = self.variances.iter().chain([&self.noise]).chain(&self.ridges);
        shaped && self.atoms.is_finite() && scales.all(|value| *value > 0.0 && value.is_finite())
    }

    /// xᵀΣx.
    pub fn variance(&self, x: &[f64]) -> f64 {
        let shared: f64 = self.atoms.rows().iter().map(|atom| dot(atom, x).powi(2)).sum();
        shared + self.variances.iter().zip(x).map(|(variance, x)| variance * x * x).sum::<f64>()
    }

    /// Writes Σx to `out`.
    pub fn apply(&self, x: &[f64], out: &mut [f64]) {
        out.iter_mut()
            .zip(x)
            .zip(&self.variances)
            .for_each(|((out, x), variance)| *out = variance * x);
        self.atoms.rows().fused_pass(x, out, |_, overlap| overlap);
    }

    /// Σ⁻¹ and ln det Σ.
    pub fn precision(&self) -> Result<(Matrix, f64), Error> {
        let mut matrix = self.atoms.t().times(self.atoms.view());
        self.variances.iter().enumerate().for_each(|(j, variance)| matrix[(j, j)] += variance);
        let log_determinant = invert_positive(&mut matrix)?;
        Ok((matrix, log_determinant))
    }

    /// The variance of the score of `x`, for a task with this spread or for an unseen one.
    pub fn score_variance(&self, spread: Option<&Spread>, x: &[f64]) -> f64 {
        let (own, reliance) = spread.map_or_else(
            || (self.variance(x), 1.0),
            |spread| (spread.variance(x), spread.reliance()),
        );
        own + reliance * self.mean_spread.variance(x)
    }
}

/// Sets every head of `learned` to its posterior mean under `prior`, and summarises each posterior
/// if `summarise`. Returns the negative log marginal likelihood.
pub(crate) fn fit_heads(
    learned: &mut Learned,
    prior: &Prior,
    tasks: &Tasks,
    summarise: bool,
    budget: &Budget<'_>,
) -> Result<(f64, Ending), Error> {
    let (size, constant) =
        (learned.population.len(), f64::from(learned.intercept_penalty.is_some()));
    let precision =
        tasks.iter().any(|task| task.len() > size).then(|| prior.precision()).transpose()?;
    let belief = Belief {
        mean: &learned.population,
        prior,
        precision,
        logistic: learned.loss == Loss::Logistic,
        accuracy: 1e-6,
    };
    let parts = parallel::map(
        &parallel::chunks(tasks, 20 * size),
        learned.heads.values_mut(),
        size,
        |chunk, heads| {
            budget.poll()?;
            let (mut value, mut settled, mut spreads) = (0.0, true, Vec::new());
            let (mut sample, mut posterior) = (Sample::default(), Posterior::default());
            for (t, head) in chunk.zip(heads.chunks_exact_mut(size)) {
                sample.load(tasks.task(t), constant);
                mtrl_linalg::axpy(-1.0, belief.mean, head);
                value += posterior.solve(&belief, &sample, head)?;
                posterior.write_mean(&belief, head);
                settled &= posterior.settled;
                if summarise {
                    spreads.push(Spread::of_task(
                        &posterior,
                        prior,
                        &sample,
                        prior.atoms.n_rows() + SPARE_PIVOTS,
                    ));
                }
            }
            Ok::<_, Error>((value, settled, spreads))
        },
    );
    let (mut total, mut ending) = (0.0, Ending::EXACT);
    learned.spreads.clear();
    for part in parts {
        let (value, settled, spreads) = part?;
        total += value;
        ending.stop = if settled { ending.stop } else { Stop::Stalled };
        learned.spreads.extend(spreads);
    }
    Ok((total, ending))
}
