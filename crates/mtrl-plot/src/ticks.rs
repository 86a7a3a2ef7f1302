//! Round values inside a range, and their labels.

/// About `count` multiples of 1, 2 or 5 times a power of ten, with equal numbers of decimals.
pub fn linear(low: f64, high: f64, count: f64) -> Vec<(f64, String)> {
    let rough = (high - low) / count;
    let power = 10f64.powf(rough.log10().floor());
    let factors = [(1.4, 1.0), (3.2, 2.0), (7.1, 5.0)];
    let step = power * factors.iter().find(|f| rough / power < f.0).map_or(10.0, |f| f.1);
    let first = (low / step - 1e-9).ceil();
    let values = (0..100).map(|i| (first + f64::from(i)) * step + 0.0);
    let last_digit = (step.log10() + 1e-9).floor();
    let size = low.abs().max(high.abs());
    let label = |value: f64| match value {
        _ if (1e-4..1e7).contains(&size) => format!("{value:.*}", (-last_digit).max(0.0) as usize),
        0.0 => "0".into(),
        _ => format!("{value:.*e}", (size.log10().floor() - last_digit).max(0.0) as usize),
    };
    values.take_while(|v| *v <= high + 1e-9 * step).map(|v| (v, minus(label(v)))).collect()
}

/// Powers of ten, thinned to about `count`; over a short range, their doubles and halves too.
pub fn log(low: f64, high: f64, count: f64) -> Vec<(f64, String)> {
    let decades = high.log10() - low.log10();
    let exponents = low.log10().floor() as i32..=high.log10().ceil() as i32;
    let inside = |value: f64| (low * (1.0 - 1e-9)..=high * (1.0 + 1e-9)).contains(&value);
    if decades < 0.8 {
        return linear(low, high, count);
    }
    if decades < 2.5 {
        let values = exponents.flat_map(|e| [1.0, 2.0, 5.0].map(|m| m * 10f64.powi(e)));
        return values.filter(|v| inside(*v)).map(|v| (v, plain(v))).collect();
    }
    let stride = (decades / (1.5 * count)).ceil().max(1.0) as i32;
    let powers = exponents.filter(|e| e % stride == 0).map(|e| (10f64.powi(e), power_of_ten(e)));
    powers.filter(|(value, _)| inside(*value)).collect()
}

/// `value` to at most six significant digits.
pub fn plain(value: f64) -> String {
    let rounded = format!("{value:.5e}").parse().unwrap_or(value) + 0.0;
    let short = rounded == 0.0 || (1e-4..1e7).contains(&rounded.abs());
    minus(if short { format!("{rounded}") } else { format!("{rounded:e}") })
}

fn minus(text: String) -> String {
    text.replace('-', "−")
}

fn power_of_ten(exponent: i32) -> String {
    const DIGITS: [char; 10] = ['⁰', '¹', '²', '³', '⁴', '⁵', '⁶', '⁷', '⁸', '⁹'];
    let raise = |c: char| c.to_digit(10).map_or('⁻', |digit| DIGITS[digit as usize]);
    "10".chars().chain(exponent.to_string().chars().map(raise)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(ticks: Vec<(f64, String)>) -> String {
        ticks.into_iter().map(|tick| tick.1).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn ticks_are_round() {
        assert_eq!(labels(linear(-0.3, 0.3, 6.0)), "−0.3 −0.2 −0.1 0.0 0.1 0.2 0.3");
        assert_eq!(labels(linear(2.5, 152.5, 4.0)), "50 100 150");
        assert_eq!(labels(linear(0.0, 1e9, 2.0)), "0 5.0e8 1.0e9");
        assert_eq!(labels(log(1.0, 30.0, 5.0)), "1 2 5 10 20");
        assert_eq!(labels(log(0.1, 1e3, 5.0)), "10⁻¹ 10⁰ 10¹ 10² 10³");
        assert_eq!(labels(log(1.0, 1e11, 4.0)), "10⁰ 10² 10⁴ 10⁶ 10⁸ 10¹⁰");
    }
}
