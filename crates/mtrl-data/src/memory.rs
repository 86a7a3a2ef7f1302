//! How much memory this process may use, so that a larger request is refused and does not abort it.

use std::sync::LazyLock;

use sysinfo::{Process, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::Error;

/// Asking the system takes longer than filling this many bytes, which any machine has.
const TRIFLE: f64 = 16e6;

/// The machine's memory, or that of the process's cgroup if that is less. It is unlimited where it is unknown.
static INSTALLED: LazyLock<u64> = LazyLock::new(|| {
    let mut system = System::new().ok();
    let total = system.as_mut().map(|own| {
        own.refresh_memory();
        own.total_memory()
    });
    let of_process = own_process(Process::cgroup_limits).flatten();
    let limits = [of_process, system.and_then(|own| own.cgroup_limits())].into_iter().flatten();
    limits
        .map(|own| own.total_memory)
        .chain(total)
        .filter(|bytes| *bytes > 0)
        .min()
        .unwrap_or(u64::MAX)
});

fn own_process<T>(ask: impl FnOnce(&Process) -> T) -> Option<T> {
    let (mut system, id) = (System::new().ok()?, sysinfo::get_current_pid().ok()?);
    let wanted = ProcessRefreshKind::nothing().with_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), false, wanted);
    system.process(id).map(ask)
}

/// The bytes that arrays may take: the least of the machine's memory, its container's, and what is
/// left under the process's own limits (`ulimit -v` and `-d`).
pub fn memory() -> u64 {
    address_space().map_or(*INSTALLED, |left| left.min(*INSTALLED))
}

#[cfg(all(unix, not(target_os = "openbsd")))]
fn address_space() -> Option<u64> {
    use rustix::process::{Resource, getrlimit};

    /// The share that is left to arrays. Each thread reserves space for its stack and its heap.
    const USABLE: f64 = 0.75;

    let (whole, data) = (getrlimit(Resource::As).current, getrlimit(Resource::Data).current);
    whole.or(data)?;
    let (mapped, resident) =
        own_process(|own| (own.virtual_memory(), own.memory())).unwrap_or_default();
    let left = [
        whole.map(|limit| limit.saturating_sub(mapped)),
        data.map(|limit| limit.saturating_sub(resident)),
    ];
    left.into_iter().flatten().min().map(|left| (USABLE * left as f64) as u64)
}

#[cfg(not(all(unix, not(target_os = "openbsd"))))]
fn address_space() -> Option<u64> {
    None
}

/// Refuses the thing called `name`, of the size that `value` spells, if so many `numbers` would not
/// fit in [`memory`].
#[doc(hidden)]
pub fn require_memory(
    name: &'static str,
    value: impl FnOnce() -> String,
    numbers: f64,
) -> Result<(), Error> {
    let bytes = numbers * size_of::<f64>() as f64;
    let Some(present) = (bytes > TRIFLE).then(memory).filter(|present| bytes > *present as f64)
    else {
        return Ok(());
    };
    let (needed, present) = (spell_bytes(bytes), spell_bytes(present as f64));
    let allowed = format!("smaller: it needs about {needed} of memory, and there are {present}");
    Err(Error::Setting { name, value: value(), allowed })
}

/// A size in MB or GB, with two significant digits at least.
#[doc(hidden)]
pub fn spell_bytes(bytes: f64) -> String {
    let (size, unit) = if bytes < 1e9 { (bytes / 1e6, "MB") } else { (bytes / 1e9, "GB") };
    format!("{size:.*} {unit}", usize::from(size < 10.0))
}
