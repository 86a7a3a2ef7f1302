//! Finds the effects whose best estimate is infinite, because a column tells some rows' targets perfectly.

use mtrl_auto::MOST_FIXED_LEVELS;
use mtrl_data::{Tasks, Team};
use mtrl_family::{LossKind, Observation, Support};
use mtrl_frame::{Encoding, Notice};
use mtrl_mixed::{Answers, Model};
use mtrl_spec::BLANK;

use crate::body::questions::{Change, Findings, comparisons};

/// Whether a row's likelihood would suffer from an infinitely high score, and from an infinitely low one.
type Sides = [bool; 2];

/// The least and the greatest value among the rows of each side.
#[derive(Clone, Copy)]
struct Ranges([[f64; 2]; 2]);

impl Ranges {
    const EMPTY: Self = Self([[f64::INFINITY, f64::NEG_INFINITY]; 2]);

    fn add(&mut self, sides: Sides, value: f64) {
        for ([least, most], _) in self.0.iter_mut().zip(sides).filter(|own| own.1 && value != BLANK)
        {
            (*least, *most) = (least.min(value), most.max(value));
        }
    }

    /// Those of all the parts.
    fn widen(all: &mut [Self], team: &Team) {
        let [mut least, mut most] =
            [0, 1].map(|end| Vec::from_iter(all.iter().flat_map(|own| own.0).map(|own| own[end])));
        team.widen(&mut least, &mut most);
        all.iter_mut()
            .flat_map(|own| &mut own.0)
            .zip(least.into_iter().zip(most))
            .for_each(|(own, ends)| *own = ends.into());
    }

    /// Whether they share one value at most, and are not both that value alone.
    fn are_apart(&self) -> bool {
        let [low, high] = self.0;
        let has_both = low[0] <= low[1] && high[0] <= high[1];
        has_both && low != high && (low[1] <= high[0] || high[1] <= low[0])
    }
}

/// The fit's `answers` without those of separated effects. A random category's levels are only left shrunk.
pub(super) fn findings(
    model: &Model,
    mut answers: Vec<Answers>,
    tasks: &Tasks,
    encoding: &Encoding,
    notices: &mut Vec<Notice>,
) -> Findings {
    let (all, support) = (comparisons(encoding), model.likelihood().support());
    let changes = Vec::from_iter(all.iter().filter_map(|own| own.change));
    let by_split =
        (0..splits(model)).map(|split| separated(model, tasks, encoding, &changes, split));
    let join = |a: bool, b: bool| if support == Support::OrderedClasses { a && b } else { a || b };
    let is_separated = by_split
        .reduce(|a, b| a.iter().zip(b).map(|(a, b)| join(*a, b)).collect())
        .unwrap_or_default();
    let found =
        Vec::from_iter(all[1..].iter().zip(is_separated).filter(|own| own.1).map(|own| own.0));
    for own in &mut answers {
        own.retain(|question| found.binary_search_by_key(&question, |own| own.place).is_err());
    }
    let is_fixed =
        |change: Change| encoding.features[change.feature].levels.len() <= MOST_FIXED_LEVELS;
    let named = Vec::from_iter(found.into_iter().filter(|own| own.change.is_some_and(is_fixed)));
    if !named.is_empty() {
        notices.push(Notice::Separation {
            effects: named.iter().map(|own| own.name.clone()).collect(),
        });
    }
    Findings { answers, separated: named.iter().map(|own| own.place).collect() }
}

/// The number of ways in which the targets fall into two sides.
fn splits(model: &Model) -> usize {
    match (model.likelihood().support(), model.likelihood().classes().unwrap_or(2)) {
        (Support::Number | Support::Share, _) => 0,
        _ if model.likelihood().support() == Support::Amount
            && model.likelihood().kind() != LossKind::Tweedie =>
        {
            0
        }
        _ if model.likelihood().is_truncated() => 0,
        (Support::OrderedClasses, classes) => classes - 1,
        (Support::Classes, classes) => classes,
        _ => 1,
    }
}

fn sides(support: Support, split: usize, Observation { target, size, .. }: Observation) -> Sides {
    let is_high = match support {
        Support::Count | Support::Amount => return [true, target > 0.0],
        Support::Successes => return [target < size, target > 0.0],
        Support::Classes => target == split as f64,
        _ => target > split as f64,
    };
    [!is_high, is_high]
}

/// For each of `changes`, whether it separates the two sides of one `split`.
fn separated(
    model: &Model,
    tasks: &Tasks,
    encoding: &Encoding,
    changes: &[Change],
    split: usize,
) -> Vec<bool> {
    let (response, support) = (&model.spec().response, model.likelihood().support());
    let rows = || {
        tasks
            .iter()
            .flat_map(|task| task.inputs.iter().zip(response.observations(task)))
            .map(|(x, row)| (x, sides(support, split, row)))
    };
    let mut ranges = vec![Ranges::EMPTY; encoding.features.len()];
    let mut levels =
        Vec::from_iter(encoding.features.iter().map(|own| vec![[0.0; 2]; own.levels.len()]));
    for (inputs, sides) in rows() {
        for ((x, ranges), levels) in inputs.iter().zip(&mut ranges).zip(&mut levels) {
            ranges.add(sides, *x);
            if let Some(seen) = levels.get_mut(*x as usize).filter(|_| *x >= 0.0) {
                *seen = [0, 1].map(|side| seen[side] + f64::from(sides[side]));
            }
        }
    }
    Ranges::widen(&mut ranges, tasks.team());
    tasks.team().add_up(levels.iter_mut().flatten().flatten());
    let has_rows = |counts: [f64; 2]| counts.map(|own| own > 0.0);
    let is_one = |change: &Change| match &levels[change.feature][..] {
        [] => ranges[change.feature].are_apart(),
        seen => has_rows(seen[change.from as usize]) != has_rows(seen[change.to as usize]),
    };
    let singly: Vec<bool> = changes.iter().map(is_one).collect();
    if singly.contains(&true) || !matches!(support, Support::TwoClasses | Support::OrderedClasses) {
        return singly;
    }
    // Several columns may do it together, and the population's score then shows that.
    let (mut predictor, mut scores) = (model.predictor(), Ranges::EMPTY);
    let are_apart = |Ranges([low, high]): Ranges| low[1] < high[0];
    for (inputs, sides) in rows() {
        scores.add(sides, predictor.locate(None, inputs)[0].mean);
        if !are_apart(scores) {
            break;
        }
    }
    Ranges::widen(std::slice::from_mut(&mut scores), tasks.team());
    vec![are_apart(scores); changes.len()]
}
