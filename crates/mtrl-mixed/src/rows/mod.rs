//! The training rows, laid out for a sweep.

pub(crate) mod buffers;
pub(crate) mod index;
pub(crate) mod sample;
