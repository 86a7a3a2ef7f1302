//! The page that `--report` writes.

use mtrl_model::evaluate::{Comparison, Evaluation, Finding};
use mtrl_model::{Family, Fitted, Model};
use mtrl_plot::{Axis, Figure, HeatMap, Page, Panel, Point, Series};

use super::tables::{self, Grid, counted};

const MOST_HURT: usize = 50;
const MOST_FEATURES: usize = 40;
const MOST_ATOMS: usize = 16;
const MOST_POINTS: usize = 3000;
/// No scale is stretched to less than this share of the one beside it.
const FAINT: f64 = 0.2;

/// `name` is the table's, and `fitted` is the verdict's model on all of it.
pub fn render(name: Option<&str>, evaluation: &Evaluation, fitted: &Fitted) -> String {
    let mut page = Page::new(&format!("Does sharing help on {}?", name.unwrap_or("this table")));
    page.lead(&evaluation.summary).paragraph(&format!(
        "The table has {} in {}. The independent model fits each task alone, and the pooled model \
         fits all tasks as one. A gain is the fall in {}, ± one standard error of the paired \
         difference, clustered by task. It counts from two standard errors and 2%.",
        counted(evaluation.rows, "target"),
        counted(evaluation.tasks, "task"),
        evaluation.measure.label()
    ));
    if let Some(known) = &evaluation.known_tasks {
        comparison(page.heading("Known tasks"), known, evaluation);
    }
    if let Some(new) = &evaluation.new_tasks {
        comparison(page.heading("New tasks"), new, evaluation);
    }
    if evaluation.curve.len() > 1 {
        curve(page.heading("Error against rows per new task"), evaluation);
    }
    hurt(page.heading("Tasks that sharing hurt"), evaluation);
    if !evaluation.certificates.is_empty() {
        page.heading("Certificates").paragraph(&tables::certified(evaluation));
        page.list(evaluation.certificates.iter().map(tables::claim));
    }
    atoms(page.heading("What the tasks share"), &fitted.model);
    map(page.heading("Map of the tasks"), &fitted.model, evaluation);

    let unfinished = "The fit behind the atoms and the map did not converge.";
    let notes: Vec<String> = (evaluation.notes.iter().cloned())
        .chain((!fitted.report.converged).then(|| unfinished.to_owned()))
        .chain(evaluation.notices.iter().map(|notice| format!("Reading the table: {notice}.")))
        .collect();
    if !notes.is_empty() {
        page.heading("Notes").list(notes);
    }
    page.to_html()
}

fn table(page: &mut Page, Grid { header, rows }: Grid) {
    page.table(&header.iter().map(String::as_str).collect::<Vec<_>>(), rows);
}

fn comparison(page: &mut Page, comparison: &Comparison, evaluation: &Evaluation) {
    page.paragraph(&tables::scope(comparison));
    table(page, tables::comparison(comparison, evaluation.measure));
    let gains = || {
        let models = comparison.models.iter().enumerate();
        models.filter_map(|(m, result)| Some((m, result.model.name(), result.over_independent?)))
    };
    let names = Axis::categories("", gains().map(|(_, name, _)| name));
    let mut panel = Panel::new(Axis::linear("gain over independent (%)"), names).rule_x(0.0);
    for (line, (m, _, gain)) in gains().enumerate() {
        let reach = 200.0 * gain.standard_error.unwrap_or(0.0);
        let point = Point::new(100.0 * gain.relative, line as f64).error(reach);
        panel = panel.series(Series::scatter([point]).color(m));
    }
    let panel = panel.size(520, 20 + 26 * gains().count() as u32);
    page.figure(&Figure::new(1, [panel]), "Bars reach two standard errors each way.");
}

fn curve(page: &mut Page, evaluation: &Evaluation) {
    let sizes = evaluation.curve.iter().map(|point| point.rows_per_task.round());
    let rows = Axis::log("rows per new task").ticks(sizes);
    let mut panel = Panel::new(rows, Axis::linear(evaluation.measure.label())).size(520, 280);
    for (m, settings) in evaluation.settings.iter().enumerate() {
        let points = evaluation.curve.iter().map(|point| {
            let result = &point.models[m];
            Point::new(point.rows_per_task, result.error)
                .error(result.standard_error.unwrap_or(0.0))
        });
        panel = panel.series(Series::line(points).markers().band().name(settings.model.name()));
    }
    page.figure(
        &Figure::new(1, [panel]),
        "Every point scores the same rows, and bands reach one standard error. Tuned penalties \
         of independent are scaled to the number of rows; other models adapt as with mtrl adapt.",
    );
    table(page, tables::curve(evaluation));
}

fn hurt(page: &mut Page, evaluation: &Evaluation) {
    let (sentence, grid) = tables::hurt(evaluation, MOST_HURT);
    page.paragraph(&sentence);
    if let Some(grid) = grid {
        table(page, grid);
    }
}

