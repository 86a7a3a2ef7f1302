//! A mixed model's effects and variance components: their tables, their words and their pictures.

use std::collections::HashSet;

use mtrl_model::{Effect, Estimates, Importance, LossKind, Model, Support};
use mtrl_plot::{Axis, Figure, Page, Panel, Point, Series};

use crate::text::{Grid, counted, mean_count, number, p_value, plain, short};

const MOST_EFFECTS: usize = 60;
const MOST_CURVES: usize = 8;
const MOST_BARS: usize = 15;
const MOST_UNUSUAL: usize = 8;
const MOST_SENTENCES: usize = 4;
/// They are looked for among this many of the most important columns.
const MOST_CANDIDATES: usize = 50;
/// Student's t is the normal distribution by then.
const MANY_FREEDOMS: f64 = 1e5;

pub(crate) const NO_CAUSES: &str =
    "These are associations in the table's rows, and need not be causes.";

/// The target's column, as a reader knows it.
pub(crate) fn target(model: &Model) -> String {
    if model.is_wide() { "the targets".into() } else { model.roles().target }
}

/// What a task is, as a reader knows it.
pub(crate) fn task(model: &Model) -> String {
    if model.is_wide() { "target".into() } else { model.roles().task }
}

/// What the score is, in words.
pub(crate) fn scale(model: &Model, estimates: &Estimates) -> String {
    let success = model.success().unwrap_or("a success");
    match (estimates.ratio, model.classes(), model.loss()) {
        (.., loss) if loss.has_other_link() => format!("{loss} of {success}"),
        (None, ..) => target(model),
        (_, [_, positive], LossKind::Logistic) => format!("log odds of {positive}"),
        (_, _, LossKind::Ordinal) => format!("log odds of a higher {}", target(model)),
        (_, _, LossKind::Multiclass) => format!("log odds against {}", model.classes()[0]),
        (_, _, LossKind::Binomial | LossKind::BetaBinomial) => format!("log odds of {success}"),
        (_, _, LossKind::Beta) => format!("log odds of {}", target(model)),
        (_, _, loss) if loss.support() == Support::Amount => {
            format!("log mean of {}", target(model))
        }
        _ => format!("log rate of {}", target(model)),
    }
}

/// The ratio that an effect stands for, with its interval, unless that would be a meaningless number.
pub(crate) fn ratios(estimates: &Estimates, effect: &Effect) -> Option<[String; 3]> {
    /// The logarithm of a ratio of half a billion.
    const LARGEST: f64 = 20.0;
    let all = [effect.estimate, effect.lower, effect.upper];
    let is_plain = effect.feature != "intercept" && !estimates.separated.contains(&effect.feature);
    (estimates.ratio.is_some() && is_plain && all.iter().all(|own| own.abs() < LARGEST))
        .then(|| all.map(|own| number(own.exp())))
}

pub(crate) fn effects_grid(effects: &[Effect], estimates: &Estimates, most: usize) -> Grid {
    let ratios = |own: &Effect| {
        ratios(estimates, own)
            .map(|[estimate, lower, upper]| format!("{estimate} ({lower} to {upper})"))
    };
    Grid::new(
        &effects[..effects.len().min(most)],
        &[
            ("effect", &|own| Some(plain(&own.feature))),
            ("class", &|own| own.class.as_deref().map(plain)),
            ("estimate", &|own| Some(number(own.estimate))),
            ("std. error", &|own| Some(number(own.standard_error))),
            ("df", &|own| {
                own.df.map(|df| if df < MANY_FREEDOMS { mean_count(df) } else { "many".into() })
            }),
            ("p", &|own| Some(p_value(own.p_value))),
            ("95% interval", &|own| {
                Some(format!("{} to {}", number(own.lower), number(own.upper)))
            }),
            ("task SD", &|own| (own.task_sd > 0.0).then(|| number(own.task_sd))),
            (estimates.ratio.unwrap_or_default(), &ratios),
        ],
    )
}

/// Each category's spread, the noise, and the likelihood's other parameters.
pub(crate) fn components_grid(model: &Model, estimates: &Estimates) -> Grid {
    let mut rows = Vec::new();
    // Fewer levels are read from their own effects, and a spread would pass for a variance component.
    for own in estimates.categories.iter().filter(|own| own.levels >= 5) {
        rows.push(vec![
            format!("SD of {} ({})", plain(&own.column), counted(own.levels, "level")),
            number(own.sd),
        ]);
    }
    let noise =
        if model.loss() == LossKind::Student { "scale of the noise" } else { "SD of the noise" };
    rows.extend(estimates.noise_sd.map(|sd| vec![noise.into(), number(sd)]));
    for (name, values) in &estimates.parameters {
        let values: Vec<String> = values.iter().copied().map(number).collect();
        rows.push(vec![name.replace('_', " "), values.join(", ")]);
    }
    Grid { header: Vec::new(), rows }
}

