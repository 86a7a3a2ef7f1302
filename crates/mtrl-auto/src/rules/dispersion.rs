//! Counts that vary more than their likelihood allows pass for slopes and curves, which then predict absurd
//! rates.

use mtrl_family::LossKind;
use mtrl_mixed::Diagnostics;

/// The variance over what the likelihood allows that matters,
const MATERIAL: f64 = 1.3;
/// and how much more chance can add, over the root of the rows.
const CHANCE: f64 = 5.0;

/// The loss that learns how much the rows vary, if this many vary more than `loss` allows.
pub(crate) fn wider_loss(
    loss: LossKind,
    diagnostics: &Diagnostics,
    n_rows: usize,
) -> Option<LossKind> {
    loss.overdispersed()
        .filter(|_| diagnostics.dispersion > MATERIAL + CHANCE / (n_rows as f64).sqrt())
}
