//! The learners, one a file.

mod dictionary;

mod kernel;
mod network;
mod norm_penalty;
mod ridge;
mod sparse_coding;
mod spectrum;

pub use dictionary::{Constraint, Dictionary, Solver};

pub use kernel::Kernel;
use mtrl_data::Tasks;
pub use network::Network;
pub use norm_penalty::{GroupLasso, Trace};
pub use ridge::{Independent, Pooled, SharedOffset};
pub use sparse_coding::SparseCoding;

use crate::{Error, Fit, Learned, Options};

/// A way to learn a representation, heads, and a rule for new heads.
pub trait Learner {
    /// Fits `tasks`, from `start` if that is a model of the same kind on as many tasks and
    /// features, and otherwise from the learner's own starting point.
    fn fit_from(
        &self,
        tasks: &Tasks,
        options: &Options,
        start: Option<&Learned>,
    ) -> Result<Fit, Error>;

    /// Fits `tasks` from the learner's own starting point.
    fn fit(&self, tasks: &Tasks, options: &Options) -> Result<Fit, Error> {
        self.fit_from(tasks, options, None)
    }
}

/// `start`, if it has the shape of `tasks`.
fn usable<'a>(start: Option<&'a Learned>, tasks: &Tasks) -> Option<&'a Learned> {
    start.filter(|start| start.dim == tasks.dim() && start.n_tasks() == tasks.n_tasks())
}
