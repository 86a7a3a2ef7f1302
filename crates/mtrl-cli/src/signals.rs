//! Ending on a signal without leaving temporary files behind.

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

/// From now on, a signal to stop deletes unfinished outputs before it takes its usual course. If
/// that cannot be arranged, signals just take their usual course.
pub fn watch() {
    let mut wanted = vec![SIGINT, SIGTERM];
    // A handler would undo `nohup`, so hang-ups are caught only where that can be seen.
    if let Some(ignored) = ignored_signals() {
        wanted.push(SIGHUP);
        wanted.retain(|signal| ignored >> (signal - 1) & 1 == 0);
    }
    let Ok(mut signals) = Signals::new::<_, i32>([]) else { return };
    let handle = signals.handle();
    let listener = std::thread::Builder::new().spawn(move || {
        for signal in signals.forever() {
            mtrl_io::discard_unfinished(|| end(signal));
        }
    });
    if listener.is_ok() {
        wanted.into_iter().for_each(|signal| drop(handle.add_signal(signal)));
    }
}

/// No signal takes its usual course in process 1, as a container's command is. That exits with the status that a shell would give.
fn end(signal: i32) {
    if std::process::id() == 1 {
        signal_hook::low_level::exit(128 + signal);
    }
    drop(emulate_default_handler(signal));
}

/// A bit for each signal that the parent process asked to have ignored, which only Linux shows.
fn ignored_signals() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"))?;
    u64::from_str_radix(mask.trim(), 16).ok()
}
