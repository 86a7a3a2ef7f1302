//! Buffers that pass from chunk to chunk.
//!
//! Freed after every chunk, they would go back to the system. Each would then be paged in anew, and
//! every release interrupts the other threads.

use std::sync::{Mutex, PoisonError};

/// As many buffers as have been in use at once.
pub(crate) struct Spares<T>(Mutex<Vec<T>>);

impl<T> Spares<T> {
    pub fn none() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    pub fn take(&self) -> Option<T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).pop()
    }

    pub fn put_back(&self, spare: T) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(spare);
    }

    /// Runs `job` with a spare, or else with a `new` one. Its result must not depend on which.
    pub fn lend<R>(&self, new: impl FnOnce() -> T, job: impl FnOnce(&mut T) -> R) -> R {
        let mut buffers = self.take().unwrap_or_else(new);
        let result = job(&mut buffers);
        self.put_back(buffers);
        result
    }
}
