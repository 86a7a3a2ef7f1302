//! Small numerical pieces that several bounds share.

/// √(2π), the price of replacing random signs by normal variables and symmetrising.
pub(crate) const ROOT_TWO_PI: f64 = 2.506_628_274_631_000_5;

/// √(a·ln(b/δ)/m), the shape of every confidence term.
pub(crate) fn deviation(a: f64, b: f64, delta: f64, m: f64) -> f64 {
    (a * (b.ln() - delta.ln()) / m).sqrt()
}

/// The least number in (`low`, `high`] at which `above` holds, to rounding. `above` must change
/// once, from false to true, and is taken to hold at `high`.
pub(crate) fn bisect(mut low: f64, mut high: f64, above: impl Fn(f64) -> bool) -> f64 {
    for _ in 0..200 {
        let middle = 0.5 * (low + high);
        if middle <= low || middle >= high {
            break;
        }
        *(if above(middle) { &mut high } else { &mut low }) = middle;
    }
    high
}

/// The least integer in `low..=high` at which `above` holds, or `high` if none below it does.
pub(crate) fn first(mut low: u64, mut high: u64, above: impl Fn(u64) -> bool) -> u64 {
    while low < high {
        let middle = low + (high - low) / 2;
        if above(middle) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    low
}

/// The mean and the unbiased variance; the variance of one value is zero.
pub(crate) fn mean_and_variance(values: &[f64]) -> (f64, f64) {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    (mean, squares / (count - 1.0).max(1.0))
}
