//! The tables that the terminal and the page have in common.

use mtrl_model::{Effect, Estimates, LossKind, Means, Method, Model, Statistics};

use crate::effects;
use crate::text::{Grid, counted, interval, mean_count, number, p_value, plain};

/// Each line's name and text.
pub(crate) fn facts(
    model: &Model,
    estimates: &Estimates,
    statistics: &Statistics,
) -> Vec<(String, String)> {
    let (summary, method) =
        (model.summary(), if statistics.method == Method::Reml { "REML" } else { "ML" });
    let groups = statistics
        .random
        .iter()
        .map(|own| format!("{} ({})", own.group, counted(own.levels, "level")));
    let criteria = statistics.log_likelihood.zip(statistics.aic.zip(statistics.bic));
    let shares = statistics.r2_marginal.zip(statistics.r2_conditional);
    let outcome = if summary.fit.converged { "converged" } else { "NOT converged" };
    let rows = [
        ("formula", summary.formula.clone()),
        (
            "zeros",
            effects::kind_of_zeros(model)
                .zip(summary.zeros_formula.as_ref())
                .map(|(kind, formula)| format!("{kind} {formula}")),
        ),
        (
            "loss",
            Some(format!(
                "{}, by {method} ({outcome} in {})",
                summary.loss,
                counted(summary.fit.iterations, "iteration")
            )),
        ),
        ("rows", Some(statistics.fitted_rows.to_string())),
        (
            "since the fit",
            (summary.rows as f64 > statistics.fitted_rows).then(|| {
                format!("updated to {} rows in {}", summary.rows, counted(summary.tasks, "task"))
            }),
        ),
        ("groups", groups.reduce(|all, own| format!("{all}, {own}"))),
        (
            "log likelihood",
            criteria.map(|(own, (aic, bic))| format!("{own:.2} (AIC {aic:.1}, BIC {bic:.1})")),
        ),
        (
            "R²",
            shares.map(|(fixed, all)| {
                if statistics.random.is_empty() {
                    format!("{fixed:.3}")
                } else {
                    format!("{fixed:.3} marginal, {all:.3} conditional")
                }
            }),
        ),
        ("ICC", statistics.icc.map(|icc| format!("{icc:.3}"))),
    ];
    let parameters = estimates.parameters.iter().filter(|(name, _)| **name != "cut_points");
    let parameters = parameters.map(|(name, values)| {
        (name.replace('_', " "), Vec::from_iter(values.iter().copied().map(number)).join(", "))
    });
    rows.into_iter()
        .filter_map(|(name, text)| Some((name.to_owned(), plain(&text?))))
        .chain(parameters)
        .collect()
}

/// Each grouping's standard deviations, with the correlations below their diagonal, and then the noise.
pub(super) fn random(model: &Model, estimates: &Estimates, statistics: &Statistics) -> Grid {
    let mut rows: Vec<[String; 5]> = Vec::new();
    let of_zeros = estimates.zero_random.iter().map(|own| (own, " (zeros)"));
    for (own, part) in statistics.random.iter().map(|own| (own, "")).chain(of_zeros) {
        for (j, effect) in own.effects.iter().enumerate() {
            let group = if j == 0 { plain(&own.group) + part } else { String::new() };
            let ends =
                own.sd_lower[j].zip(own.sd_upper[j]).map(|(lower, upper)| interval(lower, upper));
            let correlations = own.correlation[j][..j]
                .iter()
                .map(|own| if *own == 0.0 { "    ·".into() } else { format!("{own:5.2}") });
            let correlations = Vec::from_iter(correlations).join(" ");
            let correlations = if correlations.contains('.') {
                correlations
            } else {
                own.phi.map(|phi| format!("{phi:.3} a step")).unwrap_or_default()
            };
            rows.push([
                group,
                plain(effect),
                number(own.sd[j]),
                ends.unwrap_or_default(),
                correlations,
            ]);
        }
    }
    let (noise, ends) = (
        if model.loss() == LossKind::Student { "residual scale" } else { "residual" },
        estimates.noise_sd_interval,
    );
    let ends = ends.map(|[lower, upper]| interval(lower, upper)).unwrap_or_default();
    rows.extend(
        estimates.noise_sd.map(|sd| [noise.into(), String::new(), number(sd), ends, String::new()]),
    );
    let cell =
        |j: usize| move |row: &[String; 5]| Some(row[j].clone()).filter(|own| !own.is_empty());
    Grid::new(
        &rows,
        &[
            ("group", &cell(0)),
            ("effect", &cell(1)),
            ("SD", &cell(2)),
            ("95% interval", &cell(3)),
            ("correlations", &cell(4)),
        ],
    )
}

