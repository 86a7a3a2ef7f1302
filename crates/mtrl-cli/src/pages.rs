//! Writing the page that `--report` asks for.

use std::io::Write;
use std::path::Path;

use mtrl_report::Page;

use crate::exit::usage;
use crate::output;

/// Refuses, before any work, a place where a page cannot be written.
pub fn check(path: &Path, inputs: &[&Path]) -> anyhow::Result<()> {
    if path == Path::new("-") {
        return Err(usage("--report needs a file's name, since stdout carries the results"));
    }
    mtrl_io::check_output(path, inputs)?;
    Ok(mtrl_io::check_ending(path, &["html", "htm"])?)
}

pub fn write(path: &Path, page: &Page) -> anyhow::Result<()> {
    mtrl_io::write_atomically(path, |file| file.write_all(page.to_html().as_bytes()))?;
    output::note(format_args!("wrote {}", path.display()));
    Ok(())
}

/// What a page calls the table at `path`.
pub fn name(path: &Path) -> Option<String> {
    path.file_name().filter(|name| *name != "-").map(|name| name.to_string_lossy().into_owned())
}
