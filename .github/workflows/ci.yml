name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        include:
          - python: "3.14"
          - python: "3.14"
            lowest: "1"
          - python: "3.15"
            interpreter: python3.15
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: bash .ci/run
        env:
          PYTHON: ${{ matrix.interpreter }}
          LOWEST: ${{ matrix.lowest }}
  slow:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version
      - run: pip install -e ".[test]" && pytest -n auto -m slow
        env:
          OMP_NUM_THREADS: "1"
