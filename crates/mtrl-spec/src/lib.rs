//! A mixed model as plain data: a [`Response`], fixed terms, and random terms that each have a grouping
//! and a covariance. A task's head, a crossed category, a curve and the paper's dictionary are all
//! random terms.
//!
//! ```
//! use mtrl_data::{Environment, EnvironmentKind};
//! use mtrl_family::{Gaussian, Likelihood};
//! use mtrl_spec::*;
//!
//! let tasks = Environment::new(EnvironmentKind::Linear, 1, 1, 0.3, 0)?.sample(0..20, 5, 0)?;
//! let mut spec = Spec::new(Response::new(Likelihood::Gaussian(Gaussian::default()), None, &tasks)?, 1);
//! for block in [Block::Constant, Block::Line { input: 0, centre: 0.0, slope: 1.0 }] {
//!     spec.fixed.push(FixedTerm::new(block, Variance::fixed(Variance::FLAT)));
//! }
//! spec.random.push(RandomTerm::scalar(Grouping::Task, Block::Constant, Variance::learned(1.0, Pool::Alone)));
//!
//! let names = Names { target: "y".into(), task: "school".into(), inputs: vec!["x".into()] };
//! assert_eq!(spec.formula(&names), "y ~ 1 + x + (1 | school)");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A [`Design`] sorts the terms into design matrices, and [`Features`] writes their rows. The crate
//! fits nothing.

mod block;
mod cell;
mod design;
mod error;
mod formula;
mod inputs;
mod knot;
mod product;
mod response;
mod spec;
mod term;
mod variance;

pub use block::Block;
pub use cell::{BLANK, UNSEEN, is_unseen, unseen, unseen_key};
pub use design::{Design, Dictionary, Embedding, Features, Placed, Sparse, TaskRows};
pub use error::{Error, require};
pub use formula::Names;
pub use inputs::{Fill, Forest, Inputs, Kernel, KernelColumn, fill};
pub use knot::{Knot, Steps};
pub use product::{Part, Product};
pub use response::{NoiseRole, Response, TaskNoise};
pub use spec::{Spec, TermId};
pub use term::{Correlated, Covariance, Factor, FixedTerm, Grouping, RandomTerm};
pub use variance::{Hyperprior, Pool, Variance};
