//! The verdict, in one sentence.

use mtrl_frame::brief;

use crate::result::{Comparison, Finding, Gain, INDEPENDENT, Measure, POOLED};

/// The finding on model `subject` against `independent`, and the sentence that states it.
pub(crate) fn judge(
    comparison: &Comparison,
    subject: usize,
    measure: Measure,
    known: bool,
) -> (Finding, String) {
    let (result, count) = (&comparison.models[subject], comparison.tasks);
    let Some(gain) = result.over_independent else { return (Finding::Undecided, String::new()) };
    let figures = |baseline: usize| {
        let [own, other] = [result.error, comparison.models[baseline].error]
            .map(|error| brief(format!("{error:.2e}").parse().unwrap_or(error)));
        format!("{} {own} against {other}", measure.label())
    };
    let (opening, caveat) = match gain.finding {
        Finding::Helps => ("Sharing helps", String::new()),
        Finding::Hurts => ("Sharing hurts", String::new()),
        Finding::Undecided if gain.standard_error.is_none() => {
            ("There is no verdict", ", but one scored task is too few to judge by".into())
        }
        Finding::Undecided => (
            "The data cannot tell whether sharing helps",
            format!(" ({}), which with {count} tasks could be chance", figures(INDEPENDENT)),
        ),
        Finding::NoMaterialGain => ("Sharing brings no material gain", String::new()),
    };
    let pooled = match result.over_pooled.map(|over| (over, gain.finding, over.finding)) {
        Some((_, Finding::Helps, Finding::NoMaterialGain)) => {
            ", though one pooled model does about as well".into()
        }
        Some((over, Finding::Helps, Finding::Helps)) => {
            format!(" and {} with one pooled model", than(&over))
        }
        Some((over, _, Finding::Hurts)) => format!("; it is {} with one pooled model", than(&over)),
        Some((_, Finding::Helps, Finding::Undecided)) => {
            format!(
                "; the data cannot tell whether it differs from one pooled model ({})",
                figures(POOLED)
            )
        }
        _ => String::new(),
    };
    let sentence = format!(
        "{opening}: on {}, the {} of {} is {} with a separate model for each task{caveat}{pooled}.",
        if known { "held-out rows" } else { "new tasks" },
        measure.in_words(),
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