fn atoms(page: &mut Page, model: &Model) {
    let (family, features, mut atoms) =
        (model.settings().model, model.feature_names(), model.atoms());
    let has_mean = matches!(family, Family::Hierarchical | Family::SharedOffset);
    let rank = atoms.len().saturating_sub(usize::from(has_mean));
    let finding = match family {
        Family::Pooled => "is one model for all tasks, so it has no atoms".into(),
        Family::Kernel | Family::Network => {
            "learns features that are not linear, so they have no weights to show".into()
        }
        Family::GroupLasso => format!("keeps {}", counted(rank, "feature")),
        Family::Hierarchical if rank == 0 => "has rank 0: the tasks share mean weights and vary \
            around them feature by feature, along no common direction"
            .into(),
        Family::SharedOffset => "shares mean weights, which each task departs from".into(),
        _ if has_mean => format!(
            "has rank {rank}: the tasks share mean weights, and vary around them along {}",
            counted(rank, "atom")
        ),
        _ => format!("builds each task from {}", counted(rank, "atom")),
    };
    page.paragraph(&format!("Fitted on the whole table, {family} {finding}."));
    if atoms.is_empty() {
        return;
    }
    let size = |j: &usize| atoms.iter().map(|atom| atom[*j].abs()).fold(0.0, f64::max);
    let mut shown: Vec<usize> = (0..features.len()).collect();
    if family == Family::GroupLasso {
        page.list(shown.iter().filter(|j| size(j) > 0.0).map(|j| &features[*j]));
        return;
    }
    shown.sort_by(|a, b| size(b).total_cmp(&size(a)));
    shown.truncate(MOST_FEATURES);
    shown.sort_unstable();

    let mut caption = String::from(match model.settings().standardize {
        true => "Weights on standardised features.",
        false => "Weights on the features as they are.",
    });
    if shown.len() < features.len() {
        caption +=
            &format!(" These {} of the {} features weigh most.", shown.len(), features.len());
    }
    let names = || Axis::categories("", shown.iter().map(|j| &features[*j]));
    let height = (17 * shown.len() as u32).max(90);
    // Mean weights that are tiny beside the atoms should look so, and the other way round.
    let floor = FAINT * shown.iter().map(size).fold(0.0, f64::max);
    let mut panels = Vec::new();
    if has_mean {
        let mean = atoms.remove(0);
        let bars = shown.iter().enumerate().map(|(line, j)| (mean[*j], line as f64));
        let mut weight = Axis::linear("mean weight");
        if mean.iter().all(|weight| weight.abs() < floor) {
            weight = weight.range(-floor, floor);
        }
        let panel = Panel::new(weight, names()).series(Series::bars(bars));
        panels.push(panel.rule_x(0.0).size(if rank == 0 { 480 } else { 200 }, height));
    }
    if rank > 0 {
        let count = rank.min(MOST_ATOMS);
        let weights = HeatMap::table(count, shown.len(), |k, line| atoms[k][shown[line]]);
        let reach = atoms.iter().flatten().fold(floor, |reach, weight| weight.abs().max(reach));
        let weights = weights.limits(-reach, reach);
        let numbers = Axis::categories("atom", (1..=count).map(|k| k.to_string()));
        let panel = Panel::new(numbers, names()).heat_map(weights.diverging().label("weight"));
        panels.push(panel.size((40 * count as u32).clamp(60, 320), height));
        if count < rank {
            caption += &format!(" The first {count} atoms are shown.");
        }
        caption += " An atom's sign carries no meaning.";
    }
    page.figure(&Figure::new(2, panels), &caption);
}

fn map(page: &mut Page, model: &Model, evaluation: &Evaluation) {
    let Some(map) = model.task_map() else {
        page.paragraph("All tasks have the same head, so there is nothing to map.");
        return;
    };
    let mut is_hurt = vec![false; map.points.len()];
    let hurt = evaluation.by_task.iter().filter(|task| task.gain.finding == Finding::Hurts);
    hurt.filter_map(|task| model.task_index(&task.task)).for_each(|t| is_hurt[t] = true);
    // The outlying tasks come first, so that their names are the ones to get room.
    let stride = map.points.len().div_ceil(MOST_POINTS);
    let mut order: Vec<usize> = (0..map.points.len()).step_by(stride).collect();
    let distance = |t: &usize| map.points[*t][0].hypot(map.points[*t][1]);
    order.sort_by(|a, b| distance(b).total_cmp(&distance(a)));
    let dots = |hurt: bool| {
        let point =
            |t: &usize| Point::new(map.points[*t][0], map.points[*t][1]).label(&model.tasks()[*t]);
        Series::scatter(order.iter().filter(|t| is_hurt[**t] == hurt).map(point))
    };
    let [x, y] = [0, 1].map(|k| {
        Axis::linear(format!(
            "component {} ({:.0}% of the variation)",
            k + 1,
            100.0 * map.explained[k]
        ))
    });
    let reach = |k: usize| map.points.iter().map(|point| point[k].abs()).fold(0.0, f64::max);
    let floor = FAINT * reach(0);
    let y = if 1.1 * reach(1) < floor { y.range(-floor, floor) } else { y };
    let panel = Panel::new(x, y).size(620, 440);
    let panel = match order.iter().any(|t| is_hurt[*t]) {
        true => {
            panel.series(dots(false).name("other tasks")).series(dots(true).name("clearly hurt"))
        }
        false => panel.series(dots(false)),
    };
    let mut caption = String::from(
        "The first two principal components of the tasks' heads, intercepts included. Tasks that \
         lie close together have similar models. Point at a dot for its name.",
    );
    if stride > 1 {
        caption += &format!(" One task in {stride} is shown.");
    }
    page.figure(&Figure::new(1, [panel]), &caption);
}
