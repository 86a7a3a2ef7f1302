//! End-to-end tests: the real `mtrl` binary, run in scratch directories.

mod shell;
mod simulate;
mod util;
