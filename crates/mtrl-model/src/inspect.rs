//! What a model is and what it has learned.

use mtrl_mixed::Linear;
use serde::Serialize;

use crate::body::Body;
use crate::encode::Feature;
use crate::scale::{Scale, finite};
use crate::{Error, Family, FitReport, LossKind, Model, Roles, Settings};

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
    /// The negative and the positive class of a two-class model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub classes: Option<[String; 2]>,
    /// The classes of an ordinal or multiclass model. In JSON these too are `classes`.
    #[serde(rename = "classes", skip_serializing_if = "Vec::is_empty")]
    pub many_classes: Vec<String>,
    /// As [`Model::settings`].
    pub settings: Settings,
    /// As [`Model::roles`].
    pub columns: Roles,
}

/// One linear predictor in the file's units: `intercept + Σ weights[j] · x[j]` is the predicted
/// number, or the score on the link's scale, for a row with no blank. A category's x is 1 for its own level and 0 for the others.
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
            format: self.format(),
            model: self.settings.model,
            loss: self.loss(),
            rank: self.rank(),
            fit: self.report.clone(),
            tasks: self.tasks().len(),
            rows: self.rows.iter().fold(0, |sum, rows| sum.saturating_add(*rows)),
            features: self.feature_names(),
            classes: self.classes().map(|classes| classes.map(str::to_owned)),
            many_classes: self.encoding.target.many_classes().to_vec(),
            settings: self.settings.clone(),
            columns: self.roles(),
        }
    }

    /// How many atoms, learned features or kept features there are, if the family has such.
    pub fn rank(&self) -> Option<usize> {
        match &self.body {
            Body::Heads(learned) => learned.rank(),
            Body::Mixed(model, _) => self.settings.model.is_mixed().then(|| model.rank()),
        }
    }

    /// How many scores a row has: one for each class of a multiclass model, and otherwise one.
    pub fn n_scores(&self) -> usize {
        self.body.as_mixed().map_or(1, |model| model.likelihood().scores())
    }

    /// The name of each input: a numeric column's own, and `column=level` for a category.
    pub fn feature_names(&self) -> Vec<String> {
        self.encoding.features.iter().flat_map(Feature::names).collect()
    }

    /// The shared directions, each with an entry for each of [`Model::feature_names`]. They are in
    /// standard units, so entries can be compared. There are none unless the representation is
    /// made of directions in the inputs.
    pub fn atoms(&self) -> Vec<Vec<f64>> {
        let Body::Heads(learned) = &self.body else {
            let standard = |direction: &Linear| {
                let weights =
                    self.spread(direction).zip(self.encoding.features.iter().flat_map(unit_scales));
                weights.map(|(weight, scale)| weight * scale).collect()
            };
            return self.directions().iter().map(standard).collect();
        };
        learned
            .atoms()
            .map(|atoms| atoms.rows().iter().map(<[f64]>::to_vec).collect())
            .unwrap_or_default()
    }

    /// A weight for each of [`Model::feature_names`].
    fn spread<'a>(&'a self, linear: &'a Linear) -> impl Iterator<Item = f64> + 'a {
        let features = self.encoding.features.iter().zip(&linear.weights);
        features.flat_map(|(feature, own)| {
            own.iter().copied().chain(std::iter::repeat(0.0)).take(feature.width())
        })
    }

    /// The coefficients of the task with this index in [`Model::tasks`] or, for `None`, of the
    /// population. It is an error if the model is not linear in its features, or if each class has
    /// its own: see [`Model::score_coefficients`].
    pub fn coefficients(&self, task: Option<usize>) -> Result<Coefficients, Error> {
        if self.n_scores() > 1 {
            return Err(Error::Data("a multiclass model has coefficients for each class".into()));
        }
        self.score_coefficients(task, 0)
    }

    /// As [`Model::coefficients`], for one of the [`Model::n_scores`] scores.
    pub fn score_coefficients(
        &self,
        task: Option<usize>,
        score: usize,
    ) -> Result<Coefficients, Error> {
        if let Some(task) = task.filter(|task| *task >= self.tasks().len()) {
            let count = self.tasks().len();
            return Err(Error::Setting(format!("there is no task {task} among {count}")));
        }
        if score >= self.n_scores() {
            return Err(Error::Setting(format!(
                "there is no score {score} among {}",
                self.n_scores()
            )));
        }
        let (mut intercept, standard, scales) =
            self.standard_coefficients(task, score).ok_or_else(|| {
                Error::Data(format!(
                    "this {} model is not linear in its features, so it has no coefficients",
                    self.settings.model
                ))
            })?;
        let target = self.encoding.target_scale(task.map(|t| self.tasks()[t].as_str()));
        let mut weights = Vec::new();
        for (weight, scale) in standard.iter().zip(scales) {
            intercept = finite(intercept + weight * scale.apply(0.0));
            weights.push(finite(finite(weight * scale.slope()) * target.scale));
        }
        if intercept.is_nan() || weights.iter().any(|weight| weight.is_nan()) {
            return Err(Error::Data("the coefficients are too large to represent".into()));
        }
        Ok(Coefficients { intercept: target.invert(intercept), weights })
    }

    /// A linear model's intercept and weights as its engine has them, and the scale of each weight's input.
    fn standard_coefficients(
        &self,
        task: Option<usize>,
        score: usize,
    ) -> Option<(f64, Vec<f64>, Vec<Scale>)> {
        match &self.body {
            Body::Heads(learned) => {
                Some((learned.intercept(task), learned.coefficients(task)?, self.encoding.scales()))
            }
            Body::Mixed(..) if !self.is_linear() => None,
            Body::Mixed(model, _) => {
                let linear = model.linear(task, score);
                let features = self.encoding.features.iter().zip(self.encoding.input_scales());
                let scales = features
                    .flat_map(|(feature, scale)| std::iter::repeat_n(scale, feature.width()));
                Some((linear.intercept, self.spread(&linear).collect(), scales.collect()))
            }
        }
    }
}

/// What turns each of the engine's weights on a feature into standard units. A number is in them already.
fn unit_scales(feature: &Feature) -> impl Iterator<Item = f64> {
    feature.scales.iter().map(|scale| if feature.is_category() { scale.scale } else { 1.0 })
}
