//! The records of an encoding, which every format has. A later format may add an optional key to one of them, but no key
//! ever changes its name or its meaning.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Record, record};

record! {
    pub struct Encoding for mtrl_frame::Encoding {
        columns: Columns,
        features: Vec<Feature>,
        target: Target,
        #[serde(default, skip_serializing_if = "Bounds::is_open")] bounds: Bounds,
        #[serde(default, skip_serializing_if = "BTreeMap::is_empty")] units: BTreeMap<String, Scale>,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")] indexed: bool,
        #[serde(default, skip_serializing_if = "Vec::is_empty")] derived: Vec<Derived>,
        #[serde(skip_serializing_if = "Option::is_none")] sparse_width: Option<usize>,
    }
}

record! {
    pub struct Feature for mtrl_frame::Feature {
        name: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")] levels: Vec<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")] order: Vec<usize>,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")] blank: bool,
        scales: Vec<Scale>,
        #[serde(skip_serializing_if = "Option::is_none")] date: Option<DateOrder>,
        #[serde(skip_serializing_if = "Option::is_none")] range: Option<[f64; 2]>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")] factors: Vec<Factor>,
    }
}

record! { #[derive(Default)] pub struct Bounds for mtrl_frame::Bounds { floor: Option<f64>, ceiling: Option<f64>, shift: f64, } }

impl Bounds {
    fn is_open(&self) -> bool {
        self.floor.is_none() && self.ceiling.is_none()
    }
}

record! { pub struct Derived for mtrl_frame::Derived { name: String, expression: String, } }
record! { pub struct Scale for mtrl_frame::Scale { mean: f64, center: f64, scale: f64, } }
record! { pub struct Factor for mtrl_frame::Factor { column: String, role: Role, } }
record! { pub enum Role for mtrl_frame::Role { Number, Date(order: DateOrder), Level(level: String), Category, } }
record! { pub enum DateOrder for mtrl_frame::DateOrder { Year, Day, Month, } }

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Columns {
    task: String,
    target: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    targets: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    weight: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    time: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    group: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    exposure: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    trials: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    formula: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    zeros_formula: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    frequency: Option<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    reference: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    missing: Vec<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    codes: BTreeMap<String, Vec<String>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    literal: Vec<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    keep_repeats: bool,
}

impl Record for Columns {
    type Live = mtrl_frame::Roles;

    fn of(roles: &Self::Live) -> Self {
        let mtrl_frame::Roles {
            task,
            target,
            targets,
            weight,
            time,
            group,
            exposure,
            trials,
            formula,
            zeros_formula,
            frequency,
            reference,
            missing,
            codes,
            literal,
            keep_repeats,
            ..
        } = roles.clone();
        Self {
            task,
            target,
            targets,
            weight,
            time,
            group,
            exposure,
            trials,
            formula,
            zeros_formula,
            frequency,
            reference,
            missing,
            codes,
            literal,
            keep_repeats,
        }
    }

    fn restore(self) -> Self::Live {
        let mut roles = Self::Live::new().task(self.task).target(self.target).targets(self.targets);
        (roles.weight, roles.time, roles.group) = (self.weight, self.time, self.group);
        (roles.exposure, roles.trials, roles.frequency) =
            (self.exposure, self.trials, self.frequency);
        (roles.formula, roles.reference) = (self.formula, self.reference);
        (roles.codes, roles.zeros_formula) = (self.codes, self.zeros_formula);
        roles.missing(self.missing).literal(self.literal).keep_repeats(self.keep_repeats)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Target {
    Number(Scale),
    Plain,
    Classes { negative: String, positive: String },
    Count,
    Successes { share: bool },
    Answers { failure: String, success: String },
    Many { classes: Vec<String> },
}

impl Record for Target {
    type Live = mtrl_frame::Target;

    fn of(target: &Self::Live) -> Self {
        use mtrl_frame::Target as Live;
        match target {
            Live::Number(scale) => Self::Number(Scale::of(scale)),
            Live::Classes { classes, is_signed: true } => {
                Self::Classes { negative: classes[0].clone(), positive: classes[1].clone() }
            }
            Live::Classes { classes, is_signed: false } => Self::Many { classes: classes.clone() },
            Live::Plain => Self::Plain,
            Live::Count => Self::Count,
            Live::Answers { words } => {
                Self::Answers { failure: words[0].clone(), success: words[1].clone() }
            }
            Live::Successes { share } => Self::Successes { share: *share },
        }
    }

    fn restore(self) -> Self::Live {
        match self {
            Self::Number(scale) => Self::Live::Number(scale.restore()),
            Self::Classes { negative, positive } => {
                Self::Live::Classes { classes: vec![negative, positive], is_signed: true }
            }
            Self::Many { classes } => Self::Live::Classes { classes, is_signed: false },
            Self::Plain => Self::Live::Plain,
            Self::Count => Self::Live::Count,
            Self::Answers { failure, success } => {
                Self::Live::Answers { words: vec![failure, success] }
            }
            Self::Successes { share } => Self::Live::Successes { share },
        }
    }
}
