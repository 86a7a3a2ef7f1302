# Builds the wheels and the source distribution of a tagged version, and attaches them to a draft release.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheels:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: rustup update stable
      - run: PYTHON=python crates/mtrl-python/wheel.sh
      - name: Install the wheel, and fit a model by the command and by the package
        run: |
          python -m pip install target/wheels/*.whl
          mtrl simulate --environment linear --dim 5 --true-rank 2 --tasks 20 --samples 15 -o train.csv
          mtrl fit train.csv -o model.json
          python -c "import mtrl_learn; print(mtrl_learn.load('model.json').inspect())"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: target/wheels

  draft:
    if: github.ref_type == 'tag'
    needs: wheels
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
          path: dist
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --repo "$GITHUB_REPOSITORY"
        env:
          GH_TOKEN: ${{ github.token }}
