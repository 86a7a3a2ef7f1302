//! The likelihoods of mixed models: how a target is distributed, given its score.
//!
//! ```
//! use mtrl_family::{LossKind, Normal};
//!
//! // A count whose log rate is uncertain has a mean above the exponential of that rate's.
//! let poisson = LossKind::Poisson.likelihood().ok_or("it has one")?;
//! let mut mean = Vec::new();
//! poisson.expectations(&[Normal { mean: 0.0, variance: 2.0 }], 1.0, &mut mean);
//! assert!((mean[0] - std::f64::consts::E).abs() < 1e-12);
//! # Ok::<(), &str>(())
//! ```
//!
//! Each family is one file in `families/`. The crate knows nothing of tasks.

mod amounts;
mod counts;
mod distribution;
mod families;
mod link;
mod normal;
mod predictive;
mod propagation;
mod quadrature;
mod site;
mod tails;

pub use counts::deviance as poisson_deviance;
pub use distribution::quantiles::interval_of;
pub use distribution::{
    Distribution, Expansion, Fall, Observation, Origin, ParameterScore, Support,
};
pub use families::*;
pub use normal::{Node, Normal, nodes, t_quantile};
pub use predictive::Predictive;
pub use propagation::{Propagator, RowUpdate};
pub use quadrature::Quadrature;
pub use site::Site;
pub use tails::{chi_square_tail, f_tail, tukey_tail};
