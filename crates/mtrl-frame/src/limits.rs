//! The largest tables that are encoded.

/// The most levels that one categorical column may have in a family that gives each level a feature.
pub const MAX_CATEGORIES: usize = 10_000;
/// The most levels that one categorical column may have in a mixed model.
pub const MAX_LEVELS: usize = 10_000_000;
/// The most classes of an ordinal or multiclass target.
pub const MAX_CLASSES: usize = mtrl_family::Multiclass::MOST;
/// The most features. Except in a mixed model, each level of a categorical column counts as one.
pub const MAX_FEATURES: usize = 100_000;

/// The longest formula, in bytes.
pub const MAX_FORMULA_BYTES: usize = 200_000;
/// How deep a formula's brackets, calls and signs may nest.
pub const MAX_NESTING: usize = 32;
/// The most terms that a formula may expand to, and the most columns of its fixed effects.
pub const MAX_TERMS: usize = 2000;
