//! The top level of a model file, of any format.

use std::borrow::Cow;

use mtrl_opt::Learned;
use mtrl_records::{Record, encoding, mixed, related, sparse, stated, time, v1, v2};
use serde::{Deserialize, Serialize};

use super::common;
use crate::body::engines::Body;
use crate::body::zeros::ZerosPart;
use crate::error::FileFault;
use crate::model::{Model, Parts};

/// The newest model-file format, which is the only one that is written.
pub const FORMAT: u64 = 3;

/// `L` is what `learned` holds.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Contents<'a, L> {
    pub format: u64,
    settings: common::Settings,
    fit: common::Fit,
    encoding: encoding::Encoding,
    pub tasks: Cow<'a, [String]>,
    pub rows: Cow<'a, [usize]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    learned: Option<L>,
    #[serde(skip_serializing)]
    shared: Option<v2::Shared>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mixed: Option<mixed::Shared>,
    #[serde(skip_serializing_if = "Option::is_none")]
    trend: Option<mixed::Trend>,
    #[serde(skip_serializing_if = "Option::is_none")]
    findings: Option<common::Findings>,
    #[serde(skip_serializing_if = "Option::is_none")]
    study: Option<stated::Study>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub posteriors: Option<mixed::Posteriors<'a>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    own_levels: Vec<mixed::OwnLevel>,
    #[serde(skip_serializing_if = "Option::is_none")]
    relations: Option<related::Relations>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sparse: Option<sparse::Model>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub zeros: Option<Zeros<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    timeline: Option<time::Timeline>,
    #[serde(skip_serializing)]
    pub checksum: Option<String>,
}

/// The model of extra zeros, under the same keys as the model beside it.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Zeros<'a> {
    mixed: mixed::Shared,
    findings: common::Findings,
    #[serde(skip_serializing_if = "Option::is_none")]
    study: Option<stated::Study>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub posteriors: Option<mixed::Posteriors<'a>>,
    own_levels: Vec<mixed::OwnLevel>,
    #[serde(skip_serializing_if = "Option::is_none")]
    relations: Option<related::Relations>,
}

impl<'a> Zeros<'a> {
    fn of(part: &'a ZerosPart) -> Self {
        let (shared, tasks) = part.model.parts();
        Self {
            mixed: Record::of(shared),
            findings: Record::of(&part.findings),
            study: Record::of(&part.study),
            posteriors: Some(mixed::Posteriors::of(tasks)),
            own_levels: Record::of(&tasks.levels),
            relations: relations_of(&part.model),
        }
    }

    fn restore(self) -> Result<ZerosPart, FileFault> {
        let tasks = self.posteriors.ok_or_else(misfit)?.restore(self.own_levels.restore());
        let model = mixed_model(self.mixed.restore(), tasks, self.relations)?;
        Ok(ZerosPart { model, findings: self.findings.restore(), study: self.study.restore() })
    }
}

impl<'a> Contents<'a, &'a Learned> {
    pub fn of(model: &'a Model) -> Self {
        let (learned, mixed, sparse) = match &model.body {
            Body::Heads(learned) => (Some(&**learned), None, None),
            Body::Mixed(mixed) => (None, Some(mixed.parts()), None),
            Body::Sparse(sparse) => (None, None, Some(Record::of(&**sparse))),
        };
        Self {
            format: FORMAT,
            settings: Record::of(&model.settings),
            fit: Record::of(&model.report),
            encoding: Record::of(&model.encoding),
            tasks: model.tasks().into(),
            rows: model.task_rows().into(),
            learned,
            shared: None,
            mixed: mixed.map(|(shared, _)| Record::of(shared)),
            trend: Record::of(&model.trend),
            findings: (model.findings != Default::default()).then(|| Record::of(&model.findings)),
            study: Record::of(&model.study),
            posteriors: mixed.map(|(_, tasks)| mixed::Posteriors::of(tasks)),
            own_levels: mixed.map_or_else(Vec::new, |(_, tasks)| Record::of(&tasks.levels)),
            relations: model.body.mixed().and_then(relations_of),
            sparse,
            zeros: model.zeros.as_ref().map(Zeros::of),
            timeline: Record::of(&model.timeline),
            checksum: None,
        }
    }
}

/// What the key `learned` may hold.
pub(super) trait IntoBody {
    fn into_body(self, encoding: &mut mtrl_frame::Encoding) -> Result<Body, FileFault>;
}

impl IntoBody for Learned {
    fn into_body(self, _: &mut mtrl_frame::Encoding) -> Result<Body, FileFault> {
        Ok(Body::Heads(self.into()))
    }
}

impl IntoBody for v1::Hierarchical {
    fn into_body(self, encoding: &mut mtrl_frame::Encoding) -> Result<Body, FileFault> {
        let (shared, tasks) =
            encoding.is_sound().then(|| self.migrate(encoding)).flatten().ok_or_else(misfit)?;
        encoding.indexed = true;
        mixed_body(shared, tasks)
    }
}

impl<L: IntoBody> Contents<'_, L> {
    /// Today's model.
    pub fn into_model(self) -> Result<Model, FileFault> {
        let (mut encoding, mut trend) = (self.encoding.restore(), self.trend);
        let body = match (self.learned, self.shared, self.mixed, self.posteriors, self.sparse) {
            (None, None, None, None, Some(sparse)) => Body::Sparse(sparse.restore().into()),
            (Some(learned), None, None, None, None) => learned.into_body(&mut encoding)?,
            (None, None, Some(shared), Some(tasks), None) => Body::Mixed(
                mixed_model(
                    shared.restore(),
                    tasks.restore(self.own_levels.restore()),
                    self.relations,
                )?
                .into(),
            ),
            (None, Some(mut shared), None, Some(tasks), None) => {
                trend = shared.trend.take();
                mixed_body(shared.migrate().ok_or_else(misfit)?, tasks.restore(Vec::new()))?
            }
            _ => {
                return Err(FileFault::damaged(
                    "it must have `learned`, or `sparse`, or `mixed` and `posteriors`",
                ));
            }
        };
        let parts = Parts {
            settings: self.settings.restore(),
            report: self.fit.restore(),
            encoding,
            tasks: self.tasks.into_owned(),
            rows: self.rows.into_owned(),
            body,
            trend: trend.restore(),
            findings: self.findings.restore().unwrap_or_default(),
            study: self.study.restore(),
            zeros: self.zeros.map(Zeros::restore).transpose()?,
            timeline: self.timeline.restore(),
        };
        parts.assemble().map_err(FileFault::damaged)
    }
}

fn misfit() -> FileFault {
    FileFault::damaged("its parts do not fit together")
}

fn mixed_body(
    shared: mtrl_mixed::Shared,
    tasks: mtrl_mixed::TaskArrays,
) -> Result<Body, FileFault> {
    Ok(Body::Mixed(mixed_model(shared, tasks, None)?.into()))
}

fn mixed_model(
    shared: mtrl_mixed::Shared,
    tasks: mtrl_mixed::TaskArrays,
    relations: Option<related::Relations>,
) -> Result<mtrl_mixed::Model, FileFault> {
    let mut model = mtrl_mixed::Model::from_parts(shared, tasks).map_err(FileFault::damaged)?;
    relations
        .map_or(Ok(()), |own| model.relate(own.restore().into()))
        .map_err(FileFault::damaged)?;
    Ok(model)
}

fn relations_of(model: &mtrl_mixed::Model) -> Option<related::Relations> {
    model.relations().map(|own| Record::of(own.0))
}
