//! `cargo xtask r-package`.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, ensure};

/// Stage a source tarball of the R package in target/r-package, with the crates inside it
///
/// It installs wherever R and Rust are, with `R CMD INSTALL`.
#[derive(Debug, clap::Args)]
pub struct Args {}

/// What no build of the library reads.
const LEFT_OUT: [&str; 4] = ["mtrl-cli", "mtrl-python", "mtrl-r", "tests"];

pub fn run(_: &Args) -> anyhow::Result<()> {
    let (root, staging) = (crate::root(), tempfile::tempdir()?);
    let (source, package) = (root.join("crates/mtrl-r"), staging.path().join("mtrl"));
    copy(&source, &package, &[])?;

    let workspace = package.join("src/workspace");
    copy(&root.join("crates"), &workspace.join("crates"), &LEFT_OUT)?;
    copy(&root.join("benches"), &workspace.join("benches"), &[])?;
    fs::create_dir_all(workspace.join("crates/mtrl-r/src"))?;
    fs::rename(package.join("Cargo.toml"), workspace.join("crates/mtrl-r/Cargo.toml"))?;
    fs::rename(package.join("src/rust"), workspace.join("crates/mtrl-r/src/rust"))?;
    fs::copy(root.join("Cargo.lock"), workspace.join("Cargo.lock"))?;
    fs::write(
        workspace.join("Cargo.toml"),
        fs::read_to_string(root.join("Cargo.toml"))?.replace(", \"xtask\"]", "]"),
    )?;

    let out = root.join("target/r-package");
    fs::create_dir_all(&out)?;
    let status = Command::new("R")
        .args(["CMD", "build"])
        .arg(&package)
        .current_dir(&out)
        .status()
        .context("cannot run R")?;
    ensure!(status.success(), "R CMD build failed");
    println!("The tarball is in {}", out.display());
    Ok(())
}

/// Copies a folder, but for what has one of some names and for what was compiled.
fn copy(from: &Path, to: &Path, left_out: &[&str]) -> anyhow::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let (path, name) = entry.map(|own| (own.path(), own.file_name()))?;
        if left_out.iter().any(|own| name == *own)
            || path.extension().is_some_and(|end| ["a", "o", "so"].iter().any(|own| end == *own))
        {
            continue;
        } else if path.is_dir() {
            copy(&path, &to.join(name), left_out)?;
        } else {
            fs::copy(&path, to.join(name))?;
        }
    }
    Ok(())
}
