//! Buffers that pass from chunk to chunk, and from sweep to sweep.
//!
//! Freed after each use, they would go back to the system. Each would then be paged in anew, and
//! every release interrupts the other threads.

use std::sync::{Mutex, PoisonError};

/// As many buffers as have been in use at once.
#[derive(Default)]
pub(crate) struct BufferPool<T>(Mutex<Vec<T>>);

impl<T: Default> BufferPool<T> {
    /// A used buffer, or else a new one. No result may depend on which.
    pub fn take(&self) -> T {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).pop().unwrap_or_default()
    }

    pub fn put_back(&self, buffer: T) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(buffer);
    }

    pub fn lend<R>(&self, job: impl FnOnce(&mut T) -> R) -> R {
        let mut buffers = self.take();
        let result = job(&mut buffers);
        self.put_back(buffers);
        result
    }
}
