//! End-to-end tests: the real `mtrl` binary, run in scratch directories.

mod bounds;
mod columns;
mod evaluate;
mod files;
mod floors;
mod formats;
mod guards;
mod learning;
mod samples;
mod school;
mod shell;
mod simulate;
mod sweep;
mod typed_files;
mod util;
