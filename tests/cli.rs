//! End-to-end tests: the real `mtrl` binary, run in scratch directories.

mod amounts;
mod analysis;
mod bounds;
mod columns;
mod defaults;
mod draw;
mod evaluate;
mod files;
mod floors;
mod formats;
mod guards;
mod hard_tables;
mod learning;
mod related;
mod samples;
mod school;
mod shell;
mod simulate;
mod stated;
mod sweep;
mod targets;
mod time;
mod typed_files;
mod util;
