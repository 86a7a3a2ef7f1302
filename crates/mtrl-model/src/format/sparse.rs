//! The records of a model of sparse rows.

use mtrl_linalg::Matrix;

use super::mixed::Response;
use super::record::{Record, record};

record! {
    struct Model for mtrl_sparse::Model {
        response: Response,
        variances: Variances,
        scales: Vec<f64>,
        intercept: Vec<f64>,
        weights: Matrix,
        heads: Vec<Head>,
    }
}

record! { struct Variances for mtrl_sparse::Variances { task_intercepts: f64, shared: f64, own: f64, } }
record! { struct Head for mtrl_sparse::Head { intercept: Vec<f64>, columns: Vec<u32>, weights: Vec<f32>, } }
