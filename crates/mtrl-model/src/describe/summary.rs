//! What a model is and what it has learned.

use mtrl_family::{LossKind, Support};
use mtrl_frame::{Feature, Roles, finite, quote};
use mtrl_spec::Names;
use serde::Serialize;

use crate::body::engines::FitReport;
use crate::body::linear::Weights;
use crate::error::{Error, SettingError, Unsuited};
use crate::format::FORMAT;
use crate::model::Model;
use crate::names::Family;
use crate::settings::values::Settings;

/// A model in brief.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The format that it is saved in.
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
    /// As [`Model::sparse_width`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sparse_width: Option<usize>,
    /// As [`Model::classes`].
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub classes: Vec<String>,
    /// As [`Model::formula`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub formula: Option<String>,
    /// The same for its extra zeros, from the `~` on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub zeros_formula: Option<String>,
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
            format: FORMAT,
            model: self.settings.model,
            loss: self.loss(),
            rank: self.rank(),
            fit: self.report.clone(),
            tasks: self.tasks().len(),
            rows: self.rows.iter().fold(0, |sum, rows| sum.saturating_add(*rows)),
            features: self.feature_names(),
            sparse_width: self.sparse_width(),
            classes: self.classes().to_vec(),
            formula: self.formula(),
            zeros_formula: self.encoding.columns.zeros_formula.clone().or_else(|| {
                let whole = self
                    .zeros
                    .as_ref()?
                    .model
                    .spec()
                    .formula(&Names { target: String::new(), ..self.names() });
                Some(whole.trim_start().to_owned())
            }),
            settings: self.settings.clone(),
            columns: self.roles(),
        }
    }

    /// How many atoms, learned features or kept features there are, if the family has such.
    pub fn rank(&self) -> Option<usize> {
        let family = self.settings.model;
        self.body
            .rank()
            .filter(|_| !self.is_stated() && (family.is_mixed() || !family.has_mixed_form()))
    }

    /// A mixed model as a formula: as it was stated, or with the terms that were chosen.
    pub fn formula(&self) -> Option<String> {
        if self.is_stated() {
            return self.encoding.columns.formula.clone();
        }
        Some(self.body.mixed()?.spec().formula(&self.names()))
    }

    fn names(&self) -> Names {
        let (columns, features) = (&self.encoding.columns, self.encoding.features.iter());
        let inputs =
            features.map(|feature| &feature.name).chain(columns.size().map(|(name, _)| name));
        Names {
            target: quote_product(&columns.target),
            task: quote_product(&columns.task),
            inputs: inputs.map(|name| quote_product(name)).collect(),
        }
    }

    /// What the exponential of an effect is, where the link is a logarithm.
    pub(super) fn ratio(&self) -> Option<&'static str> {
        match self.loss().support() {
            _ if self.loss() == LossKind::Cloglog => Some("hazard ratio"),
            _ if self.loss() == LossKind::Probit => None,
            Support::Number => None,
            Support::Count => Some("rate ratio"),
            Support::Amount => Some("mean ratio"),
            Support::Share
            | Support::TwoClasses
            | Support::Successes
            | Support::OrderedClasses
            | Support::Classes => Some("odds ratio"),
        }
    }

    /// How many scores a row has: one for each class of a multiclass model, and otherwise one.
    pub fn n_scores(&self) -> usize {
        self.body.response().map_or(1, |own| own.likelihood.scores())
    }

    /// The name of each input: a numeric column's own, and `column=level` for a category. Those of a
    /// stated model are its formula's columns, and sparse ones are `x0`, `x1` and so on.
    pub fn feature_names(&self) -> Vec<String> {
        if let Some(width) = self.sparse_width() {
            return (0..width).map(|j| format!("x{j}")).collect();
        }
        match self.stated() {
            Some(stated) => stated.column_names(),
            None => self.in_order_of_levels(
                self.encoding.features.iter().flat_map(Feature::names).collect(),
            ),
        }
    }

    /// Puts the `entries` of each category's levels in the order that a reader expects.
    fn in_order_of_levels<T: Clone>(&self, mut entries: Vec<T>) -> Vec<T> {
        let mut rest = &mut entries[..];
        for feature in &self.encoding.features {
            let Some(own) = rest.split_off_mut(..feature.width()) else { break };
            let ordered =
                Vec::from_iter(feature.ordered().into_iter().map(|level| own[level].clone()));
            own[..ordered.len()].clone_from_slice(&ordered);
        }
        entries
    }

    /// The shared directions, each with an entry for each of [`Model::feature_names`]. They are in
    /// standard units, so entries can be compared. There are none unless the representation is
    /// made of directions in the inputs.
    pub fn atoms(&self) -> Vec<Vec<f64>> {
        let atoms = self.representation().map(|(representation, _)| representation.atoms());
        atoms.into_iter().flatten().map(|atom| self.in_order_of_levels(atom)).collect()
    }

    /// The coefficients of the task with this index in [`Model::tasks`] or, for `None`, of the
    /// population. It is an error if the model is not linear in its features, or if each class has
    /// its own: see [`Model::score_coefficients`].
    pub fn coefficients(&self, task: Option<usize>) -> Result<Coefficients, Error> {
        if self.n_scores() > 1 {
            return Err(Unsuited::CoefficientsByClass.into());
        }
        self.score_coefficients(task, 0)
    }

    /// As [`Model::coefficients`], for one of the [`Model::n_scores`] scores.
    pub fn score_coefficients(
        &self,
        task: Option<usize>,
        score: usize,
    ) -> Result<Coefficients, Error> {
        for (what, index, count) in
            [("task", task.unwrap_or(0), self.tasks().len()), ("score", score, self.n_scores())]
        {
            if index >= count {
                return Err(SettingError::Index { what, index, count }.into());
            }
        }
        if let Some(stated) = self.stated() {
            let (intercept, weights) =
                stated.coefficients(task, score).map_err(Unsuited::SlopesByGroup)?;
            return Ok(Coefficients { intercept, weights });
        }
        let found =
            self.is_linear().then(|| self.body.weights(&self.encoding, task, score)).flatten();
        let Weights { mut intercept, weights: standard, scales } =
            found.ok_or(Unsuited::NotLinear(self.settings.model))?;
        let target = self.encoding.target_scale(task.map(|t| self.tasks()[t].as_str()));
        let mut weights = Vec::new();
        for (weight, scale) in standard.iter().zip(scales) {
            intercept = finite(intercept + weight * scale.apply(0.0));
            weights.push(finite(finite(weight * scale.slope()) * target.scale));
        }
        if intercept.is_nan() || weights.iter().any(|weight| weight.is_nan()) {
            return Err(Unsuited::HugeCoefficients.into());
        }
        Ok(Coefficients {
            intercept: target.invert(intercept) + self.encoding.bounds.shift,
            weights: self.in_order_of_levels(weights),
        })
    }
}

/// A name as a formula has it, unless it is a product of plain words and levels.
fn quote_product(name: &str) -> String {
    if name.split([':', '=']).all(|part| quote(part) == part) { name.into() } else { quote(name) }
}
