//! Fits a mixed model as it is stated, for many small tasks.
//!
//! A [`Spec`](mtrl_spec::Spec) states the model. [`fit`] integrates out its effects, and learns its
//! variances, its atoms and its likelihood's parameters from the marginal likelihood.
//!
//! ```
//! use mtrl_data::{Environment, EnvironmentKind};
//! use mtrl_family::{Gaussian, Likelihood};
//! use mtrl_spec::*;
//!
//! // Every task has its own slope on one input.
//! let tasks = Environment::new(EnvironmentKind::Linear, 1, 1, 0.3, 0)?.sample(0..100, 12, 0)?;
//! let mut spec = Spec::new(Response::new(Likelihood::Gaussian(Gaussian::default()), None, &tasks)?, 1);
//! let line = Block::Line { input: 0, centre: 0.0, slope: 1.0 };
//! spec.fixed.push(FixedTerm::new(line.clone(), Variance::fixed(Variance::FLAT)));
//! spec.random.push(RandomTerm::scalar(Grouping::Task, line, Variance::learned(0.1, Pool::Alone)));
//!
//! let fit = mtrl_mixed::fit(&tasks, spec, Default::default(), &|| true)?;
//! let noise = fit.model.likelihood().noise_deviation().ok_or("the noise is Gaussian")?;
//! assert!(fit.report.converged && (noise - 0.3).abs() < 0.02);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The crate holds no rule of choice. A [`Fitter`] reports the evidence for terms that a model has or
//! lacks, and a [`Policy`] may amend the model between sweeps; `mtrl-auto` has such policies. Work is
//! spread over the current rayon pool, and results do not depend on its size.

mod effects;
mod error;
mod fitter;
mod learn;
mod model;
mod posterior;
mod rows;
mod scores;

pub use error::Error;
pub use fitter::state::{Fitter, Stopping};
pub use fitter::step::{Step, VarianceStep};
pub use fitter::sweep::{AsStated, Policy, Run, fit};
pub use learn::atoms::AtomMerit;
pub use learn::progress::Stage;
pub use model::calibration::Calibration;
pub use model::contrast::{Contrast, Population};
pub use model::diagnose::Diagnostics;
pub use model::fitted::{Model, Shared, SharedMean, Spread};
pub use model::newcomer::{Doubt, HandOver, LevelMeans, Newcomer};
pub use model::predict::Predictor;
pub use model::question::{Answer, Answers, Question};
pub use model::report::{Fit, Report};
pub use model::store::{LevelEffect, NewLevel, OwnLevel, TaskArrays};
pub use model::summary::{Estimate, Linear};
pub use model::trapezoid;
pub use posterior::evidence::Evidence;
pub use rows::sample::Observer;
pub use scores::directions::Direction;
pub use scores::held_out::{Fold, FrozenMean};
pub use scores::noise::NoiseSpread;
pub use scores::terms::ScoreTest;
