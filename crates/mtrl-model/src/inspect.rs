//! What a model is and what it has learned.

use serde::Serialize;

use crate::encode::{Feature, finite};
use crate::{Error, FORMAT, Family, FitReport, LossKind, Model, Roles, Settings};

/// A model in brief.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The format of its file.
    pub format: u64,
    /// The family.
    pub model: Family,
    /// The loss.
    pub loss: LossKind,
    /// How many atoms, learned features or kept features there are, if the family has such.
    pub rank: Option<usize>,
    /// How the first fit ended; adapting does not change it.
    #[serde(flatten)]
    pub fit: FitReport,
    /// How many tasks have a head.
    pub tasks: usize,
    /// How many targets the heads were fitted on.
    pub rows: usize,
    /// As [`Model::feature_names`].
    pub features: Vec<String>,
    /// A classifier's negative and positive class.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub classes: Option<[String; 2]>,
    /// As [`Model::settings`].
    pub settings: Settings,
    /// As [`Model::roles`].
    pub columns: Roles,
}

/// One linear predictor in the file's units: `intercept + Σ weights[j] · x[j]` is the predicted
/// number, or a classifier's score. A category's x is 1 for its own level and 0 for the others.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Coefficients {
    /// The constant term.
    pub intercept: f64,
    /// One for each of [`Model::feature_names`].
    pub weights: Vec<f64>,
}

impl Model {
    /// The model in brief.
    pub fn summary(&self) -> Summary {
        Summary {
            format: FORMAT,
            model: self.settings.model,
            loss: self.loss(),
            rank: self.learned.rank(),
            fit: self.report.clone(),
            tasks: self.tasks.len(),
            rows: self.rows.iter().fold(0, |sum, rows| sum.saturating_add(*rows)),
            features: self.feature_names(),
            classes: self.classes().map(|classes| classes.map(str::to_owned)),
            settings: self.settings.clone(),
            columns: self.roles(),
        }
    }

    /// The name of each input: a numeric column's own, and `column=level` for a category.
    pub fn feature_names(&self) -> Vec<String> {
        self.encoding.features.iter().flat_map(Feature::names).collect()
    }

    /// The shared directions, each with an entry for each of [`Model::feature_names`]. They are in
    /// standard units, so entries can be compared. There are none unless the representation is
    /// made of directions in the inputs.
    pub fn atoms(&self) -> Vec<Vec<f64>> {
        let rows =
            |atoms: mtrl_data::Matrix| (0..atoms.n_rows()).map(|k| atoms.row(k).to_vec()).collect();
        self.learned.atoms().map(rows).unwrap_or_default()
    }

    /// The coefficients of the task with this index in [`Model::tasks`] or, for `None`, of the
    /// population. It is an error if the model is not linear in its features.
    pub fn coefficients(&self, task: Option<usize>) -> Result<Coefficients, Error> {
        if let Some(task) = task.filter(|task| *task >= self.tasks.len()) {
            let count = self.tasks.len();
            return Err(Error::Setting(format!("there is no task {task} among {count}")));
        }
        let standard = self.learned.coefficients(task).ok_or_else(|| {
            Error::Data(format!(
                "this {} model is not linear in its features, so it has no coefficients",
                self.settings.model
            ))
        })?;
        let target = self.encoding.target.scale();
        let (mut intercept, mut weights) = (self.learned.intercept(task), Vec::new());
        for (weight, scale) in standard.iter().zip(self.encoding.scales()) {
            intercept = finite(intercept + weight * scale.apply(0.0));
            weights.push(finite(finite(weight * scale.slope()) * target.scale));
        }
        if intercept.is_nan() || weights.iter().any(|weight| weight.is_nan()) {
            return Err(Error::Data("the coefficients are too large to represent".into()));
        }
        Ok(Coefficients { intercept: target.invert(intercept), weights })
    }
}
