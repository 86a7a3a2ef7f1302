//! The crate as a caller sees it, in one test binary.

mod columns;
mod files;
mod labels;
mod learning;
mod parts;
mod scales;
mod settings;
mod support;
mod wide;
