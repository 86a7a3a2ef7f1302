//! A stated model's sections of a page.

use mtrl_model::{Estimates, GroupEffects, Means, Model, Statistics, Support};
use mtrl_plot::{Axis, Figure, Page, Panel, Point, Series};

use super::headlines::{Finding, MOST_LEVELS};
use super::tables;
use crate::effects;
use crate::text::short;

const MOST_EFFECTS: usize = 200;
const MOST_FINDINGS: usize = 6;
const MOST_GROUPINGS: usize = 12;
/// With more levels, an even sample of them is drawn.
const MOST_DRAWN: usize = 150;

/// The clearest findings, in plain words.
pub(crate) fn add_findings(
    page: &mut Page,
    model: &Model,
    estimates: &Estimates,
    statistics: &Statistics,
) {
    let scale = effects::scale(model, estimates);
    let sentences: Vec<String> = Finding::list(model, statistics)
        .iter()
        .take(MOST_FINDINGS)
        .filter_map(|own| own.sentence(model, &scale))
        .collect();
    if !sentences.is_empty() {
        page.list(sentences).paragraph(effects::NO_CAUSES);
    }
}

pub(crate) fn add_sections(
    page: &mut Page,
    model: &Model,
    estimates: &Estimates,
    statistics: &Statistics,
) {
    let scale = effects::scale(model, estimates);
    page.heading("Fixed effects").paragraph(&format!(
        "Each is the change in {scale} for one unit more of a number, or for a level against the reference. If a column \
         is part of an interaction, its own effect holds only where the others in it are zero or at their reference."
    ));
    tables::fixed(&estimates.effects, estimates.ratio, MOST_EFFECTS).add_to(page);
    if estimates.effects.len() > MOST_EFFECTS {
        page.paragraph(&format!(
            "These are the first {MOST_EFFECTS} of {}.",
            estimates.effects.len()
        ));
    }
    if !estimates.cut_points.is_empty() {
        tables::fixed(&estimates.cut_points, None, MOST_EFFECTS)
            .add_to(page.paragraph("The cut points between the classes:"));
    }
    if !statistics.terms.is_empty() {
        tables::tests(statistics).add_to(page.heading(tables::tests_title(statistics)));
    }
    effects::add_zeros(page, model, estimates);
    marginal_means(page, model, statistics, &scale);
    random_effects(page, model, estimates, statistics);
    residuals(page, model);
}

fn marginal_means(page: &mut Page, model: &Model, statistics: &Statistics, scale: &str) {
    let findings = Finding::list(model, statistics);
    let all: Vec<Means> = findings
        .iter()
        .filter(|own| !own.categories.is_empty())
        .take(MOST_FINDINGS)
        .filter_map(|own| own.means(model))
        .collect();
    if !all.is_empty() {
        page.heading("Marginal means");
    }
    for means in all {
        let count = means.means.iter().take_while(|own| own.by == means.means[0].by).count();
        let levels = Axis::categories(
            short(&means.of.join(":")),
            means.means[..count].iter().map(|own| short(&own.level)),
        );
        let label =
            means.slope.as_ref().map_or(short(scale), |own| format!("slope on {}", short(own)));
        let families = means.means.len() / count;
        let mut panel = Panel::new(Axis::linear(label), levels)
            .size(320, 20 + (count * (14 + 8 * families)) as u32);
        for (place, family) in means.means.chunks(count).enumerate() {
            let shift = 0.7 * ((place as f64 + 0.5) / families as f64 - 0.5);
            let points = family.iter().zip(0..).filter_map(|(own, line)| {
                Some(
                    Point::new(own.estimate?, f64::from(line) + shift)
                        .error(own.upper? - own.estimate?),
                )
            });
            let series = Series::scatter(points);
            panel = panel.series(match &family[0].by {
                Some(by) => series.name(short(&format!("{} = {by}", means.by.join(":")))),
                None => series,
            });
        }
        page.figure(
            &Figure::new(1, [panel]),
            &format!("{}. Bars are 95% intervals.", tables::means_title(&means, scale)),
        );
        tables::means(&means).add_to(page);
    }
}

fn random_effects(page: &mut Page, model: &Model, estimates: &Estimates, statistics: &Statistics) {
    let grid = tables::random(model, estimates, statistics);
    if grid.rows.is_empty() {
        return;
    }
    grid.add_to(page.heading("Random effects").paragraph(
        "SD is the standard deviation of an effect between the levels of its grouping. The residual is what nothing in \
         the model explains.",
    ));
    let groups = model.group_effects().into_iter().flatten();
    let figures: Vec<Figure> =
        groups.take(MOST_GROUPINGS).filter_map(|own| caterpillar(&own)).collect();
    if !figures.is_empty() {
        page.gallery(&figures, "How far each level lies from the fixed effect, in ascending order. Bars reach two conditional standard deviations.");
    }
}

