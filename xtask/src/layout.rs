//! The limits of docs/architecture.md, as tests.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

const MOST_LINES: usize = 8000;
const MOST_FILES: usize = 20;

fn entries(folder: &Path) -> Vec<PathBuf> {
    std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

/// Every Rust file in `folder` or below it.
fn sources(folder: &Path) -> Vec<PathBuf> {
    let below = |path: PathBuf| if path.is_dir() { sources(&path) } else { vec![path] };
    entries(folder)
        .into_iter()
        .flat_map(below)
        .filter(|path| path.extension().is_some_and(|end| end == "rs"))
        .collect()
}

fn source_folders() -> Vec<PathBuf> {
    entries(&crate::root().join("crates")).into_iter().map(|path| path.join("src")).collect()
}

#[test]
fn no_crate_or_folder_is_too_large() {
    for folder in source_folders() {
        let (mut lines, mut files) = (0, BTreeMap::new());
        for path in sources(&folder) {
            lines += std::fs::read_to_string(&path).unwrap().lines().count();
            *files.entry(path.parent().unwrap().to_owned()).or_insert(0) += 1;
        }
        assert!(lines <= MOST_LINES, "{} has {lines} lines", folder.display());
        files.retain(|_, count| *count > MOST_FILES);
        assert!(files.is_empty(), "{files:?}");
    }
}

/// For each module of the crate in `folder`, the modules that it imports from, to this `depth` of nesting.
fn imports(folder: &Path, depth: usize) -> BTreeMap<Vec<String>, BTreeSet<Vec<String>>> {
    let module = |path: &Path| -> Vec<String> {
        let parts = path.strip_prefix(folder).unwrap().with_extension("");
        parts
            .iter()
            .map(|part| part.to_string_lossy().into_owned())
            .filter(|part| part != "mod")
            .collect()
    };
    let modules: BTreeSet<Vec<String>> = sources(folder).iter().map(|path| module(path)).collect();
    let mut imports: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for path in sources(folder) {
        let own = module(&path);
        for line in std::fs::read_to_string(&path).unwrap().lines() {
            let (mut used, rest) =
                match (line.strip_prefix("use crate::"), line.strip_prefix("use super::")) {
                    (Some(rest), _) => (Vec::new(), rest),
                    (_, Some(rest)) => (own[..own.len() - 1].to_vec(), rest),
                    _ => continue,
                };
            used.extend(rest.trim_end_matches(';').split("::").map(String::from));
            while !used.is_empty() && !modules.contains(&used) {
                used.pop();
            }
            let [from, to] = [own.clone(), used]
                .map(|module| module.into_iter().take(depth).collect::<Vec<_>>());
            if !from.starts_with(&to) {
                imports.entry(from).or_default().insert(to);
            }
        }
    }
    imports
}

#[test]
fn modules_do_not_import_in_a_circle() {
    for (folder, depth) in
        source_folders().iter().flat_map(|folder| [(folder, 1), (folder, usize::MAX)])
    {
        // What imports from nothing that is left can be taken away. A circle cannot.
        let mut left = imports(folder, depth);
        while let Some(free) =
            left.iter().find(|(_, used)| used.iter().all(|to| !left.contains_key(to)))
        {
            left.remove(&free.0.clone());
        }
        assert!(left.is_empty(), "{}: {left:?}", folder.display());
    }
}