/// The clearest effects of the columns that matter most, a sentence each. A column that is part of an interaction
/// has no one effect, so the interaction speaks for it.
pub(crate) fn sentences(model: &Model, estimates: &Estimates) -> Vec<String> {
    let important = model.importances();
    let has_size = |own: &Effect| estimates.ratio.is_none() || ratios(estimates, own).is_some();
    let is_clear = |own: &&Effect| (own.lower > 0.0 || own.upper < 0.0) && has_size(own);
    let of_column = |column: &str| {
        let belongs = |own: &&Effect| {
            own.feature
                .strip_prefix(column)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('='))
        };
        let candidates = estimates.effects.iter().filter(belongs).filter(is_clear);
        let effect = candidates.max_by(|a, b| a.estimate.abs().total_cmp(&b.estimate.abs()))?;
        Some(sentence(model, estimates, column, effect))
    };
    let features = &model.encoding().features;
    let interacts = |column: &str| {
        features.iter().flat_map(|own| &own.factors).any(|factor| factor.column == column)
    };
    let mut told = HashSet::new();
    let tell = |own: &Importance| match features
        .iter()
        .find(|feature| feature.name == own.feature)
        .map(|feature| &feature.factors[..])
    {
        Some([first, others @ ..]) => {
            estimates
                .effects
                .iter()
                .filter(is_clear)
                .find(|effect| effect.feature == own.feature)?;
            let others =
                Vec::from_iter(others.iter().map(|factor| factor.column.as_str())).join(" and ");
            let sentence = format!(
                "The effect of {} depends on {others}, so neither has one effect of its own.",
                first.column
            );
            told.insert(sentence.clone()).then_some(sentence)
        }
        _ => of_column(&own.feature).filter(|_| !interacts(&own.feature)),
    };
    important.iter().take(MOST_CANDIDATES).filter_map(tell).take(MOST_SENTENCES).collect()
}

fn sentence(model: &Model, estimates: &Estimates, column: &str, effect: &Effect) -> String {
    let cause = match effect.feature[column.len()..].strip_prefix('=') {
        Some(level) => {
            let feature = model.encoding().features.iter().find(|own| own.name == column);
            let first = feature.and_then(|own| Some(own.levels[*own.ordered().first()?].as_str()));
            format!("Where {column} is {level} and not {}", first.unwrap_or_default())
        }
        None => format!("For each unit more of {column}"),
    };
    let outcome = match (estimates.ratio, &effect.class) {
        (None, _) => {
            let way = if effect.estimate > 0.0 { "higher" } else { "lower" };
            let [near, far] = if effect.estimate > 0.0 {
                [effect.lower, effect.upper]
            } else {
                [-effect.upper, -effect.lower]
            };
            format!(
                "{} is {} {way} (95% interval {} to {})",
                target(model),
                number(effect.estimate.abs()),
                number(near),
                number(far)
            )
        }
        (Some(ratio), class) => {
            let what = scale(model, estimates).replacen("log ", "", 1);
            let what = class.as_ref().map_or(what.clone(), |class| {
                what.replacen("odds", &format!("odds of {class}"), 1)
            });
            let [estimate, lower, upper] =
                [effect.estimate, effect.lower, effect.upper].map(|own| number(own.exp()));
            let verb = if ratio.starts_with("odds") { "are" } else { "is" };
            format!("the {what} {verb} {estimate} times as high (95% interval {lower} to {upper})")
        }
    };
    let varies = effect.task_sd > 0.5 * effect.estimate.abs();
    format!(
        "{cause}, {outcome}{}.",
        if varies {
            format!("; this differs much from {0} to {0}", task(model))
        } else {
            String::new()
        }
    )
}

/// The sections on what the columns do.
pub(crate) fn add_sections(page: &mut Page, model: &Model, estimates: &Estimates) {
    importances(page, model, estimates);
    if !estimates.effects.is_empty() {
        page.heading("Effects").paragraph(&format!(
            "Each effect is the change in {} for one unit more of a number, or for a level against the \
             column's first, with the other columns held fixed. The intercept is the value where every \
             number is zero, each category of up to six levels is at its first, and each larger one at its mean. The task SD says how much the effect differs from {1} to {1}: about two in \
             three lie within that distance of the estimate.",
            scale(model, estimates),
            task(model)
        ));
        effects_grid(&estimates.effects, estimates, MOST_EFFECTS).add_to(page);
        if estimates.effects.len() > MOST_EFFECTS {
            page.paragraph(&format!(
                "These are the first {MOST_EFFECTS} of {}.",
                estimates.effects.len()
            ));
        }
    }
    if !estimates.blanks.is_empty() {
        page.paragraph("A blank cell has an effect of its own, against the column's mean:");
        effects_grid(&estimates.blanks, estimates, MOST_EFFECTS).add_to(page);
    }
    add_zeros(page, model, estimates);
    curves(page, model, estimates);
    let components = components_grid(model, estimates);
    if !components.rows.is_empty() {
        page.heading("Spreads").paragraph(
            "SD is a standard deviation: of the effects of a category's levels, or of the noise, which \
             is what no column and no task explains.",
        );
        components.add_to(page);
    }
}

