//! A model and its scores in a few lines.

use mtrl_model::{Estimates, Model, Scores, Support, Trend, Used};
use serde_json::Value;

use crate::text::{counted, number, plain, table};
use crate::{effects, stated};

/// Features that are named as mattering most.
const MOST_NAMED: usize = 5;

/// A model in a few lines, with its settings under the names of their flags. A stated one has its whole summary.
pub fn describe(model: &Model) -> String {
    if let Some(estimates @ Estimates { statistics: Some(statistics), .. }) =
        &model.is_stated().then(|| model.estimates().ok()).flatten()
    {
        return stated::text(model, estimates, statistics);
    }
    table(&[], facts(model).into_iter().map(|(name, text)| vec![name, text]))
}

/// Each line's name and text.
pub(crate) fn facts(model: &Model) -> Vec<(String, String)> {
    let summary = model.summary();
    let mut rows = vec![
        ("model", summary.model.to_string()),
        ("loss", summary.loss.to_string()),
        ("tasks", summary.tasks.to_string()),
        ("rows", summary.rows.to_string()),
        ("features", summary.features.len().to_string()),
    ];
    match &summary.classes[..] {
        [] => {}
        [negative, positive] if model.support() == Support::TwoClasses => {
            rows.push(("classes", format!("{positive} (positive), {negative}")))
        }
        classes => rows.push(("classes", classes.join(", "))),
    }
    rows.extend(summary.formula.as_deref().map(|formula| ("formula", abridged(formula))));
    rows.extend(
        effects::kind_of_zeros(model)
            .zip(summary.zeros_formula.as_deref())
            .map(|(kind, formula)| ("zeros", format!("{kind} {}", abridged(formula)))),
    );
    rows.extend(summary.rank.map(|rank| ("rank", rank.to_string())));
    let settings = serde_json::to_value(&summary.settings).unwrap_or_default();
    for (name, value) in settings.as_object().into_iter().flatten() {
        let text = match value {
            _ if rows.iter().any(|row| row.0 == name) || name == "seed" => continue,
            Value::Bool(true) => continue,
            Value::Bool(false) => "no".into(),
            Value::String(text) => text.clone(),
            Value::Number(own) if own.is_f64() => own.as_f64().map(number).unwrap_or_default(),
            Value::Array(items) if items.is_empty() => "none".into(),
            other => other.to_string().replace(['[', ']', '"'], ""),
        };
        rows.push((name, text));
    }
    rows.extend(model.used().map(|used| ("uses", uses(&used))));
    rows.extend(
        model
            .used()
            .and_then(|used| used.process)
            .map(|own| ("forecasts", crate::forecast::process(&own))),
    );
    rows.extend(most_important(model).map(|names| ("matter most", names)));
    let fit = &summary.fit;
    rows.push(("objective", number(fit.objective)));
    rows.extend(fit.duality_gap.map(|gap| ("duality gap", number(gap))));
    let outcome = if fit.converged { "converged" } else { "NOT converged" };
    rows.push(("iterations", format!("{} ({outcome})", fit.iterations)));
    rows.into_iter().map(|(name, text)| (name.replace('_', "-"), plain(&text))).collect()
}

/// What `auto` found a use for, in plain words.
pub(crate) fn uses(used: &Used) -> String {
    let curves = |what: &str, columns: &[String]| {
        let named = columns[..columns.len().min(MOST_NAMED)].join(", ");
        match columns.len() {
            0 => None,
            1..=MOST_NAMED => Some(format!("{what} in {named}")),
            all => Some(format!("{what} in {named} and {} more", all - MOST_NAMED)),
        }
    };
    let parts = [
        curves("a shared curve", &used.shared_curves),
        curves("a curve for each task", &used.task_curves),
        (used.trees > 0).then(|| counted(used.trees, "boosted tree")),
        (used.kernel_features > 0).then(|| counted(used.kernel_features, "kernel feature")),
    ];
    let mut parts: Vec<String> = parts.into_iter().flatten().collect();
    if parts.is_empty() {
        parts.push("straight lines alone, since curves and trees did not help".into());
    }
    parts.extend(used.overdispersion.then(|| "more spread between rows than the loss has".into()));
    parts.extend(used.trend.map(|trend| {
        String::from(match trend {
            Trend::Own => "each task's trend goes on in time",
            Trend::Shared => "only the shared trend goes on in time",
            _ => "no trend goes on in time",
        })
    }));
    parts.join("; ")
}

/// The few columns that account for most of the predictions, if there is a choice.
pub(crate) fn most_important(model: &Model) -> Option<String> {
    let all = model.importances();
    let top = all.first().filter(|_| all.len() > 1)?.sd;
    let named = all.iter().take(MOST_NAMED).filter(|own| own.sd > 0.1 * top);
    Some(named.map(|own| own.feature.as_str()).collect::<Vec<_>>().join(", "))
        .filter(|names| !names.is_empty())
}

/// The measures that apply, one a line.
pub fn scores_text(scores: &Scores) -> String {
    let count = |count: usize| count.to_string();
    let rows = [
        ("rows", Some(count(scores.rows))),
        ("tasks", Some(count(scores.tasks))),
        ("deviance", scores.deviance.map(number)),
        ("nMSE", scores.nmse.map(number)),
        ("mean nMSE of a task", scores.mean_task_nmse.map(number)),
        ("RMSE", scores.rmse.map(number)),
        ("MAE", scores.mae.map(number)),
        ("R²", scores.r2.map(number)),
        ("error rate", scores.error_rate.map(number)),
        ("log loss", scores.log_loss.map(number)),
        ("AUC", scores.auc.map(number)),
        ("tasks with an AUC", scores.auc_tasks.map(count)),
        ("coverage of 90% intervals", scores.coverage.map(number)),
    ];
    table(&[], rows.into_iter().filter_map(|(name, value)| Some(vec![name.to_owned(), value?])))
}

/// A formula in which long runs of plain terms are cut short.
fn abridged(formula: &str) -> String {
    const LONGEST_RUN: usize = 8;
    let is_plain =
        |term: &str| !term.contains('|') && term.matches('(').count() == term.matches(')').count();
    let terms: Vec<&str> = formula.split(" + ").collect();
    let runs = terms.chunk_by(|a, b| is_plain(a) && is_plain(b)).map(|run| match run.len() {
        ..=LONGEST_RUN => run.join(" + "),
        count => format!("{} + … + {}", run[..3].join(" + "), run[count - 1]),
    });
    plain(&runs.collect::<Vec<_>>().join(" + "))
}