/// There is none for an effect that does not vary.
fn caterpillar(own: &GroupEffects<'_>) -> Option<Figure> {
    let mut levels: Vec<(&String, [f64; 2])> = own
        .levels
        .iter()
        .zip(&own.effects)
        .filter_map(|(name, effect)| Some((name, effect.deviation?)))
        .collect();
    levels.iter().any(|level| level.1[0] != 0.0).then_some(())?;
    levels.sort_by(|a, b| a.1[0].total_cmp(&b.1[0]));
    let title = own.class.as_ref().map_or(short(&own.feature), |class| {
        format!("{}, for {}", short(&own.feature), short(class))
    });
    let panel = if levels.len() <= MOST_LEVELS {
        let points = levels
            .iter()
            .zip(0..)
            .map(|((_, [value, sd]), line)| Point::new(*value, f64::from(line)).error(2.0 * sd));
        let names = Axis::categories(short(&own.group), levels.iter().map(|level| short(level.0)));
        Panel::new(Axis::linear("deviation"), names)
            .series(Series::scatter(points))
            .rule_x(0.0)
            .size(210, 30 + 14 * levels.len() as u32)
    } else {
        let drawn = (0..levels.len().min(MOST_DRAWN))
            .map(|k| k * (levels.len() - 1) / (levels.len().min(MOST_DRAWN) - 1));
        let points = drawn.map(|rank| {
            Point::new(rank as f64 + 1.0, levels[rank].1[0]).error(2.0 * levels[rank].1[1])
        });
        let ranks = Axis::linear(format!("{}, by rank", short(&own.group)));
        Panel::new(ranks, Axis::linear("deviation"))
            .series(Series::scatter(points))
            .rule_y(0.0)
            .size(320, 190)
    };
    Some(Figure::new(1, [panel.title(title)]))
}

/// A normal QQ plot: of the residuals if they can be normal, and of each grouping's first effect.
fn residuals(page: &mut Page, model: &Model) {
    let has_residuals = !matches!(
        model.support(),
        Support::TwoClasses | Support::OrderedClasses | Support::Classes
    );
    let mut figures = Vec::from_iter(
        has_residuals
            .then(|| quantile_plot("Pearson residuals", model.residual_quantiles()))
            .flatten(),
    );
    let mut seen = std::collections::HashSet::new();
    for own in model
        .group_effects()
        .into_iter()
        .flatten()
        .filter(|own| seen.insert(own.group.clone()))
        .take(MOST_GROUPINGS)
    {
        let mut values: Vec<f64> =
            own.effects.iter().filter_map(|effect| Some(effect.deviation?[0])).collect();
        values.sort_by(f64::total_cmp);
        let quantiles = values
            .iter()
            .enumerate()
            .map(|(rank, value)| [(rank as f64 + 0.5) / values.len() as f64, *value]);
        let quantiles: Vec<[f64; 2]> =
            quantiles.step_by(values.len().div_ceil(4 * MOST_DRAWN).max(1)).collect();
        figures.extend(quantile_plot(
            &format!("{} by {}", short(&own.feature), short(&own.group)),
            &quantiles,
        ));
    }
    if !figures.is_empty() {
        page.heading("QQ plots").gallery(
            &figures,
            "Values that are normal lie along the line, which goes through the quartiles. Ends that bend away from it \
             mean heavy tails or a skew, and small counts make steps.",
        );
    }
}

/// `quantiles` are ascending values, each after the share that lies below it.
fn quantile_plot(title: &str, quantiles: &[[f64; 2]]) -> Option<Figure> {
    let points: Vec<(f64, f64)> = quantiles
        .iter()
        .map(|[share, value]| (mtrl_family::t_quantile(*share, f64::INFINITY), *value))
        .collect();
    let near = |share: f64| points.get(quantiles.partition_point(|own| own[0] < share)).copied();
    let ((low, high), (first, last)) =
        (near(0.25).zip(near(0.75))?, points.first().zip(points.last())?);
    (first.1 < last.1 && low.0 < high.0).then_some(())?;
    let line =
        [first.0, last.0].map(|x| (x, low.1 + (x - low.0) * (high.1 - low.1) / (high.0 - low.0)));
    let panel = Panel::new(Axis::linear("normal quantile"), Axis::linear("")).title(title);
    Some(Figure::new(
        1,
        [panel
            .series(Series::line(line).black().dashed())
            .series(Series::scatter(points).color(0))
            .size(210, 180)],
    ))
}
