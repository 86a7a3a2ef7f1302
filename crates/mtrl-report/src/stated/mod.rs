//! What is shown of a model that a formula states.

mod headlines;
mod page;
mod tables;

use mtrl_model::{Comparison, Estimates, Means, Model, Statistics};
pub(crate) use page::{add_findings, add_sections};
pub(crate) use tables::facts;

use crate::effects;
use crate::text::{Grid, number, p_value, plain, table};

/// The most effects that a terminal is shown.
const SHOWN: usize = 100;

/// The summary that a paper is written from.
pub(crate) fn text(model: &Model, estimates: &Estimates, statistics: &Statistics) -> String {
    let titled = |title: &str, grid: Grid| {
        (!grid.rows.is_empty()).then(|| format!("{title}\n{}", grid.text()))
    };
    let more = estimates.effects.len().saturating_sub(SHOWN);
    let parts = [
        Some(table(
            &[],
            facts(model, estimates, statistics).into_iter().map(|(name, text)| vec![name, text]),
        )),
        titled("Random effects", tables::random(model, estimates, statistics)),
        titled(
            &format!("Fixed effects on {}", plain(&effects::scale(model, estimates))),
            tables::fixed(&estimates.effects, estimates.ratio, SHOWN),
        ),
        (more > 0).then(|| format!("and {more} more, which --json lists")),
        titled(
            effects::zeros_title(model),
            tables::fixed(&estimates.zero_effects, Some("odds ratio"), SHOWN),
        ),
        titled("Cut points", tables::fixed(&estimates.cut_points, None, SHOWN)),
        titled(tables::tests_title(statistics), tables::tests(statistics)),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
}

/// Marginal means and their differences, for a terminal.
pub fn means_text(model: &Model, means: &Means) -> String {
    let scale = model.estimates().map(|own| effects::scale(model, &own)).unwrap_or_default();
    let mut parts = vec![format!(
        "{}\n{}",
        plain(&tables::means_title(means, &scale)),
        tables::means(means).text()
    )];
    if !means.contrasts.is_empty() {
        parts.push(format!(
            "Differences, with p-values adjusted by Tukey's method\n{}",
            tables::contrasts(means).text()
        ));
    }
    if means.means.iter().any(|mean| mean.estimate.is_none()) {
        parts.push("A blank needs a combination of levels that no row has.".into());
    }
    parts.join("\n\n")
}

/// A likelihood-ratio test, for a terminal.
pub fn comparison_text(comparison: &Comparison) -> String {
    let differ = comparison.models[0].loss != comparison.models[1].loss;
    let grid = Grid::new(
        &comparison.models,
        &[
            ("formula", &|own| Some(plain(&own.formula))),
            ("loss", &|own| differ.then(|| own.loss.to_string())),
            ("parameters", &|own| Some(own.n_parameters.to_string())),
            ("log likelihood", &|own| Some(format!("{:.2}", own.log_likelihood))),
            ("AIC", &|own| Some(format!("{:.1}", own.aic))),
            ("BIC", &|own| Some(format!("{:.1}", own.bic))),
        ],
    );
    let test = format!(
        "χ² = {} on {} df, p = {}",
        number(comparison.statistic),
        comparison.df,
        p_value(comparison.p_value)
    )
    .replace("= <", "< ");
    [grid.text(), String::new(), test]
        .into_iter()
        .chain(comparison.notes.clone())
        .collect::<Vec<_>>()
        .join("\n")
}
