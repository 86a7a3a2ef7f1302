//! Runs work on other threads, while R's own listens for an interrupt.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use mtrl_model::Observer;
use savvy::{Error, FunctionArgs, FunctionSexp};

/// Why a request has no answer.
pub type Failure = Box<dyn std::error::Error + Send + Sync>;

const POLL: Duration = Duration::from_millis(100);

/// If R leaves `poll` by an interrupt, the observer cancels the `work`, and R goes on leaving once that has ended. A panic is an
/// error like any other. Each call has its own pool, since the threads of a lasting one would not survive `mclapply`.
pub fn run<T: Send>(
    poll: &FunctionSexp,
    work: impl FnOnce(Arc<dyn Observer>) -> Result<T, Failure> + Send,
) -> savvy::Result<T> {
    let proceed = Arc::new(AtomicBool::new(true));
    let watched = Arc::clone(&proceed);
    let observer = Arc::new(move |_| watched.load(Ordering::Relaxed));
    // savvy's hook prints through R, which no other thread may call.
    std::panic::set_hook(Box::new(|_| ()));
    rayon::ThreadPoolBuilder::new().build()?.in_place_scope(|scope| {
        let (sender, receiver) = mpsc::channel();
        scope.spawn(move |_| drop(sender.send(catch_unwind(AssertUnwindSafe(|| work(observer))))));
        loop {
            match receiver.recv_timeout(POLL) {
                Ok(Ok(result)) => return result.map_err(Error::new),
                Ok(Err(panic)) => {
                    let text = panic
                        .downcast_ref::<String>()
                        .map(String::as_str)
                        .or(panic.downcast_ref::<&str>().copied());
                    return Err(Error::new(format!(
                        "mtrl has a bug: {}",
                        text.unwrap_or("it panicked")
                    )));
                }
                Err(_) => poll
                    .call(FunctionArgs::new())
                    .inspect_err(|_| proceed.store(false, Ordering::Relaxed))?,
            };
        }
    })
}
