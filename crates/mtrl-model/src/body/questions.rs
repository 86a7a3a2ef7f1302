//! The effects that a chosen model reports, as it asks the engine for them.

use mtrl_auto::MOST_FIXED_LEVELS;
use mtrl_frame::{Encoding, Feature};
use mtrl_mixed::{Answers, Question};
use mtrl_spec::{BLANK, UNSEEN};

/// A category with more levels is described by its spread alone.
const MOST_LISTED_LEVELS: usize = 32;

/// An effect as the difference between two rows of inputs.
pub(crate) struct Comparison {
    /// Its place among all of them. A model's file keeps the answers by it.
    pub place: usize,
    pub name: String,
    /// With none it is the intercept.
    pub change: Option<Change>,
    /// The change of the feature in the table's units.
    pub step: f64,
}

/// The feature that differs, and its value on each row.
#[derive(Clone, Copy)]
pub(crate) struct Change {
    pub feature: usize,
    pub from: f64,
    pub to: f64,
}

/// What the fit of a chosen model found out about its effects.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Findings {
    /// For each score, the effects that the rows identify.
    pub answers: Vec<Answers>,
    /// The places of the comparisons whose best estimate is infinite, ascending.
    pub separated: Vec<usize>,
}

/// The intercept, and then each number's slope and each level of a small category against its first.
pub(crate) fn comparisons(encoding: &Encoding) -> Vec<Comparison> {
    let mut all = vec![Comparison { place: 0, name: "intercept".into(), change: None, step: 1.0 }];
    for (j, feature) in encoding.features.iter().enumerate() {
        let mut add = |name: String, from: f64, to: f64, step: f64| {
            all.push(Comparison {
                place: all.len(),
                name,
                change: Some(Change { feature: j, from, to }),
                step,
            });
        };
        match feature.levels.len() {
            0 if feature.scales[0].scale > 0.0 => {
                add(feature.name.clone(), 0.0, 1.0, feature.scales[0].scale)
            }
            2..=MOST_LISTED_LEVELS => {
                let order = feature.ordered();
                for level in &order[1..] {
                    add(
                        format!("{}={}", feature.name, feature.levels[*level]),
                        order[0] as f64,
                        *level as f64,
                        1.0,
                    );
                }
            }
            _ => {}
        }
    }
    all
}

/// Each feature's blank against its mean. They come after the `first` others.
pub(crate) fn blank_comparisons(
    encoding: &Encoding,
    first: usize,
) -> impl Iterator<Item = Comparison> {
    encoding.features.iter().enumerate().map(move |(j, feature)| {
        let change = Some(Change { feature: j, from: average(feature), to: BLANK });
        Comparison { place: first + j, name: feature.name.clone(), change, step: 1.0 }
    })
}

/// A number's mean, or a category's population of levels.
pub(crate) fn average(feature: &Feature) -> f64 {
    if feature.is_category() { UNSEEN } else { feature.scales[0].apply(f64::NAN) }
}

/// The row that the intercept is the score of: every number zero, each fixed category at its first level, and each random
/// one at its population's effect.
pub(crate) fn reference_row(encoding: &Encoding) -> Vec<f64> {
    encoding.row(|feature| match feature.levels.len() {
        0 => feature.scales[0].apply(0.0),
        1..=MOST_FIXED_LEVELS => feature.ordered()[0] as f64,
        _ => UNSEEN,
    })
}

/// A question for each comparison, in the order of their places.
pub(crate) fn questions(encoding: &Encoding) -> Vec<Question> {
    let plain = comparisons(encoding);
    let blanks = blank_comparisons(encoding, plain.len());
    let question = |own: Comparison| match own.change {
        Some(Change { feature, from, to }) => Question::Change { input: feature, from, to },
        None => Question::Score(reference_row(encoding)),
    };
    plain.into_iter().chain(blanks).map(question).collect()
}
