//! Format 2, which is made of the types that a model has today. Before one of them changes its
//! serialised form, freeze this format as format 1 is.

use std::borrow::Cow;

use mtrl_mixed::{Shared, TaskArrays};
use mtrl_opt::Learned;
use serde::{Deserialize, Serialize};

use crate::body::Body;
use crate::encode::Encoding;
use crate::model::Parts;
use crate::{FitReport, Model, Settings};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Contents<'a> {
    pub format: u64,
    settings: Cow<'a, Settings>,
    fit: Cow<'a, FitReport>,
    encoding: Cow<'a, Encoding>,
    pub tasks: Cow<'a, [String]>,
    pub rows: Cow<'a, [usize]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    learned: Option<Cow<'a, Learned>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    shared: Option<Cow<'a, Shared>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub posteriors: Option<Cow<'a, TaskArrays>>,
    #[serde(default, skip_serializing)]
    pub checksum: Option<String>,
}

impl<'a> Contents<'a> {
    pub fn of(model: &'a Model) -> Self {
        let (learned, mixed) = match &model.body {
            Body::Heads(learned) => (Some(Cow::Borrowed(&**learned)), None),
            Body::Mixed(mixed, _) => (None, Some(mixed.parts())),
        };
        Self {
            format: 2,
            settings: Cow::Borrowed(&model.settings),
            fit: Cow::Borrowed(&model.report),
            encoding: Cow::Borrowed(&model.encoding),
            tasks: model.tasks().into(),
            rows: model.task_rows().into(),
            learned,
            shared: mixed.map(|parts| Cow::Borrowed(parts.0)),
            posteriors: mixed.map(|parts| Cow::Borrowed(parts.1)),
            checksum: None,
        }
    }

    pub fn into_parts(self) -> Result<Parts, String> {
        let body = match (self.learned, self.shared, self.posteriors) {
            (Some(learned), None, None) => Body::Heads(learned.into_owned().into()),
            (None, Some(shared), Some(posteriors)) => {
                let model =
                    mtrl_mixed::Model::from_parts(shared.into_owned(), posteriors.into_owned());
                Body::mixed(model.map_err(|error| error.to_string())?)
            }
            _ => return Err("it must have either `learned`, or `shared` and `posteriors`".into()),
        };
        Ok(Parts {
            settings: self.settings.into_owned(),
            report: self.fit.into_owned(),
            encoding: self.encoding.into_owned(),
            tasks: self.tasks.into_owned(),
            rows: self.rows.into_owned(),
            body,
        })
    }
}
