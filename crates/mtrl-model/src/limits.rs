//! The largest inputs that are accepted. Anything larger is refused before the work starts.

use crate::{Error, Family, Settings};

/// The most levels that one categorical column may have.
pub const MAX_CATEGORIES: usize = 10_000;
/// The most features, counting each level of a categorical column as one.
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

/// The size of an encoded problem.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Size {
    pub rows: usize,
    pub examples: usize,
    pub tasks: usize,
    pub features: usize,
}

/// Refuses a fit whose main arrays alone would exceed the machine's memory.
pub(crate) fn check_memory(size: Size, settings: &Settings) -> Result<(), Error> {
    let (needed, present) = (bytes_needed(size, settings), memory() as f64);
    if needed <= present && u32::try_from(size.rows).is_ok() {
        return Ok(());
    }
    let Size { rows, tasks, features, .. } = size;
    Err(Error::Limit(format!(
        "fitting {tasks} tasks on {rows} rows and {features} features (one for each level of a \
         category) needs about {:.0} GB of memory, and there are {:.0}; leave out columns with \
         --ignore, lower --rank, --layers or --landmarks, or fit a sample of the tasks and adapt \
         to the rest",
        needed / 1e9,
        present / 1e9
    )))
}

fn bytes_needed(size: Size, settings: &Settings) -> f64 {
    let (rows, tasks, features) = (size.rows as f64, size.tasks as f64, size.features as f64);
    let rank = settings.rank.unwrap_or(1) as f64;
    // A solver keeps about this many copies of its parameters.
    let copies = 8.0;
    let own = match settings.model {
        Family::Kernel => {
            let landmarks = (settings.landmarks.unwrap_or(0) as f64).min(rows);
            landmarks * (rows + 3.0 * landmarks + tasks)
        }
        Family::Network => {
            let layers = settings.layers.iter().flatten().map(|width| *width as f64);
            let weigh = |(sum, before), width| (sum + before * width, width);
            copies * layers.fold((0.0, features), weigh).0
        }
        _ => 0.0,
    };
    let shared = copies * rank * (features + tasks + rank);
    8.0 * ((rows + 2.0 * tasks) * features + 4.0 * size.examples as f64 + shared + own)
}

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
