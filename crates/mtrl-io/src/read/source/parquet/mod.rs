//! Parquet files, and folders of them, as one table.

mod cells;
mod part;
mod schema;

use std::fs::File;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use walkdir::{DirEntry, WalkDir};

use self::part::Part;
use super::Input;
use super::batches::Batches;
use crate::read::ReadError;
use crate::read::record::{Declared, Want};

pub(super) fn open<'a>(file: File, name: &str) -> Result<Input<'a>, ReadError> {
    let mut part = Part::open(file, name)?;
    let (columns, index, total) = (part.declared()?, part.index(), part.n_rows());
    Ok(Input {
        index,
        ..Batches::new(move |wants: &[Want]| part.next_rows(wants)).under(
            columns,
            name,
            Some(total),
        )
    })
}

/// The parts that Dask, Spark or Arrow write. A folder called `key=value` gives its rows that column.
pub(super) fn open_folder<'a>(folder: &Path, name: &str) -> Result<Input<'a>, ReadError> {
    let (mut paths, folder) = (parts(folder, name)?.into_iter(), folder.to_owned());
    let open = move |path: PathBuf| {
        let name = path.display().to_string();
        let mut part =
            Part::open(File::open(&path).map_err(|cause| ReadError::io(&name, cause))?, &name)?;
        partitions(path.strip_prefix(&folder).unwrap_or(&path))
            .for_each(|(key, value)| part.add_constant(key, value));
        Ok::<_, ReadError>(part)
    };
    let mut part = open(paths.next().ok_or_else(|| {
        ReadError::file(name, "it is a folder with no Parquet files; name one file")
    })?)?;
    let (columns, index): (Vec<(String, Declared)>, _) = (part.declared()?, part.index());
    let names: Vec<String> = columns.iter().map(|own| own.0.clone()).collect();
    let refill = move |wants: &[Want]| loop {
        let rows = part.next_rows(wants)?;
        let Some(path) = rows.is_empty().then(|| paths.next()).flatten() else { return Ok(rows) };
        part = open(path)?;
        part.arrange(&names)?;
    };
    Ok(Input { index, ..Batches::new(refill).under(columns, name, None) })
}

/// In the order that a person would count them, with part 10 after part 9. Names that start with `_` or `.` are the writer's notes.
fn parts(folder: &Path, name: &str) -> Result<Vec<PathBuf>, ReadError> {
    let is_shown = |entry: &DirEntry| {
        entry.depth() == 0
            || entry
                .file_name()
                .to_str()
                .is_none_or(|own| own.contains('=') || !own.starts_with(['_', '.']))
    };
    let mut paths = Vec::new();
    for entry in WalkDir::new(folder).follow_links(true).into_iter().filter_entry(is_shown) {
        let path = entry.map_err(|cause| ReadError::io(name, cause.into()))?.into_path();
        let is_part = path.extension().is_none_or(|own| {
            ["parquet", "parq", "pq"].iter().any(|known| own.eq_ignore_ascii_case(known))
        });
        paths.extend((is_part && path.is_file()).then_some(path));
    }
    paths.sort_by_cached_key(|path| {
        let runs = path
            .as_os_str()
            .as_encoded_bytes()
            .chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
        Vec::from_iter(
            runs.map(|run| (if run[0].is_ascii_digit() { run.len() } else { 0 }, run.to_vec())),
        )
    });
    Ok(paths)
}

fn partitions(path: &Path) -> impl Iterator<Item = (String, String)> {
    let decode = |text: &str| {
        percent_decode_str(text).decode_utf8_lossy().replace("__HIVE_DEFAULT_PARTITION__", "")
    };
    let folders = path.parent().into_iter().flatten();
    folders.filter_map(move |own| {
        own.to_str()?.split_once('=').map(|(key, value)| (decode(key), decode(value)))
    })
}
