//! Fits a mixed model as a formula states it: no effect is shrunk, no variance has a prior, and no term is
//! added or dropped.
//!
//! ```
//! use mtrl_data::{Matrix, Tasks};
//! use mtrl_exact::{Method, Problem, fit};
//! use mtrl_family::{Gaussian, Likelihood};
//! use mtrl_spec::*;
//!
//! // Three batches of two yields each, and the model y ~ 1 + (1 | batch).
//! let tasks = Tasks::new(Matrix::zeros(6, 1), vec![1.0, 3.0, 6.0, 8.0, 11.0, 13.0], &[2, 2, 2])?;
//! let mut spec = Spec::new(Response::new(Likelihood::Gaussian(Gaussian::default()), None, &tasks)?, 1);
//! spec.fixed.push(FixedTerm::new(Block::Constant, Variance::fixed(Variance::FLAT)));
//! spec.random.push(RandomTerm::correlated(Grouping::Task, vec![Block::Constant], 1));
//!
//! // The analysis of variance gives the batches a variance of (50 − 2) / 2, on two degrees of freedom.
//! let found = fit(&Problem::new(&tasks, &spec, Method::Reml))?;
//! assert!((found.components[0].covariance[(0, 0)] - 24.0).abs() < 0.01);
//! assert!((found.inference.estimate(&[1.0]).freedom - 2.0).abs() < 0.05);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The likelihood is exact for normal noise. For other families it is found by adaptive quadrature if there is
//! one grouping with one or two effects a level, and otherwise by Laplace's method. The crate knows no names.
//! Work is spread over the current rayon pool, and results do not depend on its size.

mod design;
mod deviance;
mod error;
mod fit;
mod newton;
mod optimum;
mod problem;
mod results;
mod system;

pub use design::layout::FixedColumn;
pub use error::Error;
pub use fit::{Fit, fit};
pub use problem::{Method, Problem};
pub use results::components::Component;
pub use results::inference::{Inference, Test, type_three};
pub use results::levels::LevelEffects;
pub use results::residuals::{Residuals, VarianceParts};
