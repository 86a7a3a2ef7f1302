#!/bin/sh
# Builds one abi3 wheel for this system into target/wheels. On Linux it is a manylinux one, linked by zig against an old glibc,
# and the source distribution comes with it. Arguments go to maturin. PYTHON names the interpreter.
set -eu
cd "$(dirname "$0")"
venv=$(cd ../.. && pwd)/target/wheel-venv
[ -d "$venv" ] || "${PYTHON:-python3}" -m venv "$venv"
PATH=$venv/bin:$venv/Scripts:$PATH

if [ "$(uname)" = Linux ]; then
    python -m pip install --quiet --disable-pip-version-check 'maturin[zig]>=1.16,<2'
    maturin sdist
    set -- --zig --compatibility manylinux2014 "$@"
else
    python -m pip install --quiet --disable-pip-version-check 'maturin>=1.16,<2'
fi
maturin build --release --strip --locked "$@"
