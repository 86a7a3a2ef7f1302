//! The features that a model has learned.

use mtrl_data::{Matrix, Table};
use mtrl_frame::Tally;

use crate::body::linear::Representation;
use crate::error::{Error, Unsuited};
use crate::model::Model;

impl Model {
    /// How many learned features [`Model::transform`] gives. It is an error if the family learns nothing in
    /// common.
    pub fn transform_width(&self) -> Result<usize, Error> {
        Ok(self.representation()?.1)
    }

    /// The map to the learned features, and their number.
    pub(crate) fn representation(&self) -> Result<(Representation<'_>, usize), Unsuited> {
        let family = self.settings.model;
        if !self.is_linear() {
            return Err(Unsuited::TransformAuto);
        } else if self.is_stated() {
            return Err(Unsuited::TransformStated);
        }
        let representation = self
            .body
            .representation(&self.encoding)
            .ok_or(Unsuited::Sparse("learned features to transform to"))?;
        let width =
            representation.width().filter(|_| family.is_mixed() || !family.has_mixed_form());
        Ok((representation, width.ok_or(Unsuited::Transform(family))?))
    }

    pub(super) fn transform_chunk(
        &self,
        chunk: &Table,
        tallies: &mut [Tally],
    ) -> Result<Matrix, Error> {
        let ((representation, width), encoding) = (self.representation()?, &self.encoding);
        let rows: Vec<usize> = (0..chunk.n_rows()).collect();
        let blocks = encoding.map_blocks(chunk, &rows, tallies, |rows, inputs| {
            let mut block = Vec::with_capacity(rows.len() * width);
            for (row, x) in rows.zip(inputs.chunks_exact(encoding.n_inputs())) {
                let features = representation.features(x);
                if features.iter().any(|value| !value.is_finite()) {
                    return Err(Error::Overflow { place: chunk.place(row) });
                }
                block.extend(features);
            }
            Ok(block)
        })?;
        let values = blocks.into_iter().collect::<Result<Vec<_>, _>>()?.concat();
        Ok(Matrix::new(rows.len(), width, values).map_err(mtrl_data::Error::from)?)
    }
}
