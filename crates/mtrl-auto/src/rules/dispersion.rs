//! Counts that vary more than their likelihood allows pass for slopes and curves, which then predict absurd
//! rates.

use mtrl_family::LossKind;
use mtrl_mixed::Diagnostics;

/// The factor on a variance that matters: it takes a 90% interval down to 85%.
const MATERIAL: f64 = 1.3;
/// How much more chance can add, over the root of the rows: three and a half standard errors for normal residuals.
const CHANCE: f64 = 5.0;

fn is_clear(factor: f64, n_rows: usize) -> bool {
    factor > MATERIAL + CHANCE / (n_rows as f64).sqrt()
}

/// The loss that learns how much the rows vary, if this many vary more than `loss` allows.
pub(crate) fn wider_loss(
    loss: LossKind,
    diagnostics: &Diagnostics,
    n_rows: usize,
) -> Option<LossKind> {
    loss.overdispersed().filter(|_| is_clear(diagnostics.dispersion, n_rows))
}

/// The factor on the width of intervals, where the rows vary clearly more or less than `loss` can allow for.
pub(crate) fn spread(loss: LossKind, diagnostics: &Diagnostics, n_rows: usize) -> f64 {
    let differs = wider_loss(loss, diagnostics, n_rows).is_some()
        || is_clear(diagnostics.dispersion.recip(), n_rows);
    if differs { diagnostics.dispersion.sqrt() } else { 1.0 }
}
