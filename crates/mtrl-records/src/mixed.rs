//! The records of a mixed model. Those of its blocks, its derived cells and its tasks are as in format 2.

use std::borrow::Cow;

use mtrl_family::{Likelihood, Origin};
use mtrl_linalg::Matrix;
use mtrl_trees::{Bins, Tree};
use serde::{Deserialize, Serialize};

use crate::{Record, record};

record! {
    pub struct Shared for mtrl_mixed::Shared {
        spec: Spec,
        means: Vec<SharedMean>,
        spreads: Vec<Spread>,
        population_means: Vec<f64>,
        task_freedom: f64,
        noise_freedom: f64,
        importances: Vec<f64>,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")] has_outliers: bool,
        #[serde(skip_serializing_if = "Option::is_none")] calibration: Option<Calibration>,
        #[serde(skip_serializing_if = "Option::is_none")] newcomer: Option<Newcomer>,
    }
}

record! {
    pub struct Spec for mtrl_spec::Spec {
        response: Response,
        inputs: Inputs,
        fixed: Vec<FixedTerm>,
        random: Vec<RandomTerm>,
    }
}

record! {
    pub struct Response for mtrl_spec::Response {
        likelihood: Likelihood,
        #[serde(skip_serializing_if = "Option::is_none")] size_input: Option<usize>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")] offsets: Vec<Part>,
        unit_weight: f64,
        origin: ScoreOrigin,
        #[serde(skip_serializing_if = "Option::is_none")] task_noise: Option<TaskNoise>,
    }
}

record! {
    pub struct Inputs for mtrl_spec::Inputs {
        count: usize,
        within_tasks: Vec<usize>,
        fills: Vec<Fill>,
        #[serde(skip_serializing_if = "Option::is_none")] kernel: Option<Box<Kernel>>,
        #[serde(skip_serializing_if = "Option::is_none")] forest: Option<Box<Forest>>,
    }
}

record! {
    pub struct FixedTerm for mtrl_spec::FixedTerm {
        block: Block,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")] is_task_mean: bool,
        variance: Variance,
        #[serde(skip)] score: Option<usize>,
    }
}

record! {
    pub struct RandomTerm for mtrl_spec::RandomTerm {
        grouping: Grouping,
        blocks: Vec<Block>,
        covariance: Covariance,
        #[serde(skip)] score: Option<usize>,
    }
}

record! {
    pub enum Block for mtrl_spec::Block {
        Constant,
        Line { input: usize, centre: f64, slope: f64 },
        Levels { input: usize, first: usize, shares: Vec<f64> },
        Blank { input: usize },
        Curve { input: usize, knots: Vec<f64>, means: Vec<f64> },
        Span { first: usize, count: usize },
        Lines { inputs: Vec<usize>, centres: Vec<f64>, slopes: Vec<f64> },
        Sum(products: Vec<Product>),
        Mixture { inputs: Vec<usize>, centres: Vec<f64>, weights: Matrix },
    }
}

record! {
    pub struct Kernel for mtrl_spec::Kernel {
        columns: Vec<KernelColumn>,
        landmarks: Matrix,
        means: Vec<f64>,
        projection: Matrix,
    }
}

record! {
    pub struct SharedMean for mtrl_mixed::SharedMean {
        dense: Vec<f64>,
        root: Vec<f64>,
        #[serde(rename = "indexed")] sparse: Vec<Vec<f64>>,
        #[serde(rename = "indexed_variances")] sparse_variances: Vec<Vec<f32>>,
        task_means_variance: f64,
    }
}

record! {
    pub struct TaskNoise for mtrl_spec::TaskNoise {
        scale: f64,
        freedom: f64,
        #[serde(rename = "reach")] role: NoiseRole,
        #[serde(skip_serializing_if = "Option::is_none")] ceiling: Option<f64>,
    }
}

record! {
    pub struct Calibration for mtrl_mixed::Calibration {
        shift: f64,
        slope: f64,
        variance_share: f64,
        spread: f64,
    }
}

record! {
    pub struct Answer for mtrl_mixed::Answer {
        question: usize,
        estimate: Estimate,
        common_variance: f64,
        confounding: f64,
    }
}

record! {
    pub struct Newcomer for mtrl_mixed::Newcomer {
        likelihood: Likelihood,
        levels: Vec<LevelMeans>,
        blocks: Vec<Block>,
        weights: Matrix,
        forest: Option<Box<Forest>>,
        ceiling: Option<f64>,
        doubt: Doubt,
        hand_over: Option<HandOver>,
    }
}

