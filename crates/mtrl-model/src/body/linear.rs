//! What is linear in a model: its coefficients, its shared directions, and a row's place along those.

use mtrl_frame::{Encoding, Feature, Scale};
use mtrl_mixed::Linear;
use mtrl_opt::Learned;
use mtrl_spec::{BLANK, UNSEEN};

use super::engines::Body;

/// A linear score as its engine has it, with a weight for each number and level.
pub(crate) struct Weights {
    pub intercept: f64,
    pub weights: Vec<f64>,
    /// The scale of each weight's input.
    pub scales: Vec<Scale>,
}

impl Body {
    /// One score of a task or of the population, unless the representation is not linear. Of a mixed model
    /// it is the linear part.
    pub fn weights(
        &self,
        encoding: &Encoding,
        task: Option<usize>,
        score: usize,
    ) -> Option<Weights> {
        Some(match self {
            Self::Heads(learned) => Weights {
                intercept: learned.intercept(task),
                weights: learned.coefficients(task)?,
                scales: encoding.scales(),
            },
            Self::Sparse(model) => Weights {
                intercept: model.task_intercept(task, score),
                weights: model.task_weights(task, score),
                scales: vec![Scale::IDENTITY; model.weights.n_rows()],
            },
            Self::Mixed(model) => {
                let (linear, features) = (model.linear(task, score), encoding.features.iter());
                let scales = features
                    .zip(encoding.input_scales())
                    .flat_map(|(feature, scale)| std::iter::repeat_n(scale, feature.width()));
                Weights {
                    intercept: linear.intercept,
                    weights: spread(encoding, &linear).collect(),
                    scales: scales.collect(),
                }
            }
        })
    }

    /// Task t's head with its intercept, in standard units. A mixed model's leaves out large categories, and that of sparse
    /// rows has only its intercepts.
    pub fn standard_head(&self, encoding: &Encoding, t: usize) -> Vec<f64> {
        const MOST_LEVELS: usize = 100;
        let model = match self {
            Self::Heads(learned) => {
                return [learned.code(Some(t)), &[learned.intercept(Some(t))]].concat();
            }
            Self::Mixed(model) => model,
            Self::Sparse(model) => return model.heads[t].intercept.clone(),
        };
        let mut head = Vec::new();
        for Linear { mut intercept, weights, .. } in
            (0..model.likelihood().scores()).map(|k| model.linear(Some(t), k))
        {
            for (feature, weights) in encoding
                .features
                .iter()
                .zip(weights)
                .filter(|(_, weights)| weights.len() <= MOST_LEVELS)
            {
                head.extend(
                    weights.iter().zip(unit_scales(feature)).map(|(weight, scale)| weight * scale),
                );
                if feature.is_category() {
                    intercept += centre(feature, &weights);
                }
            }
            head.push(intercept);
        }
        head
    }

    /// What the tasks share. Of a mixed model that is its mean for each score, and then its atoms.
    pub fn representation<'a>(&'a self, encoding: &'a Encoding) -> Option<Representation<'a>> {
        let model = match self {
            Self::Heads(learned) => return Some(Representation::Learned(learned)),
            Self::Sparse(_) => return None,
            Self::Mixed(model) => model,
        };
        let direction = |linear: Linear| Direction {
            centres: encoding
                .features
                .iter()
                .zip(&linear.weights)
                .map(|(feature, weights)| centre(feature, weights))
                .collect(),
            linear,
        };
        let means = (0..model.likelihood().scores()).map(|k| model.linear(None, k));
        Some(Representation::Directions(
            encoding,
            means.chain(model.atoms()).map(direction).collect(),
        ))
    }
}

/// The map from a row of inputs to the features that a model has learned.
pub(crate) enum Representation<'a> {
    Learned(&'a Learned),
    Directions(&'a Encoding, Vec<Direction>),
}

pub(crate) struct Direction {
    linear: Linear,
    /// The [`centre`] of each feature.
    centres: Vec<f64>,
}

impl Representation<'_> {
    /// The number of features, if there are any.
    pub fn width(&self) -> Option<usize> {
        match self {
            Self::Learned(learned) => learned.transform(&[]).map(|features| features.len()),
            Self::Directions(_, directions) => Some(directions.len()),
        }
    }

    /// The features of the row `x`. In a mixed model, a blank or an unseen level adds nothing.
    pub fn features(&self, x: &[f64]) -> Vec<f64> {
        let (encoding, directions) = match self {
            Self::Learned(learned) => return learned.transform(x).unwrap_or_default(),
            Self::Directions(encoding, directions) => (encoding, directions),
        };
        let along = |Direction { linear, centres }: &Direction| {
            let term = |(j, feature): (usize, &Feature)| {
                let weight = |level: usize| linear.weights[j].get(level).copied().unwrap_or(0.0);
                match (x[j], feature.is_category()) {
                    (BLANK, _) | (..=UNSEEN, true) => 0.0,
                    (level, true) => weight(level as usize) - centres[j],
                    (value, false) => weight(0) * value,
                }
            };
            encoding.features.iter().enumerate().map(term).sum()
        };
        directions.iter().map(along).collect()
    }

    /// The directions in standard units, if it is made of such, with an entry for each number and level.
    pub fn atoms(&self) -> Vec<Vec<f64>> {
        match self {
            Self::Learned(learned) => learned
                .atoms()
                .map(|atoms| atoms.rows().iter().map(<[f64]>::to_vec).collect())
                .unwrap_or_default(),
            Self::Directions(encoding, directions) => {
                let standard = |direction: &Direction| {
                    let scales = encoding.features.iter().flat_map(unit_scales);
                    spread(encoding, &direction.linear)
                        .zip(scales)
                        .map(|(weight, scale)| weight * scale)
                        .collect()
                };
                directions.iter().map(standard).collect()
            }
        }
    }
}

/// The effect of a category's levels at the centre of the training rows.
fn centre(feature: &Feature, weights: &[f64]) -> f64 {
    feature.scales.iter().zip(weights).map(|(scale, weight)| scale.center * weight).sum()
}

/// A weight for each number and level.
fn spread<'a>(encoding: &'a Encoding, linear: &'a Linear) -> impl Iterator<Item = f64> + 'a {
    let features = encoding.features.iter().zip(&linear.weights);
    features.flat_map(|(feature, own)| {
        own.iter().copied().chain(std::iter::repeat(0.0)).take(feature.width())
    })
}

/// What turns each of the engine's weights on a feature into standard units. A number is in them already.
fn unit_scales(feature: &Feature) -> impl Iterator<Item = f64> {
    feature.scales.iter().map(|scale| if feature.is_category() { scale.scale } else { 1.0 })
}
