name: Install on macOS and Windows

on:
  push:
    branches: [main]
  pull_request:
    paths-ignore: ["leaderboard/**", "docs/**"]

permissions:
  contents: read

jobs:
  smoke:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - name: Install OpenMP, which XGBoost needs
        if: runner.os == 'macOS'
        run: brew install libomp
      - run: pip install --constraint constraints.txt .
      - name: Submit, verify and show, outside the checkout
        working-directory: ${{ runner.temp }}
        run: |
          slbench submit raw --suite starter --board board --author smoke
          slbench verify --board board
          slbench leaderboard --board board
          slbench site --board board --out site
