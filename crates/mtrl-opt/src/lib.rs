//! Losses, solvers and models for learning many related tasks at once.
//!
//! Every model is a representation shared by all tasks, one small head for each task, and a rule
//! that fits a head with the representation frozen. A [`Learner`] learns those three, and
//! [`Learned`] predicts with them and carries them over to new tasks.
//!
//! ```
//! use mtrl_data::{Environment, EnvironmentKind};
//! use mtrl_opt::{Dictionary, Learner, Loss, Options};
//!
//! let environment = Environment::new(EnvironmentKind::Halfspace, 20, 2, 0.0, 0)?;
//! let options = Options::new(Loss::Hinge { margin: 0.5 });
//! let fit = Dictionary::new(2, 1.0).fit(&environment.sample(0..60, 30, 0)?, &options)?;
//! assert!(fit.report.converged());
//!
//! // A new task, with fewer rows than there are features.
//! let new = fit.learned.adapt(&environment.sample(60..61, 15, 0)?, &options)?.learned;
//! let weights = new.coefficients(Some(0)).ok_or("the model is linear")?;
//! assert!(environment.task(60).halfspace_error(&weights) < 0.15);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! With T tasks, the risk is (1/T) Σₜ Σᵢ shareₜᵢ · loss(scoreₜᵢ, yₜᵢ), where a task's shares add
//! up to one. Each learner's documentation gives what it adds to that. Work is spread over the
//! current rayon pool, and results do not depend on its size.

mod error;

mod learned;
mod loss;
mod models;

mod options;
mod parallel;
mod report;
mod risk;
mod solve;
#[cfg(test)]
mod testing;

pub use error::Error;
pub use learned::{Activation, Learned};
pub use loss::Loss;
pub use models::*;
pub use options::{Observer, Options};
pub use report::{Fit, Report, Stop};
