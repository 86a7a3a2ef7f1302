//! The settings that every learner takes.

use std::fmt;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use mtrl_data::Tasks;

use crate::error::{require, require_positive};
use crate::{Error, Loss};

/// How often the observer is asked during work that has no iterations.
const POLL: Duration = Duration::from_millis(100);

/// Watches a fit, and can cancel it. It may be called from several threads.
pub trait Observer: Send + Sync {
    /// Called at each iteration, and during long steps, with the number done so far in this fit.
    /// Returning `false` ends the fit with [`Error::Cancelled`].
    fn proceed(&self, iterations: usize) -> bool;
}

impl<F: Fn(usize) -> bool + Send + Sync> Observer for F {
    fn proceed(&self, iterations: usize) -> bool {
        self(iterations)
    }
}

/// The settings that every learner takes.
#[derive(Clone)]
pub struct Options {
    pub(crate) loss: Loss,
    pub(crate) intercept: Option<f64>,
    pub(crate) tolerance: Option<f64>,
    pub(crate) max_iterations: usize,
    pub(crate) seed: u64,
    pub(crate) observer: Option<Arc<dyn Observer>>,
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options")
            .field("loss", &self.loss)
            .field("intercept", &self.intercept)
            .field("tolerance", &self.tolerance)
            .field("max_iterations", &self.max_iterations)
            .field("seed", &self.seed)
            .finish_non_exhaustive()
    }
}

impl Options {
    /// The defaults for `loss`, with no intercepts.
    pub fn new(loss: Loss) -> Self {
        Self {
            loss,
            intercept: None,
            tolerance: None,
            max_iterations: 20_000,
            seed: 0,
            observer: None,
        }
    }

    /// Gives each task an intercept bₜ, at a cost of `penalty`/(2T) · Σ(bₜ − b̄)² with b̄ free.
    /// [`Pooled`](crate::Pooled) has b̄ alone and [`Hierarchical`](crate::Hierarchical) learns
    /// the intercepts' variance,
    /// so neither uses the value.
    pub fn intercept_penalty(self, penalty: f64) -> Self {
        Self { intercept: Some(penalty), ..self }
    }

    /// The accuracy to seek in the objective, as a fraction of the risk of scoring every row zero.
    /// The default is 1e-3 for the hinges and 1e-5 otherwise.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance: Some(tolerance), ..self }
    }

    /// The most iterations of a whole fit. The default is 20,000.
    pub fn max_iterations(self, max_iterations: usize) -> Self {
        Self { max_iterations, ..self }
    }

    /// The seed of starting points, landmarks and minibatches. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Who to tell of each iteration.
    pub fn observer(self, observer: Arc<dyn Observer>) -> Self {
        Self { observer: Some(observer), ..self }
    }

    /// Lets the observer cancel, after so many `iterations`.
    pub(crate) fn poll(&self, iterations: usize) -> Result<(), Error> {
        match &self.observer {
            Some(observer) if !observer.proceed(iterations) => Err(Error::Cancelled),
            _ => Ok(()),
        }
    }

    /// Does `work`, which cannot be interrupted, on another thread while the observer is asked. If
    /// that cancels, the thread is left to finish alone.
    pub(crate) fn watch<T: Send + 'static>(
        &self,
        work: impl Fn() -> T + Send + Sync + 'static,
    ) -> Result<T, Error> {
        if self.observer.is_none() {
            return Ok(work());
        }
        self.poll(0)?;
        let (work, (sender, receiver)) = (Arc::new(work), mpsc::channel());
        let shared = Arc::clone(&work);
        let _detached = std::thread::Builder::new().spawn(move || drop(sender.send(shared())));
        loop {
            match receiver.recv_timeout(POLL) {
                Ok(result) => return Ok(result),
                Err(RecvTimeoutError::Timeout) => self.poll(0)?,
                // No thread could be started.
                Err(RecvTimeoutError::Disconnected) => return Ok(work()),
            }
        }
    }

    /// Checks the settings, and that `tasks` suit the loss.
    pub(crate) fn check(&self, tasks: &Tasks) -> Result<(), Error> {
        let positive = [
            ("the margin", self.loss.margin()),
            ("the intercept penalty", self.intercept),
            ("the tolerance", self.tolerance),
        ];
        positive.into_iter().try_for_each(|(name, value)| {
            value.map_or(Ok(()), |value| require_positive(name, value))
        })?;
        require(self.max_iterations > 0, "the iteration limit", 0, "at least 1")?;
        if !tasks.shares().iter().any(|share| *share > 0.0) {
            return Err(Error::Data("there are no rows to learn from".into()));
        }
        match tasks.targets().iter().position(|y| self.loss != Loss::Squared && y.abs() != 1.0) {
            Some(row) => Err(Error::Data(format!(
                "the {} loss needs targets of -1 and 1, but row {row} has {}",
                self.loss.name(),
                tasks.targets()[row]
            ))),
            None => Ok(()),
        }
    }

    /// Refuses the hinges, for the learners that need a smooth loss.
    pub(crate) fn require_smooth(&self) -> Result<(), Error> {
        require(
            self.loss.margin().is_none(),
            "the loss",
            self.loss.name(),
            "squared or logistic for this model",
        )
    }
}
