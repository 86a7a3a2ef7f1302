//! The records of a prior on heads that is not normal.

use mtrl_linalg::Matrix;

use crate::{Record, record};

record! {
    pub struct Prior for mtrl_related::Prior {
        components: Vec<Component>,
        centres: Matrix,
        doubts: Matrix,
        variances: Vec<f64>,
        precision: f64,
        freedom: Option<f64>,
    }
}

record! { pub struct Relations for mtrl_related::Relations { prior: Prior, field: Option<Field>, } }
record! { pub struct Component for mtrl_related::Component { weight: f64, centre: usize, scale: f64, } }
record! { pub struct Field for mtrl_related::Field { graph: Graph, strength: f64, own_share: f64, } }
record! { pub struct Graph for mtrl_related::Graph { from: Vec<u32>, to: Vec<u32>, weights: Vec<f32>, } }
