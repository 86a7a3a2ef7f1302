//! Signs in the residuals that another model would suit the rows better. A hint changes no result.

mod grouping;
mod nonlinearity;

use mtrl_family::LossKind;
use mtrl_mixed::Fitter;
use mtrl_spec::NoiseRole;

use crate::options::Options;
use crate::rules::dispersion::wider_loss;

/// The kurtosis above which tails are called heavy, besides chance: that of Student's t with seven
/// degrees of freedom.
const HEAVY_TAILED: f64 = 5.0;
/// The same where each task has its own noise level, which takes up part of the tails.
const HEAVY_TAILED_WITHIN_TASKS: f64 = 4.0;
/// How much chance can add to the kurtosis, over the root of the rows.
const CHANCE_KURTOSIS: f64 = 15.0;
/// Errors are skewed if their mean and their median differ by this share of the typical one, and by more than chance.
const SKEWED: f64 = 0.1;
/// The share of the residuals' variance that trees must explain for a hint to be worth reading.
const NONLINEAR: f64 = 0.01;

/// What the residuals call for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Hint {
    /// The rows vary more than their likelihood allows.
    Overdispersed {
        /// By this factor.
        dispersion: f64,
        /// The loss that would learn it.
        loss: LossKind,
    },
    /// Normal noise has lighter tails than theirs.
    HeavyTails,
    /// Trees can predict them.
    Curves,
    /// Each value of a number has an effect of its own, whatever their order, as the ids of a grouping do.
    Grouping {
        /// The number's place.
        input: usize,
    },
}

/// A hint at another loss.
pub(crate) fn on_loss(fitter: &Fitter<'_>) -> Option<Hint> {
    let (response, diagnostics, n_rows) =
        (&fitter.spec.response, fitter.diagnose(), fitter.whole().n_rows);
    if let Some(loss) = wider_loss(response.likelihood.kind(), &diagnostics, n_rows) {
        return Some(Hint::Overdispersed { dispersion: diagnostics.dispersion, loss });
    }
    let has_task_noise = response.task_noise_for(NoiseRole::Noise).is_some();
    let heavy = if has_task_noise { HEAVY_TAILED_WITHIN_TASKS } else { HEAVY_TAILED };
    let is_heavy = diagnostics.kurtosis > heavy + CHANCE_KURTOSIS / (n_rows as f64).sqrt();
    (response.likelihood.kind() == LossKind::Squared && is_heavy && is_symmetric(fitter))
        .then_some(Hint::HeavyTails)
}

/// Whether the errors' median is their mean. Student's t would predict the median of a skewed target, and miss its mean.
pub(crate) fn is_symmetric(fitter: &Fitter<'_>) -> bool {
    let rows = (0..fitter.tasks().n_tasks()).flat_map(|t| fitter.rows_left_out(t));
    let mut errors: Vec<f64> = rows.map(|(row, _, cavity)| row.target - cavity.mean).collect();
    let team = fitter.tasks().team();
    let median = team.quantile(&mut errors, 0.5).unwrap_or(0.0);
    let distances = errors.iter().map(|error| (error - median).abs()).sum();
    let [count, sum, distances, squares] = team.sums([
        errors.len() as f64,
        errors.iter().sum(),
        distances,
        mtrl_linalg::dot(&errors, &errors),
    ]);
    let (gap, typical, chance) =
        (sum / count - median, distances / count, 2.0 * squares.sqrt() / count);
    gap.abs() <= chance.max(SKEWED * typical)
}

/// A hint that straight lines are not enough. It goes by the rows of this part alone.
pub(crate) fn on_lines(fitter: &Fitter<'_>, options: &Options) -> Option<Hint> {
    let curves =
        || (nonlinearity::nonlinearity(fitter, options) > NONLINEAR).then_some(Hint::Curves);
    grouping::find(fitter, options).map(|input| Hint::Grouping { input }).or_else(curves)
}
