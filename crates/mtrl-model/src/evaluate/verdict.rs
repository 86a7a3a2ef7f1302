//! The verdict, in one sentence.

use super::compare::{MATERIAL, STANDARD_ERRORS};
use super::{Finding, Gain, Measure, ModelResult};

/// The finding on `result` against `independent`, and the sentence that states it.
pub(super) fn judge(result: &ModelResult, measure: Measure, known: bool) -> (Finding, String) {
    let gain = result.over_independent.unwrap_or_else(|| Gain::new(0.0, (0.0, None)));
    let reach = STANDARD_ERRORS * gain.standard_error.unwrap_or(0.0);
    let noise = reach >= gain.relative.abs().max(MATERIAL);
    let (opening, caveat) = match gain.finding {
        Finding::Helps => ("Sharing helps", ""),
        Finding::Hurts => ("Sharing hurts", ""),
        Finding::Undecided => {
            ("There is no verdict", ", but one scored task is too few to judge by")
        }
        _ if noise => ("These rows show no material gain", ", which is within two standard errors"),
        _ => ("Sharing brings no material gain", ", which is under the 2% that would matter"),
    };
    let pooled = match result.over_pooled {
        Some(over) if gain.finding == Finding::Helps && over.finding == Finding::NoMaterialGain => {
            ", though one pooled model does about as well".into()
        }
        Some(over) if gain.finding == Finding::Helps && over.finding == Finding::Helps => {
            format!(" and {} with one pooled model", than(&over))
        }
        Some(over) if over.finding == Finding::Hurts => {
            format!("; it is {} with one pooled model", than(&over))
        }
        _ => String::new(),
    };
    let sentence = format!(
        "{opening}: on {}, the {} of {} is {} with a separate model for each task{caveat}{pooled}.",
        if known { "held-out rows" } else { "new tasks" },
        if measure == Measure::Nmse { "squared error" } else { measure.label() },
        result.model,
        than(&gain),
    );
    (gain.finding, sentence)
}

fn than(gain: &Gain) -> String {
    let spread = gain.standard_error.map(|error| format!(" ± {:.1}%", 100.0 * error));
    let way = if gain.relative < 0.0 { "higher" } else { "lower" };
    format!("{:.1}%{} {way} than", 100.0 * gain.relative.abs(), spread.unwrap_or_default())
}
