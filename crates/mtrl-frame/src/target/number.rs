//! Numbers, which a solver takes in standard units.

use super::kind::{FEW, Target};
use crate::columns::examples::Examples;
use crate::notice::Notice;
use crate::options::Options;
use crate::scale::{Running, Scale};

/// The targets of a wide table get their own units once their spreads differ by this factor. The
/// largest then has 25 times the variance of the smallest, and would have the fit to itself.
const UNLIKE: f64 = 5.0;
/// A spread is compared only if it comes from this many values.
const FEWEST_VALUES: usize = 5;

/// `values` are the first few distinct targets. Unless the loss `is_guessed`, it is not questioned.
pub(super) fn infer(
    examples: &Examples,
    values: &[f64],
    is_guessed: bool,
    notices: &mut Vec<Notice>,
) -> Target {
    match values.len() {
        1 => notices.push(Notice::ConstantTarget),
        count @ 3.. if is_guessed && examples.are_all(|y| y.fract() == 0.0) => {
            notices.extend((count <= FEW).then_some(Notice::FewValues { count }));
            notices.extend(hint(examples, values));
        }
        _ => {}
    }
    Target::Number(Scale::IDENTITY)
}

/// A hint for whole numbers that look like counts or a rating.
fn hint(examples: &Examples, values: &[f64]) -> Option<Notice> {
    let targets = || examples.examples.iter().map(|example| example.value);
    let mut moments = Running::default();
    targets().for_each(|y| moments.add(y, 1.0));
    let (team, moments) = (&examples.team, moments.of_all_parts(&examples.team));
    let cubes = team.sum(targets().map(|y| ((y - moments.mean) / moments.deviation).powi(3)).sum());
    let (skewness, least) = (cubes / moments.weight, team.range(targets())[0]);
    // A count has a long right tail, which shows less clearly when it is squeezed against zero.
    let is_count = least >= 0.0 && skewness > if least == 0.0 { 0.3 } else { 1.0 };
    let is_rating = values.len() <= FEW && values.iter().all(|value| value.abs() <= FEW as f64);
    if is_rating && !(is_count && least == 0.0) {
        return Some(Notice::hint("the target looks like a rating", "--loss ordinal"));
    }
    is_count.then(|| Notice::hint("the target looks like counts", "--loss negative-binomial"))
}

/// A scale for each task, if that is `required` or if their spreads differ greatly.
pub fn own_units(examples: &Examples, options: &Options, required: bool) -> Option<Vec<Scale>> {
    let mut tasks = vec![(Running::default(), 0); examples.tasks.len()];
    for i in 0..examples.rows.len() {
        for example in examples.on(i) {
            let (moments, count) = &mut tasks[example.task as usize];
            moments.add(example.value, examples.weight(i));
            *count += 1;
        }
    }
    let measured =
        tasks.iter().filter(|(own, count)| *count >= FEWEST_VALUES && own.deviation > 0.0);
    let spreads = || measured.clone().map(|(own, _)| own.deviation);
    let differ = spreads().fold(0.0, f64::max) > UNLIKE * spreads().fold(f64::INFINITY, f64::min);
    let scale = |(own, _): &(Running, usize)| {
        let scale = own.moments().scale(options);
        // With one value, its size is the only clue to its unit.
        let fallback = if own.mean == 0.0 { 1.0 } else { own.mean.abs() };
        Scale { scale: if scale.scale > 0.0 { scale.scale } else { fallback }, ..scale }
    };
    (required || (differ && options.standardize)).then(|| tasks.iter().map(scale).collect())
}
