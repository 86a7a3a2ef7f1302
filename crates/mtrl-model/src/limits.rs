//! The largest inputs that are accepted. Anything larger is refused before the work starts.

/// The most levels that one categorical column may have in a family that gives each level a feature.
pub const MAX_CATEGORIES: usize = 10_000;
/// The most levels that one categorical column may have in a mixed model.
pub const MAX_LEVELS: usize = 10_000_000;
/// The most classes of an ordinal or multiclass target.
pub const MAX_CLASSES: usize = mtrl_mixed::Multiclass::MOST;
/// The most features. Except in a mixed model, each level of a categorical column counts as one.
pub const MAX_FEATURES: usize = 100_000;
/// The largest rank, and the widest layer of a network.
pub const MAX_RANK: usize = 10_000;
/// The most hidden layers.
pub const MAX_LAYERS: usize = 64;
/// The most landmarks of a kernel model.
pub const MAX_LANDMARKS: usize = 1_000_000;
/// The largest model file, in bytes.
pub const MAX_MODEL_BYTES: u64 = 8 << 30;

/// The memory that is assumed where the system does not say how much it has.
const ASSUMED_MEMORY: f64 = (64u64 << 30) as f64;

/// The widths of a network's hidden layers, unless they are given.
pub(crate) const DEFAULT_LAYERS: [usize; 1] = [128];

/// The machine's memory in bytes, or its container's if that is less.
pub fn memory() -> u64 {
    let read = |path: &str| std::fs::read_to_string(path).ok();
    let total = read("/proc/meminfo").and_then(|text| {
        let line = text.lines().find_map(|line| line.strip_prefix("MemTotal:"))?;
        Some(1024.0 * line.split_whitespace().next()?.parse::<f64>().ok()?)
    });
    let allowed = read("/sys/fs/cgroup/memory.max").and_then(|text| text.trim().parse().ok());
    total.unwrap_or(ASSUMED_MEMORY).min(allowed.unwrap_or(f64::INFINITY)) as u64
}
