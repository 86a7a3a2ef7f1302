//! What a model's tasks share, and how they lie beside each other.

use mtrl_model::{Family, Model};
use mtrl_plot::{Axis, Figure, HeatMap, Page, Panel, Point, Series};

use crate::summary::uses;
use crate::text::{counted, short};

const MOST_FEATURES: usize = 40;
const MOST_ATOMS: usize = 16;
const MOST_POINTS: usize = 3000;
/// No scale is stretched to less than this share of the one beside it.
const FAINT: f64 = 0.2;

pub(crate) fn atoms(page: &mut Page, model: &Model) {
    if let Some(used) = model.used() {
        page.paragraph(&format!("The training rows chose {}.", uses(&used)));
        return;
    }
    let (family, features, mut atoms) =
        (model.settings().model, model.feature_names(), model.atoms());
    let has_mean = family.has_mean_direction();
    // Each class of a multiclass model has a mean, and the first stands for them all.
    atoms.drain(atoms.len().min(1)..atoms.len().min(model.n_scores()));
    let rank = atoms.len().saturating_sub(usize::from(has_mean));
    let finding = match family {
        Family::Pooled => "is one model for all tasks, so it has no atoms".into(),
        Family::Independent => "fits each task alone, so it has no atoms".into(),
        Family::Kernel | Family::Network => {
            "learns features that are not linear, so they have no weights to show".into()
        }
        Family::GroupLasso => format!("keeps {}", counted(rank, "feature")),
        _ if has_mean && rank == 0 && family != Family::SharedOffset => {
            "has rank 0: the tasks share mean weights and vary \
            around them feature by feature, along no common direction"
                .into()
        }
        Family::SharedOffset => "shares mean weights, which each task departs from".into(),
        _ if has_mean => format!(
            "has rank {rank}: the tasks share mean weights, and vary around them along {}",
            counted(rank, "atom")
        ),
        _ => format!("builds each task from {}", counted(rank, "atom")),
    };
    page.paragraph(&format!(
        "An atom is a combination of columns whose effects rise and fall together from task to task, \
         and the rank is the number of atoms. Fitted on the whole table, {family} {finding}."
    ));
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
    let names = || Axis::categories("", shown.iter().map(|j| short(&features[*j])));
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
        panels.push(panel.rule_x(0.0).size(220, height));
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
    page.gallery(
        &panels.into_iter().map(|panel| Figure::new(1, [panel])).collect::<Vec<_>>(),
        &caption,
    );
}

/// The tasks that are `marked` are those that sharing clearly hurt.
pub(crate) fn map(page: &mut Page, model: &Model, marked: &[&str]) {
    let Some(map) = model.task_map() else {
        page.paragraph("All tasks have the same head, which is a task's own coefficients, so there is nothing to map.");
        return;
    };
    let mut is_hurt = vec![false; map.points.len()];
    marked.iter().filter_map(|name| model.task_index(name)).for_each(|t| is_hurt[t] = true);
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
    let panel = Panel::new(x, y).size(400, 320);
    let panel = match order.iter().any(|t| is_hurt[*t]) {
        true => {
            panel.series(dots(false).name("other tasks")).series(dots(true).name("clearly hurt"))
        }
        false => panel.series(dots(false)),
    };
    let mut caption = String::from(
        "Tasks that lie close together have similar models. A task's head is its own coefficients, \
         and these are the first two principal components of the heads. Point at a dot for its name.",
    );
    if stride > 1 {
        caption += &format!(" One task in {stride} is shown.");
    }
    page.figure(&Figure::new(1, [panel]), &caption);
}
