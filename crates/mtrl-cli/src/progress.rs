//! A progress bar on stderr that appears once work has lasted a second, and only on a terminal.

use std::io::IsTerminal;
use std::sync::LazyLock;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

const DELAY: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(100);

static SHOWN: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Runs `write` with the bars off the screen.
pub fn suspend<T>(write: impl FnOnce() -> T) -> T {
    SHOWN.suspend(write)
}

/// Dereferences to an indicatif bar (`inc`, `set_position`, `set_length`, `set_message`), which
/// can be cloned into an observer. Dropping it clears the screen.
#[derive(Debug)]
pub struct Progress {
    bar: ProgressBar,
    painter: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Progress {
    /// A bar while it has a length, and a spinner while it has none.
    pub fn new(message: impl Into<String>, length: Option<u64>) -> Self {
        let bar = ProgressBar::hidden().with_message(message.into().replace(char::is_control, " "));
        if let Some(length) = length {
            bar.set_length(length);
        }
        if !std::io::stderr().is_terminal() {
            return Self { bar, painter: None };
        }
        let (stop, stopped) = mpsc::channel();
        let painted = bar.clone();
        let painter = thread::Builder::new().spawn(move || {
            let running = |wait| stopped.recv_timeout(wait) == Err(RecvTimeoutError::Timeout);
            if !running(DELAY) {
                return;
            }
            painted.set_style(style(&painted));
            SHOWN.add(painted.clone());
            while running(TICK) {
                painted.set_style(style(&painted));
                painted.tick();
            }
            painted.finish_and_clear();
            SHOWN.remove(&painted);
        });
        Self { bar, painter: painter.ok().map(|handle| (stop, handle)) }
    }
}

fn style(bar: &ProgressBar) -> ProgressStyle {
    let template = match bar.length() {
        Some(_) => "{msg} [{bar:30}] {percent}%, {eta} left",
        None => "{spinner} {msg} ({elapsed})",
    };
    ProgressStyle::with_template(template).expect("the template is valid").progress_chars("=> ")
}

impl std::ops::Deref for Progress {
    type Target = ProgressBar;

    fn deref(&self) -> &ProgressBar {
        &self.bar
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((stop, painter)) = self.painter.take() {
            drop(stop);
            let _ = painter.join();
        }
    }
}
