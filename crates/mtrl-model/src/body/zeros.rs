//! The model of a target's extra zeros, which stands beside a model's body.

use mtrl_family::LossKind;
use mtrl_frame::{Bounds, Target};
use mtrl_stated::Study;
use mtrl_zeros::Pair;

use super::engines::Body;
use super::questions::Findings;
use crate::model::Model;
use crate::settings::values::Settings;

/// The fields are as a [`Model`]'s own.
#[derive(Debug, Clone)]
pub(crate) struct ZerosPart {
    pub model: mtrl_mixed::Model,
    pub findings: Findings,
    pub study: Option<Study>,
}

impl ZerosPart {
    /// It and the model of sizes in `body`.
    pub fn beside<'a>(&'a self, body: &'a Body) -> Option<Pair<'a>> {
        Some(Pair { sizes: body.mixed()?, zeros: &self.model })
    }
}

impl Model {
    /// The model of extra zeros as a classifier of its own, with its effects, its coefficients and its probabilities.
    pub fn zeros(&self) -> Option<Self> {
        let ZerosPart { model, findings, study } = self.zeros.clone()?;
        let mut encoding = self.encoding.clone();
        encoding.target =
            Target::Classes { classes: vec!["other".into(), "zero".into()], is_signed: true };
        encoding.bounds = Bounds::default();
        Some(Self {
            settings: Settings {
                loss: Some(LossKind::Logistic),
                zeros: false,
                hurdle: false,
                ..self.settings.clone()
            },
            report: self.report.clone(),
            encoding,
            tasks: self.tasks.clone(),
            rows: self.rows.clone(),
            body: Body::Mixed(model.into()),
            trend: None,
            findings,
            study,
            zeros: None,
            timeline: None,
        })
    }

    pub(crate) fn pair(&self) -> Option<Pair<'_>> {
        self.zeros.as_ref()?.beside(&self.body)
    }
}
