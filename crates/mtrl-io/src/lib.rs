//! Files for mtrl: atomic writes.

mod atomic;

pub use atomic::{AtomicFile, WriteError, check_output, write_atomically};
