//! The learners through their public interface.

mod convex;
mod dictionary;
mod families;
mod hierarchical;
mod robustness;
mod support;
