//! Which columns of a table a model needs, for each thing that it does.

use mtrl_data::ColumnKind;
use mtrl_frame::Header;

use crate::apply::adapt::AdaptOptions;
use crate::error::Error;
use crate::model::Model;

/// What a table is being read for.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Purpose<'a> {
    /// [`Model::transform`], which needs only the features.
    Transform,
    /// [`Model::predict`], which needs the task too unless the model is wide, and uses any weights,
    /// exposures or trials.
    Predict,
    /// [`Model::score`], which needs targets too.
    Score,
    /// [`Model::adapt`] or [`Model::update`] with these options.
    Adapt(&'a AdaptOptions),
}

impl Model {
    /// How a reader should read each column of `header`. A column that is needed and absent is
    /// an error.
    pub fn column_kinds(
        &self,
        header: &[String],
        purpose: Purpose<'_>,
    ) -> Result<Vec<ColumnKind>, Error> {
        Ok(self.encoding.kinds_behind(header, |header| self.encoded_kinds(header, purpose))?)
    }

    /// The same for a header that has the columns which a formula computes.
    fn encoded_kinds(
        &self,
        header: &[String],
        purpose: Purpose<'_>,
    ) -> Result<Vec<ColumnKind>, mtrl_frame::Error> {
        let encoding = &self.encoding;
        let mut kinds = encoding.feature_kinds(header)?;
        let targets: &[String] = match purpose {
            Purpose::Transform => return Ok(kinds),
            Purpose::Predict => {
                if !self.is_wide() {
                    kinds[Header::new(header).get(&encoding.columns.task)?] = ColumnKind::Id;
                }
                let weight = encoding.weight_column(header)?.filter(|_| self.weighs_noise());
                weight
                    .into_iter()
                    .chain(encoding.size_column(header)?)
                    .for_each(|j| kinds[j] = ColumnKind::Number);
                return Ok(kinds);
            }
            Purpose::Score => &[],
            Purpose::Adapt(options) => &options.targets,
        };
        let target =
            if encoding.target.is_spelled() { ColumnKind::Text } else { ColumnKind::Number };
        encoding.label_columns(header, targets)?.mark(&mut kinds, target);
        let frequency =
            encoding.columns.frequency.as_ref().map(|name| Header::new(header).find(name));
        frequency.transpose()?.flatten().inspect(|j| kinds[*j] = ColumnKind::Number);
        Ok(kinds)
    }
}
