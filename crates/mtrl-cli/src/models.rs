//! What the commands that make or use a model have in common.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use mtrl_model::{Model, Notice, Observer};

use crate::exit::usage;
use crate::output;
use crate::progress::Progress;

pub fn load(path: &Path) -> anyhow::Result<Model> {
    let _progress = Progress::new(format!("loading {}", path.display()), None);
    Ok(Model::load(path)?)
}

/// Refuses, before any work, a place where a model cannot be saved.
pub fn check_destination(path: &Path, inputs: &[&Path]) -> anyhow::Result<()> {
    if path == Path::new("-") {
        return Err(usage("--output needs a file's name, since stdout carries the summary"));
    }
    mtrl_io::check_output(path, inputs)?;
    Ok(Model::check_name(path)?)
}

pub fn save(model: &Model, path: &Path) -> anyhow::Result<()> {
    let _progress = Progress::new(format!("saving {}", path.display()), None);
    Ok(model.save(path)?)
}

/// Runs `work` with an observer that shows the steps of all its fits together.
pub fn watched<T>(doing: &str, work: impl FnOnce(Option<Arc<dyn Observer>>) -> T) -> T {
    let progress = Progress::new(doing, None);
    let (bar, doing, total) = (progress.clone(), doing.to_owned(), AtomicU64::new(0));
    work(Some(Arc::new(move |_| {
        let total = total.fetch_add(1, Ordering::Relaxed) + 1;
        if total < 1000 || total % 100 == 0 {
            bar.set_message(format!("{doing}: {total} steps"));
        }
        true
    })))
}

/// Prints notices to stderr. A table with many gappy columns gets one line for most of them.
pub fn tell(notices: &[Notice]) {
    const LISTED: usize = 8;
    let (mut columns, mut cells) = (0, 0);
    for notice in notices {
        if let Notice::Imputed { count, .. } = notice {
            columns += 1;
            if columns > LISTED {
                cells += count;
                continue;
            }
        }
        if notice.is_warning() { output::warn(notice) } else { output::note(notice) }
    }
    if columns > LISTED {
        output::warn(format_args!("imputed {cells} more, in {} more columns", columns - LISTED));
    }
}

/// Prints `value`'s fields and the notices as one JSON object.
pub fn json(value: &impl serde::Serialize, notices: &[Notice]) -> anyhow::Result<()> {
    #[derive(serde::Serialize)]
    struct Noted<'a, T> {
        #[serde(flatten)]
        value: T,
        notices: &'a [Notice],
    }
    output::json(&Noted { value, notices })
}
