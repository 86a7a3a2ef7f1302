#!/bin/sh
# Builds the R package in development mode, and runs lintr, clippy and `R CMD check` with its tests and examples.
set -eu
cd "$(dirname "$0")"
package=$PWD
target=$(cargo metadata --format-version 1 --no-deps | sed 's/.*"target_directory":"\([^"]*\)".*/\1/')

R_INCLUDE_DIR=$(Rscript -e 'cat(R.home("include"))')
export R_INCLUDE_DIR MTRL_R_LIBRARY="$target/debug/libmtrl_r.a"
# These targets select the features of `cargo test`, so its build is reused.
cargo build --workspace --lib --bins --examples --features mtrl-r/r
cargo clippy --quiet --workspace --all-targets --features mtrl-r/r -- -D warnings
Rscript -e 'found <- lintr::lint_package(); print(found); quit(status = length(found) > 0)'

mkdir -p "$target/r-check"
cd "$target/r-check"
R CMD build "$package"
R CMD check --no-manual mtrl_*.tar.gz
! grep WARNING mtrl.Rcheck/00check.log
