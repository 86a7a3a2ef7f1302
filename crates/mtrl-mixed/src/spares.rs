//! Buffers that pass from chunk to chunk, and from sweep to sweep.
//!
//! Freed after each use, they would go back to the system. Each would then be paged in anew, and
//! every release interrupts the other threads.

use std::sync::{Mutex, PoisonError};

use mtrl_linalg::Matrix;

use crate::heads::Precision;
use crate::prior::Prior;
use crate::problem::Whitened;
use crate::{mean, posterior};

/// What the sweeps of one fit work in.
#[derive(Default)]
pub(crate) struct Workspace {
    pub batches: Spares<BatchBuffers>,
    pub tasks: Spares<posterior::TaskBuffers>,
    pub sums: Spares<mean::Sums>,
}

/// What both passes of a sweep need for a batch.
#[derive(Default)]
pub(crate) struct BatchBuffers {
    pub rows: Whitened,
    /// A product of the dense columns, with their shape.
    pub product: Matrix,
    /// Of the task in hand.
    pub precision: Precision,
}

impl BatchBuffers {
    /// Must come before the first batch under this `prior`.
    pub fn prepare(&mut self, prior: &Prior) {
        self.rows.prepare(prior);
        self.precision.faint = prior.trial_columns();
    }
}

/// As many buffers as have been in use at once.
#[derive(Default)]
pub(crate) struct Spares<T>(Mutex<Vec<T>>);

impl<T: Default> Spares<T> {
    /// A spare, or else a new one. No result may depend on which.
    pub fn take(&self) -> T {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).pop().unwrap_or_default()
    }

    pub fn put_back(&self, spare: T) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(spare);
    }

    pub fn lend<R>(&self, job: impl FnOnce(&mut T) -> R) -> R {
        let mut buffers = self.take();
        let result = job(&mut buffers);
        self.put_back(buffers);
        result
    }
}
