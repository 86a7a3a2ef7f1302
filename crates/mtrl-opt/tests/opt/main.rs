//! The learners through their public interface.

mod convex;
mod dictionary;
mod families;

mod robustness;
mod support;
