//! Generalised linear mixed models with a learned dictionary, for many small tasks.
//!
//! For a row x of task t, the target follows a [`Likelihood`] around
//!
//! ```text
//! score = θᵀφ(x) + ⟨head_t, h(x)⟩,   head_t ~ N(0, I)
//! ```
//!
//! The shared mean θ holds the fixed effects, and the effects of categories with any number of
//! levels. The features h are an intercept, the columns whose slopes vary between tasks, and those
//! of a learned dictionary. [`fit`] learns it all from the marginal likelihood.
//!
//! ```
//! use mtrl_data::{Environment, EnvironmentKind};
//! use mtrl_mixed::{Gaussian, Input, Likelihood, Settings};
//!
//! let tasks = Environment::new(EnvironmentKind::Linear, 10, 2, 0.3, 0)?.sample(0..100, 12, 0)?;
//! let settings = Settings::new(vec![Input::Number; 10]);
//! let fit = mtrl_mixed::fit(&tasks, Likelihood::Gaussian(Gaussian::default()), &settings, &|| true)?;
//! assert!(fit.report.converged && fit.model.rank() == 2);
//!
//! let mut predictor = fit.model.predictor();
//! let score = predictor.forecast(Some(0), tasks.rows().row(0))[0];
//! assert!((score.mean - tasks.targets()[0]).abs() < 1.0 && score.variance < 0.1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The crate knows no column names and no files. Work is spread over the current rayon pool, and
//! results do not depend on its size.

mod accelerate;
mod atoms;
mod codes;
mod design;
mod diagnose;
mod drift;
mod error;
mod evidence;
mod expansion;
mod features;
mod fill;
mod finish;
mod fit;
mod flexible;
mod handover;
mod heads;
mod importance;
mod index;
mod layout;
mod levels;
mod likelihood;
mod mean;
mod model;
mod noise;
mod normal;
mod pace;
mod posterior;
mod predict;
mod prior;
mod probe;
mod problem;
mod quadrature;
mod report;
mod sample;
mod search;
mod select;
mod settings;
mod sites;
mod spares;
mod start;
mod state;
mod step;
mod store;
mod summary;
mod trapezoid;
mod update;
mod variances;

pub use diagnose::Diagnostics;
pub use error::Error;
pub use fit::fit;
pub use flexible::{Order, Used, boosting_folds, fit_flexible};
pub use likelihood::*;
pub use model::{Model, Shared};
pub use normal::Normal;
pub use predict::Predictor;
pub use report::{Fit, Report};
pub use sample::Observer;
pub use settings::{BLANK, Input, Settings, Sharing, Trend, UNSEEN};
pub use store::TaskArrays;
pub use summary::{Contrast, Estimate, Linear};
