//! Runs work without the GIL, while the calling thread listens for Ctrl-C.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::{Duration, Instant};

use mtrl_model::Observer;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

const POLL: Duration = Duration::from_millis(50);

/// Runs `work` on `threads` threads, or on one for each core. If a signal handler raises, the
/// observer cancels the work and the handler's exception is returned.
///
/// Each call has its own pool, since the threads of a lasting one would not survive a fork.
pub fn run<T: Send>(
    py: Python<'_>,
    threads: Option<usize>,
    work: impl FnOnce(Arc<dyn Observer>) -> T + Send,
) -> PyResult<T> {
    if threads == Some(1) && is_own_pool() {
        return run_here(py, work);
    }
    let proceed = Arc::new(AtomicBool::new(true));
    let watched = Arc::clone(&proceed);
    let observer = Arc::new(move |_| watched.load(Ordering::Relaxed));
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.unwrap_or(0)).build();
    let pool = pool.map_err(|error| PyRuntimeError::new_err(error.to_string()))?;
    py.detach(|| {
        pool.in_place_scope(|scope| {
            let (sender, receiver) = mpsc::channel();
            scope.spawn(move |_| drop(sender.send(work(observer))));
            loop {
                match receiver.recv_timeout(POLL) {
                    Ok(result) => return Ok(result),
                    Err(mpsc::RecvTimeoutError::Timeout) => {}
                    // The work panicked, which the scope passes on.
                    Err(error) => return Err(PyRuntimeError::new_err(error.to_string())),
                }
                Python::attach(|py| py.check_signals())
                    .inspect_err(|_| proceed.store(false, Ordering::Relaxed))?;
            }
        })
    })
}

/// Makes the calling thread a pool of one, if it is none yet. To start a thread takes as long as a small fit does.
fn is_own_pool() -> bool {
    let build = || rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build();
    rayon::current_thread_index().is_some() || build().map(std::mem::forget).is_ok()
}

/// Runs `work` on the calling thread, whose observer looks for signals now and then.
fn run_here<T: Send>(
    py: Python<'_>,
    work: impl FnOnce(Arc<dyn Observer>) -> T + Send,
) -> PyResult<T> {
    let state = Arc::new(Mutex::new((Instant::now(), Ok(()))));
    let watched = Arc::clone(&state);
    let observer = move |_| {
        let (last, signals) = &mut *watched.lock().unwrap_or_else(PoisonError::into_inner);
        if signals.is_ok() && last.elapsed() > POLL {
            (*last, *signals) = (Instant::now(), Python::attach(|py| py.check_signals()));
        }
        signals.is_ok()
    };
    let result = py.detach(|| work(Arc::new(observer)));
    std::mem::replace(&mut state.lock().unwrap_or_else(PoisonError::into_inner).1, Ok(()))
        .map(|()| result)
}
