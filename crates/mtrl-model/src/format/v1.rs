//! Format 1, frozen. Nothing here may change: these structs are what released files hold, whatever
//! becomes of the types that a model is made of. `learned` is frozen by `mtrl-opt`'s own promise.

use std::borrow::Cow;

use mtrl_opt::Learned;
use serde::{Deserialize, Serialize};

use crate::body::Body;
use crate::model::Parts;
use crate::{Model, encode, scale, target};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Contents<'a> {
    format: u64,
    settings: Settings,
    fit: Fit,
    encoding: Encoding<'a>,
    tasks: Cow<'a, [String]>,
    rows: Cow<'a, [usize]>,
    learned: Cow<'a, Learned>,
    #[serde(default, skip_serializing)]
    pub checksum: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    #[serde(default = "hierarchical")]
    model: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    loss: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rank: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    penalty: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    shared_penalty: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    head_norm: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    intercept_penalty: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    margin: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    constraint: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    activation: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    solver: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    layers: Option<Vec<usize>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bandwidth: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    landmarks: Option<usize>,
    #[serde(default = "yes")]
    intercept: bool,
    #[serde(default = "yes")]
    standardize: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    tolerance: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_iterations: Option<usize>,
    #[serde(default)]
    seed: u64,
}

fn hierarchical() -> String {
    "hierarchical".into()
}

fn yes() -> bool {
    true
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Fit {
    objective: f64,
    iterations: usize,
    converged: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    duality_gap: Option<f64>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Encoding<'a> {
    columns: Columns,
    features: Vec<Feature<'a>>,
    target: Target,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Columns {
    task: Option<String>,
    target: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    targets: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    weight: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    time: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    group: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Feature<'a> {
    name: Cow<'a, str>,
    #[serde(default, skip_serializing_if = "<[String]>::is_empty")]
    levels: Cow<'a, [String]>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    blank: bool,
    scales: Vec<Scale>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Scale {
    mean: f64,
    center: f64,
    scale: f64,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum Target {
    Number(Scale),
    Classes { negative: String, positive: String },
}

impl<'a> Contents<'a> {
    /// The model in format 1, if that can hold it.
    pub fn of(model: &'a Model) -> Option<Self> {
        let Body::Heads(learned) = &model.body else { return None };
        let crate::FitReport { objective, iterations, converged, duality_gap } = model.report;
        Some(Self {
            format: 1,
            settings: Settings::of(&model.settings)?,
            fit: Fit { objective, iterations, converged, duality_gap },
            encoding: Encoding::of(&model.encoding)?,
            tasks: model.tasks().into(),
            rows: model.task_rows().into(),
            learned: Cow::Borrowed(learned),
            checksum: None,
        })
    }

    pub fn into_parts(self) -> Result<Parts, String> {
        let Fit { objective, iterations, converged, duality_gap } = self.fit;
        Ok(Parts {
            settings: self.settings.restore().map_err(|error| error.to_string())?,
            report: crate::FitReport { objective, iterations, converged, duality_gap },
            encoding: self.encoding.restore(),
            tasks: self.tasks.into_owned(),
            rows: self.rows.into_owned(),
            body: Body::Heads(self.learned.into_owned().into()),
        })
    }
}

impl Settings {
    fn of(settings: &crate::Settings) -> Option<Self> {
        let crate::Settings {
            model,
            loss,
            rank,
            penalty,
            shared_penalty,
            head_norm,
            intercept_penalty,
            margin,
            constraint,
            activation,
            solver,
            layers,
            bandwidth,
            landmarks,
            slopes: None,
            intercept,
            standardize,
            tolerance,
            max_iterations,
            seed,
        } = settings.clone()
        else {
            return None;
        };
        Some(Self {
            model: model.to_string(),
            loss: loss.map(|own| own.to_string()),
            constraint: constraint.map(|own| own.to_string()),
            activation: activation.map(|own| own.to_string()),
            solver: solver.map(|own| own.to_string()),
            rank,
            penalty,
            shared_penalty,
            head_norm,
            intercept_penalty,
            margin,
            layers,
            bandwidth,
            landmarks,
            intercept,
            standardize,
            tolerance,
            max_iterations,
            seed,
        })
    }

    fn restore(self) -> Result<crate::Settings, crate::Error> {
        Ok(crate::Settings {
            model: self.model.parse()?,
            loss: self.loss.map(|name| name.parse()).transpose()?,
            constraint: self.constraint.map(|name| name.parse()).transpose()?,
            activation: self.activation.map(|name| name.parse()).transpose()?,
            solver: self.solver.map(|name| name.parse()).transpose()?,
            rank: self.rank,
            penalty: self.penalty,
            shared_penalty: self.shared_penalty,
            head_norm: self.head_norm,
            intercept_penalty: self.intercept_penalty,
            margin: self.margin,
            layers: self.layers,
            bandwidth: self.bandwidth,
            landmarks: self.landmarks,
            intercept: self.intercept,
            standardize: self.standardize,
            tolerance: self.tolerance,
            max_iterations: self.max_iterations,
            seed: self.seed,
            ..Default::default()
        })
    }
}

impl<'a> Encoding<'a> {
    fn of(encoding: &'a encode::Encoding) -> Option<Self> {
        let encode::Encoding { columns, features, target, units, indexed: false } = encoding else {
            return None;
        };
        let feature = |feature: &'a encode::Feature| {
            let encode::Feature { name, levels, blank, scales, date: None, range: None, factors } =
                feature
            else {
                return None;
            };
            let scales = scales.iter().copied().map(Scale::of).collect();
            factors.is_empty().then_some(Feature {
                name: name.into(),
                levels: levels.into(),
                blank: *blank,
                scales,
            })
        };
        let target = match target.clone() {
            target::Target::Number(scale) if units.is_empty() => Target::Number(Scale::of(scale)),
            target::Target::Classes { negative, positive } => {
                Target::Classes { negative, positive }
            }
            _ => return None,
        };
        let crate::Roles { task, target: name, targets, weight, time, group, .. } = columns.clone();
        let columns =
            Columns { task: Some(task), target: Some(name), targets, weight, time, group };
        Some(Self {
            columns,
            features: features.iter().map(feature).collect::<Option<_>>()?,
            target,
        })
    }

    fn restore(self) -> encode::Encoding {
        let Columns { task, target, targets, weight, time, group } = self.columns;
        let (task, target) =
            (task.unwrap_or_else(|| "task".into()), target.unwrap_or_else(|| "y".into()));
        let feature = |feature: Feature<'_>| encode::Feature {
            name: feature.name.into_owned(),
            levels: feature.levels.into_owned(),
            blank: feature.blank,
            scales: feature.scales.into_iter().map(Scale::restore).collect(),
            ..Default::default()
        };
        encode::Encoding {
            columns: crate::Roles {
                task,
                target,
                targets,
                weight,
                time,
                group,
                ..Default::default()
            },
            features: self.features.into_iter().map(feature).collect(),
            target: match self.target {
                Target::Number(scale) => target::Target::Number(scale.restore()),
                Target::Classes { negative, positive } => {
                    target::Target::Classes { negative, positive }
                }
            },
            units: Default::default(),
            indexed: false,
        }
    }
}

impl Scale {
    fn of(scale::Scale { mean, center, scale }: scale::Scale) -> Self {
        Self { mean, center, scale }
    }

    fn restore(self) -> scale::Scale {
        scale::Scale { mean: self.mean, center: self.center, scale: self.scale }
    }
}
