//! Typed values as the text that the command makes of them when it reads a typed file.

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

use crate::convert::{Ticks, value_error};

/// Texts without the spaces around them, and with their accents composed.
#[pyfunction]
pub fn tidy(texts: Vec<String>) -> Vec<String> {
    texts.iter().map(|text| mtrl_data::tidy(text).into_owned()).collect()
}

/// The shortest digits that give each number back: `7`, not `7.0`. If the numbers were of `single`
/// precision, the digits need give back no more than that.
#[pyfunction]
pub fn spell_numbers(values: PyReadonlyArray1<'_, f64>, single: bool) -> Vec<String> {
    let mut buffer = zmij::Buffer::new();
    let spell = |&value: &f64| {
        let is_widened = single && value.fract() != 0.0;
        let typed = is_widened.then(|| buffer.format(value as f32).parse().ok()).flatten();
        // Adding zero turns −0 into 0.
        let text = buffer.format(typed.unwrap_or(value) + 0.0);
        text.strip_suffix(".0").unwrap_or(text).to_owned()
    };
    values.as_array().iter().map(spell).collect()
}

/// Times as ISO 8601 text, or as `2 days 06:00:00`.
#[pyfunction]
pub fn spell_times(ticks: Ticks<'_>) -> PyResult<Vec<String>> {
    let times = ticks.times().map_err(value_error)?;
    Ok(times.iter().map(|time| time.map_or_else(|| "NaT".into(), |own| own.to_string())).collect())
}
