#!/bin/sh
# Builds the Python package in development mode and runs its tests, ruff, mypy and clippy.
# Arguments go to pytest. PYTHON names the interpreter for the virtual environment.
set -eu
cd "$(dirname "$0")"
target=$(cargo metadata --format-version 1 --no-deps | sed 's/.*"target_directory":"\([^"]*\)".*/\1/')
venv=$target/python-venv

[ -x "$venv/bin/python" ] || "${PYTHON:-python3}" -m venv "$venv"
if ! cmp -s requirements-dev.txt "$venv/installed.txt"; then
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile -r requirements-dev.txt
    cp requirements-dev.txt "$venv/installed.txt"
fi

# The second variable keeps PyO3 from linking libpython; maturin sets it too.
export PYO3_PYTHON="$venv/bin/python" PYO3_BUILD_EXTENSION_MODULE=1
# These targets select the features of `cargo test`, so its build is reused.
cargo build --workspace --lib --bins --examples --features mtrl-python/python
library=$target/debug/libmtrl_python.so
[ -f "$library" ] || library=$target/debug/libmtrl_python.dylib
rm -f python/mtrl_learn/_native.abi3.so
cp "$library" python/mtrl_learn/_native.abi3.so

export PYTHONPATH="$PWD/python" MTRL="$target/debug/mtrl"
# Each worker process imports pandas and scikit-learn, which is slow without cached bytecode.
unset PYTHONDONTWRITEBYTECODE
"$venv/bin/ruff" check
"$venv/bin/ruff" format --check
"$venv/bin/mypy"
# The tests keep one core busy, which leaves the others to clippy.
cargo clippy --quiet --workspace --all-targets --features mtrl-python/python -- -D warnings &
clippy=$!
"$venv/bin/python" -m pytest -q "$@"
wait "$clippy"
