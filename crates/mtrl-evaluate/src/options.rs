//! Which models to compare, and how.

use mtrl_model::{Family, LossKind, Setting, SettingError, Settings};

use crate::error::Error;

const MOST_FOLDS: usize = 100;

/// What to compare.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct EvaluateOptions {
    /// The families to compare; if empty, that of `settings`. `independent` and `pooled` take part
    /// whether named or not. The verdict is on the first other family, or else on `pooled`.
    pub models: Vec<Family>,
    /// Each setting goes to those of `models` that use it, and one that none uses is an error. A
    /// baseline that is not named tunes its own penalties. The seed also deals the folds.
    pub settings: Settings,
    /// The number of folds, of rows and of tasks alike: 2 to 100, and 3 by default.
    pub folds: usize,
}

impl Default for EvaluateOptions {
    fn default() -> Self {
        Self { models: Vec::new(), settings: Settings::default(), folds: 3 }
    }
}

impl EvaluateOptions {
    /// The default model against the baselines, on three folds.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets [`models`](#structfield.models).
    pub fn models(mut self, models: impl IntoIterator<Item = Family>) -> Self {
        self.models = models.into_iter().collect();
        self
    }

    /// Sets [`settings`](#structfield.settings).
    pub fn settings(mut self, settings: Settings) -> Self {
        self.settings = settings;
        self
    }

    /// Sets [`folds`](#structfield.folds).
    pub fn folds(mut self, folds: usize) -> Self {
        self.folds = folds;
        self
    }

    /// Checks everything that can be checked without data.
    pub fn validate(&self) -> Result<(), Error> {
        self.each_model().map(drop)
    }

    /// The settings of `independent`, of `pooled`, and then of each other model.
    pub(crate) fn each_model(&self) -> Result<Vec<Settings>, Error> {
        if !(2..=MOST_FOLDS).contains(&self.folds) {
            let (value, allowed) = (self.folds.to_string(), format!("from 2 to {MOST_FOLDS}"));
            return Err(SettingError::Range { flag: "folds", value, allowed }.into());
        }
        let named = if self.models.is_empty() { &[self.settings.model] } else { &self.models[..] };
        // What no named model uses is left in, so that `Settings::validate` refuses it.
        let unused = |setting: Setting| !named.iter().any(|model| model.takes(setting));
        let mut all: Vec<Settings> = Vec::new();
        for &model in [Family::Independent, Family::Pooled].iter().chain(named) {
            if all.iter().any(|settings| settings.model == model) {
                continue;
            }
            let mut own = self.settings.clone().model(model);
            if named.contains(&model) {
                own.sift(|setting| model.takes(setting) || unused(setting));
            } else {
                own.sift(|setting| setting == Setting::Margin);
                if own.loss == Some(LossKind::TruncatedHinge) {
                    own.loss = Some(LossKind::Hinge);
                }
            }
            own.validate()?;
            all.push(own);
        }
        Ok(all)
    }
}
