//! The groups of flags in `--help`, where flags from several files share one.

pub const STATED: &str = "Stated models";
pub const TARGET: &str = "The kind of target";
pub const TIME: &str = "Time and validation";
pub const SHARING: &str = "What tasks share (chosen unless given)";
pub const PENALISED: &str = "Penalised models (tuned unless given)";
pub const FITTING: &str = "Fitting";
