//! Chooses a mixed model for a table of tasks, and has `mtrl-mixed` fit it.
//!
//! There are two policies. [`hierarchical`] keeps to straight lines, and [`auto`] adds curves, kernel
//! features and trees. Both amend the model between the sweeps of its fit, so a search costs about as much
//! as one fit.
//!
//! ```
//! use mtrl_auto::{Input, Options, Problem};
//! use mtrl_data::{Environment, EnvironmentKind};
//! use mtrl_family::{Gaussian, Likelihood};
//!
//! let tasks = Environment::new(EnvironmentKind::Linear, 10, 2, 0.3, 0)?.sample(0..100, 12, 0)?;
//! let problem = Problem::new(&tasks, Likelihood::Gaussian(Gaussian::default()));
//! let fit = mtrl_auto::hierarchical(&problem, &Options::new(vec![Input::Number; 10]))?.fit;
//! assert!(fit.report.converged && fit.model.rank() == 2);
//!
//! let mut predictor = fit.model.predictor();
//! let score = predictor.forecast(Some(0), tasks.rows().row(0))[0];
//! assert!((score.mean - tasks.targets()[0]).abs() < 1.0 && score.variance < 0.1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Each rule of choice is a file in `rules/`, which opens with its reason.

mod hints;
mod newcomer;
mod options;
mod policy;
mod rules;
mod start;

pub use hints::Hint;
pub use options::{Input, Options, Problem, Sharing, Trend};
pub use options::{Recipe, TaskPrior};
pub use policy::auto::auto;
pub use policy::chosen::Chosen;
pub use policy::hierarchical::hierarchical;
pub use policy::likelihood::{Choice, choose_likelihood};
pub use policy::zeros::with_zeros;
pub use policy::{Policy, for_known_tasks};
pub use rules::kernel::may_try_kernel;
pub use rules::trees::boosting_folds;
pub use start::HANDFUL as MOST_FIXED_LEVELS;