record! { pub struct OwnLevel for mtrl_mixed::OwnLevel { task: usize, level: NewLevel, effects: Vec<LevelEffect>, } }
record! { pub struct NewLevel for mtrl_mixed::NewLevel { term: usize, key: u32, } }
record! { pub struct LevelEffect for mtrl_mixed::LevelEffect { mean: f64, variance: f64, slopes: Vec<f64>, } }
record! { pub struct Doubt for mtrl_mixed::Doubt { shift: f64, variance_share: f64, } }
record! { pub struct HandOver for mtrl_mixed::HandOver { first_task: usize, unexplained: f64, } }
record! { pub struct LevelMeans for mtrl_mixed::LevelMeans { input: usize, values: Matrix, } }
record! { pub struct Estimate for mtrl_mixed::Estimate { value: f64, standard_error: f64, freedom: f64, } }
record! { pub struct Answers for mtrl_mixed::Answers { answers: Vec<Answer>, correlations: Option<Matrix>, } }

record! { pub enum Grouping for mtrl_spec::Grouping { Population, Task, Category { input: usize, levels: usize }, } }
record! {
    pub enum Covariance for mtrl_spec::Covariance {
        Scalar(variance: Variance),
        Factor(factor: Factor),
        Correlated(covariance: Correlated),
    }
}

record! {
    pub enum Part for mtrl_spec::Part {
        Number { input: usize, mean: f64 },
        Level { input: usize, level: usize, share: f64 },
        Knot(knot: Knot),
    }
}

record! { pub struct Knot for mtrl_spec::Knot { input: usize, before: Option<f64>, at: Option<f64>, after: Option<f64>, steps: Steps, phi: f64, } }
record! { pub struct Steps for mtrl_spec::Steps { length: f64, are_whole: bool, } }

record! { pub struct Product for mtrl_spec::Product { factor: f64, parts: Vec<Part>, } }
record! { pub struct Correlated for mtrl_spec::Correlated { rank: usize, loadings: Matrix, } }
record! { pub struct Factor for mtrl_spec::Factor { atoms: Matrix, uncertainty: Vec<f64>, } }
record! { pub struct ScoreOrigin for Origin { centre: f64, unit: f64, } }
record! { pub enum NoiseRole for mtrl_spec::NoiseRole { Noise, Intervals, } }
record! { pub struct Fill for mtrl_spec::Fill { input: usize, centre: f64, cells: f64, } }
record! { pub struct KernelColumn for mtrl_spec::KernelColumn { input: usize, centre: f64, slope: f64, } }
record! { pub struct Forest for mtrl_spec::Forest { bins: Bins, trees: Vec<Vec<Tree>>, } }
record! { pub struct Spread for mtrl_mixed::Spread { variance: f64, freedom: f64, } }
record! { pub enum Trend for mtrl_auto::Trend { Own, Shared, Level, } }

/// A fitted model has no more use for a variance's prior.
#[derive(Serialize, Deserialize)]
pub struct Variance(f64);

impl Record for Variance {
    type Live = mtrl_spec::Variance;

    fn of(variance: &Self::Live) -> Self {
        Self(variance.value)
    }

    fn restore(self) -> Self::Live {
        Self::Live::fixed(self.0)
    }
}

/// The tasks' arrays, which are too large to copy.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Posteriors<'a> {
    pub rows: Cow<'a, [u32]>,
    pub heads: Cow<'a, [f64]>,
    pub roots: Cow<'a, [f32]>,
    pub reliances: Cow<'a, [f32]>,
    pub means: Cow<'a, [f64]>,
    pub fills: Cow<'a, [f64]>,
    pub residuals: Cow<'a, [f64]>,
}

impl<'a> Posteriors<'a> {
    pub fn of(arrays: &'a mtrl_mixed::TaskArrays) -> Self {
        Self {
            rows: Cow::Borrowed(&arrays.rows),
            heads: Cow::Borrowed(&arrays.heads),
            roots: Cow::Borrowed(&arrays.roots),
            reliances: Cow::Borrowed(&arrays.reliances),
            means: Cow::Borrowed(&arrays.means),
            fills: Cow::Borrowed(&arrays.fills),
            residuals: Cow::Borrowed(&arrays.residuals),
        }
    }

    pub fn restore(self, levels: Vec<mtrl_mixed::OwnLevel>) -> mtrl_mixed::TaskArrays {
        mtrl_mixed::TaskArrays {
            rows: self.rows.into_owned(),
            heads: self.heads.into_owned(),
            roots: self.roots.into_owned(),
            reliances: self.reliances.into_owned(),
            means: self.means.into_owned(),
            fills: self.fills.into_owned(),
            residuals: self.residuals.into_owned(),
            levels,
        }
    }
}
