//! The largest inputs that are accepted. Anything larger is refused before the work starts.

pub use mtrl_data::memory;
pub use mtrl_frame::limits::*;

/// The largest rank, and the widest layer of a network.
pub const MAX_RANK: usize = 10_000;
/// The most hidden layers.
pub const MAX_LAYERS: usize = 64;
/// The most landmarks of a kernel model, which never has more than the table has distinct rows.
pub const MAX_LANDMARKS: usize = mtrl_opt::Kernel::MOST_LANDMARKS;
/// The largest model file, in bytes.
pub const MAX_MODEL_BYTES: u64 = 8 << 30;

/// The widths of a network's hidden layers, unless they are given.
pub(crate) const DEFAULT_LAYERS: [usize; 1] = [128];

/// The most rows of one forecast, over all tasks and steps.
pub const MAX_FORECASTS: usize = 20_000_000;

/// The most clusters that can be asked for.
pub const MAX_CLUSTERS: usize = 100;
