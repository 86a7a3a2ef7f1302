#!/bin/sh
# Puts the Rust library in src, where it is run. MTRL_R_LIBRARY may name one that is built already. A source tarball has the crates in `workspace`,
# and a checkout has them around this package.
set -eu
if [ -z "${MTRL_R_LIBRARY:-}" ]; then
    PATH=$PATH:$HOME/.cargo/bin
    root=../../..
    [ ! -d workspace ] || root=workspace
    target=${CARGO_TARGET_DIR:-$root/target}
    cargo build --release --manifest-path "$root/Cargo.toml" --target-dir "$target" --package mtrl-r --features r
    MTRL_R_LIBRARY=$target/release/libmtrl_r.a
fi
ln -sf "$MTRL_R_LIBRARY" libmtrl_r.a
