//! The features that a model has learned.

use mtrl_data::{Matrix, Table};
use mtrl_mixed::Linear;

use crate::answer::overflow;
use crate::body::Body;
use crate::encode::Tally;
use crate::{Error, Model};

pub(crate) struct Transformer<'a> {
    model: &'a Model,
    /// A mixed model's mean for each score, and then its atoms.
    directions: Vec<Linear>,
    width: usize,
}

impl Model {
    /// How many learned features [`Model::transform`] gives. It is an error if the family learns
    /// nothing in common.
    pub fn transform_width(&self) -> Result<usize, Error> {
        Ok(Transformer::new(self)?.width)
    }

    /// A mixed model's mean for each score, and then its atoms, if it is of a family that has such.
    pub(crate) fn directions(&self) -> Vec<Linear> {
        let has_directions = self.settings.model.is_mixed() && self.is_linear();
        let Some(model) = self.body.as_mixed().filter(|_| has_directions) else {
            return Vec::new();
        };
        (0..model.likelihood().scores())
            .map(|k| model.linear(None, k))
            .chain(model.atoms())
            .collect()
    }
}

impl<'a> Transformer<'a> {
    pub fn new(model: &'a Model) -> Result<Self, Error> {
        if model.used().is_some() {
            return Err(Error::Data("an auto model has no few features to transform to; fit --model hierarchical or kernel".into()));
        }
        let directions = model.directions();
        let width = match &model.body {
            Body::Heads(learned) => learned.transform(&[]).map(|features| features.len()),
            Body::Mixed(..) => Some(directions.len()).filter(|width| *width > 0),
        };
        let width = width.ok_or_else(|| {
            Error::Data(format!(
                "--model {} learns no shared features, so there is nothing to transform to",
                model.settings.model
            ))
        })?;
        Ok(Self { model, directions, width })
    }

    pub fn transform(&self, chunk: &Table, tallies: &mut [Tally]) -> Result<Matrix, Error> {
        let (encoding, centres) = (&self.model.encoding, self.centres());
        let rows: Vec<usize> = (0..chunk.n_rows()).collect();
        let blocks = encoding.map_blocks(chunk, &rows, tallies, |rows, inputs| {
            let mut block = Vec::with_capacity(rows.len() * self.width);
            for (row, x) in rows.zip(inputs.chunks_exact(encoding.n_inputs())) {
                let features = self.features(x, &centres);
                if features.iter().any(|value| !value.is_finite()) {
                    return Err(overflow(chunk.place(row)));
                }
                block.extend(features);
            }
            Ok(block)
        })?;
        let values = blocks.into_iter().collect::<Result<Vec<_>, _>>()?.concat();
        Ok(Matrix::new(rows.len(), self.width, values).map_err(mtrl_data::Error::from)?)
    }

    /// For each direction and feature, its levels' effect at the centre of the training rows.
    fn centres(&self) -> Vec<Vec<f64>> {
        let of_direction = |direction: &Linear| {
            let features = self.model.encoding.features.iter().zip(&direction.weights);
            let centre = |(feature, weights): (&crate::encode::Feature, &Vec<f64>)| {
                feature
                    .scales
                    .iter()
                    .zip(weights)
                    .map(|(scale, weight)| scale.center * weight)
                    .sum()
            };
            features.map(centre).collect()
        };
        self.directions.iter().map(of_direction).collect()
    }

    /// A blank or an unseen level adds nothing.
    fn features(&self, x: &[f64], centres: &[Vec<f64>]) -> Vec<f64> {
        if let Body::Heads(learned) = &self.model.body {
            return learned.transform(x).unwrap_or_default();
        }
        let along = |(direction, centres): (&Linear, &Vec<f64>)| {
            let term = |(j, feature): (usize, &crate::encode::Feature)| {
                let weight = |level: usize| direction.weights[j].get(level).copied().unwrap_or(0.0);
                match (x[j], feature.is_category()) {
                    (mtrl_mixed::BLANK, _) | (mtrl_mixed::UNSEEN, true) => 0.0,
                    (level, true) => weight(level as usize) - centres[j],
                    (value, false) => weight(0) * value,
                }
            };
            self.model.encoding.features.iter().enumerate().map(term).sum()
        };
        self.directions.iter().zip(centres).map(along).collect()
    }
}