pub(super) fn fixed(effects: &[Effect], ratio: Option<&str>, most: usize) -> Grid {
    /// An interval that is wider than this on the scale of logarithms says nothing of a ratio.
    const WIDEST: f64 = 40.0;
    let has_ratio = |own: &Effect| {
        ratio.is_some() && own.feature != "intercept" && own.upper - own.lower < WIDEST
    };
    Grid::new(
        &effects[..effects.len().min(most)],
        &[
            ("effect", &|own| Some(plain(&own.feature))),
            ("class", &|own| own.class.as_deref().map(plain)),
            ("estimate", &|own| Some(number(own.estimate))),
            ("std. error", &|own| Some(number(own.standard_error))),
            ("df", &|own| own.df.map(mean_count)),
            (if effects.iter().any(|own| own.df.is_some()) { "t" } else { "z" }, &|own| {
                Some(format!("{:.2}", own.statistic))
            }),
            ("p", &|own| Some(p_value(own.p_value))),
            ("95% interval", &|own| Some(interval(own.lower, own.upper))),
            (ratio.unwrap_or_default(), &|own| has_ratio(own).then(|| number(own.estimate.exp()))),
        ],
    )
}

fn has_f(statistics: &Statistics) -> bool {
    statistics.terms.iter().any(|own| own.df_error.is_some())
}

pub(super) fn tests_title(statistics: &Statistics) -> &'static str {
    if has_f(statistics) {
        "Type III tests, with Satterthwaite's degrees of freedom"
    } else {
        "Type III tests, by Wald's χ²"
    }
}

pub(super) fn tests(statistics: &Statistics) -> Grid {
    Grid::new(
        &statistics.terms,
        &[
            ("term", &|own| Some(plain(&own.term))),
            ("df", &|own| Some(own.df.to_string())),
            ("error df", &|own| own.df_error.map(mean_count)),
            (if has_f(statistics) { "F" } else { "χ²" }, &|own| Some(number(own.statistic))),
            ("p", &|own| Some(p_value(own.p_value))),
        ],
    )
}

/// What `means` are, of a score that is called `scale`.
pub(super) fn means_title(means: &Means, scale: &str) -> String {
    let mut title = means
        .slope
        .as_ref()
        .map_or(format!("Marginal means of {scale}"), |own| format!("Slopes of {scale} on {own}"));
    if !means.averaged_over.is_empty() {
        title += &format!(", averaged over {}", means.averaged_over.join(", "));
    }
    let held = means.held_at.iter().map(|(column, value)| format!("{column} = {value}"));
    title.extend(held.reduce(|all, own| format!("{all}, {own}")).map(|own| format!(", at {own}")));
    title
}

pub(super) fn means(means: &Means) -> Grid {
    Grid::new(
        &means.means,
        &[
            (&plain(&means.by.join(":")), &|own| own.by.as_deref().map(plain)),
            (&plain(&means.of.join(":")), &|own| Some(plain(&own.level))),
            ("estimate", &|own| own.estimate.map(number)),
            ("std. error", &|own| own.standard_error.map(number)),
            ("df", &|own| own.df.map(mean_count)),
            ("95% interval", &|own| {
                own.lower.zip(own.upper).map(|(lower, upper)| interval(lower, upper))
            }),
        ],
    )
}

pub(super) fn contrasts(means: &Means) -> Grid {
    Grid::new(
        &means.contrasts,
        &[
            (&plain(&means.by.join(":")), &|own| own.by.as_deref().map(plain)),
            ("pair", &|own| Some(plain(&format!("{} − {}", own.first, own.second)))),
            ("estimate", &|own| own.estimate.map(number)),
            ("std. error", &|own| own.standard_error.map(number)),
            ("df", &|own| own.df.map(mean_count)),
            (if means.contrasts.iter().any(|own| own.df.is_some()) { "t" } else { "z" }, &|own| {
                own.statistic.map(|own| format!("{own:.2}"))
            }),
            ("p", &|own| own.p_value.map(p_value)),
        ],
    )
}