/// How the model of extra zeros shares them, in a word or two.
pub(crate) fn kind_of_zeros(model: &Model) -> Option<&'static str> {
    let is_hurdle = model.settings().hurdle || model.support() == Support::Amount;
    model.settings().zeros.then_some(if is_hurdle { "hurdle" } else { "inflation" })
}

/// What the effects on extra zeros are on.
pub(crate) fn zeros_title(model: &Model) -> &'static str {
    match kind_of_zeros(model) {
        Some("hurdle") => "Effects on the log odds of a zero",
        _ => "Effects on the log odds of an extra zero",
    }
}

pub(crate) fn zeros_grid(estimates: &Estimates, most: usize) -> Grid {
    let mut of_odds = Estimates::default();
    of_odds.ratio = Some("odds ratio");
    effects_grid(&estimates.zero_effects, &of_odds, most)
}

/// The section on extra zeros, if they have effects.
pub(crate) fn add_zeros(page: &mut Page, model: &Model, estimates: &Estimates) {
    if !estimates.zero_effects.is_empty() {
        page.heading(zeros_title(model)).paragraph(
            "Zeros have a model of their own. The other effects are on the size of the rows that it leaves, and a \
             prediction joins the two.",
        );
        zeros_grid(estimates, MOST_EFFECTS).add_to(page);
    }
}

fn importances(page: &mut Page, model: &Model, estimates: &Estimates) {
    let mut all = model.importances();
    if all.len() < 2 {
        return;
    }
    let caption = match all.len() > MOST_BARS {
        true => format!("The {MOST_BARS} largest of {}. ", all.len()),
        false => String::new(),
    } + "A bar is the standard deviation of the column's part of the prediction.";
    all.truncate(MOST_BARS);
    let names = Axis::categories("", all.iter().map(|own| short(&own.feature)));
    let bars = Series::bars(all.iter().enumerate().map(|(line, own)| (own.sd, line as f64)));
    let panel = Panel::new(Axis::linear(short(&scale(model, estimates))), names).series(bars);
    page.heading("Which columns matter")
        .figure(&Figure::new(1, [panel.size(260, 20 + 18 * all.len() as u32)]), &caption);
}

/// A value of a feature on an axis, where dates are years.
pub(crate) fn position(value: f64, is_calendar: bool) -> f64 {
    if is_calendar { 1970.0 + value / 365.2425 } else { value }
}

/// Whether a date's values are days of the calendar, and not durations or times of day.
pub(crate) fn is_calendar(is_date: bool, largest: f64) -> bool {
    is_date && largest.abs() > 1000.0
}

fn curves(page: &mut Page, model: &Model, estimates: &Estimates) {
    let curves = model.importances().into_iter().filter_map(|own| model.curve(&own.feature));
    let figure = |curve: mtrl_model::Curve| {
        let in_years = is_calendar(curve.is_date, curve.points[curve.points.len() - 1][0]);
        let points = curve
            .points
            .iter()
            .map(|[x, change, reach]| Point::new(position(*x, in_years), *change).error(*reach));
        let panel = Panel::new(
            Axis::linear(short(&curve.feature)),
            Axis::linear(short(&scale(model, estimates))),
        );
        Figure::new(1, [panel.series(Series::line(points).band()).rule_y(0.0).size(210, 150)])
    };
    let figures: Vec<Figure> = curves.take(MOST_CURVES).map(figure).collect();
    if !figures.is_empty() {
        page.heading("Curves").gallery(
            &figures,
            "The change from the column's mean value, for the average task, with the other columns at \
             their means. The band is a 95% interval.",
        );
    }
}

/// The section on the tasks that stand out.
pub(crate) fn add_unusual(page: &mut Page, model: &Model) {
    let unusual = model.unusual_tasks(MOST_UNUSUAL);
    if unusual.is_empty() {
        return;
    }
    let count = model.tasks().len();
    page.heading("Unusual tasks").paragraph(&format!(
        "These lie furthest from the average {0}, measured in standard deviations between tasks. Among \
         {count}, chance alone puts about {1} beyond two. A level is the prediction for an average row.",
        task(model),
        (count as f64 / 22.0).round()
    ));
    let respect = |own: &mtrl_model::UnusualTask| {
        own.feature.as_ref().map_or("level".into(), |name| format!("slope of {name}"))
    };
    Grid::new(
        &unusual,
        &[
            (&task(model), &|own| Some(plain(&own.task))),
            ("in its", &|own| Some(respect(own))),
            ("own", &|own| Some(number(own.own))),
            ("average", &|own| Some(number(own.population))),
            ("SDs", &|own| Some(format!("{:+.1}", own.deviations))),
        ],
    )
    .add_to(page);
}
