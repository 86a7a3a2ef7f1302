//! The records of a model of sparse rows.

use mtrl_linalg::Matrix;

use crate::mixed::Response;
use crate::{Record, record};

record! {
    pub struct Model for mtrl_sparse::Model {
        response: Response,
        variances: Variances,
        scales: Vec<f64>,
        intercept: Vec<f64>,
        weights: Matrix,
        heads: Vec<Head>,
    }
}

record! { pub struct Variances for mtrl_sparse::Variances { task_intercepts: f64, shared: f64, own: f64, } }
record! { pub struct Head for mtrl_sparse::Head { intercept: Vec<f64>, columns: Vec<u32>, weights: Vec<f32>, } }
